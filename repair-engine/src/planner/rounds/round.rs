//! One round: repairs every violation of the earliest stage that can be repaired, one after another.

use spec_lang::Spec;
use spec_lang::typed::{Constraint, Demand, Moment};

use crate::analysis::{Env, Origin, Row, Subject, Tuple, Violated};
use crate::check::Checked;
use crate::planner::candidates::Repair;
use crate::planner::candidates::{from_copies, keep_in_step};
use crate::planner::history::History;
use crate::planner::ranking::{Basis, Candidate, Choice, Memo, Taboo};
use crate::planner::search::{self, Diagnosis};
use crate::planner::state::witness::checksum_of;
use crate::planner::state::{ChoicePoint, Grounds, State};
use crate::query::Writer;
use crate::{Error, Grade, Options, Severity};

const MOST_ROUNDS_STUCK: usize = 8;
const ROWS_FOR_A_QUESTION: u64 = 64;
/// What the rounds may still ask after a search has failed: about a quarter of a second's worth, and more for each row
/// that is violated.
const QUESTIONS: u64 = 250_000;
const QUESTIONS_FOR_A_ROW: u64 = 100;

/// The external constraints that dictate a single value, each as if it were violated.
pub fn totals(spec: &Spec) -> Vec<Violated> {
    let is_total = |it: &Constraint| {
        !it.is_draft
            && matches!((&it.demand, it.moment), (Demand::Equals { .. }, Moment::Check))
            && it.query.bound().next().is_none()
    };
    let violated = |(id, it): (_, &Constraint)| Violated {
        origin: Origin::Constraint(id),
        rows: vec![Row { binding: Tuple::new(), reached: it.query.clauses.len() }],
    };
    spec.constraints.iter().filter(|(_, it)| is_total(it)).map(violated).collect()
}

pub struct Round<'r, 'a, 'o, 'm> {
    pub state: State<'a, 'o, 'm>,
    pub history: &'r mut History,
    pub options: &'a Options,
    pub writer: Writer,
    /// Whether repairs may have changed the model, so that later stages must wait for the next check.
    pub is_stale: bool,
}

impl<'r, 'a, 'o, 'm> Round<'r, 'a, 'o, 'm> {
    pub fn new(mut state: State<'a, 'o, 'm>, history: &'r mut History) -> Self {
        state.inquiry.dared.clone_from(&history.reversed);
        state.inquiry.rows = history.fold_rows;
        state.budget.set(history.budget);
        Self { options: state.model.setting.options, state, history, writer: Writer::default(), is_stale: false }
    }

    /// Returns whether anything was written. `totals` are those that [`totals`] gives.
    pub fn run(&mut self, checked: &'a Checked<'a>, totals: &'a [Violated]) -> Result<bool, Error> {
        let (spec, before) = (self.state.spec, self.history.entries.len());
        let (mut passed_over, mut declared, mut has_dictated) = (false, 0, false);
        for violated in checked.violated.iter().filter(|violated| violated.origin.is_repaired(spec)) {
            // The constraints of one declared stage do not wait for each other.
            let number = violated.origin.constraint(spec).map_or(0, |constraint| constraint.stage);
            if self.is_stale && (number == 0 || number != declared) {
                break;
            }
            declared = number;
            // External constraints depend on nothing that follows them, so one round takes them all.
            if violated.origin.is_external(spec) {
                self.repair_each(violated)?;
                (self.is_stale, has_dictated) = (false, self.history.entries.len() > before);
                continue;
            }
            for (row, ops) in from_copies(&mut self.state, checked, violated)? {
                let env = self.state.evaluator.plain().bind(violated.origin.query(spec), row)?;
                let subjects: Vec<_> = Subject::of(violated.origin.query(spec), &env).into_iter().collect();
                let (fingerprints, _) =
                    self.state.tentatively(|state| state.replay(&ops).and_then(|()| state.fingerprints(&ops)))?;
                if !fingerprints.iter().any(|state| self.history.left.contains(state)) {
                    self.keep(
                        violated.origin,
                        row,
                        Repair { ops, subjects, grounds: Grounds::Copy, ..Repair::default() },
                    )?;
                }
            }
            if !self.is_stale || declared > 0 {
                self.repair_each(violated)?;
            }
            // A later repair may clear the way for a stage that is stuck, but not for ever.
            if self.history.entries.len() == before && violated.origin.severity(spec) > Severity::Note && !passed_over {
                passed_over = true;
                self.history.rounds_stuck += 1;
                if self.history.rounds_stuck > MOST_ROUNDS_STUCK {
                    break;
                }
            }
        }
        // They often sum up what was just written, which would otherwise take a check of its own to notice.
        if has_dictated && !self.is_stale && checked.is_complete {
            totals.iter().try_for_each(|total| self.repair_each(total))?;
        }
        if self.history.entries.len() > before {
            keep_in_step(&mut self.state, checked)?;
        }
        Ok(self.history.entries.len() > before)
    }

