//! Tries moves on a copy of the image, and scores each by the whole spec.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{ConstId, Id, Table};

use super::moves::{Basis, Breadth, Move, Moves, Symptom};
use super::programs::Programs;
use super::scratch::Scratch;
use super::survey::{FRAGMENT, Fragment, ROW, Score, Survey};
use crate::Error;
use crate::analysis::Structure;
use crate::facts::hash;
use crate::model::{Model, Setting, SharedScans};
use crate::planner::state::Grounds;
use crate::query::{Cell, Evaluator};

/// What building a model costs however small the image is, in rows.
const MODEL: u64 = 1500;

/// It may close a cycle, which is worse than a null that only evades, and better than a fragment.
const SECOND_WAY: i64 = 2;

#[derive(Clone)]
pub struct Step {
    pub made: Move,
    pub old: i64,
    pub grounds: Grounds,
}

/// One step for each field that ends up changed, with its first place, its first value and its weakest grounds.
pub fn net(trail: &[Step]) -> Vec<Step> {
    let (mut steps, mut places) = (Vec::<Step>::new(), HashMap::default());
    for step in trail {
        let place = *places.entry(&step.made.cell).or_insert(steps.len());
        let Some(Step { made, grounds, .. }) = steps.get_mut(place) else {
            steps.push(step.clone());
            continue;
        };
        // Clearing a pointer decides nothing, but any other value that did not last was a mistake.
        *grounds = if made.is_null && !grounds.is_guess() || step.grounds == Grounds::Rebuilt {
            step.grounds
        } else {
            Grounds::Searched
        };
        *made = Move { fault: made.fault.clone(), ..step.made.clone() };
    }
    steps.retain(|step| step.old != step.made.value);
    steps
}

/// A move, and the state that it leads to.
pub struct Rated {
    pub tried: Move,
    pub score: Score,
    pub bits: u32,
    pub after: Survey,
    /// Whether that state is consistent. It stays known when the survey is dropped.
    is_final: bool,
    pub grounds: Grounds,
}

pub struct Search<'a> {
    pub setting: Setting<'a>,
    pub structure: &'a Structure,
    pub consts: &'a Table<ConstId, Option<i64>>,
    pub bytes: Scratch<'a>,
    pub trail: Vec<Step>,
    /// The states that this try has been in, and will not go back to.
    pub seen: HashSet<u64>,
    /// Symptoms for which no move was sure. They wait until the others have had their turn.
    pub deferred: HashSet<u64>,
    /// Fields that have the only value that will do.
    pub forced: Vec<Cell>,
    /// The writes that this try must do without.
    pub banned: Vec<(Cell, i64)>,
    /// The rows examined so far, and the budget.
    pub work: u64,
    pub limit: u64,
    pub random: fastrand::Rng,
    pub is_retry: bool,
    /// Whether a model costs so much that few can be built.
    pub is_large: bool,
}

/// Where a symptom is in its survey.
#[derive(Clone, Copy)]
pub enum SymptomId {
    Fault(usize),
    Fragment(usize),
    Vote(usize),
    Gap(usize, usize),
}

impl SymptomId {
    pub fn among(self, survey: &Survey) -> Symptom<'_> {
        match self {
            Self::Fault(index) => Symptom::Fault(&survey.faults[index]),
            Self::Fragment(index) => Symptom::Fragment(&survey.fragments[index]),
            Self::Vote(index) => Symptom::Vote(&survey.votes[index]),
            Self::Gap(first, next) => Symptom::Gap(&survey.fragments[first], &survey.fragments[next]),
        }
    }

    /// The same in every state.
    pub fn name(self, survey: &Survey) -> u64 {
        let (test, binding) = match self.among(survey) {
            Symptom::Fault(fault)
            | Symptom::Fragment(Fragment { fault, .. })
            | Symptom::Gap(_, Fragment { fault, .. }) => (fault.test, &fault.row.binding),
            Symptom::Vote(vote) => (Some(vote.test), &vote.binding),
        };
        hash([test.map_or(-1, |test| test as i64)].into_iter().chain(binding.iter().copied()))
    }
}

impl<'a> Search<'a> {
    pub fn new(model: &'a Model, bytes: Scratch<'a>) -> Self {
        Self {
            setting: model.setting,
            structure: model.analysis.structure(model.spec),
            consts: &model.consts,
            bytes,
            trail: Vec::new(),
            seen: HashSet::default(),
            deferred: HashSet::default(),
            forced: Vec::new(),
            banned: Vec::new(),
            work: 0,
            limit: u64::MAX,
            // The same image always gets the same plan.
            random: fastrand::Rng::with_seed(0),
            is_retry: false,
            is_large: false,
        }
    }

