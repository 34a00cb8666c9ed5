//! The engine's probes. A check fuses its rules and constraints and keeps no provenance, so they ask the finished
//! model again, and only for those who subscribe.

use std::time::Instant;

use spec_lang::Spec;
use spec_lang::typed::{Moment, RelationId};

use super::Reads;
use crate::analysis::{Origin, Violated, filled_by};
use crate::check::Checked;
use crate::machine::Batch;
use crate::model::Model;
use crate::monitor::{Event, Monitors, Probe, Site};
use crate::query::Evaluator;
use crate::{Error, Finding, Plan, Report};

pub fn after_check(
    monitors: &Monitors,
    Checked { model, violated, .. }: &Checked,
    report: &Report,
) -> Result<(), Error> {
    if monitors.is_empty() {
        return Ok(());
    }
    let spec = model.spec;
    let constraints = spec.constraints.iter().filter(|(_, it)| it.moment != Moment::Evidence);
    let origins =
        spec.rules.iter().map(|(id, _)| Origin::Rule(id)).chain(constraints.map(|it| Origin::Constraint(it.0)));
    measure(monitors, model, origins)?;
    // Those before them are the patches'.
    let findings = &report.findings[report.findings.len() - violated.len()..];
    violated.iter().zip(findings).try_for_each(|(violated, finding)| tell(monitors, model, violated, finding))
}

/// A patch is violated, and the model has only the sets that it reads. They are gone once it has been applied.
pub fn after_patch(
    monitors: &Monitors,
    model: &Model,
    read: &[RelationId],
    (violated, finding): (&Violated, &Finding),
) -> Result<(), Error> {
    if monitors.is_empty() {
        return Ok(());
    }
    let (spec, built) = (model.spec, model.analysis.needed_for(model.spec, read));
    let rules = spec.rules.iter().filter(|(_, rule)| built[filled_by(spec, rule)]).map(|(id, _)| Origin::Rule(id));
    measure(monitors, model, rules.chain([violated.origin]))?;
    tell(monitors, model, violated, finding)
}

pub fn after_plan(monitors: &Monitors, spec: &Spec, plan: &Plan) {
    let changes = if monitors.want(Probe::RepairChosen) { &plan.changes[..] } else { &[] };
    for alike in changes.chunk_by(|a, b| a.constraint == b.constraint) {
        let name = &alike[0].constraint;
        let site = match spec.constraints.iter().find(|(_, it)| it.name == *name) {
            Some((id, _)) => Site::of(spec, Origin::Constraint(id)),
            None => Site { file: String::new(), line: 0, id: name.clone(), text: String::new() },
        };
        alike.iter().for_each(|change| monitors.tell(Event::RepairChosen { site: &site, change }));
    }
}

fn measure(monitors: &Monitors, model: &Model, origins: impl Iterator<Item = Origin>) -> Result<(), Error> {
    for origin in origins {
        let probe = if let Origin::Rule(_) = origin { Probe::RuleFired } else { Probe::ConstraintEvaluated };
        let site = monitors.want(probe).then(|| Site::of(model.spec, origin));
        let Some(site) = &site.filter(|site| monitors.want_at(probe, site)) else { continue };
        model.meter.renew()?;
        let start = Instant::now();
        let rows = rows(model, origin)?;
        monitors.tell(if probe == Probe::RuleFired {
            Event::RuleFired { site, rows, time: start.elapsed() }
        } else {
            let start = Instant::now();
            model.violations(&[origin])?;
            Event::ConstraintEvaluated { site, rows, time: start.elapsed() }
        });
    }
    model.meter.renew()
}

fn rows(model: &Model, origin: Origin) -> Result<u64, Error> {
    let (mut lowerer, mut rows) = (model.lowerer(), 0);
    lowerer.allow_deferring();
    let head = match origin {
        Origin::Rule(rule) => lowerer.rule(&model.spec.rules[rule], None, &mut |_, _, _| {})?,
        _ => lowerer.clauses(&origin.query(model.spec).clauses, None, &mut |_, _, _| {}).map(|()| Vec::new())?,
    };
    lowerer.emit(0, lowerer.mask, head.iter().map(|value| value.node));
    let mut count = |batch: &Batch| rows += u64::from(batch.picks.iter().map(|word| word.count_ones()).sum::<u32>());
    model.context().run(&lowerer.finish()?, &[], &mut count)?;
    Ok(rows)
}

fn tell(monitors: &Monitors, model: &Model, violated: &Violated, finding: &Finding) -> Result<(), Error> {
    let (spec, origin, questions) = (model.spec, violated.origin, Evaluator::new(model));
    let (site, eval, severity) = (&Site::of(spec, origin), questions.plain(), finding.severity);
    let wanted = if monitors.want_at(Probe::Violation, site) { &finding.violations[..] } else { &[] };
    for (violation, row) in wanted.iter().zip(&violated.rows) {
        let mut reads = Reads::default();
        eval.reads(origin.inputs(spec, row), &eval.bind(origin.query(spec), row)?, &mut reads)?;
        // The fields that put a tuple into a set are as much at fault as those that are asked about it.
        for (relation, tuple) in std::mem::take(&mut reads.tuples).into_iter().take(MOST_TUPLES) {
            for (rule, row) in eval.derivations(spec_lang::typed::Target::Relation(relation), &tuple, MOST_TUPLES)? {
                let mut inputs = rule.head.clone();
                rule.query.for_each_expr(&mut |expr| inputs.push(expr));
                eval.reads(inputs, &row, &mut reads)?;
            }
        }
        let reads = &Vec::from_iter(reads.cells.iter().map(|cell| cell.location(spec)));
        monitors.tell(Event::Violation { site, severity, violation, reads });
        model.meter.renew()?;
    }
    Ok(())
}

const MOST_TUPLES: usize = 4;
