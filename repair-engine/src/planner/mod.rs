//! The planner: check, repair the earliest failing stage on an overlay, and check again from scratch.

mod bench;
mod census;
mod choose;
mod cuts;
mod effects;
mod goals;
mod members;
mod mirrors;
mod original;
mod pools;
mod round;
mod score;
mod script;
mod standing;
mod steer;
mod trails;

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use repair_store::{Memory, Overlay, Patch};
use spec_lang::Spec;

use self::bench::Bench;
use self::effects::{Effects, effects};
use self::original::Original;
use self::pools::Pools;
use self::round::{History, Round};
use crate::analysis::{Analysis, Subject};
use crate::check::{Checked, Purpose, check};
use crate::explain::report;
use crate::probe::Probe;
use crate::{End, Error, Grade, Options, Plan, Severity, Shortage};

/// Real damage takes about one round for each kind of fault.
const MOST_ROUNDS: usize = 200;

pub fn plan(spec: &Spec, memory: &dyn Memory, options: &Options) -> Result<Plan, Error> {
    let analysis = Analysis::of(spec);
    let first = check(spec, &analysis, memory, options, Purpose::Repair)?;
    let (before, original) = (report(&first, options.detail)?, Original::new(&first.model));
    let (mut overlay, mut pools, mut history) = (Overlay::new(memory), Pools::new(spec), History::default());
    let (mut patch, mut outcome, mut checks) = (Patch::default(), Effects::default(), 1);
    let mut purpose = Purpose::NextRound;
    let end = loop {
        let snapshot = overlay.fork();
        let later = match (checks > 1).then(|| check(spec, &analysis, &snapshot, options, purpose)).transpose() {
            // The repairs have broken what the spec relies on.
            Err(Error::Precondition(_) | Error::WrongFormat { .. } | Error::Budget(_)) => {
                break End::Stuck(before.clone());
            }
            later => later?,
        };
        let checked = later.as_ref().unwrap_or(&first);
        if refuses(checked) {
            break End::Refused(report(checked, options.detail)?);
        }
        options.control.round.store(checks, Relaxed);
        pools.start_round(spec);
        let probe = Probe::new(&checked.model);
        let bench = Bench::new(&probe, &original, &mut overlay, &mut pools);
        if checks <= MOST_ROUNDS && Round::new(bench, &mut history, options).run(checked)? {
            (checks, purpose) = (checks + 1, Purpose::NextRound);
            continue;
        }
        if !checked.is_complete {
            (checks, purpose) = (checks + 1, Purpose::Repair);
            continue;
        }
        if checked.violated.iter().any(|violated| violated.origin.severity(spec) > Severity::Note) {
            let remaining = report(checked, options.detail)?;
            break if checks > MOST_ROUNDS { End::TooManyRounds(remaining) } else { End::Stuck(remaining) };
        }
        if checks > 1 {
            patch = snapshot.patch()?;
            outcome = effects(&original, &checked.model, &patch, options.detail)?;
        }
        break End::Consistent;
    };
    memory.verify()?;

    for (effect, (source, tuple)) in history.losses.iter().filter(|_| end == End::Consistent) {
        outcome.grades.insert(Subject { source: source.as_ref(), tuple: tuple.clone() }, Grade::Discard);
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

fn refuses(checked: &Checked) -> bool {
    let spec = checked.model.spec;
    checked.violated.iter().any(|violated| violated.origin.constraint(spec).is_some_and(|it| it.refuse))
}
