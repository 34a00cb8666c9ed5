//! Writes that come before any judgement: patches, which a check lays over the image too, and evidence,
//! which only the original bytes hold.

use repair_store::{Memory, Overlay};
use spec_lang::Spec;
use spec_lang::typed::{Clause, ConstId, Constraint, Moment, Table};

use super::bench::Bench;
use super::history::History;
use super::original::Original;
use super::pools::Pools;
use super::round::Round;
use crate::analysis::{Analysis, read_by_constraint};
use crate::check::{Checked, Origin, Violated, require, verify_identity, violations};
use crate::explain::{Writer, finding};
use crate::model::Model;
use crate::probe::{Env, Probe};
use crate::{Error, Finding, Options, monitor};

/// What every step of a run shares.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub spec: &'a Spec,
    pub analysis: &'a Analysis,
    pub options: &'a Options,
}

pub struct Patched {
    pub findings: Vec<Finding>,
    /// Those of the patched bytes, if they have been worked out.
    pub consts: Table<ConstId, Option<i64>>,
}

impl Setting<'_> {
    /// Applies each patch that is violated, in order.
    pub fn patch(self, overlay: &mut Overlay, history: &mut History) -> Result<Patched, Error> {
        let patches = self.spec.constraints.iter().filter_map(|(id, constraint)| match constraint.moment {
            Moment::Patch(requirements) => Some((Origin::Constraint(id), constraint, requirements)),
            _ => None,
        });
        let (mut patches, mut findings, mut consts) = (patches.peekable(), Vec::new(), Table::default());
        // The constants hold until something is written.
        while patches.peek().is_some() {
            let snapshot = overlay.fork();
            let (mut model, mut verified) = (Model::new(self.spec, self.analysis, &snapshot, self.options), 0);
            verify_identity(&mut model)?;
            for (origin, constraint, requirements) in patches.by_ref() {
                require(&mut model, &self.spec.requirements[verified..requirements])?;
                verified = requirements;
                if is_ruled_out(&model, constraint)? {
                    continue;
                }
                model.fill_only(&read_by_constraint(self.spec, constraint, false))?;
                let violated = violations(&model, &[origin])?;
                let Some(first) = violated.first() else { continue };
                let read = read_by_constraint(self.spec, constraint, true);
                model.fill_only(&read)?;
                let found = finding(Probe::new(&model).plain(), &mut Writer::default(), first, self.options.detail)?;
                monitor::after_patch(&self.options.monitors, &model, &read, (first, &found))?;
                findings.push(found);
                if self.mend(&model, &[], &violated, overlay, history)? {
                    model.consts = Table::default();
                    break;
                }
            }
            consts = model.consts;
        }
        overlay.verify()?;
        Ok(Patched { findings, consts })
    }

    /// Follows the evidence that a model's bytes hold. Returns whether there was any.
    pub fn follow_evidence(self, first: &Checked, overlay: &mut Overlay, history: &mut History) -> Result<bool, Error> {
        // One bad pointer or seed makes many checksums fail, so the rarest failure is the likeliest cause.
        let mut failures = Vec::from_iter(&first.violated);
        failures.sort_by_key(|violated| violated.rows.len());
        history.seals.clear();
        if self.mend(&first.model, &failures, &[], overlay, history)? {
            return Ok(true);
        }
        let evidence = self.spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Evidence);
        let origins: Vec<_> = evidence.map(|(id, _)| Origin::Constraint(id)).collect();
        Ok(!origins.is_empty()
            && self.mend(&first.model, &[], &violations(&first.model, &origins)?, overlay, history)?)
    }

    /// Consults the checksums among `failures`, up to the first constraint that they help; and repairs `violated`.
    fn mend(
        self,
        model: &Model,
        failures: &[&Violated],
        violated: &[Violated],
        overlay: &mut Overlay,
        history: &mut History,
    ) -> Result<bool, Error> {
        let (probe, original, mut pools) = (Probe::new(model), Original::new(model), Pools::new(self.spec));
        let before = history.entries.len();
        let mut round = Round::new(Bench::new(&probe, &original, overlay, &mut pools), history, self.options);
        for failure in failures {
            if round.history.entries.len() == before {
                round.consult_checksums(failure)?;
            }
        }
        violated.iter().try_for_each(|violated| round.repair_each(violated))?;
        Ok(history.entries.len() > before)
    }
}

/// Whether a first condition that needs no model is false, as it is for most patches on most images.
fn is_ruled_out(model: &Model, patch: &Constraint) -> Result<bool, Error> {
    match patch.query.clauses.first() {
        Some(&Clause::Filter(test)) if !model.spec.exprs.traits(test).reads_model => {
            Probe::new(model).plain().is((test, false), &Env::default())
        }
        _ => Ok(false),
    }
}
