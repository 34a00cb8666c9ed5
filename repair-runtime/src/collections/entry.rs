//! The place of one key in a map.

use super::{Element, Index, Map};

/// What [`Map::entry`] gives.
pub enum Entry<'a, K, V, I, const N: usize> {
    /// The key is there.
    Occupied(OccupiedEntry<'a, K, V, I, N>),
    /// It is not.
    Vacant(VacantEntry<'a, K, V, I, N>),
}

/// A key that is there.
pub struct OccupiedEntry<'a, K, V, I, const N: usize> {
    pub(super) map: &'a mut Map<K, V, I, N>,
    pub(super) slot: usize,
}

/// A key that is not there.
pub struct VacantEntry<'a, K, V, I, const N: usize> {
    map: &'a mut Map<K, V, I, N>,
    key: K,
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> Entry<'a, K, V, I, N> {
    pub(super) fn new(slot: Option<usize>, map: &'a mut Map<K, V, I, N>, key: K) -> Self {
        match slot {
            Some(slot) => Self::Occupied(OccupiedEntry { map, slot }),
            None => Self::Vacant(VacantEntry { map, key }),
        }
    }

    /// The key.
    pub fn key(&self) -> &K {
        match self {
            Self::Occupied(entry) => entry.key(),
            Self::Vacant(entry) => entry.key(),
        }
    }

    /// The value, which `make` gives if there is none.
    #[track_caller]
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        match self {
            Self::Occupied(entry) => entry.into_mut(),
            Self::Vacant(entry) => entry.insert(make()),
        }
    }

    /// The value, which is this one if there is none.
    #[track_caller]
    pub fn or_insert(self, value: V) -> &'a mut V {
        self.or_insert_with(|| value)
    }

    /// The value, which is the default if there is none.
    #[track_caller]
    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// Changes the value, if there is one.
    pub fn and_modify(mut self, change: impl FnOnce(&mut V)) -> Self {
        if let Self::Occupied(entry) = &mut self {
            change(entry.get_mut());
        }
        self
    }
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> OccupiedEntry<'a, K, V, I, N> {
    /// The key.
    pub fn key(&self) -> &K {
        self.map.at(self.slot).0
    }

    /// The value.
    pub fn get(&self) -> &V {
        self.map.at(self.slot).1
    }

    /// The value, to write to.
    pub fn get_mut(&mut self) -> &mut V {
        self.map.value_mut(self.slot)
    }

    /// The same, for as long as the map is borrowed.
    pub fn into_mut(self) -> &'a mut V {
        self.map.value_mut(self.slot)
    }

    /// Gives it another value, and gives back the old one.
    pub fn insert(&mut self, value: V) -> V {
        std::mem::replace(self.get_mut(), value)
    }

    /// Takes the value out of the map.
    pub fn remove(self) -> V {
        self.remove_entry().1
    }

    /// Takes the key and the value out of the map.
    pub fn remove_entry(self) -> (K, V) {
        self.map.take(self.slot)
    }
}

impl<'a, K: Element, V: Element, I: Index<K>, const N: usize> VacantEntry<'a, K, V, I, N> {
    /// The key.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Adds the key with a value. It panics if the map is full.
    #[track_caller]
    pub fn insert(self, value: V) -> &'a mut V {
        let slot = self.map.add(self.key, value);
        // Its old bytes have just been kept.
        &mut self.map.values[slot]
    }
}
