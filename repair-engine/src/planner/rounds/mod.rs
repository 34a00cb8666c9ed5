//! One attempt at a plan: evidence first, then rounds of repairs, each after a check.

mod explaining;
mod fixed;
mod patches;
mod recording;
mod round;
mod snapshot;

use std::sync::atomic::Ordering::Relaxed;

use repair_store::{Memory, Overlay, Patch};

use self::patches::follow_evidence;
pub use self::patches::patch;
use self::round::Round;
use self::snapshot::Snapshot;
use super::assets::{Effects, Original, effects};
use super::history::History;
use super::state::witness::checksum_of;
use super::state::{ChoicePoint, Pools, State};
use super::{consent, search};
use crate::analysis::{Origin, Violated};
use crate::check::{Checked, Purpose, check};
use crate::explain::report;
use crate::files::Roll;
use crate::model::{Model, Setting};
use crate::query::Evaluator;
use crate::{Confidence, End, Error, FileState, Finding, Grade, Plan, Report, Severity, Violation};

/// Real damage takes about one round for each kind of fault.
const MOST_ROUNDS: usize = 200;
/// Evidence can bring more of it to light, such as a mended pointer to a damaged block.
const MOST_EVIDENCE_ROUNDS: usize = 12;

/// What a plan does to the user's data.
#[derive(Clone, Copy, Default)]
pub struct PlanCost {
    /// Bytes of assets; where a spec declares none, tuples.
    pub lost: u64,
    /// Losses that only a mend or a round has seen.
    pub discards: usize,
    /// The bytes that assets hold afterwards. Losses are counted from where the evidence leaves the image, so that
    /// only this would show a false hint that hides one.
    pub kept: Option<u64>,
    /// The changes to anything but derived data.
    pub repairs: usize,
}

pub struct Attempt {
    pub plan: Plan,
    /// If the plan may not be written: the writes as far as they got.
    pub abandoned: Option<Patch>,
    /// What the repairs have done to files, by their ids.
    pub states: Vec<(i64, FileState)>,
    /// The files of the repaired image, if the plan is to count them.
    pub roll: Option<Roll>,
    /// The grade and the confidence of each repair that was made, whether or not it stands.
    pub steps: Vec<(Grade, Confidence)>,
    /// `None` if it may not be written.
    pub cost: Option<PlanCost>,
    pub choice_points: Vec<ChoicePoint>,
    /// The rows that it took to ask folds as witnesses.
    pub fold_rows: u64,
    /// If scripts may be what made it fail or lose data: the constraints that they left violated.
    pub doubted: Option<Vec<Origin>>,
}

/// What all attempts at a plan share.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub setting: Setting<'a>,
    /// The image as it is, the model of its check, and what is wrong with it.
    pub given: &'a dyn Memory,
    pub model: &'a Model<'a>,
    pub violated: &'a [Violated],
    pub before: &'a Report,
}

/// Follows the evidence, and then repairs what is left.
pub fn attempt(task: Task, first: &Checked, mut overlay: Overlay, mut history: History) -> Result<Attempt, Error> {
    let (setting, mut followed) = (task.setting, 0);
    loop {
        let start = overlay.fork();
        let later = (followed > 0).then(|| check(setting, &start, Purpose::Repair)).transpose()?;
        let checked = later.as_ref().unwrap_or(first);
        let is_damaged = checked.violated.iter().any(|it| it.origin.severity(setting.spec) > Severity::Note);
        let looks = followed < MOST_EVIDENCE_ROUNDS && is_damaged;
        if !(looks && follow_evidence(checked, &mut overlay, &mut history)?) {
            let mut attempt = rounds(task, checked, overlay, history)?;
            attempt.plan.checks += followed;
            return Ok(attempt);
        }
        followed += 1;
    }
}

