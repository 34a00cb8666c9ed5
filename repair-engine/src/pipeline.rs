//! The way through the engine: patches, the model, violations, and then words or repairs.

use std::ops::Range;

use repair_store::{Memory, Overlay, Patch, Ranges};
use spec_lang::typed::{ExprId, Replay};

use crate::analysis::Env;
use crate::check::{Checked, Identity, Purpose, check_model, identity, is_true};
use crate::explain::{probes, report};
use crate::inspect::Inspector;
use crate::machine::Memo;
use crate::model::{Model, Prepared, Setting};
use crate::planner::Attempt;
use crate::query::Evaluator;
use crate::unreadable::{self, Holes, Watched};
use crate::{Effect, Error, FileState, Finding, Listing, Options, Plan, Report, Tree, files, planner};

/// Lays the patches over the bytes, builds the model, and evaluates every constraint.
pub fn check(spec: &Prepared, memory: &dyn Memory, options: &Options) -> Result<Report, Error> {
    with_checked(spec, memory, options, |checked, patches| {
        let mut report = report(checked, patches, options.detail)?;
        report.findings.extend(holes(spec, memory, memory.unreadable(), options)?.findings(options.detail));
        probes::after_check(&options.monitors, checked, &report).map(|()| report)
    })
}

/// Works out the writes that make the bytes consistent, and what they cost. It writes nothing itself.
pub fn plan(spec: &Prepared, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
    let Attempt { mut plan, roll, .. } = attempt(spec, memory, options)?;
    plan.files = roll.map(files::Roll::census);
    probes::after_plan(&options.monitors, spec, &plan);
    Ok(plan)
}

/// A plan that takes unreadable bytes for unknown.
fn attempt(spec: &Prepared, memory: &dyn Memory, options: &Options) -> Result<Attempt, Error> {
    let plan = |memory: &dyn Memory| planner::plan(Setting { spec, options, memo: &Memo::default() }, memory);
    if memory.unreadable().is_empty() {
        let attempt = plan(memory)?;
        if memory.unreadable().is_empty() {
            return Ok(attempt);
        }
    }
    let mut overlay = Overlay::new(memory);
    let restored = with_checked(spec, memory, options, |checked, _| {
        unreadable::restore(&checked.model, &Ranges::from_iter(memory.unreadable()), &mut overlay)
    })?;
    let mut attempt = plan(&overlay)?;
    let (plan, before) = (&mut attempt.plan, holes(spec, memory, memory.unreadable(), options)?);
    plan.before.findings.extend(before.findings(options.detail));
    overlay.apply(attempt.abandoned.as_ref().unwrap_or(&plan.patch))?;
    *attempt.abandoned.as_mut().unwrap_or(&mut plan.patch) = overlay.patch()?;
    if attempt.abandoned.is_none() {
        let after = holes(spec, &overlay, memory.unreadable(), options)?;
        plan.effects.splice(..0, after.effects(&before, &restored));
        plan.changes.splice(..0, restored.iter().map(unreadable::restoration));
        attempt.roll.iter_mut().for_each(|roll| after.mark(roll));
    }
    Ok(attempt)
}

fn holes(spec: &Prepared, memory: &dyn Memory, unknown: Vec<Range<u64>>, options: &Options) -> Result<Holes, Error> {
    if unknown.is_empty() {
        return Ok(Holes::default());
    }
    let watched = Watched::new(memory, Ranges::from_iter(unknown));
    with_checked(spec, &watched, options, |checked, _| watched.holes(&checked.model))
}

/// The files of an image, as a repair leaves them.
pub struct Recovery {
    /// What a fix would do, unless planning could not end.
    pub plan: Option<Plan>,
    /// The writes after which the files' addresses hold. If there is no repair, these go as far as planning got.
    pub patch: Patch,
    /// The files.
    pub tree: Tree,
}

/// Lists the files as the repaired image would have them, or as near to that as planning gets.
pub fn recover(spec: &Prepared, memory: &dyn Memory, options: &Options) -> Result<Recovery, Error> {
    let list = |patch: &Patch, marked: &[(i64, FileState)]| {
        let (setting, mut overlay) = (Setting { spec, options, memo: &Memo::default() }, Overlay::new(memory));
        overlay.apply(patch)?;
        planner::patch(setting, &mut overlay, &mut Default::default())?;
        let checked = check_model(Model::new(setting, &overlay), Purpose::Verdict)?;
        let violators = planner::violators(&checked)?.into_iter().map(|id| (id, FileState::Suspect));
        let mut states = Vec::from_iter(violators.chain(marked.iter().copied()));
        // Of several for one file, the worst comes last and stays.
        states.sort();
        Ok((overlay.patch()?, files::tree(&checked.model, &states.into_iter().collect())?))
    };
    let unlisted = Options { listing: Listing::Nothing, ..options.clone() };
    let repaired = attempt(spec, memory, &unlisted).and_then(|Attempt { plan, abandoned, states, .. }| {
        let (patch, tree) = list(abandoned.as_ref().unwrap_or(&plan.patch), &states)?;
        Ok(Recovery { plan: Some(plan), patch, tree })
    });
    let recovery = match repaired {
        Err(error) if error.is_about_the_bytes() => {
            list(&Patch::default(), &[]).map(|(patch, tree)| Recovery { plan: None, patch, tree })
        }
        other => other,
    };
    memory.verify()?;
    recovery
}

