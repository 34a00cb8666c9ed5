//! The containers beside the standard collections: `cargo bench -p repair-runtime --bench collections`.

use std::collections as standard;
use std::hint::black_box;
use std::time::Instant;

use repair_runtime::collections::{BTreeMap, Element, HashMap, Vec};
use repair_runtime::{Loss, Setup, Store};

const ENTRIES: u64 = 1_000_000;
const ROOM: usize = 1 << 20;
const STEPS: u64 = 100_000;

/// Different numbers give different keys, in no order.
fn key(number: u64) -> u64 {
    number.wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

fn nanoseconds(count: u64, step: impl FnMut(u64)) -> f64 {
    let start = Instant::now();
    (0..count).for_each(step);
    start.elapsed().as_secs_f64() * 1e9 / count as f64
}

/// How a collection takes entry `n`, looks it up, and gives up an old entry for it.
struct Work<T> {
    add: fn(&mut T, u64),
    read: fn(&T, u64) -> u64,
    change: fn(&mut T, u64),
}

macro_rules! map {
    ($type:ty) => {
        Work::<$type> {
            add: |map, n| _ = map.insert(key(n), n),
            read: |map, n| map[&key(n)],
            change: |map, n| _ = (map.remove(&key(n - ENTRIES)), map.insert(key(n), n)),
        }
    };
}

macro_rules! vector {
    ($type:ty) => {
        Work::<$type> {
            add: |items, n| items.push(n),
            read: |items, n| items[n as usize],
            change: |items, n| _ = (items.swap_remove((key(n) % ENTRIES) as usize), items.push(n)),
        }
    };
}

fn reading<T>(it: &T, work: &Work<T>) -> f64 {
    nanoseconds(STEPS, |n| _ = black_box((work.read)(it, key(n) % ENTRIES)))
}

fn compare<T: Element, S: Default>(name: &str, ours: &Work<T>, theirs: &Work<S>) {
    let mut plain = S::default();
    (0..ENTRIES).for_each(|n| (theirs.add)(&mut plain, n));
    let plain_read = reading(&plain, theirs);
    let plain_change = nanoseconds(STEPS, |n| (theirs.change)(&mut plain, ENTRIES + n));

    let mut store = Store::<T>::new(Setup::of::<T>("").unwrap(), |_| Ok(())).unwrap();
    store.update(|it| (0..ENTRIES).for_each(|n| (ours.add)(it, n))).unwrap();
    let read = reading(&*store, ours);
    // The first commits after a large one look at everything.
    (0..10).for_each(|n| store.update(|it| (ours.change)(it, ENTRIES + n)).unwrap());
    let change = nanoseconds(STEPS, |n| store.update(|it| (ours.change)(it, ENTRIES + 10 + n)).unwrap());
    let kept = store.statistics().kept_bytes as u64 / ENTRIES;
    let check = nanoseconds(1, |_| assert!(store.check().unwrap().is_clean())) / 1e6;

    // The length, and for a map some of its index, which is then built again.
    let len = size_of::<T>() as u64;
    store.state().untracked(4, 4).unwrap().fill(0xFF);
    store.state().untracked(len * 3 / 4, if size_of::<T>() > 16 * ROOM { 64 } else { 0 }).unwrap().fill(0xFF);
    store.policies().deadline = None;
    let repair = nanoseconds(1, |_| assert!(store.repair(Loss::Refuse).unwrap().repair.is_some())) / 1e6;
    println!(
        "{name:9}{plain_read:9.0} ns{read:9.0} ns{plain_change:9.0} ns{change:9.0} ns{check:9.0} ms{repair:9.0} ms{:8} +{kept:4}",
        len / ROOM as u64
    );
}

fn main() {
    println!("{ENTRIES} entries of u64. A change removes one and adds one; ours is a checked commit.");
    println!("             std read    our read  std change  our change  full check      repair  bytes + kept");
    compare("Vec", &vector!(Vec<u64, ROOM>), &vector!(std::vec::Vec<u64>));
    compare("HashMap", &map!(HashMap<u64, u64, ROOM>), &map!(standard::HashMap<u64, u64>));
    compare("BTreeMap", &map!(BTreeMap<u64, u64, ROOM>), &map!(standard::BTreeMap<u64, u64>));
}
