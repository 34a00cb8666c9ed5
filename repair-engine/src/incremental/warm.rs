//! In a large structure, nearly every array that an update looks into misses the cache. Loads that depend on
//! nothing overlap, so these functions make them ahead of time, together.

use std::hint::black_box;

use super::ledger::{Job, Units};
use super::links::{Role, Site};
use super::ranks::member;
use super::slots::Id;
use super::store::{SiteId, Store};

/// How many loads are made together.
pub const MOST_TO_WARM: usize = 32;
/// A store with fewer links stays in the cache.
const LINKS_TO_WARM: usize = 1 << 16;

/// Words to load. Finding them takes branches, and a wrong guess at one would hold up the loads after it.
struct Wanted<'a, T> {
    words: [Option<&'a T>; MOST_TO_WARM],
    len: usize,
}

impl<'a, T: Copy + Into<i64>> Wanted<'a, T> {
    fn new() -> Self {
        Self { words: [None; MOST_TO_WARM], len: 0 }
    }

    #[inline(always)]
    fn push(&mut self, word: &'a T) {
        if self.len == MOST_TO_WARM {
            self.load();
        }
        self.words[self.len] = Some(word);
        self.len += 1;
    }

    #[inline]
    fn load(&mut self) {
        black_box(self.words[..self.len].iter().flatten().fold(0, |all, &&word| all ^ word.into()));
        self.len = 0;
    }
}

struct Warmer<'a> {
    store: &'a Store,
    words: Wanted<'a, u32>,
    rows: Wanted<'a, i64>,
}

impl<'a> Warmer<'a> {
    #[inline(always)]
    fn with(store: &'a Store, find: impl FnOnce(&mut Self)) {
        if store.links >= LINKS_TO_WARM {
            let mut this = Self { store, words: Wanted::new(), rows: Wanted::new() };
            find(&mut this);
            this.words.load();
            this.rows.load();
        }
    }

    #[inline(always)]
    fn row(&mut self, keys: usize, id: Id) {
        self.store.keys[keys].row(id).first().into_iter().for_each(|word| self.rows.push(word));
    }

    #[inline(always)]
    fn target(&mut self, site: &'a Site, target: Id) {
        let store = self.store;
        self.row(site.keys, target);
        self.words.push(match site.role {
            Role::Read { .. } => site.readers.get(target).word(),
            Role::Derive(relation) | Role::Recur(_, relation) => match store.tables[relation].recursion {
                Some((index, table)) => store.recursions[index].ranks.word(member(table, target)),
                None => store.tables[relation].counts.get(target),
            },
            _ => return,
        });
    }
}

impl Store {
    /// What the pending units have linked to, and the readers of what was announced.
    pub fn warm_pending(&self, jobs: &[Job]) {
        Warmer::with(self, |warmer| {
            self.announced.iter().for_each(|&(site, id)| warmer.words.push(self.sites[site].readers.get(id).word()));
            for (job, pending) in jobs.iter().zip(&self.pending).filter(|it| it.1.units.len() < MOST_TO_WARM) {
                for units in pending.units.chunk_by(|a, b| a == b) {
                    if let Units::Tuples(relation) = job.units {
                        warmer.row(self.tables[relation].keys, units[0]);
                    }
                    for site in job.sites.iter().map(|&site| &self.sites[site]).filter(|site| site.count > 0) {
                        warmer.words.push(site.links.get(units[0]).word());
                        // Where a list is relinked, the units are each other's targets.
                        if matches!(site.role, Role::Recur(..)) {
                            warmer.target(site, units[0]);
                        }
                    }
                }
            }
        });
    }

    /// The tuples and the links of units that are about to run.
    pub fn warm_units(&self, job: &Job, units: &[Id]) {
        let Units::Tuples(relation) = job.units else { return };
        Warmer::with(self, |warmer| {
            units.iter().for_each(|&unit| warmer.row(self.tables[relation].keys, unit));
            for site in job.sites.iter().map(|&site| &self.sites[site]).filter(|site| site.count > 0) {
                units.iter().for_each(|&unit| warmer.words.push(site.links.get(unit).word()));
            }
        });
    }

    /// The old and the new targets of units that have just run.
    pub fn warm_targets(&self, sites: &[SiteId], units: &[Id], emitted: &[Vec<i64>]) {
        Warmer::with(self, |warmer| {
            for (site, rows) in sites.iter().map(|&site| &self.sites[site]).zip(emitted).filter(|it| it.0.count > 0) {
                for old in units.iter().filter_map(|&unit| site.links.get(unit).only()) {
                    warmer.target(site, old);
                }
                let keys = &self.keys[site.keys];
                for row in rows.chunks(1 + site.width).filter(|_| keys.arity == site.width) {
                    keys.home_of(&row[1..]).into_iter().for_each(|new| warmer.target(site, new));
                }
            }
        });
    }
}
