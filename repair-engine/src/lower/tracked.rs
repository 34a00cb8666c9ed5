//! Lowering for incremental checks: the model is asked through [`Question`]s, and every
//! read is noted, so that the rows which made it can be found when it would give something else.

use foldhash::HashMap;
use spec_lang::typed::{BinaryOp, ByteOrder, Expr, ExprId, RelationId, Steps, WalkEnd, WalkFact, WalkId};

use super::graph::{FALSE, Kind, NodeId, Operands, Output, ScopeId, TRUE};
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::analysis::{Tallied, is_fixed};
use crate::program::{Kernel, Listing, Lookup, NO_NODE, Op, Question, Rows};

/// The sink for values that are emitted only so that they are worked out.
pub const IGNORED: usize = 0;

/// Something that can change, and whose parts have numbers for keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// By address.
    Bytes,
    /// By the address at which some bytes end: whether they lie in a region.
    Mapping,
    /// By the value in one column: the tuples that have it.
    Column(RelationId, usize),
    /// All the tuples, under the key 0.
    Tuples(RelationId),
    /// Their number, under the key 0.
    Len(RelationId),
    /// By group: the value of a tally.
    Total(usize),
    /// Whether a tally without groups has a value, under the key 0.
    HasTotal(usize),
    /// By any number: whether it equals that value.
    Equal(usize),
    /// By any number: whether it is below that value.
    Below(usize),
    /// By any number: whether it is above that value.
    Above(usize),
    /// By key: the length and the end of its trail.
    Trail(WalkId),
    /// By key: the nodes of its trail, in order.
    Sequence(WalkId),
    /// By node.
    Owner(WalkId),
    /// By node.
    Before(WalkId),
}

/// The rows of a scope that are in `mask` read some keys, from `index * mul + add` on.
pub struct Read {
    pub space: Space,
    pub scope: ScopeId,
    pub mask: NodeId,
    pub index: NodeId,
    pub mul: i64,
    pub add: i64,
    /// How many keys.
    pub len: NodeId,
    /// Bounds on the first of them.
    pub low: i64,
    pub high: i64,
}

#[derive(Default)]
pub struct Tracker {
    /// Whether regions come and go.
    pub regions_move: bool,
    /// Whether the program runs for many rows, which should not all depend on one value.
    pub has_many_rows: bool,
    /// The expressions that are kept as tallies. Programs share the list, and add to it.
    pub tallies: Vec<ExprId>,
    /// For a program that only asks: the tallies that there are, with their places. Other aggregates are loops.
    pub totals: Option<Vec<(ExprId, usize)>>,
    pub reads: Vec<Read>,
    pub reads_image_size: bool,
    /// The sets of columns by which tuples are listed.
    pub indexes: Vec<(RelationId, u8)>,
    /// The size of the record that a pointer leads to.
    pub record_sizes: HashMap<NodeId, i64>,
}

