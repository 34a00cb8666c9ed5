//! Damage to the links of data structures whose specs have no script. An oracle in plain Rust judges each repair.

#[path = "../../../repair-engine/tests/engine/structures/red_black.rs"]
mod red_black;
mod shapes;

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use repair_api::{End, Options, Slice, Spec};

use self::shapes::{Built, SHAPES, Shape};
use crate::programs::{self, REPAIR};
use crate::{Settings, print_row, random_for, sum};

const COLUMNS: [&str; 6] = ["valid", "whole", "exact", "lost", "made up", "ms for a fix"];

/// Indexes of words, and their new values.
type Writes = Vec<(usize, u32)>;
type Kind = fn(&Subject, &mut Rng) -> Writes;

const KINDS: [(&str, Kind); 5] = [
    ("bit", bit),
    ("wild", wild),
    ("wiped", wiped),
    ("torn", torn),
    ("scattered", |subject, random| scattered(subject, 20, random)),
];

struct Subject {
    shape: &'static Shape,
    words: Vec<u32>,
    links: Vec<usize>,
    /// The words before the last three insertions.
    earlier: Vec<u32>,
}

impl Subject {
    fn new(shape: &'static Shape, entries: u32, random: &mut Rng) -> Self {
        let gap = (1 << 30) / entries;
        let mut keys = Vec::from_iter((0..entries).map(|rank| rank * gap + random.u32(1..gap)));
        keys.extend(vec![0; entries as usize / 8]);
        random.shuffle(&mut keys);
        keys.insert(0, 0);
        let Built { words, links } = (shape.build)(&keys);
        keys.iter_mut().rev().filter(|key| **key != 0).take(3).for_each(|key| *key = 0);
        Self { shape, words, links, earlier: (shape.build)(&keys).words }
    }

    fn damaged(&self, writes: &Writes) -> Vec<u8> {
        let mut words = self.words.clone();
        writes.iter().for_each(|&(at, word)| words[at] = word);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// Repairs a damaged copy through the binary. Gives a count for each column, with the time in microseconds.
    fn score(&self, writes: &Writes) -> [usize; 6] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("spec.dsl"), self.shape.spec).unwrap();
        fs::write(folder.join("state"), self.damaged(writes)).unwrap();
        let start = Instant::now();
        let code = programs::run(folder, REPAIR, &["fix", "-y", "state", "spec.dsl"]).code;
        let time = start.elapsed().as_micros() as usize;

