//! An LRU cache: a doubly linked ring of slots, with a hash index. `cache.dsl` says what must hold of it.

#![forbid(unsafe_code)]

use repair_runtime::{Error, Layout, Setup, Spec, Store, Transaction};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// A place for one entry.
#[derive(Clone, Copy, Default, Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Slot {
    /// The key.
    pub key: u64,
    /// The value.
    pub value: u64,
    /// The slot that was used more recently.
    pub prev: u32,
    /// The slot that was used less recently.
    pub next: u32,
    /// The next slot of the same bucket, in ascending order of key; 0 at the end.
    pub chain: u32,
    /// Whether it holds an entry.
    pub used: u32,
}

/// A cache of `N - 1` entries, where `N` is even. Slot 0 anchors the ring, and unused slots wait at its old end.
#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Cache<const N: usize> {
    /// How many entries there are.
    pub len: u64,
    /// The ring.
    pub slot: [Slot; N],
    /// The first slot of each chain; 0 if there is none.
    pub bucket: [u32; N],
}

/// The hash of the index. The spec calls it too.
pub fn hash(key: u64) -> u64 {
    let mixed = (key ^ key >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

/// The spec and its function, with the default policies.
pub fn setup() -> Result<Setup, Error> {
    let spec = Spec::compile("cache.dsl", include_str!("../cache.dsl"))?;
    Ok(Setup::new(&spec).number_function("hash", hash))
}

impl<const N: usize> Cache<N> {
    /// An empty cache in memory.
    pub fn create(setup: Setup) -> Result<Store<Self>, Error> {
        Store::<Self>::new(setup, |cache| {
            for (index, slot) in cache.edit(|it| &it.slot).iter_mut().enumerate() {
                (slot.prev, slot.next) = (((index + N - 1) % N) as u32, ((index + 1) % N) as u32);
            }
            Ok(())
        })
    }

    /// The bucket of a key.
    pub fn home(key: u64) -> usize {
        (((hash(key) >> 32) * N as u64) >> 32) as usize
    }

    /// The slot with this number.
    pub fn at(&self, slot: u32) -> &Slot {
        &self.slot[slot as usize]
    }

    /// The slot that holds a key.
    pub fn find(&self, key: u64) -> Option<u32> {
        Some(*self.link_to(key)).filter(|&slot| slot != 0 && self.at(slot).key == key)
    }

    /// The entries, most recently used first.
    pub fn entries(&self) -> impl Iterator<Item = (u64, u64)> {
        let ring = std::iter::successors(Some(self.at(0)), |slot| Some(self.at(slot.next)));
        ring.take(N).filter(|slot| slot.used != 0).map(|slot| (slot.key, slot.value))
    }

    /// The link in the index that leads to a key, or to where it would go.
    fn link_to(&self, key: u64) -> &u32 {
        let links = std::iter::successors(Some(&self.bucket[Self::home(key)]), |&&slot| Some(&self.at(slot).chain));
        // A chain that damage has closed into a loop must end in a panic, which can be recovered from.
        links.take(N).find(|&&slot| slot == 0 || self.at(slot).key >= key).expect("a chain ends")
    }
}

/// What a transaction can do to a cache.
pub trait Operations {
    /// The value of a key, which becomes the most recently used.
    fn fetch(&mut self, key: u64) -> Option<u64>;
    /// Stores an entry. If the cache is full, the least recently used one goes.
    fn put(&mut self, key: u64, value: u64);
    /// Removes an entry, and gives its value.
    fn remove(&mut self, key: u64) -> Option<u64>;
}

impl<const N: usize> Operations for Transaction<'_, Cache<N>> {
    fn fetch(&mut self, key: u64) -> Option<u64> {
        let slot = self.find(key)?;
        self.pass("get", |it| it.at(slot));
        move_after(self, slot, 0);
        Some(self.at(slot).value)
    }

    fn put(&mut self, key: u64, value: u64) {
        let slot = self.find(key).unwrap_or_else(|| {
            let oldest = self.at(0).prev;
            if self.at(oldest).used != 0 {
                vacate(self, oldest);
            }
            let filled = Slot { key, chain: *self.link_to(key), used: 1, ..*self.at(oldest) };
            self.set(|it| it.link_to(key), oldest);
            self.set(|it| it.at(oldest), filled);
            *self.edit(|it| &it.len) += 1;
            oldest
        });
        self.pass("put", |it| it.at(slot));
        self.set(|it| &it.at(slot).value, value);
        move_after(self, slot, 0);
    }

    fn remove(&mut self, key: u64) -> Option<u64> {
        let slot = self.find(key)?;
        let (value, oldest) = (self.at(slot).value, self.at(0).prev);
        self.pass("remove", |it| it.at(slot));
        vacate(self, slot);
        move_after(self, slot, oldest);
        Some(value)
    }
}

fn vacate<const N: usize>(cache: &mut Transaction<Cache<N>>, slot: u32) {
    let Slot { key, prev, next, chain, .. } = *cache.at(slot);
    cache.set(|it| it.link_to(key), chain);
    cache.set(|it| it.at(slot), Slot { prev, next, ..Slot::default() });
    *cache.edit(|it| &it.len) -= 1;
}

fn move_after<const N: usize>(cache: &mut Transaction<Cache<N>>, slot: u32, before: u32) {
    let Slot { prev, next, .. } = *cache.at(slot);
    if before != slot && before != prev {
        let after = cache.at(before).next;
        for (from, to) in [(prev, next), (before, slot), (slot, after)] {
            cache.set(|it| &it.at(from).next, to);
            cache.set(|it| &it.at(to).prev, from);
        }
    }
}
