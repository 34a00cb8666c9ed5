//! Cuts a query into units, and lowers it to a program that runs for any list of them.

use spec_lang::typed::{Aggregate, Clause, Expr, ExprId, KeyPart, Pattern, Source, VarId, WalkFact, WalkId};

use super::compile::Compiler;
use super::keys::Shape;
use super::ledger::{Step, Units};
use super::links::Role;
use super::wiring::Emitter;
use super::wording::{Binder, Part};
use crate::Error;
use crate::analysis::{as_var, is_fixed};
use crate::lower::Value;
use crate::lower::graph::{FALSE, TRUE};
use crate::model::KeyLayout;

/// Something to be done for each row of some clauses.
pub struct Task<'a> {
    clauses: &'a [Clause],
    /// What must be defined.
    head: Vec<ExprId>,
    goal: Goal<'a>,
    /// Where rows go that are unreadable, or violate.
    blame: Role,
    /// The clause that reads the task's own recursion.
    atom: Option<usize>,
    /// For a tally, what the first clause matches a column with. That column is the group instead.
    group: Option<ExprId>,
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// Nothing but to find the unreadable rows.
    Read,
    /// The head is true.
    Holds,
    Unique(&'a [KeyPart], Role),
    /// The head is a tuple to link to.
    Give(Role),
    /// The head is a term of a tally.
    Term(usize),
    /// Takes each node of a walk to the next.
    Step(WalkId),
    /// These expressions keep these values.
    Pins(&'a [(ExprId, Option<i64>)]),
}

impl<'a> Task<'a> {
    pub fn new(clauses: &'a [Clause], head: Vec<ExprId>, goal: Goal<'a>, blame: Role) -> Self {
        Self { clauses, head, goal, blame, atom: None, group: None }
    }

    pub fn with(self, atom: Option<usize>, group: Option<ExprId>) -> Self {
        Self { atom, group, ..self }
    }

    pub fn is_recursive(&self) -> bool {
        self.atom.is_some() || matches!(self.goal, Goal::Step(_))
    }
}

/// The loop whose rows are the units.
struct Driver {
    /// Its clause, and the first after it.
    clause: usize,
    rest: usize,
    units: Units,
    patterns: Vec<Pattern>,
    /// If the units are the nodes of a walk, what their owner must be.
    owner: Option<(WalkId, ExprId)>,
}

type Driven<'t> = (&'t Task<'t>, &'t Driver);

impl<'a> Compiler<'a> {
    /// Adds the steps of a task, after those of all that it needs.
    pub fn task(&mut self, task: &Task) -> Result<(), Error> {
        let driver = self.driver(task)?;
        let emitter = self.lower(&[(task, &driver)])?;
        self.add_job(emitter, task.is_recursive())
    }

    /// The same for tasks that do not need each other. Those that read a field of the same units tend to run
    /// together, so they become one job, and share their work and their links.
    pub fn tasks(&mut self, tasks: &[Task]) -> Result<(), Error> {
        let drivers = tasks.iter().map(|task| self.driver(task)).collect::<Result<Vec<_>, _>>()?;
        let mut groups = Vec::<(Vec<(i64, i64)>, Vec<Driven>)>::new();
        for driven @ (_, driver) in tasks.iter().zip(&drivers) {
            let (mut fields, mut members) = (self.lower(&[driven])?.own_fields(), vec![driven]);
            let overlaps = |(others, group): &mut (Vec<_>, Vec<Driven>)| {
                group[0].1.units == driver.units && others.iter().any(|field| fields.contains(field))
            };
            for (others, group) in Vec::from_iter(groups.extract_if(.., overlaps)) {
                fields.extend(others);
                members.extend(group);
            }
            groups.push((fields, members));
        }
        for (_, members) in groups {
            let emitter = self.lower(&members)?;
            self.add_job(emitter, members[0].0.is_recursive())?;
        }
        Ok(())
    }

