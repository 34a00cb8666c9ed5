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
    /// The place that all pages share which one range has filled.
    full: Option<u32>,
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
        let place = self.places[index / PAGE];
        if place == UNWRITTEN || Some(place) == self.full {
            self.open(index / PAGE);
        }
        let place = self.place(index);
        &mut self.written.as_raw_mut_slice()[place]
    }

    #[cold]
    fn open(&mut self, page: usize) {
        let is_full = self.places[page] != UNWRITTEN;
        self.places[page] = self.new_page(is_full);
        self.pages.extend((!is_full).then_some(page as u32));
    }

    fn new_page(&mut self, value: bool) -> u32 {
        let (len, more) = (self.written.len(), 64 * self.page_len());
        // Doubling would take twice the memory of the largest set.
        if self.written.capacity() < len + more {
            self.written.reserve_exact(more.max(len / 4));
        }
        self.written.resize(len + more, value);
        (len / 64) as u32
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

    /// Sets a range of bits, and visits each word with those of them that were set already.
    pub fn add_range(&mut self, Range { mut start, end }: Range<u32>, mut again: impl FnMut(u32, u64)) {
        while start < end {
            let page = start as usize / (64 * PAGE);
            let stop = (end as usize).min((page + 1) * 64 * PAGE) as u32;
            if (stop - start) as usize == 64 * PAGE && self.places[page] == UNWRITTEN {
                self.full = self.full.or_else(|| Some(self.new_page(true)));
                self.places[page] = self.full.unwrap_or(UNWRITTEN);
                self.pages.push(page as u32);
            } else {
                words_of(start..stop).for_each(|(index, bits)| again(index, self.add_word(index, bits)));
            }
            start = stop;
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_pages_share_their_words_and_still_show_repeats() {
        let (page, mut bits, mut repeats) = (64 * PAGE as u32, Bits::new(0, 1 << 30), 0);
        bits.add_range(5..100 * page + 9, |_, again| repeats += again.count_ones());
        assert_eq!((bits.len(), bits.words().len(), repeats), (100 * page as usize + 4, 3 * PAGE, 0));
        bits.add_range(7 * page - 1..8 * page + 1, |_, again| repeats += again.count_ones());
        assert_eq!((bits.len(), repeats), (100 * page as usize + 4, page + 2));
        assert_eq!(bits.count(page / 2..200 * page), 99 * page as usize + page as usize / 2 + 9);
        assert!(!bits.get(4) && bits.get(50 * page) && !bits.get(100 * page + 9));
    }
}
