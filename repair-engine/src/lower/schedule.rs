//! The physical plan: decides in which loop each node is computed, and gives it a column.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Kind, Node, NodeId, Output, ROOT, ScopeId, TRUE};
use crate::program::{Action, Block, Child, Deferred, Kernel, Lookup, Program, Queue, Reg, Rows, Step};

/// A block this long gains more from full batches than it costs to queue its rows.
const STEPS_TO_QUEUE: usize = 16;

/// The root returns `results`, the first of which is a mask.
pub fn schedule(graph: &Graph, results: &[NodeId]) -> Program {
    let mut scheduler = Scheduler { graph, frames: Vec::new(), cells: 0, slots: HashMap::default(), queues: 0 };
    let (root, _, columns) = scheduler.block(ROOT, false, results);
    Program { root, columns, cells: scheduler.cells, queues: scheduler.queues }
}

struct Scheduler<'a> {
    graph: &'a Graph,
    /// The blocks being built, outermost first.
    frames: Vec<Frame>,
    cells: usize,
    /// Where each accumulator that is used lives.
    slots: HashMap<usize, usize>,
    queues: usize,
}

struct Frame {
    scope: ScopeId,
    block: Block,
    /// By node, and by whether it is held as a mask.
    values: HashMap<(NodeId, bool), Reg>,
    /// The parent's registers that `block.imports` come from.
    sources: Vec<Reg>,
    /// The most columns that a child needs.
    below: usize,
    reductions: Vec<ScopeId>,
    /// The second result of each deferred node.
    has_value: HashMap<NodeId, Reg>,
}

impl Frame {
    fn fresh(&mut self) -> Reg {
        self.block.registers += 1;
        self.block.registers as Reg - 1
    }

    fn push(&mut self, action: Action, inputs: SmallVec<[Reg; 4]>) -> Reg {
        let output = self.fresh();
        self.block.steps.push(Step { action, inputs, output });
        output
    }
}

