//! The state of one round: the bytes and the model as repairs have changed them so far.
//!
//! Every change is an [`Op`] in a log, so that a candidate can be tried, measured, taken back and replayed.

mod append;
mod considered;
mod decision;
mod grounds;
mod loops;
mod pools;
mod ranked;
mod script;
mod trails;
pub mod witness;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use repair_store::{Checkpoint, Overlay};
use spec_lang::Spec;
use spec_lang::typed::{FieldId, PoolId, RelationId, RuleId, Source, Stored, WalkFact, WalkId};

pub use self::considered::{Considered, Criteria, STAYS_FALSE, WORSE_PLAN};
pub use self::decision::{ChoicePoint, Decision};
pub use self::grounds::Grounds;
pub use self::pools::Pools;
use self::trails::Trails;
use self::witness::Inquiry;
use super::assets::Original;
use crate::analysis::{Env, Tuple};
use crate::facts::{Edits, Run};
use crate::machine::{Context, Hypothesis};
use crate::model::Model;
use crate::program::Program;
use crate::query::{Cell, Eval, Evaluator};
use crate::{Error, Message};

/// How many candidates for one violation are explained.
const MOST_CONSIDERED: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Store {
        cell: Cell,
        old: i64,
        new: i64,
        fit: Fit,
    },
    Bytes {
        field: FieldId,
        at: Range<u64>,
        content: Content,
    },
    /// The image grows or shrinks.
    Resize {
        old: u64,
        new: u64,
    },
    /// The model gains or loses a tuple, because of the writes beside this.
    Member(RelationId, Tuple, bool),
    /// A walk's link at this node has changed.
    Relink(WalkId, u32),
    /// The writes beside this shorten this key's walk.
    Cut(WalkId, i64),
    /// The writes beside this keep this rule from firing for this subject.
    Unfire(RuleId, Tuple),
    /// The writes beside this come from the recipe with this index.
    Recipe(usize, Tuple),
    /// The writes before this make a checksum match again.
    Witness(Grounds),
    Take(PoolId, i64),
    Give(PoolId, i64),
    Advise(Message),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Literal(Vec<u8>),
    Fill(u8),
    CopyOf(u64),
}

/// How well founded a stored value is, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The spec names it, it is the only one that will do, or it is one bit from the old value.
    Exact,
    /// The nearest of several.
    Nearest,
}

impl Op {
    /// The bytes that it writes.
    pub fn written(&self) -> Option<Range<u64>> {
        match self {
            Self::Store { cell, .. } => Some(cell.bytes()),
            Self::Bytes { at, .. } => Some(at.clone()),
            &Self::Resize { old, new } => Some(old.min(new)..old.max(new)),
            _ => None,
        }
    }
}

/// One way to reach a goal.
pub type Ops = Vec<Op>;

#[derive(Clone, Copy)]
pub struct Mark {
    log: usize,
    bytes: Checkpoint,
    edits: usize,
}

pub struct State<'a, 'o, 'm> {
    pub spec: &'a Spec,
    pub model: &'a Model<'a>,
    pub evaluator: &'a Evaluator<'a>,
    pub overlay: &'o mut Overlay<'m>,
    pub original: &'a Original<'a>,
    pub pools: &'o mut Pools,
    pub edits: Edits,
    pub trails: Trails,
    pub inquiry: Inquiry,
    /// For each source of subjects, the program that says how one stands.
    pub standing_programs: RefCell<HashMap<Option<&'a Source>, Arc<Program>>>,
    log: Vec<Op>,
    /// What the current rows of ranked loops copy, as it was before the loop.
    kept: Vec<(Stored, Vec<u8>)>,
    /// The candidates for the current violation, if it is to be explained.
    pub considered: Option<Vec<Considered<'a>>>,
    /// What stopped a script, since this was last cleared.
    pub obstacle: Option<&'static str>,
    /// How many more goals the current violation may open.
    pub effort: usize,
    /// How many more questions all violations together may ask, where that is limited.
    pub budget: std::cell::Cell<Option<u64>>,
}

impl<'a, 'o, 'm> State<'a, 'o, 'm> {
    pub fn new(
        evaluator: &'a Evaluator<'a>,
        original: &'a Original<'a>,
        overlay: &'o mut Overlay<'m>,
        pools: &'o mut Pools,
    ) -> Self {
        let model = evaluator.plain().model();
        let (edits, trails) = (Edits::default(), Trails::new(model.spec));
        Self {
            spec: model.spec,
            model,
            evaluator,
            original,
            overlay,
            pools,
            edits,
            trails,
            inquiry: Inquiry::default(),
            standing_programs: RefCell::default(),
            log: Vec::new(),
            kept: Vec::new(),
            considered: None,
            obstacle: None,
            effort: 0,
            budget: None.into(),
        }
    }

    pub fn spend(&self, questions: u64) {
        self.budget.update(|left| left.map(|left| left.saturating_sub(questions)));
    }

    pub fn note_candidate(&mut self, candidate: impl FnOnce() -> Considered<'a>) {
        if let Some(considered) = self.considered.as_mut().filter(|it| it.len() < MOST_CONSIDERED) {
            considered.push(candidate());
        }
    }

    pub fn is_spent(&self) -> bool {
        self.budget.get() == Some(0)
    }

    pub fn eval(&self) -> Eval<'_, 'a> {
        self.spend(1);
        Eval {
            evaluator: self.evaluator,
            context: Context { memory: self.overlay, hypothesis: Some(self), ..self.model.context() },
        }
    }

