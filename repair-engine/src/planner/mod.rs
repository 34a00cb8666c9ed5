//! The planner: check, repair the earliest failing stage on an overlay, and check again from scratch.

mod bench;
mod census;
mod choose;
mod compare;
mod consent;
mod coupled;
mod cuts;
mod effects;
mod goals;
mod grounds;
mod history;
mod lookahead;
mod members;
mod mends;
mod mirrors;
mod original;
mod patches;
mod pools;
mod ranges;
mod recording;
mod round;
mod score;
mod script;
mod snapshot;
mod standing;
mod steer;
mod suspects;
mod trails;
mod witness;

use std::sync::atomic::Ordering::Relaxed;

use repair_store::{Memory, Overlay, Patch};

use self::bench::Bench;
pub use self::compare::compare;
pub use self::coupled::is_coupled;
use self::effects::{Effects, effects};
pub use self::history::History;
use self::lookahead::{Attempt, CHECK, Toll};
use self::original::Original;
pub use self::patches::Setting;
use self::pools::Pools;
use self::round::Round;
use self::snapshot::Snapshot;
use self::witness::checksum_of;
use crate::check::{Checked, Origin, Purpose, check};
use crate::explain::report;
use crate::probe::Probe;
use crate::{End, Error, Grade, Plan, Report, Severity, monitor};

/// Real damage takes about one round for each kind of fault.
const MOST_ROUNDS: usize = 200;
/// Evidence can bring more of it to light, such as a mended pointer to a damaged block.
const MOST_EVIDENCE_ROUNDS: usize = 12;

pub fn plan(setting: Setting, memory: &dyn Memory) -> Result<Plan, Error> {
    let (mut overlay, mut history) = (Overlay::new(memory), History::default());
    let patched = setting.patch(&mut overlay, &mut history)?.findings;
    // A check takes no hint, and must lay the same patches over the image.
    history.forks.clear();
    let first = check(setting.spec, setting.analysis, &overlay, setting.options, Purpose::Repair)?;
    let (rows, before) = (CHECK + first.model.meter.spent(), report(&first, patched, setting.options.detail)?);
    monitor::after_check(&setting.options.monitors, &first, &before)?;
    let replan = |turned: &[_]| {
        let history = History { turned: turned.to_vec(), ..history.clone() };
        let attempt = attempt(Task { setting, given: memory, before: &before }, &first, overlay.fork(), history)?;
        Ok(Attempt { rows: rows * attempt.plan.checks as u64, ..attempt })
    };
    let plan = lookahead::improve(replan(&[])?, replan)?;
    memory.verify()?;
    monitor::after_plan(&setting.options.monitors, setting.spec, &plan);
    Ok(plan)
}

/// What all attempts at a plan share.
#[derive(Clone, Copy)]
struct Task<'a> {
    setting: Setting<'a>,
    /// The image as it is, and what is wrong with it.
    given: &'a dyn Memory,
    before: &'a Report,
}

/// Follows the evidence, and then repairs what is left.
fn attempt(task: Task, first: &Checked, mut overlay: Overlay, mut history: History) -> Result<Attempt, Error> {
    let (setting @ Setting { spec, analysis, options }, mut followed) = (task.setting, 0);
    loop {
        let start = overlay.fork();
        let later = (followed > 0).then(|| check(spec, analysis, &start, options, Purpose::Repair)).transpose()?;
        let checked = later.as_ref().unwrap_or(first);
        let is_damaged = checked.violated.iter().any(|it| it.origin.severity(spec) > Severity::Note);
        let looks = followed < MOST_EVIDENCE_ROUNDS && is_damaged;
        if !(looks && setting.follow_evidence(checked, &mut overlay, &mut history)?) {
            let mut attempt = rounds(task, checked, overlay, history)?;
            attempt.plan.checks += followed;
            return Ok(attempt);
        }
        followed += 1;
    }
}

