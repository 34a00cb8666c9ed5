//! Looks ahead. A round judges a candidate by its neighbourhood alone, so a plan that fails or loses data is made
//! again with one doubtful decision reversed, or with derived repairs beside the scripts, and the whole outcomes are compared.

use super::rounds::Attempt;
use super::state::{ChoicePoint, Decision};
use crate::analysis::Origin;
use crate::{Confidence, Error, Grade};

const MOST_PLANS: usize = 8;
/// A plan that works is improved only while that is cheap: about a second's worth of rows.
const ROWS: u64 = 1 << 25;
/// What a check costs however small the image is, and what a change costs, in rows.
const CHECK: u64 = 1 << 19;
const CHANGE: u64 = 1 << 9;

impl Attempt {
    /// Leads and hints first, then the changes that lose something, then the other guesses.
    fn next_decision(&self, tried: &[Decision]) -> Option<(Decision, ChoicePoint)> {
        let loses = self.cost.is_some_and(|cost| cost.lost > 0 || cost.discards > 0);
        let ranked = self.choice_points.iter().filter_map(|&point| match point {
            ChoicePoint::Lead(decision) => Some((None, decision, point)),
            ChoicePoint::Hint(decision) => {
                self.cost.is_none_or(|cost| cost.repairs > 0).then_some((None, decision, point))
            }
            ChoicePoint::Change { decision, index, is_derived } => {
                let (grade, confidence) = self.steps[index];
                // A derived repair may have harmed an asset that its neighbourhood did not show.
                let is_open = is_derived || confidence == Confidence::Guess;
                let rank = Some((confidence, grade != Grade::Discard));
                (self.cost.is_none() || loses && is_open).then_some((rank, decision, point))
            }
        });
        let (_, decision, point) = ranked.filter(|(_, decision, _)| !tried.contains(decision)).min_by_key(|it| it.0)?;
        Some((decision, point))
    }

    /// Better in one respect, and worse in none. `turn` is the choice in which the two differ.
    fn beats(&self, other: &Self, turn: Option<ChoicePoint>) -> bool {
        let (Some(new), Some(old)) = (self.cost, other.cost) else { return self.cost.is_some() };
        let keeps_as_much = new.kept.zip(old.kept).is_none_or(|(new, old)| new >= old);
        let is_no_worse = new.lost <= old.lost && new.discards <= old.discards && keeps_as_much;
        let gains = match turn {
            Some(ChoicePoint::Hint(_)) => new.repairs < old.repairs,
            Some(ChoicePoint::Lead(_)) => new.repairs <= old.repairs,
            Some(ChoicePoint::Change { .. }) => false,
            None => new.kept > old.kept,
        };
        is_no_worse && (new.lost < old.lost || new.discards < old.discards || gains)
    }
}

/// `replan` makes the plan in which the given choices go the other way, and the scripts of some constraints are in
/// doubt. The first check examined `first_rows`.
pub fn improve(
    first_rows: u64,
    replan: impl Fn(&[Decision], Option<Vec<Origin>>) -> Result<Attempt, Error>,
) -> Result<Attempt, Error> {
    let rows_of =
        |it: &Attempt| (CHECK + first_rows) * it.plan.checks as u64 + CHANGE * it.steps.len() as u64 + it.fold_rows;
    let mut best = replan(&[], None)?;
    let (mut reversed, mut tried, mut rows, mut checks) = (Vec::new(), Vec::new(), 0, best.plan.checks);
    while tried.len() < MOST_PLANS
        && (rows + rows_of(&best) <= ROWS || best.cost.is_none() && tried.len() < MOST_PLANS / 2)
        && let Some((decision, point)) = best.next_decision(&tried)
    {
        tried.push(decision);
        let other = match replan(&[&reversed[..], &[decision]].concat(), None) {
            Err(error) if error.is_about_the_bytes() => continue,
            other => other?,
        };
        (rows, checks) = (rows + rows_of(&other), checks + other.plan.checks);
        if other.beats(&best, Some(point)) {
            reversed.push(decision);
            best = other;
        }
    }
    if best.doubted.is_some() {
        match replan(&[], best.doubted.take()) {
            Err(error) if error.is_about_the_bytes() => {}
            other => {
                let other = other?;
                checks += other.plan.checks;
                best = if other.beats(&best, None) { other } else { best };
            }
        }
    }
    best.plan.checks = checks;
    Ok(best)
}
