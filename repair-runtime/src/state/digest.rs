//! A sum over the arena that commits keep up to date. If a full check finds another, something wrote unseen,
//! and what the incremental check keeps is stale even though the state may be clean.

use std::collections::BTreeMap;

use repair_engine::Touch;

use super::log::Log;

/// Linear in the bytes, so that the sums of parts add up, and zeros count for nothing.
fn weigh(address: u64, bytes: &[u8]) -> u64 {
    let weight = |word: u64| {
        let mixed = word.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed ^ mixed >> 29) | 1
    };
    let (head, rest) = bytes.split_at((address.wrapping_neg() as usize % 8).min(bytes.len()));
    let (words, tail) = rest.as_chunks();
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let first = (number(head) << (address % 8 * 8)).wrapping_mul(weight(address / 8));
    let words = words.iter().map(|word| u64::from_le_bytes(*word)).chain([number(tail)]);
    words
        .zip(address.div_ceil(8)..)
        .fold(first, |sum, (word, index)| sum.wrapping_add(word.wrapping_mul(weight(index))))
}

/// The sum as it was when the open transaction began.
pub fn before(arena: &[u8], log: &Log) -> u64 {
    weigh(0, arena).wrapping_sub(change(arena, log))
}

/// What the open transaction has added to the sum.
pub fn change(arena: &[u8], log: &Log) -> u64 {
    let writes = || {
        log.touches()
            .filter_map(|it| if let Touch::Written { address, old } = it { Some((address, old)) } else { None })
    };
    let difference = |sum: u64, (address, old): (u64, &[u8])| {
        let new = arena.get(address as usize..).unwrap_or_default();
        sum.wrapping_add(weigh(address, &new[..old.len().min(new.len())])).wrapping_sub(weigh(address, old))
    };
    // Only the earliest image of a byte is from before the transaction.
    let mut sorted: smallvec::SmallVec<[_; 32]> = writes().collect();
    sorted.sort_by_key(|(address, _)| *address);
    sorted.dedup_by_key(|(address, old)| (*address, old.len()));
    if sorted.is_sorted_by(|(address, old), (next, _)| address + old.len() as u64 <= *next) {
        return sorted.into_iter().fold(0, difference);
    }
    let mut earliest = BTreeMap::new();
    for (address, byte) in writes().flat_map(|(address, old)| (address..).zip(old.chunks(1))) {
        earliest.entry(address).or_insert(byte);
    }
    earliest.into_iter().fold(0, difference)
}
