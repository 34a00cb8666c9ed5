//! Turning the rows of a block into the rows of its child, in full batches that span parents.

use std::ops::Range;

use smallvec::SmallVec;

use super::kernels::Column;
use super::{Collector, Context, Machine};
use crate::Error;
use crate::facts::{Run, Tuples};
use crate::lanes::{LANES, count, count_from, gather, list, ones, pick};
use crate::program::{Child, Reg, Rows};

/// The least work, in pure operations on one row, that is worth waking another thread for.
const WORK_TO_SPLIT: u64 = 200_000;
/// Up to this many bytes, a check is over about as soon as another thread has warmed up.
const SMALL_IMAGE: u64 = 128 << 20;
/// In a small image the work must also pay for that thread's first touch of its memory. Tests split sooner.
const WORK_TO_START: u64 = if cfg!(debug_assertions) { WORK_TO_SPLIT } else { 4_000_000 };

pub struct Batcher<'b, 'a, C> {
    machine: &'b mut Machine<'a, C>,
    child: &'b Child,
    operands: &'b [Reg],
    imports: &'b [Reg],
    parent: &'b [Column],
    columns: &'b mut [Column],
    may_split: bool,
    /// For each row of the batch being filled, the row of the parent that it comes from.
    origins: [u8; LANES],
    len: usize,
}

impl<'b, 'a, C: Collector> Batcher<'b, 'a, C> {
    pub fn new(
        machine: &'b mut Machine<'a, C>,
        child: &'b Child,
        inputs: &'b [Reg],
        parent: &'b [Column],
        columns: &'b mut [Column],
        may_split: bool,
    ) -> Self {
        let (operands, imports) = inputs.split_at(inputs.len() - child.block.imports.len());
        Self { machine, child, operands, imports, parent, columns, may_split, origins: [0; LANES], len: 0 }
    }