impl Scheduler<'_> {
    /// The block, the parent's registers that it imports, and the columns that it and its children need.
    fn block(&mut self, id: ScopeId, reduces: bool, results: &[NodeId]) -> (Block, Vec<Reg>, usize) {
        let (scope, level) = (self.graph.scope(id), self.frames.len());
        let (block, values, sources, reductions, has_value) = Default::default();
        self.frames.push(Frame { scope: id, block, values, sources, below: 0, reductions, has_value });
        for (output, operands) in &scope.outputs {
            let (action, operands) = match *output {
                Output::Emit(sink) if operands[0] == TRUE => (Action::Emit { sink, masked: false }, &operands[1..]),
                Output::Emit(sink) => (Action::Emit { sink, masked: true }, &operands[..]),
                Output::Accumulate(cell, combine) => (Action::Accumulate(self.slots[&cell], combine), &operands[..]),
            };
            let inputs = self.all(level, operands, usize::from(!matches!(action, Action::Emit { masked: false, .. })));
            self.frames[level].push(action, inputs);
        }
        for &child in &scope.children {
            self.enter(level, child, reduces);
        }
        if !results.is_empty() {
            let inputs = self.all(level, results, usize::from(id == ROOT));
            self.frames[level].push(Action::Return, inputs);
        }
        let Frame { mut block, sources, below, .. } = self.frames.remove(level);
        block.columns.resize(block.columns.len().max(1), None);
        join_loads(&mut block.steps);
        reuse_registers(&mut block, matches!(scope.rows, Rows::Repeat(..)));
        let columns = block.registers + below;
        (block, sources, columns)
    }

    fn enter(&mut self, level: usize, id: ScopeId, reduces: bool) {
        let (graph, scope) = (self.graph, self.graph.scope(id));
        let (operands, next) = match (scope.rows, &*scope.operands) {
            (Rows::Steps, [bounds @ .., next]) => (bounds, Some(*next)),
            (_, operands) => (operands, None),
        };
        let mut inputs = self.all(level, operands, usize::from(scope.rows == Rows::Filter));
        let (waiting, mut columns) = (self.frames.split_off(level + 1), 0);
        let mut build = |id, reduces, results: &[NodeId]| {
            let (block, sources, needed) = self.block(id, reduces, results);
            inputs.extend(sources);
            columns = needed.max(columns);
            block
        };
        let stepper = next.map(|next| build(graph.cursor_of(id), true, &[next]));
        let block = build(id, reduces, &[]);
        self.frames.extend(waiting);
        let weight = block.steps.iter().fold(1_u64, |weight, step| {
            weight.saturating_add(match &step.action {
                Action::Compute(_) => 1,
                Action::Enter(child) => child.weight.saturating_mul(child.turns),
                Action::Deferred(_) => 30,
                _ => 6,
            })
        });
        let in_loop = self.frames[..=level].iter().any(|frame| self.graph.scope(frame.scope).rows != Rows::Filter);
        let waits = scope.rows == Rows::Filter && !reduces && in_loop && block.steps.len() >= STEPS_TO_QUEUE;
        let queue = waits.then_some(Queue { index: self.queues, cell: self.cells });
        if waits {
            self.queues += 1;
            self.cells += block.imports.len();
        }
        let rows = match scope.rows {
            Rows::Repeat(first, count) => Rows::Repeat(self.slots[&first], count),
            rows => rows,
        };
        let child = Child { rows, splits: !reduces, weight, turns: scope.turns, queue, stepper, block };
        let frame = &mut self.frames[level];
        frame.below = frame.below.max(columns);
        frame.push(Action::Enter(Box::new(child)), inputs);
    }

    /// The first `masks` of them as masks.
    fn all(&mut self, level: usize, nodes: &[NodeId], masks: usize) -> SmallVec<[Reg; 4]> {
        let mut regs = SmallVec::new();
        for (index, &node) in nodes.iter().enumerate() {
            regs.push(self.need(level, node, index < masks));
        }
        regs
    }

    fn need(&mut self, level: usize, id: NodeId, as_mask: bool) -> Reg {
        if let Some(&reg) = self.frames[level].values.get(&(id, as_mask)) {
            return reg;
        }
        let (imported, kind) = (self.comes_from_parent(level, id), &self.graph.node(id).kind);
        let is_mask = !imported
            && match kind {
                Kind::Compute(kernel) => kernel.gives_mask(),
                kind => matches!(kind, Kind::HasValue | Kind::Lookup(Lookup::Contains(_) | Lookup::AnyByte(_))),
            };
        let reg = if let (&Kind::Compute(Kernel::Fill(value)), true) = (kind, as_mask) {
            self.frames[level].push(Action::Compute(Kernel::Fill(-(value & 1))), SmallVec::new())
        } else if is_mask != as_mask {
            let other = self.need(level, id, is_mask);
            self.frames[level]
                .push(Action::Compute(if as_mask { Kernel::Pack } else { Kernel::Spread }), smallvec![other])
        } else if imported {
            let source = self.need(level - 1, id, false);
            let frame = &mut self.frames[level];
            let reg = frame.fresh();
            frame.sources.push(source);
            frame.block.imports.push(reg);
            reg
        } else {
            self.compute(level, id)
        };
        self.frames[level].values.insert((id, as_mask), reg);
        reg
    }

    /// What does not depend on a loop is computed outside it, but a filter's work stays behind the filter.
    fn comes_from_parent(&self, level: usize, id: NodeId) -> bool {
        let (node, scope) = (self.graph.node(id), self.frames[level].scope);
        if level == 0 || node.home == Some(scope) || matches!(node.kind, Kind::Compute(Kernel::Fill(_))) {
            return false;
        }
        if node.kind == Kind::HasValue {
            return self.comes_from_parent(level, node.operands[0]);
        }
        if node.home.is_none() || node.operands.is_empty() || self.graph.scope(scope).rows != Rows::Filter {
            return true;
        }
        // Moving a column costs as much as several pure operations on a word that has moved already.
        let cheap = matches!(&node.kind, Kind::Compute(it) if it.gives_mask() || matches!(it, Kernel::Extract { .. }));
        !cheap && self.frames[..level].iter().any(|frame| frame.values.contains_key(&(id, false)))
    }

    fn compute(&mut self, level: usize, id: NodeId) -> Reg {
        let node = self.graph.node(id);
        if let Kind::Compute(Kernel::Within { low, high, inside }) = node.kind
            && let Node { kind: Kind::Compute(Kernel::Extract { shift, mask }), ref operands, .. } =
                *self.graph.node(node.operands[0])
        {
            let inputs = self.all(level, operands, 0);
            return self.frames[level]
                .push(Action::Compute(Kernel::FieldWithin { shift, mask, low, high, inside }), inputs);
        }
        let action = match &node.kind {
            Kind::Compute(kernel) => Action::Compute(kernel.clone()),
            Kind::Load(load) => Action::Load(*load),
            Kind::Lookup(lookup) => Action::Lookup(lookup.clone()),
            Kind::Lane(_) => Action::Compute(Kernel::Lane),
            Kind::Cell(cell) => {
                self.reduce(level, self.graph.cells[*cell].body);
                Action::Finish(self.slots[cell])
            }
            Kind::Deferred(postponed) => {
                let mut inputs = self.all(level, &node.operands, 1);
                let frame = &mut self.frames[level];
                let has_value = frame.push(Action::Compute(Kernel::NoRows), SmallVec::new());
                inputs.push(has_value);
                frame.has_value.insert(id, has_value);
                let deferred = Deferred { postponed: (**postponed).clone(), latest: Default::default() };
                return frame.push(Action::Deferred(deferred.into()), inputs);
            }
            Kind::HasValue => {
                self.need(level, node.operands[0], false);
                return self.frames[level].has_value[&node.operands[0]];
            }
            &Kind::Column(_, index) => {
                let frame = &mut self.frames[level];
                let reg = frame.fresh();
                let columns = &mut frame.block.columns;
                columns.resize(columns.len().max(index + 1), None);
                columns[index] = Some(reg);
                return reg;
            }
        };
        let masks = match &action {
            Action::Compute(kernel) => kernel.masks_taken(),
            action => usize::from(matches!(action, Action::Lookup(_))),
        };
        let inputs = self.all(level, &node.operands, masks);
        self.frames[level].push(action, inputs)
    }

    fn reduce(&mut self, level: usize, body: ScopeId) {
        if self.frames[level].reductions.contains(&body) {
            return;
        }
        self.frames[level].reductions.push(body);
        // The cells must lie side by side, and a first value may need cells of its own.
        let cells = &self.graph.scope(body).cells;
        let inits = self.all(level, &Vec::from_iter(cells.iter().map(|&cell| self.graph.cells[cell].init)), 0);
        for (&cell, init) in cells.iter().zip(inits) {
            self.frames[level].push(Action::Begin(self.cells), smallvec![init]);
            self.slots.insert(cell, self.cells);
            self.cells += 1;
        }
        self.enter(level, body, true);
    }
}

