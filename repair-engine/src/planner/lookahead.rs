//! Looks ahead. A round judges a candidate by its neighbourhood alone, so a plan that fails or loses data is made
//! again with one doubtful choice turned the other way, and the whole outcomes are compared.

use super::bench::Op;
use crate::check::{Origin, Row};
use crate::model::hash;
use crate::{Confidence, Error, Grade, Plan};

const MOST_PLANS: usize = 8;
/// A plan that works is improved only while that is cheap: about a second's worth of rows.
const ROWS: u64 = 1 << 25;
/// What a check costs however small the image is, in rows.
pub const CHECK: u64 = 1 << 19;

/// Names a choice, the same in every plan that meets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Turn(pub u64);

impl Turn {
    pub fn of(origin: Origin, row: &Row, ops: &[Op]) -> Self {
        use spec_lang::typed::Id;
        let constraint = if let Origin::Constraint(id) = origin { id.index() as i64 } else { -1 };
        let writes = ops.iter().filter_map(|op| {
            let value = if let Op::Store { new, .. } = op { *new } else { 0 };
            op.written().map(|bytes| [bytes.start as i64, value])
        });
        Self(hash([constraint].into_iter().chain(row.binding.iter().copied()).chain(writes.flatten())))
    }
}

/// A choice that could have gone another way.
#[derive(Clone, Copy)]
pub enum Fork {
    /// A checksum's explanation that was too weak to take.
    Hint(Turn),
    /// The change with this index, which had a runner-up.
    Change(Turn, usize),
}

/// What a plan does to the user's data.
#[derive(Clone, Copy, Default)]
pub struct Toll {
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
    /// `None` if it may not be written.
    pub toll: Option<Toll>,
    pub forks: Vec<Fork>,
    /// The rows that its checks examined.
    pub rows: u64,
}

impl Attempt {
    /// Hints first, then the changes that lose something, then the other guesses.
    fn next_turn(&self, tried: &[Turn]) -> Option<(Turn, bool)> {
        let loses = self.toll.is_some_and(|toll| toll.lost > 0 || toll.discards > 0);
        let ranked = self.forks.iter().filter_map(|&fork| match fork {
            Fork::Hint(turn) => self.toll.is_none_or(|toll| toll.repairs > 0).then_some((None, turn)),
            Fork::Change(turn, index) => {
                let change = &self.plan.changes[index];
                let is_guess = change.confidence == Confidence::Guess;
                let rank = Some((change.confidence, change.grade != Grade::Discard));
                (self.toll.is_none() || loses && is_guess).then_some((rank, turn))
            }
        });
        let (rank, turn) = ranked.filter(|(_, turn)| !tried.contains(turn)).min_by_key(|(rank, _)| *rank)?;
        Some((turn, rank.is_none()))
    }

    /// Better in one respect, and worse in none.
    fn beats(&self, other: &Self, is_hint: bool) -> bool {
        let (Some(new), Some(old)) = (self.toll, other.toll) else { return self.toll.is_some() };
        let keeps_as_much = new.kept.zip(old.kept).is_none_or(|(new, old)| new >= old);
        let is_no_worse = new.lost <= old.lost && new.discards <= old.discards && keeps_as_much;
        is_no_worse && (new.lost < old.lost || new.discards < old.discards || is_hint && new.repairs < old.repairs)
    }
}

/// `replan` makes the plan in which the given choices go the other way.
pub fn improve(mut best: Attempt, replan: impl Fn(&[Turn]) -> Result<Attempt, Error>) -> Result<Plan, Error> {
    let (mut turned, mut tried, mut rows, mut checks) = (Vec::new(), Vec::new(), 0, best.plan.checks);
    while tried.len() < MOST_PLANS
        && (rows + best.rows <= ROWS || best.toll.is_none() && tried.len() < MOST_PLANS / 2)
        && let Some((turn, is_hint)) = best.next_turn(&tried)
    {
        tried.push(turn);
        let other = match replan(&[&turned[..], &[turn]].concat()) {
            Err(error) if error.is_about_the_bytes() => continue,
            other => other?,
        };
        (rows, checks) = (rows + other.rows, checks + other.plan.checks);
        if other.beats(&best, is_hint) {
            turned.push(turn);
            best = other;
        }
    }
    Ok(Plan { checks, ..best.plan })
}
