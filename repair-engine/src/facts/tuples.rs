//! The tuples of one relation: a bitmap where they are numbers in a known range, and rows otherwise.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::bits::Bits;
use super::sparse::{Finger, Sparse};
use crate::analysis::Tuple;
use crate::lanes::{Picks, is_run, keep, low_bits, ones};

const NEAR_ROWS: u32 = 8;

#[derive(Default)]
pub struct Tuples {
    pub arity: usize,
    /// Empty unless this is a set with a declared range.
    pub bits: Bits,
    /// The tuples that `bits` cannot hold, one after another. Sorted once complete.
    rows: Vec<i64>,
    /// By the bit mask of the columns that they are keyed on.
    indexes: Vec<OnceLock<Index>>,
    searches: AtomicUsize,
    /// For a set, the members that `rows` lists.
    sparse: Sparse,
    /// The size, once complete.
    len: Option<usize>,
    /// The least and greatest value of each column, once complete.
    pub bounds: Vec<(i64, i64)>,
    /// What the last round of a recursion added.
    pub delta: Vec<i64>,
    /// If asked for, the members of a set in the order in which a recursion found them.
    pub order: Option<Vec<i64>>,
    ranks: OnceLock<(Vec<u32>, HashMap<i64, u32>)>,
}

impl Tuples {
    pub fn new(arity: usize, bits: Bits, sparse: Sparse) -> Self {
        Self { arity, bits, sparse, indexes: (0..1 << arity).map(|_| OnceLock::new()).collect(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len.unwrap_or_else(|| self.bits.len() + self.rows.len() / self.arity)
    }

    pub fn stored_values(&self) -> usize {
        self.rows.len()
    }

    pub fn is_complete(&self) -> bool {
        self.len.is_some()
    }

    pub fn is_known_empty(&self) -> bool {
        self.len == Some(0)
    }

    fn all_columns(&self) -> u8 {
        ((1 << self.arity) - 1_u32) as u8
    }

    fn row(&self, index: u32) -> &[i64] {
        &self.rows[index as usize * self.arity..][..self.arity]
    }

    /// Adds rows that may repeat each other. Nothing may be read until [`Self::complete`].
    /// Returns the members of a set that it had already.
    pub fn append(&mut self, mut rows: Vec<i64>) -> Vec<i64> {
        if self.arity == 1 {
            rows.retain(|&member| !self.sparse.insert(member));
        } else if self.rows.is_empty() {
            std::mem::swap(&mut self.rows, &mut rows);
        } else {
            self.rows.append(&mut rows);
        }
        rows
    }

    /// Adds tuples that `bits` cannot hold, and notes the new ones in the delta.
    pub fn insert_all(&mut self, mut rows: Vec<i64>) {
        if self.arity == 1 {
            rows.retain(|&member| self.sparse.insert(member));
            self.rows.extend(&rows);
            self.delta.extend(rows);
        } else {
            rows.chunks_exact(self.arity).for_each(|tuple| self.insert(tuple));
        }
    }

    fn insert(&mut self, tuple: &[i64]) {
        if self.matching(self.all_columns(), tuple, &mut 0).next().is_some() {
            return;
        }
        self.rows.extend_from_slice(tuple);
        self.delta.extend_from_slice(tuple);
        for (columns, index) in self.indexes.iter_mut().enumerate() {
            if let Some(index) = index.get_mut() {
                index.add(&self.rows, self.arity, columns as u8);
            }
        }
    }

    /// Adds a word of members, and notes the new ones in the delta.
    pub fn insert_word(&mut self, index: u32, members: u64) {
        let (known, first) = (self.bits.add_word(index, members), self.bits.start + i64::from(index) * 64);
        self.delta.extend(ones(members & !known).map(|bit| first + bit as i64));
    }

    /// Starts the next round of a recursion.
    pub fn clear_delta(&mut self) {
        if let Some(order) = &mut self.order {
            order.extend(&self.delta);
        }
        self.delta.clear();
    }

    /// How early a recursion found a member, counting from 1.
    pub fn rank(&self, member: i64) -> Option<u32> {
        let (dense, sparse) = self.ranks.get_or_init(|| {
            let (mut dense, mut sparse) = (vec![0; self.bits.size as usize], HashMap::default());
            for (index, &member) in self.order.as_deref().unwrap_or_default().iter().enumerate().rev() {
                match self.bits.offset(member) {
                    Some(offset) => dense[offset as usize] = index as u32 + 1,
                    None => drop(sparse.insert(member, index as u32 + 1)),
                }
            }
            (dense, sparse)
        });
        self.bits
            .offset(member)
            .map(|offset| dense[offset as usize])
            .or_else(|| sparse.get(&member).copied())
            .filter(|&rank| rank > 0)
    }

    /// The tuples that a complete relation lacks, in ascending order within the bitmap and within the rows.
    pub fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Tuple> {
        let mut rows = other.rows.chunks_exact(self.arity).peekable();
        self.iter().filter(move |tuple| {
            if self.arity == 1 {
                return !other.contains(tuple);
            }
            while rows.next_if(|row| **row < **tuple).is_some() {}
            rows.peek() != Some(&&**tuple)
        })
    }

    pub fn complete(&mut self) {
        if self.arity == 1 {
            self.sparse.list(&mut self.rows);
        } else if !self.rows.chunks_exact(self.arity).is_sorted_by(|a, b| a < b) {
            let mut order: Vec<_> = self.rows.iter().step_by(self.arity).copied().zip(0..).collect();
            order.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| self.row(a.1).cmp(self.row(b.1))));
            order.dedup_by(|a, b| a.0 == b.0 && self.row(a.1) == self.row(b.1));
            let mut rows = Vec::with_capacity(order.len() * self.arity);
            order.iter().for_each(|&(_, row)| rows.extend_from_slice(self.row(row)));
            self.rows = rows;
        }
        self.bits.sort();
        self.indexes.fill_with(OnceLock::new);
        self.delta = Vec::new();
        self.len = Some(self.len());
        let dense = (self.bits.size > 0).then(|| [self.bits.start, self.bits.start + i64::from(self.bits.size) - 1]);
        let bounds = |column| {
            // The first column is sorted, so its ends will do.
            let step =
                if column == 0 { self.rows.len().saturating_sub(self.arity).max(self.arity) } else { self.arity };
            let values = self.rows.iter().skip(column).step_by(step).chain(dense.iter().flatten());
            values.fold(None, |bounds, &x| bounds.map_or(Some((x, x)), |(low, high)| Some((x.min(low), x.max(high)))))
        };
        self.bounds = (0..self.arity).map(|column| bounds(column).unwrap_or((0, 0))).collect();
    }