/// Moves the loads through one index together, so that each record is fetched once for all of them.
fn join_loads(steps: &mut Vec<Step>) {
    let mut firsts = HashMap::default();
    let mut place = |(index, step): (usize, &Step)| match step.action {
        Action::Load(load) => *firsts.entry((step.inputs[0], load.scale)).or_insert(index),
        _ => index,
    };
    let places: Vec<_> = steps.iter().enumerate().map(&mut place).collect();
    if !places.is_sorted() {
        let mut placed: Vec<_> = places.into_iter().zip(std::mem::take(steps)).collect();
        placed.sort_by_key(|(place, _)| *place);
        steps.extend(placed.into_iter().map(|(_, step)| step));
    }
}

/// Gives values whose lives do not overlap the same column, so that a block's columns stay in the cache.
/// A block that runs again on the same rows keeps its imports.
fn reuse_registers(block: &mut Block, keeps_imports: bool) {
    let mut last_use = vec![0; block.registers];
    for (index, step) in block.steps.iter().enumerate() {
        for &reg in step.inputs.iter().chain([&step.output]) {
            last_use[reg as usize] = index;
        }
    }
    block.imports.iter().filter(|_| keeps_imports).for_each(|&reg| last_use[reg as usize] = usize::MAX);
    let (mut renamed, mut free, mut count) = (vec![0; block.registers], Vec::new(), 0);
    let mut take = |free: &mut Vec<Reg>| {
        free.pop().unwrap_or_else(|| {
            count += 1;
            count - 1
        })
    };
    for reg in block.columns.iter_mut().flatten().chain(&mut block.imports) {
        renamed[*reg as usize] = take(&mut free);
        *reg = renamed[*reg as usize];
    }
    for (index, step) in block.steps.iter_mut().enumerate() {
        renamed[step.output as usize] = take(&mut free);
        for reg in step.inputs.iter_mut().chain([&mut step.output]) {
            let old = *reg as usize;
            *reg = renamed[old];
            if last_use[old] == index {
                last_use[old] = usize::MAX;
                free.push(*reg);
            }
        }
    }
    block.registers = count as usize;
}
