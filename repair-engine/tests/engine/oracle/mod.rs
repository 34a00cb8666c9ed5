//! The obvious evaluator: it walks the tree one row at a time and repeats every rule until nothing changes.
//!
//! It shares only the typed spec with the engine, and follows the comments on those types.

mod crc;
mod evaluate;
pub mod host;
mod mends;
mod model;
mod streams;

use std::collections::{BTreeMap, BTreeSet};

use spec_lang::typed::{Constraint, Demand, Format, KeyPart, Moment, Severity, Span, Spec};

use evaluate::{Evaluator, Row, Variables};

const MOST_ROUNDS: usize = 20;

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
    /// Naive evaluation would take too long for a test, or a script needs what only the planner has, such as `solve`.
    TooHard,
}

impl Verdict {
    pub fn is_clean(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity == Severity::Note)
    }
}

/// The model of an image whose signature and first requirements hold.
fn build<'a>(spec: &'a Spec, image: &'a [u8], requirements: usize) -> Result<Evaluator<'a>, NoVerdict> {
    let mut evaluator = Evaluator::new(spec, image);
    admit(&evaluator, requirements)?;
    for stratum in &spec.strata {
        model::fill(&mut evaluator, stratum, &mut vec![None; spec.vars.len()]);
    }
    Ok(evaluator)
}

fn admit(evaluator: &Evaluator, requirements: usize) -> Result<(), NoVerdict> {
    let spec = evaluator.spec;
    let is_true = |expr| evaluator.is_true(expr, &mut vec![None; spec.vars.len()]);
    let is_foreign = || spec.foreign.iter().any(|foreign| is_true(foreign.signature));
    let matches = |it: &Format| is_true(it.signature) || it.fallback.is_some_and(is_true) && !is_foreign();
    let holds = spec.format.as_ref().is_none_or(matches)
        && spec.requirements[..requirements].iter().all(|it| is_true(it.holds));
    in_time(evaluator)?;
    holds.then_some(()).ok_or(NoVerdict::Precondition)
}

fn in_time(evaluator: &Evaluator) -> Result<(), NoVerdict> {
    if evaluator.is_exhausted() { Err(NoVerdict::TooHard) } else { Ok(()) }
}

fn finding(spec: &Spec, name: &str, span: Span, severity: Severity, rows: BTreeSet<Tuple>) -> Option<Finding> {
    let line = spec.locate(span).1;
    (!rows.is_empty()).then(|| Finding { name: name.into(), line, severity, bindings: rows.into_iter().collect() })
}

/// The image with its patches laid over it, and what they found.
fn patch(spec: &Spec, image: &[u8]) -> Result<(Vec<u8>, Vec<Finding>), NoVerdict> {
    let (mut findings, mut image) = (Vec::new(), image.to_vec());
    let patches = spec.constraints.iter().filter_map(|(_, it)| match it.moment {
        Moment::Patch(requirements) => Some((it, requirements)),
        _ => None,
    });
    let mut patches = patches.peekable();
    // A model serves until a patch is violated.
    while let Some(&(_, requirements)) = patches.peek() {
        let before = image.clone();
        let evaluator = build(spec, &before, requirements)?;
        for (patch, requirements) in patches.by_ref() {
            admit(&evaluator, requirements)?;
            let rows = violations(&evaluator, patch);
            if !rows.is_empty() {
                image = mends::mend(&evaluator, patch, &rows, image);
                findings.extend(finding(spec, &patch.name, patch.span, patch.severity, rows));
                break;
            }
        }
        in_time(&evaluator)?;
    }
    Ok((image, findings))
}

fn checked(spec: &Spec) -> impl Iterator<Item = &Constraint> {
    spec.constraints.iter().map(|(_, it)| it).filter(|it| it.moment == Moment::Check)
}

fn unreadable_rules(evaluator: &Evaluator) -> Vec<Finding> {
    let spec = evaluator.spec;
    let rows = |rule| model::fire(evaluator, rule, &mut vec![None; spec.vars.len()]).unreadable;
    spec.rules
        .iter()
        .filter_map(|(_, rule)| finding(spec, "readable", rule.span, Severity::Error, rows(rule)))
        .collect()
}

pub fn check(spec: &Spec, image: &[u8]) -> Result<Verdict, NoVerdict> {
    let (image, mut findings) = patch(spec, image)?;
    let evaluator = build(spec, &image, spec.requirements.len())?;
    findings.extend(unreadable_rules(&evaluator));
    findings.extend(
        checked(spec).filter_map(|it| finding(spec, &it.name, it.span, it.severity, violations(&evaluator, it))),
    );
    in_time(&evaluator)?;

    let tuples = |id| evaluator.model.relations[id].tuples.iter().cloned().collect();
    let model = spec.relations.iter().map(|(id, relation)| (relation.name.clone(), tuples(id))).collect();
    Ok(Verdict { model, findings })
}

/// The image that a fix gives, if mends alone make it consistent. A round takes the first violated constraint, and the
/// others of its stage.
pub fn fix(spec: &Spec, image: &[u8]) -> Option<Vec<u8>> {
    let mut image = patch(spec, image).ok()?.0;
    for _ in 0..MOST_ROUNDS {
        let before = image.clone();
        let evaluator = build(spec, &before, spec.requirements.len()).ok()?;
        let mut violated =
            checked(spec).map(|it| (it, violations(&evaluator, it))).filter(|(_, rows)| !rows.is_empty());
        let Some(first) = violated.next() else {
            return check(spec, &image).ok()?.findings.is_empty().then_some(image);
        };
        let stage = first.0.stage;
        for (constraint, rows) in [first].into_iter().chain(violated.take_while(|it| stage > 0 && it.0.stage == stage))
        {
            image = mends::mend(&evaluator, constraint, &rows, image);
        }
        if image == before || !unreadable_rules(&evaluator).is_empty() || evaluator.is_exhausted() {
            break;
        }
    }
    None
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum KeyValue<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

fn violations(evaluator: &Evaluator, constraint: &Constraint) -> BTreeSet<Tuple> {
    let variables = &mut vec![None; evaluator.spec.vars.len()];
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
