//! An LRU cache in a byte array, which logs its writes, and specs for it.

use repair_engine::Touch;
use repair_store::Regions;

/// How the cache is written down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Links are indexes, and lists are sets that rules fill.
    Rules,
    /// Links are indexes, and lists are walks.
    Walks,
    /// Links are addresses.
    Pointers,
}

/// The address of the arena, if links are addresses.
const BASE: u64 = 0x5555_0000_0000;
const NIL: u64 = u64::MAX;
const ENTRY: usize = 48;
const HEADER: usize = 48;

// The words of the header, and of an entry.
const HEAD: usize = 0;
const TAIL: usize = 8;
const FREE: usize = 16;
const LEN: usize = 24;
const WEIGHT: usize = 32;
const CLOCK: usize = 40;
const KEY: usize = 0;
const VALUE: usize = 8;
const PREV: usize = 16;
const NEXT: usize = 24;
const CHAIN: usize = 32;
const STAMP: usize = 40;

pub struct Lru {
    style: Style,
    capacity: usize,
    bytes: Vec<u8>,
    log: Vec<(usize, [u8; 8])>,
}

pub const STYLES: [Style; 3] = [Style::Rules, Style::Walks, Style::Pointers];

/// Each takes the cache, two keys that it is likely to hold, and one that is new.
pub type Operation = fn(&mut Lru, [u64; 3]);

pub const OPERATIONS: [(&str, Operation); 9] = [
    ("move to the front", |cache, [key, ..]| cache.promote(key, 0)),
    ("move five to the front", |cache, [key, ..]| cache.promote(key, 4)),
    ("move to the back", |cache, [key, ..]| cache.demote(key, None)),
    ("move within", |cache, [key, other, _]| cache.demote(key, Some(other))),
    ("evict and insert", |cache, [.., new]| cache.put(new, None)),
    ("unlink from the middle", |cache, [key, ..]| cache.remove(key)),
    ("evict", |cache, _| cache.evict()),
    ("insert in the middle", |cache, [key, _, new]| cache.put(new, Some(key))),
    ("insert at the front", |cache, [.., new]| cache.put(new, None)),
];

const SHARED: &str = "
    struct Header { head: i64le, tail: i64le, free: i64le, len: i64le, weight: i64le, clock: i64le }
    struct Entry { key: i64le, value: i64le, prev: i64le, next: i64le, chain: i64le, stamp: i64le }
    root H: Header @ BASE;
    root entries: Entry[N] @ BASE + 48;
    root buckets: i64le[N] @ BASE + 48 + 48 * N;
    fn home(key) = ((key *% 0x1E37_79B9_7F4A_7C15) >> 32) % N;

    constraint first: H.head == -1 or at(H.head).prev == -1;
    constraint len: H.len == size(live);";

const BY_INDEX: &str = "
    const BASE = 0;
    set slots = 0..N;
    fn at(e) = entries[e];
    constraint back: for e in live, at(e).next != -1 => at(at(e).next).prev == e;
    constraint last: for e in live => (at(e).next == -1) == (e == H.tail);
    constraint owned: for e in slots => (e in live) != (e in spare);
    unique keys: for e in live => (at(e).key);";

const RULES: &str = "
    set live: slots;
    rule for H.head != -1 => H.head in live;
    rule for e in live, at(e).next != -1 => at(e).next in live;
    set spare: slots;
    rule for H.free != -1 => H.free in spare;
    rule for e in spare, at(e).next != -1 => at(e).next in spare;
    relation chained(slots, live);
    rule for b in slots, buckets[b] != -1 => (b, buckets[b]) in chained;
    rule for (b, e) in chained, at(e).chain != -1 => (b, at(e).chain) in chained;
    constraint found: for e in live => (home(at(e).key), e) in chained;
    constraint placed: for (b, e) in chained => home(at(e).key) == b;";

const WALKS: &str = "
    walk live(int) over e in slots step at(e).next until at(e).next == -1;
    rule for H.head != -1 => live(0) from H.head;
    walk spare(int) over e in slots step at(e).next until at(e).next == -1;
    rule for H.free != -1 => spare(0) from H.free;
    walk chain(int) over e in slots step at(e).chain until at(e).chain == -1;
    rule for b in slots, buckets[b] != -1 => chain(b) from buckets[b];
    constraint ends: live(0).end == stop and spare(0).end == stop;
    constraint chains_end: for b in slots => chain(b).end == stop;
    constraint found: for e in live => chain.owner(e) == home(at(e).key);
    constraint placed: for b in slots, e in chain(b) => e in live;";

