//! What the two maps share: entries without gaps, and an index that the keys alone can give again.

use std::fmt;
use std::mem::replace;
use std::ops::Range;

use zerocopy::byteorder::{LE, U32};
use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::length::{self, Check, Full, Head};
use super::update::Pen;
use super::{Description, Element, Entry, Place};
use crate::{Layout, Shape};

/// The number of an entry plus one, or 0.
pub type Link = U32<LE>;

#[inline]
pub fn slot_of(link: Link) -> Option<usize> {
    (link.get() as usize).checked_sub(1)
}

#[inline]
pub fn link_to(slot: impl Into<Option<usize>>) -> Link {
    slot.into().map_or(0, |slot| slot as u32 + 1).into()
}

/// A loop over links that goes on for longer than this panics, so that damage can be repaired and causes no hang.
pub fn at_most(steps: usize) -> impl Iterator<Item = ()> {
    (0..).map(move |step| assert!(step <= steps, "the index of a map is damaged"))
}

/// How a [`Map`] finds its entries: [`Hashed`](super::Hashed) or [`Ordered`](super::Ordered). `keys` are those in use.
///
/// # Safety
///
/// The type has no padding.
#[allow(unsafe_code, missing_docs)]
pub unsafe trait Index<K>: FromBytes + KnownLayout + Immutable {
    const MODULE: &'static str;
    /// Its fields in the spec.
    fn declare(spec: &mut Description) -> String;
    /// The key of entry `i` of `m`, in the spec.
    fn key() -> String;
    fn add(&mut self, pen: Pen, keys: &[K], slot: usize);
    fn remove(&mut self, pen: Pen, keys: &[K], slot: usize);
    /// Takes note that an entry is about to move to a free slot.
    fn renumber(&mut self, pen: Pen, keys: &[K], from: usize, to: usize);
    /// The first entry, or the last.
    fn end(&self, len: usize, is_last: bool) -> Option<usize>;
    /// The entry after this one, or before it.
    fn beside(&self, len: usize, slot: usize, is_after: bool) -> Option<usize>;
}

/// An [`Index`] that can be asked for a `Q`.
pub trait Find<K, Q: ?Sized> {
    /// The slot of the entry with this key.
    fn find(&self, keys: &[K], wanted: &Q) -> Option<usize>;
}

/// A [`HashMap`](super::HashMap) or a [`BTreeMap`](super::BTreeMap).
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Map<K, V, I, const N: usize> {
    head: Head,
    pub(super) keys: [K; N],
    pub(super) values: [V; N],
    pub(super) index: I,
    check: Check,
}

impl<K: Element, V: Element, I: Index<K>, const N: usize> Map<K, V, I, N> {
    /// An empty one. Only a map of at most 4,096 bytes can be made as a value.
    pub fn new() -> Self {
        length::empty()
    }

    fn pen(&self) -> Pen {
        Pen::of(self, self.head.stamp.get())
    }

