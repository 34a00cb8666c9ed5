//! The ways to damage one stored value.

use std::ops::Range;

use fastrand::Rng;
use repair_api::{Memory, Patch};
use repair_engine::Bits;
use repair_store::{Overlay, ReadError};

/// Of a longer byte string, only so many first bytes are damaged.
pub(super) const LONGEST: usize = 4096;

/// How a value is damaged. A byte string counts as a number with its first byte lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Every bit is cleared.
    Zeros,
    /// Every bit is set.
    Ones,
    /// The most significant bit is flipped.
    Top,
    /// A bit half way is flipped.
    Middle,
    /// The least significant bit is flipped.
    Low,
    /// A number from 2 to 9 is added.
    More,
    /// A number from 2 to 9 is taken away.
    Less,
    /// Every bit is drawn at random.
    Random,
}

impl Way {
    /// All eight.
    pub const ALL: [Self; 8] =
        [Self::Zeros, Self::Ones, Self::Top, Self::Middle, Self::Low, Self::More, Self::Less, Self::Random];

    /// The word for it in the name of a case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Zeros => "zeros",
            Self::Ones => "ones",
            Self::Top => "top",
            Self::Middle => "middle",
            Self::Low => "low",
            Self::More => "more",
            Self::Less => "less",
            Self::Random => "random",
        }
    }

    /// The writes that damage a value. They are none if it stays as it is.
    pub(super) fn patch(self, memory: &dyn Memory, bits: &Bits, random: &mut Rng) -> Result<Patch, ReadError> {
        let addresses: Vec<u64> = bits.ranges().iter().cloned().flatten().take(8 * LONGEST).collect();
        let byte_at = |memory: &dyn Memory, bit: u64| {
            let mut byte = [0];
            memory.read(bit / 8, &mut byte).map(|()| byte[0])
        };
        let old = addresses.iter().map(|&bit| Ok(byte_at(memory, bit)? >> (bit % 8) & 1 == 1));
        let mut value: Vec<bool> = old.collect::<Result<_, ReadError>>()?;
        self.apply(&mut value, random);
        let mut overlay = Overlay::new(memory);
        for (bit, is_set) in addresses.into_iter().zip(value) {
            let byte = byte_at(&overlay, bit)? & !(1 << (bit % 8)) | u8::from(is_set) << (bit % 8);
            overlay.write(bit / 8, &[byte])?;
        }
        overlay.patch()
    }

    /// `value` has its least significant bit first.
    fn apply(self, value: &mut [bool], random: &mut Rng) {
        match self {
            Self::Zeros => value.fill(false),
            Self::Ones => value.fill(true),
            Self::Top => value[value.len() - 1] ^= true,
            Self::Middle => value[value.len() / 2] ^= true,
            Self::Low => value[0] ^= true,
            Self::More => add(value, random.i32(2..=9)),
            Self::Less => add(value, -random.i32(2..=9)),
            Self::Random => value.fill_with(|| random.bool()),
        }
    }
}

/// The bytes of each piece of a value, as far as they can be damaged.
pub(super) fn places(bits: &Bits) -> impl Iterator<Item = Range<u64>> {
    bits.ranges().iter().map(|bits| bits.start / 8..bits.end.div_ceil(8).min(bits.start / 8 + LONGEST as u64))
}

/// Wraps around at the value's width.
fn add(value: &mut [bool], mut carry: i32) {
    for bit in value {
        carry += i32::from(*bit);
        *bit = carry & 1 == 1;
        carry >>= 1;
    }
}
