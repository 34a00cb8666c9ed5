//! Finds the candidates for one violation, and picks the best.

mod cost;
mod keys;
mod standing;

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, Constraint, Demand, ExprId, FieldId, Script, Source};

pub use self::cost::Basis;
use self::cost::Cost;
use self::keys::Keys;
use self::standing::Standing;
use crate::Error;
use crate::analysis::{Env, Origin, Row, Subject};
use crate::explain::Reads;
use crate::model::Model;
use crate::planner::candidates::At;
use crate::planner::candidates::Repair;
use crate::planner::candidates::is_coupled;
use crate::planner::state::witness::{checksum_of, folded_sides};
use crate::planner::state::{Considered, Decision, Fit, Grounds, Op, Ops, STAYS_FALSE, State, WORSE_PLAN};
use crate::query::Cell;

/// How many goals one violation may open, and how many rows of one suggestion are tried.
const EFFORT: usize = 2000;
const MOST_SUGGESTED: usize = 16;
/// How many values are tried for a fresh key, and on each side of a field's value when all else fails.
const MOST_FRESH: usize = 100_000;
const NEARBY: i64 = 256;

type Aftermath<'a> = Result<Vec<(Subject<'a>, Standing)>, &'static str>;

#[derive(Default)]
pub struct Candidate<'a> {
    pub repair: Repair<'a>,
    pub cost: Cost,
    decision: Decision,
    /// What is still doubtful about the violation's own subject; if it moves a pointer, about all its subjects.
    doubts: i64,
    /// How many constraints the own subject still fails.
    failures: i64,
}

impl Candidate<'_> {
    fn is_flawless(&self) -> bool {
        self.doubts == 0 && self.cost.gone == 0 && self.cost.resized <= 0
    }

    /// `rival` is the cost of the runner-up.
    fn grounds(&self, rival: Option<Cost>) -> Grounds {
        let (Self { repair, cost, .. }, merit) = (self, |cost: Cost| (cost.gone, cost.doubts, cost.basis));
        match cost.basis {
            Basis::Evidence(_) => Grounds::Suggested,
            _ if repair.script.is_some() => Grounds::Scripted,
            Basis::Exact if cost.gone > 0 || !repair.harms.is_empty() => Grounds::LeastLoss,
            Basis::Exact if rival.map(merit) == Some(merit(*cost)) => Grounds::Tied,
            Basis::Exact if cost.bits == 1 => Grounds::OneBit,
            Basis::Exact => Grounds::Only,
            Basis::Nearest => Grounds::Nearest,
            Basis::Evasion | Basis::Fallback => Grounds::Evasion,
        }
    }
}

/// What the violations of one constraint share.
#[derive(Default)]
pub struct Memo {
    /// For a unique constraint: the keys in use, and the next value to make a fresh one from.
    keys: Option<Keys>,
    next_fresh: i64,
    /// Whether a violation was left as it is, for want of the feature `smt`.
    pub lacks_solver: bool,
    /// Its equation with a checksum that is a fold, and the sides that are one.
    folded: Option<(ExprId, Vec<ExprId>)>,
}

impl Memo {
    pub fn of(model: &Model, origin: Origin) -> Self {
        let folded = checksum_of(model, origin).map(|equation| (equation, folded_sides(model, equation)));
        Self { folded: folded.filter(|(_, sides)| !sides.is_empty()), ..Self::default() }
    }
}

/// What no candidate may do.
#[derive(Clone, Copy)]
pub struct Taboo<'h> {
    /// The fingerprints of values that fields have had.
    pub left: &'h HashSet<u64>,
    pub reversed: &'h [Decision],
}

