//! Tuples that repairs have added or removed since the model was built.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use spec_lang::typed::RelationId;

use super::tuples::{Tuples, project};
use crate::analysis::Tuple;

#[derive(Default)]
pub struct Edits {
    relations: HashMap<RelationId, Edited>,
    /// What each edit replaced, for rolling back.
    log: Vec<(RelationId, Tuple, bool)>,
}

#[derive(Default)]
struct Edited {
    /// Only tuples whose membership differs from the model's.
    members: HashMap<Tuple, bool>,
    /// For a set, the same in order.
    ordered: BTreeMap<i64, bool>,
    /// The added ones, by a column and its value.
    added: BTreeMap<(usize, i64), Vec<Tuple>>,
    /// The change in size: in all, and by a column and its value.
    growth: HashMap<Option<(usize, i64)>, i64>,
}

impl Edits {
    pub fn touch(&self, relation: RelationId) -> bool {
        self.relations.get(&relation).is_some_and(|edited| !edited.members.is_empty())
    }

    pub fn get(&self, relation: RelationId, tuple: &[i64]) -> Option<bool> {
        self.relations.get(&relation)?.members.get(tuple).copied()
    }

    /// The values in a range that have joined a set that has edits, or have left it.
    pub fn between(&self, set: RelationId, values: Range<i64>) -> impl Iterator<Item = (i64, bool)> {
        self.relations[&set].ordered.range(values.start..values.end.max(values.start)).map(|(&value, &it)| (value, it))
    }

    pub fn growth(&self, relation: RelationId, key: Option<(usize, i64)>) -> i64 {
        self.relations.get(&relation).and_then(|edited| edited.growth.get(&key).copied()).unwrap_or(0)
    }

    /// Records that a tuple's membership has changed to `member`.
    pub fn flip(&mut self, relation: RelationId, tuple: &[i64], member: bool) {
        self.apply(relation, tuple, member);
        self.log.push((relation, tuple.into(), member));
    }

    fn apply(&mut self, relation: RelationId, tuple: &[i64], member: bool) {
        let edited = self.relations.entry(relation).or_default();
        let before = edited.members.remove(tuple);
        if before == Some(member) {
            edited.members.insert(tuple.into(), member);
            return;
        }
        if before.is_none() {
            edited.members.insert(tuple.into(), member);
        }
        if let [value] = *tuple {
            match before {
                None => edited.ordered.insert(value, member),
                Some(_) => edited.ordered.remove(&value),
            };
        }
        let keys = || tuple.iter().copied().enumerate();
        for key in keys().map(Some).chain([None]) {
            *edited.growth.entry(key).or_default() += if member { 1 } else { -1 };
        }
        for key in keys() {
            match (before, member) {
                (None, true) => edited.added.entry(key).or_default().push(tuple.into()),
                (Some(true), _) => edited.added.entry(key).or_default().retain(|other| **other != *tuple),
                _ => {}
            }
        }
    }

    pub fn checkpoint(&self) -> usize {
        self.log.len()
    }

    pub fn rollback(&mut self, checkpoint: usize) {
        for (relation, tuple, member) in self.log.split_off(checkpoint).into_iter().rev() {
            self.apply(relation, &tuple, !member);
        }
    }

    /// The edited relation's tuples whose columns in the bit mask equal `key`.
    pub fn matching<'a>(
        &'a self,
        relation: RelationId,
        tuples: &'a Tuples,
        columns: u8,
        key: &'a [i64],
    ) -> impl Iterator<Item = Tuple> {
        let edited = &self.relations[&relation];
        let (stored, added): (Box<dyn Iterator<Item = Tuple>>, _) = match key.first() {
            None => (Box::new(tuples.iter()), (0, i64::MIN)..=(0, i64::MAX)),
            Some(&value) => {
                let first = (columns.trailing_zeros() as usize, value);
                (Box::new(tuples.matching(columns, key, &mut 0).map(Tuple::from_slice)), first..=first)
            }
        };
        let added = edited.added.range(added).flat_map(|(_, tuples)| tuples);
        let added = added.filter(move |tuple| project(tuple, columns).eq(key.iter().copied())).cloned();
        stored.filter(|tuple| !edited.members.contains_key(tuple)).chain(added)
    }
}
