//! Collects what rules derive, until it can be added to the model.

use spec_lang::typed::{RuleId, Target};

use super::Model;
use super::bits::offset_in;
use crate::Error;
use crate::machine::kernels::is_run;
use crate::machine::{Batch, Collector, Context};

/// Rule `k` emits its head to sink `2k`, and an empty row to sink `2k + 1` where it is unreadable.
pub struct Derived(pub Vec<Heads>);

pub struct Heads {
    pub rule: RuleId,
    /// The range of the target's bitmap.
    range: (i64, u32),
    /// Members of the bitmap: the index of a word, and bits to set in it.
    pub words: Vec<(u32, u64)>,
    rows: Vec<i64>,
    /// The rows of earlier parts of the scan. They stay where they are, since fresh memory is slow.
    earlier: Vec<Vec<i64>>,
    pub unreadable: bool,
}

impl Heads {
    pub fn new(model: &Model, rule: RuleId) -> Self {
        let range = match model.spec.rules[rule].target {
            Target::Relation(relation) => (model.tuples(relation).bits.start, model.tuples(relation).bits.size),
            Target::Walk(_) => (0, 0),
        };
        Self { rule, range, words: Vec::new(), rows: Vec::new(), earlier: Vec::new(), unreadable: false }
    }

    /// The values that the bitmap cannot hold, in stretches of whole tuples.
    pub fn take_rows(&mut self) -> impl Iterator<Item = Vec<i64>> + use<> {
        std::mem::take(&mut self.earlier).into_iter().chain([std::mem::take(&mut self.rows)])
    }

    fn add_bits(&mut self, index: u32, bits: u64) {
        match self.words.last_mut() {
            Some((last, word)) if *last == index => *word |= bits,
            _ if bits != 0 => self.words.push((index, bits)),
            _ => {}
        }
    }

    fn add(&mut self, batch: &Batch) {
        let (start, size) = self.range;
        if size == 0 {
            return batch.append_to(&mut self.rows);
        }
        let values = batch.column(0);
        let run = offset_in(start, size, values[values.len() - 1]).and(offset_in(start, size, values[0]));
        if let Some(offset) = run.filter(|_| is_run(values, 0)) {
            for (index, &picks) in (offset / 64..).zip(&batch.picks) {
                let shifted = u128::from(picks) << (offset % 64);
                self.add_bits(index, shifted as u64);
                self.add_bits(index + 1, (shifted >> 64) as u64);
            }
            return;
        }
        batch.for_each(|row| match offset_in(start, size, values[row]) {
            Some(offset) => self.add_bits(offset / 64, 1 << (offset % 64)),
            None => self.rows.push(values[row]),
        });
    }
}

impl Collector for Derived {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let heads = &mut self.0[sink / 2];
        match sink % 2 {
            0 => heads.add(batch),
            _ => heads.unreadable = true,
        }
        context.model.meter.hold(heads.rows.len() + heads.words.len())
    }

    fn fork(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|heads| Heads { words: Vec::new(), rows: Vec::new(), earlier: Vec::new(), ..*heads })
                .collect(),
        )
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.0.iter_mut().zip(later.0).try_for_each(|(heads, later)| {
            heads.words.extend(later.words);
            heads.earlier.push(std::mem::replace(&mut heads.rows, later.rows));
            heads.unreadable |= later.unreadable;
            context
                .model
                .meter
                .hold(heads.earlier.iter().map(Vec::len).sum::<usize>() + heads.rows.len() + heads.words.len())
        })
    }
}
