//! What the rounds so far have done, and the plan that it amounts to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{PoolId, Source};

use super::census::{disjoint, overlap};
use super::effects::Effects;
use super::grounds::Grounds;
use super::lookahead::{Fork, Turn};
use super::suspects::{Suspicion, suspects};
use super::witness::Seal;
use crate::analysis::Subject;
use crate::check::Origin;
use crate::model::Tuple;
use crate::probe::Eval;
use crate::{Change, Effect, Error, Grade, Plan, Shortage};

/// A subject that outlives its round.
pub type Touched = (Option<Source>, Tuple);

#[derive(Clone)]
pub struct Entry {
    pub change: Change,
    pub touched: Vec<Touched>,
    /// The bytes that it wrote, if there is a seal that might prove them.
    pub writes: Vec<Range<u64>>,
}

#[derive(Clone, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// What mends declare, and the losses of assets that the first model does not have.
    pub effects: Vec<(Effect, Option<Touched>)>,
    pub more_rescues: usize,
    pub suspicions: Vec<Suspicion>,
    /// For each pool, how many repairs it could not supply.
    pub shortages: BTreeMap<PoolId, usize>,
    /// The constraints that only a solver could have repaired.
    pub unsolved: BTreeSet<String>,
    /// States that fields have been in, and that no store may bring back.
    pub left: HashSet<u64>,
    pub described: HashMap<Origin, usize>,
    pub rounds_stuck: usize,
    /// How many changes of the rounds were to anything but derived data.
    pub repairs: usize,
    /// The choices that this plan must take the other way, and those that a later one could.
    pub turned: Vec<Turn>,
    pub forks: Vec<Fork>,
    /// The rows whose checksums still failed when the rounds began.
    pub unexplained: HashSet<(Origin, Tuple)>,
    pub seals: Vec<Seal>,
}

impl History {
    /// A checksum that matches again, and was not rewritten, proves the repairs under it.
    pub fn prove(&mut self, after: Eval) -> Result<(), Error> {
        let mut proven = Vec::new();
        for seal in &self.seals {
            proven.extend(seal.matches_again(after)?.then_some(&seal.covers).into_iter().flatten().cloned());
        }
        proven.sort_by_key(|bytes| bytes.start);
        let (proven, (confidence, reason)) = (disjoint(&proven), Grounds::Checksum.in_words());
        for Entry { change, writes, .. } in self.entries.iter_mut().filter(|entry| !entry.writes.is_empty()) {
            if writes.iter().all(|bytes| overlap(&proven, bytes) == bytes.end - bytes.start) {
                change.confidence = confidence;
                change.detail.iter_mut().for_each(|detail| detail.reason = reason.to_owned().into());
            }
        }
        Ok(())
    }

    /// Fills in what a plan does. Only one that ends consistent has `effects`.
    pub fn tell(&self, spec: &Spec, effects: Option<Effects>, plan: &mut Plan) {
        let mut grades = HashMap::default();
        if let Some(effects) = effects {
            (grades, plan.effects, plan.more_rescues) = (effects.grades, effects.list, effects.more_rescues);
            for (effect, subject) in &self.effects {
                grades.extend(subject.iter().map(|subject| (revived(subject), Grade::Discard)));
                plan.effects.push(effect.clone());
            }
            plan.more_rescues += self.more_rescues;
            plan.effects.sort_by_key(|effect| Reverse(effect.grade));
            (plan.suspects, plan.more_suspects) = suspects(self, &plan.effects);
        } else {
            plan.needs_solver = self.unsolved.iter().cloned().collect();
        }
        let graded = |Entry { change, touched, .. }: &Entry| {
            let effects = touched.iter().filter_map(|subject| grades.get(&revived(subject)).copied());
            Change { grade: effects.fold(change.grade, Grade::max), ..change.clone() }
        };
        plan.changes = self.entries.iter().map(graded).collect();
        let shortage = |(&pool, &missing)| Shortage { pool: spec.pools[pool].description.clone(), missing };
        plan.shortages = self.shortages.iter().map(shortage).collect();
    }
}

fn revived((source, tuple): &Touched) -> Subject<'_> {
    Subject { source: source.as_ref(), tuple: tuple.clone() }
}
