//! The tuples of one set or relation.

use std::ops::Range;

use smallvec::SmallVec;
use spec_lang::typed::RelationId;

use super::bag::Bag;
use super::keys::Shape;
use super::slots::{Id, IdSet, MOST_SLOTS, Slots};
use super::store::{JobId, KeysId, Store};
use crate::Error;
use crate::analysis::Tuple;
use crate::facts::project;
use crate::lower::tracked::Space;
use crate::machine::kept::EachRow;

#[derive(Default)]
pub struct Members {
    pub columns: Vec<Shape>,
    pub keys: KeysId,
    pub present: IdSet,
    pub len: usize,
    /// What the readers of `len` have been told.
    told_len: usize,
    /// Outside recursions, how many links give each tuple.
    pub counts: Slots<u32>,
    /// Those whose count has passed 1 or 2 since the last commit.
    pub touched: Vec<Id>,
    /// In a tangle, those that may rest on something that has changed.
    pub doubted: Option<Vec<Id>>,
    pub repeats: Option<RelationId>,
    pub indexes: Vec<Index>,
    /// The jobs that have a unit for each tuple.
    pub jobs: Vec<JobId>,
    /// Its recursion, and its place among that one's tables.
    pub recursion: Option<(usize, usize)>,
    /// For a range whose bounds are stored: what it holds, and what it is about to.
    range: Range<i64>,
    pub next_range: Range<i64>,
}

/// The tuples that have the same values in some columns.
pub struct Index {
    columns: u8,
    pub keys: KeysId,
    pub groups: Slots<Bag>,
}

impl Members {
    pub fn count(&mut self, id: Id, change: i32) {
        let count = self.counts.at(id);
        *count = count.wrapping_add_signed(change);
        if *count <= 2 {
            self.touched.push(id);
        }
    }

    pub fn heap_size(&self) -> usize {
        let indexes = self.indexes.iter().map(|index| index.groups.heap_size());
        self.present.heap_size() + self.counts.heap_size() + indexes.sum::<usize>()
    }
}

impl Store {
    pub fn add_table(&mut self, columns: Vec<Shape>) -> RelationId {
        let keys = self.keys_for(&columns);
        self.tables.push(Members { columns, keys, ..Members::default() })
    }

    /// The place of an index among a table's. It must be asked for while the table is empty.
    pub fn index(&mut self, relation: RelationId, columns: u8) -> usize {
        let table = &self.tables[relation];
        if let Some(known) = table.indexes.iter().position(|index| index.columns == columns) {
            return known;
        }
        let shapes = (0..).zip(&table.columns).filter(|(column, _)| columns >> column & 1 == 1).map(|it| *it.1);
        let keys = self.keys_for(&shapes.collect::<Vec<_>>());
        self.tables[relation].indexes.push(Index { columns, keys, groups: Slots::default() });
        self.tables[relation].indexes.len() - 1
    }

    #[inline]
    pub fn contains(&self, relation: RelationId, tuple: &[i64]) -> bool {
        let table = &self.tables[relation];
        self.keys[table.keys].find(tuple).is_some_and(|id| table.present.has(id))
    }

    pub fn list_tuples(&self, relation: RelationId, columns: u8, key: &[i64], each: EachRow) -> Result<(), Error> {
        let table = &self.tables[relation];
        let visit = |id| each(&self.keys[table.keys].tuple(id));
        let Some(index) = table.indexes.iter().find(|index| index.columns == columns) else {
            let agrees = |&id: &Id| project(&self.keys[table.keys].tuple(id), columns).eq(key.iter().copied());
            return table.present.iter().filter(agrees).try_for_each(visit);
        };
        let Some(group) = self.keys[index.keys].find(key) else { return Ok(()) };
        index.groups.get(group).members(&self.spill).iter().copied().try_for_each(visit)
    }

    /// Adds or removes a tuple, and tells all who depend on it.
    pub fn set_member(&mut self, relation: RelationId, id: Id, is_member: bool) {
        let table = &mut self.tables[relation];
        if table.present.has(id) == is_member {
            return;
        }
        table.present.flip(id);
        table.jobs.iter().for_each(|&job| self.pending[job].units.push(id));
        let tuple = self.keys[table.keys].tuple(id);
        for index in &mut table.indexes {
            let (keys, key) = (&mut self.keys[index.keys], Tuple::from_iter(project(&tuple, index.columns)));
            if is_member {
                index.groups.at(keys.take(&key)).insert(&mut self.spill, id);
            } else if let Some(group) = keys.find(&key) {
                index.groups.at(group).remove(&mut self.spill, id);
                keys.release(group);
            }
        }
        if is_member {
            table.len += 1;
            self.keys[table.keys].hold(id);
        } else {
            table.len -= 1;
            self.keys[table.keys].release(id);
        }
        self.signal(Space::Tuples(relation), 0..=0);
        for (column, &value) in tuple.iter().enumerate() {
            self.signal(Space::Column(relation, column), value..=value);
        }
    }

    /// Makes the counts take effect, once all of the relation's rules have run.
    #[inline]
    pub fn commit(&mut self, relation: RelationId) {
        while let Some(id) = self.tables[relation].touched.pop() {
            let (count, repeats) = (*self.tables[relation].counts.get(id), self.tables[relation].repeats);
            self.set_member(relation, id, count > 0);
            repeats.into_iter().for_each(|repeats| self.set_member(repeats, id, count > 1));
        }
        let table = &mut self.tables[relation];
        if std::mem::replace(&mut table.told_len, table.len) != table.len {
            self.signal(Space::Len(relation), 0..=0);
        }
    }

    /// One round of deleting all that is in doubt, or else of adding what is derived. Returns whether it did any.
    pub fn untangle(&mut self, tangle: usize) -> bool {
        let relations = self.tangles[tangle].iter().copied().collect::<SmallVec<[_; 8]>>();
        let len = |store: &Self| relations.iter().map(|&relation| store.tables[relation].len).sum::<usize>();
        let before = len(self);
        for &relation in &relations {
            while let Some(id) = self.tables[relation].doubted.as_mut().and_then(Vec::pop) {
                self.tables[relation].touched.push(id);
                self.set_member(relation, id, false);
            }
        }
        if len(self) < before {
            return true;
        }
        relations.iter().for_each(|&relation| self.commit(relation));
        self.is_rederiving = len(self) > before;
        self.is_rederiving
    }

    /// Brings a range to its new bounds, unless that takes more than the fuel.
    pub fn resize(&mut self, relation: RelationId, fuel: &mut i64) -> bool {
        let Members { range, next_range, keys, .. } = &self.tables[relation];
        let without = |a: &Range<i64>, b: &Range<i64>| match b.is_empty() {
            true => [a.clone(), 0..0],
            false => [a.start..a.end.min(b.start), a.start.max(b.end)..a.end],
        };
        let (keys, parts) = (*keys, [without(range, next_range), without(next_range, range)]);
        let lens = parts.as_flattened().iter().filter(|part| !part.is_empty()).map(|it| it.end.abs_diff(it.start));
        let work = lens.fold(0, u64::saturating_add);
        if work > (*fuel).max(0) as u64 || next_range.end.saturating_sub(next_range.start) > MOST_SLOTS as i64 {
            return false;
        }
        *fuel -= work as i64;
        for (parts, is_member) in parts.into_iter().zip([false, true]) {
            for value in parts.into_iter().flatten() {
                let id = self.keys[keys].take(&[value]);
                self.set_member(relation, id, is_member);
                self.keys[keys].release(id);
            }
        }
        self.tables[relation].range = self.tables[relation].next_range.clone();
        true
    }
}
