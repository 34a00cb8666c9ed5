//! One round: repairs every violation of the earliest stage that can be repaired, one after another.

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{Constraint, Demand, Moment, PoolId, Source};

use super::bench::{Bench, Op};
use super::choose::{Choice, Stage};
use super::effects::loss;
use super::mirrors::{from_copies, keep_in_step};
use super::score::{Basis, Harm};
use crate::analysis::Subject;
use crate::check::{Checked, Origin, Row, Violated};
use crate::explain::{Writer, problem};
use crate::model::Tuple;
use crate::{Change, ChangeDetail, Effect, Error, Grade, Location, Message, Options, Severity};

/// How many writes of one change are put into words.
const SHOWN_WRITES: usize = 3;
const MOST_ROUNDS_STUCK: usize = 8;

/// A subject that outlives its round.
type Touched = (Option<Source>, Tuple);

/// What the rounds so far have done.
#[derive(Default)]
pub struct History {
    /// Each change, with the subjects that it touched.
    pub changes: Vec<(Change, Vec<Touched>)>,
    /// Losses that a mend declares, and those of assets that the first model does not have.
    pub losses: Vec<(Effect, Option<Touched>)>,
    /// For each pool, how many repairs it could not supply.
    pub shortages: std::collections::BTreeMap<PoolId, usize>,
    /// States that fields have left.
    left: HashSet<u64>,
    described: HashMap<Origin, usize>,
    rounds_stuck: usize,
}

/// The external constraints that dictate a single value, each as if it were violated.
pub fn totals(spec: &Spec) -> Vec<Violated> {
    let is_total = |it: &Constraint| {
        matches!((&it.demand, it.moment), (Demand::Equals { .. }, Moment::Check)) && it.query.bound().next().is_none()
    };
    let violated = |(id, it): (_, &Constraint)| Violated {
        origin: Origin::Constraint(id),
        rows: vec![Row { binding: Tuple::new(), reached: it.query.clauses.len() }],
    };
    spec.constraints.iter().filter(|(_, it)| is_total(it)).map(violated).collect()
}

pub struct Round<'r, 'a, 'o, 'm> {
    bench: Bench<'a, 'o, 'm>,
    history: &'r mut History,
    options: &'r Options,
    writer: Writer,
    /// Whether repairs may have changed the model, so that later stages must wait for the next check.
    is_stale: bool,
}

impl<'r, 'a, 'o, 'm> Round<'r, 'a, 'o, 'm> {
    pub fn new(bench: Bench<'a, 'o, 'm>, history: &'r mut History, options: &'r Options) -> Self {
        Self { bench, history, options, writer: Writer::default(), is_stale: false }
    }

