//! Gives tuples ids: by arithmetic where they are array indexes or the addresses of an array's records, which
//! takes no memory and misses no cache, and by hashing otherwise.

use std::ops::RangeInclusive;

use hashbrown::HashTable;

use super::slots::{Id, extend, heap_size, id_of, is_hashed, slot_of};
use crate::analysis::Tuple;
use crate::facts::hash;

/// The values `start`, `start + stride` and so on, which a column is expected to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub start: i64,
    pub stride: u32,
    pub len: u32,
    /// Whether they are records. The first that is seen then says where, within a stride of `start`, they begin.
    pub is_record: bool,
}

impl Shape {
    pub fn range(start: i64, len: u32) -> Self {
        Self { start, stride: 1, len, is_record: false }
    }

    #[inline]
    fn slot(self, value: i64) -> Option<usize> {
        let (offset, stride) = (value.wrapping_sub(self.start) as u64, u64::from(self.stride));
        if offset >= stride * u64::from(self.len) {
            return None;
        }
        if stride == 1 { Some(offset as usize) } else { (offset % stride == 0).then(|| (offset / stride) as usize) }
    }

    fn value(self, slot: usize) -> i64 {
        self.start.wrapping_add(slot as i64 * i64::from(self.stride))
    }
}

/// An id lasts while something holds it.
pub struct Keys {
    pub arity: usize,
    /// The column that picks a tuple's slot. Of several tuples that want one slot, the later ones are hashed.
    home: usize,
    shape: Shape,
    /// For each slot and for each hashed id: how many hold it, and the tuple. Slots for single values need neither.
    rows: [Vec<i64>; 2],
    hashed: HashTable<Id>,
    unused: Vec<Id>,
    /// The bits that any hashed value has had, which show how they are aligned.
    bits: i64,
}

impl Keys {
    pub fn new(columns: &[Shape]) -> Self {
        let home = (0..columns.len()).max_by_key(|&it| (columns[it].len > 0, columns[it].is_record)).unwrap_or(0);
        let (rows, hashed, unused) = Default::default();
        Self { arity: columns.len(), home, shape: columns[home], rows, hashed, unused, bits: 0 }
    }

