//! The batch interpreter: the one evaluator behind checks, reports and repairs.

mod buffer;
mod codecs;
mod crc;
#[cfg(feature = "compression")]
mod decompress;
mod deferred;
mod expand;
mod find;
mod host;
pub mod kept;
mod kernels;
mod lookup;
mod memo;
mod pieces;
mod reader;
#[cfg(feature = "compression")]
mod repack;
mod sink;
mod steps;
mod strings;
mod unpack;

use std::cell::RefCell;
use std::sync::Arc;

use rayon::prelude::*;
use repair_store::Memory;
use smallvec::{SmallVec, smallvec};
use spec_lang::typed::{Extern, ExternId, WalkFact, WalkId};

pub use self::codecs::Input;
use self::expand::Batcher;
use self::kept::Kept;
use self::kernels::{Column, Sources, accumulate, compute};
pub use self::memo::Memo;
pub use self::reader::Reader;
pub use self::sink::{Batch, Collector, RowLists};
use crate::Error;
use crate::facts::{Edits, Facts, Run};
use crate::functions::Body;
use crate::lanes::{LANES, pick, pick_all};
use crate::meter::Meter;
use crate::program::{Action, Block, Child, Deferred, Program, Reg, Rows};

/// The model as a repair under way has changed it.
pub trait Hypothesis {
    fn edits(&self) -> &Edits;
    /// A fact about a key's walk over the current bytes.
    fn walk_fact(&self, walk: WalkId, fact: WalkFact, key: i64) -> Result<Option<i64>, Error>;
    /// The nodes of a key's walk over the current bytes.
    fn walk_runs(&self, walk: WalkId, key: i64) -> Result<Vec<Run>, Error>;
}

/// What a program needs only now and then.
pub trait Host: Sync {
    fn program_of(&self, deferred: &Deferred) -> Result<Arc<Program>, Error>;
    fn function(&self, id: ExternId) -> Result<(&Extern, &Body), Error>;
    /// For the bytes as they were given, and for those of this model.
    fn memos(&self) -> [&Memo; 2];
    /// What tracked programs ask in place of the facts.
    fn kept(&self) -> &dyn Kept;
}

/// What a program reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub memory: &'a dyn Memory,
    pub facts: &'a Facts,
    /// The rows of [`Rows::Given`].
    pub given: &'a [i64],
    pub hypothesis: Option<&'a dyn Hypothesis>,
    pub meter: &'a Meter<'a>,
    pub host: &'a dyn Host,
    pub parallel: bool,
}

thread_local! {
    /// Spare columns, so that running a small program allocates nothing.
    static SCRATCH: RefCell<Vec<Vec<Column>>> = const { RefCell::new(Vec::new()) };
}

impl Context<'_> {
    pub fn run<C: Collector>(self, program: &Program, inputs: &[i64], collector: &mut C) -> Result<(), Error> {
        let parallel = self.parallel && self.hypothesis.is_none() && C::SPLITS;
        self.with_machine(program, collector, |machine, columns| {
            for (reg, &input) in program.root.columns.iter().zip(inputs) {
                if let Some(reg) = reg {
                    columns[*reg as usize].values[0] = input;
                }
            }
            machine.block(&program.root, columns, 1, parallel)?;
            machine.drain_all(&program.root, columns)
        })
    }

    fn with_machine<C: Collector>(
        self,
        program: &Program,
        collector: &mut C,
        work: impl FnOnce(&mut Machine<C>, &mut [Column]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut scratch = SCRATCH.with_borrow_mut(Vec::pop).unwrap_or_default();
        if scratch.len() < program.cells + program.columns {
            scratch.resize(program.cells + program.columns, Column::ZERO);
        }
        let (cells, columns) = scratch.split_at_mut(program.cells);
        let queued = smallvec![0; program.queues];
        let mut machine =
            Machine { context: self, program, reader: Reader::new(self.memory), cells, queued, collector, work: 0 };
        let result = work(&mut machine, columns).and_then(|()| machine.settle());
        SCRATCH.with_borrow_mut(|spare| spare.push(scratch));
        result
    }
}

struct Machine<'a, C> {
    context: Context<'a>,
    program: &'a Program,
    reader: Reader<'a>,
    cells: &'a mut [Column],
    /// How many rows wait in each queue.
    queued: SmallVec<[usize; 4]>,
    collector: &'a mut C,
    /// Rows that the meter has not been told of.
    work: u64,
}

