//! An update costs what it touched, however large the structure is and however long it has lived.

use repair_engine::Prepared;
use repair_engine::{Effort, Error, Incremental, Options, Touch};
use repair_store::{Regions, Slice};

use crate::generate::Random;
use crate::harness::compile;
use crate::incremental::judge_update;
use crate::lru::{Lru, OPERATIONS, STYLES, Style};

struct Checked {
    cache: Lru,
    spec: Prepared,
    kept: Incremental,
}

impl Checked {
    fn new(style: Style, capacity: usize, len: usize) -> Self {
        let cache = Lru::new(style, capacity, len);
        let spec = compile(&cache.spec_with_totals());
        let kept = Incremental::new(spec.clone(), &cache.memory(), &Options::default()).unwrap();
        assert!(kept.is_clean() && kept.obstacle().is_none(), "{:?}", kept.report(&cache.memory()));
        Self { cache, spec, kept }
    }

    /// Returns what the update cost.
    fn update(&mut self) -> u64 {
        let before = self.kept.operations();
        self.kept.update(&self.cache.memory(), self.cache.touches()).unwrap();
        self.kept.operations() - before
    }

    fn commit(&mut self, operation: impl FnOnce(&mut Lru)) -> u64 {
        self.cache.commit();
        operation(&mut self.cache);
        let cost = self.update();
        assert!(self.kept.is_clean());
        cost
    }

    fn assert_agrees(&self) {
        assert_eq!(judge_update(&self.spec, &self.cache.memory(), &self.kept, Ok(())), Ok(()));
    }

    fn assert_never_fell_back(&self) {
        assert_eq!(self.kept.effort(), Effort { updates: self.kept.effort().updates, ..Effort::default() });
    }
}

#[test]
fn every_operation_costs_the_same_at_any_size() {
    for style in STYLES {
        let [small, large] = [500, 20_000].map(|size| {
            let (mut checked, random, mut new) = (Checked::new(style, size, size), Random::new(1), size as u64..);
            let costs = OPERATIONS.map(|(_, operation)| {
                let mut commit = |_| {
                    let [a, b] = [(); 2].map(|()| checked.cache.any_key(|limit| random.below(limit)));
                    checked.commit(|cache| operation(cache, [a, b, new.next().unwrap()]))
                };
                (0..50).map(&mut commit).sum::<u64>() / 50
            });
            checked.assert_agrees();
            checked.assert_never_fell_back();
            costs
        });
        for (((name, _), small), large) in OPERATIONS.iter().zip(small).zip(large) {
            println!("{style:?}, {name}: {small} operations, and {large} at 40 times the size");
            assert!(small < 150 && 4 * large <= 5 * small, "{style:?}, {name}: {small}, then {large}");
        }
    }
}

/// Each insertion in one place halves the room between two ranks.
#[test]
fn insertions_in_one_place_stay_cheap() {
    for behind_the_latest in [false, true] {
        let mut checked = Checked::new(Style::Rules, 12_000, 2000);
        let behind = |key| if behind_the_latest && key > 2000 { key - 1 } else { 1000 };
        let costs = Vec::from_iter((2000..12_000).map(|key| checked.commit(|it| it.put(key, Some(behind(key))))));
        let [first, last] = [&costs[..10], &costs[5000..]].map(|it| it.iter().sum::<u64>() / it.len() as u64);
        // Making room costs a few steps for each doubling of the crowd.
        assert!(last < first + 4 * u64::from(costs.len().ilog2()), "{first} operations at first, and {last} later");
        checked.assert_agrees();
        checked.assert_never_fell_back();
    }
}

#[test]
fn a_long_life_with_bugs_and_rollbacks_agrees_and_does_not_grow() {
    for style in STYLES {
        let (mut checked, random, mut sizes) = (Checked::new(style, 40, 20), Random::new(2), Vec::new());
        for turn in 0..1500 {
            checked.cache.commit();
            for _ in 0..random.between(1, 3) {
                let keys = [(); 3].map(|()| random.below(60) as u64);
                if !checked.cache.has(keys[2]) {
                    random.pick(&OPERATIONS).1(&mut checked.cache, keys);
                }
            }
            if random.one_in(10) {
                checked.cache.cut(random.below(60) as u64);
            }
            checked.update();
            if turn % 5 == 0 || !checked.kept.is_clean() {
                checked.assert_agrees();
            }
            if !checked.kept.is_clean() {
                checked.cache.roll_back();
                checked.update();
                assert!(checked.kept.is_clean());
            }
            sizes.push(checked.kept.heap_size());
        }
        assert!(sizes[1499] < sizes[750] * 5 / 4, "{style:?}: from {} to {} bytes", sizes[750], sizes[1499]);
        checked.assert_never_fell_back();
    }
}

