//! Constraints that every sample satisfies, and that chance does not explain.

mod links;
mod values;

use std::collections::HashSet;

use spec_lang::typed::{Demand, Id};
use spec_lang::{Outline, Spec};

use super::design::Draft;
use super::sample::Sample;
use super::structure::Structure;

pub fn drafts(spec: &Spec, outline: &Outline, structure: &Structure) -> Vec<Draft> {
    let declared = outline.declarations.iter().map(|it| &it.name).chain(spec.relations.iter().map(|(_, it)| &it.name));
    let taken = declared.chain(spec.constraints.iter().map(|(_, it)| &it.name)).cloned().collect();
    let mut drafter = Drafter { spec, structure, taken, i: String::new(), j: String::new(), drafts: Vec::new() };
    (drafter.i, drafter.j) = (drafter.fresh("i"), drafter.fresh("j"));
    drafter.references();
    drafter.values();
    drafter.relations();
    drafter.drafts
}

struct Drafter<'a> {
    spec: &'a Spec,
    structure: &'a Structure<'a>,
    taken: HashSet<String>,
    /// Names for variables.
    i: String,
    j: String,
    drafts: Vec<Draft>,
}

impl Drafter<'_> {
    /// A name that the spec does not have.
    fn fresh(&mut self, words: &str) -> String {
        let mut name = words.to_lowercase().replace(['.', ' '], "_");
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    /// `source` makes the declarations from the name.
    fn add(&mut self, name: &str, claim: String, support: usize, source: impl FnOnce(&str) -> String) {
        let name = self.fresh(name);
        self.drafts.push(Draft { source: source(&name), name, claim, support });
    }

    /// Whether the spec says what a field holds. That may include values that no sample has.
    fn is_dictated(&self, population: usize, field: usize) -> bool {
        let name = &self.structure.populations[population].fields[field].declared.name;
        let writes = |demand: &Demand| matches!(demand, Demand::Equals { place, .. } if self.spec.fields[place.field].name == *name);
        self.spec.constraints.iter().any(|(_, constraint)| writes(&constraint.demand))
    }

    fn total(&self, each: impl Fn(&Sample) -> usize) -> usize {
        self.structure.samples.iter().map(each).sum()
    }

    fn always(&self, each: impl Fn(&Sample) -> bool) -> bool {
        self.structure.samples.iter().all(each)
    }

    /// The multiplicities of the spec's own relations.
    fn relations(&mut self) {
        let (spec, i, j) = (self.spec, self.i.clone(), self.j.clone());
        for (id, relation) in spec.relations.iter().filter(|(_, relation)| relation.columns.len() == 2) {
            let (name, support) = (&relation.name, self.total(|sample| sample.relations[id.index()].ends.len()));
            let sides = [("successor", &i, &j, format!("{i}.{name}")), ("predecessor", &j, &i, format!("{name}.{j}"))];
            for (column, (noun, own, other, others)) in sides.into_iter().enumerate() {
                let is_once = |it: &Sample| are_distinct(it.relations[id.index()].ends.iter().map(|pair| pair[column]));
                if support > 0 && self.always(is_once) {
                    self.add(
                        &format!("{name} one {noun}"),
                        format!("in {name}, each has at most one {noun}"),
                        support,
                        |it| {
                            format!(
                                "draft constraint {it} \"{{{own}}} has another {noun} in {name} besides {{{other}}}\":\n    \
                             for ({i}, {j}) in {name} => size({others}) <= 1;"
                            )
                        },
                    );
                }
            }
        }
    }
}

fn are_distinct(values: impl Iterator<Item = i64>) -> bool {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.array_windows().all(|[a, b]| a != b)
}

/// The upper half of a `u64` looks negative.
fn literal(value: i64, field: &super::population::Field) -> String {
    if field.is_signed { value.to_string() } else { (value as u64).to_string() }
}