const POINTERS: &str = "
    const BASE = 0x5555_0000_0000;
    fn at(p) = Entry @ p;
    set live: Entry;
    rule for H.head != -1 => at(H.head) in live;
    rule for e in live, e.next != -1 => at(e.next) in live;
    set spare: Entry;
    rule for H.free != -1 => at(H.free) in spare;
    rule for e in spare, e.next != -1 => at(e.next) in spare;
    relation chained(0..N, live);
    rule for b in 0..N, buckets[b] != -1 => (b, at(buckets[b])) in chained;
    rule for (b, e) in chained, e.chain != -1 => (b, at(e.chain)) in chained;
    constraint back: for e in live, e.next != -1 => at(e.next).prev == address(e);
    constraint last: for e in live => (e.next == -1) == (address(e) == H.tail);
    constraint owned: for e in entries => (e in live) != (e in spare);
    constraint found: for e in live => (home(e.key), e) in chained;
    constraint placed: for (b, e) in chained => home(e.key) == b;
    unique keys: for e in live => (e.key);";

impl Lru {
    /// Holds the keys `0..len`.
    pub fn new(style: Style, capacity: usize, len: usize) -> Self {
        let mut cache = Self { style, capacity, bytes: vec![0xFF; HEADER + (ENTRY + 8) * capacity], log: Vec::new() };
        cache.bytes[LEN..HEADER].fill(0);
        for slot in (0..capacity).rev() {
            cache.release(if style == Style::Pointers { BASE + (HEADER + ENTRY * slot) as u64 } else { slot as u64 });
        }
        for key in 0..len as u64 {
            cache.put(key, None);
            cache.commit();
        }
        cache
    }

    pub fn spec(&self) -> String {
        let own = match self.style {
            Style::Rules => format!("{SHARED}{BY_INDEX}{RULES}"),
            Style::Walks => format!("{SHARED}{BY_INDEX}{WALKS}"),
            Style::Pointers => format!("{SHARED}{POINTERS}"),
        };
        format!("const N = {};{own}", self.capacity)
    }

    /// Also a sum, and a comparison of every entry with a counter.
    pub fn spec_with_totals(&self) -> String {
        let entry = if self.style == Style::Pointers { "e" } else { "at(e)" };
        format!(
            "{}
            constraint weight: H.weight == sum(e in live => {entry}.value % 16);
            constraint past: for e in live => {entry}.stamp <= H.clock;",
            self.spec()
        )
    }

