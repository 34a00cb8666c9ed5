//! Which fields refer to objects, and which are flags.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::population::Population;
use super::sample::Sample;

/// How many values besides the keys of objects a reference may have, such as "end" and "free".
const MOST_MARKS: usize = 3;
/// A field that is not declared to be a reference is taken for one at odds of 2^20 against chance.
const SURPRISE: f64 = 20.0;

pub struct Structure<'a> {
    pub populations: &'a [Population],
    pub samples: &'a [Sample],
    pub links: Vec<Link>,
    /// The populations and fields that are 0 or one other value.
    pub flags: Vec<(usize, usize)>,
}

/// A field of one population that refers to objects of another, or of the same.
pub struct Link {
    pub from: usize,
    pub field: usize,
    pub to: usize,
    /// The values that refer to nothing.
    pub marks: BTreeSet<i64>,
}

impl Link {
    /// For each object, the position of the one that it refers to.
    pub fn targets(&self, sample: &Sample) -> Vec<Option<usize>> {
        let target = |value: &i64| sample.tables[self.to].find(*value).filter(|_| !self.marks.contains(value));
        sample.tables[self.from].columns[self.field].iter().map(target).collect()
    }
}

impl<'a> Structure<'a> {
    pub fn of(populations: &'a [Population], samples: &'a [Sample]) -> Self {
        let mut structure = Self { populations, samples, links: Vec::new(), flags: Vec::new() };
        let fields = Vec::from_iter(
            (0..).zip(populations).flat_map(|(at, it)| (0..it.fields.len()).map(move |field| (at, field))),
        );
        let is_flag = |&&(at, field): &&(usize, usize)| {
            let values = structure.few_values(at, field, 2).filter(|_| !structure.is_declared(at, field));
            !populations[at].is_single() && values.is_some_and(|values| values.len() == 2 && values.contains(&0))
        };
        structure.flags = fields.iter().filter(is_flag).copied().collect();
        structure.links = fields.iter().filter_map(|&(from, field)| structure.link(from, field)).collect();
        structure
    }

    pub fn values(&self, population: usize, field: usize) -> impl Iterator<Item = i64> {
        self.samples.iter().flat_map(move |sample| &sample.tables[population].columns[field]).copied()
    }

    /// The values of a field, if there are at most so many.
    pub fn few_values(&self, population: usize, field: usize, most: usize) -> Option<BTreeSet<i64>> {
        at_most(self.values(population, field), most)
    }

    pub fn flags_of(&self, population: usize) -> impl Iterator<Item = usize> {
        self.flags.iter().filter(move |flag| flag.0 == population).map(|flag| flag.1)
    }

    pub fn name(&self, link: &Link) -> String {
        self.populations[link.from].field_name(link.field)
    }

    pub fn is_target(&self, population: usize) -> bool {
        self.links.iter().any(|link| link.to == population)
    }

    /// For each object of the population that some links lead to, how many references it has.
    pub fn referrers(&self, links: &[&Link], sample: &Sample) -> Vec<usize> {
        let mut counts = vec![0; sample.tables[links[0].to].len()];
        links.iter().flat_map(|link| link.targets(sample)).flatten().for_each(|target| counts[target] += 1);
        counts
    }

    fn is_declared(&self, population: usize, field: usize) -> bool {
        let declared = &self.populations[population].fields[field].declared;
        declared.is_ref || declared.null.is_some()
    }

    fn link(&self, from: usize, field: usize) -> Option<Link> {
        let others = (0..self.populations.len()).filter(|&to| !self.populations[to].is_single());
        let fitting = others.filter_map(|to| Some(Link { from, field, to, marks: self.marks(from, field, to)? }));
        let size = |link: &Link| self.samples.iter().map(|sample| sample.tables[link.to].len()).max();
        // A few small numbers fit the array that they are in, each by pointing at itself.
        let is_idle = |link: &Link| {
            let is_own =
                |sample| link.targets(sample).iter().enumerate().all(|(own, to)| to.is_none_or(|to| to == own));
            link.to == from && self.samples.iter().all(is_own)
        };
        fitting.filter(|link| self.is_declared(from, field) || self.shows_itself(link)).max_by_key(|link| {
            (self.populations[link.to].is_records, !is_idle(link), Reverse(size(link)), link.to == from)
        })
    }

    /// `None` if the values of a field do not fit the keys of a population.
    fn marks(&self, from: usize, field: usize, to: usize) -> Option<BTreeSet<i64>> {
        let strays = self.samples.iter().flat_map(|sample| {
            sample.tables[from].columns[field].iter().copied().filter(|&value| sample.tables[to].find(value).is_none())
        });
        let (mut marks, null) = (at_most(strays, MOST_MARKS)?, self.samples.first()?.tables[from].nulls[field]);
        let unused = 64 - 8 * u32::from(self.populations[from].fields[field].bytes);
        if !marks.iter().all(|&mark| Some(mark) == null || (-16..=0).contains(&(mark << unused >> unused))) {
            return None;
        }
        let zeros = |sample: &Sample| sample.tables[from].columns[field].iter().filter(|&&value| value == 0).count();
        let is_zero_null =
            marks.is_empty() && !self.is_declared(from, field) && self.samples.iter().any(|it| zeros(it) > 2);
        marks.extend(null.or(is_zero_null.then_some(0)));
        Some(marks)
    }

    /// Whether it refers to every object exactly once, or only to objects that have some flag set.
    fn shows_itself(&self, link: &Link) -> bool {
        let counts = Vec::from_iter(self.samples.iter().map(|sample| self.referrers(&[link], sample)));
        if counts.iter().flatten().all(|&count| count == 1) {
            return counts.iter().any(|counts| counts.len() >= 4);
        }
        self.flags_of(link.to).any(|flag| {
            let surprise = |(sample, counts): (&Sample, &Vec<usize>)| {
                let flags = &sample.tables[link.to].columns[flag];
                let share = flags.iter().filter(|&&flag| flag != 0).count() as f64 / flags.len() as f64;
                let each = flags.iter().zip(counts).filter(|(_, count)| **count > 0);
                each.map(|(&flag, _)| (flag != 0).then(|| -share.log2())).sum::<Option<f64>>()
            };
            let all = self.samples.iter().zip(&counts).map(surprise).collect::<Option<Vec<_>>>();
            // The states of one trace are much alike, so only those of different inputs add up.
            let unrelated =
                |all: &[f64]| all.iter().zip(self.samples).filter(|(_, it)| it.moment.is_first).map(|it| it.0).sum();
            all.is_some_and(|all| all.iter().copied().fold(unrelated(&all), f64::max) >= SURPRISE)
        })
    }
}

fn at_most(values: impl Iterator<Item = i64>, most: usize) -> Option<BTreeSet<i64>> {
    let mut distinct = BTreeSet::new();
    values.into_iter().all(|value| !distinct.insert(value) || distinct.len() <= most).then_some(distinct)
}
