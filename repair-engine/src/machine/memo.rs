//! Results that take long to work out from a stretch of bytes. They hold until one of those bytes is written.

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use spec_lang::typed::{Codec, Crc};

use super::Context;
use super::pieces::Lists;
use super::unpack::{Outcome, Question};
use crate::Error;

type Table<K, V> = Mutex<HashMap<K, V>>;

#[derive(Default)]
pub struct Memo {
    pub(super) lists: Mutex<Lists>,
    pub(super) streams: Table<(Codec, Question), Outcome>,
    /// By the first register and the bytes.
    pub(super) crcs: Table<(Crc, i64, Range<u64>), i64>,
}

impl Context<'_> {
    /// `source` gives the bytes that a result came from, if it answers the question.
    pub(super) fn recall<K: Hash + Eq, V: Copy>(
        self,
        table: fn(&Memo) -> &Table<K, V>,
        key: &K,
        source: impl Fn(&V) -> Option<Range<u64>>,
    ) -> Option<V> {
        let ([given, own], get) = (self.host.memos(), |memo| table(memo).lock().ok()?.get(key).copied());
        let from_given = get(given).filter(|it| source(it).is_some_and(|bytes| !self.memory.is_written(bytes)));
        from_given.or_else(|| get(own).filter(|it| self.hypothesis.is_none() && source(it).is_some()))
    }

    pub(super) fn remember<K: Hash + Eq, V>(
        self,
        table: fn(&Memo) -> &Table<K, V>,
        key: K,
        result: V,
        source: Range<u64>,
    ) -> Result<(), Error> {
        let is_written = self.memory.is_written(source);
        if is_written && self.hypothesis.is_some() {
            return Ok(());
        }
        let mut table =
            table(self.host.memos()[usize::from(is_written)]).lock().unwrap_or_else(PoisonError::into_inner);
        table.insert(key, result);
        self.meter.hold(4 * table.len())
    }
}
