//! The kept model, and the answers that programs get from it.

use foldhash::HashMap;
use spec_lang::typed::{Id as _, RelationId, Table, WalkId};

use super::bag::Spill;
use super::keys::{Keys, Shape};
use super::links::Site;
use super::members::Members;
use super::ranks::Ranks;
use super::slots::Id;
use super::tally::Tally;
use super::trails::Trails;
use super::watch::{Pending, Watch};
use crate::Error;
use crate::lower::tracked::Space;
use crate::machine::kept::{EachRow, Kept};
use crate::program::{Listing, NO_NODE, Question};

/// A place in [`Store::keys`].
pub type KeysId = usize;
/// A place in [`Store::sites`].
pub type SiteId = usize;
/// A place in [`Store::pending`], and among the ledger's jobs.
pub type JobId = usize;

#[derive(Default)]
pub struct Store {
    pub keys: Vec<Keys>,
    pub spill: Spill,
    /// The spec's relations, then the ranges whose bounds are stored.
    pub tables: Table<RelationId, Members>,
    pub recursions: Vec<Recursion>,
    /// Recursions that ranks cannot keep, because a derivation may rest on several members.
    pub tangles: Vec<Vec<RelationId>>,
    /// Whether the tangle at hand has lost all that was in doubt, and now only grows.
    pub is_rederiving: bool,
    pub tallies: Vec<Tally>,
    pub trails: Table<WalkId, Trails>,
    pub sites: Vec<Site>,
    /// Of all sites together.
    pub links: usize,
    pub watches: HashMap<Space, Vec<Watch>>,
    /// Indexes whose readers are yet to be marked.
    pub announced: Vec<(SiteId, Id)>,
    pub pending: Vec<Pending>,
    /// Units that have read under a key so large that it may have wrapped. Every update runs them.
    pub restless: Vec<(JobId, Id)>,
    /// For each rule and constraint that is counted, how many units have a row that violates it.
    pub flaws: Vec<usize>,
}

/// Tables that are derived from each other.
#[derive(Default)]
pub struct Recursion {
    pub ranks: Ranks,
    pub tables: Vec<RelationId>,
    /// For each table, the sites through which its members derive others, with the table of those.
    pub outgoing: Vec<Vec<(SiteId, usize)>>,
    pub jobs: Vec<JobId>,
}

impl Store {
    /// Records of one size share their ids, so that a pointer is hashed in one place.
    pub fn keys_for(&mut self, columns: &[Shape]) -> KeysId {
        let is_shared = |keys: &Keys| keys.arity == 1 && keys.shape().is_record && [keys.shape()] == columns;
        self.keys.iter().position(is_shared).unwrap_or_else(|| {
            self.keys.push(Keys::new(columns));
            self.keys.len() - 1
        })
    }

    /// Gives back what one large update has needed.
    pub fn trim(&mut self) {
        self.announced.shrink_to_fit();
        self.pending.iter_mut().for_each(|pending| pending.units.shrink_to_fit());
        self.recursions.iter_mut().for_each(|recursion| recursion.ranks.trim());
        self.tallies.iter_mut().for_each(|tally| tally.touched.shrink_to_fit());
        (0..self.tables.len()).for_each(|index| self.tables[RelationId::new(index)].touched.shrink_to_fit());
        (0..self.trails.len()).for_each(|index| self.trails[WalkId::new(index)].touched.shrink_to_fit());
    }

    pub fn heap_size(&self) -> usize {
        let parts = (self.keys.iter().map(Keys::heap_size))
            .chain(self.tables.iter().map(|(_, table)| table.heap_size()))
            .chain(self.recursions.iter().map(|recursion| recursion.ranks.heap_size()))
            .chain(self.tallies.iter().map(Tally::heap_size))
            .chain(self.trails.iter().map(|(_, trails)| trails.heap_size()))
            .chain(self.sites.iter().map(Site::heap_size));
        self.spill.heap_size() + parts.sum::<usize>()
    }
}

/// What one run of a job sees.
pub struct View<'a> {
    pub store: &'a Store,
    /// Rows of `width` values.
    pub units: &'a [i64],
    pub width: usize,
}

impl Kept for View<'_> {
    fn answer(&self, question: Question, operands: &[i64]) -> i64 {
        let store = self.store;
        match question {
            Question::Contains(relation) => store.contains(relation, operands).into(),
            Question::Len(relation) => store.tables[relation].len as i64,
            Question::Total(tally) => store.total(tally, operands[0]).unwrap_or(0),
            Question::HasTotal(tally) => store.total(tally, operands[0]).is_some().into(),
            Question::Walk(walk, fact) => store.walk_fact(walk, fact, operands[0]).unwrap_or(NO_NODE),
        }
    }

    fn list(&self, listing: Listing, key: &[i64], each: EachRow) -> Result<(), Error> {
        match listing {
            Listing::Units => self.units.chunks(self.width).try_for_each(each),
            Listing::Tuples(relation, columns) => self.store.list_tuples(relation, columns, key, each),
            Listing::Trail(walk) => self.store.list_trail(walk, key[0], each),
        }
    }
}