    fn operand(&self, index: usize) -> &'b [i64; LANES] {
        &self.parent[self.operands[index] as usize].values
    }

    /// Runs the child for `rows` rows of the parent; `part` is one of those that [`parts`] gave.
    pub fn run(mut self, rows: usize, part: Option<Range<u64>>) -> Result<(), Error> {
        let Context { facts, given, hypothesis, host, .. } = self.machine.context;
        match self.child.rows {
            Rows::Filter => return self.filter(rows),
            Rows::Range => {
                let mut row = if part.is_some() { 0 } else { self.push_short_ranges(0..rows) };
                while row < rows {
                    let (start, end) = (self.operand(0)[row], self.operand(1)[row]);
                    let part = part.clone().unwrap_or(0..range_len(start, end));
                    self.push_run(row, &[start.wrapping_add(part.start as i64)], part.end - part.start)?;
                    row = self.push_short_ranges(row + 1..rows);
                }
            }
            Rows::Tuples(relation, matched) => {
                let (tuples, mut near) = (facts.tuples(relation), 0);
                let edits = hypothesis.map(|hypothesis| hypothesis.edits()).filter(|edits| edits.touch(relation));
                for row in 0..rows {
                    let key: SmallVec<[i64; 4]> = (0..self.operands.len()).map(|k| self.operand(k)[row]).collect();
                    if let Some(edits) = edits {
                        for tuple in edits.matching(relation, tuples, matched, &key) {
                            self.push(row, &tuple)?;
                        }
                    } else if matched == 0 {
                        self.scan(row, tuples, part.clone().unwrap_or(0..tuples.extent()))?;
                    } else {
                        tuples.matching(matched, &key, &mut near).try_for_each(|tuple| self.push(row, tuple))?;
                    }
                }
            }
            Rows::Kept(listing) => {
                for row in 0..rows {
                    let key: SmallVec<[i64; 4]> = (0..self.operands.len()).map(|k| self.operand(k)[row]).collect();
                    host.kept().list(listing, &key, &mut |tuple| self.push(row, tuple))?;
                }
            }
            Rows::Delta(target) => {
                let (values, arity) = facts.delta(target);
                let part = part.map_or(0..values.len(), |part| part.start as usize * arity..part.end as usize * arity);
                (0..rows).try_for_each(|row| self.push_all(row, &values[part.clone()], arity))?;
            }
            Rows::Given(width) => (0..rows).try_for_each(|row| self.push_all(row, given, width))?,
            Rows::Walk(walk) => {
                let (walked, mut hint) = (&facts.walks[walk], 0);
                for row in 0..rows {
                    let key = self.operand(0)[row];
                    match hypothesis {
                        Some(hypothesis) => self.push_walk(row, walked.start, &hypothesis.walk_runs(walk, key)?)?,
                        None => self.push_walk(row, walked.start, walked.runs_of(key, &mut hint))?,
                    }
                }
            }
            Rows::Repeat(first, _) => return self.repeat(rows, first),
            Rows::Steps | Rows::Cursor => {
                let Some(stepper) = &self.child.stepper else { unreachable!("only a stepper has a cursor") };
                let (bounds, imports) = ((&self.operand(0)[..rows], self.operand(1)), &self.operands[2..]);
                let sequences = self.machine.sequences(stepper, bounds, (self.parent, imports), self.columns)?;
                (0..rows).try_for_each(|row| self.push_all(row, sequences.of(row), 1))?;
            }
        }
        self.flush()
    }

    /// A batch for each turn, of the rows that have so many. Their running values lie in the cells from `first` on.
    fn repeat(&mut self, rows: usize, first: usize) -> Result<(), Error> {
        let (counts, lanes) = (self.operand(0), self.operand(1));
        let (mut places, mut left, mut turn) = ([0; LANES], rows, 0);
        (0..rows).for_each(|row| self.origins[row] = row as u8);
        loop {
            let (mut kept, mut fewest) = (0, i64::MAX);
            for index in 0..left {
                let row = usize::from(self.origins[index]);
                (self.origins[kept], places[kept]) = (row as u8, lanes[row] as u8);
                kept += usize::from(turn < counts[row]);
                fewest = if turn < counts[row] { fewest.min(counts[row]) } else { fewest };
            }
            left = kept;
            if left == 0 {
                return Ok(());
            }
            self.import(left);
            while turn < fewest {
                let (index, running) = self.child.block.columns.split_first().expect("a turn has its number");
                index.iter().for_each(|&reg| self.columns[reg as usize].values[..left].fill(turn));
                for (reg, cell) in running.iter().zip(&self.machine.cells[first..]) {
                    reg.iter()
                        .for_each(|&reg| gather(&mut self.columns[reg as usize].values, &cell.values, &places[..left]));
                }
                turn += 1;
                self.machine.charge(left)?;
                self.machine.block(&self.child.block, self.columns, left, false)?;
            }
        }
    }

    fn filter(&mut self, rows: usize) -> Result<(), Error> {
        let picks = pick(self.operand(0), rows);
        let count = count(&picks);
        if let Some(queue) = self.child.queue.filter(|_| count > 0 && !self.may_split) {
            if self.machine.queued[queue.index] + count > LANES {
                self.machine.drain(self.child, self.columns)?;
            }
            let waiting = self.machine.queued[queue.index];
            if waiting > 0 || count < LANES / 2 {
                list(&picks, &mut self.origins);
                for (cell, &from) in self.machine.cells[queue.cell..].iter_mut().zip(self.imports) {
                    gather(&mut cell.values[waiting..], &self.parent[from as usize].values, &self.origins[..count]);
                }
                self.machine.queued[queue.index] += count;
                return Ok(());
            }
        }
        if count < rows {
            self.len = list(&picks, &mut self.origins);
            return self.enter();
        }
        for (&from, &to) in self.imports.iter().zip(&self.child.block.imports) {
            self.columns[to as usize].values[..rows].copy_from_slice(&self.parent[from as usize].values[..rows]);
        }
        self.machine.block(&self.child.block, self.columns, rows, self.may_split)
    }

    /// Adds the ranges of these rows without a branch on their lengths, and returns the first that is long or does not fit.
    fn push_short_ranges(&mut self, rows: Range<usize>) -> usize {
        const SHORT: usize = 16;
        let (starts, ends) = (self.operand(0), self.operand(1));
        let mut out = self.child.block.columns[0].map(|reg| &mut self.columns[reg as usize].values);
        let mut len = self.len;
        let stop = rows.clone().find(|&row| {
            let (start, count) = (starts[row % LANES], range_len(starts[row % LANES], ends[row % LANES]));
            if count > SHORT as u64 || len > LANES - SHORT {
                return true;
            }
            self.origins[len..len + SHORT].fill(row as u8);
            if let Some(out) = &mut out {
                out[len] = start;
                (1..count as usize).for_each(|step| out[len + step] = start + step as i64);
            }
            len += count as usize;
            false
        });
        self.len = len;
        stop.unwrap_or(rows.end)
    }

    fn scan(&mut self, origin: usize, tuples: &Tuples, part: Range<u64>) -> Result<(), Error> {
        let (mut stretches, rows) = tuples.part(part);
        stretches.try_for_each(|(first, words)| self.scan_words(origin, first, words))?;
        self.push_all(origin, rows, tuples.arity)
    }

    fn scan_words(&mut self, origin: usize, first: i64, words: &[u64]) -> Result<(), Error> {
        let mut index = 0;
        while let Some(&word) = words.get(index) {
            let base = first + index as i64 * 64;
            if word == u64::MAX {
                let full = words[index..].iter().take_while(|&&word| word == u64::MAX).count();
                self.push_run(origin, &[base], full as u64 * 64)?;
                index += full;
                continue;
            }
            index += 1;
            if word == 0 {
                continue;
            }
            if self.len + 64 > LANES {
                self.flush()?;
            }
            let added = self.len..self.len + word.count_ones() as usize;
            if let Some(reg) = self.child.block.columns[0] {
                for (out, bit) in self.columns[reg as usize].values[added.clone()].iter_mut().zip(ones(word)) {
                    *out = base + bit as i64;
                }
            }
            self.len = added.end;
            self.origins[added].fill(origin as u8);
        }
        self.machine.charge(words.len())
    }

    fn push_walk(&mut self, origin: usize, start: i64, runs: &[Run]) -> Result<(), Error> {
        let mut position = 0;
        for run in runs {
            self.push_run(origin, &[position, start + i64::from(run.first)], run.len.into())?;
            position += i64::from(run.len);
        }
        Ok(())
    }

    fn push(&mut self, origin: usize, tuple: &[i64]) -> Result<(), Error> {
        if self.len == LANES {
            self.flush()?;
        }
        for (reg, &value) in self.child.block.columns.iter().zip(tuple) {
            if let Some(reg) = reg {
                self.columns[*reg as usize].values[self.len] = value;
            }
        }
        self.origins[self.len] = origin as u8;
        self.len += 1;
        Ok(())
    }

    /// Adds `count` rows in which each column counts up from its value in `firsts`.
    fn push_run(&mut self, origin: usize, firsts: &[i64], count: u64) -> Result<(), Error> {
        if count == 1 {
            return self.push(origin, firsts);
        }
        self.push_with(origin, count, |column, done, out| count_from(out, firsts[column].wrapping_add(done as i64)))
    }

    fn push_all(&mut self, origin: usize, values: &[i64], arity: usize) -> Result<(), Error> {
        self.push_with(origin, (values.len() / arity) as u64, |column, done, out| {
            let values = &values[done as usize * arity + column..];
            match arity {
                1 => out.copy_from_slice(&values[..out.len()]),
                _ => out.iter_mut().zip(values.iter().step_by(arity)).for_each(|(out, value)| *out = *value),
            }
        })
    }

    fn push_with(&mut self, origin: usize, count: u64, fill: impl Fn(usize, u64, &mut [i64])) -> Result<(), Error> {
        let mut done = 0;
        while done < count {
            if self.len == LANES {
                self.flush()?;
            }
            let added = self.len..self.len + (count - done).min((LANES - self.len) as u64) as usize;
            for (column, reg) in self.child.block.columns.iter().enumerate() {
                if let Some(reg) = reg {
                    fill(column, done, &mut self.columns[*reg as usize].values[added.clone()]);
                }
            }
            (done, self.len) = (done + added.len() as u64, added.end);
            self.origins[added].fill(origin as u8);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.machine.charge(self.len)?;
        self.enter()
    }

    fn enter(&mut self) -> Result<(), Error> {
        let rows = std::mem::take(&mut self.len);
        if rows == 0 {
            return Ok(());
        }
        self.import(rows);
        self.machine.block(&self.child.block, self.columns, rows, false)
    }

    fn import(&mut self, rows: usize) {
        for (&from, &to) in self.imports.iter().zip(&self.child.block.imports) {
            gather(&mut self.columns[to as usize].values, &self.parent[from as usize].values, &self.origins[..rows]);
        }
    }
}

