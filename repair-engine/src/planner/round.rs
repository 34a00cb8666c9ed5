//! One round: repairs every violation of the earliest stage that can be repaired, one after another.

use spec_lang::Spec;
use spec_lang::typed::{Constraint, Demand, Moment};

use super::bench::Bench;
use super::choose::{Choice, Stage};
use super::grounds::Grounds;
use super::history::History;
use super::lookahead::Fork;
use super::mirrors::{from_copies, keep_in_step};
use super::recording::Repair;
use super::score::Basis;
use super::witness::checksum_of;
use crate::analysis::Subject;
use crate::check::{Checked, Origin, Row, Violated};
use crate::explain::Writer;
use crate::model::Tuple;
use crate::{Error, Grade, Options, Severity};

const MOST_ROUNDS_STUCK: usize = 8;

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
    pub bench: Bench<'a, 'o, 'm>,
    pub history: &'r mut History,
    pub options: &'r Options,
    pub writer: Writer,
    /// Whether repairs may have changed the model, so that later stages must wait for the next check.
    pub is_stale: bool,
}

impl<'r, 'a, 'o, 'm> Round<'r, 'a, 'o, 'm> {
    pub fn new(mut bench: Bench<'a, 'o, 'm>, history: &'r mut History, options: &'r Options) -> Self {
        bench.inquiry.dared.clone_from(&history.turned);
        Self { bench, history, options, writer: Writer::default(), is_stale: false }
    }

    /// Returns whether anything was written. `totals` are those that [`totals`] gives.
    pub fn run(&mut self, checked: &'a Checked<'a>, totals: &'a [Violated]) -> Result<bool, Error> {
        let (spec, before) = (self.bench.spec, self.history.entries.len());
        let (mut passed_over, mut declared, mut has_dictated) = (false, 0, false);
        for stage in checked.violated.iter().filter(|stage| stage.origin.is_repaired(spec)) {
            // The constraints of one declared stage do not wait for each other.
            let number = stage.origin.constraint(spec).map_or(0, |constraint| constraint.stage);
            if self.is_stale && (number == 0 || number != declared) {
                break;
            }
            declared = number;
            // External constraints depend on nothing that follows them, so one round takes them all.
            if stage.origin.is_external(spec) {
                self.repair_each(stage)?;
                (self.is_stale, has_dictated) = (false, self.history.entries.len() > before);
                continue;
            }
            for (row, ops) in from_copies(&mut self.bench, checked, stage, self.options)? {
                let env = self.bench.probe.plain().bind(stage.origin.query(spec), row)?;
                let subjects: Vec<_> = Subject::of(stage.origin.query(spec), &env).into_iter().collect();
                let (states, _) =
                    self.bench.tentatively(|bench| bench.replay(&ops).and_then(|()| bench.states(&ops)))?;
                if !states.iter().any(|state| self.history.left.contains(state)) {
                    self.keep(
                        stage.origin,
                        row,
                        Repair { ops, subjects, grounds: Grounds::Copy, ..Repair::default() },
                    )?;
                }
            }
            if !self.is_stale || declared > 0 {
                self.repair_each(stage)?;
            }
            // A later repair may clear the way for a stage that is stuck, but not for ever.
            if self.history.entries.len() == before && stage.origin.severity(spec) > Severity::Note && !passed_over {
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
            keep_in_step(&mut self.bench, checked)?;
        }
        Ok(self.history.entries.len() > before)
    }

    pub fn repair_each(&mut self, violated: &'a Violated) -> Result<(), Error> {
        let (origin, mut stage) = (violated.origin, Stage::default());
        for row in &violated.rows {
            self.bench.model.meter.renew()?;
            self.bench.pools.ran_dry = None;
            if let Some(constraint) = origin.constraint(self.bench.spec).filter(|it| !it.mends.is_empty()) {
                self.mend(origin, constraint, row)?;
                continue;
            }
            let mut choice = Choice::new(&mut self.bench, self.history, &mut stage, origin, row)?;
            if choice.is_resolved()? {
                continue;
            }
            let best = choice.best()?;
            if stage.lacks_solver {
                self.history.unsolved.insert(origin.name(self.bench.spec).to_owned());
            }
            if best.as_ref().is_none_or(|best| best.cost.basis >= Basis::Evasion) {
                self.note_shortage();
            }
            best.map_or(Ok(()), |best| self.keep(origin, row, best.repair))?;
        }
        self.close_inquiry();
        Ok(())
    }

    /// Undoes the damage that a constraint's failed checksums explain, if it is about checksums.
    pub fn consult_checksums(&mut self, Violated { origin, rows }: &'a Violated) -> Result<(), Error> {
        let (constraint, checksum) = (origin.constraint(self.bench.spec), checksum_of(self.bench.model, *origin));
        let Some((constraint, checksum)) = constraint.zip(checksum) else { return Ok(()) };
        self.bench.inquiry.refuses = constraint.refuse;
        for row in rows {
            self.bench.model.meter.renew()?;
            if self.bench.has_given_up_on_checksums() {
                break;
            }
            let Some(env) = self.bench.still_violating(constraint, row)? else { continue };
            if let Some(ops) = self.bench.attempt(|bench| bench.solve(checksum, &env))?.filter(|ops| !ops.is_empty()) {
                self.keep(*origin, row, Repair { ops, ..Repair::default() })?;
            }
        }
        self.close_inquiry();
        Ok(())
    }

    fn close_inquiry(&mut self) {
        let inquiry = &mut self.bench.inquiry;
        self.history.forks.extend(inquiry.hints.drain(..).map(Fork::Hint));
        self.history.seals.append(&mut inquiry.unexplained);
        (inquiry.misses, inquiry.refuses) = ((0, 0), false);
    }

    fn mend(&mut self, origin: Origin, constraint: &'a Constraint, row: &Row) -> Result<(), Error> {
        let found = self.bench.first_mend(origin, constraint, row, &self.history.turned)?;
        if found.as_ref().is_none_or(|repair| repair.declared == Some(Grade::Discard)) {
            self.note_shortage();
        }
        found.map_or(Ok(()), |repair| self.keep(origin, row, repair))
    }

    fn note_shortage(&mut self) {
        if let Some(pool) = self.bench.pools.ran_dry {
            *self.history.shortages.entry(pool).or_default() += 1;
        }
    }
}
