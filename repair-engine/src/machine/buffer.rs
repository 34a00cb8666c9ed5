//! Copies of the pages that the latest batches have read. A lone page of a file is several times quicker to
//! copy than to map and unmap, and a device cannot be mapped at all.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;
use repair_store::Memory;

use crate::lanes::LANES;

pub const PAGE: u64 = 4096;
/// A page for each row of a batch, and some for what its rows lead to.
const SLOTS: usize = LANES + LANES / 2;
/// The most pages in one copy.
pub const LONGEST: u64 = 32;
/// Keeps the same field of different pages out of the same cache set.
const STAGGER: usize = 64;

thread_local! {
    /// The bytes of the last buffer, since fresh memory is slow.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

#[derive(Default)]
pub struct PageBuffer {
    bytes: Vec<u8>,
    /// By page: the copy that holds it; `None` if it could not be read.
    pages: HashMap<u64, Option<Copied>>,
    /// The pages of each copy and where it starts in `bytes`, oldest first.
    copies: std::collections::VecDeque<(Range<u64>, usize)>,
    next: usize,
}

/// The rest of a copy, from one of its pages on.
#[derive(Clone, Copy)]
pub struct Copied(u32, u32);

impl PageBuffer {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Whether a page has been copied, or tried.
    pub fn knows(&self, page: u64) -> bool {
        self.pages.contains_key(&page)
    }

    #[inline]
    pub fn find(&self, page: u64) -> Option<Copied> {
        *self.pages.get(&page)?
    }

    #[inline]
    pub fn bytes(&self, Copied(start, end): Copied) -> &[u8] {
        &self.bytes[start as usize..end as usize]
    }

    /// Copies some pages in place of the oldest. If that fails, windows will tell whether it matters.
    pub fn copy(&mut self, memory: &dyn Memory, pages: Range<u64>) {
        let len = ((pages.end - pages.start) * PAGE) as usize;
        if self.bytes.capacity() == 0 {
            self.bytes = SPARE.take();
            self.bytes.reserve_exact((SLOTS * PAGE as usize).saturating_sub(self.bytes.len()));
        }
        if self.next + len > SLOTS * PAGE as usize {
            self.evict(self.next..usize::MAX);
            self.next = 0;
        }
        let place = self.next..self.next + len;
        self.evict(place.clone());
        if self.bytes.len() < place.end {
            self.bytes.resize(place.end, 0);
        }
        let is_read = memory.read(pages.start * PAGE, &mut self.bytes[place.clone()]).is_ok();
        for (page, start) in pages.clone().zip(place.clone().step_by(PAGE as usize)) {
            self.pages.insert(page, is_read.then_some(Copied(start as u32, place.end as u32)));
        }
        self.copies.push_back((pages, place.start));
        self.next = place.end + STAGGER;
    }

    /// Forgets the oldest copies, as far as they start below the end of `place` and were made before `next` came round.
    fn evict(&mut self, place: Range<usize>) {
        while let Some((pages, _)) =
            self.copies.pop_front_if(|(_, start)| (self.next.saturating_sub(STAGGER)..place.end).contains(start))
        {
            for page in pages {
                self.pages.remove(&page);
            }
        }
    }
}

impl Drop for PageBuffer {
    fn drop(&mut self) {
        if self.bytes.capacity() > 0 {
            // A thread that is ending has no use for them.
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.bytes)));
        }
    }
}
