//! From the typed spec to a program for the machine, specialised to the [`Shape`] of an image.
//!
//! A [`Lowerer`] stands in a scope, a loop of the plan, with a mask of the rows that still count there.
//! Lowering a query moves it inward; [`Lowerer::emit`] hands the rows to a sink.

mod defer;
mod env;
mod expr;
pub mod graph;
mod members;
mod memory;
mod query;
mod reduce;
mod schedule;
mod search;
mod shape;
mod simplify;
pub mod tracked;
mod value;

use std::cell::RefCell;

use foldhash::HashMap;
use spec_lang::Spec;
use spec_lang::typed::{ExprId, VarId};

use self::env::Env;
use self::graph::{Graph, Kind, NodeId, Operands, Output, ROOT, ScopeId, TRUE};
pub use self::shape::{Answer, Property, Shape};
use self::tracked::Tracker;
pub use self::value::Value;
use crate::Error;
use crate::analysis::Analysis;
use crate::program::{Program, Rows};

/// Bounds on a plan, which unrolling and masks can make larger than the spec's text.
const MOST_STEPS: usize = 2_000_000;
const MOST_HEIGHT: u32 = 2_500;

pub struct Lowerer<'a> {
    spec: &'a Spec,
    analysis: &'a Analysis,
    shape: &'a dyn Shape,
    assumed: RefCell<HashMap<Property, (Answer, usize)>>,
    pub graph: Graph,
    pub env: Env,
    scope: ScopeId,
    pub mask: NodeId,
    /// Masks that hold all rows of the current one. What was lowered under them serves here too.
    wider: Vec<NodeId>,
    /// Conditions that hold for every row of the scope.
    facts: Vec<NodeId>,
    /// Whether the result is needed in this very scope, so that rows must not be packed.
    flat: bool,
    /// Whether the program will run under a hypothesis, with other bytes and other members of sets.
    pub is_hypothetical: bool,
    /// Whether the constants and the size of the image are its parameters.
    is_generic: bool,
    /// What the root returns. The first is a mask.
    results: Vec<NodeId>,
    /// How many copies of the current expression unrolling makes.
    unrolled: i64,
    /// A guess at how many rows the current scope will see.
    rows: u64,
    /// Inside a loop, the scope that the outermost one stands in.
    outside: Option<ScopeId>,
    /// A load that is not to be made, and the value that stands in for it.
    pub stand_in: Option<(ExprId, Value)>,
    /// Whether heavy expressions may wait until a row needs them, and inside how many such this one lies.
    may_defer: bool,
    nested: u8,
    /// Whether the program will run many times on one model.
    is_repeated: bool,
    /// The aggregates over `steps` that have been lowered.
    sequences: Vec<ExprId>,
    /// How many more steps the expression under way may take before it is deferred after all.
    patience: Option<usize>,
    steps: usize,
    /// For an incremental check.
    pub tracker: Option<Box<Tracker>>,
}

/// Where a lowerer stands, and how long its lists are.
pub struct Position((ScopeId, NodeId, bool, u64, Option<ScopeId>), [usize; 4]);

impl<'a> Lowerer<'a> {
    pub fn new(spec: &'a Spec, analysis: &'a Analysis, shape: &'a dyn Shape) -> Self {
        let (graph, env, facts) = (Graph::new(), Env::default(), Vec::new());
        Self {
            spec,
            analysis,
            shape,
            assumed: RefCell::default(),
            graph,
            env,
            scope: ROOT,
            mask: TRUE,
            wider: Vec::new(),
            facts,
            flat: false,
            is_hypothetical: false,
            is_generic: false,
            results: Vec::new(),
            unrolled: 1,
            rows: 1,
            outside: None,
            stand_in: None,
            may_defer: false,
            nested: 0,
            is_repeated: false,
            sequences: Vec::new(),
            patience: None,
            steps: 0,
            tracker: None,
        }
    }

    /// Makes a program for images of any shape. It takes longer to make, since no branch is ruled out.
    pub fn generalise(&mut self) {
        (self.is_generic, self.is_hypothetical) = (true, true);
    }

    pub fn expect_rows(&mut self, rows: u64) {
        self.rows = rows;
    }

    pub fn input(&mut self, index: usize) -> Value {
        Value::any(self.graph.add(Kind::Column(ROOT, index), &[]))
    }

    /// Gives some variables the first inputs.
    pub fn bind_inputs(&mut self, vars: impl IntoIterator<Item = VarId>) {
        for (index, var) in vars.into_iter().enumerate() {
            let value = self.input(index);
            self.env.bind(var, value);
        }
    }

    /// Sends the values of the rows in `mask` to a sink.
    pub fn emit(&mut self, sink: usize, mask: NodeId, values: impl IntoIterator<Item = NodeId>) {
        let operands: Operands = std::iter::once(mask).chain(values).collect();
        self.graph.output(self.scope, Output::Emit(sink), operands);
    }

    /// The nodes of those variables that have a value.
    pub fn nodes_of(&self, vars: impl Iterator<Item = VarId>) -> Vec<NodeId> {
        vars.filter_map(|var| Some(self.env.get(var)?.node)).collect()
    }

    /// Whether a node is the first column of the outermost loop, so that equal values come together.
    pub fn is_outer_column(&self, node: NodeId) -> bool {
        let Kind::Column(scope, 0) = self.graph.node(node).kind else { return false };
        let scope = self.graph.scope(scope);
        scope.depth == 1 && matches!(scope.rows, Rows::Range | Rows::Tuples(_, 0))
    }

    pub fn finish(&self) -> Result<Program, Error> {
        if self.graph.tallest > MOST_HEIGHT {
            return Err(Error::Budget("too deep an expression"));
        }
        Ok(schedule::schedule(&self.graph, &self.results))
    }

    /// Lowers one query of several, and comes back to where it started.
    pub fn branch<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let start = self.position();
        let result = lower(self);
        self.go_back(start);
        result
    }

    pub fn position(&self) -> Position {
        let lens = [self.env.vars.len(), self.env.passing.len(), self.facts.len(), self.wider.len()];
        Position((self.scope, self.mask, self.flat, self.rows, self.outside), lens)
    }

    pub fn go_back(&mut self, Position(saved, [vars, memo, facts, wider]): Position) {
        self.wider.truncate(wider);
        (self.scope, self.mask, self.flat, self.rows, self.outside) = saved;
        self.env.vars.truncate(vars);
        self.facts.truncate(facts);
        for key in self.env.passing.drain(memo..) {
            self.env.memo.remove(&key);
        }
    }

    /// A branch that opens no scope, so that its nodes can be used afterwards.
    pub fn in_place<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.branch(|this| {
            this.flat = true;
            lower(this)
        })
    }

    /// Lowers with no variable in sight, and stays where that leads.
    pub fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let outer = std::mem::take(&mut self.env.vars);
        let result = lower(self);
        self.env.vars = outer;
        result
    }

    fn assuming(&self, test: NodeId) -> NodeId {
        if self.facts.contains(&test) { TRUE } else { test }
    }

    fn spend(&mut self) -> Result<(), Error> {
        self.steps += 1;
        self.patience = self.patience.map(|left| left.saturating_sub(1));
        if self.steps > MOST_STEPS || self.patience == Some(0) {
            Err(Error::Budget("too large a plan"))
        } else {
            Ok(())
        }
    }
}
