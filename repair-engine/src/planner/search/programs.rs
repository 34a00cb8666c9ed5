//! The programs of the search. One surveys a state; the others try many values, or many places, in one batch.

use std::ops::Range;

use spec_lang::Spec;
use spec_lang::dnf::Literal;
use spec_lang::typed::{Clause, Expr, ExprId, RelationId, Source, Target, VarId};

use crate::Error;
use crate::analysis::{Feeder, Origin, Structure, Test, TestKind, bound_before, loads, whole_row};
use crate::lower::graph::{FALSE, NodeId};
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Context, RowLists};
use crate::model::{Key, Model};
use crate::program::{Op, Rows};

/// What the rows of one of a survey's sinks are. Each starts with a filler, so that it can be counted.
#[derive(Clone, Copy)]
pub enum Sink {
    /// The binding of a row whose clause with this index cannot be read.
    Unreadable(Origin, usize),
    /// The binding of a row that fails the test with this index.
    Fails(usize),
    /// The same for a test of membership, after the tuple.
    Strays(usize),
    /// One of those tuples, and one that its links lead to.
    Edges(usize),
    /// The value that a row of a rule gives to an agreement, and its binding.
    Votes(usize, Origin),
    Assets,
}

/// A sink, the width of its rows, and the rows.
pub type Found = (Sink, usize, Vec<i64>);

/// Values to try: the first of each run, and its end.
pub struct Values(Vec<i64>);

impl From<Range<i64>> for Values {
    fn from(range: Range<i64>) -> Self {
        Self(vec![range.start, range.end])
    }
}

impl FromIterator<i64> for Values {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        Self(values.into_iter().flat_map(|value| [value, value.saturating_add(1)]).collect())
    }
}

#[derive(Clone, Copy)]
pub struct Programs<'m> {
    pub model: &'m Model<'m>,
    pub structure: &'m Structure,
}

impl<'m> Programs<'m> {
    pub fn survey(self) -> Result<Vec<Found>, Error> {
        let (program, sinks) = self.model.program_with(Key::Survey, |lowerer| {
            let (spec, mut sinks) = (self.model.spec, Sinks::default());
            for (id, rule) in spec.rules.iter() {
                let mut lost =
                    |at: &mut Lowerer, mask, clause| sinks.unreadable(at, spec, Origin::Rule(id), mask, clause);
                lowerer.branch(|lowerer| lowerer.rule(rule, None, &mut lost))?;
            }
            for index in 0..self.structure.tests.len() {
                lowerer.branch(|lowerer| self.test(lowerer, index, &mut sinks))?;
            }
            for asset in spec.assets.iter().filter(|_| !self.structure.names_members()) {
                lowerer.branch(|lowerer| {
                    lowerer.clauses(&asset.query.clauses, None, &mut |_, _, _| {})?;
                    sinks.emit(lowerer, Sink::Assets, lowerer.mask, []);
                    Ok(())
                })?;
            }
            Ok(sinks.0)
        })?;
        let mut rows = RowLists(vec![Vec::new(); sinks.len()]);
        self.model.context().run(&program, &[], &mut rows)?;
        Ok(sinks.into_iter().zip(rows.0).map(|((sink, width), rows)| (sink, width, rows)).collect())
    }

