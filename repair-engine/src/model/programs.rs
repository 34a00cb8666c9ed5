//! Programs are made once, and kept with the spec. One serves every model that bears out its assumptions.
//!
//! Lowering depends on nothing but the key and those assumptions, so a kept program is the one that would be made.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use smallvec::SmallVec;
use spec_lang::typed::{Clause, ConstraintId, ExprId, RelationId, RuleId, Source, VarId, WalkId};

use super::Model;
use crate::Error;
use crate::analysis::Origin;
use crate::lower::tracked::Tracker;
use crate::lower::{Answer, Lowerer, Property, Shape};
use crate::program::{Postponed, Program};

const MOST_VARIANTS: usize = 8;
/// A process that sees many images starts afresh after programs of so many operations, which take some tens of megabytes.
const MOST_OPERATIONS: usize = 1 << 19;
/// What a program takes however short it is.
const OVERHEAD: usize = 16;

/// What a program works out. A flag says whether it runs under a hypothesis.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Constant(ExprId),
    /// The same, for any image.
    Generic(ExprId),
    Value(ExprId, bool),
    /// Some clauses, the variables that are given, and the expressions that must have given values.
    Rows(Box<[Clause]>, SmallVec<[VarId; 4]>, SmallVec<[ExprId; 2]>, bool),
    /// Which of some given values an expression has in a row of some clauses.
    Among(Box<[Clause]>, ExprId),
    /// The loop at this address in a script, and the variables that are given.
    Loop(usize, SmallVec<[VarId; 4]>),
    Columns(RelationId, Range<usize>),
    /// Rules, each with the clause that takes only the newest tuples; and the constraints that share their scans.
    Rules(Vec<(RuleId, Option<usize>)>, Vec<ConstraintId>),
    Violations(Vec<Origin>),
    /// The same, for the rows in which these variables have some given values.
    ViolationsAt(Origin, SmallVec<[VarId; 4]>),
    Walk(WalkId),
    Chain(RuleId),
    Deferred(Postponed),
    /// The assets of the declaration with this index.
    Assets(usize, bool),
    Standing(Option<Source>),
    /// The keys of a unique constraint: all, or that of a row with these variables.
    Keys(ConstraintId, Option<Vec<VarId>>),
    /// Those of the search. An index is that of a test, or of a link.
    Survey,
    Solutions(usize, ExprId),
    Guards(usize, ExprId),
    Aims(usize, bool),
    Hosts(usize, Option<RelationId>, bool),
    Inlets(usize),
    Join(usize, bool),
    Required(usize),
    Admitted(usize),
}

struct Variant {
    assumptions: Vec<(Property, Answer)>,
    program: Arc<Program>,
    /// What its caller needs to read the rows that it emits.
    notes: Box<dyn Any + Send + Sync>,
}

/// The latest first.
type Variants = Arc<[Arc<Variant>]>;

#[derive(Default)]
pub struct Programs(Mutex<HashMap<Key, Variants>>, AtomicUsize);

/// What it takes to put any question to a model that an incremental check keeps.
#[derive(Default)]
pub struct Inquiry {
    pub programs: Programs,
    /// The aggregates that it has totals of, and their places.
    pub totals: Vec<(ExprId, usize)>,
    pub regions_move: bool,
}

impl Programs {
    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Variants>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn variants(&self, key: &Key) -> usize {
        self.lock().get(key).map_or(0, |variants| variants.len())
    }
}

impl Model<'_> {
    /// For a program that is not kept.
    pub fn lowerer(&self) -> Lowerer<'_> {
        let mut lowerer = Lowerer::new(self.spec, self.analysis, self);
        if let Some(&Inquiry { ref totals, regions_move, .. }) = self.inquiry {
            lowerer.is_hypothetical = true;
            lowerer.tracker = Some(Tracker { regions_move, totals: Some(totals.clone()), ..Tracker::default() }.into());
        }
        lowerer
    }

    pub(super) fn programs(&self) -> &Programs {
        self.inquiry.map_or(self.setting.spec.programs(), |inquiry| &inquiry.programs)
    }

    pub fn program<'m>(
        &'m self,
        key: Key,
        lower: impl FnOnce(&mut Lowerer<'m>) -> Result<(), Error>,
    ) -> Result<Arc<Program>, Error> {
        self.program_with(key, lower).map(|(program, ())| program)
    }

    /// Also gives what `lower` returned when it made the program.
    pub fn program_with<'m, T: Clone + Send + Sync + 'static>(
        &'m self,
        key: Key,
        lower: impl FnOnce(&mut Lowerer<'m>) -> Result<T, Error>,
    ) -> Result<(Arc<Program>, T), Error> {
        if let Some(kept) = self.kept_program(&key)?
            && let Some(notes) = kept.notes.downcast_ref::<T>()
        {
            return Ok((kept.program.clone(), notes.clone()));
        }
        let mut lowerer = self.lowerer();
        let notes = lower(&mut lowerer)?;
        self.keep_program(key, &lowerer, Box::new(notes.clone())).map(|program| (program, notes))
    }

    /// The lock is not held meanwhile, since an answer may take a program of its own.
    fn kept_program(&self, key: &Key) -> Result<Option<Arc<Variant>>, Error> {
        let variants = self.programs().lock().get(key).cloned();
        'variants: for variant in variants.as_deref().unwrap_or_default() {
            for &(property, answer) in &variant.assumptions {
                if self.answer(property)? != answer {
                    continue 'variants;
                }
            }
            return Ok(Some(variant.clone()));
        }
        Ok(None)
    }

    fn keep_program(
        &self,
        key: Key,
        lowerer: &Lowerer,
        notes: Box<dyn Any + Send + Sync>,
    ) -> Result<Arc<Program>, Error> {
        let program = Arc::new(lowerer.finish()?);
        let variant = Arc::new(Variant { assumptions: lowerer.assumptions(), program: program.clone(), notes });
        let mut all = self.programs().lock();
        let operations = &self.programs().1;
        if operations.fetch_add(OVERHEAD + lowerer.graph.size(), Relaxed) > MOST_OPERATIONS {
            operations.store(0, Relaxed);
            all.clear();
        }
        let variants = all.entry(key).or_default();
        *variants = [variant].into_iter().chain(variants.iter().take(MOST_VARIANTS - 1).cloned()).collect();
        Ok(program)
    }
}
