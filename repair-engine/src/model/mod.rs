//! The model: the sets, relations and walks that the bytes mean.

mod bits;
mod build;
mod counts;
mod derived;
mod edits;
mod sparse;
pub mod successors;
mod tuples;
mod walked;

use std::ops::Range;
use std::sync::OnceLock;

use repair_store::Memory;
use spec_lang::Spec;
use spec_lang::typed::{
    Column, ConstId, Expr, ExprId, Piece, Relation, RelationId, RuleId, Source, Table, Target, Walk, WalkId,
};

use self::bits::Bits;
use self::counts::Counts;
pub use self::edits::Edits;
use self::sparse::Sparse;
pub use self::tuples::{Tuple, Tuples, hash, project};
pub use self::walked::{Run, Walked};
use crate::analysis::Analysis;
use crate::check::Riders;
use crate::lower::Lowerer;
use crate::lower::graph::{FALSE, TRUE};
use crate::machine::kept::Kept;
use crate::machine::program::Program;
use crate::machine::unpack::Streams;
use crate::machine::{Batch, Context, RowLists};
use crate::meter::Meter;
use crate::{Error, Functions, Options};

pub struct Model<'a> {
    pub spec: &'a Spec,
    pub analysis: &'a Analysis,
    pub memory: &'a dyn Memory,
    pub meter: Meter<'a>,
    pub parallel: bool,
    pub functions: &'a Functions,
    pub consts: Table<ConstId, Option<i64>>,
    relations: Table<RelationId, Tuples>,
    /// Streamed relations, where a query needed them stored after all.
    stored_late: Table<RelationId, OnceLock<Tuples>>,
    counts: Table<RelationId, Vec<OnceLock<Counts>>>,
    pub walks: Table<WalkId, Walked>,
    /// Rules that may have rows that are unreadable.
    pub doubtful: Table<RuleId, bool>,
    /// What tracked programs ask instead.
    pub kept: Option<&'a dyn Kept>,
    pub streams: Streams,
}

impl<'a> Model<'a> {
    /// A model with no constants or relations yet.
    pub fn new(spec: &'a Spec, analysis: &'a Analysis, memory: &'a dyn Memory, options: &'a Options) -> Self {
        Self {
            spec,
            analysis,
            memory,
            meter: Meter::new(memory, &options.control),
            parallel: options.parallel,
            functions: &options.functions,
            consts: Table::default(),
            relations: Table::default(),
            stored_late: Table::default(),
            counts: Table::default(),
            walks: Table::default(),
            doubtful: Table::default(),
            kept: None,
            streams: Streams::default(),
        }
    }

    /// Works out the first `count` constants.
    pub fn define(&mut self, count: usize) -> Result<(), Error> {
        self.functions.cover(self.spec)?;
        for (_, constant) in self.spec.consts.iter().take(count).skip(self.consts.len()) {
            let value = self.constant(constant.value)?;
            self.consts.push(value);
        }
        Ok(())
    }

    /// Builds the relations. The preconditions must hold, since sizes come from constants.
    pub fn fill(&mut self, keep_order: bool, riders: &mut Riders) -> Result<(), Error> {
        self.fill_needed(&self.spec.relations.map(|_, _| true), keep_order, riders)
    }

    /// Builds some relations and those that they depend on. The rest take no room, and must not be read.
    pub fn fill_only(&mut self, wanted: &[RelationId]) -> Result<(), Error> {
        self.fill_needed(&self.analysis.needed_for(self.spec, wanted), false, &mut Riders::default())
    }

    /// Forgets what an earlier call has built.
    fn fill_needed(
        &mut self,
        needed: &Table<RelationId, bool>,
        keep_order: bool,
        riders: &mut Riders,
    ) -> Result<(), Error> {
        let spec = self.spec;
        self.stored_late = spec.relations.map(|_, _| OnceLock::new());
        self.counts = spec.relations.map(|_, relation| relation.columns.iter().map(|_| OnceLock::new()).collect());
        (self.walks, self.relations, self.doubtful) =
            (Table::default(), Table::default(), spec.rules.map(|_, _| false));
        for (_, walk) in spec.walks.iter() {
            self.walks.push(if needed[walk.visited] { self.empty_walk(walk)? } else { Walked::default() });
        }
        for (id, relation) in spec.relations.iter() {
            let mut tuples = match needed[id] {
                true => self.empty_relation(relation.repeats.map_or(relation, |base| &spec.relations[base]))?,
                false => Tuples::new(relation.columns.len(), Bits::default(), Sparse::default()),
            };
            tuples.order = (keep_order && tuples.arity == 1).then(Vec::new);
            self.relations.push(tuples);
        }
        self.build(needed, riders)
    }

    fn empty_walk(&self, walk: &Walk) -> Result<Walked, Error> {
        let range = self.dense_range(Column::Range(walk.domain.0, walk.domain.1))?;
        let (start, size) = range.ok_or(Error::Budget("too large a walk"))?;
        Ok(Walked::new(start, size, self.sparse(walk.key)?))
    }

    fn empty_relation(&self, relation: &Relation) -> Result<Tuples, Error> {
        let range = match (relation.walk, relation.columns.as_slice()) {
            (Some(walk), _) => Some((self.walks[walk].start, self.walks[walk].size)),
            (None, &[column]) => self.dense_range(column)?,
            _ => None,
        };
        let bits = range.map_or_else(Bits::default, |(start, size)| Bits::new(start, size));
        Ok(Tuples::new(relation.columns.len(), bits, self.sparse(relation.columns[0])?))
    }