impl<C: Collector> Machine<'_, C> {
    /// `may_split` holds only for blocks of one row that no accumulator waits for.
    fn block(&mut self, block: &Block, columns: &mut [Column], rows: usize, may_split: bool) -> Result<(), Error> {
        let (columns, deeper) = columns.split_at_mut(block.registers);
        let mut steps = block.steps.as_slice();
        while let [step, rest @ ..] = steps {
            let input = |index: usize| &columns[step.inputs[index] as usize].values;
            match &step.action {
                Action::Compute(_) => {
                    steps = &steps[compute(steps, columns, rows)..];
                    continue;
                }
                Action::Load(load) => {
                    steps = &steps[self.reader.load(*load, steps, columns, rows)?..];
                    continue;
                }
                Action::Lookup(lookup) => {
                    let (sources, out) = Sources::split(columns, step.output);
                    let inputs: SmallVec<[_; 4]> = step.inputs.iter().map(|&reg| sources.get(reg)).collect();
                    self.look_up(lookup, &pick(inputs[0], rows), &inputs[1..], rows, out)?;
                }
                Action::Enter(child) => {
                    let may_split = may_split && child.splits;
                    if !(may_split && self.split(child, &step.inputs, columns)?) {
                        let may_split = may_split && child.rows == Rows::Filter;
                        Batcher::new(self, child, &step.inputs, columns, deeper, may_split).run(rows, None)?;
                    }
                }
                Action::Emit { sink, masked } => {
                    let picks = if *masked { pick(input(0), rows) } else { pick_all(rows) };
                    if picks != [0; LANES / 64] {
                        let values = &step.inputs[usize::from(*masked)..];
                        self.collector.accept(*sink, &Batch { columns, values, picks, rows }, self.context)?;
                    }
                }
                Action::Begin(cell) => self.cells[*cell].values[..rows].copy_from_slice(&input(0)[..rows]),
                Action::Accumulate(cell, combine) => {
                    let lanes = (step.inputs.len() > 2).then(|| input(2));
                    accumulate(
                        *combine,
                        &pick(input(0), rows),
                        &input(1)[..rows],
                        lanes,
                        &mut self.cells[*cell].values,
                    );
                }
                Action::Deferred(deferred) => self.deferred(deferred, step, columns, rows)?,
                Action::Return => {}
                Action::Finish(cell) => {
                    columns[step.output as usize].values[..rows].copy_from_slice(&self.cells[*cell].values[..rows]);
                }
            }
            steps = rest;
        }
        Ok(())
    }

    /// Runs a long scan in parts, on the pool's threads, and merges what they collect in order.
    fn split(&mut self, child: &Child, inputs: &[Reg], columns: &[Column]) -> Result<bool, Error> {
        let parts = expand::parts(self.context, child, inputs, columns);
        if parts.len() < 2 {
            return Ok(false);
        }
        let (Context { memory, facts, given, meter, host, parallel, .. }, program) = (self.context, self.program);
        let forks: Vec<_> = parts.into_iter().map(|part| (part, self.collector.fork())).collect();
        let done = forks.into_par_iter().with_max_len(1).map(|(part, mut fork)| {
            Context { memory, facts, given, hypothesis: None, meter, host, parallel }.with_machine(
                program,
                &mut fork,
                |machine, deeper| {
                    Batcher::new(machine, child, inputs, columns, deeper, false).run(1, Some(part))?;
                    machine.drain_all(&child.block, deeper)
                },
            )?;
            Ok(fork)
        });
        for fork in done.collect::<Result<Vec<C>, Error>>()? {
            self.collector.merge(fork, self.context)?;
        }
        Ok(true)
    }

    /// Runs a child on the rows that wait for it.
    fn drain(&mut self, child: &Child, columns: &mut [Column]) -> Result<(), Error> {
        let Some(queue) = child.queue.filter(|queue| self.queued[queue.index] > 0) else { return Ok(()) };
        let rows = std::mem::take(&mut self.queued[queue.index]);
        for (cell, &to) in self.cells[queue.cell..].iter().zip(&child.block.imports) {
            columns[to as usize].values[..rows].copy_from_slice(&cell.values[..rows]);
        }
        self.block(&child.block, columns, rows, false)
    }

    fn drain_all(&mut self, block: &Block, columns: &mut [Column]) -> Result<(), Error> {
        for step in block.steps.iter().take(if self.queued.is_empty() { 0 } else { usize::MAX }) {
            if let Action::Enter(child) = &step.action {
                self.drain(child, columns)?;
                self.drain_all(&child.block, columns)?;
            }
        }
        Ok(())
    }

    fn charge(&mut self, rows: usize) -> Result<(), Error> {
        self.work += rows as u64;
        if self.work < 1 << 16 { Ok(()) } else { self.settle() }
    }

    fn settle(&mut self) -> Result<(), Error> {
        if self.work == 0 { Ok(()) } else { self.context.meter.spend(std::mem::take(&mut self.work)) }
    }
}
