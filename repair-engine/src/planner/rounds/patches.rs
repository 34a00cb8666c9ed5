//! Writes that come before any judgement: patches, which a check lays over the image too, and evidence,
//! which only the original bytes hold.

use repair_store::{Memory, Overlay};
use spec_lang::typed::{Clause, ConstId, Constraint, Moment, Table};

use super::has_errors;
use super::round::Round;
use crate::analysis::{Env, Origin, Violated, read_by_constraint};
use crate::check::{Checked, require, verify_identity};
use crate::explain::{finding, probes};
use crate::model::{Model, Setting};
use crate::planner::assets::Original;
use crate::planner::history::History;
use crate::planner::state::{Pools, State};
use crate::query::{Evaluator, Writer};
use crate::{Error, Finding};

pub struct Patched {
    pub findings: Vec<Finding>,
    /// Those of the patched bytes, if they have been worked out.
    pub consts: Table<ConstId, Option<i64>>,
}

/// Applies each patch that is violated, in order.
pub fn patch(
    setting @ Setting { spec, options, .. }: Setting,
    overlay: &mut Overlay,
    history: &mut History,
) -> Result<Patched, Error> {
    let patches = spec.constraints.iter().filter_map(|(id, constraint)| match constraint.moment {
        Moment::Patch(requirements) => Some((Origin::Constraint(id), constraint, requirements)),
        _ => None,
    });
    let (mut patches, mut findings, mut consts) = (patches.peekable(), Vec::new(), Table::default());
    // The constants hold until something is written.
    while patches.peek().is_some() {
        let snapshot = overlay.fork();
        let (mut model, mut verified) = (Model::new(setting, &snapshot), 0);
        verify_identity(&mut model)?;
        for (origin, constraint, requirements) in patches.by_ref() {
            require(&mut model, &spec.requirements[verified..requirements])?;
            verified = requirements;
            if is_ruled_out(&model, constraint)? {
                continue;
            }
            model.fill_only(&read_by_constraint(spec, constraint, false))?;
            let violated = model.violations(&[origin])?;
            let Some(first) = violated.first() else { continue };
            let read = read_by_constraint(spec, constraint, true);
            model.fill_only(&read)?;
            let found = finding(Evaluator::new(&model).plain(), &mut Writer::default(), first, options.detail)?;
            probes::after_patch(&options.monitors, &model, &read, (first, &found))?;
            findings.push(found);
            if mend(&model, &[], &violated, overlay, history)? {
                model.facts.consts = Table::default();
                break;
            }
        }
        consts = model.facts.consts;
    }
    overlay.verify()?;
    Ok(Patched { findings, consts })
}

/// Follows the evidence that a model's bytes hold. Returns whether there was any.
pub fn follow_evidence(first: &Checked, overlay: &mut Overlay, history: &mut History) -> Result<bool, Error> {
    // One bad pointer or seed makes many checksums fail, so the rarest failure is the likeliest cause.
    let mut failures = Vec::from_iter(&first.violated);
    failures.sort_by_key(|violated| violated.rows.len());
    history.seals.clear();
    if mend(&first.model, &failures, &[], overlay, history)? {
        return Ok(true);
    }
    // Evidence prepares for repairs, and none is made for what the spec leaves to a person.
    if !has_errors(first) {
        return Ok(false);
    }
    let evidence = first.model.spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Evidence);
    let origins: Vec<_> = evidence.map(|(id, _)| Origin::Constraint(id)).collect();
    Ok(!origins.is_empty() && mend(&first.model, &[], &first.model.violations(&origins)?, overlay, history)?)
}

/// Consults the checksums among `failures`, up to the first constraint that they help; and repairs `violated`.
fn mend(
    model: &Model,
    failures: &[&Violated],
    violated: &[Violated],
    overlay: &mut Overlay,
    history: &mut History,
) -> Result<bool, Error> {
    let (evaluator, original, mut pools) = (Evaluator::new(model), Original::new(model), Pools::new(model.spec));
    let before = history.entries.len();
    let mut round = Round::new(State::new(&evaluator, &original, overlay, &mut pools), history);
    for failure in failures {
        if round.history.entries.len() == before {
            round.consult_checksums(failure, failures.len() == 1)?;
        }
    }
    violated.iter().try_for_each(|violated| round.repair_each(violated))?;
    Ok(history.entries.len() > before)
}

/// Whether a first condition that needs no model is false, as it is for most patches on most images.
fn is_ruled_out(model: &Model, patch: &Constraint) -> Result<bool, Error> {
    match patch.query.clauses.first() {
        Some(&Clause::Filter(test)) if !model.spec.exprs.traits(test).reads_model => {
            Evaluator::new(model).plain().is((test, false), &Env::default())
        }
        _ => Ok(false),
    }
}