    pub fn context(&self) -> Context<'_> {
        Context { model: self, memory: self.memory, draft: None }
    }

    /// The value of an expression that has no free variable.
    pub fn constant(&self, expr: ExprId) -> Result<Option<i64>, Error> {
        match self.spec.exprs[expr] {
            Expr::Int(value) => return Ok(Some(value)),
            Expr::Const(constant) => return Ok(self.consts[constant]),
            _ => {}
        }
        let mut lowerer = Lowerer::new(self, false);
        let value = lowerer.expr(expr)?;
        if let (Some(constant), TRUE) = (lowerer.graph.as_constant(value.node), value.defined) {
            return Ok(Some(constant));
        }
        if value.defined == FALSE {
            return Ok(None);
        }
        lowerer.emit(0, value.defined, [value.node]);
        let mut result = None;
        self.context().run(&lowerer.finish()?, &[], &mut |batch: &Batch| result = Some(batch.column(0)[0]))?;
        Ok(result)
    }

    /// How many bits a piece has, if that is a number that can be read.
    pub fn width_of(&self, piece: &Piece, width: Option<i64>) -> Option<u32> {
        let most = if self.spec.exprs[piece.bit] == Expr::Int(0) { 64 } else { 57 };
        width.filter(|width| (0..=most).contains(width)).map(|width| width as u32)
    }

    /// A column's range, if it is small enough to index directly. An undefined one is empty.
    fn dense_range(&self, column: Column) -> Result<Option<(i64, u32)>, Error> {
        let Column::Range(start, end) = column else { return Ok(None) };
        Ok(match self.constant(start)?.zip(self.constant(end)?) {
            Some((start, end)) if start < end => {
                Some(end.abs_diff(start)).filter(|&size| size <= self.meter.dense).map(|size| (start, size as u32))
            }
            _ => Some((0, 0)),
        })
    }

    /// The bytes of the record that a tuple starts with, if its source holds records.
    pub fn record_at(&self, source: Option<&Source>, tuple: &[i64]) -> Result<Option<Range<u64>>, Error> {
        let (Some(&Source::Relation(relation)), Some(&address)) = (source, tuple.first()) else { return Ok(None) };
        let Column::Record(size) = self.spec.relations[relation].columns[0] else { return Ok(None) };
        Ok(self.constant(size)?.map(|size| address as u64..address.saturating_add(size) as u64))
    }

    fn sparse(&self, column: Column) -> Result<Sparse, Error> {
        Ok(Sparse::new(if let Column::Record(size) = column { self.constant(size)?.unwrap_or(1) } else { 1 }))
    }

    /// A relation's tuples. A streamed one has none until [`Self::store`].
    pub fn tuples(&self, relation: RelationId) -> &Tuples {
        self.stored_late[relation].get().unwrap_or(&self.relations[relation])
    }

    /// The values that the last round of a recursion added, and how many make a tuple.
    pub fn delta(&self, target: Target) -> (&[i64], usize) {
        match target {
            Target::Relation(relation) => (&self.relations[relation].delta, self.relations[relation].arity),
            Target::Walk(walk) => (&self.walks[walk].delta, 1),
        }
    }

    /// A program that emits some columns of each tuple of a relation.
    fn scan(&self, relation: RelationId, columns: Range<usize>) -> Result<Program, Error> {
        let mut lowerer = Lowerer::new(self, false);
        let tuple = lowerer.tuples(relation, &vec![None; self.relations[relation].arity])?;
        lowerer.emit(0, lowerer.mask, tuple[columns].iter().map(|value| value.node));
        lowerer.finish()
    }

    pub fn store(&self, relation: RelationId) -> Result<&Tuples, Error> {
        if self.analysis.streamed[relation].is_some() && self.stored_late[relation].get().is_none() {
            let (mut tuples, mut rows) = (
                Tuples::new(self.relations[relation].arity, Bits::default(), Sparse::default()),
                RowLists(vec![Vec::new()]),
            );
            self.context().run(&self.scan(relation, 0..tuples.arity)?, &[], &mut rows)?;
            tuples.append(rows.0.remove(0));
            tuples.complete();
            self.stored_late[relation].get_or_init(|| tuples);
        }
        Ok(self.tuples(relation))
    }

    pub fn counts(&self, relation: RelationId, column: usize) -> Result<&Counts, Error> {
        let slot = &self.counts[relation][column];
        if let Some(counts) = slot.get() {
            return Ok(counts);
        }
        let few = if self.analysis.streamed[relation].is_some() { usize::MAX } else { self.tuples(relation).len() };
        let range = self.dense_range(self.spec.relations[relation].columns[column])?;
        let (start, size) = range.filter(|&(_, size)| size as usize / 64 < few).unwrap_or((0, 0));
        let (mut counts, most) = (Counts::new(start, size), self.meter.rows);
        self.context().run(&self.scan(relation, column..column + 1)?, &[], &mut |batch: &Batch| {
            let values = batch.column(0);
            if counts.spilled() <= most {
                batch.for_each(|row| counts.add(values[row]));
            }
        })?;
        self.meter.hold(counts.spilled())?;
        Ok(slot.get_or_init(|| counts))
    }
}
