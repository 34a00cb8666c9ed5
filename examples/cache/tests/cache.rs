//! The program, and the cache against a plain model of it.

#[path = "../benches/targets/by_hand.rs"]
mod by_hand;
#[path = "../benches/targets/workload.rs"]
mod workload;

use std::io::Write;
use std::process::{Command, Stdio};

use cache::{Cache, Operations};
use fastrand::Rng;
use repair_runtime::{Error, Grade, Loss, Scope};

use self::workload::{any_key, filled, scatter_faults};

/// The replies to some requests, which follow those that store three entries.
fn replies(requests: &[&str]) -> Vec<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cache"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "put 1 10\nput 2 20\nput 3 30\n{}", requests.join("\n")).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().lines().skip(3).map(String::from).collect()
}

fn sorted<const N: usize>(cache: &Cache<N>) -> Vec<(u64, u64)> {
    let mut entries = Vec::from_iter(cache.entries());
    entries.sort_unstable();
    entries
}

#[test]
fn a_buggy_operation_is_rolled_back() {
    let replies = replies(&["botch 2", "list", "check", "remove 2", "list"]);
    assert!(replies[0].starts_with("error: bucket") && replies[0].contains("does not belong there"), "{replies:?}");
    assert_eq!(replies[1..], ["3=30 2=20 1=10", "clean", "20", "3=30 1=10"]);
}

#[test]
fn after_a_link_is_cut_repair_loses_no_entry() {
    let replies = replies(&["cut 3", "check", "repair", "list", "check"]);
    assert!(replies[1].contains("does not link back") && replies[2].starts_with("repaired"), "{replies:?}");
    assert_eq!(replies[3..], ["3=30 2=20 1=10", "clean"]);
}

#[test]
fn after_a_panic_it_serves_again() {
    let replies = replies(&["panic 2", "get 2", "list"]);
    assert!(replies[0].contains("set aside after try 3: it panicked"), "{replies:?}");
    assert_eq!(replies[1..], ["20", "2=20 3=30 1=10"]);
}

#[test]
fn a_request_that_trips_over_damage_succeeds_after_the_repair() {
    assert_eq!(replies(&["cut 2", "get 2", "list"]), ["ok", "20", "2=20 3=30 1=10"]);
}

#[test]
fn it_behaves_like_a_list_of_the_latest_entries() {
    let (mut store, mut model) = (Cache::<16>::create(cache::setup().unwrap()).unwrap(), Vec::new());
    let mut random = Rng::with_seed(1);
    for step in 0..1500 {
        let (key, mut cache) = (random.u64(..30), store.begin().unwrap());
        let old = model.iter().position(|&(known, _)| known == key).map(|index| model.remove(index));
        let front = match random.u8(..4) {
            0 => cache.fetch(key).map(|value| (key, value)).inspect(|&entry| assert_eq!(Some(entry), old)),
            1 => {
                assert_eq!(cache.remove(key).map(|value| (key, value)), old);
                None
            }
            _ => {
                cache.put(key, step);
                Some((key, step))
            }
        };
        assert!(cache.commit().unwrap().is_clean());
        model = front.into_iter().chain(model).take(15).collect();
        assert_eq!(Vec::from_iter(store.entries()), model);
    }
}

/// This is what makes the benchmark's comparison fair.
#[test]
fn commits_and_the_hand_written_invariant_agree() {
    let (mut random, mut rejected) = (Rng::with_seed(2), 0);
    let mut store = filled::<12>(&mut random);
    for _ in 0..1500 {
        let key = any_key(&store, &mut random);
        let mut cache = store.begin().unwrap();
        cache.put(random.u64(..), 0);
        if random.bool() && cache.len > 4 {
            cache.remove(key);
        }
        let (slot, value, field) = (random.usize(..12), random.u32(..13), random.u8(..8));
        match field {
            0 => cache.set(|it| &it.slot[slot].key, value.into()),
            1 => cache.set(|it| &it.slot[slot].value, value.into()),
            2 => cache.set(|it| &it.len, value.into()),
            _ => cache.set(
                |it| {
                    let cache::Slot { prev, next, chain, used, .. } = &it.slot[slot];
                    [prev, next, chain, used, &it.bucket[slot]][usize::from(field) - 3]
                },
                value,
            ),
        }
        let is_valid = by_hand::is_valid(&cache);
        assert_eq!(cache.commit().is_ok(), is_valid);
        assert!(by_hand::is_valid(&store));
        rejected += usize::from(!is_valid);
    }
    assert!((500..1400).contains(&rejected), "{rejected}");
}

#[test]
fn no_damage_to_links_loses_an_entry() {
    let mut random = Rng::with_seed(3);
    let mut store = filled::<200>(&mut random);
    let entries = sorted(&store);
    for faults in [1, 1, 1, 2, 5, 10, 20, 50, 100, 400, 4000].repeat(3) {
        let order = Vec::from_iter(store.entries());
        scatter_faults(&mut store, faults, &mut random);
        // With many faults, the order of use is a guess.
        store.repair(if faults <= 5 { Loss::Refuse } else { Loss::Allow }).unwrap();
        assert!(by_hand::is_valid(&store));
        assert_eq!(sorted(&store), entries);
        assert!(faults > 1 || store.entries().eq(order));
    }
}

#[test]
fn a_guess_at_the_order_of_use_needs_consent() {
    let mut store = filled::<50>(&mut Rng::with_seed(6));
    for slot in [5, 17, 31] {
        let next = store.slot[slot].next as usize;
        *store.untracked(|it| &it.slot[slot].next) = u32::MAX;
        *store.untracked(|it| &it.slot[next].prev) = u32::MAX;
    }
    assert!(matches!(store.repair(Loss::Refuse), Err(Error::WouldLose(_))));
}

#[test]
fn a_second_entry_for_a_key_goes_only_with_consent() {
    let mut store = filled::<20>(&mut Rng::with_seed(4));
    *store.untracked(|it| &it.slot[3].key) = store.slot[9].key;
    assert!(matches!(store.repair(Loss::Refuse), Err(Error::WouldLose(_))));
    assert_eq!(store.slot[3].key, store.slot[9].key);
    assert_eq!(store.repair(Loss::Allow).unwrap().repair.unwrap().grade(), Grade::Discard);
    assert!(store.len == 18 && by_hand::is_valid(&store));
}

/// The mean number of operations that the check of a commit takes.
fn operations<const N: usize>() -> u64 {
    let mut random = Rng::with_seed(5);
    let mut store = filled::<N>(&mut random);
    let before = store.statistics().operations;
    for step in 0..600 {
        let key = any_key(&store, &mut random);
        let mut cache = store.begin().unwrap();
        match step % 4 {
            0 => drop(cache.fetch(key)),
            1 => drop(cache.remove(key)),
            _ => cache.put(random.u64(..), 0),
        }
        assert_eq!(cache.commit().unwrap().scope, Scope::Incremental);
    }
    (store.statistics().operations - before) / 600
}

#[test]
fn a_commit_takes_as_many_operations_in_a_large_cache_as_in_a_small_one() {
    let (small, large) = (operations::<500>(), operations::<50_000>());
    assert!(small > 0 && 2 * large <= 3 * small, "{small} and {large}");
}
