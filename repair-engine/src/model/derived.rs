//! Collects what rules derive, until it can be added to the model.

use std::ops::Range;

use spec_lang::typed::{RuleId, Target};

use super::Model;
use super::violations::Sinks;
use crate::Error;
use crate::facts::{Bits, offset_in, offsets_in, words_of};
use crate::lanes::is_run;
use crate::machine::{Batch, Collector, Context};
use crate::meter::Meter;

/// Rule `k` emits its head to sink `2k`, and an empty row to sink `2k + 1` where it is unreadable.
/// For a bitmap, it may emit the bounds of a range of members instead.
pub struct Derived {
    pub heads: Vec<Heads>,
    /// The sinks after those.
    pub sinks: Sinks,
}

pub struct Heads {
    pub rule: RuleId,
    /// The range of the target's bitmap.
    range: (i64, u32),
    /// Whether a member that is given twice must be kept twice.
    keeps_repeats: bool,
    found: Found,
    /// From earlier parts of the scan. They stay where they are, since fresh memory is slow.
    earlier: Vec<Found>,
    pub unreadable: bool,
}

#[derive(Default)]
pub struct Found {
    /// Members of the bitmap: the index of a word, and bits to set in it.
    words: Vec<(u32, u64)>,
    /// More of them, as offsets.
    ranges: Vec<Range<u32>>,
    /// The tuples that the bitmap cannot hold.
    pub rows: Vec<i64>,
}

impl Found {
    pub fn for_each_word(&self, mut visit: impl FnMut(u32, u64)) {
        let in_ranges = self.ranges.iter().cloned().flat_map(words_of);
        self.words.iter().copied().chain(in_ranges).for_each(|(index, members)| visit(index, members));
    }

    /// Visits each word with those of its members that `bits` had already.
    pub fn add_to(&self, bits: &mut Bits, mut again: impl FnMut(u32, u64)) {
        self.words.iter().for_each(|&(index, members)| again(index, bits.add_word(index, members)));
        self.ranges.iter().for_each(|range| bits.add_range(range.clone(), &mut again));
    }

    fn len(&self) -> usize {
        self.words.len() + self.ranges.len() + self.rows.len()
    }
}

impl Heads {
    pub fn new(model: &Model, rule: RuleId) -> Self {
        let (range, keeps_repeats) = match model.spec.rules[rule].target {
            Target::Relation(relation) => {
                let bits = &model.tuples(relation).bits;
                ((bits.start, bits.size), model.analysis.repeated_in[relation].is_some())
            }
            Target::Walk(_) => ((0, 0), false),
        };
        Self { rule, range, keeps_repeats, found: Found::default(), earlier: Vec::new(), unreadable: false }
    }

    pub fn into_parts(self) -> impl Iterator<Item = Found> {
        self.earlier.into_iter().chain([self.found])
    }

    #[inline]
    fn add_bits(&mut self, index: u32, bits: u64) {
        match self.found.words.last_mut() {
            Some((last, word)) if *last == index && (*word & bits == 0 || !self.keeps_repeats) => *word |= bits,
            _ if bits != 0 => self.found.words.push((index, bits)),
            _ => {}
        }
    }

    fn add(&mut self, batch: &Batch) {
        let (start, size) = self.range;
        if size == 0 {
            return batch.append_to(&mut self.found.rows);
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
            None => self.found.rows.push(values[row]),
        });
    }

    fn add_ranges(&mut self, batch: &Batch, meter: &Meter) -> Result<(), Error> {
        let ((start, size), starts, ends, mut work) = (self.range, batch.column(0), batch.column(1), 0);
        batch.try_for_each(|row| {
            let values = starts[row]..ends[row].max(starts[row]);
            let inside = offsets_in(start, size, &values);
            let outside = values.end.abs_diff(values.start) - inside.len() as u64;
            if outside > 0 {
                meter.hold(self.found.rows.len().saturating_add(outside as usize))?;
                self.found.rows.extend(values.start..values.end.min(start));
                self.found.rows.extend(values.start.max(start + i64::from(size))..values.end);
            }
            work += outside + inside.len() as u64 / 64;
            match self.found.ranges.last_mut() {
                _ if inside.is_empty() => {}
                Some(last) if last.end == inside.start => last.end = inside.end,
                _ => self.found.ranges.push(inside),
            }
            Ok(())
        })?;
        if work > 0 { meter.spend(work) } else { Ok(()) }
    }
}

impl Collector for Derived {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let Some(heads) = self.heads.get_mut(sink / 2) else { return self.sinks.accept(sink, batch, context) };
        match sink % 2 {
            0 if heads.range.1 > 0 && batch.width() == 2 => heads.add_ranges(batch, context.meter)?,
            0 => heads.add(batch),
            _ => heads.unreadable = true,
        }
        context.meter.hold(heads.found.len())
    }

    fn fork(&self) -> Self {
        let heads = self.heads.iter().map(|heads| Heads { found: Found::default(), earlier: Vec::new(), ..*heads });
        Self { heads: heads.collect(), sinks: self.sinks.fork() }
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.sinks.merge(later.sinks, context)?;
        self.heads.iter_mut().zip(later.heads).try_for_each(|(heads, later)| {
            heads.earlier.push(std::mem::replace(&mut heads.found, later.found));
            heads.unreadable |= later.unreadable;
            context.meter.hold(heads.earlier.iter().map(Found::len).sum::<usize>() + heads.found.len())
        })
    }
}
