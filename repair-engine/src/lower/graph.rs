//! The logical plan: one graph of shared operations, and the tree of loops that they run in.
//!
//! Equal nodes and equal loops are the same, which is all that fusing scans takes.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::{SmallVec, smallvec};

use crate::program::{Combine, Kernel, Load, Lookup, Postponed, Rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub u32);

pub const FALSE: NodeId = NodeId(0);
pub const TRUE: NodeId = NodeId(1);
pub const ROOT: ScopeId = ScopeId(0);

pub type Operands = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Compute(Kernel),
    Load(Load),
    Lookup(Lookup),
    /// A column of a scope's source. The root's are the program's inputs.
    Column(ScopeId, usize),
    /// The number of the row within a scope's batch.
    Lane(ScopeId),
    /// The final value of an accumulator.
    Cell(usize),
    /// The operands are a mask and the inputs.
    Deferred(Box<Postponed>),
    /// Where the operand, which is deferred, is defined.
    HasValue,
}

pub struct Node {
    pub kind: Kind,
    pub operands: Operands,
    /// The innermost scope that it depends on.
    pub home: Option<ScopeId>,
    pub height: u32,
}

pub struct Scope {
    pub parent: ScopeId,
    pub depth: usize,
    pub rows: Rows,
    pub operands: Operands,
    pub outputs: Vec<(Output, Operands)>,
    /// Those that lead to an output, except the bodies of reductions.
    pub children: Vec<ScopeId>,
    /// The accumulators of the reduction that this scope is the body of.
    pub cells: Vec<usize>,
    /// A guess at how many rows it has for each of its parent's.
    pub turns: u64,
    attached: bool,
    /// Of the tallest node that it, or a scope inside it, needs.
    height: u32,
}

pub enum Output {
    /// The operands are a mask and the values.
    Emit(usize),
    /// The operands are a mask, a value and perhaps a lane.
    Accumulate(usize, Combine),
}

pub struct Cell {
    pub body: ScopeId,
    pub init: NodeId,
}

pub struct Graph {
    nodes: Vec<Node>,
    scopes: Vec<Scope>,
    pub cells: Vec<Cell>,
    known_nodes: HashTable<(u64, NodeId)>,
    known_scopes: HashMap<(ScopeId, Rows, Operands), ScopeId>,
    pub tallest: u32,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self {
            nodes: Vec::with_capacity(64),
            scopes: Vec::new(),
            cells: Vec::new(),
            known_nodes: HashTable::with_capacity(64),
            known_scopes: HashMap::default(),
            tallest: 0,
        };
        graph.constant(0);
        graph.constant(1);
        graph.add_scope(ROOT, Rows::Filter, Operands::new(), true);
        graph
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }

    /// Whether a scope is `outer`, or lies in it.
    pub fn is_inside(&self, mut scope: ScopeId, outer: ScopeId) -> bool {
        while scope.0 > outer.0 {
            scope = self.scope(scope).parent;
        }
        scope == outer
    }

    pub fn add(&mut self, kind: Kind, operands: &[NodeId]) -> NodeId {
        let hash = FixedState::default().hash_one((&kind, operands));
        let same = |&(other, id): &(u64, NodeId)| {
            other == hash && self.node(id).kind == kind && *self.node(id).operands == *operands
        };
        if let Some(&(_, id)) = self.known_nodes.find(hash, same) {
            return id;
        }
        let home = match kind {
            Kind::Column(scope, _) | Kind::Lane(scope) => Some(scope),
            Kind::Cell(cell) => Some(self.scope(self.cells[cell].body).parent),
            _ => operands.iter().filter_map(|&id| self.node(id).home).max_by_key(|&scope| self.scope(scope).depth),
        };
        let below = operands.iter().map(|&id| self.node(id).height).max();
        let height = match kind {
            Kind::Cell(cell) => {
                self.scope(self.cells[cell].body).height.max(self.node(self.cells[cell].init).height) + 1
            }
            _ => below.map_or(0, |height| height + 1),
        };
        self.tallest = self.tallest.max(height);
        let id = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node { kind, operands: operands.into(), home, height });
        self.known_nodes.insert_unique(hash, (hash, id), |entry| entry.0);
        id
    }

    fn add_scope(&mut self, parent: ScopeId, rows: Rows, operands: Operands, attached: bool) -> ScopeId {
        let depth = self.scopes.get(parent.0 as usize).map_or(0, |parent| parent.depth + 1);
        let (outputs, children, cells) = Default::default();
        self.scopes.push(Scope {
            parent,
            depth,
            rows,
            operands,
            outputs,
            children,
            cells,
            turns: 1,
            attached,
            height: 0,
        });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    pub fn child(&mut self, parent: ScopeId, rows: Rows, operands: &[NodeId]) -> ScopeId {
        let key = (parent, rows, Operands::from_slice(operands));
        if let Some(&id) = self.known_scopes.get(&key) {
            return id;
        }
        let id = self.add_scope(parent, rows, key.2.clone(), false);
        self.known_scopes.insert(key, id);
        id
    }

    pub fn expect_turns(&mut self, scope: ScopeId, turns: u64) {
        self.scopes[scope.0 as usize].turns = turns;
    }

    /// The scope in which the last operand of a [`Rows::Steps`] scope, the next value, is computed.
    pub fn cursor_of(&self, steps: ScopeId) -> ScopeId {
        let steps = self.scope(steps);
        self.known_scopes[&(steps.parent, Rows::Cursor, steps.operands[..2].into())]
    }

    /// A scope that runs, for the rows in `mask`, when one of its accumulators is needed.
    pub fn reduction(&mut self, parent: ScopeId, mask: NodeId) -> ScopeId {
        self.add_scope(parent, Rows::Filter, smallvec![mask], true)
    }

    pub fn cell(&mut self, body: ScopeId, init: NodeId) -> usize {
        self.scopes[body.0 as usize].cells.push(self.cells.len());
        self.cells.push(Cell { body, init });
        self.cells.len() - 1
    }

    /// `operands` starts with the mask.
    pub fn output(&mut self, mut id: ScopeId, output: Output, operands: Operands) {
        if operands[0] == FALSE {
            return;
        }
        let (mut around, mut height) = (id, operands.iter().map(|&it| self.node(it).height).fold(0, u32::max));
        while around != ROOT {
            let scope = self.scope(around);
            height = scope.operands.iter().map(|&it| self.node(it).height).fold(height.max(scope.height), u32::max);
            self.scopes[around.0 as usize].height = height;
            around = self.scope(around).parent;
        }
        self.scopes[id.0 as usize].outputs.push((output, operands));
        while !std::mem::replace(&mut self.scopes[id.0 as usize].attached, true) {
            let parent = self.scope(id).parent;
            self.scopes[parent.0 as usize].children.push(id);
            id = parent;
        }
    }
}