/// Grades are measured from `first`, so what patches and evidence have written costs nothing.
fn rounds(task: Task, first: &Checked, mut overlay: Overlay, mut history: History) -> Result<Attempt, Error> {
    let Task { setting: setting @ Setting { spec, options, .. }, given, model, violated, before } = task;
    let is_checksum = |origin| {
        checksum_of(&first.model, origin).is_some()
            || matches!(origin, Origin::Constraint(id) if spec.analysis().stakes(spec).checksums[id].is_some())
    };
    for failed in first.violated.iter().filter(|violated| is_checksum(violated.origin)) {
        history.unexplained.extend(failed.rows.iter().map(|row| (failed.origin, row.binding.clone())));
    }
    let (original, mut pools) = (Original::new(&first.model), Pools::new(spec));
    let (mut patch, mut outcome, mut checks) = (Patch::default(), None, 1);
    let (mut advice, mut unmended, mut is_declined) = (Vec::new(), Vec::new(), false);
    let (mut purpose, totals, mut roll) = (Purpose::NextRound, round::totals(spec), None);
    let end = loop {
        let snapshot = Snapshot::of(&overlay);
        let later = match (checks > 1).then(|| check(setting, &snapshot, purpose)).transpose() {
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
        let evaluator = Evaluator::new(&checked.model);
        let state = State::new(&evaluator, &original, &mut overlay, &mut pools);
        let mut round = Round::new(state, &mut history);
        if round.search(checked)? || checks <= MOST_ROUNDS && round.run(checked, &totals)? {
            (checks, purpose) = (checks + 1, Purpose::NextRound);
            continue;
        }
        if !checked.is_complete {
            (checks, purpose) = (checks + 1, Purpose::Repair);
            continue;
        }
        if has_errors(checked) {
            let left = checked.violated.iter().filter_map(|it| Some((it.origin, &it.origin.constraint(spec)?.mends)));
            // A spec that would give data up, and declines even that, has said that there is no repair.
            is_declined = left.clone().flat_map(|(_, mends)| mends).any(|mend| mend.grade == Grade::Discard);
            let is_open =
                |&(it, mends): &(Origin, &Vec<_>)| !mends.is_empty() && it.is_repaired(spec) && !is_checksum(it);
            unmended.extend(left.filter(|it| is_open(it) && history.shortages.is_empty()).map(|it| it.0));
            let remaining = as_given(before, &remaining(Vec::new())?);
            break if checks > MOST_ROUNDS { End::TooManyRounds(remaining) } else { End::Stuck(remaining) };
        }
        // A second fix would start afresh from here, and must find no note that it can refresh.
        if checks > 1 && !pools.is_settled && checked.violated.iter().any(|it| it.origin.is_repaired(spec)) {
            (pools.is_settled, checks) = (true, checks + 1);
            history.left.clear();
            continue;
        }
        if before.findings.is_empty() {
            roll = history.call_the_roll(checked, outcome.insert(Effects::default()), false)?;
            break End::Consistent;
        }
        // A later check must find no patch to apply either.
        match patches::patch(setting, &mut snapshot.overlay.fork(), &mut History::default()) {
            Err(error) if error.is_about_the_bytes() => break End::Stuck(before.clone()),
            Ok(patched) if !patched.findings.is_empty() => break End::Stuck(remaining(patched.findings)?),
            other => drop(other?),
        }
        let writes = snapshot.overlay.patch()?;
        if let Some(location) = fixed::changed(model, [given, &snapshot], &writes)? {
            break End::Stuck(fixed::obstacle(before, &history.entries, location));
        }
        patch = writes;
        let outcome = outcome.insert(Effects::default());
        if checks > 1 {
            *outcome = effects(&original, &checked.model, &patch, options.detail)?;
            history.prove(evaluator.plain())?;
            consent::excuse_one_link(&mut history.entries, [first.model.memory, &snapshot])?;
        }
        history.settle(model, [given, first.model.memory, &snapshot], outcome.holdings.as_ref());
        if checks > 1 {
            consent::altered(&original, &checked.model, &history.entries, outcome)?;
        } else if !history.reversed.is_empty() {
            // A hint has ended all violations by itself, perhaps by hiding an asset.
            outcome.kept = effects(&original, &checked.model, &Patch::default(), 0)?.kept;
        }
        outcome.alterations.extend(consent::destroyed(
            [given, &snapshot],
            &first.model,
            &patch,
            &history.entries,
            &history.copied,
        )?);
        roll = history.call_the_roll(checked, outcome, before.has_violations())?;
        if history.advice.is_empty() && checked.violated.iter().all(|it| it.origin.advice(spec).is_none()) {
            break End::Consistent;
        }
        let left = remaining(Vec::new())?;
        let is_unfinished = left.has_violations() || !history.advice.is_empty();
        history.advice.extend(left.advice.iter().cloned());
        advice.extend(history.advice.iter().cloned());
        break if is_unfinished { End::Refused(left) } else { End::Consistent };
    };
    let discards = history.effects.iter().filter(|(effect, ..)| effect.grade == Grade::Discard).count();
    let repairs = history.entries.iter().filter(|entry| entry.is_repair).count() - history.resealed;
    let cost = outcome.as_ref().map(|outcome| PlanCost { lost: outcome.lost, discards, kept: outcome.kept, repairs });
    let mut plan = Plan { before: before.clone(), end, patch, checks, advice, ..Plan::default() };
    match outcome {
        None => history.settle(model, [given, first.model.memory, &overlay], None),
        Some(_) if plan.end == End::Consistent => history.blame(model, &mut plan.before),
        Some(_) => {}
    }
    let states = history.file_states(outcome.as_ref());
    let abandoned = outcome.is_none().then(|| overlay.patch()).transpose()?;
    let steps = history.tell(spec, violated, outcome, &mut plan);
    let is_poor = !matches!(plan.end, End::Refused(_))
        && (cost.is_none() || plan.effects.iter().any(|effect| effect.grade == Grade::Discard));
    let may_search = is_poor && history.budget.is_none() && search::applies(first, true);
    let doubted = (!is_declined && (may_search || !unmended.is_empty())).then_some(unmended);
    let History { choice_points, fold_rows, .. } = history;
    Ok(Attempt { plan, abandoned, states, roll, steps, cost, choice_points, fold_rows, doubted })
}

/// What is `left` after repairs that will not be written is in no image that the user has. This gives the violations
/// of the image as it is that lie behind it.
fn as_given(before: &Report, left: &Report) -> Report {
    let (mut given, mut is_exact) = (Vec::new(), false);
    for finding in &left.findings {
        let Some(was) =
            before.findings.iter().find(|it| it.constraint == finding.constraint && it.source == finding.source)
        else {
            continue;
        };
        let stays = |it: &&Violation| finding.violations.iter().any(|later| later.binding == it.binding);
        let violations =
            Vec::from_iter(was.violations.iter().filter(stays).map(|it| Violation { cause: None, ..it.clone() }));
        if !violations.is_empty() || was.violations.is_empty() {
            is_exact |= was.severity > Severity::Note;
            let count = if was.count > was.violations.len() { was.count.min(finding.count) } else { violations.len() };
            given.push(Finding { violations, count, ..was.clone() });
        }
    }
    if is_exact { Report { findings: given, ..left.clone() } } else { before.clone() }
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
