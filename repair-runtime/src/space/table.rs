//! The table of a heap's allocations, in the form that [`Heap`] describes. It touches none of them.

use std::ops::Range;

use foldhash::HashMap;
use repair_store::Window;
use spec_lang::typed::Heap;
use zerocopy::IntoBytes;

use crate::Error;

pub const PAGE: u64 = 4096;

/// What an allocation holds. [`State::kind`](crate::State::kind) finds that of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(u16);

impl Kind {
    /// Anything but the record of a heap.
    pub const BYTES: Self = Self(Heap::UNTYPED);

    pub(crate) fn of_heap(heap: usize) -> Self {
        Self(Heap::kind(heap))
    }

    pub(crate) fn spare(self) -> Self {
        Self(self.0 | Heap::SPARE)
    }

    pub(crate) fn live(self) -> Self {
        Self(self.0 & !Heap::SPARE)
    }

    pub(crate) fn heap(self) -> Option<usize> {
        self.live().0.checked_sub(Heap::kind(0)).map(usize::from)
    }
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub start: u64,
    tag: [u8; 8],
    /// Where the list of its heap has it.
    slot: u32,
    /// Whether it came from the allocator, and was not registered.
    pub is_owned: bool,
}

impl Allocation {
    pub fn new(start: u64, len: usize, kind: Kind, is_owned: bool) -> Result<Self, Error> {
        let fits = (1..1 << (64 - Heap::KIND_BITS)).contains(&(len as u64));
        if !fits || start == 0 || start.saturating_add(len as u64) > Heap::ADDRESS_END {
            return Err(Error::BadAllocation { address: start, len });
        }
        Ok(Self { start, tag: ((len as u64) << Heap::KIND_BITS | u64::from(kind.0)).to_le_bytes(), slot: 0, is_owned })
    }

    pub fn kind(&self) -> Kind {
        Kind(u64::from_le_bytes(self.tag) as u16)
    }

    pub fn size(&self) -> usize {
        (u64::from_le_bytes(self.tag) >> Heap::KIND_BITS) as usize
    }

    pub fn end(&self) -> u64 {
        self.start + self.size() as u64
    }

    fn pages(&self) -> Range<u64> {
        self.start / PAGE..self.end().div_ceil(PAGE)
    }
}

/// The number of slots, then the slots. That number only doubles, since a change of it makes a check start over.
#[derive(Clone)]
struct List {
    words: Vec<u64>,
    free: Vec<u32>,
}

pub struct Table {
    /// The allocations that reach into each page, in ascending order.
    pages: HashMap<u64, Vec<Allocation>>,
    /// For each heap, all its allocations and then the spare ones.
    lists: Vec<List>,
    /// How many bytes the allocations and their entries have.
    pub held: u64,
}

/// The bytes of its tag and of its slot count as an allocation's too.
const ENTRY: u64 = 16;

impl Table {
    pub fn new(heaps: usize) -> Self {
        Self { pages: HashMap::default(), lists: vec![List { words: vec![0], free: Vec::new() }; 2 * heaps], held: 0 }
    }

    pub fn has(&self, kind: Kind) -> bool {
        !self.lists.is_empty() && kind.heap().is_none_or(|heap| 2 * heap < self.lists.len())
    }

    /// The first allocation that ends after `address`, among those in its page.
    #[inline]
    fn next_in_page(&self, address: u64) -> Option<&Allocation> {
        let page = self.pages.get(&(address / PAGE))?;
        page.get(page.partition_point(|it| it.end() <= address))
    }

    #[inline]
    pub fn around(&self, address: u64) -> Option<&Allocation> {
        self.next_in_page(address).filter(|it| it.start <= address)
    }

    pub fn at(&self, address: u64) -> Option<&Allocation> {
        self.next_in_page(address).filter(|it| it.start == address)
    }

    /// Those that reach into the page with this number.
    pub fn in_page(&self, number: u64) -> &[Allocation] {
        self.pages.get(&number).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &Allocation> {
        self.pages.iter().flat_map(|(&page, all)| all.iter().filter(move |it| it.start / PAGE == page))
    }

    /// The zeros from an address that is in no allocation.
    pub fn gap(&self, address: u64) -> Window<'static> {
        let page_end = (address / PAGE + 1) * PAGE;
        Window::zeros(address..self.next_in_page(address).map_or(page_end, |next| next.start))
    }

