//! Power cuts, against a model that tries every version of every sector.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use repair_analysis::explore::{Extent, Harm, Operation, PowerCuts, Search, Visit, WriteLog};
use repair_api::{End, Grade, Options, Slice, Spec};

use crate::{classic, searches};

const SECTOR: usize = 4;

fn log_of(operations: Vec<Operation>) -> WriteLog {
    WriteLog { operations: operations.into_iter().map(|it| (it, String::new())).collect(), ..WriteLog::default() }
}

/// After each operation, every way to pick for each sector a version that it has had since it was last flushed.
fn brute_force(start: &[u8], operations: &[Operation]) -> BTreeSet<Vec<u8>> {
    let mut versions = Vec::from_iter(start.chunks(SECTOR).map(|sector| vec![sector.to_vec()]));
    let mut states = BTreeSet::from([start.to_vec()]);
    for operation in operations {
        match operation {
            Operation::Write(at, bytes) => {
                let mut now = Vec::from_iter(versions.iter().flat_map(|it| it.last().unwrap().clone()));
                now[*at as usize..][..bytes.len()].copy_from_slice(bytes);
                let changed =
                    versions.iter_mut().zip(now.chunks(SECTOR)).filter(|(all, new)| all.last().unwrap() != new);
                changed.for_each(|(all, new)| all.push(new.into()));
            }
            Operation::Flush(range) => {
                let flushed =
                    versions.iter_mut().enumerate().filter(|(index, _)| range.contains(&((index * SECTOR) as u64)));
                flushed.for_each(|(_, all)| drop(all.drain(..all.len() - 1)));
            }
            _ => unreachable!(),
        }
        let extend = |heads: Vec<Vec<u8>>, all: &Vec<Vec<u8>>| {
            heads.iter().flat_map(|head| all.iter().map(move |it| [&head[..], it].concat())).collect()
        };
        states.extend(versions.iter().fold(vec![Vec::new()], extend));
    }
    states
}

fn verdict(spec: &Spec, bytes: &[u8]) -> Option<Harm> {
    let plan = spec.plan(bytes).unwrap();
    (!plan.before.is_clean()).then(|| match (&plan.end, plan.grade()) {
        (End::Consistent, Grade::Discard) => Harm::LosesData,
        (End::Consistent, _) => Harm::Repairable,
        _ => Harm::NotRepairable,
    })
}

fn bytes(visit: &Visit) -> Vec<u8> {
    let mut bytes = vec![0; visit.memory.held() as usize];
    visit.memory.read(0, &mut bytes).unwrap();
    bytes
}

#[test]
fn states_and_verdicts_equal_brute_force_with_and_without_reduction() {
    let (spec, mut start, mut random) = (classic::spec(4), classic::empty(4), Rng::with_seed(3));
    for (at, link) in [(8, 0), (24, 1), (40, -1), (20, 2), (56, -1)] {
        start[at..][..4].copy_from_slice(&i32::to_le_bytes(link));
    }
    // The bytes that the spec reads.
    let links = |state: &Vec<u8>| [8, 20, 24, 40, 56, 72].map(|at| state[at]);
    let (mut harms, mut visits) = (BTreeSet::new(), [0, 0]);
    for _ in 0..12 {
        let operation = |_| match (random.u8(..8), [8, 20, 24, 40, 56][random.usize(..5)]) {
            (0, _) => Operation::EVERYTHING,
            (1, at) => Operation::Flush(at..at + 4),
            (2, at) => Operation::Write(at.max(24) + 6, vec![random.u8(..); 4]),
            (_, at) => Operation::Write(at, random.i32(-2..3).to_le_bytes().into()),
        };
        let operations = Vec::from_iter((0..7).map(operation));
        let expected = BTreeMap::from_iter(
            brute_force(&start, &operations).into_iter().map(|it| (it.clone(), verdict(&spec, &it))),
        );
        let (image, log) = (Slice::new(&start), log_of(operations));
        let (cuts, mut shortest) = (PowerCuts::new(&image, &log, Some(SECTOR as u64)).unwrap(), BTreeSet::new());
        for search in searches() {
            let mut visited = BTreeMap::new();
            let mut note = |visit: &Visit| {
                let mut patched = start.clone();
                cuts.patch(&(visit.schedule)()).apply(&mut patched).unwrap();
                assert_eq!(patched, bytes(visit));
                visited.insert(patched, visit.fault.map(|fault| fault.harm));
            };
            let found = cuts.explore(&spec, &Options::default(), &search, &mut [&mut note]).unwrap();
            assert!(found.extent == Extent::Exhaustive || search.reduces && found.extent == Extent::Skimmed);
            if search.reduces {
                assert!(visited.iter().all(|(state, harm)| expected.get(state) == Some(harm)), "{log:?}");
                let classes = |states: &BTreeMap<_, Option<Harm>>| {
                    BTreeSet::from_iter(states.iter().map(|(it, harm)| (links(it), *harm)))
                };
                assert_eq!(classes(&visited), classes(&expected), "{search:?} {log:?}");
            } else {
                assert_eq!(visited, expected, "{search:?} {log:?}");
            }
            visits[usize::from(search.reduces)] += found.states;
            shortest
                .insert(Vec::from_iter(found.counterexamples.iter().map(|it| (it.fault.harm, it.schedule.0.len()))));
            for example in found.counterexamples {
                assert_eq!(example.is_shortest, found.extent == Extent::Exhaustive);
                let again = cuts.explore(&spec, &Options::default(), &example.schedule.into(), &mut []).unwrap();
                assert!(again.states == 1 && again.counterexamples[0].fault == example.fault);
            }
        }
        assert_eq!(shortest.len(), 1, "{shortest:?}");
        harms.extend(expected.into_values());
    }
    assert!(harms.len() >= 3 && visits[1] < visits[0], "{harms:?} {visits:?}");
}

