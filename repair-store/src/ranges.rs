//! Arithmetic on ranges of addresses.

use std::ops::Range;

use crate::Ranges;

/// Whether every byte is zero.
pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    // Folding a stride at a time lets the compiler use vectors.
    bytes.chunks(256).all(|stride| stride.iter().fold(0, |any, byte| any | byte) == 0)
}

/// The addresses in both ranges; an empty range if there are none.
#[inline]
pub(crate) fn intersect(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// Where `range` lies in a buffer whose first byte is at `origin`.
#[inline]
pub(crate) fn offsets(range: &Range<u64>, origin: u64) -> Range<usize> {
    (range.start - origin) as usize..(range.end - origin) as usize
}

/// The parts of `range` that exist, in order.
#[inline]
pub(crate) fn within(regions: &[Range<u64>], range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let first = regions.partition_point(|region| region.end <= range.start);
    let end = range.end;
    let overlapping = regions[first..].iter().take_while(move |region| region.start < end);
    overlapping.map(move |region| intersect(region, &range)).filter(|part| !part.is_empty())
}

/// The same addresses, each range widened to multiples of `size`, as sorted and disjoint ranges below `end`.
pub(crate) fn align(ranges: impl IntoIterator<Item = Range<u64>>, size: u64, end: u64) -> Vec<Range<u64>> {
    let widened = ranges.into_iter().filter(|range| !range.is_empty());
    Ranges::from_iter(widened.map(|range| range.start / size * size..range.end.next_multiple_of(size).min(end)))
        .to_vec()
}

/// `range`, cut at every multiple of `size`.
#[inline]
pub(crate) fn chunks(mut range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let chunk = range.start..range.end.min((range.start / size + 1).saturating_mul(size));
        range.start = chunk.end;
        (!chunk.is_empty()).then_some(chunk)
    })
}

/// Cuts `0..len` into blocks of `size`, and joins the consecutive ones that are `wanted`.
pub(crate) fn runs(
    len: usize,
    size: usize,
    wanted: impl Fn(Range<usize>) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut starts = (0..len).step_by(size);
    std::iter::from_fn(move || {
        let is_wanted = |start: &usize| wanted(*start..len.min(start + size));
        let start = starts.find(is_wanted)?;
        Some(start..starts.find(|start| !is_wanted(start)).unwrap_or(len))
    })
}
