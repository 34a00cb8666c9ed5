//! A check: preconditions, then the model, then every constraint in one fused program.

mod admit;

use repair_store::Memory;
use spec_lang::typed::{Constraint, Demand, Moment, Severity, Source};

pub use self::admit::{Identity, identity, is_true, require, verify_identity};
use crate::Error;
use crate::analysis::{Origin, Subject, Violated};
use crate::model::{Model, Setting, SharedScans};

const LEAST_TO_HALVE: usize = 64;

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

pub fn check<'a>(setting: Setting<'a>, memory: &'a dyn Memory, purpose: Purpose) -> Result<Checked<'a>, Error> {
    check_model(Model::new(setting, memory), purpose)
}

/// The model may have its constants already.
pub fn check_model(mut model: Model, purpose: Purpose) -> Result<Checked, Error> {
    let (spec, memory) = (model.spec, model.memory);
    let found = verify_identity(&mut model).and_then(|()| {
        require(&mut model, &spec.requirements)?;
        let constraints = || spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Check);
        // Stages go back and forth between sources, so one fused program beats a scan for each.
        let stops_early = purpose == Purpose::NextRound && constraints().all(|(_, it)| it.stage == 0);
        let mut shared_scans = SharedScans::default();
        shared_scans.waiting.extend(constraints().map(|(id, _)| id).filter(|_| !stops_early));
        model.fill(purpose != Purpose::Verdict, &mut shared_scans)?;
        let rules = spec.rules.iter().filter(|(id, _)| model.doubtful[*id]).map(|(id, _)| Origin::Rule(id));
        if stops_early {
            return earliest(&model, rules.chain(constraints().map(|(id, _)| Origin::Constraint(id))).collect());
        }
        let rest: Vec<_> = rules.chain(shared_scans.waiting.into_iter().map(Origin::Constraint)).collect();
        shared_scans.violated.extend(violations_by_source(&model, rest)?);
        shared_scans.violated.sort_by_key(|it| it.origin);
        Ok((shared_scans.violated, true))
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
    let mut violated = model.violations(&first)?;
    // Copies that differ are weighed by all violations.
    let (needs_all, mut rest) = (!violated.is_empty(), rest.as_slice());
    let source = |origin: &Origin| Subject::source(origin.query(spec));
    while let [head, ..] = rest {
        let shared = rest.iter().find_map(source);
        let joins =
            |it: &&Origin| needs_all || head.is_external(spec) || source(it).is_none_or(|it| Some(it) == shared);
        let group;
        (group, rest) = rest.split_at(rest.iter().take_while(joins).count());
        let found = model.violations(group)?;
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
        return model.violations(&origins);
    }
    let scans_relation = |it: &Origin| matches!(Subject::source(it.query(model.spec)), Some(Source::Relation(_)));
    let (over_relations, others): (Vec<_>, Vec<_>) = origins.into_iter().partition(scans_relation);
    let (first, second) = (|| model.violations(&over_relations), || model.violations(&others));
    let (first, second) = if model.parallel { rayon::join(first, second) } else { (first(), second()) };
    Ok(first?.into_iter().chain(second?).collect())
}
