//! A doubly linked list of separate allocations, with real pointers.

use std::collections::HashSet;

use fastrand::Rng;
use repair_runtime::{Error, Grade, Layout, Loss, Policy, Ptr, Scope, Store, Transaction};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::bank::setup_of;

/// It spells out no repair.
const SPEC: &str = r#"
    struct Node { next: ptr(Node), prev: ptr(Node), key: u64le }
    struct Label { text: u64le, len: u64le, _room: u64le }
    struct List { first: ptr(Node), label: ptr(Label) }
    root L: List @ 0;
    heap nodes: Node;
    heap labels: Label;

    set listed: Node;
    rule for defined(Node @ L.first) => (Node @ L.first) in listed;
    rule for n in listed, defined(Node @ n.next) => (Node @ n.next) in listed;

    asset "node {n.key}": for n in nodes => size 8 named (n.key);
    constraint forward: for n in nodes, n.next != 0 => n.next.prev == address(n);
    constraint backward: for n in nodes => if n.prev == 0 { L.first == address(n) } else { n.prev.next == address(n) };
    constraint start: for n in nodes => n.prev == 0 or L.first != address(n);
    constraint kept: for n in nodes => n in listed;
    constraint text: for l in labels => defined(bytes[l.len] @ l.text);"#;

#[derive(Clone, Copy, Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Node {
    next: Ptr<Node>,
    prev: Ptr<Node>,
    key: u64,
}

/// As large as a node, so that only its type tells them apart.
#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Label {
    text: Ptr<[u8]>,
    len: u64,
    room: u64,
}

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct List {
    first: Ptr<Node>,
    label: Ptr<Label>,
}

fn push(list: &mut Transaction<List>, key: u64) -> Result<Ptr<Node>, Error> {
    let next = list.first;
    let node = list.allocate(&Node { next, prev: Ptr::NULL, key })?;
    if !next.is_null() {
        list.get_mut(next)?.prev = node;
    }
    list.set(|it| &it.first, node);
    Ok(node)
}

fn unlink(list: &mut Transaction<List>, node: Ptr<Node>) -> Result<(), Error> {
    let Node { next, prev, .. } = *list.get(node)?;
    match prev.is_null() {
        true => list.set(|it| &it.first, next),
        false => list.get_mut(prev)?.next = next,
    }
    if !next.is_null() {
        list.get_mut(next)?.prev = prev;
    }
    Ok(())
}

fn list_of(len: u64) -> Store<List> {
    let fill = |list: &mut Transaction<List>| {
        let text = list.allocate(&b"a list"[..])?;
        let label = list.allocate(&Label { text, len: 6, room: 0 })?;
        list.set(|it| &it.label, label);
        (0..len).rev().try_for_each(|key| push(list, key).map(drop))
    };
    Store::new(setup_of(SPEC).record::<Node>().record::<Label>(), fill).unwrap()
}

fn nodes(store: &Store<List>) -> Vec<Ptr<Node>> {
    let all = std::iter::successors(Some(store.first), |&node| Some(store.get(node).ok()?.next));
    all.take_while(|node| !node.is_null()).collect()
}

fn keys(store: &Store<List>) -> Vec<u64> {
    nodes(store).into_iter().map(|node| store.get(node).unwrap().key).collect()
}

/// Addresses that a pointer to a node may not have.
fn bad_addresses(store: &mut Store<List>) -> Vec<u64> {
    let mut list = store.begin().unwrap();
    let freed = push(&mut list, 99).unwrap().address();
    list.rollback();
    let (node, text) = (store.first.address(), store.get(store.label).unwrap().text.address());
    let stack = (&raw const node).addr() as u64;
    vec![
        freed,
        node + 1,
        node + 8,
        store.label.address(),
        text,
        stack,
        1,
        8,
        1 << 56,
        1 << 59,
        1 << 60,
        1 << 63,
        u64::MAX,
    ]
}

#[test]
fn a_bad_pointer_is_a_violation() {
    let mut store = list_of(5);
    let last = nodes(&store)[4];
    for address in bad_addresses(&mut store) {
        assert!(matches!(store.get(Ptr::<Node>::at(address)), Err(Error::BadPointer(_))));
        let mut list = store.begin().unwrap();
        list.get_mut(last).unwrap().next = Ptr::at(address);
        let Err(Error::Violated(verdict)) = list.commit() else { panic!("{address:#x} passes") };
        let expected = format!("nodes.next points to 0x{address:X}, where there is no Node [nodes.next:pointer]");
        assert!(verdict.to_string().starts_with(&expected), "{verdict}");
    }
}

#[test]
fn freeing_what_is_still_linked_is_rolled_back() {
    let mut store = list_of(5);
    let middle = nodes(&store)[2];
    let mut list = store.begin().unwrap();
    list.free(middle).unwrap();
    assert!(list.get(middle).is_err() && list.free(middle).is_err());
    assert!(matches!(list.commit(), Err(Error::Violated(_))));
    assert_eq!(keys(&store), [0, 1, 2, 3, 4]);
}