    /// Takes a guess at single values that have no shape. Nothing may have an id yet.
    pub fn expect(&mut self, shape: Shape) {
        if self.arity == 1 && self.shape == Shape::default() {
            self.shape = shape;
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    fn has_row(&self, id: Id) -> bool {
        is_hashed(id) || self.arity > 1
    }

    #[inline]
    pub fn row(&self, id: Id) -> &[i64] {
        row(&self.rows, self.arity, id)
    }

    fn row_mut(&mut self, id: Id) -> &mut [i64] {
        let (rows, start) = (&mut self.rows[id as usize & 1], slot_of(id) * (1 + self.arity));
        if start >= rows.len() {
            extend(rows, start + 1 + self.arity, &0);
        }
        &mut rows[start..=start + self.arity]
    }

    /// The first column.
    #[inline]
    pub fn value(&self, id: Id) -> i64 {
        if self.has_row(id) { self.row(id)[1] } else { self.shape.value(slot_of(id)) }
    }

    #[inline]
    pub fn with_tuple<T>(&self, id: Id, work: impl FnOnce(&[i64]) -> T) -> T {
        let value = [self.value(id)];
        work(if self.arity > 1 { &self.row(id)[1..] } else { &value })
    }

    #[inline]
    pub fn tuple(&self, id: Id) -> Tuple {
        self.with_tuple(id, |tuple| match *tuple {
            [value] => Tuple::from_buf_and_len([value; 4], 1),
            [first, second] => Tuple::from_buf_and_len([first, second, 0, 0], 2),
            _ => Tuple::from_slice(tuple),
        })
    }

    #[inline]
    pub fn is(&self, id: Id, tuple: &[i64]) -> bool {
        if self.has_row(id) {
            self.row(id)[1..].iter().zip(tuple).all(|(a, b)| a == b)
        } else {
            self.shape.value(slot_of(id)) == tuple[0]
        }
    }

    /// How many hold an id. That is not known of single values that fit the shape.
    #[inline]
    pub fn holders(&self, id: Id) -> i64 {
        self.row(id).first().copied().unwrap_or(0)
    }

    /// The id that a tuple has, unless it is hashed.
    #[inline]
    pub fn home_of(&self, tuple: &[i64]) -> Option<Id> {
        self.shape.slot(tuple[self.home]).map(|slot| id_of(slot, false))
    }

    #[inline]
    pub fn find(&self, tuple: &[i64]) -> Option<Id> {
        let home = self.home_of(tuple);
        home.filter(|&id| self.arity == 1 || self.holders(id) > 0 && self.is(id, tuple))
            .or_else(|| self.find_hashed(tuple))
    }

    fn find_hashed(&self, tuple: &[i64]) -> Option<Id> {
        if self.hashed.is_empty() {
            return None;
        }
        self.hashed.find(hash(tuple.iter().copied()), |&id| self.is(id, tuple)).copied()
    }

    /// Finds or makes an id, and holds it.
    #[inline]
    pub fn take(&mut self, tuple: &[i64]) -> Id {
        if self.shape.is_record {
            self.align(tuple[self.home]);
        }
        let id = self.find(tuple).unwrap_or_else(|| self.add(tuple));
        self.hold(id);
        id
    }

    fn align(&mut self, record: i64) {
        let (offset, shape) = (record.wrapping_sub(self.shape.start) as u64, &mut self.shape);
        if offset < u64::from(shape.stride) * u64::from(shape.len) {
            shape.start += (offset % u64::from(shape.stride)) as i64;
            // The end stays inside the region, past which there may be hashed records already.
            (shape.is_record, shape.len) = (false, shape.len - 1);
        }
    }

    fn add(&mut self, tuple: &[i64]) -> Id {
        let home = self.home_of(tuple);
        let id = home.filter(|&id| self.holders(id) == 0).or_else(|| self.unused.pop());
        let id = id.unwrap_or_else(|| id_of(self.hashed.len(), true));
        self.row_mut(id)[1..].copy_from_slice(tuple);
        if is_hashed(id) {
            self.bits |= tuple[0];
            let hash_of = |&id: &Id| hash(row(&self.rows, self.arity, id)[1..].iter().copied());
            self.hashed.insert_unique(hash_of(&id), id, hash_of);
        }
        id
    }

    #[inline]
    pub fn hold(&mut self, id: Id) {
        if self.has_row(id) {
            self.row_mut(id)[0] += 1;
        }
    }

    #[inline]
    pub fn release(&mut self, id: Id) {
        if !self.has_row(id) {
            return;
        }
        self.row_mut(id)[0] -= 1;
        if is_hashed(id) && self.holders(id) == 0 {
            let entry = self.hashed.find_entry(hash(self.row(id)[1..].iter().copied()), |&it| it == id);
            entry.into_iter().for_each(|entry| _ = entry.remove());
            self.unused.push(id);
        }
    }

    /// Visits the ids of the single values in a range that is not empty.
    #[inline]
    pub fn between(&self, values: RangeInclusive<i64>, mut visit: impl FnMut(Id)) {
        let (low, high) = values.into_inner();
        if low == high {
            return self.find(&[low]).into_iter().for_each(visit);
        }
        let Shape { start, stride, len, .. } = self.shape;
        if len > 0 && high >= start {
            let last = (high.abs_diff(start) / u64::from(stride)).min(u64::from(len) - 1) as usize;
            let slots = (0..last + 1).rev().take_while(|&slot| self.shape.value(slot) >= low);
            slots.for_each(|slot| visit(id_of(slot, false)));
        }
        if self.hashed.is_empty() {
            return;
        }
        let step = 1 << self.bits.trailing_zeros().min(32);
        if high.abs_diff(low) / step < self.hashed.len() as u64 {
            let first = low.checked_add(low.wrapping_neg() & (step as i64 - 1));
            let values = first.into_iter().flat_map(|first| (first..=high).step_by(step as usize));
            values.filter_map(|value| self.find_hashed(&[value])).for_each(visit);
        } else {
            self.hashed.iter().copied().filter(|&id| (low..=high).contains(&self.value(id))).for_each(visit);
        }
    }

    pub fn hashed(&self) -> usize {
        self.hashed.len()
    }

    pub fn heap_size(&self) -> usize {
        self.rows.iter().map(heap_size).sum::<usize>() + self.hashed.allocation_size() + heap_size(&self.unused)
    }
}

#[inline]
fn row(rows: &[Vec<i64>; 2], arity: usize, id: Id) -> &[i64] {
    let start = slot_of(id) * (1 + arity);
    rows[id as usize & 1].get(start..=start + arity).unwrap_or_default()
}
