//! Searching and hashing the byte strings of a batch. Most are short, so they are read a block at a time,
//! past their ends, and what lies there is masked off.

use std::array::from_fn;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use repair_store::ReadError;

use super::reader::Reader;
use crate::lanes::{LANES, Picks, dispatched, ones};

const BLOCK: usize = 32;

/// Visits each block of the first `len` bytes, with a mask of the bytes that count, until `visit` gives true.
#[inline(always)]
fn any_block(bytes: &[u8], len: usize, mut visit: impl FnMut(&[u8; BLOCK], &[u8; BLOCK]) -> bool) -> bool {
    static EDGE: [[u8; BLOCK]; 2] = [[u8::MAX; BLOCK], [0; BLOCK]];
    let (mut at, mut padded) = (0, None);
    while at < len {
        let block = match bytes[at..].first_chunk() {
            Some(block) => block,
            None => padded.insert(pad(&bytes[at..])),
        };
        let mask = EDGE.as_flattened()[BLOCK - (len - at).min(BLOCK)..].first_chunk().unwrap_or(&EDGE[0]);
        if visit(block, mask) {
            return true;
        }
        at += BLOCK;
    }
    false
}

#[cold]
fn pad(bytes: &[u8]) -> [u8; BLOCK] {
    from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

/// A set of bytes as two ranges, each a first byte and a span that may wrap around, if it is no more than that.
fn as_ranges(set: &[u64; 4]) -> Option<[(u8, u8); 2]> {
    // The bytes that are in the set while the one before is not, and the other way around.
    let edges = |flip: u64| {
        (0..4).flat_map(move |word| {
            let (here, before) = (set[word] ^ flip, set[(word + 3) % 4] ^ flip);
            ones(here & !(here << 1 | before >> 63)).map(move |bit| (64 * word + bit) as u8)
        })
    };
    let mut ranges =
        edges(0).map(|first| (first, edges(u64::MAX).map(|past| past.wrapping_sub(first) - 1).min().unwrap_or(0)));
    let first = ranges.next()?;
    let second = ranges.next().unwrap_or(first);
    ranges.next().is_none().then_some([first, second])
}

dispatched! {
    /// The picked rows whose strings hold a byte of the set.
    pub fn any_byte(
        reader: &mut Reader,
        picks: &Picks,
        addresses: &[i64; LANES],
        lens: &[i64; LANES],
        set: &[u64; 4],
    ) -> Result<Picks, ReadError> {
        let (mut found, ranges) = (Picks::default(), as_ranges(set));
        reader.strings(picks, addresses, lens, #[inline(always)] |row, bytes, len| {
            let any = match ranges {
                Some([a, b]) => any_block(bytes, len, #[inline(always)] |block, mask| {
                    let inside = |byte: u8| (byte.wrapping_sub(a.0) <= a.1) | (byte.wrapping_sub(b.0) <= b.1);
                    block.iter().zip(mask).fold(0, |any, (&byte, &mask)| any | if inside(byte) { mask } else { 0 }) != 0
                }),
                None => bytes[..len].iter().any(|&byte| set[usize::from(byte / 64)] >> (byte % 64) & 1 == 1),
            };
            found[row / 64] |= u64::from(any) << (row % 64);
        })?;
        Ok(found)
    }
}

/// Mixes the string of each picked row into its hash, in a way that does not depend on where windows end.
pub fn hash_strings(
    reader: &mut Reader,
    picks: &Picks,
    (addresses, lens): (&[i64; LANES], &[i64; LANES]),
    hashes: &mut [i64; LANES],
) -> Result<(), ReadError> {
    let mut hash = |row: usize, bytes: &[u8], len| {
        any_block(bytes, len, |block, mask| {
            let half = |bytes: &[u8; BLOCK], index: usize| u128::from_le_bytes(bytes.as_chunks().0[index]);
            let halves: [u128; 2] = from_fn(|index| half(block, index) & half(mask, index));
            hashes[row] = FixedState::default().hash_one((hashes[row], halves[0], halves[1])) as i64;
            false
        });
    };
    let mut gathered = Vec::new();
    reader.strings(picks, addresses, lens, |row, bytes, len| {
        if len as i64 == lens[row] {
            return hash(row, bytes, len);
        }
        gathered.extend_from_slice(&bytes[..len]);
        if gathered.len() as i64 == lens[row] {
            hash(row, &gathered, gathered.len());
            gathered.clear();
        }
    })
}
