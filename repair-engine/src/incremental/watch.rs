//! From a change to the units that have read what changed.

use std::ops::RangeInclusive;

use spec_lang::typed::RelationId;

use super::slots::Id;
use super::store::{JobId, KeysId, SiteId, Store};
use crate::lower::tracked::Space;

/// The units of a job that must run again.
#[derive(Default)]
pub struct Pending {
    pub units: Vec<Id>,
    pub all: bool,
}

/// Units of a job read `len` keys from `index * mul + add` on.
#[derive(Clone, Copy, PartialEq)]
pub struct Watch {
    /// Bounds on those keys.
    low: i64,
    high: i64,
    mul: i64,
    /// Divided by `mul`: the quotient and the remainder.
    add: (i64, i64),
    len: i64,
    job: JobId,
    via: Via,
}

/// How the units are found from an index.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    /// It is the same for all of them.
    All,
    /// It is the unit, a number in a fixed range.
    Number(KeysId),
    /// It is the unit, a member of a set.
    Member(RelationId),
    /// It is a column of the unit, on which the table has this index.
    Column(RelationId, usize),
    /// It was worked out, and the site remembers by whom.
    Site(SiteId),
}

impl Watch {
    pub fn new(job: JobId, keys: RangeInclusive<i64>, (mul, add): (i64, i64), len: i64, via: Via) -> Self {
        Self { low: *keys.start(), high: *keys.end(), mul, add: divide(add, mul), len, job, via }
    }

    /// The indexes from which some keys are read, given the last of them divided by `mul`.
    #[inline]
    fn indexes(&self, keys: &RangeInclusive<i64>, (whole, rest): (i64, i64)) -> Option<RangeInclusive<i64>> {
        let borrows = rest < self.add.1;
        let rest = rest - self.add.1 + if borrows { self.mul } else { 0 };
        let before = keys.end().abs_diff(*keys.start()).saturating_add(self.len as u64 - 1).checked_sub(rest as u64)?;
        let more = if before < self.mul as u64 { 0 } else { before / self.mul as u64 };
        let last = i128::from(whole) - i128::from(self.add.0) - i128::from(borrows);
        let [first, last] = [last - i128::from(more), last].map(|it| it.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        Some(first..=last)
    }
}

#[inline]
fn divide(key: i64, mul: i64) -> (i64, i64) {
    if mul == 1 { (key, 0) } else { (key.div_euclid(mul), key.rem_euclid(mul)) }
}

impl Store {
    /// Those with one `mul` come together, so that the fields of a record share a division.
    pub fn watch(&mut self, space: Space, watch: Watch) {
        let watches = self.watches.entry(space).or_default();
        if !watches.contains(&watch) {
            watches.insert(watches.partition_point(|other| other.mul <= watch.mul), watch);
        }
    }

    /// Marks the units that have read any of some keys.
    pub fn signal(&mut self, space: Space, keys: RangeInclusive<i64>) {
        self.announce(space, keys);
        self.mark_readers();
    }

    /// The same, but it leaves the readers through sites to [`Self::mark_readers`].
    pub fn announce(&mut self, space: Space, keys: RangeInclusive<i64>) {
        let Some(watches) = self.watches.get(&space) else { return };
        let (mut mul, mut divided) = (0, (0, 0));
        for watch in watches {
            if *keys.end() < watch.low || watch.high < *keys.start() {
                continue;
            }
            if std::mem::replace(&mut mul, watch.mul) != watch.mul {
                divided = divide(*keys.end(), mul);
            }
            let Some(indexes) = watch.indexes(&keys, divided) else { continue };
            let Pending { units, all } = &mut self.pending[watch.job];
            match watch.via {
                Via::All => *all = true,
                Via::Number(keys) => self.keys[keys].between(indexes, |id| units.push(id)),
                Via::Member(set) => {
                    let set = &self.tables[set];
                    self.keys[set.keys].between(indexes, |id| units.extend(set.present.has(id).then_some(id)));
                }
                Via::Column(relation, index) => {
                    let index = &self.tables[relation].indexes[index];
                    self.keys[index.keys]
                        .between(indexes, |id| units.extend(index.groups.get(id).members(&self.spill)));
                }
                Via::Site(site) if self.sites[site].count == 0 => {}
                Via::Site(site) => {
                    self.keys[self.sites[site].keys].between(indexes, |id| self.announced.push((site, id)))
                }
            }
        }
    }

    #[inline]
    pub fn mark_readers(&mut self) {
        while let Some((site, id)) = self.announced.pop() {
            let site = &self.sites[site];
            for &unit in site.readers.get(id).members(&self.spill) {
                self.pending[site.job].units.push(unit);
            }
        }
    }
}
