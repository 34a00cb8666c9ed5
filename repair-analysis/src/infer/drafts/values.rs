//! Drafts about plain numbers: counters, ranges, uniqueness, and what is blank in unused objects.

use std::collections::BTreeSet;

use spec_lang::typed::Id;

use super::{Drafter, are_distinct, literal};
use crate::infer::sample::Sample;

/// How often a value must be seen in one state before it counts as the rule.
const OFTEN: usize = 8;
const MOST_LISTED: usize = 8;
/// How many equal pairs chance would have given, for their absence to mean something.
const COLLISIONS: f64 = 4.0;

/// Something that a field might count: its words, its expression, and its value in each sample.
type Count = (String, String, Vec<usize>);

impl Drafter<'_> {
    pub(super) fn values(&mut self) {
        let (structure, counts) = (self.structure, self.counts());
        for (at, population) in structure.populations.iter().enumerate() {
            for field in 0..population.fields.len() {
                let is_link = structure.links.iter().any(|link| (link.from, link.field) == (at, field));
                if self.is_dictated(at, field) || population.is_single() && self.counter(at, field, &counts) {
                    continue;
                } else if !is_link && !self.unique(at, field) {
                    self.bounds(at, field);
                }
                structure.flags_of(at).filter(|&flag| flag != field).for_each(|flag| self.blank(at, flag, field));
            }
        }
    }

    /// The likeliest first.
    fn counts(&self) -> Vec<Count> {
        let (structure, i, mut counts) = (self.structure, &self.i, Vec::new());
        let mut add = |words, expr, each: &dyn Fn(&Sample) -> usize| {
            counts.push((words, expr, structure.samples.iter().map(each).collect()))
        };
        for &(at, flag) in &structure.flags {
            let population = &structure.populations[at];
            let expr = format!("count({}, {} != 0)", population.each(i), population.field(flag, i));
            add(format!("those with {} set", population.field_name(flag)), expr, &|it| {
                it.tables[at].columns[flag].iter().filter(|&&it| it != 0).count()
            });
        }
        for (id, relation) in self.spec.relations.iter() {
            add(relation.name.clone(), format!("size({})", relation.name), &|it| it.relations[id.index()].ends.len());
        }
        for (at, population) in structure.populations.iter().enumerate().filter(|(_, it)| !it.is_single()) {
            add(format!("every {}", population.name), format!("count({})", population.each(i)), &|it| {
                it.tables[at].len()
            });
            for field in 0..population.fields.len() {
                let expr = format!("count({}, {} != 0)", population.each(i), population.field(field, i));
                add(format!("those whose {} is not 0", population.field_name(field)), expr, &|it| {
                    it.tables[at].columns[field].iter().filter(|&&it| it != 0).count()
                });
            }
        }
        counts
    }

    /// Returns whether the field counts something.
    fn counter(&mut self, at: usize, field: usize, counts: &[Count]) -> bool {
        let (population, values) = (&self.structure.populations[at], Vec::from_iter(self.structure.values(at, field)));
        // One small number equals some count by chance.
        let is_named_so = ["len", "count", "size", "num", "used", "total"]
            .iter()
            .any(|it| population.fields[field].path.contains(it));
        let is_telling =
            values.iter().any(|&value| value >= OFTEN as i64 || value > 1 && (is_named_so || value != values[0]));
        let fits = |(.., counts): &&Count| counts.iter().map(|&count| count as i64).eq(values.iter().copied());
        let Some((words, expr, _)) = counts.iter().find(fits).filter(|_| is_telling) else {
            return false;
        };
        let (name, place) = (population.field_name(field), population.field(field, ""));
        self.add(&format!("{name} count"), format!("{name} counts {words}"), values.len(), |it| {
            format!(
                "draft external {it} \"{name} is {{{place}}}, which does not count {words}\":\n    {place} = {expr};"
            )
        });
        true
    }

    /// Among the objects with a flag set, or else among the values that are not 0. Returns whether it is unique.
    fn unique(&mut self, at: usize, field: usize) -> bool {
        let (structure, i) = (self.structure, self.i.clone());
        for filter in structure.flags_of(at).filter(|&flag| flag != field).chain([field]) {
            let picked = |sample: &Sample| {
                let columns = &sample.tables[at].columns;
                Vec::from_iter(
                    columns[field].iter().zip(&columns[filter]).filter(|(_, it)| **it != 0).map(|(it, _)| *it),
                )
            };
            let collisions = |values: Vec<i64>| {
                let span = values.iter().max()?.abs_diff(*values.iter().min()?) as f64 + 1.0;
                Some((values.len() * (values.len() - 1) / 2) as f64 / span)
            };
            let is_telling =
                structure.samples.iter().filter_map(|it| collisions(picked(it))).any(|it| it >= COLLISIONS);
            if is_telling && self.always(|sample| are_distinct(picked(sample).into_iter())) {
                let population = &structure.populations[at];
                let (name, [value, test]) =
                    (population.field_name(field), [field, filter].map(|it| population.field(it, &i)));
                let claim = format!("{name} is unique where {} is not 0", population.field_name(filter));
                self.add(&format!("{name} unique"), claim, self.total(|sample| picked(sample).len()), |it| {
                    format!("draft unique {it} \"{name} of {{{i}}} is that of another too\":\n    for {}, {test} != 0 => ({value});", population.each(&i))
                });
                return true;
            }
        }
        false
    }

    /// The least and the greatest value seen are limits only if the data keeps running into them.
    fn bounds(&mut self, at: usize, field: usize) {
        let (structure, i, population) = (self.structure, self.i.clone(), &self.structure.populations[at]);
        let count = |sample: &Sample, value| sample.tables[at].columns[field].iter().filter(|&&it| it == value).count();
        let is_usual = |value| structure.samples.iter().any(|sample| count(sample, value) >= OFTEN);
        let show = |value| literal(value, &population.fields[field]);
        let allowed = match structure.few_values(at, field, MOST_LISTED) {
            Some(values) if population.is_single() => {
                // The states of one trace would vouch for anything that it has not yet changed.
                let unrelated = structure.samples.iter().filter(|sample| sample.moment.is_first).count();
                values
                    .first()
                    .filter(|&&value| values.len() == 1 && value > 0xFF && unrelated >= 3)
                    .map(|&it| format!("[{}]", show(it)))
            }
            Some(values)
                if structure.flags.contains(&(at, field)) && values.contains(&1)
                    || values.iter().all(|&it| is_usual(it)) =>
            {
                Some(format!("[{}]", Vec::from_iter(values.into_iter().map(show)).join(", ")))
                    .filter(|it| it != "[]" && it != "[0]")
            }
            _ => {
                let ends = structure.values(at, field).min().zip(structure.values(at, field).max());
                let is_bounded = |&(least, most): &(i64, i64)| {
                    is_usual(least) && is_usual(most) && population.fields[field].bytes <= 2
                };
                ends.filter(is_bounded).map(|(least, most)| format!("{least}..{}", most + 1))
            }
        };
        let Some(allowed) = allowed else { return };
        let (name, value) = (population.field_name(field), population.field(field, &i));
        let rows = if population.is_single() { String::new() } else { format!("for {} => ", population.each(&i)) };
        self.add(
            &format!("{name} range"),
            format!("{name} is in {allowed}"),
            self.total(|it| it.tables[at].len()),
            |it| format!("draft constraint {it} \"{name} is {{{value}}}\":\n    {rows}{value} in {allowed};"),
        );
    }

    /// A field that varies, but has one value wherever a flag is 0.
    fn blank(&mut self, at: usize, flag: usize, field: usize) {
        let (structure, i, population) = (self.structure, self.i.clone(), &self.structure.populations[at]);
        let unused = |sample: &Sample| sample.tables[at].columns[flag].iter().filter(|&&it| it == 0).count();
        let values = structure.values(at, field).zip(structure.values(at, flag)).filter(|(_, flag)| *flag == 0);
        let values = BTreeSet::from_iter(values.map(|(value, _)| value));
        let Some(&only) = values.first().filter(|_| values.len() == 1) else { return };
        let others = |sample: &Sample| sample.tables[at].columns[field].iter().filter(|&&it| it != only).count();
        // By chance, so many of the other values would have fallen on unused objects.
        if structure.samples.iter().any(|it| unused(it) * others(it) >= OFTEN * it.tables[at].len().max(1)) {
            let ([name, mark], only) =
                ([field, flag].map(|it| population.field_name(it)), literal(only, &population.fields[field]));
            let [value, test] = [field, flag].map(|it| population.field(it, &i));
            self.add(&format!("{name} blank"), format!("{name} is {only} where {mark} is 0"), self.total(unused), |it| {
                format!("draft constraint {it} \"{mark} of {{{i}}} is 0, but its {name} is not {only}\":\n    for {}, {test} == 0 => {value} == {only};", population.each(&i))
            });
        }
    }
}
