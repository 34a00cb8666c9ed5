//! A set of any integers, as small bitmaps. Records lie close together, so most steps need no hashing.

use foldhash::HashMap;

use crate::lanes::{is_run, ones};

const BLOCK_BITS: u32 = 9;
type Block = [u64; 1 << BLOCK_BITS >> 6];

#[derive(Default)]
pub struct Sparse {
    /// Values are rotated right by this, so that records of that alignment become neighbouring bits.
    shift: u32,
    places: HashMap<i64, u32>,
    blocks: Vec<Block>,
    last: Finger,
}

/// The block of the value that was asked about last, and its place if it has one.
#[derive(Clone, Copy)]
pub struct Finger(i64, Option<u32>);

impl Default for Finger {
    fn default() -> Self {
        // No value's block has this number.
        Self(i64::MAX, None)
    }
}

fn position(value: i64) -> (usize, u64) {
    (value as usize % (1 << BLOCK_BITS) / 64, 1 << (value & 63))
}

impl Sparse {
    /// For values that are mostly a multiple of `spacing` apart.
    pub fn new(spacing: i64) -> Self {
        Self { shift: spacing.trailing_zeros() % 64, ..Self::default() }
    }

    /// Returns whether the value is new.
    #[inline]
    pub fn insert(&mut self, value: i64) -> bool {
        let value = value.rotate_right(self.shift);
        let place = match self.last {
            Finger(block, Some(place)) if block == value >> BLOCK_BITS => place,
            _ => *self.places.entry(value >> BLOCK_BITS).or_insert_with(|| {
                self.blocks.push(Block::default());
                self.blocks.len() as u32 - 1
            }),
        };
        self.last = Finger(value >> BLOCK_BITS, Some(place));
        let (word, bit) = position(value);
        let word = &mut self.blocks[place as usize][word];
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// The word that holds a rotated value.
    #[inline(always)]
    fn word_at(&self, value: i64, finger: &mut Finger) -> u64 {
        if finger.0 != value >> BLOCK_BITS {
            *finger = Finger(value >> BLOCK_BITS, self.places.get(&(value >> BLOCK_BITS)).copied());
        }
        finger.1.map_or(0, |place| self.blocks[place as usize][position(value).0])
    }

    #[inline(always)]
    pub fn has(&self, value: i64, finger: &mut Finger) -> bool {
        let value = value.rotate_right(self.shift);
        self.word_at(value, finger) & position(value).1 != 0
    }

    /// The membership of 64 values, if they are neighbouring records.
    pub fn word(&self, values: &[i64], finger: &mut Finger) -> Option<u64> {
        let (first, last) = (values[0].rotate_right(self.shift), values[63].rotate_right(self.shift));
        (last.checked_sub(first) == Some(63) && is_run(values, self.shift)).then(|| {
            let (low, high) = (self.word_at(first, finger), self.word_at(last, finger));
            ((u128::from(high) << 64 | u128::from(low)) >> (first & 63)) as u64
        })
    }

    /// Overwrites `members` with all of them, in ascending order.
    pub fn list(&self, members: &mut Vec<i64>) {
        let mut places: Vec<_> = self.places.iter().map(|(&block, &place)| (block, place)).collect();
        places.sort_unstable_by_key(|(block, _)| *block);
        members.clear();
        members.reserve_exact(self.blocks.iter().flatten().map(|word| word.count_ones() as usize).sum());
        for (block, place) in places {
            for (word, &bits) in (0..).zip(&self.blocks[place as usize]) {
                let first = (block << BLOCK_BITS) + word * 64;
                ones(bits).for_each(|bit| members.push((first + bit as i64).rotate_left(self.shift)));
            }
        }
        members.sort_unstable();
    }
}
