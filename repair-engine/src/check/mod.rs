//! A check: preconditions, then the model, then every constraint in one fused program.

mod admit;
pub mod unique;

use repair_store::Memory;
use spec_lang::Spec;
use spec_lang::typed::{
    Constraint, ConstraintId, Demand, ExprId, KeyPart, Moment, Query, RuleId, Severity, Source, VarId,
};

pub use self::admit::{Identity, identity, require, verify_identity};
use self::unique::{Duplicates, KeyLayout};
use crate::analysis::{Analysis, Subject};
use crate::lower::Lowerer;
use crate::lower::graph::NodeId;
use crate::machine::{Batch, Collector, Context};
use crate::model::{Model, Tuple};
use crate::{Error, Options};

/// What was violated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A rule could not read a row.
    Rule(RuleId),
    Constraint(ConstraintId),
}

impl Origin {
    pub fn query(self, spec: &Spec) -> &Query {
        match self {
            Self::Rule(rule) => &spec.rules[rule].query,
            Self::Constraint(constraint) => &spec.constraints[constraint].query,
        }
    }

    pub fn name(self, spec: &Spec) -> &str {
        self.constraint(spec).map_or("readable", |constraint| &constraint.name)
    }

    pub fn constraint(self, spec: &Spec) -> Option<&Constraint> {
        match self {
            Self::Rule(_) => None,
            Self::Constraint(constraint) => Some(&spec.constraints[constraint]),
        }
    }

    pub fn is_external(self, spec: &Spec) -> bool {
        self.constraint(spec).is_some_and(|constraint| constraint.demand.is_external())
    }

    /// The expressions that are false or undefined in a violating row.
    pub fn culprits(self, spec: &Spec, row: &Row) -> Vec<ExprId> {
        let mut exprs = Vec::new();
        match (self.query(spec).clauses.get(row.reached), self) {
            (Some(clause), _) => clause.for_each_expr(&mut |expr| exprs.push(expr)),
            (None, Self::Rule(rule)) => exprs.extend(&spec.rules[rule].head),
            (None, Self::Constraint(constraint)) => match &spec.constraints[constraint].demand {
                Demand::Unique { key, .. } => exprs.extend(key.iter().map(|part| match *part {
                    KeyPart::Int(value) => value,
                    KeyPart::Bytes(stored) => stored.address,
                })),
                demand => exprs.extend(demand.holds()),
            },
        }
        exprs
    }

    /// The culprits, and the clauses that lead to them.
    pub fn inputs(self, spec: &Spec, row: &Row) -> Vec<ExprId> {
        let mut exprs = self.culprits(spec, row);
        for clause in &self.query(spec).clauses[..row.reached] {
            clause.for_each_expr(&mut |expr| exprs.push(expr));
        }
        exprs
    }

    pub fn severity(self, spec: &Spec) -> Severity {
        self.constraint(spec).map_or(Severity::Error, |constraint| constraint.severity)
    }
}

/// One violating row. A clean check records nothing more; the rest is worked out from this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    /// The values of the variables that `for` clauses had bound.
    pub binding: Tuple,
    /// The clause that could not be read, or the number of clauses.
    pub reached: usize,
}

/// The violations of one constraint, in ascending order.
pub struct Violated {
    pub origin: Origin,
    pub rows: Vec<Row>,
}

pub struct Checked<'a> {
    pub model: Model<'a>,
    /// In the order of the stages.
    pub violated: Vec<Violated>,
    /// Whether every stage was evaluated.
    pub is_complete: bool,
}

/// What a check is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Verdict,
    /// Also keeps the order in which recursions find their members.
    Repair,
    /// Like `Repair`, but may leave out the stages that the next round will not reach.
    NextRound,
}

pub fn check<'a>(
    spec: &'a Spec,
    analysis: &'a Analysis,
    memory: &'a dyn Memory,
    options: &'a Options,
    purpose: Purpose,
) -> Result<Checked<'a>, Error> {
    check_model(Model::new(spec, analysis, memory, options), purpose)
}