    /// How many entries it has.
    pub fn len(&self) -> usize {
        self.head.len(N)
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    pub(super) fn slot<Q: ?Sized>(&self, key: &Q) -> Option<usize>
    where
        I: Find<K, Q>,
    {
        self.index.find(&self.keys[..self.len()], key)
    }

    pub(super) fn at(&self, slot: usize) -> (&K, &V) {
        (&self.keys[slot], &self.values[slot])
    }

    pub(super) fn value_mut(&mut self, slot: usize) -> &mut V {
        self.pen().edit(&mut self.values[slot])
    }

    /// Adds a key that is not there.
    #[track_caller]
    pub(super) fn add(&mut self, key: K, value: V) -> usize {
        let (pen, slot) = (self.pen(), self.len());
        if slot == N {
            length::overflow(N);
        }
        (*pen.edit(&mut self.keys[slot]), *pen.edit(&mut self.values[slot])) = (key, value);
        self.index.add(pen, &self.keys[..=slot], slot);
        self.head.set_len(pen, &mut self.check, slot + 1);
        slot
    }

    /// The last entry takes its slot.
    pub(super) fn take(&mut self, slot: usize) -> (K, V) {
        let (pen, last) = (self.pen(), self.len() - 1);
        self.index.remove(pen, &self.keys[..=last], slot);
        if slot != last {
            self.index.renumber(pen, &self.keys[..=last], last, slot);
        }
        self.head.set_len(pen, &mut self.check, last);
        let mut exchange = |slot: usize, (key, value)| {
            (replace(pen.edit(&mut self.keys[slot]), key), replace(pen.edit(&mut self.values[slot]), value))
        };
        let moved = exchange(last, (K::new_zeroed(), V::new_zeroed()));
        if slot == last { moved } else { exchange(slot, moved) }
    }

    /// The value of a key.
    pub fn get<Q: ?Sized>(&self, key: &Q) -> Option<&V>
    where
        I: Find<K, Q>,
    {
        self.slot(key).map(|slot| &self.values[slot])
    }

    /// The stored key, and its value.
    pub fn get_key_value<Q: ?Sized>(&self, key: &Q) -> Option<(&K, &V)>
    where
        I: Find<K, Q>,
    {
        self.slot(key).map(|slot| self.at(slot))
    }

    /// The value of a key, to write to.
    pub fn get_mut<Q: ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        I: Find<K, Q>,
    {
        self.slot(key).map(|slot| self.value_mut(slot))
    }

    /// Whether it has a key.
    pub fn contains_key<Q: ?Sized>(&self, key: &Q) -> bool
    where
        I: Find<K, Q>,
    {
        self.slot(key).is_some()
    }

    /// Gives a key a value, and gives back its old one. Like all methods that add, it panics if there is no room.
    #[track_caller]
    pub fn insert(&mut self, key: K, value: V) -> Option<V>
    where
        I: Find<K, K>,
    {
        let Ok(old) = self.insert_within_capacity(key, value) else { length::overflow(N) };
        old
    }

    /// Like [`Map::insert`], if there is room.
    pub fn insert_within_capacity(&mut self, key: K, value: V) -> Result<Option<V>, Full<(K, V)>>
    where
        I: Find<K, K>,
    {
        match self.slot(&key) {
            Some(slot) => return Ok(Some(replace(self.value_mut(slot), value))),
            None if self.len() == N => return Err(Full((key, value))),
            None => self.add(key, value),
        };
        Ok(None)
    }

    /// The place of a key, whether or not it is there.
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, I, N>
    where
        I: Find<K, K>,
    {
        Entry::new(self.slot(&key), self, key)
    }

    /// Takes the value of a key.
    pub fn remove<Q: ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        I: Find<K, Q>,
    {
        self.remove_entry(key).map(|(_, value)| value)
    }

    /// Takes a key and its value.
    pub fn remove_entry<Q: ?Sized>(&mut self, key: &Q) -> Option<(K, V)>
    where
        I: Find<K, Q>,
    {
        self.slot(key).map(|slot| self.take(slot))
    }

    /// Keeps the entries that pass a test.
    pub fn retain(&mut self, mut keeps: impl FnMut(&K, &mut V) -> bool) {
        let (pen, order) = (self.pen(), Vec::from_iter(self.slots()));
        let is_dropped = |&slot: &usize| !keeps(&self.keys[slot], pen.edit(&mut self.values[slot]));
        let mut dropped = Vec::from_iter(order.into_iter().filter(is_dropped));
        // Taking an entry moves only one with a higher number.
        dropped.sort_unstable();
        dropped.into_iter().rev().for_each(|slot| drop(self.take(slot)));
    }

    /// Takes all entries, at once.
    pub fn drain(&mut self) -> std::vec::IntoIter<(K, V)> {
        let order = Vec::from_iter(self.slots());
        let mut taken = Vec::from_iter((0..self.len()).rev().map(|slot| Some(self.take(slot))));
        taken.reverse();
        Vec::from_iter(order.into_iter().filter_map(|slot| taken[slot].take())).into_iter()
    }

    /// Removes all entries.
    pub fn clear(&mut self) {
        (0..self.len()).rev().for_each(|slot| drop(self.take(slot)));
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        let mut entries = self.iter();
        std::iter::from_fn(move || entries.step(true))
    }

    /// The entries from one slot to another, both included.
    pub(super) fn between(&self, ends: Option<(usize, usize)>) -> Iter<'_, K, V, I, N> {
        Iter { map: self, ends, most: self.len() }
    }

    /// The entries.
    pub fn iter(&self) -> Iter<'_, K, V, I, N> {
        self.between(self.index.end(self.len(), false).zip(self.index.end(self.len(), true)))
    }

    /// The keys.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    /// The entries, with values to write to.
    pub fn iter_mut(&mut self) -> std::vec::IntoIter<(&K, &mut V)> {
        let (pen, len, order) = (self.pen(), self.len(), Vec::from_iter(self.slots()));
        let mut entries = Vec::from_iter(self.keys.iter().zip(pen.edit_all(&mut self.values[..len])).map(Some));
        Vec::from_iter(order.into_iter().filter_map(|slot| entries[slot].take())).into_iter()
    }

    /// The values, to write to.
    pub fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }
}

/// Entries of a [`Map`].
pub struct Iter<'a, K, V, I, const N: usize> {
    map: &'a Map<K, V, I, N>,
    ends: Option<(usize, usize)>,
    /// How many can be left, if the index is whole.
    most: usize,
}

