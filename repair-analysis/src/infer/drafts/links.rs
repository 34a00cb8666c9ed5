//! Drafts about references: where they lead, inverses, sharing and cycles.

use super::{Drafter, literal};
use crate::infer::predicates::returns;
use crate::infer::sample::Sample;
use crate::infer::structure::Link;

impl Drafter<'_> {
    pub(super) fn references(&mut self) {
        let (structure, mut groups) = (self.structure, Vec::<Vec<&Link>>::new());
        for link in &structure.links {
            if !self.is_dictated(link.from, link.field) {
                self.range(link);
            }
            if self.support(link) == 0 {
                continue;
            }
            if link.from == link.to {
                self.shape(link);
            }
            // An inverse says more than that nothing is shared.
            if !self.inverse(link) {
                let is_unshared =
                    |links: &[&Link]| self.always(|it| structure.referrers(links, it).iter().all(|&count| count <= 1));
                match groups
                    .iter_mut()
                    .find(|group| group[0].to == link.to && is_unshared(&[&group[..], &[link]].concat()))
                {
                    Some(group) => group.push(link),
                    None => groups.extend(is_unshared(&[link]).then(|| vec![link])),
                }
            }
        }
        groups.iter().for_each(|group| self.unshared(group));
    }

    fn support(&self, link: &Link) -> usize {
        self.total(|sample| link.targets(sample).iter().flatten().count())
    }

    /// The field in the object with a key, as a number.
    fn value(&self, link: &Link, key: &str) -> String {
        let population = &self.structure.populations[link.from];
        let value = population.field(link.field, key);
        if population.fields[link.field].bytes == 8 { format!("int({value})") } else { value }
    }

    fn is_mark(&self, link: &Link, key: &str) -> Option<String> {
        let population = &self.structure.populations[link.from];
        let marks = Vec::from_iter(link.marks.iter().map(|&mark| literal(mark, &population.fields[link.field])));
        let value = population.field(link.field, key);
        match &marks[..] {
            [] => None,
            [mark] => Some(format!("{value} == {mark}")),
            _ => Some(format!("{value} in [{}]", marks.join(", "))),
        }
    }

    /// The clauses for each object whose reference leads somewhere.
    fn followed(&self, link: &Link) -> String {
        let (populations, i) = (self.structure.populations, &self.i);
        let has = populations[link.to].has(&self.value(link, i));
        let has = if has.contains("int(") && !has.starts_with("holds") { format!("holds({has})") } else { has };
        let unmarked = self.is_mark(link, i).map(|is_mark| format!(", not {is_mark}"));
        format!("{}{}, {has}", populations[link.from].each(i), unmarked.unwrap_or_default())
    }

    fn range(&mut self, link: &Link) {
        let (structure, i) = (self.structure, self.i.clone());
        let ([from, to], name) = ([link.from, link.to].map(|it| &structure.populations[it]), structure.name(link));
        let is_mark = self.is_mark(link, &i).map(|is_mark| format!("{is_mark} or ")).unwrap_or_default();
        let claim =
            format!("{name} refers to some {}{}", to.name, if is_mark.is_empty() { "" } else { ", or to nothing" });
        let (has, support) = (to.has(&self.value(link, &i)), self.total(|sample| sample.tables[link.from].len()));
        self.add(&format!("{name} range"), claim, support, |it| {
            format!(
                "draft constraint {it} \"{name} of {{{i}}} refers to no {}\":\n    for {} => {is_mark}{has};",
                to.name,
                from.each(&i)
            )
        });
    }

    /// Returns whether there is one.
    fn inverse(&mut self, link: &Link) -> bool {
        let (structure, i) = (self.structure, self.i.clone());
        let is_inverse = |back: &&Link| self.always(|sample| !returns(link, back, sample).contains(&Some(false)));
        let backs = structure.links.iter().filter(|back| (back.from, back.to) == (link.to, link.from));
        let Some(back) = backs.into_iter().find(is_inverse) else { return false };
        let (name, other, rows) = (structure.name(link), structure.name(back), self.followed(link));
        let there = structure.populations[back.from].field(back.field, &self.value(link, &i));
        self.add(&format!("{name} inverse"), format!("{other} undoes {name}"), self.support(link), |it| {
            format!("draft constraint {it} \"{name} of {{{i}}} leads to one whose {other} does not lead back\":\n    for {rows} => {there} == {i};")
        });
        true
    }

    /// No object has more than one of these references; and perhaps exactly those with a flag have one.
    fn unshared(&mut self, links: &[&Link]) {
        let (structure, i, to) = (self.structure, self.i.clone(), &self.structure.populations[links[0].to]);
        let (names, support) = (
            Vec::from_iter(links.iter().map(|it| structure.name(it))).join(" or "),
            links.iter().map(|it| self.support(it)).sum(),
        );
        let relation = self.fresh(&format!("_{} referrers", to.name));
        let rule = |(index, link): (usize, &&Link)| {
            let source = if links.len() == 1 { i.clone() } else { format!("{} * {i} + {index}", links.len()) };
            format!("rule for {} => ({}, {source}) in {relation};\n", self.followed(link), self.value(link, &i))
        };
        let rules =
            format!("relation {relation}(int, int);\n{}", String::from_iter(links.iter().enumerate().map(rule)));
        let is_owned = |&flag: &usize| {
            self.always(|it| {
                structure
                    .referrers(links, it)
                    .iter()
                    .zip(&it.tables[links[0].to].columns[flag])
                    .all(|(&count, &set)| (count == 1) == (set != 0))
            })
        };
        let (kind, each, size) = (&to.name, to.each(&i), format!("size({i}.{relation})"));
        let (mut claim, mut more) = (format!("no {kind} is shared by {names}"), String::new());
        if let Some(flag) = structure.flags_of(links[0].to).find(is_owned) {
            let (name, field) = (self.fresh(&format!("{kind} owned")), to.field_name(flag));
            claim += &format!(", and exactly those with {field} set are referred to");
            more = format!(
                "\ndraft constraint {name} \"{field} of {{{i}}} does not say whether it is referred to\":\n    for {each} => ({size} > 0) == ({} != 0);",
                to.field(flag, &i)
            );
        }
        self.add(&format!("{kind} unshared"), claim, support, |it| {
            format!("{rules}draft constraint {it} \"{kind} {{{i}}} is shared\":\n    for {each} => {size} <= 1;{more}")
        });
    }

    /// A reference within one population always comes to an end, or goes round all objects in one ring.
    fn shape(&mut self, link: &Link) {
        let (population, name) = (&self.structure.populations[link.from], self.structure.name(link));
        let (i, j, value, rows) = (self.i.clone(), self.j.clone(), self.value(link, &self.i), self.followed(link));
        let (each, support) = (population.each(&i), self.support(link));
        if self.always(|sample| cycles(link, sample) == (0, 0)) {
            let (pairs, ends) = (self.fresh(&format!("_{name} pairs")), self.fresh(&format!("_{name} ends")));
            self.add(&format!("{name} acyclic"), format!("{name} never goes round in a circle"), support, |it| {
                format!(
                    "relation {pairs}(int, int);\nrule for {rows} => ({i}, {value}) in {pairs};\nset {ends}: int;\n\
                     rule for {each}, size({i}.{pairs}) == 0 => {i} in {ends};\n\
                     rule for {j} in {ends}, ({i}, {j}) in {pairs} => {i} in {ends};\n\
                     draft constraint {it} \"{name} leads from {{{i}}} into a circle\":\n    for {each} => {i} in {ends};"
                )
            });
        } else if self.always(|sample| cycles(link, sample) == (1, sample.tables[link.from].len())) {
            let (ring, has) = (self.fresh(&format!("_{name} reached")), population.has(&value));
            self.add(&format!("{name} ring"), format!("{name} makes one ring of all"), support, |it| {
                format!(
                    "set {ring}: int;\nrule for exists({each}) => min({each} => {i}) in {ring};\n\
                     rule for {i} in {ring}, holds({has}) => {value} in {ring};\n\
                     draft constraint {it} \"some are not on the ring of {name}\": size({ring}) == count({each});"
                )
            });
        }
    }
}

/// How many cycles there are, and how many objects lie on them.
fn cycles(link: &Link, sample: &Sample) -> (usize, usize) {
    let (targets, mut found) = (link.targets(sample), (0, 0));
    // For each object, the start of the path that first came to it, and its position there.
    let mut visits = vec![None; targets.len()];
    for start in 0..targets.len() {
        let (mut next, mut len) = (Some(start), 0);
        while let Some(object) = next.filter(|&object| visits[object].is_none()) {
            (visits[object], next, len) = (Some((start, len)), targets[object], len + 1);
        }
        if let Some((_, position)) = next.and_then(|object| visits[object]).filter(|&(path, _)| path == start) {
            found = (found.0 + 1, found.1 + len - position);
        }
    }
    found
}