    fn model<'m>(setting: Setting<'m>, bytes: &'m Scratch) -> Model<'m> {
        let mut model = Model::new(setting, bytes.memory());
        model.is_trial = true;
        model
    }

    /// `None` if the bytes cannot be checked.
    pub fn survey(&mut self) -> Result<Option<Survey>, Error> {
        let mut model = Self::model(self.setting, &self.bytes);
        model.facts.consts = self.consts.clone();
        let filled = model.meter.renew().and_then(|()| model.fill(false, &mut SharedScans::default()));
        let survey = filled.and_then(|()| Survey::of(Programs { model: &model, structure: self.structure }));
        self.work += MODEL + model.meter.spent();
        match survey {
            Err(error) if error.is_about_the_bytes() => Ok(None),
            survey => Ok(Some(Survey { facts: model.facts, ..survey? })),
        }
    }

    pub fn moves(&mut self, now: &mut Survey, place: SymptomId, breadth: Breadth) -> Result<Vec<Move>, Error> {
        self.ask(now, |programs, now| {
            Moves::of(programs, Evaluator::new(programs.model).plain(), now, place.among(now), breadth)
        })
    }

    /// Asks about the model of a survey. A question that the bytes do not allow has no answers.
    pub fn ask<T: Default>(
        &mut self,
        now: &mut Survey,
        question: impl FnOnce(Programs, &Survey) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut model = Self::model(self.setting, &self.bytes);
        model.facts = std::mem::take(&mut now.facts);
        let answers = question(Programs { model: &model, structure: self.structure }, now);
        self.work += MODEL + model.meter.spent() / 2;
        now.facts = model.facts;
        answers.or_else(|error| if error.is_about_the_bytes() { Ok(T::default()) } else { Err(error) })
    }

    fn write(&mut self, cell: &Cell, value: i64) -> Result<(), Error> {
        self.bytes.write(cell, value)
    }

    pub fn make(&mut self, made: Move, grounds: Grounds) -> Result<(), Error> {
        let old = made.cell.read(self.bytes.memory())?;
        self.write(&made.cell, made.value)?;
        self.trail.push(Step { made, old, grounds });
        Ok(())
    }

    pub fn undo_to(&mut self, len: usize) -> Result<(), Error> {
        self.trail.split_off(len).iter().rev().try_for_each(|step| self.write(&step.made.cell, step.old))
    }

    /// The same for the same bytes.
    pub fn state(&self) -> u64 {
        let of = |cell: &Cell, value| hash([cell.bytes().start as i64, cell.field.index() as i64, value].into_iter());
        self.trail.iter().fold(0, |all, Step { made, old, .. }| all ^ of(&made.cell, *old) ^ of(&made.cell, made.value))
    }

    /// Whether it points a pointer at something, though no row names that.
    pub fn is_blind(&self, tried: &Move) -> bool {
        tried.basis > Basis::Named && !tried.is_null && self.setting.spec.fields[tried.cell.field].is_ref
    }

