//! The logical plan: one graph of shared operations, and the tree of loops that they run in.
//!
//! Equal nodes and equal loops are the same, which is all that fusing scans takes.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use crate::machine::program::{Combine, Kernel, Load, Lookup, Op, Rows};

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
    attached: bool,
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
    known_nodes: HashMap<(Kind, Operands), NodeId>,
    known_scopes: HashMap<(ScopeId, Rows, Operands), ScopeId>,
    pub tallest: u32,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            scopes: Vec::new(),
            cells: Vec::new(),
            known_nodes: HashMap::default(),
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

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }

    pub fn add(&mut self, kind: Kind, operands: &[NodeId]) -> NodeId {
        let key = (kind, Operands::from_slice(operands));
        if let Some(&id) = self.known_nodes.get(&key) {
            return id;
        }
        let home = match key.0 {
            Kind::Column(scope, _) | Kind::Lane(scope) => Some(scope),
            Kind::Cell(cell) => Some(self.scope(self.cells[cell].body).parent),
            _ => operands.iter().filter_map(|&id| self.node(id).home).max_by_key(|&scope| self.scope(scope).depth),
        };
        let below = operands.iter().map(|&id| self.node(id).height).max();
        let height = if matches!(key.0, Kind::Cell(_)) { self.tallest } else { below.map_or(0, |height| height + 1) };
        self.tallest = self.tallest.max(height);
        let id = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node { kind: key.0.clone(), operands: key.1.clone(), home, height });
        self.known_nodes.insert(key, id);
        id
    }

    fn add_scope(&mut self, parent: ScopeId, rows: Rows, operands: Operands, attached: bool) -> ScopeId {
        let depth = self.scopes.get(parent.0 as usize).map_or(0, |parent| parent.depth + 1);
        let (outputs, children, cells) = Default::default();
        self.scopes.push(Scope { parent, depth, rows, operands, outputs, children, cells, attached });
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
        self.scopes[id.0 as usize].outputs.push((output, operands));
        while !std::mem::replace(&mut self.scopes[id.0 as usize].attached, true) {
            let parent = self.scope(id).parent;
            self.scopes[parent.0 as usize].children.push(id);
            id = parent;
        }
    }

    // Constructors that simplify. They keep the value of every row, defined or not.

    pub fn compute(&mut self, kernel: Kernel, operands: &[NodeId]) -> NodeId {
        self.add(Kind::Compute(kernel), operands)
    }

    fn kernel(&self, id: NodeId) -> Option<(&Kernel, &[NodeId])> {
        match self.node(id) {
            Node { kind: Kind::Compute(kernel), operands, .. } => Some((kernel, operands)),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: i64) -> NodeId {
        self.compute(Kernel::Fill(value), &[])
    }

    pub fn as_constant(&self, id: NodeId) -> Option<i64> {
        match self.kernel(id)? {
            (Kernel::Fill(value), _) => Some(*value),
            _ => None,
        }
    }

    /// The node as `x * mul + add`. For a constant, `mul` is 0.
    pub fn as_affine(&self, id: NodeId) -> (NodeId, i64, i64) {
        match self.kernel(id) {
            Some((&Kernel::Fill(value), _)) => (FALSE, 0, value),
            Some((&Kernel::Affine { mul, add }, &[x])) => (x, mul, add),
            _ => (id, 1, 0),
        }
    }

    /// The operands, if the node is a bitwise `and` of two others.
    pub fn as_and(&self, id: NodeId) -> Option<[NodeId; 2]> {
        match self.kernel(id)? {
            (Kernel::Binary(Op::And), &[a, b]) => Some([a, b]),
            _ => None,
        }
    }

    pub fn affine(&mut self, x: NodeId, mul: i64, add: i64) -> NodeId {
        let (x, inner_mul, inner_add) = self.as_affine(x);
        match (inner_mul.wrapping_mul(mul), inner_add.wrapping_mul(mul).wrapping_add(add)) {
            (0, add) => self.constant(add),
            (1, 0) => x,
            (mul, add) => self.compute(Kernel::Affine { mul, add }, &[x]),
        }
    }

    /// Constants move to the outside, where a load can absorb them.
    fn sum(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let ((x, x_mul, x_add), (y, y_mul, y_add)) = (self.as_affine(a), self.as_affine(b));
        let add = x_add.wrapping_add(y_add);
        if x == y || x_mul == 0 || y_mul == 0 {
            return self.affine(if x_mul == 0 { y } else { x }, x_mul.wrapping_add(y_mul), add);
        }
        let (x, y) = (self.affine(x, x_mul, 0), self.affine(y, y_mul, 0));
        let sum = self.compute(Kernel::Binary(Op::Add), &[x.min(y), x.max(y)]);
        self.affine(sum, 1, add)
    }

    pub fn extract(&mut self, x: NodeId, shift: u32, mask: i64) -> NodeId {
        let mask = mask & (u64::MAX >> shift) as i64;
        match self.kernel(x) {
            _ if mask == 0 => FALSE,
            _ if shift == 0 && mask == -1 => x,
            Some((&Kernel::Fill(value), _)) => self.constant(Op::Shr.apply(value, shift.into()) & mask),
            Some((&Kernel::Extract { shift: inner, mask: kept }, &[x])) if inner + shift < 64 => {
                self.extract(x, inner + shift, Op::Shr.apply(kept, shift.into()) & mask)
            }
            _ => self.compute(Kernel::Extract { shift, mask }, &[x]),
        }
    }

    pub fn within(&mut self, x: NodeId, low: i64, high: i64) -> NodeId {
        match self.as_constant(x) {
            _ if low > high => FALSE,
            Some(value) => self.constant((low..=high).contains(&value).into()),
            None => self.compute(Kernel::Within { low, high, inside: true }, &[x]),
        }
    }

    pub fn op(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let commutes = matches!(op, Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq | Op::AddFits | Op::MulFits);
        match (op, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => self.constant(op.apply(a, b)),
            (Op::Add, ..) => self.sum(a, b),
            (_, Some(_), None) if commutes => self.op(op, b, a),
            (Op::Sub, _, Some(b)) => self.affine(a, 1, b.wrapping_neg()),
            (Op::Sub, Some(a), _) => self.affine(b, -1, a),
            (Op::Mul, _, Some(b)) => self.affine(a, b, 0),
            (Op::Shl, _, Some(b @ 0..64)) => self.affine(a, 1 << b, 0),
            (Op::Shr, _, Some(b @ 0..64)) => self.extract(a, b as u32, -1),
            (Op::And, _, Some(b)) => self.extract(a, 0, b),
            (Op::Or | Op::Xor, _, Some(0)) => a,
            (Op::Eq, ..) if a == b => TRUE,
            (_, _, Some(b)) => self.compute(Kernel::With(op, b), &[a]),
            _ if commutes => self.compute(Kernel::Binary(op), &[a.min(b), a.max(b)]),
            _ => self.compute(Kernel::Binary(op), &[a, b]),
        }
    }

    // Truth values. Only the lowest bit of one is ever read, except by `select`.

    pub fn not(&mut self, a: NodeId) -> NodeId {
        match self.kernel(a) {
            Some((&Kernel::Within { low, high, inside }, &[x])) => {
                self.compute(Kernel::Within { low, high, inside: !inside }, &[x])
            }
            Some((Kernel::With(Op::Xor, 1), &[x])) => x,
            _ => self.op(Op::Xor, a, TRUE),
        }
    }

    pub fn and(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == FALSE || b == TRUE || a == b || self.as_and(a).is_some_and(|parts| parts.contains(&b)) {
            return a;
        }
        if b == FALSE || a == TRUE || self.as_and(b).is_some_and(|parts| parts.contains(&a)) {
            return b;
        }
        if let Some((&Kernel::Within { low, high, inside: true }, &[x])) = self.kernel(a)
            && let Some((&Kernel::Within { low: other_low, high: other_high, inside: true }, &[y])) = self.kernel(b)
            && x == y
        {
            return self.within(x, low.max(other_low), high.min(other_high));
        }
        self.op(Op::And, a, b)
    }

    pub fn or(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (TRUE, _) | (_, FALSE) => a,
            (FALSE, _) | (_, TRUE) => b,
            _ if a == b => a,
            _ => self.op(Op::Or, a, b),
        }
    }

    /// `a` and not `b`.
    pub fn unless(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == b {
            return FALSE;
        }
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    /// Gives junk unless `mask` is 0 or 1.
    pub fn select(&mut self, mask: NodeId, a: NodeId, b: NodeId) -> NodeId {
        match (mask, a, b) {
            (FALSE, ..) => b,
            (TRUE, ..) => a,
            _ if a == b => a,
            (_, TRUE, FALSE) => mask,
            _ => self.compute(Kernel::Select, &[mask, a, b]),
        }
    }
}
