//! Lowers constraints, and collects the rows that violate them.

use smallvec::SmallVec;
use spec_lang::Spec;
use spec_lang::typed::{Demand, VarId};

use super::KeyLayout;
use super::unique::Duplicates;
use super::{Key, Model};
use crate::Error;
use crate::analysis::{Origin, Row, Violated, bound_before};
use crate::lower::Lowerer;
use crate::lower::graph::NodeId;
use crate::machine::{Batch, Collector, Context};

#[derive(Clone, Default)]
pub struct Sinks {
    /// The number of the first, in a program that has others.
    first: usize,
    list: Vec<Sink>,
}

#[derive(Clone)]
struct Sink {
    origin: Origin,
    reached: usize,
    width: usize,
    values: Vec<i64>,
    duplicates: Option<Duplicates>,
}

impl Model<'_> {
    /// Evaluates rules and constraints in one fused program.
    pub fn violations(&self, origins: &[Origin]) -> Result<Vec<Violated>, Error> {
        let (program, mut sinks) = self.program_with(Key::Violations(origins.into()), |lowerer| {
            lowerer.allow_deferring();
            Sinks::lower_all(lowerer, self.spec, origins.iter().copied(), 0)
        })?;
        self.context().run(&program, &[], &mut sinks).map(|()| sinks.violated())
    }

    /// Only among the rows in which some variables have one of the `given` tuples of values.
    pub fn violations_at(
        &self,
        origin: Origin,
        vars: SmallVec<[VarId; 4]>,
        given: &[i64],
    ) -> Result<Vec<Violated>, Error> {
        let (program, mut sinks) = self.program_with(Key::ViolationsAt(origin, vars.clone()), |lowerer| {
            let values = if vars.is_empty() { Vec::new() } else { lowerer.given(vars.len()) };
            vars.iter().zip(values).for_each(|(&var, value)| lowerer.env.bind(var, value));
            Sinks::lower_all(lowerer, self.spec, [origin].into_iter(), 0)
        })?;
        Context { given, ..self.context() }.run(&program, &[], &mut sinks).map(|()| sinks.violated())
    }
}

impl Sinks {
    /// `first` is the number of the first sink.
    pub fn lower_all(
        lowerer: &mut Lowerer,
        spec: &Spec,
        mut origins: impl Iterator<Item = Origin>,
        first: usize,
    ) -> Result<Self, Error> {
        let mut sinks = Self { first, list: Vec::new() };
        origins.try_for_each(|origin| lowerer.branch(|lowerer| sinks.lower(lowerer, spec, origin))).map(|()| sinks)
    }

    pub fn violated(self) -> Vec<Violated> {
        let mut violated: Vec<Violated> = Vec::new();
        for sink in self.list {
            let values = sink.duplicates.map_or(sink.values, |duplicates| duplicates.found);
            // Every row starts with a filler, so that one without variables can be counted.
            let rows =
                values.chunks_exact(1 + sink.width).map(|row| Row { binding: row[1..].into(), reached: sink.reached });
            match violated.last_mut() {
                _ if values.is_empty() => {}
                Some(last) if last.origin == sink.origin => last.rows.extend(rows),
                _ => violated.push(Violated { origin: sink.origin, rows: rows.collect() }),
            }
        }
        violated.iter_mut().for_each(|violated| violated.rows.sort());
        violated
    }

    fn lower(&mut self, lowerer: &mut Lowerer, spec: &Spec, origin: Origin) -> Result<(), Error> {
        let query = origin.query(spec);
        let mut emit = |lowerer: &mut Lowerer, mask, reached, key: Option<(KeyLayout, Vec<NodeId>)>| {
            let binding = lowerer.nodes_of(bound_before(query, reached));
            let hash = key.as_ref().map(|(layout, key)| layout.hash(lowerer, key));
            let (layout, key) = key.unzip();
            let grouped = key.iter().flatten().next().is_some_and(|&first| lowerer.is_outer_column(first));
            let duplicates = layout.map(|layout| Duplicates::new(layout, 1 + binding.len(), grouped));
            self.list.push(Sink { origin, reached, width: binding.len(), values: Vec::new(), duplicates });
            let filler = lowerer.graph.constant(0);
            lowerer.emit(
                self.first + self.list.len() - 1,
                mask,
                key.into_iter().flatten().chain([filler]).chain(binding).chain(hash),
            );
        };
        let mut unreadable = |lowerer: &mut Lowerer, mask, reached| emit(lowerer, mask, reached, None);
        let constraint = match origin {
            Origin::Rule(rule) => return lowerer.rule(&spec.rules[rule], None, &mut unreadable).map(drop),
            Origin::Constraint(constraint) => &spec.constraints[constraint],
        };
        lowerer.clauses(&query.clauses, None, &mut unreadable)?;
        let (good, key) = match (constraint.demand.holds(), &constraint.demand) {
            (_, Demand::Unique { key, .. }) => {
                lowerer.pack();
                let (layout, nodes, defined) = KeyLayout::lower(lowerer, key)?;
                (defined, Some((layout, nodes)))
            }
            (Some(holds), _) => {
                let holds = lowerer.heavy_expr(holds)?;
                (lowerer.is_true(holds), None)
            }
            (None, _) => return Ok(()),
        };
        let bad = lowerer.graph.unless(lowerer.mask, good);
        emit(lowerer, bad, query.clauses.len(), None);
        if key.is_some() {
            lowerer.restrict(good);
            emit(lowerer, lowerer.mask, query.clauses.len(), key);
        }
        Ok(())
    }
}

impl Collector for Sinks {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let sink = &mut self.list[sink - self.first];
        match &mut sink.duplicates {
            Some(duplicates) => duplicates.accept(batch, context.memory)?,
            None => batch.append_to(&mut sink.values),
        }
        sink.within_budget(context)
    }

    fn fork(&self) -> Self {
        let fork = |sink: &Sink| Sink {
            values: Vec::new(),
            duplicates: sink.duplicates.as_ref().map(Duplicates::fork),
            ..*sink
        };
        Self { first: self.first, list: self.list.iter().map(fork).collect() }
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.list.iter_mut().zip(later.list).try_for_each(|(sink, later)| {
            sink.values.extend(later.values);
            if let Some((duplicates, later)) = sink.duplicates.as_mut().zip(later.duplicates) {
                duplicates.merge(later, context.memory)?;
            }
            sink.within_budget(context)
        })
    }
}

impl Sink {
    fn within_budget(&self, context: Context) -> Result<(), Error> {
        context.meter.hold(self.duplicates.as_ref().map_or(self.values.len(), Duplicates::held))
    }
}