    /// Returns whether anything was written. `totals` are those that [`totals`] gives.
    pub fn run(&mut self, checked: &'a Checked<'a>, totals: &'a [Violated]) -> Result<bool, Error> {
        let (spec, before) = (self.bench.spec, self.history.changes.len());
        let (mut passed_over, mut declared, mut has_dictated) = (false, 0, false);
        for stage in &checked.violated {
            // The constraints of one declared stage do not wait for each other.
            let number = stage.origin.constraint(spec).map_or(0, |constraint| constraint.stage);
            if self.is_stale && (number == 0 || number != declared) {
                break;
            }
            declared = number;
            // External constraints depend on nothing that follows them, so one round takes them all.
            if stage.origin.is_external(spec) {
                self.repair_each(stage)?;
                (self.is_stale, has_dictated) = (false, self.history.changes.len() > before);
                continue;
            }
            for (row, ops) in from_copies(&mut self.bench, checked, stage, self.options)? {
                let env = self.bench.probe.plain().bind(stage.origin.query(spec), row)?;
                let subjects: Vec<_> = Subject::of(stage.origin.query(spec), &env).into_iter().collect();
                let (states, _) =
                    self.bench.tentatively(|bench| bench.replay(&ops).and_then(|()| bench.states(&ops)))?;
                if !states.iter().any(|state| self.history.left.contains(state)) {
                    self.keep(stage.origin, row, &ops, &subjects, Some("follow the spare copy".to_owned().into()))?;
                }
            }
            if !self.is_stale || declared > 0 {
                self.repair_each(stage)?;
            }
            // A later repair may clear the way for a stage that is stuck, but not for ever.
            if self.history.changes.len() == before && stage.origin.severity(spec) > Severity::Note && !passed_over {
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
        if self.history.changes.len() > before {
            keep_in_step(&mut self.bench, checked)?;
        }
        Ok(self.history.changes.len() > before)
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
            let mut choice = Choice::new(&mut self.bench, &self.history.left, &mut stage, origin, row)?;
            if choice.is_resolved()? {
                continue;
            }
            let best = choice.best()?;
            if best.as_ref().is_none_or(|best| best.cost.basis >= Basis::Evasion) {
                self.note_shortage();
            }
            let Some(best) = best else { continue };
            let words = best
                .description
                .map(|(text, env)| self.writer.message(self.bench.probe.plain(), text, &env))
                .transpose()?;
            best.harms.iter().try_for_each(|harm| self.note_harm(harm))?;
            self.keep(origin, row, &best.ops, &best.subjects, words)?;
        }
        Ok(())
    }

    fn mend(&mut self, origin: Origin, constraint: &'a Constraint, row: &Row) -> Result<(), Error> {
        let Some(env) = self.bench.still_violating(constraint, row)? else { return Ok(()) };
        let found = self.bench.first_mend(constraint, &env)?;
        if found.as_ref().is_none_or(|(mend, _)| mend.discards) {
            self.note_shortage();
        }
        let Some((mend, ops)) = found else { return Ok(()) };
        let (eval, subjects) = (self.bench.probe.plain(), Vec::from_iter(Subject::of(&constraint.query, &env)));
        let words = self.writer.message(eval, &mend.script.description, &env)?;
        let grade = if mend.discards {
            let Message(problem) = self.writer.message(eval, &constraint.message, &env)?;
            let asset = Message([&*problem, b":"].concat());
            self.history.losses.push((Effect { grade: Grade::Discard, asset, fate: words.clone() }, None));
            Grade::Discard
        } else if ops.iter().any(|op| matches!(op, Op::Take(..))) {
            Grade::Rescue
        } else {
            Grade::Recompute
        };
        self.keep(origin, row, &ops, &subjects, Some(words))?;
        self.history.changes.last_mut().expect("it was kept").0.grade = grade;
        Ok(())
    }

    fn note_shortage(&mut self) {
        if let Some(pool) = self.bench.pools.ran_dry {
            *self.history.shortages.entry(pool).or_default() += 1;
        }
    }

    /// Comparing the first model with the last misses assets that came to light only in between.
    fn note_harm(&mut self, Harm { subject, from, to }: &Harm<'a>) -> Result<(), Error> {
        let (eval, first) = (self.bench.probe.plain(), self.bench.original.holdings()?);
        for (asset, census) in eval.spec().assets.iter().zip(&first.censuses) {
            let Some(env) = subject.bind(&asset.query).filter(|_| !census.has(&subject.tuple)) else { continue };
            for row in eval.rows(&asset.query.clauses, &env, 1)? {
                let asset = self.writer.message(eval, &asset.label, &row)?;
                let effect = Effect { grade: Grade::Discard, asset, fate: loss(*from, *to) };
                self.history.losses.push((effect, Some((subject.source.cloned(), subject.tuple.clone()))));
            }
        }
        Ok(())
    }

    fn keep(
        &mut self,
        origin: Origin,
        row: &Row,
        ops: &[Op],
        subjects: &[Subject<'a>],
        words: Option<Message>,
    ) -> Result<(), Error> {
        let spec = self.bench.spec;
        self.history.left.extend(self.bench.states(ops)?);
        self.bench.replay(ops)?;
        for subject in subjects {
            self.bench.walks_of(subject).into_iter().try_for_each(|walk| self.bench.adopt(walk, subject.tuple[0]))?;
        }
        self.is_stale |= !self.is_local(ops, subjects)?;
        self.bench.commit();
        let mut grade = Grade::Recompute;
        for op in ops {
            match op {
                Op::Recipe(index, _) if spec.recipes[*index].insert => grade = grade.max(Grade::Rescue),
                _ if self.bench.is_loss(op) => grade = Grade::Discard,
                _ => {}
            }
        }
        let described = self.history.described.entry(origin).or_default();
        *described += 1;
        let detail = (*described <= self.options.detail).then(|| self.describe(origin, row, ops, words)).transpose()?;
        let subjects = subjects.iter().map(|subject| (subject.source.cloned(), subject.tuple.clone())).collect();
        self.history.changes.push((Change { constraint: origin.name(spec).to_owned(), grade, detail }, subjects));
        Ok(())
    }

    /// Writes inside the records of sets that no rule reads leave the rest of the model as it is.
    fn is_local(&self, ops: &[Op], subjects: &[Subject]) -> Result<bool, Error> {
        let (model, mut records) = (self.bench.model, Vec::new());
        for subject in subjects {
            match subject.source {
                // In a heap, rules reach records through pointers, without reading their set.
                Some(&Source::Relation(set)) if !model.analysis.feeds[set] && model.spec.heaps.is_empty() => {
                    records.extend(model.record_at(subject.source, &subject.tuple)?)
                }
                _ => return Ok(false),
            }
        }
        Ok(ops
            .iter()
            .filter_map(Op::written)
            .all(|bytes| records.iter().any(|it| it.start <= bytes.start && bytes.end <= it.end)))
    }

    fn describe(
        &mut self,
        origin: Origin,
        row: &Row,
        ops: &[Op],
        words: Option<Message>,
    ) -> Result<ChangeDetail, Error> {
        let (eval, spec) = (self.bench.probe.plain(), self.bench.spec);
        let (mut writes, mut steps) = (Vec::new(), Vec::new());
        for op in ops.iter().filter(|op| op.written().is_some()).take(SHOWN_WRITES) {
            let (location, step) = match op {
                Op::Store { cell, old, new, .. } => {
                    (cell.location(spec), format!("set {} from {old} to {new}", spec.fields[cell.field].name))
                }
                Op::Bytes { field, at, .. } => {
                    let field = spec.fields[*field].name.clone();
                    (Location { field: field.clone(), bytes: at.clone() }, format!("rewrite {field}"))
                }
                _ => continue,
            };
            writes.push(location);
            steps.push(step);
        }
        let more = ops.iter().filter(|op| op.written().is_some()).count() - steps.len();
        steps.extend((more > 0).then(|| format!("and {more} more")));
        let action = words.unwrap_or_else(|| steps.join(", ").into());
        let problem = problem(eval, &mut self.writer, origin, row, &eval.bind(origin.query(spec), row)?)?;
        Ok(ChangeDetail { problem, action, writes })
    }
}
