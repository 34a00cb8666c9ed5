//! `infer` on the cache's layout alone.

#[path = "../../../../tests/support/browser.rs"]
mod browser;
mod page;

use std::fs::{self, File};

use cache::{Cache, Operations};
use fastrand::Rng;
use repair_analysis::infer::{Design, Role, infer};
use repair_api::{Memory, Options, Slice, Spec};
use repair_runtime::Store;

const N: usize = 128;

fn layout() -> String {
    let spec = include_str!("../../cache.dsl");
    spec[spec.find("struct Slot").unwrap()..spec.find("fn at(s)").unwrap()].to_owned()
}

fn serve(store: &mut Store<Cache<N>>, seed: u64, requests: usize) {
    let mut random = Rng::with_seed(seed);
    for _ in 0..requests {
        let (mut cache, key) = (store.begin().unwrap(), random.u64(1000..1000 + N as u64));
        match random.u8(..4) {
            0 => _ = cache.fetch(key),
            1 => _ = cache.remove(key),
            _ => cache.put(key, random.u64(..)),
        }
        cache.commit().unwrap();
    }
}

fn after(seed: u64, requests: usize) -> Store<Cache<N>> {
    let mut store = Cache::create(cache::setup().unwrap()).unwrap();
    serve(&mut store, seed, requests);
    store
}

fn bytes(store: &mut Store<Cache<N>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    store.write_to(&mut bytes).unwrap();
    bytes
}

fn design(layout: &str, inputs: &[Vec<u8>]) -> Design {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("layout.dsl"), layout).unwrap();
    let (spec, inputs) = (
        Spec::draft(folder.path().join("layout.dsl")).unwrap(),
        Vec::from_iter(inputs.iter().map(|it| Slice::new(it))),
    );
    infer(&spec, &Vec::from_iter(inputs.iter().map(|it| it as &dyn Memory)), &Options::default()).unwrap()
}

fn recorded(seed: u64) -> Vec<u8> {
    let (mut store, file) = (after(seed, 100), tempfile::NamedTempFile::new().unwrap());
    store.record(File::create(&file).unwrap()).unwrap();
    serve(&mut store, seed + 1, 60);
    let mut abandoned = store.begin().unwrap();
    abandoned.put(5, 5);
    abandoned.rollback();
    serve(&mut store, seed + 2, 60);
    store.stop_recording().unwrap();
    fs::read(file).unwrap()
}

fn has(design: &Design, role: &Role, words: &str) -> bool {
    role.predicates.iter().any(|&predicate| design.predicates[predicate].words.contains(words))
}

#[test]
fn live_and_free_slots_play_different_roles() {
    let mut stores = [1, 2, 3].map(|seed| after(seed, 400));
    let design = design(&layout(), &stores.each_mut().map(bytes));
    let is_indexed =
        |role: &&Role| has(&design, role, "chain refers to it") || has(&design, role, "bucket refers to it");
    let (live, free): (Vec<_>, Vec<_>) = design.roles.iter().filter(|role| role.kind == "Slot").partition(is_indexed);
    let entries: usize = stores.iter().map(|store| store.len as usize).sum();
    assert_eq!(
        [live, free].map(|roles| roles.iter().map(|role| role.count).sum::<usize>()),
        [entries, 3 * N - entries]
    );
}

#[test]
fn the_drafts_accept_other_runs_and_catch_damage() {
    let images = [1, 2, 3].map(|seed| bytes(&mut after(seed, 400)));
    let bare = layout().replace(" ref slots", "").replace(" null 0", "");
    for (layout, inputs) in [(layout(), &images[..]), (bare, &images[..]), (layout(), &[recorded(4)])] {
        let spec = Spec::compile("drafts.dsl", &design(&layout, inputs).spec).unwrap();
        for (seed, requests) in [(10, 0), (11, 3), (12, 80), (13, 2000)] {
            assert_eq!(spec.check(&bytes(&mut after(seed, requests))).unwrap().findings, []);
        }
        let mut store = after(14, 400);
        let (image, empty) = (bytes(&mut store), store.bucket.iter().position(|&first| first == 0).unwrap());
        let chained = store.slot.iter().map(|slot| slot.chain).find(|&chain| chain != 0).unwrap();
        for (at, value, caught_by) in [
            (8 + 32 * 5 + 16, store.at(5).next, "slot_next_inverse"),
            (0, store.len as u32 + 1, "cache_len_count"),
            (8 + 32 * N + 4 * empty, chained, "slot_unshared"),
        ] {
            let mut image = image.clone();
            image[at..at + 4].copy_from_slice(&value.to_le_bytes());
            let findings = spec.check(&image).unwrap().findings;
            assert!(findings.iter().any(|it| it.constraint == caught_by), "{caught_by}: {findings:?}");
        }
    }
}

#[test]
fn a_trace_shows_which_operations_change_a_role() {
    let design = design(&layout(), &[recorded(4)]);
    let is_used = |role: usize| has(&design, &design.roles[role], "used is set");
    let labels = |from, to| {
        let arrows = design.transitions.iter().filter(|it| (is_used(it.from), is_used(it.to)) == (from, to));
        Vec::from_iter(std::collections::BTreeSet::from_iter(arrows.map(|it| it.label.as_str())))
    };
    assert_eq!([labels(false, true), labels(true, false)], [["put"], ["remove"]]);
}
