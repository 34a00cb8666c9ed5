//! A model that is kept up to date by someone else, as the machine sees it.

use smallvec::SmallVec;

use crate::Error;
use crate::lanes::{LANES, Picks, for_each_pick};
use crate::program::{Listing, Question};

pub type EachRow<'a> = &'a mut dyn FnMut(&[i64]) -> Result<(), Error>;

pub trait Kept: Sync {
    fn answer(&self, question: Question, operands: &[i64]) -> i64;
    fn list(&self, listing: Listing, key: &[i64], each: EachRow) -> Result<(), Error>;
}

pub(super) fn ask(
    kept: &dyn Kept,
    question: Question,
    picks: &Picks,
    inputs: &[&[i64; LANES]],
    out: &mut [i64; LANES],
) {
    for_each_pick(picks, |row| {
        out[row] = match inputs {
            [only] => kept.answer(question, &[only[row]]),
            _ => kept.answer(question, &inputs.iter().map(|column| column[row]).collect::<SmallVec<[_; 4]>>()),
        }
    });
}
