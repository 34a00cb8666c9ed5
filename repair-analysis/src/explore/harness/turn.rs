//! One step of one thread, run once for each combination of its choices.

use std::ops::{Deref, DerefMut, Range};

use repair_runtime::{Stored, Transaction};

/// What a thread does after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// It has another step.
    Again,
    /// It has none.
    Done,
    /// The step cannot be taken yet, and is taken back.
    Wait,
}

/// The transaction of a step. The search commits it, and later takes it back.
pub struct Turn<'t, T: Stored + ?Sized> {
    pub(super) transaction: Transaction<'t, T>,
    pub(super) choices: &'t mut Choices,
    pub(super) reads: Option<Vec<Range<u64>>>,
}

impl<T: Stored + ?Sized> Turn<'_, T> {
    /// A value of a range. The search tries each.
    ///
    /// # Panics
    ///
    /// If the range is empty.
    #[track_caller]
    pub fn choose(&mut self, range: Range<usize>) -> usize {
        assert!(!range.is_empty(), "there is nothing to choose from in {range:?}");
        let Choices { ranges, used } = self.choices;
        if *used == ranges.len() {
            ranges.push(range);
        }
        *used += 1;
        ranges[*used - 1].start
    }

    /// Promises that this step reads nothing but the parts that it names so, and those that it writes. Steps that share
    /// no written byte are then tried in one order only. Without this, a step is taken to read everything.
    pub fn reads<F: ?Sized>(&mut self, part: impl FnOnce(&T) -> &F) {
        let part = part(&self.transaction);
        let start = self.transaction.state().address_of(std::ptr::from_ref(part).cast());
        self.reads.get_or_insert_default().push(start..start.saturating_add(size_of_val(part) as u64));
    }
}

impl<'t, T: Stored + ?Sized> Deref for Turn<'t, T> {
    type Target = Transaction<'t, T>;

    fn deref(&self) -> &Self::Target {
        &self.transaction
    }
}

impl<T: Stored + ?Sized> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.transaction
    }
}

/// The values that are left of each choice that a step has come to.
#[derive(Default)]
pub struct Choices {
    ranges: Vec<Range<usize>>,
    used: usize,
}

impl Choices {
    pub fn values(&self) -> Vec<i64> {
        self.ranges[..self.used].iter().map(|range| range.start as i64).collect()
    }

    /// Moves on to the next combination, if there is one.
    pub fn advance(&mut self) -> bool {
        self.ranges.truncate(std::mem::take(&mut self.used));
        while self.ranges.pop_if(|range| range.len() == 1).is_some() {}
        self.ranges.last_mut().map(|range| range.start += 1).is_some()
    }
}

/// The bytes that a thread's next step reads and writes, whatever it chooses.
#[derive(Clone, Default)]
pub struct Footprint {
    pub reads: Vec<Range<u64>>,
    pub reads_all: bool,
    pub writes: Vec<Range<u64>>,
}

pub const EVERYTHING: Range<u64> = 0..u64::MAX;

impl Footprint {
    pub fn commutes_with(&self, other: &Self) -> bool {
        let disturbs = |writer: &Self, Self { reads, reads_all, writes }: &Self| {
            *reads_all && !writer.writes.is_empty()
                || reads.iter().chain(writes).any(|a| writer.writes.iter().any(|b| a.start < b.end && b.start < a.end))
        };
        !disturbs(self, other) && !disturbs(other, self)
    }
}