/// Grades are measured from `first`, so what patches and evidence have written costs nothing.
fn rounds(task: Task, first: &Checked, mut overlay: Overlay, mut history: History) -> Result<Attempt, Error> {
    let Task { setting: setting @ Setting { spec, analysis, options }, given, before } = task;
    let is_checksum = |origin| {
        checksum_of(&first.model, origin).is_some()
            || matches!(origin, Origin::Constraint(id) if analysis.stakes(spec).checksums[id].is_some())
    };
    for failed in first.violated.iter().filter(|violated| is_checksum(violated.origin)) {
        history.unexplained.extend(failed.rows.iter().map(|row| (failed.origin, row.binding.clone())));
    }
    let (original, mut pools) = (Original::new(&first.model), Pools::new(spec));
    let (mut patch, mut outcome, mut checks) = (Patch::default(), None, 1);
    let mut advice = Vec::new();
    let (mut purpose, totals) = (Purpose::NextRound, round::totals(spec));
    let end = loop {
        let snapshot = Snapshot::of(&overlay);
        let later = match (checks > 1).then(|| check(spec, analysis, &snapshot, options, purpose)).transpose() {
            Err(error) if error.is_about_the_bytes() => break End::Stuck(before.clone()),
            later => later?,
        };
        let checked = later.as_ref().unwrap_or(first);
        let remaining = |patches| report(checked, patches, options.detail);
        if refuses(checked) {
            break End::Refused(remaining(Vec::new())?);
        }
        options.control.round.store(checks, Relaxed);
        pools.start_round(spec);
        let probe = Probe::new(&checked.model);
        let bench = Bench::new(&probe, &original, &mut overlay, &mut pools);
        if checks <= MOST_ROUNDS && Round::new(bench, &mut history, options).run(checked, &totals)? {
            (checks, purpose) = (checks + 1, Purpose::NextRound);
            continue;
        }
        if !checked.is_complete {
            (checks, purpose) = (checks + 1, Purpose::Repair);
            continue;
        }
        if has_errors(checked) {
            let remaining = remaining(Vec::new())?;
            break if checks > MOST_ROUNDS { End::TooManyRounds(remaining) } else { End::Stuck(remaining) };
        }
        // A second fix would start afresh from here, and must find no note that it can refresh.
        if checks > 1 && !pools.is_settled && checked.violated.iter().any(|it| it.origin.is_repaired(spec)) {
            (pools.is_settled, checks) = (true, checks + 1);
            history.left.clear();
            continue;
        }
        if before.findings.is_empty() {
            outcome = Some(Effects::default());
            break End::Consistent;
        }
        // A later check must find no patch to apply either.
        match setting.patch(&mut snapshot.overlay.fork(), &mut History::default()) {
            Err(error) if error.is_about_the_bytes() => break End::Stuck(before.clone()),
            Ok(patched) if !patched.findings.is_empty() => break End::Stuck(remaining(patched.findings)?),
            other => drop(other?),
        }
        patch = snapshot.overlay.patch()?;
        let outcome = outcome.insert(Effects::default());
        if checks > 1 {
            *outcome = effects(&original, &checked.model, &patch, options.detail)?;
            history.prove(probe.plain())?;
            history.rename_suspects(&checked.model)?;
            consent::excuse_one_link(&mut history.entries, [first.model.memory, &snapshot])?;
            consent::altered(&original, &checked.model, &history.entries, outcome)?;
        }
        outcome.alterations.extend(consent::destroyed(setting, [given, &snapshot], &first.model, &patch, &history)?);
        if history.advice.is_empty() && checked.violated.iter().all(|it| it.origin.advice(spec).is_none()) {
            break End::Consistent;
        }
        let left = remaining(Vec::new())?;
        let is_unfinished = left.has_violations() || !history.advice.is_empty();
        history.advice.extend(left.advice.iter().cloned());
        advice.extend(history.advice.iter().cloned());
        break if is_unfinished { End::Refused(left) } else { End::Consistent };
    };
    let discards = history.effects.iter().filter(|(effect, _)| effect.grade == Grade::Discard).count();
    let repairs = history.entries.iter().filter(|entry| entry.is_repair).count();
    let toll = outcome.as_ref().map(|outcome| Toll { lost: outcome.lost, discards, kept: outcome.kept, repairs });
    let mut plan = Plan { before: before.clone(), end, patch, checks, advice, ..Plan::default() };
    history.tell(spec, outcome, &mut plan);
    Ok(Attempt { plan, toll, forks: history.forks, rows: 0 })
}

/// Other than those that the spec leaves to a person.
fn has_errors(checked: &Checked) -> bool {
    let spec = checked.model.spec;
    checked.violated.iter().any(|it| it.origin.severity(spec) > Severity::Note && it.origin.advice(spec).is_none())
}

fn refuses(checked: &Checked) -> bool {
    let spec = checked.model.spec;
    checked.violated.iter().any(|violated| violated.origin.constraint(spec).is_some_and(|it| it.refuse))
}