fn range_len(start: i64, end: i64) -> u64 {
    if start < end { end.abs_diff(start) } else { 0 }
}

/// Cuts the scan of a one-row parent into parts for threads; none if it is too short to gain.
pub fn parts(
    Context { facts, memory, .. }: Context,
    child: &Child,
    inputs: &[Reg],
    parent: &[Column],
) -> Vec<Range<u64>> {
    let (extent, rows, tuples) = match child.rows {
        Rows::Range => {
            let len = range_len(parent[inputs[0] as usize].values[0], parent[inputs[1] as usize].values[0]);
            (len, len, None)
        }
        Rows::Tuples(relation, 0) => {
            let tuples = facts.tuples(relation);
            (tuples.extent(), tuples.len() as u64, Some(tuples))
        }
        Rows::Delta(target) => {
            let (values, arity) = facts.delta(target);
            let len = (values.len() / arity) as u64;
            (len, len, None)
        }
        _ => return Vec::new(),
    };
    let work = if memory.held() > SMALL_IMAGE { WORK_TO_SPLIT } else { WORK_TO_START };
    let least = (work / child.weight).max(2);
    if rows < least || rayon::current_num_threads() == 1 {
        return Vec::new();
    }
    let count = (2 * rows / least).min(rows).min(8 * rayon::current_num_threads() as u64);
    let cut = |index: u64| {
        let at = (u128::from(extent) * u128::from(index) / u128::from(count)) as u64;
        tuples.map_or(at, |tuples| tuples.start_of_group(at))
    };
    (0..count).map(|index| cut(index)..cut(index + 1)).collect()
}