    /// The tasks must have the same units.
    fn lower(&mut self, tasks: &[Driven]) -> Result<Emitter<'a>, Error> {
        let mut emitter = Emitter::new(self, tasks[0].1.units, tasks[0].0.blame)?;
        for (task, driver) in tasks {
            let start = emitter.lowerer.position();
            emitter.blame = task.blame;
            emitter.binders.push((task.blame, self.binder(task, driver)));
            self.enter(&mut emitter, task, driver)?;
            self.conclude(&mut emitter, task, &task.clauses[driver.rest..])?;
            emitter.lowerer.go_back(start);
        }
        Ok(emitter)
    }

    fn binder(&self, task: &Task, driver: &Driver) -> Binder {
        let columns = driver.patterns.iter().enumerate().map(|(column, &pattern)| (pattern, Part::Column(column)));
        let mut binder = Binder::new();
        for (pattern, part) in columns.chain(driver.owner.map(|(walk, key)| (Pattern::Match(key), Part::Owner(walk)))) {
            let var = match pattern {
                Pattern::Bind(var) => Some(var),
                Pattern::Match(expr) => as_var(self.model.spec, expr),
            };
            let is_looped = |var: &VarId| task.clauses.iter().flat_map(Clause::bound).any(|it| it == *var);
            let var = var.filter(is_looped).filter(|&var| binder.iter().all(|it| it.0 != var));
            binder.extend(var.map(|var| (var, part)));
        }
        binder
    }

    /// The innermost loop whose row says where all loops around it stand, so that units are small.
    fn innermost(&self, task: &Task) -> Option<usize> {
        let (spec, mut outer, mut chosen) = (self.model.spec, Vec::<VarId>::new(), None);
        for (index, clause) in task.clauses.iter().enumerate() {
            let Clause::For(patterns, source) = clause else { continue };
            let (mut matched, mut later) = (Vec::new(), task.head.clone());
            clause.for_each_expr(&mut |expr| matched.extend(as_var(spec, expr)));
            task.clauses[index + 1..].iter().for_each(|clause| clause.for_each_expr(&mut |expr| later.push(expr)));
            if let Goal::Unique(key, _) = task.goal {
                later.extend(key.iter().flat_map(|part| match *part {
                    KeyPart::Int(value) => [value; 2],
                    KeyPart::Bytes(stored) => [stored.address, stored.len],
                }));
            }
            let is_kept = match (source, patterns[0]) {
                (Source::Range(..), _) => outer.is_empty(),
                (Source::Relation(_), _) => true,
                (Source::Walk(..), Pattern::Bind(position)) => {
                    later.iter().all(|&expr| !self.model.spec.exprs.traits(expr).free.contains(&position))
                }
                _ => false,
            };
            if is_kept && outer.iter().all(|var| matched.contains(var)) {
                chosen = Some(index);
            }
            if task.group.is_some() || matches!(source, Source::Walk(..) | Source::Steps(_)) {
                break;
            }
            outer.extend(clause.bound());
        }
        chosen
    }

    /// Also adds the task that finds what is unreadable on the way to the loop, where there are no units.
    fn driver(&mut self, task: &Task) -> Result<Driver, Error> {
        let spec = self.model.spec;
        let (units, patterns) = match task.goal {
            Goal::Step(walk) => (Units::Tuples(spec.walks[walk].visited), vec![Pattern::Bind(spec.walks[walk].node)]),
            _ => (Units::Numbers(self.zero), Vec::new()),
        };
        let mut driver = Driver { clause: 0, rest: 0, units, patterns, owner: None };
        let Some(clause) = task.atom.or_else(|| self.innermost(task)) else { return Ok(driver) };
        let mut way = Task::new(&task.clauses[..clause], Vec::new(), Goal::Read, task.blame);
        task.clauses[clause].for_each_expr(&mut |expr| way.head.push(expr));
        (driver.clause, driver.rest) = (clause, clause + 1);
        (driver.units, driver.patterns) = match task.clauses[clause] {
            Clause::For(ref patterns, Source::Relation(relation)) => (Units::Tuples(relation), patterns.clone()),
            Clause::For(ref patterns, Source::Walk(walk, key)) => {
                driver.owner = Some((walk, key));
                (Units::Tuples(spec.walks[walk].visited), vec![patterns[1]])
            }
            Clause::For(ref patterns, Source::Range(start, end)) => {
                let is_plain = |clause: &Clause| matches!(clause, Clause::Let(..));
                if way.clauses.iter().all(is_plain) && is_fixed(spec, start) && is_fixed(spec, end) {
                    (Units::Numbers(self.numbers(start, end)?), patterns.clone())
                } else {
                    let range = self.store.add_table(vec![Shape::default()]);
                    way.goal = Goal::Give(Role::Bounds(range));
                    (Units::Tuples(range), patterns.clone())
                }
            }
            Clause::Filter(test) if let Expr::Contains(relation, tuple) = &spec.exprs[test] => {
                way.head = tuple.clone();
                (Units::Tuples(*relation), tuple.iter().copied().map(Pattern::Match).collect())
            }
            _ => unreachable!("no other clause is a driver"),
        };
        if task.group.is_none() && (clause > 0 || !way.head.is_empty()) {
            self.task(&way)?;
        }
        if let Goal::Give(Role::Bounds(range)) = way.goal {
            self.steps.push(Step::Resize(range));
        }
        Ok(driver)
    }

    /// Moves into the rows of the clauses up to the driver that agree with the unit.
    fn enter(&mut self, emitter: &mut Emitter, task: &Task, driver: &Driver) -> Result<(), Error> {
        let (spec, before, lowerer) = (self.model.spec, &task.clauses[..driver.clause], &mut emitter.lowerer);
        let mut columns = Vec::from_iter(driver.patterns.iter().copied().zip(emitter.columns.iter().copied()));
        if let Some((walk, key)) = driver.owner {
            columns.push((Pattern::Match(key), lowerer.kept_fact(walk, WalkFact::Owner, columns[0].1)?.when(TRUE)));
        }
        for &(pattern, value) in &columns {
            let Pattern::Match(expr) = pattern else { continue };
            let is_outer =
                |var: &VarId| task.group.is_some() || before.iter().flat_map(Clause::bound).any(|it| it == *var);
            as_var(spec, expr).filter(is_outer).into_iter().for_each(|var| lowerer.env.bind(var, value));
        }
        // A range that is stored is empty unless the conditions before it hold.
        let is_range = matches!(task.clauses.get(driver.clause), Some(Clause::For(_, Source::Range(..))));
        let needed = before.iter().filter(|clause| !is_range || matches!(clause, Clause::Let(..)));
        lowerer.clauses(&Vec::from_iter(needed.cloned()), None, &mut |_, _, _| {})?;
        for (place, (pattern, value)) in columns.into_iter().enumerate() {
            match (pattern, task.goal) {
                (Pattern::Bind(var), _) => lowerer.env.bind(var, value),
                (Pattern::Match(_), Goal::Term(tally)) if task.group.is_some() => {
                    let shape = match (driver.owner, driver.units) {
                        (Some((walk, _)), _) => self.store.keys[self.walk_keys(walk)].shape(),
                        (None, Units::Tuples(relation)) => self.table(relation).columns[place],
                        (None, Units::Numbers(_)) => Shape::default(),
                    };
                    self.store.keys[self.store.tallies[tally].groups].expect(shape);
                    emitter.group = value.node;
                }
                (Pattern::Match(expr), _) => {
                    let wanted = lowerer.expr(expr)?;
                    lowerer.require_equal(wanted, value);
                }
            }
        }
        Ok(())
    }

    fn conclude(&mut self, emitter: &mut Emitter, task: &Task, clauses: &[Clause]) -> Result<(), Error> {
        let mut lost = Vec::new();
        let head = emitter.lowerer.head(clauses, &task.head, None, &mut |at, mask, _| lost.push((at.scope(), mask)))?;
        lost.into_iter().for_each(|(scope, mask)| emitter.blame_in(scope, mask));
        let (mask, lowerer) = (emitter.lowerer.mask, &mut emitter.lowerer);
        match task.goal {
            Goal::Read => {}
            Goal::Holds => emitter.blame_unless(head[0].node),
            Goal::Give(role) => {
                self.expect(role, &head);
                emitter.emit(role, mask, head.iter().map(|value| value.node));
            }
            Goal::Term(tally) if self.store.tallies[tally].kind == Aggregate::Exists => {
                let found = lowerer.graph.and(mask, head[0].node);
                emitter.emit(Role::Term(tally), found, [emitter.group, TRUE]);
            }
            Goal::Term(tally) => emitter.emit(Role::Term(tally), mask, [emitter.group, head[0].node]),
            Goal::Unique(key, role) => {
                let (layout, nodes, defined) = KeyLayout::lower(lowerer, key)?;
                let keyed = lowerer.graph.and(mask, defined);
                emitter.blame_unless(defined);
                emitter.emit(role, keyed, nodes.iter().copied().chain(nodes.is_empty().then_some(FALSE)));
                emitter.layout = (layout.strings() > 0).then_some(layout);
            }
            Goal::Step(walk) => self.step(emitter, walk)?,
            Goal::Pins(pins) => {
                for &(expr, pinned) in pins {
                    let lowerer = &mut emitter.lowerer;
                    let (value, wanted) = (lowerer.expr(expr)?, lowerer.number(pinned.unwrap_or(0)));
                    let same = Value::truth(lowerer.equal(value, wanted), value.defined);
                    let same = if pinned.is_some() { lowerer.is_true(same) } else { lowerer.graph.not(value.defined) };
                    emitter.blame_unless(same);
                }
            }
        }
        Ok(())
    }

    /// The bounds of what is given say what shape the keys have, where the spec does not.
    fn expect(&mut self, role: Role, head: &[Value]) {
        let (keys, shape) = match role {
            Role::Derive(relation) => (self.table(relation).keys, self.narrow(head[0].low, head[0].high)),
            Role::Start(walk) => (self.walk_keys(walk), self.narrow(head[0].low, head[0].high)),
            Role::Bounds(range) => (self.table(range).keys, Some(self.first_of(head[0].low.max(0), head[1].high))),
            _ => return,
        };
        self.store.keys[keys].expect(shape.unwrap_or_default());
    }

    fn step(&self, emitter: &mut Emitter, id: WalkId) -> Result<(), Error> {
        let (walk, lowerer) = (&self.model.spec.walks[id], &mut emitter.lowerer);
        if let Some((var, _)) = walk.own_key {
            let key = lowerer.kept_key(id, emitter.columns[0])?;
            lowerer.env.bind(var, key);
        }
        let (until, domain) = (lowerer.expr(walk.until)?, self.table(walk.visited).columns[0]);
        let (stops, goes_on) = (lowerer.is_true(until), lowerer.is_false(until));
        lowerer.restrict(goes_on);
        let next = lowerer.expr(walk.step)?;
        let (start, end) = (lowerer.number(domain.start), lowerer.number(domain.start + i64::from(domain.len)));
        let inside = Value::truth(lowerer.in_range(next, start, end), next.defined);
        let inside = lowerer.is_true(inside);
        lowerer.restrict(inside);
        let (steps, ends) = (lowerer.mask, lowerer.graph.not(lowerer.mask));
        emitter.emit(Role::Recur(walk.visited, walk.visited), steps, [next.node]);
        emitter.emit(Role::End(id), ends, [stops]);
        Ok(())
    }
}
