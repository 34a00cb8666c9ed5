//! A check: preconditions, then the model, then every constraint in one fused program.

mod admit;
mod riders;
mod sinks;
pub mod unique;

use repair_store::Memory;
use spec_lang::Spec;
use spec_lang::typed::{
    Constraint, ConstraintId, Demand, ExprId, KeyPart, Moment, Query, RuleId, Severity, Source, Text, VarId,
};

pub use self::admit::{Identity, identity, is_true, require, verify_identity};
pub use self::riders::Riders;
pub use self::sinks::Sinks;
use crate::analysis::{Analysis, Subject};
use crate::lower::Lowerer;
use crate::model::{Model, Tuple};
use crate::{Error, Options};

const LEAST_TO_HALVE: usize = 64;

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

    pub fn is_repaired(self, spec: &Spec) -> bool {
        self.constraint(spec).is_none_or(Constraint::is_repaired)
    }

    pub fn advice(self, spec: &Spec) -> Option<&Text> {
        self.constraint(spec)?.advice.as_ref()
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
        let constraints = || spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Check);
        // Stages go back and forth between sources, so one fused program beats a scan for each.
        let stops_early = purpose == Purpose::NextRound && constraints().all(|(_, it)| it.stage == 0);
        let mut riders = Riders::default();
        riders.waiting.extend(constraints().map(|(id, _)| id).filter(|_| !stops_early));
        model.fill(purpose != Purpose::Verdict, &mut riders)?;
        let rules = spec.rules.iter().filter(|(id, _)| model.doubtful[*id]).map(|(id, _)| Origin::Rule(id));
        if stops_early {
            return earliest(&model, rules.chain(constraints().map(|(id, _)| Origin::Constraint(id))).collect());
        }
        let rest: Vec<_> = rules.chain(riders.waiting.into_iter().map(Origin::Constraint)).collect();
        riders.violated.extend(violations_by_source(&model, rest)?);
        riders.violated.sort_by_key(|it| it.origin);
        Ok((riders.violated, true))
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

/// Queries over different sources share little, so a long list is cut in two, which are lowered side by side.
fn violations_by_source(model: &Model, origins: Vec<Origin>) -> Result<Vec<Violated>, Error> {
    if origins.len() < LEAST_TO_HALVE {
        return violations(model, &origins);
    }
    let scans_relation = |it: &Origin| matches!(Subject::source(it.query(model.spec)), Some(Source::Relation(_)));
    let (over_relations, others): (Vec<_>, Vec<_>) = origins.into_iter().partition(scans_relation);
    let (first, second) = (|| violations(model, &over_relations), || violations(model, &others));
    let (first, second) = if model.parallel { rayon::join(first, second) } else { (first(), second()) };
    Ok(first?.into_iter().chain(second?).collect())
}

pub fn violations(model: &Model, origins: &[Origin]) -> Result<Vec<Violated>, Error> {
    let (mut lowerer, mut sinks) = (Lowerer::new(model, false).deferring(), Sinks::default());
    for &origin in origins {
        lowerer.branch(|lowerer| sinks.lower(lowerer, model.spec, origin))?;
    }
    let program = lowerer.finish()?;
    model.context().run(&program, &[], &mut sinks)?;
    Ok(sinks.violated())
}

/// The variables that the `for` clauses before clause `reached` bind.
pub fn bound_before(query: &Query, reached: usize) -> impl Iterator<Item = VarId> {
    query.clauses[..reached].iter().flat_map(|clause| clause.bound())
}