    pub fn memory(&self) -> Regions<'_> {
        Regions::new([(self.base(), &*self.bytes)]).unwrap()
    }

    /// A key that the cache holds.
    pub fn any_key(&self, mut below: impl FnMut(usize) -> usize) -> u64 {
        let mut keys = std::iter::repeat_with(|| self.get(HEADER + ENTRY * below(self.capacity) + KEY));
        keys.find(|&key| self.has(key)).unwrap()
    }

    fn base(&self) -> u64 {
        if self.style == Style::Pointers { BASE } else { 0 }
    }

    pub fn touches(&self) -> impl Iterator<Item = Touch<'_>> {
        self.log.iter().map(|(at, old)| Touch::Written { address: self.base() + *at as u64, old })
    }

    pub fn commit(&mut self) {
        self.log.clear();
    }

    /// Takes the logged writes back, with writes that are logged in their turn.
    pub fn roll_back(&mut self) {
        for (at, old) in std::mem::take(&mut self.log).into_iter().rev() {
            self.set(at, u64::from_le_bytes(old));
        }
    }

    fn get(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().unwrap())
    }

    fn set(&mut self, at: usize, value: u64) {
        self.log.push((at, self.get(at).to_le_bytes()));
        self.bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
    }

    fn add(&mut self, at: usize, change: i64) {
        self.set(at, self.get(at).wrapping_add_signed(change));
    }

    fn at(&self, link: u64) -> usize {
        if self.style == Style::Pointers { (link - BASE) as usize } else { HEADER + ENTRY * link as usize }
    }

    fn bucket(&self, key: u64) -> usize {
        HEADER + ENTRY * self.capacity + 8 * ((key.wrapping_mul(0x1E37_79B9_7F4A_7C15) >> 32) as usize % self.capacity)
    }

    /// The word that leads to the entry for a key, or that ends its chain.
    fn link_to(&self, key: u64) -> usize {
        let mut link = self.bucket(key);
        while self.get(link) != NIL && self.get(self.at(self.get(link)) + KEY) != key {
            link = self.at(self.get(link)) + CHAIN;
        }
        link
    }

    fn find(&self, key: u64) -> Option<u64> {
        Some(self.get(self.link_to(key))).filter(|&entry| entry != NIL)
    }

    pub fn has(&self, key: u64) -> bool {
        self.find(key).is_some()
    }

    fn join(&mut self, first: u64, second: u64) {
        self.set(if first == NIL { HEAD } else { self.at(first) + NEXT }, second);
        self.set(if second == NIL { TAIL } else { self.at(second) + PREV }, first);
    }

    /// Takes the entries from `first` to `last` out of the list.
    fn unlink(&mut self, first: u64, last: u64) {
        self.join(self.get(self.at(first) + PREV), self.get(self.at(last) + NEXT));
    }

    fn link(&mut self, first: u64, last: u64, after: u64) {
        self.join(last, self.get(if after == NIL { HEAD } else { self.at(after) + NEXT }));
        self.join(after, first);
    }

    fn release(&mut self, entry: u64) {
        self.set(self.at(entry) + NEXT, self.get(FREE));
        self.set(FREE, entry);
    }

    /// Moves an entry, and up to `more` that follow it, to the front.
    pub fn promote(&mut self, key: u64, more: usize) {
        let Some(entry) = self.find(key) else { return };
        let next = |&entry: &u64| Some(self.get(self.at(entry) + NEXT)).filter(|&next| next != NIL);
        let last = std::iter::successors(Some(entry), next).take(1 + more).last().unwrap();
        self.unlink(entry, last);
        self.link(entry, last, NIL);
        self.add(CLOCK, 1);
        self.set(self.at(entry) + STAMP, self.get(CLOCK));
    }

    /// Moves an entry behind that of another key, or to the back.
    pub fn demote(&mut self, key: u64, behind: Option<u64>) {
        let Some(entry) = self.find(key).filter(|_| behind != Some(key)) else { return };
        self.unlink(entry, entry);
        self.link(entry, entry, behind.and_then(|key| self.find(key)).unwrap_or(self.get(TAIL)));
    }

    pub fn remove(&mut self, key: u64) {
        let Some(entry) = self.find(key) else { return };
        self.set(self.link_to(key), self.get(self.at(entry) + CHAIN));
        self.unlink(entry, entry);
        self.release(entry);
        self.add(LEN, -1);
        self.add(WEIGHT, -(self.get(self.at(entry) + VALUE) as i64 % 16));
    }

    pub fn evict(&mut self) {
        if self.get(TAIL) != NIL {
            self.remove(self.get(self.at(self.get(TAIL)) + KEY));
        }
    }

    /// Adds a key that is new, at the front or behind another. A full cache evicts first.
    pub fn put(&mut self, key: u64, behind: Option<u64>) {
        if self.get(FREE) == NIL {
            self.evict();
        }
        let (entry, bucket) = (self.get(FREE), self.bucket(key));
        self.set(FREE, self.get(self.at(entry) + NEXT));
        for (field, value) in [(KEY, key), (VALUE, key % 1000), (CHAIN, self.get(bucket)), (STAMP, self.get(CLOCK))] {
            self.set(self.at(entry) + field, value);
        }
        self.set(bucket, entry);
        self.link(entry, entry, behind.and_then(|key| self.find(key)).unwrap_or(NIL));
        self.add(LEN, 1);
        self.add(WEIGHT, (key % 1000 % 16) as i64);
    }

    /// A bug: the list ends at this entry.
    pub fn cut(&mut self, key: u64) {
        self.find(key).into_iter().for_each(|entry| self.set(self.at(entry) + NEXT, NIL));
    }
}