fn with_checked<T>(
    spec: &Prepared,
    memory: &dyn Memory,
    options: &Options,
    work: impl FnOnce(&Checked, Vec<Finding>) -> Result<T, Error>,
) -> Result<T, Error> {
    let (setting, mut patched) = (Setting { spec, options, memo: &Memo::default() }, Overlay::new(memory));
    let patches = planner::patch(setting, &mut patched, &mut Default::default())?;
    let mut model = Model::new(setting, if patches.findings.is_empty() { memory } else { &patched });
    model.facts.consts = patches.consts;
    let result = work(&check_model(model, Purpose::Verdict)?, patches.findings);
    memory.verify()?;
    result
}

/// For questions that need only constants.
fn with_bare_model<T>(
    spec: &Prepared,
    memory: &dyn Memory,
    options: &Options,
    work: impl FnOnce(&mut Model) -> Result<T, Error>,
) -> Result<T, Error> {
    let result = work(&mut Model::new(Setting { spec, options, memo: &Memo::default() }, memory))?;
    memory.verify()?;
    Ok(result)
}

/// Whether the spec's signature matches. [`check`] and [`plan`] ask this too.
pub fn identify(spec: &Prepared, memory: &dyn Memory) -> Result<Identity, Error> {
    with_bare_model(spec, memory, &Options::default(), identity)
}

/// Whether a condition that has no free variable and does not read the model is true, whatever format the bytes have.
pub fn holds(spec: &Prepared, memory: &dyn Memory, condition: ExprId) -> Result<bool, Error> {
    with_bare_model(spec, memory, &Options::default(), |model| is_true(model, condition))
}

/// What a file lays over the image beside it.
pub struct Replayed {
    /// The size that the image then has.
    pub size: u64,
    /// Bytes of the file, and where each stretch goes. Later ones win.
    pub pieces: Vec<(Range<u64>, u64)>,
}

/// `memory` is the file that `replay` names. `None` if it lays nothing over the image.
pub fn replayed(spec: &Prepared, memory: &dyn Memory, replay: &Replay) -> Result<Option<Replayed>, Error> {
    with_bare_model(spec, memory, &Options::default(), |model| {
        model.define(spec.consts.len())?;
        let Some(size) = model.constant(replay.size)?.and_then(|it| it.try_into().ok()) else { return Ok(None) };
        let (evaluator, mut pieces) = (Evaluator::new(model), Vec::new());
        let rows = evaluator.plain().rows(&replay.query.clauses, &Env::default(), model.meter.rows + 1)?;
        model.meter.hold(rows.len())?;
        for row in rows {
            let at = evaluator.plain().value(replay.at, &row)?.and_then(|it| u64::try_from(it).ok());
            let piece = evaluator.plain().extent(replay.bytes, &row)?.zip(at);
            model.meter.spend(piece.as_ref().map_or(0, |(bytes, _)| 32 * (bytes.end - bytes.start)))?;
            pieces.extend(piece);
        }
        Ok(Some(Replayed { size, pieces }))
    })
}

/// The values of expressions that have no free variable and do not read the model.
pub fn values(
    spec: &Prepared,
    memory: &dyn Memory,
    options: &Options,
    exprs: &[ExprId],
) -> Result<Vec<Option<i64>>, Error> {
    with_bare_model(spec, memory, options, |model| {
        model.define(spec.consts.len())?;
        exprs.iter().map(|&expr| model.constant(expr)).collect()
    })
}

/// Builds the model of an image, which may be damaged, for `work` to ask about.
pub fn inspect<T, E: From<Error>>(
    spec: &Prepared,
    memory: &dyn Memory,
    options: &Options,
    work: impl FnOnce(&Inspector) -> Result<T, E>,
) -> Result<T, E> {
    with_checked(spec, memory, options, |checked, _| Ok(work(&Inspector::new(&checked.model))))?
}

/// The name of a set or relation, and its tuples in ascending order.
pub type Relation = (String, Vec<Vec<i64>>);

/// Every set and relation that the bytes mean.
pub fn model(spec: &Prepared, memory: &dyn Memory, options: &Options) -> Result<Vec<Relation>, Error> {
    inspect(spec, memory, options, |model| {
        spec.relations.iter().map(|(id, relation)| Ok((relation.name.clone(), model.tuples(id)?))).collect()
    })
}

/// What a patch does to the assets of an image, the worst first.
pub fn compare(spec: &Prepared, memory: &dyn Memory, patch: &Patch, options: &Options) -> Result<Vec<Effect>, Error> {
    with_both(spec, (memory, patch), options, planner::compare)
}

/// The same, less the assets that only their labels tell apart, which take far longer to find.
pub fn effects(spec: &Prepared, memory: &dyn Memory, patch: &Patch, options: &Options) -> Result<Vec<Effect>, Error> {
    with_both(spec, (memory, patch), options, planner::compare_holdings)
}

fn with_both<T>(
    spec: &Prepared,
    (memory, patch): (&dyn Memory, &Patch),
    options: &Options,
    work: impl FnOnce(&Model, &Model, &Patch) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut patched = Overlay::new(memory);
    patched.apply(patch)?;
    with_checked(spec, memory, options, |before, _| {
        with_checked(spec, &patched, options, |after, _| work(&before.model, &after.model, patch))
    })
}

/// The constraints whose repairs depend on whether the feature `smt` is on.
pub fn coupled(spec: &Prepared) -> Vec<&str> {
    let coupled = spec.constraints.iter().filter(|(_, it)| planner::is_coupled((spec, spec.analysis()), it));
    coupled.map(|(_, constraint)| constraint.name.as_str()).collect()
}
