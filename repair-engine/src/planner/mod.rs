//! The planner: check, repair the earliest failing stage on an overlay, and check again from scratch.

mod bench;
mod census;
mod choose;
mod cuts;
mod effects;
mod goals;
mod members;
mod mends;
mod mirrors;
mod original;
mod patches;
mod pools;
mod round;
mod score;
mod script;
mod snapshot;
mod standing;
mod steer;
mod trails;

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use repair_store::{Memory, Overlay, Patch};

use self::bench::Bench;
use self::effects::{Effects, effects};
use self::original::Original;
pub use self::patches::Setting;
use self::pools::Pools;
pub use self::round::History;
use self::round::Round;
use self::snapshot::Snapshot;
use crate::analysis::Subject;
use crate::check::{Checked, Purpose, check};
use crate::explain::report;
use crate::probe::Probe;
use crate::{End, Error, Grade, Plan, Report, Severity, Shortage};

/// Real damage takes about one round for each kind of fault.
const MOST_ROUNDS: usize = 200;
/// Evidence can bring more of it to light, such as a mended pointer to a damaged block.
const MOST_EVIDENCE_ROUNDS: usize = 4;

pub fn plan(setting: Setting, memory: &dyn Memory) -> Result<Plan, Error> {
    let Setting { spec, analysis, options } = setting;
    let (mut overlay, mut history) = (Overlay::new(memory), History::default());
    let mut patched = setting.patch(&mut overlay, &mut history)?.findings;
    let (mut before, mut checks) = (Report::default(), 0);
    loop {
        let start = overlay.fork();
        let first = check(spec, analysis, &start, options, Purpose::Repair)?;
        if checks == 0 {
            before = report(&first, std::mem::take(&mut patched), options.detail)?;
        }
        checks += 1;
        let looks = checks <= MOST_EVIDENCE_ROUNDS && has_errors(&first) && !refuses(&first);
        if !(looks && setting.follow_evidence(&first.model, &mut overlay, &mut history)?) {
            let plan = rounds(setting, &first, overlay, history, before)?;
            memory.verify()?;
            return Ok(Plan { checks: plan.checks + checks - 1, ..plan });
        }
    }
}

/// Grades are measured from `first`, so what patches and evidence have written costs nothing.
fn rounds(
    setting: Setting,
    first: &Checked,
    mut overlay: Overlay,
    mut history: History,
    before: Report,
) -> Result<Plan, Error> {
    let Setting { spec, analysis, options } = setting;
    let (original, mut pools) = (Original::new(&first.model), Pools::new(spec));
    let (mut patch, mut outcome, mut checks) = (Patch::default(), Effects::default(), 1);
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
        if before.findings.is_empty() {
            break End::Consistent;
        }
        // A later check must find no patch to apply either.
        match setting.patch(&mut snapshot.overlay.fork(), &mut History::default()) {
            Err(error) if error.is_about_the_bytes() => break End::Stuck(before.clone()),
            Ok(patched) if !patched.findings.is_empty() => break End::Stuck(remaining(patched.findings)?),
            other => drop(other?),
        }
        patch = snapshot.overlay.patch()?;
        if checks > 1 {
            outcome = effects(&original, &checked.model, &patch, options.detail)?;
        }
        break End::Consistent;
    };

    for (effect, subject) in history.losses.iter().filter(|_| end == End::Consistent) {
        if let Some((source, tuple)) = subject {
            outcome.grades.insert(Subject { source: source.as_ref(), tuple: tuple.clone() }, Grade::Discard);
        }
        outcome.list.push(effect.clone());
    }
    outcome.list.sort_by_key(|effect| Reverse(effect.grade));
    let changes = history.changes.into_iter().map(|(mut change, subjects)| {
        for (source, tuple) in subjects {
            let effect = outcome.grades.get(&Subject { source: source.as_ref(), tuple });
            change.grade = effect.map_or(change.grade, |&grade| grade.max(change.grade));
        }
        change
    });
    let shortage = |(pool, missing)| Shortage { pool: spec.pools[pool].description.clone(), missing };
    let (changes, shortages) = (changes.collect(), history.shortages.into_iter().map(shortage).collect());
    Ok(Plan {
        before,
        changes,
        effects: outcome.list,
        more_rescues: outcome.more_rescues,
        shortages,
        end,
        patch,
        checks,
    })
}

fn has_errors(checked: &Checked) -> bool {
    checked.violated.iter().any(|violated| violated.origin.severity(checked.model.spec) > Severity::Note)
}

fn refuses(checked: &Checked) -> bool {
    let spec = checked.model.spec;
    checked.violated.iter().any(|violated| violated.origin.constraint(spec).is_some_and(|it| it.refuse))
}