        let after = words(&fs::read(folder.join("state")).unwrap());
        let Some(kept) = (self.shape.entries)(&after) else {
            assert!(code > 1, "{}: exit {code}, but it is not valid after {writes:?}", self.shape.name);
            return [0, 0, 0, 0, 0, time];
        };
        let owned: BTreeSet<_> = (self.shape.entries)(&self.words).expect("the oracle rejects a healthy structure");
        let (lost, made_up) = (owned.difference(&kept).count(), kept.difference(&owned).count());
        [1, (kept == owned).into(), (after == self.words).into(), lost, made_up, time]
    }

    /// The time of a plan, in checks of the healthy structure.
    fn cost(&self, writes: &Writes) -> String {
        let (spec, healthy, damaged) =
            (Spec::compile("spec.dsl", self.shape.spec).unwrap(), self.damaged(&Writes::new()), self.damaged(writes));
        let options = || Options {
            parallel: true,
            deadline: Some(Instant::now() + Duration::from_secs(60)),
            ..Options::default()
        };
        let mut checks = [(); 3].map(|()| {
            let start = Instant::now();
            assert!(spec.check_memory(&Slice::new(&healthy), &options()).unwrap().is_clean());
            start.elapsed()
        });
        checks.sort();
        let start = Instant::now();
        let is_repaired =
            spec.plan_memory(&Slice::new(&damaged), &options()).is_ok_and(|plan| plan.end == End::Consistent);
        format!("{}{:.1}", if is_repaired { "" } else { "fails, " }, start.elapsed().div_duration_f64(checks[1]))
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Half of the time, the bit lies within the number.
fn bit(subject: &Subject, random: &mut Rng) -> Writes {
    let at = *random.choice(&subject.links).unwrap();
    let width = if random.bool() { (subject.words[at] | 1).ilog2() + 1 } else { u32::BITS };
    vec![(at, subject.words[at] ^ 1 << random.u32(..width))]
}

fn wild(subject: &Subject, random: &mut Rng) -> Writes {
    let [at, other] = [(); 2].map(|()| *random.choice(&subject.links).unwrap());
    let mut values = vec![0, u32::MAX, random.u32(..), subject.words[other]];
    values.retain(|&value| value != subject.words[at]);
    vec![(at, random.choice(values).unwrap())]
}

/// Eight links in a row become 0, from one that was not.
fn wiped(subject: &Subject, random: &mut Rng) -> Writes {
    let starts = Vec::from_iter((0..subject.links.len()).filter(|&index| subject.words[subject.links[index]] != 0));
    subject.links[random.choice(starts).unwrap()..].iter().take(8).map(|&at| (at, 0)).collect()
}

/// Up to half of the writes of the last insertions are missing.
fn torn(subject: &Subject, random: &mut Rng) -> Writes {
    let old = subject.links.iter().map(|&at| (at, subject.earlier.get(at).copied().unwrap_or(0)));
    let changed = Vec::from_iter(old.filter(|&(at, old)| subject.words[at] != old));
    let count = random.usize(1..=(changed.len() / 2).max(1));
    random.choose_multiple(changed, count)
}

fn scattered(subject: &Subject, faults: usize, random: &mut Rng) -> Writes {
    (0..faults).flat_map(|_| [bit, wild][random.usize(..2)](subject, random)).collect()
}

/// Prints the tables that the filter selects, and gives their number.
pub fn run(settings: &Settings) -> usize {
    let Settings { seed, cases, entries, .. } = *settings;
    let selected = |table: &str| {
        Vec::from_iter(SHAPES.iter().filter(|it| format!("{table}/{}", it.name).contains(&settings.filter)))
    };
    let (repaired, timed) = (selected("structure"), selected("plan"));
    for shape in &repaired {
        let subject = Subject::new(shape, entries, &mut Rng::with_seed(seed));
        println!("structure/{}: {entries} entries, {cases} cases a row", shape.name);
        print_row("", COLUMNS);
        let print = |label: &str, mut row: [usize; 6], cases: usize| {
            row[5] /= 1000 * cases.max(1);
            print_row(label, row);
        };
        let rows = KINDS.map(|(label, kind)| {
            let row = sum((0..cases).map(|case| subject.score(&kind(&subject, &mut random_for((seed, label, case))))));
            print(label, row, cases);
            row
        });
        print("all", sum(rows), KINDS.len() * cases);
        println!();
    }
    let sizes = [100 * entries, 1000 * entries];
    if !timed.is_empty() {
        println!("plan/: its time in checks, by entries and faults");
        print_row("", sizes.into_iter().flat_map(|size| [1, entries].map(|faults| format!("{size}, {faults}"))));
    }
    for shape in &timed {
        let costs = sizes.map(|size| {
            let random = &mut Rng::with_seed(seed);
            let subject = Subject::new(shape, size, random);
            [1, entries as usize].map(|faults| subject.cost(&scattered(&subject, faults, random)))
        });
        print_row(shape.name, costs.concat());
    }
    repaired.len() + timed.len()
}

/// The oracle and the spec share nothing, and must agree on what is damaged.
pub fn test() {
    for shape in &SHAPES {
        let (spec, random) = (Spec::compile("spec.dsl", shape.spec).unwrap(), &mut Rng::with_seed(1));
        let subject = Subject::new(shape, 40, random);
        assert_eq!(subject.score(&Writes::new())[..5], [1, 1, 1, 0, 0], "{}", shape.name);
        for (_, kind) in KINDS.repeat(40) {
            let writes = kind(&subject, random);
            let bytes = subject.damaged(&writes);
            let is_valid = (shape.entries)(&words(&bytes)).is_some();
            assert_eq!(spec.check(&bytes).unwrap().is_clean(), is_valid, "{}: {writes:?}", shape.name);
        }
        assert_eq!(subject.score(&bit(&subject, random))[..5], [1, 1, 1, 0, 0], "{}", shape.name);
    }
}
