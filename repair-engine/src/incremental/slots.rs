//! Small numbers that stand for tuples, and arrays that they index.

use crate::lanes::ones;

/// Stands for a tuple. The low bit says whether it is hashed, and the rest is a slot, from 1 on.
pub type Id = u32;

/// No tuple.
pub const NONE: Id = 0;

/// The most slots of either kind that stay in use, which leaves the top bits of an id free.
pub const MOST_SLOTS: usize = 1 << 26;

pub fn id_of(slot: usize, is_hashed: bool) -> Id {
    (slot as Id + 1) << 1 | Id::from(is_hashed)
}

pub fn slot_of(id: Id) -> usize {
    (id >> 1) as usize - 1
}

pub fn is_hashed(id: Id) -> bool {
    id & 1 == 1
}

/// A value for each id, the default until it is written.
#[derive(Default)]
pub struct Slots<T> {
    halves: [Vec<T>; 2],
    blank: T,
}

impl<T: Clone> Slots<T> {
    #[inline]
    pub fn get(&self, id: Id) -> &T {
        self.halves[id as usize & 1].get(id as usize >> 1).unwrap_or(&self.blank)
    }

    #[inline]
    pub fn at(&mut self, id: Id) -> &mut T {
        let (half, index) = (&mut self.halves[id as usize & 1], id as usize >> 1);
        if index >= half.len() {
            extend(half, index + 1, &self.blank);
        }
        &mut half[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        (0..).zip(&self.halves).flat_map(|(half, values)| (half..).step_by(2).zip(values))
    }

    pub fn heap_size(&self) -> usize {
        self.halves.iter().map(heap_size).sum()
    }
}

/// Leaves little room to spare, since these arrays are most of the memory.
#[cold]
pub fn extend<T: Clone>(values: &mut Vec<T>, len: usize, blank: &T) {
    if len > values.capacity() {
        repair_store::reserve_in_huge_pages(values, len + len / 24 + 16);
    }
    values.resize(len, blank.clone());
}

/// The room that a large array has to spare is never touched, and so takes no memory.
pub fn heap_size<T>(values: &Vec<T>) -> usize {
    (values.capacity() * size_of::<T>()).min(size_of_val(values.as_slice()) + (1 << 16))
}

/// A set of ids.
#[derive(Default)]
pub struct IdSet([Vec<u64>; 2]);

impl IdSet {
    #[inline]
    pub fn has(&self, id: Id) -> bool {
        self.0[id as usize & 1].get(id as usize >> 7).is_some_and(|word| word >> (id >> 1 & 63) & 1 == 1)
    }

    #[inline]
    pub fn flip(&mut self, id: Id) {
        let (half, index) = (&mut self.0[id as usize & 1], id as usize >> 7);
        if index >= half.len() {
            extend(half, index + 1, &0);
        }
        half[index] ^= 1 << (id >> 1 & 63);
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> {
        let words = (0..).zip(&self.0).flat_map(|(half, words)| (half..).step_by(128).zip(words));
        words.flat_map(|(first, &word): (Id, _)| ones(word).map(move |bit| first + 2 * bit as Id))
    }

    pub fn heap_size(&self) -> usize {
        self.0.iter().map(heap_size).sum()
    }
}
