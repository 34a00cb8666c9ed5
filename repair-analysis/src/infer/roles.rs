//! Sorts objects into roles, and counts the references and the transitions between those.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::design::{Arrow, Design, Role};
use super::predicates::Question;
use super::sample::Sample;
use super::structure::Structure;

/// For each label, and each pair of roles, a count.
type Arrows = BTreeMap<String, HashMap<(usize, usize), usize>>;

pub fn design(structure: &Structure, questions: &[Question]) -> Design {
    let mut cast = Cast { structure, questions, roles: Vec::new(), known: HashMap::new() };
    let (mut references, mut transitions) = (Arrows::new(), Arrows::new());
    let mut before: Option<(&Sample, Vec<Vec<usize>>)> = None;
    for sample in structure.samples {
        let roles = Vec::from_iter((0..sample.tables.len()).map(|population| cast.roles_of(population, sample)));
        for link in &structure.links {
            let counts = references.entry(structure.name(link)).or_default();
            for (from, target) in roles[link.from].iter().zip(link.targets(sample)) {
                target.into_iter().for_each(|target| *counts.entry((*from, roles[link.to][target])).or_default() += 1);
            }
        }
        if let Some((step, (earlier, old))) = sample.moment.step.as_ref().zip(before) {
            let counts = transitions.entry(step.clone()).or_default();
            for (population, table) in sample.tables.iter().enumerate() {
                let was = |key| earlier.tables[population].find(key).map(|object| old[population][object]);
                let pairs = table.keys.iter().zip(&roles[population]).filter_map(|(&key, &now)| Some((was(key)?, now)));
                pairs.filter(|(was, now)| was != now).for_each(|pair| *counts.entry(pair).or_default() += 1);
            }
        }
        before = Some((sample, roles));
    }
    let mut order = Vec::from_iter(0..cast.roles.len());
    order.sort_by_key(|&role| (cast.roles[role].0, Reverse(cast.roles[role].1.count)));
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &role)| places[role] = place);
    let listed = |arrows: Arrows| {
        let arrow = |label: &String, ((from, to), count)| Arrow {
            from: places[from],
            to: places[to],
            label: label.clone(),
            count,
        };
        let mut list: Vec<Arrow> = Vec::new();
        arrows.into_iter().for_each(|(label, counts)| {
            list.extend(counts.into_iter().map(|it: ((usize, usize), usize)| arrow(&label, it)))
        });
        list.sort_by(|a, b| (a.from, a.to, &a.label).cmp(&(b.from, b.to, &b.label)));
        list
    };
    Design {
        states: structure.samples.len(),
        predicates: questions.iter().map(|question| question.predicate.clone()).collect(),
        roles: order.iter().map(|&role| cast.roles[role].1.clone()).collect(),
        references: listed(references),
        transitions: listed(transitions),
        ..Design::default()
    }
}

struct Cast<'a> {
    structure: &'a Structure<'a>,
    questions: &'a [Question<'a>],
    /// Each with its population.
    roles: Vec<(usize, Role)>,
    known: HashMap<(usize, Vec<usize>), usize>,
}

impl Cast<'_> {
    /// Each question splits every group of objects in two.
    fn roles_of(&mut self, population: usize, sample: &Sample) -> Vec<usize> {
        let (mut groups, mut truths) = (vec![0; sample.tables[population].len()], vec![Vec::new()]);
        for (index, question) in self.questions.iter().enumerate().filter(|(_, it)| it.population == population) {
            let mut halves = vec![None; truths.len()];
            for (group, _) in
                groups.iter_mut().zip(question.answers(self.structure, sample)).filter(|(_, is_true)| *is_true)
            {
                *group = *halves[*group].get_or_insert_with(|| {
                    truths.push([&truths[*group][..], &[index]].concat());
                    truths.len() - 1
                });
            }
        }
        let mut roles = vec![None; truths.len()];
        let role_of = |group: usize| {
            let role = *roles[group].get_or_insert_with(|| self.role(population, &truths[group]));
            self.roles[role].1.count += 1;
            role
        };
        groups.into_iter().map(role_of).collect()
    }

    fn role(&mut self, population: usize, predicates: &[usize]) -> usize {
        *self.known.entry((population, predicates.to_vec())).or_insert_with(|| {
            let kind = self.structure.populations[population].name.clone();
            self.roles.push((population, Role { kind, predicates: predicates.to_vec(), count: 0 }));
            self.roles.len() - 1
        })
    }
}