#[test]
fn a_leak_and_a_read_past_an_allocation_are_violations() {
    let mut store = list_of(5);
    let (middle, label) = (nodes(&store)[2], store.label);
    let mut list = store.begin().unwrap();
    unlink(&mut list, middle).unwrap();
    assert!(list.commit().is_err());

    let mut list = store.begin().unwrap();
    list.get_mut(label).unwrap().len = 7;
    assert!(list.commit().unwrap_err().to_string().ends_with("[text]"));
}

#[test]
fn after_any_one_link_is_cut_repair_loses_no_node() {
    let mut store = list_of(6);
    let all = nodes(&store);
    for address in [0, 1 << 40, store.label.address()].into_iter().chain(all.iter().map(|node| node.address())) {
        for link in 0..=2 * all.len() {
            let pointer = match all.get(link / 2) {
                Some(&node) if link % 2 == 0 => &mut store.untracked_at(node).unwrap().next,
                Some(&node) => &mut store.untracked_at(node).unwrap().prev,
                None => store.untracked(|it| &it.first),
            };
            *pointer = Ptr::at(address);
            let verdict =
                store.repair(Loss::Refuse).unwrap_or_else(|error| panic!("link {link} to {address:#x}: {error}"));
            assert!(verdict.repair.is_none_or(|plan| plan.grade() == Grade::Recompute));
            assert_eq!(keys(&store), [0, 1, 2, 3, 4, 5], "link {link} to {address:#x}");
        }
    }
}

/// Whether the live ones among some nodes make one list.
fn is_one_list(store: &Store<List>, known: &[Ptr<Node>]) -> bool {
    let mut live = HashSet::<_>::from_iter(known.iter().filter(|&&it| store.get(it).is_ok()).map(|it| it.address()));
    let (mut prev, mut at) = (Ptr::NULL, store.first);
    while live.remove(&at.address()) && store.get(at).unwrap().prev == prev {
        (prev, at) = (at, store.get(at).unwrap().next);
    }
    at.is_null() && live.is_empty()
}

#[test]
fn commits_agree_with_full_checks_and_with_a_check_by_hand() {
    let (mut store, mut random) = (list_of(8), Rng::with_seed(1));
    let (mut known, mut clean) = (nodes(&store), 0);
    for _ in 0..600 {
        store.policies().on_commit = Some(if random.u8(..10) == 0 { Policy::Report } else { Policy::RollBack });
        let (mut list, mut pick) = (store.begin().unwrap(), random.fork());
        for _ in 0..random.usize(1..4) {
            let [node, other] = [(); 2].map(|()| known[known.len() - 1 - pick.usize(..known.len().min(12))]);
            // Pointers that dangle make some of these fail halfway, which is one more kind of damage.
            let _ = match random.u8(..10) {
                0..4 if list.first.is_null() || list.get(list.first).is_ok() => {
                    push(&mut list, random.u64(..)).map(|node| known.push(node))
                }
                4..8 => unlink(&mut list, node).and_then(|()| list.free(node)),
                8 => list.free(node),
                _ => list.get_mut(node).map(|it| it.next = other),
            };
        }
        let verdict = list.commit();
        let full = store.check().unwrap();
        assert_eq!(verdict.ok().is_none_or(|verdict| verdict.is_clean()), full.is_clean());
        assert_eq!(is_one_list(&store, &known), full.is_clean());
        clean += usize::from(full.is_clean());
        if !full.is_clean() {
            store = list_of(8);
            known = nodes(&store);
        }
    }
    assert!((400..600).contains(&clean), "{clean}");
}

#[test]
fn a_commit_looks_only_at_the_nodes_that_it_touched() {
    let operations = |len| {
        let mut store = list_of(len);
        let (middle, before) = (nodes(&store)[len as usize / 2], store.statistics().operations);
        let mut list = store.begin().unwrap();
        unlink(&mut list, middle).and_then(|()| list.free(middle)).and_then(|()| push(&mut list, 0)).unwrap();
        assert_eq!(list.commit().unwrap().scope, Scope::Incremental);
        store.statistics().operations - before
    };
    let (few, many) = (operations(100), operations(10_000));
    assert!(few > 0 && many <= 2 * few, "{few} and {many}");
}

#[test]
fn a_large_heap_is_checked_and_repaired() {
    let mut store = list_of(50_000);
    let middle = nodes(&store)[25_000];
    store.untracked_at(middle).unwrap().next = Ptr::at(0xDEAD_BEE0);
    assert!(store.repair(Loss::Refuse).unwrap().repair.is_some());
    assert!(keys(&store).into_iter().eq(0..50_000));
}

#[test]
fn the_type_of_every_heap_must_be_named() {
    let unnamed = Store::<List>::new(setup_of(SPEC).record::<Node>(), |_| Ok(()));
    assert!(matches!(unnamed, Err(Error::Layout(mismatch)) if mismatch.place == "Label"));
    assert!(matches!(list_of(1).write_to(Vec::new()), Err(Error::Unsupported(_))));
}
