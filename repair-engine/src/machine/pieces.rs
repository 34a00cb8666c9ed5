//! Lists of stretches of bytes. A program builds one in a loop, and holds it as a number.

use std::ops::Range;
use std::sync::{MutexGuard, PoisonError};

use foldhash::HashMap;

use super::{Collector, Machine, Memo};
use crate::Error;
use crate::lanes::{LANES, Picks, for_each_pick};

/// Equal lists have one number, so a result can be kept under it. The empty list has 0.
#[derive(Default)]
pub struct Lists {
    numbers: HashMap<(i64, Range<u64>), i64>,
    lists: Vec<List>,
}

#[derive(Clone, Default)]
pub struct List {
    before: i64,
    last: Range<u64>,
    /// From the least address of any piece to the greatest.
    pub hull: Range<u64>,
    pub len: u64,
}

impl Lists {
    pub fn get(&self, number: i64) -> List {
        if number == 0 { List::default() } else { self.lists[number as usize - 1].clone() }
    }

    pub fn pieces(&self, number: i64) -> Vec<Range<u64>> {
        let lists = std::iter::successors(Some(self.get(number)), |list| Some(self.get(list.before)));
        let mut pieces = Vec::from_iter(lists.map(|list| list.last).take_while(|piece| !piece.is_empty()));
        pieces.reverse();
        pieces
    }

    fn append(&mut self, before: i64, last: Range<u64>) -> i64 {
        if last.is_empty() {
            return before;
        }
        let List { hull, len, .. } = self.get(before);
        let hull = if len == 0 { last.clone() } else { hull.start.min(last.start)..hull.end.max(last.end) };
        *self.numbers.entry((before, last.clone())).or_insert_with(|| {
            self.lists.push(List { before, len: len.saturating_add(last.end - last.start), last, hull });
            self.lists.len() as i64
        })
    }
}

impl Memo {
    /// A list says nothing of what its bytes are, so all models of a run use those of the first memo.
    pub(super) fn lists(&self) -> MutexGuard<'_, Lists> {
        self.lists.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<C: Collector> Machine<'_, C> {
    /// The inputs are lists, addresses and lengths.
    pub(super) fn append(&self, picks: &Picks, inputs: &[&[i64; LANES]], out: &mut [i64; LANES]) -> Result<(), Error> {
        let mut lists = self.context.host.memos()[0].lists();
        for_each_pick(picks, |row| {
            let (start, len) = (inputs[1][row] as u64, inputs[2][row].max(0) as u64);
            out[row] = lists.append(inputs[0][row], start..start + len);
        });
        self.context.meter.hold(10 * lists.lists.len())
    }
}