    /// Adds an allocation. `changed` hears of all bytes that now read differently.
    pub fn insert(&mut self, mut new: Allocation, changed: &mut impl FnMut(Range<u64>)) -> Result<(), Error> {
        let overlaps = |page: u64| self.next_in_page(new.start.max(page * PAGE)).is_some_and(|it| it.start < new.end());
        if new.pages().any(overlaps) {
            return Err(Error::BadAllocation { address: new.start, len: new.size() });
        }
        if let Some(heap) = new.kind().heap() {
            new.slot = self.enlist(heap, false, new.start, changed);
            if new.kind() != new.kind().live() {
                self.enlist(heap, true, new.start, changed);
            }
        }
        for page in new.pages() {
            let all = self.pages.entry(page).or_default();
            all.insert(all.partition_point(|it| it.start < new.start), new);
        }
        self.held += new.size() as u64 + ENTRY;
        tell(&new, changed);
        Ok(())
    }

    /// Removes the allocation that starts at an address, except from the list of spares.
    pub fn remove(&mut self, address: u64, changed: &mut impl FnMut(Range<u64>)) -> Option<Allocation> {
        let old = *self.at(address)?;
        for page in old.pages() {
            let all = self.pages.get_mut(&page)?;
            all.remove(all.partition_point(|it| it.start < address));
            if all.is_empty() {
                self.pages.remove(&page);
            }
        }
        if let Some(heap) = old.kind().heap() {
            self.set_word(heap, false, old.slot, 0, changed);
            self.lists[2 * heap].free.push(old.slot);
        }
        self.held -= old.size() as u64 + ENTRY;
        tell(&old, changed);
        Some(old)
    }

    /// Empties the lists of spares, and gives what was in them. No check reads those lists.
    pub fn take_spares(&mut self) -> Vec<u64> {
        let lists = self.lists.iter_mut().skip(1).step_by(2);
        let taken = lists.map(|list| std::mem::replace(list, List { words: vec![0], free: Vec::new() }));
        taken.flat_map(|list| list.words.into_iter().skip(1)).filter(|&word| word != 0).map(u64::from_le).collect()
    }

    fn enlist(&mut self, heap: usize, spare: bool, address: u64, changed: &mut impl FnMut(Range<u64>)) -> u32 {
        let list = &mut self.lists[2 * heap + usize::from(spare)];
        let slots = list.words.len() - 1;
        let slot = list.free.pop().unwrap_or(slots as u32 + 1);
        if slot as usize > slots {
            let more = (2 * slots).max(64);
            list.words.resize(1 + more, 0);
            list.free.extend((slot + 1..=more as u32).rev());
            self.set_word(heap, spare, 0, more as u64, changed);
        }
        self.set_word(heap, spare, slot, address, changed);
        slot
    }

    fn set_word(&mut self, heap: usize, spare: bool, index: u32, word: u64, changed: &mut impl FnMut(Range<u64>)) {
        self.lists[2 * heap + usize::from(spare)].words[index as usize] = word.to_le();
        let address = Heap::list(heap, spare) + 8 * u64::from(index);
        changed(address..address + 8);
    }

    /// The bytes of the table at an address above all allocations.
    #[inline]
    pub fn window(&self, address: u64) -> Window<'_> {
        if let Some(offset) = address.checked_sub(Heap::TAGS) {
            let start = address & !7;
            return self.at(offset / 8).map_or(Window::zeros(start..start + 8), |it| Window::borrowed(start, &it.tag));
        }
        let start = address & !(Heap::LIST_SPAN - 1);
        let list =
            start.checked_sub(Heap::LISTS).and_then(|offset| self.lists.get((offset / Heap::LIST_SPAN) as usize));
        match list.map(|list| list.words.as_bytes()).filter(|bytes| address - start < bytes.len() as u64) {
            Some(bytes) => Window::borrowed(start, bytes),
            None => Window::zeros(address..start + Heap::LIST_SPAN),
        }
    }
}

fn tell(allocation: &Allocation, changed: &mut impl FnMut(Range<u64>)) {
    let tag = Heap::TAGS + 8 * allocation.start;
    changed(tag..tag + 8);
    changed(allocation.start..allocation.end());
}
