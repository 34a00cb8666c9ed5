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
    pub low: i64,
    pub high: i64,
    pub mul: i64,
    pub add: i64,
    pub len: i64,
    pub job: JobId,
    pub via: Via,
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
    /// The indexes from which some of these keys are read.
    #[inline]
    fn indexes(&self, keys: &RangeInclusive<i64>) -> Option<RangeInclusive<i64>> {
        let first = keys.start().saturating_sub(self.len - 1).saturating_sub(self.add);
        let last = keys.end().saturating_sub(self.add);
        if self.mul == 1 {
            return Some(first..=last);
        }
        let (whole, rest) = (last.div_euclid(self.mul), last.rem_euclid(self.mul));
        // Most changes are shorter than a record, which saves the second division.
        let before = last.abs_diff(first).checked_sub(rest as u64)?;
        let more = if before < self.mul as u64 { 0 } else { before / self.mul as u64 };
        Some(whole.saturating_sub_unsigned(more)..=whole)
    }
}

impl Store {
    /// Marks the units that have read any of some keys.
    pub fn signal(&mut self, space: Space, keys: RangeInclusive<i64>) {
        let Some(watches) = self.watches.get(&space) else { return };
        for watch in watches.iter().filter(|watch| watch.low <= *keys.end() && *keys.start() <= watch.high) {
            let Some(indexes) = watch.indexes(&keys) else { continue };
            let Pending { units, all } = &mut self.pending[watch.job];
            let (keys, bags) = match watch.via {
                Via::All => {
                    *all = true;
                    continue;
                }
                Via::Number(keys) => {
                    self.keys[keys].between(indexes, |id| units.push(id));
                    continue;
                }
                Via::Member(set) => {
                    let set = &self.tables[set];
                    self.keys[set.keys].between(indexes, |id| units.extend(set.present.has(id).then_some(id)));
                    continue;
                }
                Via::Column(relation, index) => {
                    let index = &self.tables[relation].indexes[index];
                    (index.keys, &index.groups)
                }
                Via::Site(site) if self.sites[site].count == 0 => continue,
                Via::Site(site) => (self.sites[site].keys, &self.sites[site].readers),
            };
            self.keys[keys].between(indexes, |id| units.extend(bags.get(id).members(&self.spill).iter().copied()));
        }
    }
}