    pub fn contains(&self, tuple: &[i64]) -> bool {
        match *tuple {
            [value] => self.has(value, &mut Finger::default()),
            _ => self.matching(self.all_columns(), tuple, &mut 0).next().is_some(),
        }
    }

    #[inline(always)]
    fn has(&self, value: i64, finger: &mut Finger) -> bool {
        match self.bits.offset(value) {
            Some(offset) => self.bits.get(offset),
            None => self.sparse.has(value, finger),
        }
    }

    /// The picked rows whose values are in this set, and perhaps others that are.
    pub fn members(&self, values: &[i64], picks: &Picks) -> Picks {
        let ends = self.bits.offset(values[values.len() - 1]).and(self.bits.offset(values[0]));
        if let Some(first) = ends.filter(|_| is_run(values, 0)) {
            return self.bits.run(first);
        }
        let (mut finger, mut found, mut rest) = (Finger::default(), Picks::default(), *picks);
        for ((values, found), rest) in
            values.chunks_exact(64).zip(&mut found).zip(&mut rest).filter(|_| self.bits.size == 0)
        {
            if let Some(word) = self.sparse.word(values, &mut finger) {
                (*found, *rest) = (word, 0);
            }
        }
        let rest = keep(&rest, |row| self.has(values[row], &mut finger));
        std::array::from_fn(|word| found[word] | rest[word])
    }

    /// The members of a complete set that lie in a range, but not in its bitmap.
    fn rows_between(&self, values: &Range<i64>) -> &[i64] {
        let from = &self.rows[self.rows.partition_point(|&member| member < values.start)..];
        &from[..from.partition_point(|&member| member < values.end)]
    }

    pub fn count_between(&self, values: &Range<i64>) -> i64 {
        (self.bits.count(self.bits.offsets(values)) + self.rows_between(values).len()) as i64
    }

    /// A bit for each of at most 64 values.
    #[inline]
    pub fn word_between(&self, values: &Range<i64>) -> u64 {
        let (offsets, mut word) = (self.bits.offsets(values), 0);
        if !offsets.is_empty() {
            let skipped = self.bits.start + i64::from(offsets.start) - values.start;
            word = (self.bits.word(offsets.start) & low_bits(offsets.len())) << skipped;
        }
        self.rows_between(values).iter().fold(word, |word, member| word | 1 << (member - values.start))
    }

    /// The greatest member of a complete set of records that is not above `address`.
    pub fn at_or_below(&self, address: i64) -> Option<i64> {
        self.rows[..self.rows.partition_point(|&member| member <= address)].last().copied()
    }

