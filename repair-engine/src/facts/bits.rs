//! A set of integers within a range, one bit each.

use std::ops::Range;

use bitvec::vec::BitVec;

use crate::lanes::{Picks, count_ones, low_bits};

/// The words of a page. Pages that were never written take no memory.
pub const PAGE: usize = 512;

#[derive(Default)]
pub struct Bits {
    pub start: i64,
    pub size: u32,
    /// The pages that have been written, in that order.
    written: BitVec<u64>,
    /// Where each page starts among the words; far past them if it has not been written.
    places: Vec<u32>,
    /// The numbers of the written ones.
    pages: Vec<u32>,
}

const UNWRITTEN: u32 = 1 << 31;

impl Bits {
    pub fn new(start: i64, size: u32) -> Self {
        Self { start, size, places: vec![UNWRITTEN; (size as usize).div_ceil(64 * PAGE)], ..Self::default() }
    }

    #[inline]
    fn words(&self) -> &[u64] {
        self.written.as_raw_slice()
    }

    #[inline]
    fn place(&self, index: usize) -> usize {
        self.places.get(index / PAGE).map_or(usize::MAX, |&place| place as usize + index % PAGE)
    }

    #[inline]
    fn word_at(&self, index: usize) -> u64 {
        self.words().get(self.place(index)).copied().unwrap_or(0)
    }

    #[inline]
    fn word_mut(&mut self, index: usize) -> &mut u64 {
        if self.places[index / PAGE] == UNWRITTEN {
            self.open(index / PAGE);
        }
        let place = self.place(index);
        &mut self.written.as_raw_mut_slice()[place]
    }

    #[cold]
    fn open(&mut self, page: usize) {
        self.places[page] = self.words().len() as u32;
        self.pages.push(page as u32);
        self.written.resize(self.written.len() + 64 * self.page_len(), false);
    }

    fn page_len(&self) -> usize {
        (self.size as usize).div_ceil(64).min(PAGE)
    }

    /// Puts the pages in ascending order.
    pub fn sort(&mut self) {
        self.pages.sort_unstable();
    }

    /// How many words the written pages have.
    pub fn extent(&self) -> usize {
        self.pages.len() * PAGE
    }

    /// A part of those words, in stretches, each with the value of its first bit.
    pub fn stretches(&self, part: Range<usize>) -> impl Iterator<Item = (i64, &[u64])> {
        (part.start / PAGE..part.end.div_ceil(PAGE)).map(move |index| {
            let first = self.pages[index] as usize * PAGE;
            let [from, to] = [part.start, part.end].map(|at| at.saturating_sub(index * PAGE).min(self.page_len()));
            (self.start.wrapping_add((first + from) as i64 * 64), &self.words()[self.place(first)..][from..to])
        })
    }

    pub fn len(&self) -> usize {
        self.stretches(0..self.extent()).map(|(_, words)| count_ones(words)).sum()
    }

    /// The value's place in the range.
    #[inline]
    pub fn offset(&self, value: i64) -> Option<u32> {
        offset_in(self.start, self.size, value)
    }

    /// The places of those values that lie in the range.
    #[inline]
    pub fn offsets(&self, values: &Range<i64>) -> Range<u32> {
        offsets_in(self.start, self.size, values)
    }

    pub fn count(&self, Range { mut start, end }: Range<u32>) -> usize {
        let mut count = 0;
        while start < end {
            let (first, last) = (start as usize / 64, (end as usize - 1).min(start as usize | (64 * PAGE - 1)));
            if let Some(words) = self.words().get(self.place(first)..=self.place(last / 64)) {
                let before = words[0] & low_bits(start as usize % 64);
                let after = words[words.len() - 1] & !low_bits(last % 64 + 1);
                count += count_ones(words) - (before.count_ones() + after.count_ones()) as usize;
            }
            start = last as u32 + 1;
        }
        count
    }

    /// The 64 bits from `offset` on.
    #[inline]
    pub fn word(&self, offset: u32) -> u64 {
        let word = |index: usize| u128::from(self.word_at(offset as usize / 64 + index));
        ((word(1) << 64 | word(0)) >> (offset % 64)) as u64
    }

    #[inline]
    pub fn get(&self, offset: u32) -> bool {
        self.word_at(offset as usize / 64) >> (offset % 64) & 1 == 1
    }

    /// Returns whether the bit was clear.
    #[inline]
    pub fn set(&mut self, offset: u32) -> bool {
        let (word, bit) = (self.word_mut(offset as usize / 64), 1 << (offset % 64));
        let was_clear = *word & bit == 0;
        *word |= bit;
        was_clear
    }

    /// Sets some bits of a word, and returns those of them that were set already.
    #[inline]
    pub fn add_word(&mut self, index: u32, bits: u64) -> u64 {
        let word = self.word_mut(index as usize);
        std::mem::replace(word, *word | bits) & bits
    }

    /// Sets bits from `offset` on, at most `most` and within its page, up to one that is set already. Returns how many.
    pub fn claim(&mut self, offset: u32, most: u32) -> u32 {
        self.word_mut(offset as usize / 64);
        let first = 64 * self.place(offset as usize / 64) + offset as usize % 64;
        let bits = &mut self.written[first..][..(most as usize).min(64 * PAGE - offset as usize % (64 * PAGE))];
        let clear = bits.leading_zeros();
        bits[..clear].fill(true);
        clear as u32
    }

    /// The bits of a batch of consecutive values.
    pub fn run(&self, offset: u32) -> Picks {
        std::array::from_fn(|index| self.word(offset + 64 * index as u32))
    }
}

#[inline]
pub fn offset_in(start: i64, size: u32, value: i64) -> Option<u32> {
    let offset = value.wrapping_sub(start) as u64;
    (offset < size.into()).then_some(offset as u32)
}

#[inline]
pub fn offsets_in(start: i64, size: u32, values: &Range<i64>) -> Range<u32> {
    let offset = |value: i64| value.saturating_sub(start).clamp(0, size.into()) as u32;
    offset(values.start)..offset(values.end.max(values.start))
}

/// The index of each word that some offsets lie in, and their bits in it.
#[inline]
pub fn words_of(Range { start, end }: Range<u32>) -> impl Iterator<Item = (u32, u64)> {
    let below = |offset: u32, index: u32| low_bits(offset.saturating_sub(64 * index) as usize);
    (start / 64..end.div_ceil(64)).map(move |index| (index, below(end, index) & !below(start, index)))
}
