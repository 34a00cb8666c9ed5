//! Writes through `&mut` are tracked, whatever the program does with it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use repair_runtime::collections::{BTreeMap, Full, HashMap, String, Vec, spec_text};
use repair_runtime::{Error, Scope, Setup, Sharing, Spec, Store, stored};

use crate::store;

#[stored]
struct Shop {
    sold: u64,
    stock: HashMap<u64, u64, 20_000>,
    queues: [Vec<u64, 1000>; 2],
    prices: BTreeMap<u64, u64, 20_000>,
    name: String<16>,
}

impl Shop {
    fn sell(&mut self, item: u64) {
        self.sold += 1;
        *self.stock.entry(item).or_default() += 1;
        self.prices.insert(item, self.sold);
        self.queues[0].truncate(10);
        self.queues[0].push(item);
        self.name = "open".into();
    }
}

#[test]
fn a_commit_costs_what_was_changed() {
    let mut store = store::<Shop>();
    store.update(|shop| (0..10_000).for_each(|item| shop.sell(item * 7919 % 10_007))).unwrap();
    store.update(|shop| shop.sell(1)).unwrap();
    let (before, mut written) = (store.statistics().operations, 0);
    for item in 0..100 {
        let mut shop = store.begin().unwrap();
        shop.update(|shop| {
            shop.sell(20_000 + item * 37 % 100);
            shop.stock.remove(&(item * 31));
            shop.prices.remove(&(item * 31));
        });
        written += shop.state().written().map(|bytes| bytes.len()).sum::<usize>();
        assert_eq!(shop.commit().unwrap().scope, Scope::Incremental);
    }
    let rows = store.statistics().operations - before;
    assert!(written < 100 * 400 && rows < 100 * 1000, "{written} bytes, {rows} rows");
}

#[test]
fn a_broken_constraint_or_a_panic_takes_everything_back() {
    let setup = Setup::of::<Shop>("constraint few: STATE.stock.len <= 2;").unwrap();
    let mut store = Store::<Shop>::new(setup, |_| Ok(())).unwrap();
    store.update(|shop| shop.sell(1)).unwrap();
    let before = store.arena().to_vec();
    assert!(matches!(store.update(|shop| (2..4).for_each(|item| shop.sell(item))), Err(Error::Violated(_))));
    let overflow = |shop: &mut Shop| shop.queues[1].extend(0..2000);
    assert!(catch_unwind(AssertUnwindSafe(|| store.update(overflow))).is_err());
    assert!(store.arena() == before);
}

#[test]
fn large_containers_can_be_swapped() {
    let mut store = store::<Shop>();
    store.update(|shop| shop.queues[0].extend([1, 2, 3])).unwrap();
    let before = store.arena().to_vec();
    let swap = |shop: &mut Shop| {
        shop.queues[0][1] = 9;
        shop.queues.swap(0, 1);
        shop.queues[0].push(4);
        shop.queues[1].pop();
    };
    store.begin().unwrap().update(swap);
    assert!(store.arena() == before);
    store.update(swap).unwrap();
    assert_eq!([store.queues[0].as_slice(), &store.queues[1]], [&[4][..], &[1, 9]]);
}

#[test]
fn another_thread_may_write_to_elements_but_not_to_the_container() {
    let mut store = store::<Shop>();
    store.update(|shop| shop.queues[0].extend([3, 1, 2])).unwrap();
    let before = store.arena().to_vec();
    store.begin().unwrap().update(|shop| {
        let elements = &mut shop.queues[0][..];
        std::thread::scope(|scope| scope.spawn(|| elements.sort_unstable()).join().unwrap());
        assert!(std::thread::scope(|scope| scope.spawn(|| shop.queues[0].push(4)).join()).is_err());
    });
    assert!(store.arena() == before);
}

#[test]
fn an_update_can_run_inside_that_of_another_store() {
    let (mut outer, mut inner) = (store::<Vec<u64, 1000>>(), store::<Vec<u64, 1000>>());
    outer.begin().unwrap().update(|a| inner.update(|b| [a, b].map(|it| it.push(1))).unwrap());
    assert_eq!((outer.len(), inner.len()), (0, 1));
}

#[test]
fn a_full_container_gives_back_what_has_no_room() {
    let (mut map, mut list) = (HashMap::<u8, u8, 1>::from_iter([(1, 2)]), Vec::<u8, 1>::from_iter([1]));
    assert_eq!((map.insert_within_capacity(1, 3), map.insert_within_capacity(2, 4)), (Ok(Some(2)), Err(Full((2, 4)))));
    assert_eq!((list.try_push(2), "long".parse::<String<3>>()), (Err(Full(2)), Err(Full(()))));
}

#[test]
fn a_saved_state_opens_again_and_its_spec_stands_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, setup) = (folder.path().join("shop"), || Setup::of::<Shop>("").unwrap());
    let mut store = Store::<Shop>::open_or_create(setup(), &path, Sharing::Exclusive, |_| Ok(())).unwrap();
    (0..3).for_each(|item| store.update(|shop| shop.sell(item)).unwrap());
    drop(store);
    let store = Store::<Shop>::open(setup(), &path, Sharing::Exclusive).unwrap();
    assert!(store.opening().repair.is_none() && store.name == "open" && store.prices.values().eq(&[1, 2, 3]));

    let (spec, mut bytes) = (Spec::compile("shop.dsl", &spec_text::<Shop>()).unwrap(), std::fs::read(&path).unwrap());
    assert!(spec.check(&bytes).unwrap().is_clean());
    bytes[12] += 1;
    assert_eq!(spec.check(&bytes).unwrap().findings[0].constraint, "stock::length");
}
