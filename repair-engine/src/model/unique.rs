//! Finds rows with equal keys, a group at a time where the scan brings groups together.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use repair_store::Memory;
use smallvec::SmallVec;
use spec_lang::typed::KeyPart;

use crate::Error;
use crate::lower::Lowerer;
use crate::lower::graph::{FALSE, NodeId, TRUE};
use crate::machine::{Batch, Reader};
use crate::program::{Lookup, Op};

/// How the values that a program emits make a key.
#[derive(Clone, Default)]
pub struct KeyLayout {
    /// How many values are words of the key as they are.
    words: usize,
    /// How many pairs of an address and a length follow them.
    strings: usize,
}

impl KeyLayout {
    /// The layout, the nodes to emit, and where they are all defined.
    pub fn lower(lowerer: &mut Lowerer, key: &[KeyPart]) -> Result<(Self, Vec<NodeId>, NodeId), Error> {
        let (mut words, mut strings, mut defined) = (Vec::new(), Vec::new(), TRUE);
        for part in key {
            let value = match *part {
                KeyPart::Int(value) => lowerer.heavy_expr(value).inspect(|value| words.push(value.node))?,
                KeyPart::Bytes(stored) => {
                    let (address, len) = lowerer.stored(stored)?;
                    match lowerer.words(address, len) {
                        Some(short) => words.extend(short),
                        None => strings.extend([address.node, len.node]),
                    }
                    address
                }
            };
            defined = lowerer.graph.and(defined, value.defined);
        }
        let layout = Self { words: words.len(), strings: strings.len() / 2 };
        words.extend(strings);
        Ok((layout, words, defined))
    }

    /// How many strings a key has, each of which adds its length to the words.
    pub fn strings(&self) -> usize {
        self.strings
    }

    /// A hash of the key that these nodes make, whose upper half is the better one.
    pub fn hash(&self, lowerer: &mut Lowerer, nodes: &[NodeId]) -> NodeId {
        let (words, strings) = nodes.split_at(self.words);
        let mut hash = FALSE;
        for &word in words {
            let high = lowerer.graph.extract(hash, 32, -1);
            let mixed = [high, word].into_iter().fold(hash, |it, other| lowerer.graph.op(Op::Xor, it, other));
            hash = lowerer.graph.affine(mixed, 0x5851_F42D_4C95_7F2D, 0);
        }
        strings.chunks(2).fold(hash, |hash, string| lowerer.look_up(Lookup::Hash, TRUE, &[hash, string[0], string[1]]))
    }

    pub fn width(&self) -> usize {
        self.words + 2 * self.strings
    }

    /// Whether the emitted values that two rows start with make the same key.
    #[cold]
    fn same(&self, memory: &dyn Memory, a: &[i64], b: &[i64]) -> Result<bool, Error> {
        let mut same = a[..self.words] == b[..self.words];
        for at in (self.words..self.width()).step_by(2) {
            same = same
                && a[at + 1] == b[at + 1]
                && Reader::new(memory).same(a[at] as u64, b[at] as u64, a[at + 1] as usize)?;
        }
        Ok(same)
    }

    /// Appends the key of a row, whose emitted values `value` gives.
    #[inline]
    pub fn read(&self, memory: &dyn Memory, value: impl Fn(usize) -> i64, key: &mut Vec<i64>) -> Result<(), Error> {
        key.extend((0..self.words).map(&value));
        for at in (self.words..self.width()).step_by(2) {
            let (address, len) = (value(at), value(at + 1));
            key.push(len);
            for done in (0..len).step_by(8) {
                let mut word = [0; 8];
                memory.read((address + done) as u64, &mut word[..(len - done).min(8) as usize])?;
                key.push(i64::from_le_bytes(word));
            }
        }
        Ok(())
    }
}

/// Clearing the table for each small group would cost more than the few stale keys do.
const KEYS_TO_CLEAR: usize = 128;

/// Takes rows of a key, a binding and the key's hash.
#[derive(Clone, Default)]
pub struct Duplicates {
    layout: KeyLayout,
    binding: usize,
    /// Whether rows with the same first word come together, so that earlier groups can be forgotten.
    grouped: bool,
    /// The first word of the latest row.
    group: i64,
    /// For each key, the row with the least binding so far.
    seen: Vec<i64>,
    /// The hash and the start of each row of `seen`.
    table: HashTable<(u32, u32)>,
    /// The bindings that lost, one after another.
    pub found: Vec<i64>,
}

/// The table takes some bits from the top of a hash, and some from the bottom.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Duplicates {
    pub fn new(layout: KeyLayout, binding: usize, grouped: bool) -> Self {
        Self { layout, binding, grouped, ..Self::default() }
    }

    pub fn fork(&self) -> Self {
        Self::new(self.layout.clone(), self.binding, self.grouped)
    }

    pub fn held(&self) -> usize {
        self.seen.len().max(self.found.len())
    }

    pub fn accept(&mut self, batch: &Batch, memory: &dyn Memory) -> Result<(), Error> {
        let columns: SmallVec<[_; 8]> = (0..batch.width()).map(|index| batch.lanes(index)).collect();
        let Some((hashes, columns)) = columns.split_last() else { return Ok(()) };
        batch.try_for_each(|row| {
            if self.grouped && std::mem::replace(&mut self.group, columns[0][row]) != self.group {
                self.forget();
            }
            let start = self.seen.len();
            self.seen.extend(columns.iter().map(|column| column[row]));
            self.settle(start, (hashes[row] >> 32) as u32, memory)
        })
    }

    fn forget(&mut self) {
        let len = self.table.len();
        if len >= KEYS_TO_CLEAR {
            self.seen.clear();
            self.table.clear();
            // A table that one large group grew would cost every later group its size to clear.
            self.table.shrink_to(32 * len, |entry| spread(entry.0));
        }
    }

    /// Files the row that `seen` ends with.
    #[inline]
    fn settle(&mut self, start: usize, hash: u32, memory: &dyn Memory) -> Result<(), Error> {
        let ((earlier, row), mut failure) = (self.seen.split_at_mut(start), None);
        let (key, binding) = row.split_at_mut(self.layout.width());
        let same = |&(other, from): &(u32, u32)| {
            other == hash
                && self.layout.same(memory, key, &earlier[from as usize..]).map_err(|it| failure = Some(it)) == Ok(true)
        };
        match self.table.entry(spread(hash), same, |entry| spread(entry.0)) {
            Entry::Vacant(vacant) => drop(vacant.insert((hash, start as u32))),
            Entry::Occupied(first) => {
                let least = &mut earlier[first.get().1 as usize + key.len()..][..self.binding];
                if binding < least {
                    binding.swap_with_slice(least);
                }
                self.found.extend_from_slice(binding);
                self.seen.truncate(start);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    pub fn merge(&mut self, later: Self, memory: &dyn Memory) -> Result<(), Error> {
        self.found.extend(later.found);
        later.table.iter().filter(|_| !later.grouped).try_for_each(|&(hash, from)| {
            let start = self.seen.len();
            self.seen.extend_from_slice(&later.seen[from as usize..][..self.layout.width() + self.binding]);
            self.settle(start, hash, memory)
        })
    }
}
