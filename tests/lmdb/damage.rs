//! Flipped bits, and pages that are gone.

use std::collections::HashSet;

use crate::database::Database;
use crate::fields::{Fields, PAGE};
use crate::programs::run;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// Flips one bit at a time, in each kind of field in turn. Half of the flips are among the low 10 bits, where the wrong
/// value is most often a plausible one. Gives how many a plain fix undid, and how many one with consent.
fn flip(seed: u64, flips: usize, is_wanted: fn(&str) -> bool) -> [usize; 2] {
    let (database, mut random) = (Database::new(&format!("{seed} 1500 13")), fastrand::Rng::with_seed(seed));
    let (healthy, keys) = (database.bytes(), database.dump());
    let kinds = Vec::from_iter(Fields::of(&healthy).by_name.into_iter().filter(|(name, _)| is_wanted(name)));
    let (mut unharmed, mut kept) = (0, [0; 2]);
    for (name, places) in kinds.iter().cycle().take(flips) {
        let (field, mut bytes) = (random.choice(places).unwrap(), healthy.clone());
        let bit = if random.bool() { random.usize(..10) } else { random.usize(..8 * field.len()) };
        bytes[field.start + bit / 8] ^= 1 << (bit % 8);
        database.set(&bytes);
        unharmed += usize::from(database.dump() == keys);
        let needs_consent = database.repair("fix db").code == 4;
        let text = if needs_consent { database.expect("fix db -y", 1) } else { String::new() };
        let is_whole = database.bytes() == healthy || database.dump() == keys;
        assert!(is_whole || needs_consent, "bit {bit} of {name} at {field:?} has cost keys without consent");
        if database.bytes() != healthy {
            database.assert_healthy();
        }
        if needs_consent {
            println!("bit {bit} of {name} at {field:?}, whole: {is_whole}\n{text}");
        }
        kept[usize::from(needs_consent)] += usize::from(is_whole);
    }
    let [plain, consented] = kept;
    println!(
        "Of {flips} flips, mdb_dump gives every key and value after {unharmed} without a fix, after {plain} with one,"
    );
    println!("and after {consented} more with consent.");
    kept
}

#[test]
fn flipped_bits_in_pointers_and_page_headers_cost_no_key() {
    let flips = setting("LMDB_FLIPS", 60) as usize;
    let [plain, _] = flip(setting("LMDB_SEED", 1), flips, |name| !name.starts_with("other"));
    assert!(100 * plain >= 95 * flips);
}

#[test]
fn nor_do_those_in_totals_and_flags() {
    assert_eq!(flip(2, 24, |name| name.starts_with("other")).iter().sum::<usize>(), 24);
}

/// The pointer then leads to a page that is sound, and has no other owner.
#[test]
fn a_pointer_to_a_page_below_its_own_is_put_back() {
    let database = Database::new("3 1500 13");
    let healthy = database.bytes();
    let fields = Fields::of(&healthy);
    let roots = &fields.by_name["root"];
    let deep = roots.iter().find(|root| fields.number(root.start - 34, 2) > 2).unwrap();
    let below = fields.by_name["child"].iter().find(|child| child.start / PAGE == fields.number(deep.start, 8));
    for (pointer, other) in [(fields.meta + 128, deep.start), (deep.start, below.unwrap().start)] {
        let mut bytes = healthy.clone();
        bytes.copy_within(other..other + 6, pointer);
        database.set(&bytes);
        database.expect("fix db", 1);
        assert!(database.bytes() == healthy);
    }
}

#[test]
fn children_that_have_changed_places_are_an_error_under_any_comparison() {
    let database = Database::new("3 1500 3");
    let mut bytes = database.bytes();
    let children = Fields::of(&bytes).by_name["child"].clone();
    let pair =
        children.windows(3).rfind(|three| three.iter().all(|it| it.start / PAGE == three[0].start / PAGE)).unwrap();
    (0..6).for_each(|k| bytes.swap(pair[1].start + k, pair[2].start + k));
    database.set(&bytes);
    assert!(database.expect("check db", 4).contains("out of order"));
}

