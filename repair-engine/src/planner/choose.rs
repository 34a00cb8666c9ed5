//! Finds the candidates for one violation, and picks the best.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, Constraint, Demand, Script, Text};

use super::bench::{Bench, Fit, Op, Ops};
use super::goals::At;
use super::score::{Basis, Cost};
use super::standing::Standing;
use crate::Error;
use crate::analysis::Subject;
use crate::cell::Cell;
use crate::check::unique::Keys;
use crate::check::{Origin, Row};
use crate::explain::Reads;
use crate::probe::Env;

/// How many goals one violation may open, and how many rows of one suggestion are tried.
const EFFORT: usize = 2000;
const MOST_SUGGESTED: usize = 16;
/// How many values are tried for a fresh key, and on each side of a field's value when all else fails.
const MOST_FRESH: usize = 100_000;
const NEARBY: i64 = 256;

pub struct Candidate<'a> {
    pub ops: Ops,
    pub cost: Cost,
    /// The spec's words for it.
    pub description: Option<(&'a Text, Env)>,
    pub subjects: Vec<Subject<'a>>,
    /// What is still doubtful about the violation's own subject.
    doubts: i64,
}

impl Candidate<'_> {
    fn is_flawless(&self) -> bool {
        self.doubts == 0 && self.cost.gone == 0 && self.cost.resized <= 0
    }
}

/// What the violations of one constraint share.
#[derive(Default)]
pub struct Stage {
    /// For a unique constraint: the keys in use, and the next value to make a fresh one from.
    keys: Option<Keys>,
    next_fresh: i64,
}

/// The search for one violation's repair.
pub struct Choice<'c, 'a, 'o, 'm> {
    bench: &'c mut Bench<'a, 'o, 'm>,
    /// States that fields have left, and must not return to.
    left: &'c HashSet<u64>,
    stage: &'c mut Stage,
    origin: Origin,
    row: &'c Row,
    env: Env,
    /// What the violation is about; and with that, everything that a candidate is judged by.
    own: Vec<Subject<'a>>,
    subjects: Vec<Subject<'a>>,
    before: HashMap<Subject<'a>, Standing>,
    best: Option<Candidate<'a>>,
}

impl<'c, 'a, 'o, 'm> Choice<'c, 'a, 'o, 'm> {
    pub fn new(
        bench: &'c mut Bench<'a, 'o, 'm>,
        left: &'c HashSet<u64>,
        stage: &'c mut Stage,
        origin: Origin,
        row: &'c Row,
    ) -> Result<Self, Error> {
        let query = origin.query(bench.spec);
        let env = bench.eval().bind(query, row)?;
        let own: Vec<_> = Subject::of(query, &env).into_iter().collect();
        bench.effort = EFFORT;
        Ok(Self {
            bench,
            left,
            stage,
            origin,
            row,
            env,
            subjects: own.clone(),
            own,
            before: HashMap::default(),
            best: None,
        })
    }

