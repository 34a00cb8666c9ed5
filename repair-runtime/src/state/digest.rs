//! A sum over the arena that commits keep up to date. If a full check finds another, something wrote unseen,
//! and what the incremental check keeps is stale even though the state may be clean.

use std::cmp::Reverse;

use repair_engine::Touch;
use repair_store::digest;
use smallvec::SmallVec;

use super::log::Log;

/// The sum as it was when the open transaction began.
pub fn before(arena: &[u8], log: &Log) -> u128 {
    digest(0, arena).wrapping_sub(change(arena, log))
}

/// What the open transaction has added to the sum.
pub fn change(arena: &[u8], log: &Log) -> u128 {
    let written =
        |touch| if let Touch::Written { address, old } = touch { Some((address as usize, old)) } else { None };
    let mut writes: SmallVec<[_; 32]> = log.touches().filter_map(written).enumerate().collect();
    writes.sort_unstable_by_key(|&(_, (address, _))| address);
    let (mut rest, mut sum, mut old) = (writes.as_mut_slice(), 0_u128, SmallVec::<[u8; 256]>::new());
    while let Some(&(_, (start, _))) = rest.first() {
        let (mut end, mut count) = (start, 0);
        while let Some((_, (address, bytes))) = rest.get(count).filter(|it| it.1.0 <= end) {
            (end, count) = (end.max(address + bytes.len()), count + 1);
        }
        let joined;
        (joined, rest) = rest.split_at_mut(count);
        // Only the earliest image of a byte is from before the transaction.
        joined.sort_unstable_by_key(|&(turn, _)| Reverse(turn));
        old.resize(end - start, 0);
        joined.iter().for_each(|&(_, (address, bytes))| old[address - start..][..bytes.len()].copy_from_slice(bytes));
        let new = &arena[start.min(arena.len())..end.min(arena.len())];
        sum = sum.wrapping_add(digest(start as u64, new)).wrapping_sub(digest(start as u64, &old));
    }
    sum
}