/// The search for one violation's repair.
pub struct Choice<'c, 'a, 'o, 'm> {
    state: &'c mut State<'a, 'o, 'm>,
    taboo: Taboo<'c>,
    memo: &'c mut Memo,
    origin: Origin,
    row: &'c Row,
    env: Env,
    /// What the violation is about; and with that, everything that a candidate is judged by.
    own: Vec<Subject<'a>>,
    subjects: Vec<Subject<'a>>,
    before: HashMap<Subject<'a>, Standing>,
    best: Option<Candidate<'a>>,
    /// The cost of the best candidate that writes something else.
    rival: Option<Cost>,
    /// Whether only candidates count that leave the own subject with no failure.
    clears: bool,
}

impl<'c, 'a, 'o, 'm> Choice<'c, 'a, 'o, 'm> {
    pub fn new(
        state: &'c mut State<'a, 'o, 'm>,
        taboo: Taboo<'c>,
        memo: &'c mut Memo,
        origin: Origin,
        row: &'c Row,
    ) -> Result<Self, Error> {
        let query = origin.query(state.spec);
        let env = state.eval().bind(query, row)?;
        let own: Vec<_> = Subject::of(query, &env).into_iter().collect();
        state.effort = EFFORT;
        Ok(Self {
            state,
            taboo,
            memo,
            origin,
            row,
            env,
            subjects: own.clone(),
            own,
            before: HashMap::default(),
            best: None,
            rival: None,
            clears: false,
        })
    }

