//! Sets of addresses.

use std::ops::{Deref, Range};

/// Ranges in ascending order, of which none is empty and no two meet.
#[derive(Clone, Debug, Default)]
pub struct Ranges(Vec<Range<u64>>);

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut ranges = Vec::from_iter(ranges.into_iter().filter(|range| !range.is_empty()));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let meets = next.start <= last.end;
            last.end = if meets { last.end.max(next.end) } else { last.end };
            meets
        });
        ranges.shrink_to_fit();
        Self(ranges)
    }
}

impl Deref for Ranges {
    type Target = [Range<u64>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Ranges {
    /// Those that meet `bytes`, cut to it.
    pub fn within(&self, bytes: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let (near, Range { start, end }) = (&self[self.partition_point(|it| it.end <= bytes.start)..], bytes.clone());
        near.iter().take_while(move |it| it.start < end).map(move |it| it.start.max(start)..it.end.min(end))
    }

    /// How many of these bytes are in the set.
    pub fn overlap(&self, bytes: &Range<u64>) -> u64 {
        self.within(bytes).map(|it| it.end - it.start).sum()
    }

    /// How many bytes it has.
    pub fn total(&self) -> u64 {
        self.overlap(&(0..u64::MAX))
    }

    /// Whether it has all these bytes.
    pub fn covers(&self, bytes: &Range<u64>) -> bool {
        self.overlap(bytes) == bytes.end - bytes.start
    }

    /// Adds a range that is not empty.
    pub fn insert(&mut self, new: Range<u64>) {
        let met = self.partition_point(|it| it.end < new.start)..self.partition_point(|it| it.start <= new.end);
        let joined = self[met.clone()].iter().fold(new, |all, it| all.start.min(it.start)..all.end.max(it.end));
        self.0.splice(met, [joined]);
    }

    /// Its bytes that `other` does not have.
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = Vec::new();
        for range in self.iter() {
            let mut start = range.start;
            rest.extend(other.within(range).map(|hole| std::mem::replace(&mut start, hole.end)..hole.start));
            rest.push(start..range.end);
        }
        Self::from_iter(rest)
    }

    /// The range or the gap that an address lies in, and whether it is a range.
    pub fn stretch_at(&self, address: u64) -> (Range<u64>, bool) {
        let index = self.partition_point(|it| it.end <= address);
        match self.get(index) {
            Some(range) if range.start <= address => (range.clone(), true),
            next => (self[..index].last().map_or(0, |it| it.end)..next.map_or(u64::MAX, |it| it.start), false),
        }
    }
}
