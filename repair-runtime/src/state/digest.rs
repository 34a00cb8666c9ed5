//! A sum over the arena that commits keep up to date. If a full check finds another, something wrote unseen,
//! and what the incremental check keeps is stale even though the state may be clean.

use std::collections::BTreeMap;

use repair_engine::Touch;
use repair_store::digest;

use super::log::Log;

/// The sum as it was when the open transaction began.
pub fn before(arena: &[u8], log: &Log) -> u128 {
    digest(0, arena).wrapping_sub(change(arena, log))
}

/// What the open transaction has added to the sum.
pub fn change(arena: &[u8], log: &Log) -> u128 {
    let writes = || {
        log.touches()
            .filter_map(|it| if let Touch::Written { address, old } = it { Some((address, old)) } else { None })
    };
    let difference = |sum: u128, (address, old): (u64, &[u8])| {
        let new = arena.get(address as usize..).unwrap_or_default();
        sum.wrapping_add(digest(address, &new[..old.len().min(new.len())])).wrapping_sub(digest(address, old))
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
