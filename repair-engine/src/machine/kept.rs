//! A model that is kept up to date by someone else, as the machine sees it.

use smallvec::SmallVec;
use spec_lang::typed::{RelationId, WalkFact, WalkId};

use super::kernels::{LANES, Picks};
use super::sink::for_each_pick;
use crate::Error;
use crate::model::Model;

/// Has a number for an answer; a truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Contains(RelationId),
    Len(RelationId),
    /// The value of a tally for one group.
    Total(usize),
    /// Whether that is defined.
    HasTotal(usize),
    /// Gives [`NO_NODE`](super::program::NO_NODE) where the fact is undefined.
    Walk(WalkId, WalkFact),
}

/// Has rows for an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    /// The rows that this run is for, each after its number.
    Units,
    /// The tuples whose columns in the bit mask equal the key.
    Tuples(RelationId, u8),
    /// The positions and nodes of the key's walk.
    Trail(WalkId),
}

pub type EachRow<'a> = &'a mut dyn FnMut(&[i64]) -> Result<(), Error>;

pub trait Kept: Sync {
    fn answer(&self, question: Question, operands: &[i64]) -> i64;
    fn list(&self, listing: Listing, key: &[i64], each: EachRow) -> Result<(), Error>;
}

pub(super) fn of<'a>(model: &Model<'a>) -> &'a dyn Kept {
    model.kept.unwrap_or_else(|| unreachable!("a tracked program runs on a kept model"))
}

pub(super) fn ask(model: &Model, question: Question, picks: &Picks, inputs: &[&[i64; LANES]], out: &mut [i64; LANES]) {
    let kept = of(model);
    for_each_pick(picks, |row| {
        out[row] = match inputs {
            [only] => kept.answer(question, &[only[row]]),
            _ => kept.answer(question, &inputs.iter().map(|column| column[row]).collect::<SmallVec<[_; 4]>>()),
        }
    });
}