impl<K: Element, V: Element, I: Index<K>, const N: usize> Iter<'_, K, V, I, N> {
    fn step(&mut self, is_forward: bool) -> Option<usize> {
        let (first, last) = self.ends?;
        self.most = self.most.checked_sub(1).expect("the index of a map is damaged");
        let slot = if is_forward { first } else { last };
        let next = (first != last).then(|| self.map.index.beside(self.map.len(), slot, is_forward)).flatten();
        self.ends = next.map(|next| if is_forward { (next, last) } else { (first, next) });
        Some(slot)
    }
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> Iterator for Iter<'a, K, V, I, N> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        self.step(true).map(|slot| self.map.at(slot))
    }
}

impl<K: Element, V: Element, I: Index<K>, const N: usize> DoubleEndedIterator for Iter<'_, K, V, I, N> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.step(false).map(|slot| self.map.at(slot))
    }
}

impl<K, V, I, const N: usize> Clone for Iter<'_, K, V, I, N> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<K, V, I, const N: usize> Layout for Map<K, V, I, N> {
    fn shape() -> Shape {
        Shape::Opaque(size_of::<Self>())
    }
}

#[allow(unsafe_code)]
// SAFETY: `NO_PADDING` adds up the fields, and an index has none.
unsafe impl<K: Element, V: Element, I: Index<K>, const N: usize> Element for Map<K, V, I, N> {
    const NO_PADDING: () = {
        let ((), ()) = (K::NO_PADDING, V::NO_PADDING);
        let contents = N * (size_of::<K>() + size_of::<V>()) + size_of::<I>();
        assert!(
            size_of::<Self>() == length::unpadded(N, contents),
            "this map needs a capacity that is a multiple of 8"
        );
    };

    fn declare(spec: &mut Description) -> String {
        let (keys, values, index) = (K::declare_array(spec, N), V::declare_array(spec, N), I::declare(spec));
        let raw = format!(", raw_values: bytes[{}][{N}] @ {}", size_of::<V>(), std::mem::offset_of!(Self, values));
        length::declare::<K>(spec, "Map", N, &format!("keys: {keys}, values: {values}, {index}"), &raw)
    }

    // The index comes last, since it is rebuilt from the keys.
    fn constrain(spec: &mut Description, place: &Place) {
        let name = Self::declare(spec);
        let it = length::constrain(spec, place, &name, N);
        K::constrain(spec, &place.elements("keys", N, true));
        V::constrain(spec, &place.elements("values", N, true));
        spec.line(&format!("fn {it}::key(m: {name}, i) = {};", I::key()));
        spec.import(I::MODULE, &it, &format!(", {name}, {N}, {it}::key, {it}::in_use, {it}::set_length"), "::index");
    }

    fn list_large(start: usize, found: &mut Vec<Range<usize>>) {
        length::list_if_large::<Self>(start, found);
    }
}

impl<K: Element, V: Element, I: Index<K> + Find<K, Q>, Q: ?Sized, const N: usize> std::ops::Index<&Q>
    for Map<K, V, I, N>
{
    type Output = V;

    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the map has no such key")
    }
}

impl<K: Element, V: Element, I: Index<K>, const N: usize> Default for Map<K, V, I, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Element + Clone, V: Element + Clone, I: Index<K> + Find<K, K>, const N: usize> Clone for Map<K, V, I, N> {
    fn clone(&self) -> Self {
        self.iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

impl<K: Element, V: Element, I: Index<K> + Find<K, K>, const N: usize> Extend<(K, V)> for Map<K, V, I, N> {
    fn extend<E: IntoIterator<Item = (K, V)>>(&mut self, entries: E) {
        entries.into_iter().for_each(|(key, value)| drop(self.insert(key, value)));
    }
}

impl<K: Element, V: Element, I: Index<K> + Find<K, K>, const N: usize> FromIterator<(K, V)> for Map<K, V, I, N> {
    fn from_iter<E: IntoIterator<Item = (K, V)>>(entries: E) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> IntoIterator for &'a Map<K, V, I, N> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V, I, N>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> IntoIterator for &'a mut Map<K, V, I, N> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<K: Element, V: Element + PartialEq, I: Index<K> + Find<K, K>, const N: usize> PartialEq for Map<K, V, I, N> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: Element, V: Element + Eq, I: Index<K> + Find<K, K>, const N: usize> Eq for Map<K, V, I, N> {}

impl<K: Element + fmt::Debug, V: Element + fmt::Debug, I: Index<K>, const N: usize> fmt::Debug for Map<K, V, I, N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self).finish()
    }
}
