//! Aggregates that are kept as running totals, one for each group.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use spec_lang::typed::Aggregate;

use super::slots::{Id, Slots};
use super::store::{KeysId, Store};
use crate::lower::tracked::Space;

pub struct Tally {
    pub kind: Aggregate,
    pub groups: KeysId,
    totals: Slots<Total>,
    /// For a minimum or a maximum, how many units give each value to each group.
    ordered: BTreeMap<(Id, i64), u32>,
    /// Groups that have changed since they were published. Each is held.
    pub touched: Vec<Id>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    sum: i64,
    unreadable: u32,
    is_touched: bool,
    /// What readers see, unless it is the value of no rows.
    published: Option<Option<i64>>,
}

impl Tally {
    pub fn new(kind: Aggregate, groups: KeysId) -> Self {
        Self { kind, groups, totals: Slots::default(), ordered: BTreeMap::new(), touched: Vec::new() }
    }

    /// The one term that stands for two of a unit.
    pub fn combine(&self, a: i64, b: i64) -> i64 {
        match self.kind {
            Aggregate::Sum => a.wrapping_add(b),
            Aggregate::Min => a.min(b),
            Aggregate::Max | Aggregate::Exists => a.max(b),
        }
    }

    fn of_no_rows(&self) -> Option<i64> {
        matches!(self.kind, Aggregate::Sum | Aggregate::Exists).then_some(0)
    }

    fn value(&self, group: Id) -> Option<i64> {
        let total = self.totals.get(group);
        let terms = || self.ordered.range((group, i64::MIN)..=(group, i64::MAX)).map(|(&(_, term), _)| term);
        match self.kind {
            Aggregate::Exists if total.sum != 0 => Some(1),
            _ if total.unreadable > 0 => None,
            Aggregate::Exists | Aggregate::Sum => Some(total.sum),
            Aggregate::Min => terms().next(),
            Aggregate::Max => terms().next_back(),
        }
    }

    pub fn heap_size(&self) -> usize {
        // The nodes of a B-tree are about two thirds full.
        self.totals.heap_size() + self.ordered.len() * size_of::<((Id, i64), u32)>() * 3 / 2
    }
}

impl Store {
    /// Adds a unit's term to a group, or takes it away. There is none where the unit has an unreadable row.
    pub fn add_term(&mut self, tally: usize, group: i64, term: Option<i64>, change: i32) {
        let tally = &mut self.tallies[tally];
        let keys = &mut self.keys[tally.groups];
        let group = keys.take(&[group]);
        let total = tally.totals.at(group);
        if !std::mem::replace(&mut total.is_touched, true) {
            keys.hold(group);
            tally.touched.push(group);
        }
        if change < 0 {
            (0..2).for_each(|_| keys.release(group));
        }
        match (term, tally.kind) {
            (None, _) => total.unreadable = total.unreadable.wrapping_add_signed(change),
            (Some(term), Aggregate::Sum | Aggregate::Exists) => {
                total.sum = total.sum.wrapping_add(term.wrapping_mul(change.into()));
            }
            (Some(term), Aggregate::Min | Aggregate::Max) => match tally.ordered.entry((group, term)) {
                Entry::Occupied(last) if change < 0 && *last.get() == 1 => _ = last.remove(),
                entry => _ = entry.and_modify(|count| *count = count.wrapping_add_signed(change)).or_insert(1),
            },
        }
    }

    pub fn total(&self, tally: usize, group: i64) -> Option<i64> {
        let tally = &self.tallies[tally];
        let published = self.keys[tally.groups].find(&[group]).and_then(|id| tally.totals.get(id).published);
        published.unwrap_or(tally.of_no_rows())
    }

    /// Shows readers the new totals, once all of the tally's jobs have run.
    #[inline]
    pub fn publish(&mut self, index: usize) {
        while let Some(group) = self.tallies[index].touched.pop() {
            let tally = &mut self.tallies[index];
            let (new, of_no_rows, key) = (tally.value(group), tally.of_no_rows(), self.keys[tally.groups].value(group));
            let total = tally.totals.at(group);
            let old = total.published.unwrap_or(of_no_rows);
            (total.published, total.is_touched) = ((new != of_no_rows).then_some(new), false);
            self.keys[tally.groups].release(group);
            if old == new {
                continue;
            }
            self.signal(Space::Total(index), key..=key);
            if let Some((old, new)) = old.zip(new) {
                self.signal(Space::Equal(index), old..=old);
                self.signal(Space::Equal(index), new..=new);
                self.signal(Space::Below(index), old.min(new)..=old.max(new) - 1);
                self.signal(Space::Above(index), old.min(new) + 1..=old.max(new));
            } else {
                self.signal(Space::HasTotal(index), 0..=0);
            }
        }
    }
}