    fn test(self, lowerer: &mut Lowerer<'m>, index: usize, sinks: &mut Sinks) -> Result<(), Error> {
        let (spec, test) = (self.model.spec, &self.structure.tests[index]);
        let (origin, query) = (Origin::Constraint(test.constraint), &spec.constraints[test.constraint].query);
        let is_first = index == 0 || self.structure.tests[index - 1].constraint != test.constraint;
        lowerer.clauses(&query.clauses, None, &mut |lowerer, mask, clause| {
            if is_first && test.kind != TestKind::External {
                sinks.unreadable(lowerer, spec, origin, mask, clause);
            }
        })?;
        into_failures(lowerer, test)?;
        let binding = lowerer.nodes_of(query.bound());
        match (test.kind, &spec.exprs[test.body.0]) {
            (TestKind::Member(relation), Expr::Contains(_, tuple)) => {
                lowerer.pack();
                let tuple = lowerer.exprs(tuple)?;
                let nodes = tuple.iter().map(|value| value.node);
                sinks.emit(lowerer, Sink::Strays(index), lowerer.mask, nodes.clone().chain(binding));
                for feeder in &self.structure.feeders[relation] {
                    lowerer.branch(|lowerer| {
                        let Some(next) = lowerer.apart(|it| self.follow(it, feeder, relation, &tuple))? else {
                            return Ok(());
                        };
                        sinks.emit(lowerer, Sink::Edges(index), lowerer.mask, nodes.clone().chain(next));
                        Ok(())
                    })?;
                }
                // What must be reached is judged as if it were, so that cutting it off hides nothing.
                if test.body.1 {
                    self.about(lowerer, &Source::Relation(relation), &tuple, &mut |lowerer, other| {
                        let query = &spec.constraints[self.structure.tests[other].constraint].query;
                        sinks.emit(lowerer, Sink::Fails(other), lowerer.mask, lowerer.nodes_of(query.bound()));
                    })?;
                }
            }
            (TestKind::Agreement(set, _), _) => {
                for (id, rule) in spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(set)) {
                    lowerer.branch(|lowerer| {
                        let value = lowerer.rule(rule, None, &mut |_, _, _| {})?[0].node;
                        let values = [value].into_iter().chain(lowerer.nodes_of(rule.query.bound()));
                        sinks.emit(lowerer, Sink::Votes(index, Origin::Rule(id)), lowerer.mask, values);
                        Ok(())
                    })?;
                }
            }
            _ => sinks.emit(lowerer, Sink::Fails(index), lowerer.mask, binding),
        }
        Ok(())
    }

    /// Moves into the rows of a link that start from a tuple of a relation, and returns the tuple that they give.
    fn follow(
        self,
        lowerer: &mut Lowerer<'m>,
        feeder: &Feeder,
        relation: RelationId,
        tuple: &[Value],
    ) -> Result<Option<Vec<NodeId>>, Error> {
        let (spec, link) = (self.model.spec, &self.structure.links[feeder.link]);
        let Some((holder, source)) = link.holder else { return Ok(None) };
        let vars = Vec::from_iter(link.clauses[holder].bound());
        for (own, (&column, &value)) in feeder.columns.iter().zip(tuple).enumerate() {
            let var = vars.get(if source == relation { own } else { column });
            var.into_iter().for_each(|&var| lowerer.env.bind(var, value));
        }
        for (_, clause) in link.clauses.iter().enumerate().filter(|(index, _)| *index != holder) {
            let mut is_known = true;
            clause.for_each_expr(&mut |expr| {
                is_known &= spec.exprs.traits(expr).free.iter().all(|&var| lowerer.env.get(var).is_some());
            });
            if is_known {
                lowerer.clauses(std::slice::from_ref(clause), None, &mut |_, _, _| {})?;
            }
        }
        let head = Vec::from_iter(feeder.columns.iter().map(|&column| link.head[column]));
        Ok(Some(lowerer.head(&[], &head, None, &mut |_, _, _| {})?.iter().map(|value| value.node).collect()))
    }

    /// Moves into the failures of each plain test about a tuple in turn, whether or not its relation has the tuple.
    fn about(
        self,
        lowerer: &mut Lowerer<'m>,
        source: &Source,
        tuple: &[Value],
        visit: &mut dyn FnMut(&mut Lowerer<'m>, usize),
    ) -> Result<(), Error> {
        for (index, test) in self.structure.tests.iter().enumerate().filter(|(_, it)| it.kind == TestKind::Plain) {
            let clauses = &self.model.spec.constraints[test.constraint].query.clauses;
            let Some((_, vars)) = clauses.first().and_then(whole_row).filter(|it| it.0 == source) else { continue };
            let stand_in = lowerer.stand_in;
            lowerer.stand_in =
                stand_in.map(|(load, value)| (self.in_other_names(load, test, &vars).unwrap_or(load), value));
            lowerer.branch(|lowerer| {
                lowerer.apart(|lowerer| {
                    vars.iter().zip(tuple).for_each(|(&var, &value)| lowerer.env.bind(var, value));
                    lowerer.clauses(&clauses[1..], None, &mut |_, _, _| {})?;
                    into_failures(lowerer, test).map(|()| visit(lowerer, index))
                })
            })?;
            lowerer.stand_in = stand_in;
        }
        Ok(())
    }

    /// A test's one load of the same field from its own subject, whose variables may have other names than a rule's.
    pub fn in_other_names(self, load: ExprId, test: &Test, subject: &[VarId]) -> Option<ExprId> {
        let (spec, analysis) = (self.model.spec, self.model.analysis);
        let Expr::Load(place) = &spec.exprs[load] else { return None };
        let mut roots = Vec::from_iter(test.guards.iter().chain([&test.body]).map(|literal| literal.0));
        spec.constraints[test.constraint].query.for_each_expr(&mut |expr| roots.push(expr));
        let is_own = |&(id, field): &(ExprId, _)| {
            let free = &spec.exprs.traits(id).free;
            field == place.field && free[..] == *subject && loads(spec, analysis, vec![id]).len() == 1
        };
        let mut own = loads(spec, analysis, roots).into_iter().filter(is_own);
        own.next().filter(|_| own.next().is_none()).map(|(id, _)| id)
    }

    /// How many plain tests a tuple fails, of those that need no loop.
    pub fn failures(self, lowerer: &mut Lowerer<'m>, source: &Source, tuple: &[Value]) -> Result<NodeId, Error> {
        self.failures_among(lowerer, source, tuple, &|_| true)
    }

    pub fn failures_among(
        self,
        lowerer: &mut Lowerer<'m>,
        source: &Source,
        tuple: &[Value],
        is_asked: &dyn Fn(usize) -> bool,
    ) -> Result<NodeId, Error> {
        let (mut count, scope) = (FALSE, lowerer.scope());
        lowerer.in_place(|lowerer| {
            self.about(lowerer, source, tuple, &mut |lowerer, test| {
                if lowerer.scope() == scope && is_asked(test) {
                    count = lowerer.graph.op(Op::Add, count, lowerer.mask);
                }
            })
        })?;
        Ok(count)
    }

    /// The values that would make a row pass a test, if a load gave them.
    pub fn solutions(self, index: usize, binding: &[i64], load: ExprId, values: Values) -> Result<Vec<i64>, Error> {
        let test = &self.structure.tests[index];
        let clauses = &self.model.spec.constraints[test.constraint].query.clauses;
        self.scan(Key::Solutions(index, load), (clauses, binding), load, values, |lowerer| {
            test.guards
                .iter()
                .chain([&test.body])
                .try_for_each(|&literal| truth(lowerer, literal).map(|holds| lowerer.restrict(holds)))
        })
    }

    /// The values for which a row would still meet the conditions of its constraint, if a load gave them.
    pub fn admitted(self, index: usize, binding: &[i64], load: ExprId, values: Values) -> Result<Vec<i64>, Error> {
        let clauses = &self.model.spec.constraints[self.structure.tests[index].constraint].query.clauses;
        self.scan(Key::Guards(index, load), (clauses, binding), load, values, |_| Ok(()))
    }

    /// The values that would make one row of a link lead to a tuple which passes its own tests. With `suits_holder`,
    /// the member that holds the link must pass its own too.
    pub fn aims(self, index: usize, binding: &[i64], values: Values, suits_holder: bool) -> Result<Vec<i64>, Error> {
        let link = &self.structure.links[index];
        self.scan(Key::Aims(index, suits_holder), (&link.clauses, binding), link.pointer, values, |lowerer| {
            if let Some((source, vars)) = link.anchor().filter(|_| suits_holder) {
                let holder = Vec::from_iter(vars.into_iter().filter_map(|var| lowerer.env.get(var)));
                let failures = Value::any(self.failures(lowerer, source, &holder)?);
                lowerer.require_equal(failures, Value::any(FALSE));
            }
            let tuple = lowerer.in_place(|lowerer| lowerer.exprs(&link.head))?;
            lowerer.stand_in = None;
            let failures = Value::any(self.failures(lowerer, &Source::Relation(link.relation), &tuple)?);
            lowerer.require_equal(failures, Value::any(FALSE));
            Ok(())
        })
    }

    /// Those of some values that pass a filter, if a load in one row of some clauses gave them.
    pub fn scan(
        self,
        key: Key,
        (clauses, binding): (&[Clause], &[i64]),
        load: ExprId,
        Values(ranges): Values,
        filter: impl FnOnce(&mut Lowerer<'m>) -> Result<(), Error>,
    ) -> Result<Vec<i64>, Error> {
        let program = self.model.program(key, |lowerer| {
            lowerer.bind_inputs(clauses.iter().flat_map(Clause::bound));
            let bounds = Vec::from_iter(lowerer.given(2).iter().map(|bound| bound.node));
            let value = Value::any(lowerer.expand(Rows::Range, &bounds, 1)[0]);
            lowerer.stand_in = Some((load, value));
            let rest = Vec::from_iter(clauses.iter().filter(|it| !matches!(it, Clause::For(..))).cloned());
            lowerer.clauses(&rest, None, &mut |_, _, _| {})?;
            filter(lowerer).map(|()| lowerer.emit(0, lowerer.mask, [value.node]))
        })?;
        let (mut values, context) = (Vec::new(), Context { given: &ranges, ..self.model.context() });
        context.run(&program, binding, &mut |batch: &Batch| batch.append_to(&mut values))?;
        Ok(values)
    }
}

pub fn truth(lowerer: &mut Lowerer, (expr, want): Literal) -> Result<NodeId, Error> {
    let value = lowerer.expr(expr)?;
    Ok(if want { lowerer.is_true(value) } else { lowerer.is_false(value) })
}

/// Keeps the rows that a test applies to.
pub fn into_scope(lowerer: &mut Lowerer, test: &Test) -> Result<(), Error> {
    for &(guard, want) in &test.guards {
        let is_exempt = truth(lowerer, (guard, !want))?;
        let applies = lowerer.graph.not(is_exempt);
        lowerer.restrict(applies);
    }
    Ok(())
}

fn into_failures(lowerer: &mut Lowerer, test: &Test) -> Result<(), Error> {
    into_scope(lowerer, test)?;
    let passes = truth(lowerer, test.body)?;
    let fails = lowerer.graph.not(passes);
    lowerer.restrict(fails);
    Ok(())
}

#[derive(Default)]
struct Sinks(Vec<(Sink, usize)>);

impl Sinks {
    fn emit(&mut self, lowerer: &mut Lowerer, sink: Sink, mask: NodeId, values: impl IntoIterator<Item = NodeId>) {
        let values = Vec::from_iter([FALSE].into_iter().chain(values));
        if mask != FALSE {
            self.0.push((sink, values.len()));
            lowerer.emit(self.0.len() - 1, mask, values);
        }
    }

    fn unreadable(&mut self, lowerer: &mut Lowerer, spec: &Spec, origin: Origin, mask: NodeId, clause: usize) {
        let binding = lowerer.nodes_of(bound_before(origin.query(spec), clause));
        self.emit(lowerer, Sink::Unreadable(origin, clause), mask, binding);
    }
}
