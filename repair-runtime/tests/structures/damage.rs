//! What the containers keep for themselves is damaged, and every entry comes back without consent.

use std::mem::offset_of;
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use repair_runtime::collections::{BTreeMap, Bool, Element, Enum, HashMap, String, Vec};
use repair_runtime::{Error, Loss, Setup, Store, stored};

use crate::{cases, store};

const ROOM: usize = 128;

#[stored]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Buy,
    Sell,
    Both,
}

#[stored]
#[derive(Debug)]
struct Order {
    side: Enum<Side>,
    is_open: Bool,
    owner: String<11>,
}

#[stored]
#[derive(Debug)]
struct Book {
    orders: HashMap<u64, Order, ROOM>,
    levels: BTreeMap<i64, u64, ROOM>,
    log: Vec<u64, ROOM>,
}

fn book() -> Store<Book> {
    let mut store = store::<Book>();
    let fill = |book: &mut Book| {
        for id in 0..100 {
            let (side, owner) =
                ([Side::Buy, Side::Sell, Side::Both][id as usize % 3], &"zoë müller"[id as usize % 2..]);
            book.orders.insert(
                id * id,
                Order { side: side.into(), is_open: (id % 2 == 0).into(), owner: owner[..owner.len() - 1].into() },
            );
            book.levels.insert(id as i64 * 37 % 101 - 50, id);
            book.log.push(id % 3);
        }
    };
    store.update(fill).unwrap();
    store
}

/// Of each container: its head, its index and its check.
fn parts() -> [[Range<usize>; 3]; 3] {
    let of = |start: usize, size: usize, entry: usize| {
        [start..start + 8, start + 8 + ROOM * entry..start + size - 8, start + size - 8..start + size]
    };
    [
        of(offset_of!(Book, orders), size_of::<HashMap<u64, Order, ROOM>>(), 8 + size_of::<Order>()),
        of(offset_of!(Book, levels), size_of::<BTreeMap<i64, u64, ROOM>>(), 16),
        of(offset_of!(Book, log), size_of::<Vec<u64, ROOM>>(), 8),
    ]
}

fn harm<T: Element>(store: &mut Store<T>, at: usize, change: impl FnOnce(u8) -> u8) {
    let byte = &mut store.state().untracked(at as u64, 1).unwrap()[0];
    *byte = change(*byte);
}

#[track_caller]
fn comes_back(store: &mut Store<Book>, healthy: &str) {
    store.repair(Loss::Refuse).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(format!("{:?}", **store), healthy);
    assert!(store.orders.keys().all(|key| store.orders.contains_key(key)));
    assert!(store.levels.keys().all(|key| store.levels.contains_key(key)));
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn any_damage_to_indexes_and_to_one_end_of_each_container() {
    let store = std::cell::RefCell::new(book());
    let healthy = format!("{:?}", **store.borrow());
    let writes =
        vec((0..3_usize, any::<bool>(), any::<Index>(), 1..200_usize, prop_oneof![Just(0), any::<u8>()]), 1..12);
    proptest!(cases(60), |(writes in writes, at_heads: [bool; 3])| {
        let store = &mut *store.borrow_mut();
        for (container, is_at_end, place, len, value) in writes {
            let [head, index, check] = parts()[container].clone();
            let part = if !is_at_end && !index.is_empty() { index } else if at_heads[container] { head } else { check };
            (part.start + place.index(part.len())..part.end).take(len).for_each(|at| harm(store, at, |_| value));
        }
        comes_back(store, &healthy);
    });
}

#[test]
fn any_bit_of_an_enum_a_bool_or_the_length_of_a_string() {
    let mut store = book();
    let (healthy, bytes) = (format!("{:?}", *store), store.arena().to_vec());
    let order = 8 + 8 * ROOM + 5 * size_of::<Order>();
    let text = order + offset_of!(Order, owner) + 8;
    for at in (order..order + size_of::<Order>()).filter(|at| !(text..text + 11).contains(at)) {
        for bit in [at % 8, 7 - at % 8] {
            harm(&mut store, at, |byte| byte ^ 1 << bit);
            comes_back(&mut store, &healthy);
            assert!(store.arena() == bytes, "bit {bit} of byte {}", at - order);
        }
    }
}

#[track_caller]
fn needs_consent<T: Element>(store: &mut Store<T>) {
    let refusal = store.repair(Loss::Refuse).map(drop);
    assert!(matches!(refusal, Err(Error::WouldLose(_))), "{refusal:?}");
    store.repair(Loss::Allow).unwrap();
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn a_length_that_is_lost_at_both_ends_is_a_guess() {
    let mut store = book();
    let [head, _, check] = parts()[1].clone();
    head.chain(check).for_each(|at| harm(&mut store, at, |_| 0xA5));
    needs_consent(&mut store);
    assert_eq!(store.levels.iter().count(), 100);
}

#[test]
fn of_two_entries_with_one_key_one_is_given_up() {
    fn twins<T: Element + Extend<(u64, u64)>>() -> Store<T> {
        let mut store = store::<T>();
        store.update(|map| map.extend((1..=20).map(|key| (key, key + 100)))).unwrap();
        harm(&mut store, 8 + 8 * 4, |_| 9);
        needs_consent(&mut store);
        store
    }
    let (hashed, ordered) = (twins::<HashMap<u64, u64, 32>>(), twins::<BTreeMap<u64, u64, 32>>());
    assert_eq!((hashed.len(), ordered.len()), (19, 19));
    assert!(
        (1..=20).filter(|key| ![5, 9].contains(key)).all(|key| hashed[&key] == key + 100 && ordered[&key] == key + 100)
    );
}

#[test]
fn a_string_passes_exactly_if_it_is_utf8() {
    let store = std::cell::RefCell::new(store::<String<5>>());
    let bytes = [b'a', 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5];
    let piece = prop_oneof![
        proptest::sample::select(bytes.to_vec()).prop_map(|it| vec![it]),
        ".".prop_map(|it| it.into_bytes())
    ];
    proptest!(cases(300), |(pieces in vec(piece, 1..5))| {
        let (store, mut text) = (&mut *store.borrow_mut(), pieces.concat());
        text.truncate(5);
        store.update(|it| *it = "12345"[..text.len()].into()).unwrap();
        text.iter().enumerate().for_each(|(at, &byte)| harm(store, 8 + at, |_| byte));
        prop_assert_eq!(store.check().unwrap().is_clean(), str::from_utf8(&text).is_ok());
        prop_assert!(text.starts_with(store.as_bytes()));
        store.repair(Loss::Allow).unwrap();
        prop_assert_eq!(store.len(), text.len());
    });
}

#[test]
fn a_later_layout_is_left_alone() {
    let mut bytes = store::<Vec<u8, 4>>().arena().to_vec();
    bytes[12..].copy_from_slice(&(1_u64 << 32).wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes());
    let error = Store::<Vec<u8, 4>>::from_bytes(Setup::of::<Vec<u8, 4>>("").unwrap(), &bytes).err().unwrap();
    assert!(error.to_string().contains("in version 1 of the layout"), "{error}");
}

#[test]
fn a_request_that_meets_a_looping_index_is_served_after_a_repair() {
    let mut store = book();
    let [_, index, _] = parts()[1].clone();
    index.for_each(|at| harm(&mut store, at, |_| u8::from(at % 4 == 0)));
    assert_eq!(store.serve(|book| Ok::<_, Error>(book.levels.get(&-13).copied())).unwrap(), Some(1));
}
