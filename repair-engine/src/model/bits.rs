//! A set of integers within a range, one bit each.

use std::ops::Range;

use crate::machine::kernels::{Picks, low_bits};

#[derive(Default)]
pub struct Bits {
    pub start: i64,
    pub size: u32,
    pub words: Vec<u64>,
}

impl Bits {
    pub fn new(start: i64, size: u32) -> Self {
        Self { start, size, words: vec![0; (size as usize).div_ceil(64)] }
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

    pub fn count(&self, offsets: Range<u32>) -> u32 {
        words_of(offsets).map(|(index, bits)| (self.words[index as usize] & bits).count_ones()).sum()
    }

    /// The 64 bits from `offset` on.
    #[inline]
    pub fn word(&self, offset: u32) -> u64 {
        let word = |index: usize| u128::from(self.words.get(offset as usize / 64 + index).copied().unwrap_or(0));
        ((word(1) << 64 | word(0)) >> (offset % 64)) as u64
    }

    #[inline]
    pub fn get(&self, offset: u32) -> bool {
        self.words[offset as usize / 64] >> (offset % 64) & 1 == 1
    }

    /// Returns whether the bit was clear.
    #[inline]
    pub fn set(&mut self, offset: u32) -> bool {
        let (word, bit) = (&mut self.words[offset as usize / 64], 1 << (offset % 64));
        let was_clear = *word & bit == 0;
        *word |= bit;
        was_clear
    }

    /// Sets some bits of a word, and returns those of them that were set already.
    #[inline]
    pub fn add_word(&mut self, index: u32, bits: u64) -> u64 {
        let word = &mut self.words[index as usize];
        std::mem::replace(word, *word | bits) & bits
    }

    /// Sets bits from `offset` on, at most `most`, up to one that is set already. Returns how many.
    pub fn claim(&mut self, offset: u32, most: u32) -> u32 {
        let mut done = 0;
        while done < most {
            let at = offset + done;
            let (word, shift) = (&mut self.words[at as usize / 64], at % 64);
            let wanted = (64 - shift).min(most - done);
            let clear = (*word >> shift).trailing_zeros().min(wanted);
            *word |= low_bits(clear as usize) << shift;
            done += clear;
            if clear < wanted {
                break;
            }
        }
        done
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