    /// The rows whose columns in the bit mask equal `key`. `near` is where the last search ended.
    pub fn matching<'a>(
        &'a self,
        columns: u8,
        key: &[i64],
        near: &mut u32,
    ) -> impl Iterator<Item = &'a [i64]> + use<'a> {
        let (slot, count) = (&self.indexes[usize::from(columns)], (self.rows.len() / self.arity) as u32);
        let is_before = |row: u32| self.row(row)[..key.len()] <= *key;
        let is_prefix = self.len.is_some() && columns & columns.wrapping_add(1) == 0 && slot.get().is_none();
        let (start, end) = (near.saturating_sub(1), count.min(*near + NEAR_ROWS));
        let is_near = is_prefix && start < end && is_before(start) && (end == count || !is_before(end));
        // Sorted rows answer questions in order, and a few others, sooner than an index is built.
        if is_near || is_prefix && self.searches.fetch_add(1, Relaxed) < count as usize / 8 {
            let (mut low, mut high) = if is_near { (start, end) } else { (0, count) };
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
            }
            let equal = (0..low).rev().take_while(|&row| self.row(row).starts_with(key)).count();
            *near = low;
            return Matches { tuples: self, next: low, way: Way::Sorted(low - equal as u32) };
        }
        let index = slot.get_or_init(|| {
            let mut index = Index { newest: HashTable::with_capacity(self.rows.len() / self.arity), older: Vec::new() };
            (0..self.rows.len() / self.arity).for_each(|_| index.add(&self.rows, self.arity, columns));
            index
        });
        let fits = |&row: &u32| project(self.row(row), columns).eq(key.iter().copied());
        let newest = index.newest.find(hash(key.iter().copied()), fits).copied();
        Matches { tuples: self, next: newest.map_or(0, |row| row + 1), way: Way::Chained(&index.older) }
    }

    /// How far a scan goes: the words of the bitmap, then the rows.
    pub fn extent(&self) -> u64 {
        (self.bits.extent() + self.rows.len() / self.arity) as u64
    }

    /// For a part of the extent: its stretches of words, each with the value of its first bit, and its rows.
    pub fn part(&self, part: Range<u64>) -> (impl Iterator<Item = (i64, &[u64])>, &[i64]) {
        let words = self.bits.extent();
        let [start, end] = [part.start, part.end].map(|at| at as usize);
        let rows = &self.rows[start.saturating_sub(words) * self.arity..end.saturating_sub(words) * self.arity];
        (self.bits.stretches(start.min(words)..end.min(words)), rows)
    }

    /// Moves a cut in the extent on, so that it does not part rows with the same first column.
    pub fn start_of_group(&self, mut at: u64) -> u64 {
        while self.arity > 1 && (1..self.extent()).contains(&at) && self.row(at as u32)[0] == self.row(at as u32 - 1)[0]
        {
            at += 1;
        }
        at
    }

    /// Every tuple, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Tuple> {
        let members = self.bits.stretches(0..self.bits.extent()).flat_map(|(first, words)| {
            let words = words.iter().enumerate();
            words.flat_map(move |(index, &word)| ones(word).map(move |bit| first + (index * 64 + bit) as i64))
        });
        members
            .map(|member| Tuple::from_slice(&[member]))
            .chain(self.rows.chunks_exact(self.arity).map(Tuple::from_slice))
    }
}

/// Rows with one key, the latest first.
struct Matches<'a> {
    tuples: &'a Tuples,
    /// One more than the next row.
    next: u32,
    way: Way<'a>,
}

enum Way<'a> {
    /// Down to this row.
    Sorted(u32),
    Chained(&'a [u32]),
}

impl<'a> Iterator for Matches<'a> {
    type Item = &'a [i64];

    #[inline]
    fn next(&mut self) -> Option<&'a [i64]> {
        let row = self.next.checked_sub(1)?;
        self.next = match self.way {
            Way::Sorted(first) => Some(row).filter(|&row| row >= first)?,
            Way::Chained(older) => older[row as usize],
        };
        Some(self.tuples.row(row))
    }
}

/// Chains of rows that share a key.
struct Index {
    newest: HashTable<u32>,
    /// For each row, one more than the row before it in its chain.
    older: Vec<u32>,
}

impl Index {
    /// Takes in the next row.
    fn add(&mut self, rows: &[i64], arity: usize, columns: u8) {
        let key = |row: u32| project(&rows[row as usize * arity..][..arity], columns);
        let row = self.older.len() as u32;
        self.older.push(
            match self.newest.entry(hash(key(row)), |&other| key(other).eq(key(row)), |&other| hash(key(other))) {
                Entry::Occupied(mut entry) => std::mem::replace(entry.get_mut(), row) + 1,
                Entry::Vacant(entry) => {
                    entry.insert(row);
                    0
                }
            },
        );
    }
}

pub fn project(tuple: &[i64], columns: u8) -> impl Iterator<Item = i64> {
    tuple.iter().enumerate().filter(move |(column, _)| columns >> column & 1 == 1).map(|(_, &value)| value)
}

pub fn hash(values: impl Iterator<Item = i64>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    values.for_each(|value| hasher.write_i64(value));
    hasher.finish()
}
