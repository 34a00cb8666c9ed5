//! A second copy of a space's bytes. What differs from it has been written, whether or not anybody said so.

use std::collections::BTreeMap;
use std::ops::Range;

use super::dirty::Dirty;
use super::table::PAGE;
use super::{Allocation, Space};

/// How a state [finds writes](crate::State::find_writes) that were not tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comparing {
    /// Compare the pages that the kernel has seen written. Where it cannot tell, compare all.
    #[default]
    DirtyPages,
    /// Compare every byte, and ask the kernel nothing.
    AllBytes,
}

pub struct Shadow {
    arena: Vec<u8>,
    /// Where the arena was when it was last seen.
    arena_at: Range<u64>,
    /// By their numbers, the pages that hold allocations. Only the bytes of those count.
    pages: BTreeMap<u64, Box<[u8; PAGE as usize]>>,
    dirty: Option<Dirty>,
    pub compared: u64,
}

/// Hears of an address, and of the bytes that were there.
type Tell<'a> = &'a mut dyn FnMut(u64, &[u8]);

fn common(a: &Range<u64>, b: &Range<u64>) -> Option<Range<u64>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|it| !it.is_empty())
}

fn pages_of(bytes: &Range<u64>) -> Range<u64> {
    bytes.start / PAGE..bytes.end.div_ceil(PAGE)
}

fn offsets(bytes: &Range<u64>, base: u64) -> Range<usize> {
    (bytes.start - base) as usize..(bytes.end - base) as usize
}

/// Makes `old` equal to `new`, and tells of each run of words that differed.
fn catch_up(address: u64, old: &mut [u8], new: &[u8], tell: Tell) {
    if old == new {
        return;
    }
    // Equal stretches are passed over at the speed of `memcmp`.
    if old.len() > 128 {
        let half = (old.len() / 2).next_multiple_of(8);
        catch_up(address, &mut old[..half], &new[..half], tell);
        return catch_up(address + half as u64, &mut old[half..], &new[half..], tell);
    }
    let differs = |&at: &usize| old[at..].iter().zip(&new[at..]).take(8).any(|(old, new)| old != new);
    let mut words = (0..old.len()).step_by(8);
    while let Some(start) = words.find(differs) {
        tell(address + start as u64, &old[start..words.find(|at| !differs(at)).unwrap_or(old.len())]);
    }
    old.copy_from_slice(new);
}

impl Shadow {
    /// The least range around the state's bytes in a mapping.
    fn within(arena: &Range<u64>, pages: &BTreeMap<u64, impl Sized>, mapping: &Range<u64>) -> Option<Range<u64>> {
        let mut numbers = pages.range(pages_of(mapping)).map(|(&number, _)| number);
        let allocated = numbers.next().map(|first| first * PAGE..(numbers.next_back().unwrap_or(first) + 1) * PAGE);
        allocated.into_iter().chain(common(arena, mapping)).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }
}

impl Space {
    pub fn set_shadow(&mut self, comparing: Option<Comparing>) {
        self.shadow = comparing.map(|comparing| {
            let dirty = (comparing == Comparing::DirtyPages).then(Dirty::new);
            Box::new(Shadow { arena: self.arena().into(), arena_at: 0..0, pages: BTreeMap::new(), dirty, compared: 0 })
        });
        self.shadow_arena();
        Vec::from_iter(self.table.all().copied()).into_iter().for_each(|it| self.shadow_added(it));
    }

    /// The arena may have moved, or changed its length.
    pub(super) fn shadow_arena(&mut self) {
        let Range { start, end } = self.arena().as_ptr_range();
        let Some(shadow) = &mut self.shadow else { return };
        shadow.arena.resize(end.addr() - start.addr(), 0);
        shadow.arena_at = start.addr() as u64..end.addr() as u64;
        shadow.dirty.iter_mut().for_each(|dirty| dirty.cover(shadow.arena_at.clone()));
    }

    pub(super) fn shadow_added(&mut self, new: Allocation) {
        let (Some(mut shadow), bytes) = (self.shadow.take(), new.start..new.end()) else { return };
        for number in pages_of(&bytes) {
            let (start, page) = (number * PAGE, shadow.pages.entry(number).or_insert_with(|| Box::new([0; _])));
            let part = bytes.start.max(start)..bytes.end.min(start + PAGE);
            page[offsets(&part, start)].copy_from_slice(self.live(&part));
            shadow.dirty.iter_mut().for_each(|dirty| dirty.cover(part.clone()));
        }
        self.shadow = Some(shadow);
    }

    pub(super) fn shadow_removed(&mut self, old: Allocation) {
        let Some(shadow) = &mut self.shadow else { return };
        for number in pages_of(&(old.start..old.end())).filter(|&number| self.table.in_page(number).is_empty()) {
            shadow.pages.remove(&number);
        }
    }

    /// Tells of all that has changed since it was last compared.
    pub fn compare(&mut self, tell: Tell) {
        let Some(mut shadow) = self.shadow.take() else { return };
        let Shadow { arena, arena_at, pages, dirty, .. } = &mut *shadow;
        let size = arena.len() as u64 + self.table.held;
        let written = dirty.as_mut().and_then(|it| it.take(size, |mapping| Shadow::within(arena_at, pages, mapping)));
        for range in written.unwrap_or_else(|| std::iter::once(0..u64::MAX).collect()) {
            if let Some(part) = common(&range, &shadow.arena_at) {
                self.compare_arena(&mut shadow, offsets(&part, self.arena().as_ptr().addr() as u64), tell);
            }
            self.compare_allocations(&mut shadow, range, tell);
        }
        self.shadow = Some(shadow);
    }

    /// The same, for some bytes of the arena or of one allocation.
    pub fn compare_some(&mut self, address: u64, len: usize, tell: Tell) {
        let Some(mut shadow) = self.shadow.take() else { return };
        match self.locate(address, len) {
            Ok(Some(range)) => self.compare_arena(&mut shadow, range, tell),
            Ok(None) => self.compare_allocations(&mut shadow, address..address + len as u64, tell),
            Err(_) => {}
        }
        self.shadow = Some(shadow);
    }

    fn compare_arena(&self, shadow: &mut Shadow, range: Range<usize>, tell: Tell) {
        shadow.compared += range.len() as u64;
        catch_up(range.start as u64, &mut shadow.arena[range.clone()], &self.arena()[range], tell);
    }

    fn compare_allocations(&self, shadow: &mut Shadow, range: Range<u64>, tell: Tell) {
        for (&number, page) in shadow.pages.range_mut(pages_of(&range)) {
            let Some(wanted) = common(&range, &(number * PAGE..(number + 1) * PAGE)) else { continue };
            for allocation in self.table.in_page(number) {
                let Some(part) = common(&wanted, &(allocation.start..allocation.end())) else { continue };
                shadow.compared += part.end - part.start;
                catch_up(part.start, &mut page[offsets(&part, number * PAGE)], self.live(&part), tell);
            }
        }
    }

    /// Some bytes of an allocation of the table. To look it up again would cost more than the comparison.
    fn live(&self, part: &Range<u64>) -> &[u8] {
        #[allow(unsafe_code)]
        // SAFETY: both callers have cut `part` to such an allocation, and the table cannot change while it is borrowed.
        unsafe {
            std::slice::from_raw_parts(super::pointer(part.start), (part.end - part.start) as usize)
        }
    }
}
