//! A set of integers within a range, one bit each.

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
        let word = |index: usize| u128::from(self.words.get(offset as usize / 64 + index).copied().unwrap_or(0));
        std::array::from_fn(|index| ((word(index + 1) << 64 | word(index)) >> (offset % 64)) as u64)
    }
}

#[inline]
pub fn offset_in(start: i64, size: u32, value: i64) -> Option<u32> {
    let offset = value.wrapping_sub(start) as u64;
    (offset < size.into()).then_some(offset as u32)
}