    /// `env` with the variables that `let` clauses name brought up to date.
    pub fn refresh(&self, env: &Env) -> Result<Env, Error> {
        let mut env = env.clone();
        for index in 0..env.0.len() {
            if let Some(value) = self.model.analysis.clauses(self.spec).definitions[env.0[index].0]
                && self.eval().can_evaluate(value, &env)
            {
                env.0[index].1 = self.eval().value(value, &env)?;
            }
        }
        Ok(env)
    }

    pub fn mark(&mut self) -> Mark {
        Mark { log: self.log.len(), bytes: self.overlay.checkpoint(), edits: self.edits.checkpoint() }
    }

    pub fn since(&self, mark: Mark) -> &[Op] {
        &self.log[mark.log..]
    }

    /// Takes back everything after `mark`, and returns it.
    pub fn rollback(&mut self, mark: Mark) -> Ops {
        self.overlay.rollback(mark.bytes);
        self.edits.rollback(mark.edits);
        let ops = self.log.split_off(mark.log);
        for op in ops.iter().rev() {
            self.trails.undo(self.model, op);
            self.pools.undo(op);
        }
        ops
    }

    /// Keeps everything so far for good.
    pub fn commit(&mut self) {
        self.overlay.commit();
        self.log.clear();
    }

    /// Runs `work`, and takes its changes back.
    pub fn tentatively<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<(T, Ops), Error> {
        let mark = self.mark();
        let result = work(self);
        let ops = self.rollback(mark);
        Ok((result?, ops))
    }

    /// What `work` does, if it succeeds.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<bool, Error>) -> Result<Option<Ops>, Error> {
        self.tentatively(work).map(|(succeeded, ops)| succeeded.then_some(ops))
    }

    pub fn apply(&mut self, op: Op) -> Result<(), Error> {
        match &op {
            Op::Store { cell, new, .. } => cell.write(self.overlay, Overlay::write, *new)?,
            Op::Bytes { at, content: Content::Literal(bytes), .. } => self.overlay.write(at.start, bytes)?,
            Op::Bytes { at, content: Content::Fill(byte), .. } => self.overlay.fill(at.clone(), *byte)?,
            Op::Bytes { at, content: Content::CopyOf(from), .. } => {
                self.overlay.copy(at.start, *from..from + (at.end - at.start))?
            }
            Op::Resize { new, .. } => self.overlay.resize(*new)?,
            Op::Member(relation, tuple, member) => self.edits.flip(*relation, tuple, *member),
            Op::Relink(..) | Op::Cut(..) | Op::Unfire(..) | Op::Recipe(..) | Op::Witness(_) => {}
            Op::Take(..) | Op::Give(..) | Op::Advise(_) => {}
        }
        self.trails.redo(self.model, &op);
        self.pools.redo(&op);
        self.log.push(op);
        Ok(())
    }

    pub fn replay(&mut self, ops: &[Op]) -> Result<(), Error> {
        ops.iter().try_for_each(|op| self.apply(op.clone()))
    }

    /// Writes some bytes of a field, and returns whether it may be written.
    fn write(&mut self, field: FieldId, at: Range<u64>, content: Content) -> Result<bool, Error> {
        let may = !self.spec.fields[field].is_fixed;
        if may {
            self.apply(Op::Bytes { field, at, content })?;
        }
        Ok(may)
    }

    /// Stores a value, and returns whether the cell may be written and can hold it.
    pub fn store(&mut self, cell: Cell, new: i64, fit: Fit) -> Result<bool, Error> {
        let (old, fits) = (cell.read(self.overlay)?, cell.wrap(new) == new && !self.spec.fields[cell.field].is_fixed);
        if fits && old != new {
            self.apply(Op::Store { cell, old, new, fit })?;
        }
        Ok(fits)
    }

    /// The present state of each field that some operations store to.
    pub fn fingerprints(&self, ops: &[Op]) -> Result<Vec<u64>, Error> {
        ops.iter()
            .filter_map(|op| if let Op::Store { cell, .. } = op { Some(cell.fingerprint(self.overlay)) } else { None })
            .collect()
    }

    pub fn is_member(&self, relation: RelationId, tuple: &[i64]) -> Result<bool, Error> {
        match self.edits.get(relation, tuple) {
            Some(member) => Ok(member),
            None => Ok(self.model.store(relation)?.contains(tuple)),
        }
    }

    /// Notes that the writes so far have changed a tuple's membership, and with it that of its partition's other half.
    pub fn set_member(&mut self, relation: RelationId, tuple: &[i64], member: bool) -> Result<(), Error> {
        if self.is_member(relation, tuple)? == member {
            return Ok(());
        }
        self.apply(Op::Member(relation, tuple.into(), member))?;
        match self.spec.relations[relation].siblings.as_slice() {
            siblings if member => siblings.iter().try_for_each(|&sibling| self.set_member(sibling, tuple, false)),
            &[sibling] => self.set_member(sibling, tuple, true),
            _ => Ok(()),
        }
    }
}

impl Hypothesis for State<'_, '_, '_> {
    fn edits(&self) -> &Edits {
        &self.edits
    }

    fn walk_fact(&self, walk: WalkId, fact: WalkFact, key: i64) -> Result<Option<i64>, Error> {
        let trail = self.trail(walk, key)?;
        Ok(match fact {
            WalkFact::Len => Some(trail.len.into()),
            WalkFact::End => Some(trail.end as i64),
            _ => trail.len.checked_sub(1).and_then(|last| trail.node_at(&self.model.walks[walk], last)),
        })
    }

    fn walk_runs(&self, walk: WalkId, key: i64) -> Result<Vec<Run>, Error> {
        Ok(self.trail(walk, key)?.runs(&self.model.walks[walk]).collect())
    }
}
