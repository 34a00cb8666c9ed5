//! The invariant as a careful programmer would write it. It checks what `cache.dsl` does, and trusts no index.

use cache::Cache;

pub fn is_valid<const N: usize>(cache: &Cache<N>) -> bool {
    ring_is_whole(cache) && used_slots(cache).is_some_and(|used| used == cache.len && indexed(cache) == Some(used))
}

/// With every link answered, a walk that first comes back after `N` steps has seen every slot.
fn ring_is_whole<const N: usize>(cache: &Cache<N>) -> bool {
    let mut at = 0;
    for steps in 1..=N {
        let next = cache.slot[at].next as usize;
        if cache.slot.get(next).is_none_or(|slot| slot.prev as usize != at) || (next == 0) != (steps == N) {
            return false;
        }
        at = next;
    }
    true
}

/// How many slots are used, if all others are empty.
fn used_slots<const N: usize>(cache: &Cache<N>) -> Option<u64> {
    let mut count = 0;
    for (index, slot) in cache.slot.iter().enumerate() {
        if index != 0 && slot.used != 0 {
            count += 1;
        } else if slot.key | slot.value | u64::from(slot.chain | slot.used) != 0 {
            return None;
        }
    }
    Some(count)
}

/// How many entries the index has, if each is used, in its bucket and in order. So none is counted twice.
fn indexed<const N: usize>(cache: &Cache<N>) -> Option<u64> {
    let mut count = 0;
    for (bucket, &first) in cache.bucket.iter().enumerate() {
        let (mut at, mut last_key) = (first, None);
        while at != 0 {
            let slot = cache.slot.get(at as usize)?;
            if slot.used == 0 || Cache::<N>::home(slot.key) != bucket || last_key >= Some(slot.key) {
                return None;
            }
            (at, last_key, count) = (slot.chain, Some(slot.key), count + 1);
        }
    }
    Some(count)
}
