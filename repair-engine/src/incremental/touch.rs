//! What a caller says has changed.

use std::ops::Range;

use repair_store::Memory;

use super::store::Store;
use super::warm::MOST_TO_WARM;
use crate::lower::tracked::Space;

/// More regions than this are taken for a heap's, which come and go.
const FIXED_REGIONS: usize = 16;
/// Changed bytes closer than this are signalled together.
const NEAR: usize = 4;

/// Something that has happened to a memory since it was last checked.
#[derive(Clone, Debug)]
pub enum Touch<'a> {
    /// Bytes were written. Those that equal `old` again cost nothing.
    Written {
        /// The first of them.
        address: u64,
        /// What they were just before this write.
        old: &'a [u8],
    },
    /// These bytes may have changed. This is how to report a rollback.
    Bytes(Range<u64>),
    /// These addresses were mapped or unmapped: a whole region, or what one has gained or lost at its end.
    Region(Range<u64>),
}

impl Touch<'_> {
    pub(super) fn signal(self, store: &mut Store, memory: &dyn Memory) {
        match self {
            Self::Written { address, old } => {
                let window = memory.window(address).ok().flatten();
                let new = window.as_ref().map_or(&[][..], |window| &window[(address - window.start) as usize..]);
                let mut signal = |part: Range<usize>| {
                    let [start, end] = [part.start, part.end].map(|at| address.saturating_add(at as u64));
                    signal(store, Space::Bytes, start..end);
                };
                let mut changed = 0..0;
                for at in (0..old.len()).filter(|&at| new.get(at) != Some(&old[at])) {
                    if changed.is_empty() || at - changed.end >= NEAR {
                        signal(std::mem::replace(&mut changed, at..at));
                    }
                    changed.end = at + 1;
                }
                signal(changed);
            }
            Self::Bytes(range) => signal(store, Space::Bytes, range),
            Self::Region(range) => {
                signal(store, Space::Mapping, range.start..range.end.saturating_add(1));
                signal(store, Space::Bytes, range);
            }
        }
    }
}

fn signal(store: &mut Store, space: Space, addresses: Range<u64>) {
    let [start, end] = [addresses.start, addresses.end].map(|address| address.min(i64::MAX as u64) as i64);
    if start < end {
        store.announce(space, start..=end - 1);
    }
    if store.announced.len() > MOST_TO_WARM {
        store.mark_readers();
    }
}

/// What programs take for granted of the regions.
pub struct Layout {
    /// All of them, unless they move.
    regions: Option<Vec<Range<u64>>>,
    /// Their end, if a program asks for it.
    pub end: Option<u64>,
}

impl Layout {
    pub fn of(memory: &dyn Memory, have_moved: bool) -> Self {
        let regions = Some(memory.regions()).filter(|regions| !have_moved && regions.len() <= FIXED_REGIONS);
        Self { regions: regions.map(<[_]>::to_vec), end: memory.regions().last().map(|last| last.end).or(Some(0)) }
    }

    pub fn regions_move(&self) -> bool {
        self.regions.is_none()
    }

    pub fn fits(&self, memory: &dyn Memory) -> bool {
        let regions = memory.regions();
        self.regions.as_ref().is_none_or(|fixed| fixed == regions)
            && self.end.is_none_or(|end| end == regions.last().map_or(0, |last| last.end))
    }
}