/// The model may have its constants already.
pub fn check_model(mut model: Model, purpose: Purpose) -> Result<Checked, Error> {
    let (spec, memory) = (model.spec, model.memory);
    let found = verify_identity(&mut model).and_then(|()| {
        require(&mut model, &spec.requirements)?;
        model.fill(purpose != Purpose::Verdict)?;
        let rules = spec.rules.iter().filter(|(id, _)| model.doubtful[*id]).map(|(id, _)| Origin::Rule(id));
        let constraints = || spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Check);
        let all: Vec<_> = rules.chain(constraints().map(|(id, _)| Origin::Constraint(id))).collect();
        // Stages go back and forth between sources, so one fused program beats a scan for each.
        if purpose == Purpose::NextRound && constraints().all(|(_, it)| it.stage == 0) {
            earliest(&model, all)
        } else {
            Ok((violations(&model, &all)?, true))
        }
    });
    memory.verify()?;
    found.map(|(violated, is_complete)| Checked { model, violated, is_complete })
}

/// Evaluates a scan's worth of stages at a time, up to one whose repairs will change the model.
/// Returns whether that was all of them.
fn earliest(model: &Model, all: Vec<Origin>) -> Result<(Vec<Violated>, bool), Error> {
    let spec = model.spec;
    let steers = |it: &Constraint| it.refuse || matches!(it.demand, Demand::Copies { mirror: true, .. });
    let (first, rest): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|origin| origin.constraint(spec).is_some_and(steers));
    let mut violated = violations(model, &first)?;
    // Copies that differ are weighed by all violations.
    let (needs_all, mut rest) = (!violated.is_empty(), rest.as_slice());
    let source = |origin: &Origin| Subject::source(origin.query(spec));
    while let [head, ..] = rest {
        let shared = rest.iter().find_map(source);
        let joins =
            |it: &&Origin| needs_all || head.is_external(spec) || source(it).is_none_or(|it| Some(it) == shared);
        let group;
        (group, rest) = rest.split_at(rest.iter().take_while(joins).count());
        let found = violations(model, group)?;
        let is_leaf = matches!(shared, Some(&Source::Relation(set)) if !model.analysis.feeds[set]);
        let enough = !is_leaf && found.iter().any(|it| it.origin.severity(spec) > Severity::Note);
        violated.extend(found);
        if enough {
            break;
        }
    }
    violated.sort_by_key(|it| it.origin);
    Ok((violated, rest.is_empty()))
}

pub fn violations(model: &Model, origins: &[Origin]) -> Result<Vec<Violated>, Error> {
    let (spec, mut lowerer, mut sinks) = (model.spec, Lowerer::new(model, false).deferring(), Sinks(Vec::new()));
    for &origin in origins {
        lowerer.branch(|lowerer| sinks.lower(lowerer, spec, origin))?;
    }
    let program = lowerer.finish()?;
    model.context().run(&program, &[], &mut sinks)?;

    let mut violated: Vec<Violated> = Vec::new();
    for sink in sinks.0 {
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
    Ok(violated)
}

struct Sinks(Vec<Sink>);

struct Sink {
    origin: Origin,
    reached: usize,
    width: usize,
    values: Vec<i64>,
    duplicates: Option<Duplicates>,
}

impl Sinks {
    fn lower(&mut self, lowerer: &mut Lowerer, spec: &Spec, origin: Origin) -> Result<(), Error> {
        let query = origin.query(spec);
        let mut emit = |lowerer: &mut Lowerer, mask, reached, key: Option<(KeyLayout, Vec<NodeId>)>| {
            let binding = lowerer.nodes_of(bound_before(query, reached));
            let hash = key.as_ref().map(|(layout, key)| layout.hash(lowerer, key));
            let (layout, key) = key.unzip();
            let grouped = key.iter().flatten().next().is_some_and(|&first| lowerer.is_outer_column(first));
            let duplicates = layout.map(|layout| Duplicates::new(layout, 1 + binding.len(), grouped));
            self.0.push(Sink { origin, reached, width: binding.len(), values: Vec::new(), duplicates });
            let filler = lowerer.graph.constant(0);
            lowerer.emit(self.0.len() - 1, mask, key.into_iter().flatten().chain([filler]).chain(binding).chain(hash));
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

/// The variables that the `for` clauses before clause `reached` bind.
pub fn bound_before(query: &Query, reached: usize) -> impl Iterator<Item = VarId> {
    query.clauses[..reached].iter().flat_map(|clause| clause.bound())
}

impl Collector for Sinks {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let sink = &mut self.0[sink];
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
        Self(self.0.iter().map(fork).collect())
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.0.iter_mut().zip(later.0).try_for_each(|(sink, later)| {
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
        context.model.meter.hold(self.duplicates.as_ref().map_or(self.values.len(), Duplicates::held))
    }
}