    /// The best first. Outside a dive, the others may lack their surveys.
    pub fn rate(&mut self, now: &Survey, moves: Vec<Move>, is_dive: bool) -> Result<Vec<Rated>, Error> {
        let (mut rated, mut considered) = (Vec::<Rated>::new(), Vec::new());
        for mut tried in moves {
            if self.banned.iter().any(|(cell, value)| (cell, *value) == (&tried.cell, tried.value)) {
                continue;
            }
            let has_answer =
                rated.first().is_some_and(|best| best.score.errors < 0 && best.tried.basis <= Basis::Named);
            if self.is_large && has_answer && tried.basis >= Basis::Arbitrary {
                considered.extend(self.consider(&tried, || Err("was not tried, since a likelier value helps"))?);
                continue;
            }
            let bits = tried.cell.bits_between(tried.cell.read(self.bytes.memory())?, tried.value);
            self.make(tried.clone(), Grounds::Searched)?;
            let after = if self.work >= self.limit {
                Err("was not tried, since the budget ran out")
            } else if self.forced.contains(&tried.cell) {
                Err("changes a field that can have only one value")
            } else if self.seen.contains(&self.state()) {
                Err("leads back to an earlier state")
            } else {
                self.survey()?.ok_or("leaves bytes that cannot be checked")
            };
            self.undo_to(self.trail.len() - 1)?;
            let after = match after {
                Ok(after) => after,
                Err(why) => {
                    considered.extend(self.consider(&tried, || Err(why))?);
                    continue;
                }
            };
            let mut score = now.score(self.setting.spec, self.structure, &after, &[tried.value]);
            // A mark that the votes blame too is no way round the constraint, but the cause of both.
            if tried.basis == Basis::Evasion && !tried.is_null && score.dissent < 0 {
                tried.basis = Basis::Plausible;
            }
            if tried.basis > Basis::Leading && !self.structure.names_members() {
                // Members that nothing asks for are no gain, unless something shows the way to them.
                score.errors += ROW * std::mem::take(&mut score.revealed);
                score.lost = score.lost.max(0);
            }
            if self.is_blind(&tried) && score.lost >= 0 && !(is_dive && tried.basis == Basis::Arbitrary) {
                // Many pointers would make the row true, and whether a fragment fits shows only once it is reached.
                score.errors += ROW + FRAGMENT * now.fragments.len().saturating_sub(after.fragments.len()) as i64;
            }
            score.errors += i64::from(tried.basis == Basis::Evasion) + SECOND_WAY * i64::from(tried.is_second_way);
            considered.extend(self.consider(&tried, || Ok(score.criteria(tried.basis as i64, bits)))?);
            let place = rated.partition_point(|it| (it.score, it.tried.basis, it.bits) <= (score, tried.basis, bits));
            rated.insert(
                place,
                Rated { tried, score, bits, is_final: after.is_consistent(), after, grounds: Grounds::Tied },
            );
            rated.iter_mut().skip(1).filter(|_| !is_dive && !self.is_retry).for_each(|it| it.after = Survey::default());
        }
        let considered = self.setting.options.explain.then(|| Rc::from(considered));
        rated.iter_mut().for_each(|it| it.tried.considered.clone_from(&considered));
        let merit = |Rated { score, is_final, .. }: &Rated| {
            (
                *is_final,
                score.errors,
                score.lost.signum(),
                score.revealed,
                if score.lost == 0 { (score.dissent, score.stale) } else { (0, 0) },
            )
        };
        let ties = rated.iter().take_while(|it| merit(it) == merit(&rated[0])).count();
        if self.is_retry && ties > 1 {
            rated.swap(0, self.random.usize(..ties));
        }
        if let (1, Some(best)) = (ties, rated.first_mut()) {
            let is_clear = best.score.errors < 0 || best.is_final;
            best.grounds = match best.tried.basis {
                Basis::Arbitrary | Basis::Evasion => Grounds::Searched,
                Basis::Leading if !self.structure.names_members() => Grounds::Searched,
                _ if is_clear && best.bits == 1 => Grounds::OneBit,
                _ if is_clear => Grounds::Only,
                _ => Grounds::Searched,
            };
        }
        Ok(rated)
    }

    /// The rarest kinds first: one field that many rows read shows most plainly in the one row that speaks of it.
    pub fn symptoms(&mut self, now: &Survey, votes: usize) -> Vec<SymptomId> {
        let mut counts = HashMap::<_, usize>::default();
        now.faults.iter().for_each(|fault| *counts.entry((fault.origin, fault.test)).or_default() += 1);
        let mut faults = Vec::from_iter(0..now.faults.len());
        self.random.shuffle(&mut faults);
        faults.sort_by_key(|&index| counts[&(now.faults[index].origin, now.faults[index].test)]);
        let (missing, astray): (Vec<_>, Vec<_>) =
            (0..now.fragments.len()).partition(|&it| now.fragments[it].is_missing);
        let (hidden, shown): (Vec<_>, Vec<_>) =
            faults.into_iter().partition(|&it| now.faults[it].is_hidden(self.setting.spec, &now.facts));
        let mut places =
            Vec::from_iter(astray.into_iter().map(SymptomId::Fragment).chain(shown.into_iter().map(SymptomId::Fault)));
        let (mut hidden, mut missing) = (
            Vec::from_iter(hidden.into_iter().map(SymptomId::Fault)),
            Vec::from_iter(missing.into_iter().map(SymptomId::Fragment)),
        );
        let dissenters = (0..now.votes.len()).filter(|&it| now.votes[it].dissents && missing.is_empty());
        let mut dissenters = Vec::from_iter(dissenters.map(SymptomId::Vote));
        self.random.shuffle(&mut dissenters);
        if self.is_retry {
            std::mem::swap(&mut hidden, &mut missing);
        }
        places.extend(hidden.into_iter().chain(missing).chain(dissenters.into_iter().take(votes)));
        places
    }
}
