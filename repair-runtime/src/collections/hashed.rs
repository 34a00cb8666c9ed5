//! The index of a hash map. The module `std:rust/hash_map` describes it.

use std::borrow::Borrow;

use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::map::{Link, at_most, link_to, slot_of};
use super::update::Pen;
use super::{Description, Element, Find, Hashable, Index};

/// `N` buckets, whose chains are linked both ways and ascend by the bytes of their keys.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Hashed<const N: usize> {
    buckets: [Link; N],
    next: [Link; N],
    prev: [Link; N],
}

impl<const N: usize> Hashed<N> {
    fn home(key: &[u8]) -> usize {
        let mix = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let hash = key.iter().fold(0xCBF2_9CE4_8422_2325, mix).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (((hash >> 32) * N as u64) >> 32) as usize
    }

    /// The last entry of a key's chain whose key is less, and the one after it.
    fn around<K: Element>(&self, keys: &[K], key: &[u8]) -> (Option<usize>, Option<usize>) {
        let (mut before, mut after) = (None, slot_of(self.buckets[Self::home(key)]));
        for () in at_most(keys.len()) {
            let Some(slot) = after.filter(|&slot| keys[slot].key_bytes() < key) else { break };
            (before, after) = (after, slot_of(self.next[slot]));
        }
        (before, after)
    }

    /// Makes two entries of a key's chain neighbours. Either may be an end of the chain.
    fn join(&mut self, pen: Pen, key: &[u8], before: Option<usize>, after: Option<usize>) {
        let link = before.map_or_else(|| &mut self.buckets[Self::home(key)], |slot| &mut self.next[slot]);
        *pen.edit(link) = link_to(after);
        if let Some(slot) = after {
            *pen.edit(&mut self.prev[slot]) = link_to(before);
        }
    }

    fn neighbours(&self, slot: usize) -> (Option<usize>, Option<usize>) {
        (slot_of(self.prev[slot]), slot_of(self.next[slot]))
    }

    fn put(&mut self, pen: Pen, key: &[u8], slot: usize, (before, after): (Option<usize>, Option<usize>)) {
        self.join(pen, key, before, Some(slot));
        self.join(pen, key, Some(slot), after);
    }
}

#[allow(unsafe_code)]
// SAFETY: links need no alignment.
unsafe impl<K: Element + Eq, const N: usize> Index<K> for Hashed<N> {
    const MODULE: &'static str = "hash_map";

    fn declare(_: &mut Description) -> String {
        format!("buckets: u32le[{N}], next: u32le[{N}], prev: u32le[{N}]")
    }

    fn key() -> String {
        if K::KEY.is_empty() { "m.raw[i]".into() } else { format!("m.keys[i]{}", K::KEY) }
    }

    fn add(&mut self, pen: Pen, keys: &[K], slot: usize) {
        let key = keys[slot].key_bytes();
        self.put(pen, key, slot, self.around(keys, key));
    }

    fn remove(&mut self, pen: Pen, keys: &[K], slot: usize) {
        let (before, after) = self.neighbours(slot);
        self.join(pen, keys[slot].key_bytes(), before, after);
    }

    fn renumber(&mut self, pen: Pen, keys: &[K], from: usize, to: usize) {
        self.put(pen, keys[from].key_bytes(), to, self.neighbours(from));
    }

    fn end(&self, len: usize, is_last: bool) -> Option<usize> {
        len.checked_sub(1).map(|last| if is_last { last } else { 0 })
    }

    fn beside(&self, len: usize, slot: usize, is_after: bool) -> Option<usize> {
        if is_after { Some(slot + 1).filter(|&next| next < len) } else { slot.checked_sub(1) }
    }
}

impl<K: Element + Borrow<Q>, Q: Hashable + ?Sized, const N: usize> Find<K, Q> for Hashed<N> {
    fn find(&self, keys: &[K], wanted: &Q) -> Option<usize> {
        self.around(keys, wanted.bytes()).1.filter(|&slot| keys[slot].key_bytes() == wanted.bytes())
    }
}
