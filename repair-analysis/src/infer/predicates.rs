//! The questions that sort objects into roles.

use std::collections::BTreeSet;

use spec_lang::Spec;
use spec_lang::typed::Id;

use super::design::{Family, Predicate};
use super::sample::Sample;
use super::structure::{Link, Structure};

pub struct Question<'a> {
    pub population: usize,
    pub predicate: Predicate,
    test: Test<'a>,
}

enum Test<'a> {
    Referred(&'a Link),
    Refers(&'a Link),
    Reached(&'a Link),
    Returns(&'a Link, &'a Link),
    Passed(&'a str),
    Member(usize),
    Flag(usize),
}

/// For each object, whether `first` and then `second` lead back to it.
pub fn returns(first: &Link, second: &Link, sample: &Sample) -> Vec<Option<bool>> {
    let back = second.targets(sample);
    first.targets(sample).into_iter().enumerate().map(|(own, there)| Some(back[there?] == Some(own))).collect()
}

pub fn questions<'a>(spec: &Spec, structure: &'a Structure) -> Vec<Question<'a>> {
    let (Structure { populations, samples, links, .. }, mut questions) = (structure, Vec::new());
    let operations = BTreeSet::from_iter(samples.iter().flat_map(|sample| sample.moment.passed.keys()));
    // The elements of an array that nothing refers to are fields of its owner, more than objects.
    for (at, population) in populations.iter().enumerate().filter(|(at, it)| it.is_records || structure.is_target(*at))
    {
        let mut ask = |family, words, test| {
            let predicate = Predicate { kind: population.name.clone(), family, words };
            questions.push(Question { population: at, predicate, test });
        };
        for link in links {
            let name = structure.name(link);
            if link.to == at {
                ask(Family::Referred, format!("{name} refers to it"), Test::Referred(link));
            }
            if link.from == at {
                ask(Family::Refers, format!("its {name} is not null"), Test::Refers(link));
                for back in
                    links.iter().filter(|back| (back.from, back.to) == (link.to, at) && is_habit(link, back, samples))
                {
                    ask(
                        Family::Cycle,
                        format!("{name}, then {}, returns to it", structure.name(back)),
                        Test::Returns(link, back),
                    );
                }
            }
            if !structure.is_target(link.from) && structure.is_target(at) {
                ask(Family::Root, format!("the root {name} reaches it"), Test::Reached(link));
            }
        }
        for flag in structure.flags_of(at) {
            ask(Family::Flag, format!("its {} is set", population.field_name(flag)), Test::Flag(flag));
        }
        for (id, set) in spec.relations.iter().filter(|(_, it)| it.columns.len() == 1 && !population.is_single()) {
            if samples.iter().all(|it| it.relations[id.index()].limit == Some(it.tables[at].len() as i64)) {
                ask(Family::Set, format!("it is in {}", set.name), Test::Member(id.index()));
            }
        }
        for operation in operations.iter().filter(|_| population.is_records) {
            ask(Family::Operation, format!("it has been passed to {operation}"), Test::Passed(operation));
        }
    }
    questions.retain(|question| samples.iter().any(|sample| question.answers(structure, sample).contains(&true)));
    questions
}

/// Any two references return to a few objects by chance, which would split roles for no reason.
fn is_habit(first: &Link, second: &Link, samples: &[Sample]) -> bool {
    let outcomes = samples.iter().flat_map(|sample| returns(first, second, sample)).flatten();
    let (all, returned) = outcomes.fold((0, 0), |(all, returned), it| (all + 1, returned + usize::from(it)));
    2 * returned >= all
}

impl Question<'_> {
    /// One for each object.
    pub fn answers(&self, structure: &Structure, sample: &Sample) -> Vec<bool> {
        let table = &sample.tables[self.population];
        match self.test {
            Test::Referred(link) => structure.referrers(&[link], sample).iter().map(|&count| count > 0).collect(),
            Test::Refers(link) => link.targets(sample).iter().map(Option::is_some).collect(),
            Test::Reached(link) => reached(structure, link, sample).swap_remove(self.population),
            Test::Returns(first, second) => returns(first, second, sample).iter().map(|&it| it == Some(true)).collect(),
            Test::Flag(field) => table.columns[field].iter().map(|&value| value != 0).collect(),
            Test::Member(set) => {
                table.keys.iter().map(|&key| sample.relations[set].ends.binary_search(&[key, key]).is_ok()).collect()
            }
            Test::Passed(operation) => {
                let passed = sample.moment.passed.get(operation);
                table.addresses.iter().map(|&at| passed.is_some_and(|passed| passed.contains(&(at as u64)))).collect()
            }
        }
    }
}

/// For each object of each population, whether references lead to it from a root.
fn reached(structure: &Structure, root: &Link, sample: &Sample) -> Vec<Vec<bool>> {
    let targets = Vec::from_iter(structure.links.iter().map(|link| (link, link.targets(sample))));
    let mut seen = Vec::from_iter(sample.tables.iter().map(|table| vec![false; table.len()]));
    let mut pending = Vec::from_iter(root.targets(sample).into_iter().flatten().map(|object| (root.to, object)));
    while let Some((population, object)) = pending.pop() {
        if !std::mem::replace(&mut seen[population][object], true) {
            let own = targets.iter().filter(|(link, _)| link.from == population);
            pending.extend(own.filter_map(|(link, targets)| Some((link.to, targets[object]?))));
        }
    }
    seen
}
