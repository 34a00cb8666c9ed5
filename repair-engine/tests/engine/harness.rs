//! What must be true of every check and every plan, and a loop that tries it on many cases and shrinks a failure.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use repair_engine::{End, Error, Options, Plan, Report};
use repair_store::Slice;
use spec_lang::Spec;

use crate::generate::{Case, Random};
use crate::oracle::{self, Finding, NoVerdict, Verdict};

/// `Err` says how the engine broke a promise. Its first line names the kind of fault, which shrinking keeps.
pub type Judgement<T> = Result<T, String>;

fn try_compile(text: &str) -> Judgement<Spec> {
    let specs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../specs");
    spec_lang::compile("test.dsl", text, &mut |name| fs::read_to_string(specs.join(name)))
        .map_err(|diagnostics| format!("the spec does not compile\n{diagnostics}"))
}

#[track_caller]
pub fn compile(text: &str) -> Spec {
    passed(try_compile(text))
}

#[track_caller]
fn passed<T>(judgement: Judgement<T>) -> T {
    match judgement {
        Ok(value) => value,
        Err(fault) => panic!("{fault}"),
    }
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Judgement<()> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn failed(error: Error) -> String {
    format!("the engine could not run\n{error}")
}

fn on_threads<T: Send>(spec: &Spec, threads: usize, run: impl FnOnce(&Options) -> T + Send) -> T {
    let options = Options { parallel: threads > 1, detail: usize::MAX, ..oracle::host::options(spec) };
    if threads == 1 {
        return run(&options);
    }
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(&options))
}

pub fn same<T: Debug + PartialEq>(what: &str, engine: &[T], oracle: &[T]) -> Judgement<()> {
    require(engine == oracle, || {
        let at = engine.iter().zip(oracle).take_while(|(a, b)| a == b).count();
        let show =
            |items: &[T]| format!("{} in all; from item {at}: {:?}", items.len(), &items[at..items.len().min(at + 4)]);
        format!("{what} differs\nengine: {}\noracle: {}", show(engine), show(oracle))
    })
}

fn same_findings(report: &Report, expected: &[Finding]) -> Judgement<()> {
    same(
        "the list of findings",
        &Vec::from_iter(report.findings.iter().map(|found| (&found.constraint, found.source.1, found.severity))),
        &Vec::from_iter(expected.iter().map(|found| (&found.name, found.line, found.severity))),
    )?;
    for (found, expected) in report.findings.iter().zip(expected) {
        let bindings = found.violations.iter().map(|row| Vec::from_iter(row.binding.iter().map(|variable| variable.1)));
        same(&format!("`{}`", found.constraint), &Vec::from_iter(bindings), &expected.bindings)?;
        same(&format!("the count of `{}`", found.constraint), &[found.count], &[expected.bindings.len()])?;
    }
    Ok(())
}

/// The engine gives the oracle's model and violations, serially and in parallel.
pub fn judge_check(spec: &Spec, image: &[u8]) -> Judgement<Result<Verdict, NoVerdict>> {
    let memory = Slice::new(image);
    let verdict = match oracle::check(spec, image) {
        Ok(verdict) => verdict,
        Err(NoVerdict::TooSlow) => return Ok(Err(NoVerdict::TooSlow)),
        Err(NoVerdict::Precondition) => {
            return match repair_engine::check(spec, &memory, &oracle::host::options(spec)) {
                Err(Error::Precondition(_) | Error::WrongFormat { .. }) => Ok(Err(NoVerdict::Precondition)),
                other => Err(format!("a precondition is ignored\n{other:?}")),
            };
        }
    };
    let mut reports = Vec::new();
    for threads in [1, 3] {
        let model =
            on_threads(spec, threads, |options| repair_engine::model(spec, &memory, options)).map_err(failed)?;
        let model = BTreeMap::from_iter(model);
        same("the list of relations", &Vec::from_iter(model.keys()), &Vec::from_iter(verdict.model.keys()))?;
        for (name, tuples) in &model {
            same(&format!("with {threads} threads, `{name}`"), tuples, &verdict.model[name])?;
        }
        let report =
            on_threads(spec, threads, |options| repair_engine::check(spec, &memory, options)).map_err(failed)?;
        same_findings(&report, &verdict.findings)?;
        reports.push(report);
    }
    require(reports[0] == reports[1], || "the wording of the report depends on the number of threads".into())?;

    let brief =
        repair_engine::check(spec, &memory, &Options { detail: 2, ..oracle::host::options(spec) }).map_err(failed)?;
    let outline = |report: &Report, limit| -> Vec<_> {
        let first = |found: &repair_engine::Finding| {
            Vec::from_iter(found.violations.iter().take(limit).map(|row| row.binding.clone()))
        };
        report.findings.iter().map(|found| (found.count, first(found))).collect()
    };
    same("the report with less detail", &outline(&brief, usize::MAX), &outline(&reports[0], 2))?;
    Ok(Ok(verdict))
}