impl Lowerer<'_> {
    pub fn is_tracked(&self) -> bool {
        self.tracker.is_some()
    }

    pub(super) fn regions_move(&self) -> bool {
        self.may_resize() || self.tracker.as_ref().is_some_and(|tracker| tracker.regions_move)
    }

    pub fn scope(&self) -> ScopeId {
        self.scope
    }

    /// Like [`Self::emit`], in a scope that has been left.
    pub fn emit_in(&mut self, scope: ScopeId, sink: usize, operands: &[NodeId]) {
        self.graph.output(scope, Output::Emit(sink), operands.into());
    }

    /// Like [`Self::in_place`], for something whose reads are not made, or are noted in another way.
    pub(super) fn unnoted<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let noted = self.tracker.as_ref().map_or(0, |tracker| tracker.reads.len());
        let result = self.in_place(lower);
        self.tracker.iter_mut().for_each(|tracker| tracker.reads.truncate(noted));
        result
    }

    fn note(&mut self, space: Space, key: Value, len: NodeId) {
        let mask = self.graph.and(self.mask, key.defined);
        let (index, mul, add) = match self.graph.as_constant(len) {
            Some(_) => self.as_index(key),
            None => (key.node, 1, 0),
        };
        let read = Read { space, scope: self.scope, mask, index, mul, add, len, low: key.low, high: key.high };
        if let Some(tracker) = self.tracker.as_mut().filter(|_| mask != FALSE) {
            tracker.reads.push(read);
        }
    }

    /// A key as `index * mul + add`, so that all that is read through one link is known by that link.
    fn as_index(&self, key: Value) -> (NodeId, i64, i64) {
        let (mut index, mut mul, mut add) = (key.node, 1_i64, 0_i64);
        loop {
            let (inner, by, plus) = self.graph.as_affine(index);
            let (by, plus) = (mul.wrapping_mul(by), mul.wrapping_mul(plus).wrapping_add(add));
            if !(1..1 << 32).contains(&by) || plus.unsigned_abs() >= 1 << 62 {
                return (index, mul, add);
            }
            (index, mul, add) = (inner, by, plus);
            let node = self.graph.node(index);
            match (&node.kind, &*node.operands) {
                (Kind::Compute(Kernel::Select), &[test, chosen, _]) if self.follows(test, key.defined) => {
                    index = chosen
                }
                _ => return (index, mul, add),
            }
        }
    }

    /// Whether a test plainly holds in all current rows where `given` does.
    fn follows(&self, test: NodeId, given: NodeId) -> bool {
        let within = |id| match self.graph.node(id).kind {
            Kind::Compute(Kernel::Within { low, high, inside: true }) => {
                Some((self.graph.node(id).operands[0], low, high))
            }
            _ => None,
        };
        let mut known: Vec<_> = [given, self.mask].iter().chain(&self.wider).chain(&self.facts).copied().collect();
        let mut wanted = vec![test];
        for parts in [&mut known, &mut wanted] {
            let mut next = 0;
            while let Some(&part) = parts.get(next) {
                let new = self.graph.as_and(part).into_iter().flatten().filter(|it| !parts.contains(it));
                parts.extend(new.collect::<Operands>());
                next += 1;
            }
        }
        let is_narrower = |a, b| within(a).zip(within(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1 >= b.1 && a.2 <= b.2);
        let is_known = |part| known.iter().any(|&it| it == part || is_narrower(it, part));
        wanted.into_iter().filter(|&part| self.graph.as_and(part).is_none()).all(is_known)
    }

    pub(super) fn note_bytes(&mut self, address: Value, len: Value) {
        if self.is_tracked() {
            let defined = self.graph.and(address.defined, len.defined);
            self.note(Space::Bytes, address.when(defined), len.node);
        }
    }

    pub(super) fn note_bits(&mut self, address: Value, bit: Value, width: u32, order: ByteOrder) {
        if !self.is_tracked() {
            return;
        }
        let (offset, bits) = match (order, self.graph.as_affine(bit.node)) {
            (ByteOrder::Big(bytes), _) => (FALSE, 8 * i64::from(bytes)),
            (_, (index, mul, add)) if mul % 8 == 0 => {
                (self.graph.affine(index, mul / 8, add >> 3), (add & 7) + i64::from(width))
            }
            _ => (self.graph.extract(bit.node, 3, -1), 7 + i64::from(width)),
        };
        let first = self.graph.op(Op::Add, address.node, offset);
        let first = Value::between(first, address.low, address.high.saturating_add(bit.high.max(0) / 8));
        let len = self.number((bits + 7) / 8).when(bit.defined);
        self.note_bytes(first.when(address.defined), len);
    }

    pub(super) fn note_mapping(&mut self, address: Value, len: Value) {
        if !self.is_tracked() {
            return;
        }
        if self.regions_move() && address.room < Some(len.high) {
            let defined = self.graph.and(address.defined, len.defined);
            let end = self.binary(BinaryOp::WrappingAdd, address, len);
            self.note(Space::Mapping, end.when(defined), TRUE);
        }
        if let ((pointer, 1, 0), Some(size)) = (self.as_index(address), self.graph.as_constant(len.node)) {
            self.tracker.iter_mut().for_each(|tracker| _ = tracker.record_sizes.entry(pointer).or_insert(size));
        }
    }

    /// A stepper emits nothing, so its reads are made again for each value of the sequence.
    pub(super) fn note_step(&mut self, steps: Steps, value: Value) -> Result<(), Error> {
        if self.tracker.as_ref().is_none_or(|tracker| tracker.totals.is_some()) {
            return Ok(());
        }
        self.in_place(|this| {
            this.env.bind(steps.cursor, value);
            this.expr(steps.next).map(|next| this.emit(IGNORED, next.defined, [next.node]))
        })
    }

    fn ask(&mut self, question: Question, key: Value) -> NodeId {
        self.look_up(Lookup::Kept(question), key.defined, &[key.node])
    }

    /// The value of an expression that a tracked program gets in its own way.
    pub(super) fn tracked(&mut self, id: ExprId) -> Result<Option<Value>, Error> {
        let (spec, zero) = (self.spec, self.number(0));
        Ok(Some(match spec.exprs[id] {
            Expr::ImageSize => {
                self.tracker.iter_mut().for_each(|tracker| tracker.reads_image_size = true);
                self.number(self.known(Property::Hull).unwrap_or_default().1)
            }
            Expr::Walk(walk, fact, operand) => {
                let operand = self.expr(operand)?;
                self.kept_fact(walk, fact, operand)?
            }
            Expr::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le), a, b) => {
                return self.compare_with_total(op, [a, b]);
            }
            _ => match Tallied::of(spec, id) {
                None => return Ok(None),
                Some(Tallied::Len(relation)) => {
                    self.note(Space::Len(relation), zero, TRUE);
                    Value::between(self.ask(Question::Len(relation), zero), 0, 1 << 62)
                }
                Some(Tallied::Rows { group, .. }) => {
                    let Some(tally) = self.tally(id) else { return Ok(None) };
                    let group = group.map_or(Ok(zero), |group| self.expr(group))?;
                    self.note(Space::Total(tally), group, TRUE);
                    self.total(tally, group)
                }
            },
        }))
    }

    fn tally(&mut self, id: ExprId) -> Option<usize> {
        let Tracker { tallies, totals, .. } = self.tracker.as_deref_mut()?;
        if let Some(totals) = totals {
            return totals.iter().find(|it| it.0 == id).map(|it| it.1);
        }
        tallies.iter().position(|&it| it == id).or_else(|| {
            tallies.push(id);
            Some(tallies.len() - 1)
        })
    }

    fn total(&mut self, tally: usize, group: Value) -> Value {
        let exists = self.ask(Question::HasTotal(tally), group);
        Value::any(self.ask(Question::Total(tally), group)).when(self.graph.and(group.defined, exists))
    }

    /// Every row may compare itself with a list's head or a counter. A change to that matters only to the
    /// rows for which the comparison turns.
    fn compare_with_total(&mut self, op: BinaryOp, sides: [ExprId; 2]) -> Result<Option<Value>, Error> {
        let (spec, zero) = (self.spec, self.number(0));
        let is_closed = sides.map(|side| spec.exprs.traits(side).free.is_empty());
        let (closed, open) = (usize::from(is_closed[1]), usize::from(is_closed[0]));
        let has_many_rows = self.tracker.as_ref().is_some_and(|tracker| tracker.has_many_rows);
        if closed == open || !has_many_rows || is_fixed(spec, sides[closed]) {
            return Ok(None);
        }
        let Some(tally) = self.tally(sides[closed]) else { return Ok(None) };
        let mut values = [self.expr(sides[open])?; 2];
        let space = match (op, open) {
            (BinaryOp::Lt, 0) | (BinaryOp::Le, 1) => Space::Below(tally),
            (BinaryOp::Lt | BinaryOp::Le, _) => Space::Above(tally),
            _ => Space::Equal(tally),
        };
        self.note(space, values[open], TRUE);
        self.note(Space::HasTotal(tally), zero, TRUE);
        values[closed] = self.total(tally, zero);
        Ok(Some(self.binary(op, values[0], values[1])))
    }

    /// Notes a read of the tuples that agree with `known`, by the last column that is no constant.
    fn note_tuples(&mut self, relation: RelationId, known: &[Option<Value>], defined: NodeId) {
        let columns = known.iter().enumerate().filter_map(|(column, value)| Some((column, (*value)?)));
        let (space, key) = match columns.max_by_key(|(_, value)| self.graph.as_constant(value.node).is_none()) {
            Some((column, value)) => (Space::Column(relation, column), value),
            None => (Space::Tuples(relation), self.number(0)),
        };
        let defined = self.graph.and(defined, key.defined);
        self.note(space, key.when(defined), TRUE);
    }

    pub(super) fn kept_contains(&mut self, relation: RelationId, tuple: &[Value], defined: NodeId) -> NodeId {
        self.note_tuples(relation, &tuple.iter().copied().map(Some).collect::<Vec<_>>(), defined);
        let nodes: Operands = tuple.iter().map(|value| value.node).collect();
        self.look_up(Lookup::Kept(Question::Contains(relation)), defined, &nodes)
    }

    pub(super) fn kept_tuples(
        &mut self,
        relation: RelationId,
        known: &[Option<Value>],
        matched: u8,
    ) -> Result<Vec<Value>, Error> {
        self.note_tuples(relation, known, TRUE);
        self.tracker.iter_mut().filter(|_| matched != 0).for_each(|tracker| tracker.indexes.push((relation, matched)));
        let key: Operands = known.iter().flatten().map(|value| value.node).collect();
        let nodes = self.expand(Rows::Kept(Listing::Tuples(relation, matched)), &key, known.len());
        Ok(self.columns_of(relation, &nodes))
    }

    pub(super) fn kept_trail(&mut self, walk: WalkId, key: Value) -> [Value; 2] {
        self.note(Space::Sequence(walk), key, TRUE);
        let columns = self.expand(Rows::Kept(Listing::Trail(walk)), &[key.node], 2);
        [Value::between(columns[0], 0, u32::MAX.into()), Value::any(columns[1])]
    }

    /// The owner of a node, which is undefined until the walk has given it one.
    pub fn kept_key(&mut self, walk: WalkId, node: Value) -> Result<Value, Error> {
        let owner = self.kept_fact(walk, WalkFact::Owner, node)?;
        // This changes only with the owner, so it is not noted.
        let len = self.ask(Question::Walk(walk, WalkFact::Len), owner);
        Ok(owner.when(self.graph.within(len, 1, i64::MAX)))
    }

    pub fn kept_fact(&mut self, walk: WalkId, fact: WalkFact, operand: Value) -> Result<Value, Error> {
        let space = match fact {
            WalkFact::Owner => Space::Owner(walk),
            WalkFact::Before => Space::Before(walk),
            WalkFact::Len | WalkFact::End | WalkFact::Last => Space::Trail(walk),
        };
        self.note(space, operand, TRUE);
        let (node, declared) = (self.ask(Question::Walk(walk, fact), operand), &self.spec.walks[walk]);
        let (value, found) = match fact {
            WalkFact::Len => (Value::between(node, 0, u32::MAX.into()), TRUE),
            WalkFact::End => (Value::between(node, 0, WalkEnd::Joined as i64), TRUE),
            WalkFact::Owner => {
                (self.column_value(node, declared.key, None), self.ask(Question::Contains(declared.visited), operand))
            }
            WalkFact::Last | WalkFact::Before => (Value::any(node), self.graph.within(node, i64::MIN, NO_NODE - 1)),
        };
        Ok(value.when(self.graph.and(operand.defined, found)))
    }
}
