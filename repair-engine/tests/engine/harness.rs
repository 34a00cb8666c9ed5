//! What must be true of every check and every plan, and the runner that tries it on many cases.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};
use repair_engine::Prepared;
use repair_engine::{End, Error, Options, Plan, Report};
use repair_store::Slice;

use crate::generate::Case;
use crate::oracle::{self, Finding, NoVerdict, Verdict};

/// `Err` says how the engine broke a promise. Its first line names the kind of fault, which shrinking keeps.
pub type Judgement<T> = Result<T, String>;

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../specs");

fn try_compile(text: &str) -> Judgement<Prepared> {
    spec_lang::compile("test.dsl", text, &mut |name| fs::read_to_string(Path::new(SPECS).join(name)))
        .map(Prepared::from)
        .map_err(|diagnostics| format!("the spec does not compile: {diagnostics}"))
}

/// The name of each built-in spec, and a spec that imports it.
pub fn built_in_specs() -> Vec<(String, String)> {
    let names = fs::read_dir(SPECS).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| Path::new(&format!("{SPECS}/{name}/{name}.dsl")).exists());
    let specs = Vec::from_iter(names.map(|name| (name.clone(), format!(r#"import "{name}/{name}.dsl";"#))));
    assert!(!specs.is_empty());
    specs
}

#[track_caller]
pub fn compile(text: &str) -> Prepared {
    passed(try_compile(text))
}

#[track_caller]
pub fn passed<T>(judgement: Judgement<T>) -> T {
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

fn on_threads<T: Send>(spec: &Prepared, threads: usize, run: impl FnOnce(&Options) -> T + Send) -> T {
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

/// The engine gives the oracle's model and violations. Returns its report too.
fn judge_on(threads: usize, spec: &Prepared, image: &[u8], verdict: &Verdict) -> Judgement<Report> {
    let memory = Slice::new(image);
    let model = on_threads(spec, threads, |options| repair_engine::model(spec, &memory, options)).map_err(failed)?;
    let model = BTreeMap::from_iter(model);
    same("the list of relations", &Vec::from_iter(model.keys()), &Vec::from_iter(verdict.model.keys()))?;
    for (name, tuples) in &model {
        same(&format!("with {threads} threads, `{name}`"), tuples, &verdict.model[name])?;
    }
    let report = on_threads(spec, threads, |options| repair_engine::check(spec, &memory, options)).map_err(failed)?;
    same_findings(&report, &verdict.findings).map(|()| report)
}

/// The oracle's verdict. Where a precondition fails, the engine gives none either.
fn ask_oracle(spec: &Prepared, image: &[u8]) -> Judgement<Result<Verdict, NoVerdict>> {
    let verdict = oracle::check(spec, image);
    if verdict == Err(NoVerdict::Precondition) {
        let result = repair_engine::check(spec, &Slice::new(image), &oracle::host::options(spec));
        let refuses = matches!(result, Err(Error::Precondition(_) | Error::WrongFormat { .. }));
        require(refuses, || format!("a precondition is ignored\n{result:?}"))?;
    }
    Ok(verdict)
}

/// The engine agrees with the oracle on one thread.
pub fn judge_serial_check(spec: &Prepared, image: &[u8]) -> Judgement<Result<Verdict, NoVerdict>> {
    let verdict = ask_oracle(spec, image)?;
    verdict.iter().try_for_each(|verdict| judge_on(1, spec, image, verdict).map(drop))?;
    Ok(verdict)
}

/// The engine agrees with the oracle serially, in parallel, and with less detail.
pub fn judge_check(spec: &Prepared, image: &[u8]) -> Judgement<Result<Verdict, NoVerdict>> {
    let verdict = match ask_oracle(spec, image)? {
        Ok(verdict) => verdict,
        none => return Ok(none),
    };
    let reports = [judge_on(1, spec, image, &verdict)?, judge_on(3, spec, image, &verdict)?];
    require(reports[0] == reports[1], || "the wording of the report depends on the number of threads".into())?;

    let memory = Slice::new(image);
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
pub fn judge_plan(spec: &Prepared, image: &[u8]) -> Judgement<Fixed> {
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
    } else if let End::Refused(left) = &plan.end
        && !plan.advice.is_empty()
    {
        same_findings(left, &verdict_on(&patched)?.findings)?;
    } else {
        require(plan.patch.is_empty(), || format!("a plan that failed has a patch\n{:?}", plan.patch))?;
    }
    Ok(Fixed { plan, image: patched })
}

/// Like [`judge_plan`], and the plan must succeed.
pub fn judge_repair(spec: &Prepared, image: &[u8]) -> Judgement<Fixed> {
    let fixed = judge_plan(spec, image)?;
    require(fixed.plan.end == End::Consistent, || {
        format!("the image is not repaired\n{:.600}", format!("{:?}", fixed.plan.end))
    })?;
    Ok(fixed)
}

/// Where the oracle can tell what mends write, the plan writes that. Returns the plan in that case.
pub fn judge_mends(spec: &Prepared, image: &[u8]) -> Judgement<Option<Plan>> {
    let (Ok(_), Some(expected)) = (judge_serial_check(spec, image)?, oracle::fix(spec, image)) else { return Ok(None) };
    let fixed = judge_plan(spec, image)?;
    same("the mended image", &fixed.image, &expected)?;
    Ok(Some(fixed.plan))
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

/// The results of so many cases. Panics with a shrunk case at the first fault.
pub fn for_cases<T>(
    cases: u32,
    strategy: impl Strategy<Value = Case>,
    judge: impl Fn(&Prepared, &[u8]) -> Judgement<T>,
) -> Vec<T> {
    let config = ProptestConfig {
        cases: cases * setting("REPAIR_TEST_SCALE").unwrap_or(1),
        rng_seed: RngSeed::Fixed(setting("REPAIR_TEST_SEED").unwrap_or(0).into()),
        failure_persistence: None,
        max_shrink_iters: 100_000,
        max_shrink_time: 60_000,
        ..ProptestConfig::default()
    };
    let (results, first_kind) = (RefCell::new(Vec::new()), RefCell::new(None));
    // A built-in spec takes longer to compile than to check.
    let compiled = RefCell::new((String::new(), Ok(spec_lang::Spec::default().into())));
    let attempt = |Case { text, image }: Case| {
        let mut compiled = compiled.borrow_mut();
        if compiled.0 != text {
            *compiled = (text.clone(), try_compile(&text));
        }
        judge(compiled.1.as_ref()?, &image)
    };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        match catch_unwind(AssertUnwindSafe(|| attempt(case))).unwrap_or_else(|_| Err("it panics".into())) {
            Ok(result) if first_kind.borrow().is_none() => results.borrow_mut().push(result),
            Ok(_) => {}
            Err(fault) => {
                let kind = fault.lines().next().unwrap_or_default();
                if first_kind.borrow_mut().get_or_insert_with(|| kind.to_owned()) == kind {
                    return Err(TestCaseError::fail(fault));
                }
            }
        }
        Ok(())
    });
    match outcome {
        Ok(()) => results.into_inner(),
        Err(TestError::Abort(reason)) => panic!("{reason}"),
        Err(TestError::Fail(fault, Case { text, image })) => {
            let kept = tempfile::NamedTempFile::with_suffix(".img").unwrap().keep().unwrap().1;
            fs::write(&kept, image).unwrap();
            panic!("{fault}\n\n{text}\nThe image is {}", kept.display())
        }
    }
}

/// Asserts that a share of the results is of some kind, which shows that a property was really put to the test.
#[track_caller]
pub fn assert_share<T>(results: &[T], percent: usize, kind: &str, is_of_kind: impl Fn(&T) -> bool) {
    let count = results.iter().filter(|result| is_of_kind(result)).count();
    assert!(100 * count >= percent * results.len(), "only {count} of {} cases {kind}", results.len());
}

fn setting(name: &str) -> Option<u32> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}
