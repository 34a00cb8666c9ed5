//! Each container does what the standard one does. Every step passes its commit, and can be rolled back.

use std::collections as standard;
use std::fmt::Debug;
use std::ops::Bound;

use proptest::collection::vec;
use proptest::prelude::*;
use repair_runtime::collections::{BTreeMap, Element, HashMap, String, Vec};

use crate::{cases, store};

/// What to do, two numbers for it, and whether it is kept.
type Step = (u8, u8, u8, bool);

fn steps() -> impl Strategy<Value = std::vec::Vec<Step>> {
    vec((0..100_u8, any::<u8>(), any::<u8>(), proptest::bool::weighted(0.9)), 0..300)
}

/// Each closure does a step, and says what came of it and what the container then holds.
fn compare<T: Element, S: Clone + Default, R: PartialEq + Debug>(
    steps: &[Step],
    ours: impl Fn(&mut T, Step) -> R,
    theirs: impl Fn(&mut S, Step) -> R,
) {
    let (mut store, mut model) = (store::<T>(), S::default());
    for &step in steps {
        let (before, mut next) = (store.arena().to_vec(), model.clone());
        let mut transaction = store.begin().unwrap();
        assert_eq!(transaction.update(|it| ours(it, step)), theirs(&mut next, step), "{step:?}");
        if step.3 {
            transaction.commit().unwrap();
            model = next;
        } else {
            transaction.rollback();
            assert!(store.arena() == before, "{step:?} was not taken back");
        }
    }
    assert!(store.check().unwrap().is_clean());
}

/// The same text for both sides, since only the types may differ.
macro_rules! both {
    ($steps:expr, $ours:ty, $theirs:ty, |$it:ident, $step:pat_param| $body:expr) => {
        compare($steps, |$it: &mut $ours, $step| $body, |$it: &mut $theirs, $step| $body)
    };
}

macro_rules! said {
    ($value:expr) => {
        format!("{:?}", $value)
    };
}

macro_rules! map_step {
    ($map:ident, $action:expr, $key:expr, $query:expr, $value:expr) => {
        match $action {
            0..45 => said!($map.insert($key, $value)),
            45..65 => said!($map.remove($query)),
            65..72 => said!($map.entry($key).and_modify(|it| *it += 1).or_insert($value)),
            72..78 => said!($map.get_mut($query).map(|it| std::mem::replace(it, $value))),
            78..80 => said!($map.values_mut().map(|it| *it ^= $value).count()),
            80 => said!($map.retain(|_, it| *it % 4 != $value % 4)),
            81 if $value % 4 == 0 => said!($map.clear()),
            _ => said!(($map.get_key_value($query), $map.contains_key($query), $map.len())),
        }
    };
}

fn word(number: u8) -> std::string::String {
    format!("{}{}", ["", "é", "ab", "𝄞"][usize::from(number % 4)], number / 4 % 24)
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn a_vector(steps in steps()) {
        both!(&steps, Vec<u64, 1200>, std::vec::Vec<u64>, |it, (action, a, b, _)| {
            let (value, at, other) = (u64::from(b), usize::from(a) % it.len().max(1), usize::from(b) % it.len().max(1));
            let answer = match action {
                0..30 => said!(it.push(value)),
                30..40 => said!(it.insert(at, value)),
                40..45 => said!(it.extend_from_slice(&[value, 0, 7])),
                45..55 => said!(it.pop()),
                55..60 => said!(it.get_mut(usize::from(a)).map(|it| *it += 1)),
                _ if it.is_empty() => said!(it.last_mut()),
                60..68 => said!(it.remove(at)),
                68..76 => said!(it.swap_remove(at)),
                76..84 => said!(it[at] = value),
                84..90 => said!(it.swap(at, other)),
                90..92 => said!(it[at..].reverse()),
                92..94 => said!(it.sort()),
                94..96 => said!(it.retain(|&it| it % 5 != value % 5)),
                96..98 => said!(it.drain(at.min(other)..at.max(other)).collect::<std::vec::Vec<_>>()),
                _ => said!(it.resize(at + 3, value)),
            };
            (answer, said!(it))
        });
    }

    #[test]
    fn a_string(steps in steps()) {
        both!(&steps, String<5000>, std::string::String, |it, (action, a, b, _)| {
            let at = it.floor_char_boundary(usize::from(a) % (it.len() + 1));
            let answer = match action {
                0..25 => said!(it.push_str(&word(b))),
                25..40 => said!(it.push(['\0', '\u{80}', '\u{800}', '\u{D7FF}', '\u{10FFFF}'][usize::from(b % 5)])),
                40..55 => said!(it.insert_str(at, &word(b))),
                55..75 => said!(it.pop()),
                75..97 if at < it.len() => said!(it.remove(at)),
                _ => said!(it.truncate(at)),
            };
            (answer, it.to_string())
        });
    }

    #[test]
    fn a_hash_map(steps in steps()) {
        both!(&steps, HashMap<u64, u64, 160>, standard::HashMap<u64, u64>, |it, (action, a, b, _)| {
            let key = u64::from(a % 128);
            (map_step!(it, action, key, &key, u64::from(b)), said!(standard::BTreeMap::from_iter(it.iter())))
        });
    }

    #[test]
    fn a_hash_map_of_strings(steps in steps()) {
        both!(&steps, HashMap<String<8>, u32, 96>, standard::HashMap<std::string::String, u32>, |it, (action, a, b, _)| {
            let answer = map_step!(it, action, word(a).as_str().into(), word(a).as_str(), u32::from(b));
            (answer, said!(standard::BTreeMap::from_iter(it.iter())))
        });
    }

    #[test]
    fn an_ordered_map(steps in steps()) {
        both!(&steps, BTreeMap<u64, u64, 256>, standard::BTreeMap<u64, u64>, |it, (action, a, b, _)| {
            let (key, end) = (u64::from(a.min(b)) << 56, u64::from(a.max(b)) << 56);
            let answer = match action {
                82..85 => said!(it.pop_first()),
                85..88 => said!(it.pop_last()),
                88..91 => said!(it.range(key..end).collect::<std::vec::Vec<_>>()),
                91..94 => said!(it.range((Bound::Excluded(key), Bound::Included(end))).rev().collect::<std::vec::Vec<_>>()),
                94..96 => said!((it.range(..key).next_back(), it.range(key..).next(), it.first_key_value())),
                _ => map_step!(it, action, key, &key, u64::from(b)),
            };
            (answer, said!(it))
        });
    }

    #[test]
    fn an_ordered_map_of_strings(steps in steps()) {
        both!(&steps, BTreeMap<String<8>, u32, 96>, standard::BTreeMap<std::string::String, u32>, |it, (action, a, b, _)| {
            (map_step!(it, action, word(a).as_str().into(), word(a).as_str(), u32::from(b)), said!(it))
        });
    }

    #[test]
    fn containers_in_containers(steps in steps()) {
        type Theirs = standard::BTreeMap<i8, standard::HashMap<u8, std::vec::Vec<u8>>>;
        both!(&steps, BTreeMap<i8, HashMap<u8, Vec<u8, 300>, 4>, 8>, Theirs, |it, (action, a, b, _)| {
            let (outer, inner) = ((a % 8) as i8 - 4, b % 4);
            let answer = match action {
                0..80 => said!(it.entry(outer).or_default().entry(inner).or_default().push(a)),
                80..95 => said!(it.get_mut(&outer).and_then(|it| it.remove(&inner))),
                _ => said!(it.remove(&outer).map(|it| it.len())),
            };
            (answer, said!(it.get(&outer).map(standard::BTreeMap::from_iter)))
        });
    }
}
