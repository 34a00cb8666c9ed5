//! What the rounds so far have done, and the plan that it amounts to.

mod files;
mod net;
mod suspects;
mod writes;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use repair_store::Ranges;
use spec_lang::Spec;
use spec_lang::typed::PoolId;

pub use self::files::{Casualty, Move, file_named};
pub use self::net::{Record, Standing};
use self::suspects::suspects;
pub use self::suspects::{Concern, Suspicion, concerns, holder, violators};
pub use self::writes::{Write, in_words};
use crate::analysis::{Origin, Subject, Tuple, Violated};
use crate::planner::assets::Effects;
use crate::planner::consent::{Entry, Touched, Warrant};
use crate::planner::state::witness::{Leads, Seal};
use crate::planner::state::{ChoicePoint, Decision, Grounds};
use crate::query::Eval;
use crate::{Change, Confidence, Effect, Error, Explanation, FileState, Grade, Message, Plan, Shortage};

#[derive(Clone, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// One for each entry.
    pub records: Vec<Record>,
    /// What mends declare, and the losses of assets that the first model does not have; each with its entry's index.
    pub effects: Vec<(Effect, Option<Touched>, usize)>,
    pub moves: Vec<Move>,
    pub casualties: Vec<Casualty>,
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

    /// The effects that were noted on the way, unless their repairs were taken back.
    fn declared(&self) -> impl Iterator<Item = (&Effect, Option<&Touched>)> {
        self.effects.iter().filter(|it| self.counts(it.2)).map(|(effect, subject, _)| (effect, subject.as_ref()))
    }

    /// The changes that stand, each as grave and as doubtful as those merged into it; and the objections to them.
    /// `grades` has one for each entry, and `given` the violations of the image as it is.
    fn changes(&self, spec: &Spec, grades: &[Grade], given: &[Violated]) -> (Vec<Change>, Vec<Effect>) {
        let (mut changes, mut objections, mut objected) = (Vec::new(), Vec::new(), HashSet::default());
        for (index, (Entry { change, objection, .. }, record)) in self.entries.iter().zip(&self.records).enumerate() {
            let owner = if let Standing::Merged(heir) = record.standing { heir } else { index };
            let objection = objection.as_deref().filter(|_| self.counts(index));
            objections.extend(objection.filter(|_| grades[index] < Grade::Discard && objected.insert(owner)).cloned());
            let grade = if objection.is_some() { Grade::Discard } else { grades[index] };
            let was_given = || {
                let rows = given.iter().filter(|it| it.origin == record.origin).map(|it| &it.rows);
                rows.into_iter().any(|rows| rows.binary_search_by(|row| row.binding.cmp(&record.binding)).is_ok())
            };
            let follows = record.origin.is_external(spec) && !was_given();
            changes.push(Change { grade, follows, ..change.clone() });
        }
        for (index, record) in self.records.iter().enumerate() {
            let Standing::Merged(heir) = record.standing else { continue };
            let Ok([merged, heir]) = changes.get_disjoint_mut([index, heir]) else { continue };
            heir.grade = heir.grade.max(merged.grade);
            if merged.confidence < heir.confidence {
                heir.confidence = merged.confidence;
                heir.detail.iter_mut().zip(&merged.detail).for_each(|(own, it)| own.reason.clone_from(&it.reason));
            }
        }
        let mut standings = self.records.iter().map(|record| record.standing);
        changes.retain_mut(|change| {
            change.follows &= change.grade == Grade::Recompute && change.confidence > Confidence::Guess;
            match standings.next() {
                // It changes no field, but consent is asked for it.
                Some(Standing::Undoes) if change.grade == Grade::Discard => {
                    change.detail.iter_mut().for_each(|detail| detail.writes.clear());
                    true
                }
                standing => standing == Some(Standing::Stands),
            }
        });
        (changes, objections)
    }

    /// Fills in what a plan does. Only one that may be written has `effects`. `given` are the violations of the image
    /// as it is. Returns the grade and the confidence of each entry.
    pub fn tell(
        &self,
        spec: &Spec,
        given: &[Violated],
        effects: Option<Effects>,
        plan: &mut Plan,
    ) -> Vec<(Grade, Confidence)> {
        let (is_whole, effects) = (effects.is_some(), effects.unwrap_or_default());
        let mut grades = effects.grades;
        let subjects = self.declared().filter_map(|(_, subject)| subject).filter(|_| is_whole);
        grades.extend(subjects.map(|subject| (revived(subject), Grade::Discard)));
        let grades = Vec::from_iter(self.entries.iter().map(|Entry { change, touched, .. }| {
            touched.iter().filter_map(|subject| grades.get(&revived(subject)).copied()).fold(change.grade, Grade::max)
        }));
        let objections;
        (plan.changes, objections) = self.changes(spec, &grades, given);
        if is_whole {
            let altered: HashSet<_> = effects.alterations.iter().map(|effect| &effect.asset).collect();
            plan.effects = effects.list;
            plan.effects.retain(|effect| effect.grade == Grade::Discard || !altered.contains(&effect.asset));
            plan.effects.extend(self.declared().map(|(effect, _)| effect.clone()));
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
        let step = |(entry, grade): (&Entry, Grade)| {
            (if entry.objection.is_some() { Grade::Discard } else { grade }, entry.change.confidence)
        };
        self.entries.iter().zip(grades).map(step).collect()
    }
}

fn revived((source, tuple): &Touched) -> Subject<'_> {
    Subject { source: source.as_ref(), tuple: tuple.clone() }
}
