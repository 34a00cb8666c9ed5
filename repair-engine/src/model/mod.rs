//! The model: the sets, relations and walks that the bytes mean.

mod build;
mod derived;
mod prepared;
mod programs;
mod serve;
mod shared_scans;
mod successors;
mod unique;
mod violations;

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use repair_store::Memory;
use spec_lang::Spec;
use spec_lang::typed::{Column, Expr, ExprId, Relation, RelationId, RuleId, Source, Table, Walk, WalkFact, WalkId};

pub use self::prepared::Prepared;
pub use self::programs::{Inquiry, Key};
pub use self::shared_scans::SharedScans;
pub use self::successors::Successors;
pub use self::unique::KeyLayout;
use crate::analysis::Analysis;
use crate::facts::{Bits, Counts, Facts, Sparse, Tuples, Walked};
use crate::lower::Lowerer;
use crate::lower::graph::{FALSE, TRUE};
use crate::machine::kept::Kept;
use crate::machine::{Batch, Context, Memo, RowLists};
use crate::meter::Meter;
use crate::program::{NO_NODE, Program, Question};
use crate::{Error, Options};

/// After so many programs for one constant, the next is made to serve all images.
const VARIANTS_TO_GENERALISE: usize = 3;

/// What all models of one run share. Their bytes are those of one image, or of overlays on it.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub spec: &'a Prepared,
    pub options: &'a Options,
    pub memo: &'a Memo,
}

pub struct Model<'a> {
    pub setting: Setting<'a>,
    pub spec: &'a Spec,
    pub analysis: &'a Analysis,
    pub memory: &'a dyn Memory,
    pub meter: Meter<'a>,
    pub parallel: bool,
    /// Whether it is one of many that differ a little, and so should share their programs.
    pub is_trial: bool,
    pub facts: Facts,
    /// Rules that may have rows that are unreadable.
    pub doubtful: Table<RuleId, bool>,
    /// What tracked programs ask instead.
    pub kept: Option<&'a dyn Kept>,
    /// With this, all of its own programs are such.
    pub inquiry: Option<&'a Inquiry>,
    memo: Memo,
    /// No other model has it, nor this one once it is filled again.
    number: u64,
}