    fn constraint(&self) -> Option<&'a Constraint> {
        match self.origin {
            Origin::Constraint(constraint) => Some(&self.bench.spec.constraints[constraint]),
            Origin::Rule(_) => None,
        }
    }

    fn clauses(&self) -> &'a [Clause] {
        &self.origin.query(self.bench.spec).clauses[..self.row.reached]
    }

    /// Whether the row, over the bytes as they are now, is gone or good.
    pub fn is_resolved(&mut self) -> Result<bool, Error> {
        let clauses = self.clauses();
        let bound = Env::of(clauses.iter().flat_map(Clause::bound), &self.row.binding);
        let Some(env) = self.bench.eval().rows(clauses, &bound, 1)?.pop() else { return Ok(true) };
        let eval = self.bench.eval();
        let whole = self.constraint().filter(|constraint| constraint.query.clauses.len() == clauses.len());
        match whole.map(|constraint| (constraint, constraint.demand.holds())) {
            Some((_, Some(holds))) => eval.is((holds, true), &env),
            Some((constraint, None)) => {
                let keys = match &mut self.stage.keys {
                    Some(keys) => keys,
                    none => none.insert(Keys::of(self.bench.model, constraint)?),
                };
                keys.is_unused(eval, constraint, &env)
            }
            None => Ok(eval.values(&self.origin.culprits(self.bench.spec, self.row), &env)?.is_some()),
        }
    }

    /// Cheap and harmless candidates come first, and the rest are not looked for if one of those is flawless.
    pub fn best(mut self) -> Result<Option<Candidate<'a>>, Error> {
        let (env, clauses, constraint) = (self.env.clone(), self.clauses(), self.constraint());
        let whole = constraint.filter(|it| it.query.clauses.len() == clauses.len());
        if let Some(external) = whole.filter(|it| it.demand.is_external())
            && let Some(ops) = self.bench.attempt(|bench| bench.dictate(&external.demand, &env))?
        {
            return Ok(Some(Candidate {
                ops,
                cost: Cost::default(),
                description: None,
                subjects: self.subjects,
                doubts: 0,
            }));
        }
        let (at, mut reads) = (At { env: &env, depth: 0 }, Reads::default());
        self.bench.eval().reads(self.origin.culprits(self.bench.spec, self.row), &env, &mut reads)?;
        for &(walk, key) in &reads.walks {
            if let Some((rival, _)) = self.bench.trail(walk, key)?.rival {
                self.subjects.extend(self.bench.key_subjects(walk, rival));
            }
        }

        let suggested_for = self.subjects.clone();
        // A repair that also mends the records that the violation read is likelier than one that shifts the blame.
        for cell in &reads.cells {
            self.bench.records_at(cell.bytes().start, &mut self.subjects)?;
        }
        self.suggestions(suggested_for)?;
        let ways = match whole.map(|it| &it.demand) {
            Some(Demand::Holds(holds)) => self.bench.achieve((*holds, true), at)?,
            Some(Demand::Unique { fresh: Some((var, script)), .. }) => self.fresh(*var, script).map(|()| Vec::new())?,
            _ => Vec::new(),
        };
        self.consider_all(ways, Basis::Exact)?;
        for culprit in self.origin.culprits(self.bench.spec, self.row) {
            let ways = self.bench.define(culprit, at)?;
            self.consider_all(ways, Basis::Exact)?;
        }
        // Any new name will do for a duplicate, so that a flip would only seem to explain it.
        let renames = constraint.is_some_and(|it| matches!(it.demand, Demand::Unique { fresh: Some(_), .. }));
        if !renames && self.best.as_ref().is_none_or(|best| !best.is_flawless() || best.cost.basis > Basis::Exact) {
            self.vary(&reads.cells, Fit::Exact, Basis::Exact)?;
        }
        if self.best.is_none() {
            self.vary(&reads.cells, Fit::Nearest, Basis::Nearest)?;
        }
        // Without assets every removal is a loss, and the removal of a whole row is no smaller one.
        if self
            .best
            .as_ref()
            .is_none_or(|best| best.doubts > 0 || !best.is_flawless() && !self.bench.spec.assets.is_empty())
        {
            let tried = reads.cells.len();
            self.bench.eval().reads(self.origin.inputs(self.bench.spec, self.row), &env, &mut reads)?;
            self.vary(&reads.cells[if renames { reads.cells.len() } else { tried }..], Fit::Exact, Basis::Evasion)?;
            self.bench.effort = EFFORT;
            let mut ways = self.bench.fail_condition(clauses, at)?;
            let is_asset =
                self.subjects.first().and_then(|own| self.before.get(own)).is_some_and(|it| it.size.is_some());
            if !is_asset || self.best.as_ref().is_none_or(|best| best.cost.gone > 0) {
                ways.extend(self.bench.leave_source(clauses, at)?);
            }
            self.consider_all(ways, Basis::Evasion)?;
        }
        for script in constraint.iter().flat_map(|constraint| &constraint.fallbacks) {
            if self.best.as_ref().is_none_or(|best| best.cost.gone > 0 || best.cost.basis == Basis::Evasion) {
                self.script(script, &env, Basis::Fallback)?;
            }
        }
        Ok(self.best)
    }

    fn suggestions(&mut self, subjects: Vec<Subject<'a>>) -> Result<(), Error> {
        for subject in subjects {
            for suggestion in &self.bench.spec.suggestions {
                let Some(env) = subject.bind(&suggestion.query) else { continue };
                for row in self.bench.eval().rows(&suggestion.query.clauses, &env, MOST_SUGGESTED)? {
                    self.script(&suggestion.script, &row, Basis::Evidence)?;
                }
            }
        }
        Ok(())
    }

    fn script(&mut self, script: &'a Script, env: &Env, basis: Basis) -> Result<bool, Error> {
        match self.bench.attempt(|bench| bench.execute(&script.body, &mut env.clone()))? {
            Some(ops) => self.consider(ops, basis, Some((&script.description, env.clone()))),
            None => Ok(false),
        }
    }

    fn fresh(&mut self, var: spec_lang::typed::VarId, script: &'a Script) -> Result<(), Error> {
        for _ in 0..MOST_FRESH {
            let env = self.env.with(var, self.stage.next_fresh);
            let Some(ops) = self.bench.attempt(|bench| bench.execute(&script.body, &mut env.clone()))? else { break };
            self.stage.next_fresh += 1;
            if self.consider(ops, Basis::Exact, Some((&script.description, env)))? {
                break;
            }
        }
        Ok(())
    }

    /// Tries values one bit away, or else nearby, in each field that is not a pointer.
    fn vary(&mut self, cells: &[Cell], fit: Fit, basis: Basis) -> Result<(), Error> {
        let values = |cell: &Cell, old: i64| -> Vec<i64> {
            match fit {
                Fit::Exact => (0..cell.width()).map(|bit| cell.wrap(old ^ 1 << bit)).collect(),
                Fit::Nearest => (1..=NEARBY).flat_map(|by| [old.wrapping_add(by), old.wrapping_sub(by)]).collect(),
            }
        };
        for cell in cells.iter().filter(|cell| !self.bench.spec.fields[cell.field].is_ref).collect::<Vec<_>>() {
            let old = cell.read(self.bench.overlay)?;
            for new in values(cell, old).into_iter().filter(|&new| cell.wrap(new) == new) {
                let works = self.consider(vec![Op::Store { cell: cell.clone(), old, new, fit }], basis, None)?;
                if works && fit == Fit::Nearest {
                    break;
                }
            }
        }
        Ok(())
    }

    fn consider_all(&mut self, ways: Vec<Ops>, basis: Basis) -> Result<(), Error> {
        ways.into_iter().try_for_each(|ops| self.consider(ops, basis, None).map(drop))
    }

    /// Keeps a candidate if it is the best so far. Returns whether it repairs the violation at all.
    fn consider(
        &mut self,
        ops: Ops,
        mut basis: Basis,
        mut description: Option<(&'a Text, Env)>,
    ) -> Result<bool, Error> {
        if let Some(Op::Recipe(index, tuple)) = ops.iter().find(|op| matches!(op, Op::Recipe(..))) {
            let recipe = &self.bench.spec.recipes[*index];
            description =
                description.or(Some((&recipe.script.description, Env::of(recipe.params.iter().copied(), tuple))));
        }
        if ops.iter().all(|op| op.written().is_none()) {
            return Ok(false);
        }
        let mark = self.bench.mark();
        let after = self.bench.replay(&ops).and_then(|()| self.aftermath(&ops, basis, description.is_some()));
        let ops = self.bench.rollback(mark);
        let Some(after) = after? else { return Ok(false) };
        if ops.iter().any(|op| matches!(op, Op::Store { fit: Fit::Nearest, .. })) {
            basis = basis.max(Basis::Nearest);
        }
        let cost = Cost { basis, ..self.bench.cost(&ops, &after, &mut self.before)? };
        if self.best.as_ref().is_none_or(|best| cost < best.cost) {
            let mut subjects = self.own.clone();
            self.bench.touched(&ops, &mut subjects)?;
            let doubts = after.first().map_or(0, |(_, standing)| standing.doubts);
            self.best = Some(Candidate { ops, cost, description, doubts, subjects });
        }
        Ok(true)
    }

    /// How the subjects stand after a candidate, unless it fails.
    fn aftermath(
        &mut self,
        ops: &[Op],
        basis: Basis,
        scripted: bool,
    ) -> Result<Option<Vec<(Subject<'a>, Standing)>>, Error> {
        // A script may work by taking the subject out of its set, which shows only once the rules are asked.
        if !scripted && (!self.is_resolved()? || self.bench.states(ops)?.iter().any(|state| self.left.contains(state)))
        {
            return Ok(None);
        }
        let mut subjects = self.subjects.clone();
        self.bench.touched(ops, &mut subjects)?;
        let forbidden = self.bench.drop_underived(&subjects, ops)?;
        let bypasses_recipe = forbidden && !scripted && subjects.first().is_some_and(|own| self.bench.has_left(own));
        // A fallback rebuilds more than the draft can follow, so the next round judges it.
        let judged = basis != Basis::Fallback || self.constraint().is_some_and(|it| it.demand.holds().is_none());
        if bypasses_recipe || scripted && judged && !self.is_resolved()? {
            return Ok(None);
        }
        subjects
            .into_iter()
            .map(|subject| Ok((subject.clone(), self.bench.standing(&subject)?)))
            .collect::<Result<_, _>>()
            .map(Some)
    }
}