#[test]
fn a_cut_takes_a_full_check_and_its_rollback_needs_no_rebuild() {
    for style in STYLES {
        let mut checked = Checked::new(style, 12_000, 12_000);
        checked.cache.cut(11_000);
        checked.update();
        checked.assert_agrees();
        assert!(!checked.kept.is_clean());
        checked.cache.roll_back();
        checked.update();
        checked.assert_agrees();
        assert_eq!(checked.kept.effort(), Effort { updates: 2, full_checks: 1, rebuilds: 0 });
        assert!(checked.commit(|cache| cache.promote(10_000, 0)) < 150);
    }
}

#[test]
fn constants_and_preconditions_are_followed() {
    let spec = "root len: u8 @ 0; const N = len; require \"too long\": N < 9; root items: u8[N] @ 1;
        constraint filled: for item in items => item != 0;";
    let (spec, mut image) = (compile(spec), [2, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1]);
    let mut kept = Incremental::new(spec, &Slice::new(&image), &Options::default()).unwrap();
    let mut write = |at: usize, value| {
        image[at] = value;
        let result = kept.update(&Slice::new(&image), [Touch::Bytes(at as u64..at as u64 + 1)]);
        (result.map(|()| kept.is_clean()), kept.effort())
    };
    assert!(matches!(write(0, 9), (Err(Error::Precondition(_)), _)));
    assert!(matches!(write(0, 2), (Ok(true), Effort { full_checks: 1, rebuilds: 0, .. })));
    assert!(matches!(write(0, 4), (Ok(false), Effort { full_checks: 2, rebuilds: 0, .. })));
    assert!(matches!(write(3, 1), (Ok(true), Effort { full_checks: 2, rebuilds: 1, .. })));
    assert!(matches!(write(4, 0), (Ok(false), Effort { full_checks: 2, rebuilds: 1, .. })));
}

/// Every node of a list is a region of its own, and some are freed while they are linked.
#[test]
fn allocations_come_and_go() {
    let spec = "struct Node { next: i64le, value: i64le } root head: i64le @ 8; set nodes: Node;
        rule for head != 0 => (Node @ head) in nodes;
        rule for n in nodes, n.next != 0 => (Node @ n.next) in nodes;
        unique values: for n in nodes => (n.value);";
    let (spec, random) = (compile(spec), Random::new(3));
    let mut heap = std::collections::BTreeMap::from([(8, vec![0; 8])]);
    fn regions(heap: &std::collections::BTreeMap<u64, Vec<u8>>) -> Regions<'_> {
        Regions::new(heap.iter().map(|(&address, bytes)| (address, bytes.as_slice()))).unwrap()
    }
    let mut kept = Incremental::new(spec.clone(), &regions(&heap), &Options::default()).unwrap();
    let mut verdicts = [0; 2];
    for _ in 0..600 {
        let address = 0x1000 + 48 * random.below(30) as u64;
        let mut touches = vec![Touch::Region(address..address + 16)];
        if heap.remove(&address).is_none() {
            let before = random.try_pick(heap.keys().copied()).unwrap();
            let next = if random.one_in(3) { vec![0; 8] } else { heap[&before][..8].to_vec() };
            heap.insert(address, [next, (random.below(40) as u64).to_le_bytes().into()].concat());
            heap.get_mut(&before).unwrap()[..8].copy_from_slice(&address.to_le_bytes());
            touches.push(Touch::Bytes(before..before + 8));
        }
        let result = kept.update(&regions(&heap), touches);
        assert_eq!(judge_update(&spec, &regions(&heap), &kept, result), Ok(()));
        verdicts[usize::from(kept.is_clean())] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
    assert_eq!(kept.effort(), Effort { updates: 600, full_checks: 0, rebuilds: 1 });
}

#[test]
fn can_be_sent_to_another_thread() {
    let kept = Checked::new(Style::Rules, 4, 2).kept;
    assert!(std::thread::spawn(move || kept.is_clean()).join().unwrap());
}
