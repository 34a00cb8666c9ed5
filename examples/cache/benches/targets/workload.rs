//! Full caches, and faults to put into them.

use cache::{Cache, Operations};
use fastrand::Rng;
use repair_runtime::Store;

/// A full cache that has been in use: the order of its ring has nothing to do with that of its slots.
pub fn filled<const N: usize>(random: &mut Rng) -> Store<Cache<N>> {
    let mut store = Cache::<N>::create(cache::setup().unwrap()).unwrap();
    let checked = store.policies().on_commit.take();
    let mut keys = Vec::from_iter((1..N).map(|_| random.u64(..)));
    for _ in 0..2 {
        for keys in keys.chunks(1024) {
            let mut cache = store.begin().unwrap();
            keys.iter().for_each(|&key| cache.put(key, !key));
            cache.commit().unwrap();
        }
        random.shuffle(&mut keys);
    }
    store.policies().on_commit = checked;
    assert!(store.begin().unwrap().commit().unwrap().is_clean());
    store
}

/// The key of a random entry.
pub fn any_key<const N: usize>(cache: &Cache<N>, random: &mut Rng) -> u64 {
    let slots = std::iter::repeat_with(|| cache.at(random.u32(1..N as u32)));
    slots.filter(|slot| slot.used != 0).map(|slot| slot.key).next().unwrap()
}

/// Stray writes over links of every kind: some lead to another slot, and some nowhere.
pub fn scatter_faults<const N: usize>(store: &mut Store<Cache<N>>, faults: usize, random: &mut Rng) {
    for _ in 0..faults {
        let (slot, kind) = (random.usize(..N), random.u8(..4));
        let link = store.untracked(|it| match kind {
            0 => &it.slot[slot].next,
            1 => &it.slot[slot].prev,
            2 => &it.slot[slot].chain,
            _ => &it.bucket[slot],
        });
        *link = if random.bool() {
            (*link % N as u32 + random.u32(1..N as u32)) % N as u32
        } else {
            random.u32(N as u32..)
        };
    }
}