impl Deref for Model<'_> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl<'a> Model<'a> {
    /// A model with no constants or relations yet.
    pub fn new(setting @ Setting { spec, options, .. }: Setting<'a>, memory: &'a dyn Memory) -> Self {
        Self {
            setting,
            spec,
            analysis: spec.analysis(),
            memory,
            meter: Meter::new(memory, options),
            parallel: options.parallel,
            is_trial: false,
            facts: Facts::default(),
            doubtful: Table::default(),
            kept: None,
            inquiry: None,
            memo: Memo::default(),
            number: fresh_number(),
        }
    }

    /// Works out the first `count` constants.
    pub fn define(&mut self, count: usize) -> Result<(), Error> {
        self.setting.options.functions.cover(self.spec)?;
        let enabled = &self.setting.options.enabled;
        for (id, constant) in self.spec.consts.iter().take(count).skip(self.consts.len()) {
            let is_on = self.spec.options.iter().any(|it| it.constant == id && enabled.contains(&it.name));
            let value = if is_on { Some(1) } else { self.constant(constant.value)? };
            self.facts.consts.push(value);
        }
        Ok(())
    }

    /// Builds the relations. The preconditions must hold, since sizes come from constants.
    pub fn fill(&mut self, keep_order: bool, shared: &mut SharedScans) -> Result<(), Error> {
        self.fill_needed(&self.spec.relations.map(|_, _| true), keep_order, shared)
    }

    /// Builds some relations and those that they depend on. The rest take no room, and must not be read.
    pub fn fill_only(&mut self, wanted: &[RelationId]) -> Result<(), Error> {
        self.fill_needed(&self.analysis.needed_for(self.spec, wanted), false, &mut SharedScans::default())
    }

    /// Forgets what an earlier call has built.
    fn fill_needed(
        &mut self,
        needed: &Table<RelationId, bool>,
        keep_order: bool,
        shared: &mut SharedScans,
    ) -> Result<(), Error> {
        let (spec, consts) = (self.spec, std::mem::take(&mut self.facts.consts));
        let stored_late = spec.relations.map(|_, _| OnceLock::new());
        let tallied = spec.relations.map(|_, relation| relation.columns.iter().map(|_| OnceLock::new()).collect());
        self.facts = Facts { consts, stored_late, tallied, ..Facts::default() };
        (self.doubtful, self.number) = (spec.rules.map(|_, _| false), fresh_number());
        for (_, walk) in spec.walks.iter() {
            let walked = if needed[walk.visited] { self.empty_walk(walk)? } else { Walked::default() };
            self.facts.walks.push(walked);
        }
        for (id, relation) in spec.relations.iter() {
            let mut tuples = match needed[id] {
                true => self.empty_relation(relation.repeats.map_or(relation, |base| &spec.relations[base]))?,
                false => Tuples::new(relation.columns.len(), Bits::default(), Sparse::default()),
            };
            tuples.order = (keep_order && tuples.arity == 1).then(Vec::new);
            self.facts.relations.push(tuples);
        }
        self.build(needed, shared)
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
        let Self { memory, ref facts, ref meter, parallel, .. } = *self;
        Context { memory, facts, given: &[], hypothesis: None, meter, host: self, parallel }
    }

    /// The value of an expression that has no free variable.
    pub fn constant(&self, expr: ExprId) -> Result<Option<i64>, Error> {
        match self.spec.exprs[expr] {
            Expr::Int(value) => return Ok(Some(value)),
            Expr::Const(constant) => return Ok(self.consts[constant]),
            _ => {}
        }
        // The value, if lowering alone tells it.
        let lower = |lowerer: &mut Lowerer| {
            let value = lowerer.expr(expr)?;
            Ok(match (lowerer.graph.as_constant(value.node), value.defined) {
                (_, FALSE) => Some(None),
                (constant @ Some(_), TRUE) => Some(constant),
                _ => {
                    lowerer.emit(0, value.defined, [value.node]);
                    None
                }
            })
        };
        let varies = !self.spec.exprs.traits(expr).reads_model
            && self.programs().variants(&Key::Constant(expr)) >= VARIANTS_TO_GENERALISE;
        let generic = varies.then(|| {
            self.program_with(Key::Generic(expr), |lowerer| {
                lowerer.generalise();
                lower(lowerer)
            })
        });
        let (program, mut result) = match generic {
            Some(Ok(generic)) => generic,
            _ => self.program_with(Key::Constant(expr), lower)?,
        };
        if result.is_none() {
            self.context().run(&program, &[], &mut |batch: &Batch| result = Some(Some(batch.column(0)[0])))?;
        }
        Ok(result.flatten())
    }

    /// The last node of a key's walk.
    pub fn last_node(&self, walk: WalkId, key: i64) -> Option<i64> {
        match self.kept {
            Some(kept) => Some(kept.answer(Question::Walk(walk, WalkFact::Last), &[key])).filter(|&it| it != NO_NODE),
            None => self.walks[walk].fact(WalkFact::Last, key, &mut 0),
        }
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

    /// A program that emits some columns of each tuple of a relation.
    fn scan(&self, relation: RelationId, columns: Range<usize>) -> Result<Arc<Program>, Error> {
        self.program(Key::Columns(relation, columns.clone()), |lowerer| {
            let tuple = lowerer.tuples(relation, &vec![None; self.spec.relations[relation].columns.len()])?;
            lowerer.emit(0, lowerer.mask, tuple[columns].iter().map(|value| value.node));
            Ok(())
        })
    }

    pub fn store(&self, relation: RelationId) -> Result<&Tuples, Error> {
        if self.analysis.streamed[relation].is_some() && self.stored_late[relation].get().is_none() {
            let (mut tuples, mut rows) = (
                Tuples::new(self.relations[relation].arity, Bits::default(), Sparse::default()),
                RowLists(vec![Vec::new()]),
            );
            self.context().run(&*self.scan(relation, 0..tuples.arity)?, &[], &mut rows)?;
            tuples.append(rows.0.remove(0));
            tuples.complete();
            self.stored_late[relation].get_or_init(|| tuples);
        }
        Ok(self.tuples(relation))
    }

    pub fn counts(&self, relation: RelationId, column: usize) -> Result<&Counts, Error> {
        let slot = &self.tallied[relation][column];
        if let Some(counts) = slot.get() {
            return Ok(counts);
        }
        let few = if self.analysis.streamed[relation].is_some() { usize::MAX } else { self.tuples(relation).len() };
        let range = self.dense_range(self.spec.relations[relation].columns[column])?;
        let (start, size) = range.filter(|&(_, size)| size as usize / 64 < few).unwrap_or((0, 0));
        let (mut counts, most) = (Counts::new(start, size), self.meter.rows);
        self.context().run(&*self.scan(relation, column..column + 1)?, &[], &mut |batch: &Batch| {
            let values = batch.column(0);
            if counts.spilled() <= most {
                batch.for_each(|row| counts.add(values[row]));
            }
        })?;
        self.meter.hold(counts.spilled())?;
        Ok(slot.get_or_init(|| counts))
    }
}
