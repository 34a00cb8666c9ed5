//! Tells which pages of a file lie apart from all others that are read. A fault maps a page's neighbours too,
//! which takes as long as copying about eight pages, and so pays only if some of them are wanted.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const PAGE: u64 = 4096;
/// The pages that the kernel maps at one fault.
const STRETCH: u64 = 16;
/// How many stretches are kept together, and come into being together.
const GROUP: u64 = 2048;
const MOST_GROUPS: u64 = 1 << 16;
/// A record may straddle two pages.
const MOST_LONELY: u32 = 2;

/// A bit for each page that has been asked about. A lost update only costs time.
pub(super) struct Visits(Vec<OnceLock<Box<[AtomicU16]>>>);

impl Visits {
    pub fn new(len: u64) -> Self {
        Self((0..len.div_ceil(PAGE * STRETCH * GROUP).min(MOST_GROUPS)).map(|_| OnceLock::new()).collect())
    }

    fn of(&self, stretch: u64) -> Option<&AtomicU16> {
        let group = self.0.get((stretch / GROUP) as usize)?;
        Some(&group.get_or_init(|| (0..GROUP).map(|_| AtomicU16::new(0)).collect())[(stretch % GROUP) as usize])
    }

    /// Notes a visit, and says whether there has been none close by.
    pub fn is_lonely(&self, range: &Range<u64>) -> bool {
        let pages = range.start / PAGE..range.end.div_ceil(PAGE);
        let stretches = pages.start / STRETCH..pages.end.div_ceil(STRETCH);
        for (stretch, visited) in stretches.clone().filter_map(|stretch| Some((stretch, self.of(stretch)?))) {
            let below = |page: u64| (1_u32 << page.saturating_sub(stretch * STRETCH).min(STRETCH)) - 1;
            let (old, new) = (visited.load(Relaxed), (below(pages.end) & !below(pages.start)) as u16);
            if old | new != old {
                visited.store(old | new, Relaxed);
            }
        }
        let around = (stretches.start.saturating_sub(1)..=stretches.end).filter_map(|stretch| self.of(stretch));
        around.map(|visited| visited.load(Relaxed).count_ones()).sum::<u32>() <= MOST_LONELY
    }
}
