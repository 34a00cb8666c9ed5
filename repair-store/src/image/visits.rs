//! Decides, for each stretch of a file, when mapping it has become cheaper than copying its pages again.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// What the kernel maps at one fault.
const STRETCH: u64 = 64 << 10;
/// Mapping and unmapping a stretch costs about as much as copying so many pages.
const PAGES_IN_A_FAULT: u64 = 8;
/// After so many copies a stretch is mapped. It is more than that cost, since most runs end after a few passes.
const PAGES_TO_MAP: u8 = 24;
const PAGE: u64 = 4096;
const GROUP: u64 = 16384;

/// How many pages of each stretch have been copied. A lost update only costs time.
pub(super) struct Visits(Vec<OnceLock<Box<[AtomicU8]>>>);

impl Visits {
    pub fn new(len: u64) -> Self {
        Self((0..len.div_ceil(STRETCH * GROUP).min(1 << 16)).map(|_| OnceLock::new()).collect())
    }

    fn of(&self, range: &Range<u64>) -> impl Iterator<Item = &AtomicU8> {
        (range.start / STRETCH..range.end.div_ceil(STRETCH)).filter_map(|stretch| {
            let group = self.0.get((stretch / GROUP) as usize)?;
            Some(&group.get_or_init(|| (0..GROUP).map(|_| AtomicU8::new(0)).collect())[(stretch % GROUP) as usize])
        })
    }

    /// A long range is mapped at once, and counts as mapped from then on.
    pub fn is_far(&self, range: &Range<u64>) -> bool {
        if range.end - range.start < PAGES_IN_A_FAULT * PAGE {
            return self.of(range).any(|count| count.load(Relaxed) < PAGES_TO_MAP);
        }
        self.of(range)
            .filter(|count| count.load(Relaxed) < PAGES_TO_MAP)
            .for_each(|count| count.store(PAGES_TO_MAP, Relaxed));
        false
    }

    pub fn note_copy(&self, range: &Range<u64>) {
        let pages = ((range.end - range.start) / PAGE).min(PAGES_TO_MAP.into()) as u8;
        self.of(range).for_each(|count| count.store(count.load(Relaxed).saturating_add(pages), Relaxed));
    }
}
