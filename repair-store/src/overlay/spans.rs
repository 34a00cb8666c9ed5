//! Long fills and copies, held as records.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::ranges::intersect;

/// Where the bytes of a span come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// This value in every byte.
    Fill(u8),
    /// The base, this far on (wrapping). A distance stays right when a span is cut or joined.
    Base(u64),
}

impl Source {
    /// The bytes of the base, in their own place.
    pub const UNCHANGED: Self = Self::Base(0);
}

pub(super) type Span = (Range<u64>, Source);

/// Disjoint spans, by their first address.
#[derive(Clone, Default)]
pub(super) struct Spans(BTreeMap<u64, (u64, Source)>);

impl Spans {
    /// The span that holds `address`, or else the gap that does.
    pub fn around(&self, address: u64) -> Span {
        match self.0.range(..=address).next_back() {
            Some((&start, &(end, source))) if address < end => (start..end, source),
            before => {
                let start = before.map_or(0, |(_, &(end, _))| end);
                let end = self.0.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
                (start..end, Source::UNCHANGED)
            }
        }
    }

    /// The parts of spans that lie within `range`, in order.
    pub fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = Span> {
        let first = self.0.range(..=range.start).next_back().map_or(range.start, |(&start, _)| start);
        let spans = self.0.range(first..range.end);
        spans
            .map(move |(&start, &(end, source))| (intersect(&(start..end), &range), source))
            .filter(|(part, _)| !part.is_empty())
    }

    /// Takes out whatever lies within `range`, and returns it.
    pub fn cut(&mut self, range: Range<u64>) -> Vec<Span> {
        let removed: Vec<Span> = self.overlapping(range).collect();
        for (part, source) in &removed {
            let (whole, _) = self.around(part.start);
            self.0.remove(&whole.start);
            for rest in [whole.start..part.start, part.end..whole.end] {
                if !rest.is_empty() {
                    self.0.insert(rest.start, (rest.end, *source));
                }
            }
        }
        removed
    }

    /// Adds a span where there is none, joined to neighbours that it continues.
    pub fn insert(&mut self, (mut range, source): Span) {
        if let Some((&start, &before)) = self.0.range(..range.start).next_back()
            && before == (range.start, source)
        {
            range.start = start;
        }
        if let Some(&(end, after)) = self.0.get(&range.end)
            && after == source
        {
            self.0.remove(&range.end);
            range.end = end;
        }
        self.0.insert(range.start, (range.end, source));
    }
}