    fn constraint(&self) -> Option<&'a Constraint> {
        self.origin.constraint(self.state.spec)
    }

    /// What the row fails, unless it could not even be read.
    fn demand(&self) -> Option<&'a Demand> {
        self.constraint().filter(|it| it.query.clauses.len() == self.row.reached).map(|it| &it.demand)
    }

    fn clauses(&self) -> &'a [Clause] {
        &self.origin.query(self.state.spec).clauses[..self.row.reached]
    }

    /// Whether the row, over the bytes as they are now, is gone or good.
    pub fn is_resolved(&mut self) -> Result<bool, Error> {
        let clauses = self.clauses();
        let bound = Env::of(clauses.iter().flat_map(Clause::bound), &self.row.binding);
        let Some(env) = self.state.eval().rows(clauses, &bound, 1)?.pop() else { return Ok(true) };
        let eval = self.state.eval();
        match (self.origin, self.demand().map(Demand::holds)) {
            (_, Some(Some(holds))) => eval.is((holds, true), &env),
            (Origin::Constraint(constraint), Some(None)) => {
                let keys = match &mut self.memo.keys {
                    Some(keys) => keys,
                    none => none.insert(Keys::of(self.state.model, constraint)?),
                };
                keys.is_unused(eval, &env)
            }
            _ => Ok(eval.values(&self.origin.culprits(self.state.spec, self.row), &env)?.is_some()),
        }
    }

    /// Cheap and harmless candidates come first, and the rest are not looked for if one of those is flawless.
    pub fn best(mut self) -> Result<Option<Candidate<'a>>, Error> {
        let env = self.env.clone();
        if let Some(external) = self.demand().filter(|demand| demand.is_external())
            && let Some(ops) = self.state.attempt(|state| state.dictate(external, &env))?
        {
            self.state.note_candidate(|| Considered { ops: ops.clone(), script: None, score: Ok(Vec::new()) });
            let repair = Repair { ops, subjects: self.subjects, ..Repair::default() };
            return Ok(Some(Candidate { repair, ..Candidate::default() }));
        }
        let mut reads = Reads::default();
        self.state.eval().reads(self.origin.culprits(self.state.spec, self.row), &env, &mut reads)?;
        let steering = self.add_steering(&mut reads)?;
        self.state.prune(&reads.tuples)?;
        if !reads.tuples.is_empty() && self.is_resolved()? {
            return Ok(None);
        }
        let concerned = self.widen(&reads)?;
        self.suggestions(concerned)?;
        self.mend_body(&reads.cells, &env)?;
        // What a solver could keep is not given up for want of one.
        if !self.solve_together(&env)? {
            self.memo.lacks_solver = true;
            return Ok(None);
        }
        if self.best.as_ref().is_none_or(|best| !best.is_flawless()) {
            self.evade(reads, &env)?;
        }
        for script in self.constraint().iter().flat_map(|constraint| &constraint.fallbacks) {
            if self.best.as_ref().is_none_or(|best| best.cost.gone > 0 || best.cost.basis == Basis::Evasion) {
                self.script(script, &env, Basis::Fallback)?;
            }
        }
        if let Some(best) = &mut self.best {
            (best.repair.grounds, best.repair.has_runner_up) = (best.grounds(self.rival), self.rival.is_some());
            let steers = |op: &Op| matches!(op, Op::Store { cell, .. } if steering.contains(&cell.field));
            if matches!(best.repair.grounds, Grounds::Only | Grounds::OneBit) && best.repair.ops.iter().any(steers) {
                best.repair.grounds = Grounds::Spliced;
            }
        }
        self.clear_junk(&env)?;
        if let (Some(keys), Some(best)) = (&mut self.memo.keys, &self.best) {
            self.state.tentatively(|state| {
                state.replay(&best.repair.ops)?;
                keys.note(state.eval(), &state.refresh(&env)?)
            })?;
        }
        Ok(self.best)
    }

    /// Adds what the steps of walks read of their keys, and returns those fields. A write to one can send a walk through
    /// any nodes at all, so that it ends well proves little.
    fn add_steering(&self, reads: &mut Reads) -> Result<Vec<FieldId>, Error> {
        let known = reads.cells.len();
        for (walk, key) in reads.walks.clone() {
            let walk = &self.state.spec.walks[walk];
            let Some((var, _)) = walk.own_key else { continue };
            self.state.eval().reads(vec![walk.step, walk.until], &Env::of([var], &[key]), reads)?;
        }
        Ok(reads.cells[known..].iter().map(|cell| cell.field).collect())
    }

    /// Where no one field will do, coupled fields move together. Returns false if that needs a solver and there is none.
    fn solve_together(&mut self, env: &Env) -> Result<bool, Error> {
        let is_simple = |best: &Candidate| {
            best.repair.script.is_some() || best.repair.ops.iter().filter_map(Op::written).count() < 2
        };
        let constraint = self.constraint().filter(|_| matches!(self.demand(), Some(Demand::Holds(_))));
        let Some(constraint) = constraint.filter(|it| {
            !self.best.as_ref().is_some_and(is_simple) && is_coupled((self.state.spec, self.state.model.analysis), it)
        }) else {
            return Ok(true);
        };
        if let Some(ops) = self.state.least_change(constraint, env)? {
            let stepwise = self.best.take();
            self.consider(ops, Basis::Nearest, None)?;
            self.best = self.best.take().or(stepwise);
        }
        Ok(cfg!(feature = "smt") || self.best.is_some())
    }

    /// A record that is wrong all over, and that no one repair explains, would be polished into something that it
    /// never was. It is taken out instead, if there is a way.
    fn clear_junk(&mut self, env: &Env) -> Result<(), Error> {
        let standing = self.own.first().filter(|own| own.source.is_some()).and_then(|own| self.before.get(own));
        let is_polish = |best: &mut Candidate| best.failures >= 2 && best.cost.basis >= Basis::Exact;
        let is_junk = standing.is_some_and(Standing::is_junk);
        let Some(polish) = self.best.take_if(|best| is_junk && is_polish(best)) else { return Ok(()) };
        let (at, clauses) = (At { env, depth: 0 }, self.clauses());
        (self.clears, self.state.effort) = (true, EFFORT);
        let ways = [self.state.fail_condition(clauses, at)?, self.state.leave_source(clauses, at)?].concat();
        self.consider_all(ways, Basis::Evasion)?;
        for script in self.constraint().iter().flat_map(|constraint| &constraint.fallbacks) {
            self.script(script, env, Basis::Fallback)?;
        }
        self.best.iter_mut().for_each(|best| best.repair.grounds = Grounds::Junk);
        self.best.get_or_insert(polish);
        Ok(())
    }

    /// Adds the subjects that candidates are judged by, and returns those that the violation is between.
    /// A repair that mends the neighbours too is likelier than one that shifts the blame to them.
    fn widen(&mut self, reads: &Reads) -> Result<Vec<Subject<'a>>, Error> {
        for &(walk, key) in &reads.walks {
            if let Some((rival, _)) = self.state.trail(walk, key)?.rival {
                self.subjects.extend(self.state.key_subjects(walk, rival)?);
            }
        }
        let concerned = self.subjects.clone();
        if let Some(Subject { source: Some(range @ Source::Range(..)), tuple }) = self.own.first() {
            self.subjects.extend([-1, 1].map(|step| Subject::new(range, &[tuple[0].saturating_add(step)])));
        }
        reads.cells.iter().try_for_each(|cell| self.state.records_at(cell.bytes().start, &mut self.subjects))?;
        Ok(concerned)
    }

    /// Candidates that make the row good.
    fn mend_body(&mut self, cells: &[Cell], env: &Env) -> Result<(), Error> {
        let at = At { env, depth: 0 };
        for culprit in self.origin.culprits(self.state.spec, self.row) {
            let mut ways = match self.demand() {
                Some(Demand::Holds(_)) => self.state.achieve((culprit, true), at)?,
                _ => Vec::new(),
            };
            ways.extend(self.state.define(culprit, at)?);
            self.consider_all(ways, Basis::Exact)?;
        }
        // Any new name will do for a duplicate, so that a flip would only seem to explain it.
        if let Some(Demand::Unique { fresh: Some((var, script)), .. }) = self.demand() {
            return self.fresh(*var, script);
        }
        if self.best.as_ref().is_none_or(|best| !best.is_flawless() || best.cost.basis > Basis::Exact) {
            self.vary(cells, Fit::Exact, Basis::Exact)?;
        }
        match (self.demand(), cells.iter().rfind(|cell| !self.state.spec.fields[cell.field].is_fixed)) {
            _ if self.best.is_some() => Ok(()),
            (Some(Demand::Unique { .. }), Some(cell)) => self.renumber(cell),
            _ => self.vary(cells, Fit::Nearest, Basis::Nearest),
        }
    }

    /// Candidates that take the row out of the constraint's reach.
    fn evade(&mut self, mut reads: Reads, env: &Env) -> Result<(), Error> {
        let (at, clauses, tried) = (At { env, depth: 0 }, self.clauses(), reads.cells.len());
        self.state.eval().reads(self.origin.inputs(self.state.spec, self.row), env, &mut reads)?;
        self.state.effort = EFFORT;
        let ways = self.state.fail_condition(clauses, at)?;
        self.consider_all(ways, Basis::Evasion)?;
        if !matches!(self.demand(), Some(Demand::Unique { .. })) {
            self.vary(&reads.cells[tried..], Fit::Exact, Basis::Evasion)?;
        }
        // Removing the subject can take a scan, so it is looked into only where it might win.
        let is_asset = self.own.first().and_then(|own| self.before.get(own)).is_some_and(|it| it.size.is_some());
        if self.best.as_ref().is_none_or(|best| if is_asset { best.cost.gone > 0 } else { best.doubts > 0 }) {
            let ways = self.state.leave_source(clauses, at)?;
            self.consider_all(ways, Basis::Evasion)?;
        }
        Ok(())
    }

    /// Gives a duplicate number the least value that no row has.
    fn renumber(&mut self, cell: &Cell) -> Result<(), Error> {
        let old = cell.read(self.state.overlay)?;
        while !self.state.spec.fields[cell.field].is_ref
            && self.memo.next_fresh <= cell.limits().1.min(self.state.model.meter.rows as i64)
        {
            let new = self.memo.next_fresh;
            self.memo.next_fresh += 1;
            if self.consider(
                vec![Op::Store { cell: cell.clone(), old, new, fit: Fit::Nearest }],
                Basis::Nearest,
                None,
            )? {
                break;
            }
        }
        Ok(())
    }

    fn suggestions(&mut self, subjects: Vec<Subject<'a>>) -> Result<(), Error> {
        for subject in subjects {
            for (index, suggestion) in self.state.spec.suggestions.iter().enumerate() {
                let Some(env) = subject.bind(&suggestion.query) else { continue };
                for row in self.state.eval().rows(&suggestion.query.clauses, &env, MOST_SUGGESTED)? {
                    self.script(&suggestion.script, &row, Basis::Evidence(index))?;
                }
            }
        }
        Ok(())
    }

    fn script(&mut self, script: &'a Script, env: &Env, basis: Basis) -> Result<bool, Error> {
        match self.state.attempt(|state| state.execute(&script.body, &mut env.clone()))? {
            Some(ops) => self.consider(ops, basis, Some((script, env.clone()))),
            None => Ok(false),
        }
    }

    fn fresh(&mut self, var: spec_lang::typed::VarId, script: &'a Script) -> Result<(), Error> {
        for _ in 0..MOST_FRESH {
            let env = self.env.with(var, self.memo.next_fresh);
            let Some(ops) = self.state.attempt(|state| state.execute(&script.body, &mut env.clone()))? else { break };
            self.memo.next_fresh += 1;
            if self.consider(ops, Basis::Exact, Some((script, env)))? {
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
        let fields = &self.state.spec.fields;
        for cell in cells.iter().filter(|cell| !fields[cell.field].is_ref && !fields[cell.field].is_fixed) {
            let old = cell.read(self.state.overlay)?;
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
    fn consider(&mut self, ops: Ops, mut basis: Basis, mut script: Option<(&'a Script, Env)>) -> Result<bool, Error> {
        if let Some(Op::Recipe(index, tuple)) = ops.iter().find(|op| matches!(op, Op::Recipe(..))) {
            let recipe = &self.state.spec.recipes[*index];
            script = script.or(Some((&recipe.script, Env::of(recipe.params.iter().copied(), tuple))));
        }
        let decision = Decision::of(self.origin, self.row, &ops);
        let is_best_again = self.best.as_ref().is_some_and(|best| best.decision == decision);
        let note = |this: &mut Self, ops: &Ops, score: &dyn Fn() -> _| {
            this.state.note_candidate(|| Considered { ops: ops.clone(), script: script.clone(), score: score() });
        };
        let drop = |this: &mut Self, ops: &Ops, why| {
            note(this, ops, &|| Err(why));
            Ok(false)
        };
        if ops.iter().all(|op| op.written().is_none()) {
            return Ok(false);
        } else if self.taboo.reversed.contains(&decision) {
            return drop(self, &ops, WORSE_PLAN);
        } else if script.is_none() && self.blames_name(&ops)? {
            return drop(self, &ops, "would change a name that is legal");
        }
        let mark = self.state.mark();
        let after = self.state.replay(&ops).and_then(|()| self.aftermath(&ops, basis, script.is_some()));
        let ops = self.state.rollback(mark);
        let after = match after? {
            Ok(after) => after,
            Err(why) => return drop(self, &ops, why),
        };
        if script.is_none() && self.bends_to_checksum(&ops)? {
            return drop(self, &ops, "would change data to fit a checksum that does not single that out");
        }
        let failures = after.first().map_or(0, |(_, standing)| standing.failures);
        if self.clears && failures > 0 {
            return drop(self, &ops, "leaves a record of junk in place");
        }
        if ops.iter().any(|op| matches!(op, Op::Store { fit: Fit::Nearest, .. })) {
            basis = basis.max(Basis::Nearest);
        }
        let mut harms = Vec::new();
        let cost = Cost { basis, ..self.state.cost(&ops, &after, &mut self.before, &mut harms)? };
        note(self, &ops, &|| Ok(cost.criteria()));
        if let Some(best) = self.best.as_ref().filter(|_| !is_best_again) {
            self.rival = self.rival.into_iter().chain([cost.max(best.cost)]).min();
        }
        if self.best.as_ref().is_none_or(|best| cost < best.cost) {
            let mut subjects = self.own.clone();
            self.state.touched(&ops, &mut subjects)?;
            let judges = if self.state.old_pointers(&ops).next().is_some() { after.len() } else { 1 };
            let doubts = after.iter().take(judges).map(|(_, standing)| standing.doubts).sum();
            let repair = Repair { ops, subjects, harms, script, ..Repair::default() };
            self.best = Some(Candidate { repair, cost, decision, doubts, failures });
        }
        Ok(true)
    }

    /// Many changes make a short sum match. It has been asked as a witness, and only that may speak for one.
    fn bends_to_checksum(&mut self, ops: &[Op]) -> Result<bool, Error> {
        let Some((equation, sums)) = &self.memo.folded else { return Ok(false) };
        let before = self.state.eval().values(sums, &self.env)?;
        let (bends, _) = self.state.tentatively(|state| {
            state.replay(ops)?;
            let env = state.refresh(&self.env)?;
            Ok(before.is_some()
                && state.eval().values(sums, &env)? != before
                && state.eval().is((*equation, true), &env)?)
        })?;
        Ok(bends)
    }

    /// Where the search has found no way to mend the links, it is still they that are wrong, and not the keys.
    fn blames_name(&self, ops: &[Op]) -> Result<bool, Error> {
        if self.state.budget.get().is_none() || matches!(self.demand(), Some(Demand::Unique { .. })) {
            return Ok(false);
        }
        let is_name = &self.state.model.analysis.structure(self.state.spec).is_name;
        let repair = || Repair { ops: ops.to_vec(), subjects: self.own.clone(), ..Repair::default() };
        Ok(ops.iter().any(|op| matches!(op, Op::Store { cell, .. } if is_name[cell.field]))
            && !self.state.mends_illegal_name(self.origin, self.row, &repair())?)
    }

    /// How the subjects stand after a candidate, or why it fails.
    fn aftermath(&mut self, ops: &[Op], basis: Basis, scripted: bool) -> Result<Aftermath<'a>, Error> {
        // A script may work by taking the subject out of its set, which shows only once the rules are asked.
        if !scripted && !self.is_resolved()? {
            return Ok(Err(STAYS_FALSE));
        } else if !scripted && self.state.fingerprints(ops)?.iter().any(|state| self.taboo.left.contains(state)) {
            return Ok(Err("brings back a value that an earlier repair replaced"));
        }
        let mut subjects = self.subjects.clone();
        self.state.touched(ops, &mut subjects)?;
        // A record may rely on a pointer that is taken away from it.
        self.state.old_pointers(ops).try_for_each(|address| self.state.records_at(address, &mut subjects))?;
        let forbidden = self.state.drop_underived(&subjects, ops)?;
        let bypasses_recipe = forbidden && !scripted && subjects.first().is_some_and(|own| self.state.has_left(own));
        // A fallback rebuilds more than the hypothesis can follow, so the next round judges it.
        let judged = basis != Basis::Fallback || self.constraint().is_some_and(|it| it.demand.holds().is_none());
        if bypasses_recipe {
            return Ok(Err("changes a set that only its recipes may change"));
        } else if scripted && judged && !self.is_resolved()? {
            return Ok(Err(STAYS_FALSE));
        }
        subjects
            .into_iter()
            .map(|subject| Ok((subject.clone(), self.state.standing(&subject)?)))
            .collect::<Result<_, _>>()
            .map(Ok)
    }
}