    /// Keeps the writes that a search finds. Returns whether there were any.
    pub fn search(&mut self, checked: &Checked) -> Result<bool, Error> {
        let is_doubting = self.history.doubted.is_some();
        let applies = self.history.budget.is_none() && search::applies(checked, is_doubting);
        if !applies && (!is_doubting || self.history.budget.is_some()) {
            return Ok(false);
        }
        let rows = checked.violated.iter().map(|it| it.rows.len() as u64).sum::<u64>();
        // A later attempt reverses a decision of the rounds, and would only repeat a search that has failed.
        let is_first = self.history.reversed.is_empty();
        self.history.budget = Some((QUESTIONS + QUESTIONS_FOR_A_ROW * rows) / if is_first { 1 } else { 8 });
        self.state.budget.set(self.history.budget);
        let found = if applies && is_first { search::diagnose(&checked.model)? } else { Vec::new() };
        let any = found.iter().any(|it| it.store.is_some());
        for Diagnosis { origin, row, store, grounds, considered } in found {
            self.state.model.meter.renew()?;
            self.open_explanation(origin);
            considered.iter().for_each(|candidate| self.state.note_candidate(|| candidate.clone()));
            self.explain(origin, &row, store.as_ref().map(std::slice::from_ref))?;
            let Some(store) = store else { continue };
            let query = origin.query(self.state.spec);
            let subjects = Vec::from_iter(Subject::of(query, &Env::of(query.bound(), &row.binding)));
            self.keep(origin, &row, Repair { ops: vec![store], subjects, grounds, ..Repair::default() })?;
        }
        Ok(any)
    }

    pub fn repair_each(&mut self, violated: &'a Violated) -> Result<(), Error> {
        let (origin, mut memo) = (violated.origin, Memo::of(self.state.model, violated.origin));
        let scripted = origin.constraint(self.state.spec).filter(|it| !it.mends.is_empty());
        let is_doubted = self.history.doubted.as_ref().is_some_and(|doubted| doubted.contains(&origin));
        for row in &violated.rows {
            self.state.spend(self.state.model.meter.spent() / ROWS_FOR_A_QUESTION);
            self.state.model.meter.renew()?;
            self.state.pools.ran_dry = None;
            self.open_explanation(origin);
            let mut found = None;
            if let Some(constraint) = scripted {
                found = self.state.first_mend(origin, (constraint, is_doubted), row, &self.history.reversed)?;
            }
            let mut is_short = found.as_ref().is_none_or(|repair| repair.declared == Some(Grade::Discard));
            if found.is_none() && (scripted.is_none() || is_doubted) {
                if self.state.is_spent() && !origin.is_external(self.state.spec) {
                    break;
                }
                let taboo = Taboo { left: &self.history.left, reversed: &self.history.reversed };
                let mut choice = Choice::new(&mut self.state, taboo, &mut memo, origin, row)?;
                if choice.is_resolved()? {
                    continue;
                }
                let best = choice.best()?;
                is_short = best.as_ref().is_none_or(|best| best.cost.basis >= Basis::Evasion);
                // Against a script's silence, only a repair counts that the constraint dictates and that loses nothing.
                let is_plain =
                    |it: &Candidate| it.cost.basis <= Basis::Exact && it.cost.gone == 0 && it.repair.harms.is_empty();
                found = best.filter(|best| !is_doubted || is_plain(best)).map(|best| best.repair);
                found.iter_mut().filter(|_| is_doubted).for_each(|repair| repair.grounds = Grounds::Unscripted);
            }
            if let Some(pool) = self.state.pools.ran_dry.filter(|_| is_short) {
                *self.history.shortages.entry(pool).or_default() += 1;
            }
            self.explain(origin, row, found.as_ref().map(|repair| repair.ops.as_slice()))?;
            found.map_or(Ok(()), |repair| self.keep(origin, row, repair))?;
        }
        self.history.unsolved.extend(memo.lacks_solver.then(|| origin.name(self.state.spec).to_owned()));
        self.history.budget = self.state.budget.get();
        self.close_inquiry();
        Ok(())
    }

    /// Undoes the damage that a constraint's failed checksums explain, if it is about checksums. `is_alone` says
    /// that no other constraint is violated.
    pub fn consult_checksums(&mut self, Violated { origin, rows }: &'a Violated, is_alone: bool) -> Result<(), Error> {
        let (constraint, checksum) = (origin.constraint(self.state.spec), checksum_of(self.state.model, *origin));
        let Some((constraint, checksum)) = constraint.zip(checksum) else { return Ok(()) };
        self.state.inquiry.refuses = constraint.refuse;
        for row in rows {
            self.state.model.meter.renew()?;
            if self.state.has_given_up_on_checksums() {
                break;
            }
            let Some(env) = self.state.still_violating(constraint, row)? else { continue };
            let mut found = self.state.attempt(|state| state.solve(checksum, &env))?;
            if found.is_none() && !is_alone && !constraint.refuse {
                found = self.state.follow_lead(&mut self.history.leads.borrow_mut(), (*origin, row), checksum, &env)?;
            }
            if let Some(ops) = found.filter(|ops| !ops.is_empty()) {
                self.keep(*origin, row, Repair { ops, ..Repair::default() })?;
            }
        }
        self.close_inquiry();
        Ok(())
    }

    fn close_inquiry(&mut self) {
        let inquiry = &mut self.state.inquiry;
        self.history.choice_points.extend(inquiry.leads.drain(..).map(ChoicePoint::Lead));
        self.history.choice_points.extend(inquiry.hints.drain(..).map(ChoicePoint::Hint));
        self.history.seals.append(&mut inquiry.unexplained);
        self.history.fold_rows = inquiry.rows;
        (inquiry.misses, inquiry.refuses) = ((0, 0), false);
    }
}
