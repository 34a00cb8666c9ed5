//! The obvious evaluator: it walks the tree one row at a time and repeats every rule until nothing changes.
//!
//! It shares only the typed spec with the engine, and follows the comments on those types.

mod crc;
mod evaluate;
pub mod host;
mod model;
mod patches;
mod streams;

use std::collections::{BTreeMap, BTreeSet};

use spec_lang::typed::{Constraint, Demand, Format, KeyPart, Moment, Severity, Span, Spec};

use evaluate::{Evaluator, Row, Variables};

/// A tuple of a relation, or the values that a row binds.
pub type Tuple = Vec<i64>;

/// The model of an image, and what it violates.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    pub model: BTreeMap<String, Vec<Tuple>>,
    /// Patches first, then unreadable rules, then constraints, each in the order of the typed spec.
    pub findings: Vec<Finding>,
}

/// The rows that violate one constraint, or that one rule cannot read, in ascending order.
#[derive(Debug, PartialEq, Eq)]
pub struct Finding {
    pub name: String,
    pub line: usize,
    pub severity: Severity,
    pub bindings: Vec<Tuple>,
}

/// Why there is no verdict.
#[derive(Debug, PartialEq, Eq)]
pub enum NoVerdict {
    /// The signature does not match, or a requirement does not hold.
    Precondition,
    /// Naive evaluation would take too long for a test.
    TooSlow,
}

impl Verdict {
    pub fn is_clean(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity == Severity::Note)
    }
}

/// The model of an image whose signature and first requirements hold.
fn build<'a>(spec: &'a Spec, image: &'a [u8], requirements: usize) -> Result<Evaluator<'a>, NoVerdict> {
    let mut evaluator = Evaluator::new(spec, image);
    let variables = &mut vec![None; spec.vars.len()];
    let mut is_true = |expr| evaluator.is_true(expr, variables);
    let is_foreign = spec.foreign.iter().any(|foreign| is_true(foreign.signature));
    let matches =
        |format: &Format| is_true(format.signature) || !is_foreign && format.fallback.is_some_and(&mut is_true);
    if !spec.format.as_ref().is_none_or(matches)
        || !spec.requirements[..requirements].iter().all(|it| is_true(it.holds))
    {
        return Err(NoVerdict::Precondition);
    }
    for stratum in &spec.strata {
        model::fill(&mut evaluator, stratum, variables);
    }
    Ok(evaluator)
}

pub fn check(spec: &Spec, image: &[u8]) -> Result<Verdict, NoVerdict> {
    let (mut findings, mut image) = (Vec::new(), image.to_vec());
    let variables = &mut vec![None; spec.vars.len()];
    let mut report = |name: &str, span: Span, severity, rows: BTreeSet<Tuple>| {
        if !rows.is_empty() {
            let line = spec.locate(span).1;
            findings.push(Finding { name: name.into(), line, severity, bindings: rows.into_iter().collect() });
        }
    };
    for (_, patch) in spec.constraints.iter() {
        let Moment::Patch(requirements) = patch.moment else { continue };
        let evaluator = build(spec, &image, requirements)?;
        let rows = violations(&evaluator, patch, variables);
        let mended = patches::mend(&evaluator, patch, &Vec::from_iter(rows.clone()), image.clone());
        if evaluator.is_exhausted() {
            return Err(NoVerdict::TooSlow);
        }
        drop(evaluator);
        image = mended;
        report(&patch.name, patch.span, patch.severity, rows);
    }

    let evaluator = build(spec, &image, spec.requirements.len())?;
    for (_, rule) in spec.rules.iter() {
        report("readable", rule.span, Severity::Error, model::fire(&evaluator, rule, variables).unreadable);
    }
    for (_, constraint) in spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Check) {
        report(&constraint.name, constraint.span, constraint.severity, violations(&evaluator, constraint, variables));
    }
    if evaluator.is_exhausted() {
        return Err(NoVerdict::TooSlow);
    }

    let tuples = |id| evaluator.model.relations[id].tuples.iter().cloned().collect();
    let model = spec.relations.iter().map(|(id, relation)| (relation.name.clone(), tuples(id))).collect();
    Ok(Verdict { model, findings })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum KeyValue<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

fn violations(evaluator: &Evaluator, constraint: &Constraint, variables: &mut Variables) -> BTreeSet<Tuple> {
    let mut violations = BTreeSet::new();
    let mut rows_by_key = BTreeMap::<Vec<KeyValue>, BTreeSet<Tuple>>::new();
    evaluator.rows(&constraint.query, variables, &mut |Row { binding, readable }, variables| {
        let passes = readable
            && match &constraint.demand {
                Demand::Holds(holds) | Demand::Equals { holds, .. } | Demand::Copies { holds, .. } => {
                    evaluator.is_true(*holds, variables)
                }
                Demand::Unique { key, .. } => key_of(evaluator, key, variables)
                    .map(|key| rows_by_key.entry(key).or_default().insert(binding.to_vec()))
                    .is_some(),
            };
        if !passes {
            violations.insert(binding.to_vec());
        }
    });
    violations.extend(rows_by_key.into_values().flat_map(|rows| rows.into_iter().skip(1)));
    violations
}

fn key_of<'a>(evaluator: &Evaluator<'a>, key: &[KeyPart], variables: &mut Variables) -> Option<Vec<KeyValue<'a>>> {
    let value = |part: &KeyPart| match *part {
        KeyPart::Int(expr) => evaluator.value(expr, variables).map(KeyValue::Int),
        KeyPart::Bytes(stored) => evaluator.stored(stored, variables).map(KeyValue::Bytes),
    };
    key.iter().map(value).collect()
}