/// A plan and the image that it gives.
pub struct Fixed {
    pub plan: Plan,
    pub image: Vec<u8>,
}

/// A plan keeps every promise that does not depend on which repairs it chose.
pub fn judge_plan(spec: &Spec, image: &[u8]) -> Judgement<Fixed> {
    let plan_on = |threads, image: &[u8]| {
        on_threads(spec, threads, |options| repair_engine::plan(spec, &Slice::new(image), options)).map_err(failed)
    };
    let verdict_on =
        |image: &[u8]| oracle::check(spec, image).map_err(|why| format!("the oracle has no verdict\n{why:?}"));

    let (plan, before) = (plan_on(1, image)?, verdict_on(image)?);
    same_findings(&plan.before, &before.findings)?;
    for threads in [2, 4] {
        require(plan_on(threads, image)? == plan, || format!("the plan differs with {threads} threads"))?;
    }
    let untouched = plan.end == End::Consistent && plan.patch.is_empty() && plan.changes.is_empty();
    require(untouched || !before.findings.is_empty(), || format!("a healthy image is touched\n{plan:?}"))?;

    let mut patched = image.to_vec();
    plan.patch.apply_to_vec(&mut patched).map_err(|error| format!("the patch cannot be applied\n{error}"))?;
    if plan.end == End::Consistent {
        let after = verdict_on(&patched)?;
        require(after.is_clean(), || format!("a consistent plan leaves violations\n{:?}", after.findings))?;
        let second = plan_on(1, &patched)?;
        require(second.end == End::Consistent && second.patch.is_empty(), || {
            format!("a second plan writes\n{second:?}")
        })?;
    } else {
        require(plan.patch.is_empty(), || format!("a plan that failed has a patch\n{:?}", plan.patch))?;
    }
    Ok(Fixed { plan, image: patched })
}

/// Like [`judge_plan`], and the plan must succeed.
pub fn judge_repair(spec: &Spec, image: &[u8]) -> Judgement<Fixed> {
    let fixed = judge_plan(spec, image)?;
    require(fixed.plan.end == End::Consistent, || {
        format!("the image is not repaired\n{:.600}", format!("{:?}", fixed.plan.end))
    })?;
    Ok(fixed)
}

#[track_caller]
pub fn check(text: &str, image: &[u8]) -> Verdict {
    passed(judge_check(&compile(text), image)).unwrap()
}

#[track_caller]
pub fn plan(text: &str, image: &[u8]) -> Fixed {
    passed(judge_plan(&compile(text), image))
}

#[track_caller]
pub fn repair(text: &str, image: &[u8]) -> Fixed {
    passed(judge_repair(&compile(text), image))
}

/// The results for seeds `0..cases`. Panics with a shrunk case at the first fault.
pub fn for_cases<T>(
    cases: u64,
    generate: impl Fn(&Random) -> Case,
    judge: impl Fn(&Spec, &[u8]) -> Judgement<T>,
) -> Vec<T> {
    let attempt = |case: &Case| {
        catch_unwind(AssertUnwindSafe(|| judge(&try_compile(&case.text)?, &case.image)))
            .unwrap_or_else(|_| Err("it panics".into()))
    };
    let seeds = match setting("REPAIR_TEST_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..cases * setting("REPAIR_TEST_SCALE").unwrap_or(1),
    };
    let run = |seed| {
        let case = generate(&Random::new(seed));
        attempt(&case).unwrap_or_else(|fault| {
            let (Case { text, image }, fault) = shrink(case, fault, |case| attempt(case).err());
            let start = &image[..image.len().min(96)];
            panic!("REPAIR_TEST_SEED={seed}: {fault}\n\n{text}\n\n{} bytes: {start:?}", image.len())
        })
    };
    seeds.map(run).collect()
}

/// Asserts that a share of the results is of some kind, which shows that a property was really put to the test.
#[track_caller]
pub fn assert_share<T>(results: &[T], percent: usize, kind: &str, is_of_kind: impl Fn(&T) -> bool) {
    let count = results.iter().filter(|result| is_of_kind(result)).count();
    let one_seed = setting("REPAIR_TEST_SEED").is_some();
    assert!(one_seed || 100 * count >= percent * results.len(), "only {count} of {} cases {kind}", results.len());
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Drops lines of the spec while the same kind of fault remains.
fn shrink(mut case: Case, mut fault: String, fault_of: impl Fn(&Case) -> Option<String>) -> (Case, String) {
    // Dropping lines from a spec that does not compile only adds errors.
    let mut shrunk = try_compile(&case.text).is_ok();
    while std::mem::take(&mut shrunk) {
        for line in (0..case.text.lines().count()).rev() {
            let mut lines: Vec<&str> = case.text.lines().collect();
            lines.remove(line);
            let smaller = Case { text: lines.join("\n"), image: case.image.clone() };
            if let Some(new) = fault_of(&smaller).filter(|new| new.lines().next() == fault.lines().next()) {
                (case, fault, shrunk) = (smaller, new, true);
            }
        }
    }
    (case, fault)
}
