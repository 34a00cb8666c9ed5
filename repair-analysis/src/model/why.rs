//! Why a tuple is in the model: its shortest derivation from the bytes.

use std::collections::HashMap;

use repair_api::Location;
use repair_engine::{Derivation, Error, Fact, Ground, Inspector};
use spec_lang::Spec;
use spec_lang::typed::Target;

use crate::Quote;

/// Each tuple costs a scan of its rules, so a derivation is followed back through no more than these.
const MOST_FACTS: usize = 200;
/// The depth of a tuple that was not followed back, which loses to any whole derivation.
const FAR: usize = 1 << 20;

/// The answer to one question.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// Such as `(0, 1) in next`.
    pub fact: String,
    /// Whether the model has the tuple.
    pub holds: bool,
    /// If it has: the tuple first, then those that it rests on, each once.
    pub steps: Vec<Step>,
    /// If not: the rules that could have given it.
    pub rules: Vec<Quote>,
}

/// One tuple of a derivation.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Such as `1 in used`.
    pub fact: String,
    /// The rule that gives it.
    pub rule: Option<Quote>,
    /// Or the key whose walk comes to it. With neither, it was not followed back.
    pub walk_of: Option<i64>,
    /// The variables of the row.
    pub binding: Vec<(String, i64)>,
    /// The stored values that the row read.
    pub reads: Vec<(Location, i64)>,
    /// The steps that it rests on, by index.
    pub premises: Vec<usize>,
}

pub fn explain(spec: &Spec, model: &Inspector, fact: Fact) -> Result<Explanation, Error> {
    let (words, holds) = (in_words(spec, &fact), model.contains(&fact)?);
    if holds {
        let steps = steps(spec, fact.clone(), shortest(&explore(model, fact)?));
        return Ok(Explanation { fact: words, holds, steps, rules: Vec::new() });
    }
    let relation = &spec.relations[fact.relation];
    let target = relation.walk.map_or(Target::Relation(relation.repeats.unwrap_or(fact.relation)), Target::Walk);
    let rules = spec.rules.iter().filter(|(_, rule)| rule.target == target);
    let mut rules = Vec::from_iter(rules.map(|(_, rule)| Quote::of(spec, rule.span)));
    rules.dedup();
    Ok(Explanation { fact: words, holds, steps: Vec::new(), rules })
}

/// The derivations of a tuple and of those behind it, nearest first.
fn explore(model: &Inspector, fact: Fact) -> Result<Vec<(Fact, Vec<Derivation>)>, Error> {
    let (mut queue, mut found) = (vec![fact], Vec::new());
    while let Some(fact) = queue.get(found.len()).filter(|_| found.len() < MOST_FACTS).cloned() {
        let derivations = model.derivations(&fact)?;
        // Nothing is shorter than a derivation straight from the bytes.
        let is_given = derivations.iter().any(|derivation| derivation.premises.is_empty());
        for premise in derivations.iter().flat_map(|derivation| &derivation.premises).filter(|_| !is_given) {
            queue.extend((queue.len() < MOST_FACTS && !queue.contains(premise)).then(|| premise.clone()));
        }
        found.push((fact, derivations));
    }
    Ok(found)
}

/// For each tuple, the derivation of least depth. Depth falls along each, so none rests on itself.
fn shortest(explored: &[(Fact, Vec<Derivation>)]) -> HashMap<&Fact, &Derivation> {
    let mut depths: HashMap<_, _> = explored.iter().map(|(fact, _)| (fact, usize::MAX)).collect();
    let (mut best, mut has_changed) = (HashMap::new(), true);
    while std::mem::take(&mut has_changed) {
        for (fact, derivations) in explored.iter().rev() {
            for derivation in derivations {
                let below = derivation.premises.iter().map(|premise| *depths.get(premise).unwrap_or(&FAR)).max();
                let depth = below.unwrap_or(0).saturating_add(1);
                if depth < depths[fact] {
                    depths.insert(fact, depth);
                    best.insert(fact, derivation);
                    has_changed = true;
                }
            }
        }
    }
    best
}

fn steps(spec: &Spec, fact: Fact, best: HashMap<&Fact, &Derivation>) -> Vec<Step> {
    let (mut facts, mut steps) = (vec![&fact], Vec::new());
    while let Some(&fact) = facts.get(steps.len()) {
        let mut step = Step { fact: in_words(spec, fact), ..Step::default() };
        if let Some(Derivation { ground, binding, reads, premises }) = best.get(fact) {
            match *ground {
                Ground::Rule(span) => step.rule = Some(Quote::of(spec, span)),
                Ground::Step(key) => step.walk_of = Some(key),
            }
            (step.binding, step.reads) = (binding.clone(), reads.clone());
            for premise in premises {
                let known = facts.iter().position(|&fact| fact == premise);
                step.premises.push(known.unwrap_or(facts.len()));
                facts.extend(known.is_none().then_some(premise));
            }
        }
        steps.push(step);
    }
    steps
}

fn in_words(spec: &Spec, fact: &Fact) -> String {
    format!("{} in {}", super::tuple_in_words(&fact.tuple), spec.relations[fact.relation].name)
}
