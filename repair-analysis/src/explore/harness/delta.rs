//! What a step does to the bytes, in both directions.

use std::ops::Range;

use repair_runtime::State;
use smallvec::SmallVec;

use crate::explore::{Error, Part, fingerprint};

/// Tells states apart by their bytes, and is kept up to date at the cost of what changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(pub u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(
            (0_u64..)
                .zip(bytes)
                .fold(fingerprint(Part::Length, bytes.len()), |sum, (at, &byte)| sum ^ weight(at, byte)),
        )
    }

    pub fn write(&mut self, address: u64, old: &[u8], new: &[u8]) {
        for (at, (&old, &new)) in (address..).zip(old.iter().zip(new)).filter(|(_, (old, new))| old != new) {
            self.0 ^= weight(at, old) ^ weight(at, new);
        }
    }
}

/// Zeros count for nothing, as bytes past the end do.
fn weight(address: u64, byte: u8) -> u128 {
    if byte == 0 { 0 } else { fingerprint(Part::Byte, (address, byte)) }
}

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

/// Most steps write little, and a search holds millions of them.
type Bytes = SmallVec<[u8; 16]>;

pub struct Delta {
    /// Ascending and disjoint.
    pub ranges: SmallVec<[Range<u64>; 2]>,
    /// On each side: the bytes of those ranges end to end, and the length of the state.
    bytes: [Bytes; 2],
    lens: [usize; 2],
}

impl Delta {
    /// The state after the step. [`Delta::complete`] must follow.
    pub fn new(written: impl Iterator<Item = Range<usize>>, after: &[u8]) -> Self {
        let mut ranges = SmallVec::<[_; 2]>::from_iter(written.map(|range| range.start as u64..range.end as u64));
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
        Self { bytes: [Bytes::new(), gather(&ranges, after)], ranges, lens: [0, after.len()] }
    }

    /// Takes in the state before it, and gives what becomes of that state's digest.
    pub fn complete(&mut self, before: &[u8], mut digest: Digest) -> Digest {
        (self.bytes[BEFORE], self.lens[BEFORE]) = (gather(&self.ranges, before), before.len());
        self.pieces(BEFORE).zip(self.pieces(AFTER)).for_each(|((at, old), (_, new))| digest.write(at, old, new));
        Digest(
            self.lens.iter().filter(|_| self.resizes()).fold(digest.0, |sum, len| sum ^ fingerprint(Part::Length, len)),
        )
    }

    pub fn resizes(&self) -> bool {
        self.lens[BEFORE] != self.lens[AFTER]
    }

    fn pieces(&self, side: usize) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = self.bytes[side].as_slice();
        self.ranges
            .iter()
            .filter_map(move |range| Some((range.start, rest.split_off(..(range.end - range.start) as usize)?)))
    }

    /// Turns the other side into this one.
    pub fn apply(&self, side: usize, state: &mut State) -> Result<(), Error> {
        let len = self.lens[side];
        if self.resizes() {
            state.begin()?;
            state.resize(len)?;
            state.commit()?;
        }
        for (at, bytes) in self.pieces(side).filter(|(at, _)| *at < len as u64) {
            let inside = bytes.len().min(len - at as usize);
            state.untracked(at, inside)?.copy_from_slice(&bytes[..inside]);
        }
        Ok(())
    }
}

fn gather(ranges: &[Range<u64>], state: &[u8]) -> Bytes {
    let mut bytes = Bytes::with_capacity(ranges.iter().map(|range| (range.end - range.start) as usize).sum());
    for range in ranges {
        let end = bytes.len() + (range.end - range.start) as usize;
        bytes.extend_from_slice(&state[(range.start as usize).min(state.len())..(range.end as usize).min(state.len())]);
        bytes.resize(end, 0);
    }
    bytes
}
