//! Answers about a model, as JSON. `docs/inspect.md` describes it.

use std::collections::BTreeMap;

use repair_analysis::{Quote, model};
use serde::Serialize;

use crate::json::{Location, Text, hex};

#[derive(Serialize)]
pub struct Json<'a> {
    relations: &'a [model::Relation],
    values: Vec<Value<'a>>,
    offsets: Vec<Offset<'a>>,
    explanations: Vec<Explanation<'a>>,
}

#[derive(Serialize)]
struct Value<'a> {
    expression: &'a str,
    #[serde(flatten)]
    value: Text<'a>,
}

#[derive(Serialize)]
struct Offset<'a> {
    offset: u64,
    fields: Vec<Place<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    field: &'a str,
    start: u64,
    end: u64,
    bits: u64,
    hex: String,
}

#[derive(Serialize)]
struct Explanation<'a> {
    fact: &'a str,
    holds: bool,
    steps: Vec<Step<'a>>,
    rules: &'a [Quote],
}

#[derive(Serialize)]
struct Step<'a> {
    fact: &'a str,
    rule: &'a Option<Quote>,
    walk_of: Option<i64>,
    binding: BTreeMap<&'a str, i64>,
    reads: Vec<Read<'a>>,
    premises: &'a [usize],
}

#[derive(Serialize)]
struct Read<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    value: i64,
}

impl<'a> Json<'a> {
    pub fn new(answers: &'a model::Answers) -> Self {
        let values = answers.values.iter().map(|(expression, value)| Value {
            expression,
            value: Text("value", value.as_ref().map(|value| &value.0[..])),
        });
        let place = |model::Place { field, bytes, bits, contents }: &'a _| Place {
            field,
            start: bytes.start,
            end: bytes.end,
            bits: *bits,
            hex: hex(contents),
        };
        let offsets = answers
            .places
            .iter()
            .map(|(offset, places)| Offset { offset: *offset, fields: places.iter().map(place).collect() });
        let explanations = answers.explanations.iter().map(|model::Explanation { fact, holds, steps, rules }| {
            Explanation { fact, holds: *holds, steps: steps.iter().map(Step::new).collect(), rules }
        });
        let (values, offsets, explanations) = (values.collect(), offsets.collect(), explanations.collect());
        Self { relations: &answers.relations, values, offsets, explanations }
    }
}

impl<'a> Step<'a> {
    fn new(model::Step { fact, rule, walk_of, binding, reads, premises }: &'a model::Step) -> Self {
        let binding = binding.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        let reads = reads.iter().map(|(at, value)| Read { location: Location::new(at), value: *value }).collect();
        Self { fact, rule, walk_of: *walk_of, binding, reads, premises }
    }
}