#[test]
fn sectors_that_nothing_reads_cost_nothing_even_if_a_pointer_comes_to_lead_to_one() {
    let spec =
        Spec::compile("t.dsl", "root at: u8 @ 0; constraint marked: at == 0 or (u8 @ 512 * at) == 1 else refuse;")
            .unwrap();
    let (start, data) = (vec![0; 200 * 512], Operation::Write(512, vec![1; 199 * 512]));
    let explore = |operations| {
        let (image, log) = (Slice::new(&start), log_of(operations));
        PowerCuts::new(&image, &log, None)
            .unwrap()
            .explore(&spec, &Options::default(), &Search::default(), &mut [])
            .unwrap()
    };
    let careless = explore(vec![data.clone(), Operation::Write(0, vec![150])]);
    assert_eq!((careless.extent, careless.states), (Extent::Exhaustive, 3));
    assert_eq!(careless.counterexamples[0].schedule.to_string(), "sector:0:1");
    assert!(explore(vec![data, Operation::EVERYTHING, Operation::Write(0, vec![150])]).passes());
}

#[test]
fn a_length_is_lost_like_a_sector_and_what_was_cut_off_stays_away() {
    let operations = [Operation::Resize(2), Operation::EVERYTHING, Operation::Resize(6), Operation::Write(4, vec![9])];
    let (image, log, mut states) = (Slice::new(&[1, 2, 3, 4]), log_of(operations.into()), BTreeSet::new());
    let found = PowerCuts::new(&image, &log, Some(2)).unwrap().explore_with(&Search::default(), |memory| {
        let mut bytes = vec![0; memory.held() as usize];
        memory.read(0, &mut bytes).unwrap();
        states.insert(bytes);
        None
    });
    assert!(found.unwrap().passes());
    assert_eq!(states, [&[1, 2, 3, 4][..], &[1, 2], &[1, 2, 0, 0, 0, 0], &[1, 2, 0, 0, 9, 0]].map(Vec::from).into());
}

#[test]
fn a_harm_that_only_the_fix_could_tell_apart_is_not_called_exhaustive() {
    let text = r#"root a: u8 @ 0; constraint zero: a == 0
        mend "undo it" { a = if (u8 @ 512 * a) == 0 { 0 } else { undefined }; } discard "drop it" { a = 0; };"#;
    let (spec, image) = (Spec::compile("t.dsl", text).unwrap(), Slice::new(&[0; 1024]));
    let log = log_of(vec![Operation::Write(0, vec![1]), Operation::Write(512, vec![1])]);
    let found = [true, false].map(|reduces| {
        let (cuts, search) = (PowerCuts::new(&image, &log, None).unwrap(), Search { reduces, ..Search::default() });
        let found = cuts.explore(&spec, &Options::default(), &search, &mut []).unwrap();
        (found.counterexamples[0].fault.harm, found.extent)
    });
    assert_eq!(found, [(Harm::Repairable, Extent::Skimmed), (Harm::LosesData, Extent::Exhaustive)]);
}

#[test]
fn a_random_search_samples_a_log_that_has_more_flushes_than_its_budget() {
    let spec = Spec::compile("t.dsl", "root a: u8 @ 0; root b: u8 @ 512; external b = a;").unwrap();
    let step =
        |n: u32| [Operation::Write(0, vec![n as u8]), Operation::Write(512, vec![n as u8]), Operation::EVERYTHING];
    let (image, log) = (Slice::new(&[0; 1024]), log_of((1..500).flat_map(step).collect()));
    let search = Search { most_states: 100, ..repair_analysis::explore::Strategy::Random(1).into() };
    let found =
        PowerCuts::new(&image, &log, None).unwrap().explore(&spec, &Options::default(), &search, &mut []).unwrap();
    assert!(found.states == 100 && found.counterexamples[0].count > 20, "{found:?}");
}
