//! What the rounds so far have done, and the plan that it amounts to.

mod suspects;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::PoolId;

use self::suspects::suspects;
pub use self::suspects::{Concern, Suspicion, concerns, violators};
use crate::analysis::{Origin, Subject, Tuple};
use crate::planner::assets::Effects;
use crate::planner::consent::{Entry, Touched, Warrant};
use crate::planner::state::witness::{Leads, Seal};
use crate::planner::state::{ChoicePoint, Decision, Grounds};
use crate::query::Eval;
use crate::ranges::Ranges;
use crate::{Change, Effect, Error, Explanation, FileState, Grade, Message, Plan, Shortage};

#[derive(Clone, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// What mends declare, and the losses of assets that the first model does not have.
    pub effects: Vec<(Effect, Option<Touched>)>,
    pub more_rescues: usize,
    pub suspicions: Vec<Suspicion>,
    /// The id of a file, the index of a change that guesses or gives up some of it, and what that makes of it.
    pub marks: Vec<(i64, usize, FileState)>,
    /// For each pool, how many repairs it could not supply.
    pub shortages: BTreeMap<PoolId, usize>,
    /// The constraints that only a solver could have repaired.
    pub unsolved: BTreeSet<String>,
    /// States that fields have been in, and that no store may bring back.
    pub left: HashSet<u64>,
    pub described: HashMap<Origin, usize>,
    pub explanations: Vec<Explanation>,
    pub explained: HashMap<Origin, usize>,
    pub rounds_stuck: usize,
    /// What is left of [`State::budget`](super::state::State::budget).
    pub budget: Option<u64>,
    /// The bytes that were copied to another place.
    pub copied: Vec<Range<u64>>,
    pub advice: BTreeSet<Message>,
    /// The choices that this plan must take the other way, and those that a later one could.
    pub reversed: Vec<Decision>,
    pub choice_points: Vec<ChoicePoint>,
    /// After the scripts have failed: the constraints whose mends must compete with derived repairs.
    pub doubted: Option<Vec<Origin>>,
    /// The rows whose checksums still failed when the rounds began.
    pub unexplained: HashSet<(Origin, Tuple)>,
    /// How many repairs only rewrite such a checksum. Any hint spares those, so they must not count in its favour.
    pub resealed: usize,
    pub seals: Vec<Seal>,
    /// The rows that it took to ask folds as witnesses.
    pub fold_rows: u64,
    pub leads: Rc<RefCell<Leads>>,
}

impl History {
    /// A checksum that matches again, and was not rewritten, proves the repairs under it.
    pub fn prove(&mut self, after: Eval) -> Result<(), Error> {
        let mut proven = Vec::new();
        for seal in &self.seals {
            proven.extend(seal.matches_again(after)?.then_some(&seal.covers).into_iter().flatten().cloned());
        }
        let (proven, (confidence, reason)) = (Ranges::from_iter(proven), Grounds::Checksum.in_words());
        for Entry { change, writes, review, objection, .. } in &mut self.entries {
            if !writes.is_empty() && writes.iter().all(|bytes| proven.covers(bytes)) {
                (review.warrant, *objection) = (Warrant::Shown, None);
                change.confidence = confidence;
                change.detail.iter_mut().for_each(|detail| detail.reason = reason.to_owned().into());
            }
        }
        Ok(())
    }

    /// Fills in what a plan does. Only one that may be written has `effects`.
    pub fn tell(&self, spec: &Spec, effects: Option<Effects>, plan: &mut Plan) {
        let (is_whole, effects) = (effects.is_some(), effects.unwrap_or_default());
        let mut grades = effects.grades;
        let subjects = self.effects.iter().filter_map(|(_, subject)| subject.as_ref()).filter(|_| is_whole);
        grades.extend(subjects.map(|subject| (revived(subject), Grade::Discard)));
        let mut objections = Vec::new();
        for Entry { change, touched, objection, .. } in &self.entries {
            let effects = touched.iter().filter_map(|subject| grades.get(&revived(subject)).copied());
            let grade = effects.fold(change.grade, Grade::max);
            objections.extend(objection.as_deref().filter(|_| grade < Grade::Discard).cloned());
            plan.changes
                .push(Change { grade: if objection.is_some() { Grade::Discard } else { grade }, ..change.clone() });
        }
        if is_whole {
            let altered: HashSet<_> = effects.alterations.iter().map(|effect| &effect.asset).collect();
            plan.effects = effects.list;
            plan.effects.retain(|effect| effect.grade == Grade::Discard || !altered.contains(&effect.asset));
            plan.effects.extend(self.effects.iter().map(|(effect, _)| effect.clone()));
            plan.effects.extend(effects.alterations.iter().cloned().chain(objections));
            plan.effects.sort_by_key(|effect| Reverse(effect.grade));
            plan.more_rescues = effects.more_rescues + self.more_rescues;
            (plan.suspects, plan.more_suspects) = suspects(self, &plan.effects);
        } else {
            plan.needs_solver = self.unsolved.iter().cloned().collect();
        }
        plan.explanations.clone_from(&self.explanations);
        let shortage = |(&pool, &missing)| Shortage { pool: spec.pools[pool].description.clone(), missing };
        plan.shortages = self.shortages.iter().map(shortage).collect();
    }
}

fn revived((source, tuple): &Touched) -> Subject<'_> {
    Subject { source: source.as_ref(), tuple: tuple.clone() }
}