#[test]
fn a_page_that_is_gone_costs_only_its_keys_and_needs_consent() {
    let database = Database::new("4 1500 13");
    let (healthy, keys) = (database.bytes(), database.dump().unwrap());
    let (fields, lines) = (Fields::of(&healthy), HashSet::<_>::from_iter(keys.lines()));
    let last = |name: &str, flags| {
        let mut starts = fields.by_name[name].iter().map(|number| number.start);
        starts.rfind(|start| fields.number(start + 10, 2) == flags).unwrap()
    };
    let (branch, leaf, run) = (last("page number", 1), last("page number", 2), last("run number", 4));
    for (wiped, most) in [(branch..branch + PAGE, 0), (leaf..leaf + PAGE, 300), (run..run + PAGE, 1)] {
        let mut bytes = healthy.clone();
        bytes[wiped].fill(0);
        database.set(&bytes);
        database.expect("fix db", 4);
        assert!(database.bytes() == bytes);
        database.expect("fix db -y", 1);
        let left = database.dump().unwrap();
        assert!(left.lines().all(|line| lines.contains(line)));
        assert!(keys.lines().count() - left.lines().count() <= 2 * most);
        database.assert_usable();
    }
}

#[test]
fn the_free_list_is_made_again() {
    let database = Database::new("9 1500 13");
    let (healthy, keys) = (database.bytes(), database.dump());
    let fields = Fields::of(&healthy);
    let (root, entry) = (fields.number(fields.meta + 80, 8) * PAGE, fields.by_name["free entry"][9].clone());
    for (wiped, byte) in [(root..root + PAGE, 0), (root + PAGE - 100..root + PAGE, 0xA5), (entry, 0x55)] {
        let mut bytes = healthy.clone();
        bytes[wiped].fill(byte);
        database.set(&bytes);
        database.expect("fix db", 1);
        assert!(database.dump() == keys);
        database.assert_usable();
    }
}

#[test]
fn a_meta_page_that_is_gone_costs_at_most_a_transaction() {
    let database = Database::new("6 300 7");
    let (healthy, keys) = (database.bytes(), database.dump());
    for start in [0, PAGE] {
        let mut bytes = healthy.clone();
        bytes[start..start + PAGE].fill(0);
        database.set(&bytes);
        database.expect("fix db", 4);
        database.expect("fix db -y", 1);
        assert_eq!(database.dump() == keys, start != Fields::of(&healthy).meta);
        database.assert_usable();
    }
}

#[test]
fn a_file_that_is_cut_short_is_never_clean() {
    let database = Database::new("8 300 1");
    let healthy = database.bytes();
    for len in [100, PAGE, 2 * PAGE, healthy.len() / 2, healthy.len() - 1] {
        database.set(&healthy[..len]);
        assert!([4, 8].contains(&database.repair("check db").code), "{len}");
        if database.repair("fix db -y").code == 1 {
            assert_eq!(run(database.folder(), "mdb_stat", &["-na", "db"]).code, 0, "{len}");
        }
    }
}

#[test]
fn a_map_size_that_cannot_be_mapped_is_put_back() {
    let database = Database::new("6 300 7");
    let healthy = database.bytes();
    for byte in [37, 38, 39] {
        let mut bytes = healthy.clone();
        bytes[Fields::of(&healthy).meta + byte] ^= 0x80;
        database.set(&bytes);
        database.expect("fix db", 1);
        assert!(database.bytes() == healthy);
    }
}

#[test]
fn a_root_that_loses_one_of_its_two_leaves_gives_way_to_the_other() {
    let database = Database::new("4 300 13");
    let (healthy, keys) = (database.bytes(), database.dump().unwrap());
    let (fields, lines) = (Fields::of(&healthy), HashSet::<_>::from_iter(keys.lines()));
    let roots = fields.by_name["root"].iter().filter_map(|root| fields.number(root.start, 8).checked_mul(PAGE));
    let forks = Vec::from_iter(roots.filter(|&at| (fields.number(at + 10, 2), fields.number(at + 12, 2)) == (1, 20)));
    assert!(!forks.is_empty());
    for (&fork, pointer) in forks.iter().zip([16, 18, 16, 18]) {
        let (mut bytes, leaf) = (healthy.clone(), PAGE * fields.number(fork + fields.number(fork + pointer, 2), 6));
        bytes[leaf..leaf + PAGE].fill(0);
        database.set(&bytes);
        database.expect("fix db -y", 1);
        assert!(database.dump().unwrap().lines().all(|line| lines.contains(line)));
        database.assert_usable();
    }
}
