//! Heaps. Their sets, their pools and the test of an address are plain reads of the table that
//! [`Heap`] describes.

use super::Lowerer;
use super::layout::{Layout, LayoutId};
use super::names::Definition;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::draft::words;
use crate::syntax::ast::{Name, NodeId, Symbol};
use crate::typed::{
    BinaryOp, ByteOrder, Clause, Const, Expr, ExprId, Heap, Pattern, Piece, Place, Query, Requirement, Rule, Source,
    Span, Statement, Target,
};

/// The names of a heap's set and of its struct.
pub struct HeapNames {
    set: Symbol,
    record: Symbol,
}

impl Lowerer<'_> {
    pub(super) fn reserve_heap(&mut self, name: Name, record: NodeId) -> Fallible<()> {
        let Some(record) = self.ast.as_name(record) else {
            return self.fail(record, "a heap holds a struct without parameters");
        };
        let word = self.ast.full_name(record);
        if self.heaps.iter().any(|heap| heap.record == record.global) {
            return Err(Failure::new(record.span, format!("`{word}` has a heap already")));
        }
        let pool = self.reserve_pool(name)?;
        self.draft.spec.pools[pool].description = format!("new `{word}` records");
        self.draft.spec.heaps.push(Heap { record: word.into(), pool });
        self.heaps.push(HeapNames { set: name.global, record: record.global });
        Ok(())
    }

    pub(super) fn heap_named(&self, name: Name) -> Option<usize> {
        self.heaps.iter().position(|heap| heap.set == name.global)
    }

    pub(super) fn define_heap(&mut self, name: Name, record: NodeId, span: Span) -> Fallible<()> {
        let (Some(index), Some(Definition::Relation(_, set))) = (self.heap_named(name), self.definition(name)?) else {
            return Err(Failure::REPORTED);
        };
        let layout = self.stored_type(record)?;
        if !matches!(self.layout(layout), Layout::Struct(..)) {
            return self.fail(record, "a heap holds a struct without parameters");
        }
        self.meaning(name)?;
        let (query, head) = self.listed_records(index, false, layout, record)?;
        self.draft.spec.rules.push(Rule { query, target: Target::Relation(set), head: vec![head], span });
        let pool = self.draft.spec.heaps[index].pool;
        self.draft.spec.pools[pool].stock = Some(self.listed_records(index, true, layout, record)?);

        let var = self.draft.new_var("record");
        let each = vec![Clause::For(vec![Pattern::Bind(var)], Source::Relation(set))];
        let value = Value::Scalar(Kind::Record(layout), self.exprs().var(var));
        self.pointer_constraints(value, self.ast.full_name(name), each, record)
    }

    /// A query for the records in one of a heap's lists, and the record of each row.
    fn listed_records(
        &mut self,
        heap: usize,
        spare: bool,
        layout: LayoutId,
        node: NodeId,
    ) -> Fallible<(Query, ExprId)> {
        let list = self.list_start(Heap::list(heap, spare));
        let (slot, record) = (self.draft.new_var(""), self.draft.new_var(""));
        let (slots, exprs) = (self.table_bits(list, 0, 32), self.exprs());
        let (zero, index, address) = (exprs.int(0), exprs.var(slot), exprs.var(record));
        let (first, offset) = (exprs.with(BinaryOp::Add, list, 8), exprs.with(BinaryOp::Mul, index, 8));
        let at = exprs.binary(BinaryOp::Add, first, offset);
        let at = self.table_word(at);
        let listed = self.table_bits(at, 0, Heap::ADDRESS_END.ilog2());
        let has_kind = self.has_kind(address, Heap::kind(heap) | if spare { Heap::SPARE } else { 0 });
        let clauses = vec![
            Clause::For(vec![Pattern::Bind(slot)], Source::Range(zero, slots)),
            Clause::Let(record, listed),
            Clause::Filter(has_kind),
        ];
        let len = self.size_at(layout, address, node)?;
        let (fits, mapped) = (self.has_room(address, len), self.exprs().add(Expr::Mapped { address, len }));
        Ok((Query { clauses }, self.exprs().only_if(fits, mapped)))
    }

    /// Like a root, a list must be there, or nothing is checked.
    fn list_start(&mut self, address: u64) -> ExprId {
        let address = self.exprs().int(address as i64);
        let value = self.table_word(address);
        let constant = self.draft.spec.consts.push(Const { name: "the heap".into(), value });
        let start = self.exprs().add(Expr::Const(constant));
        let message = words("the spec describes a heap, and only a running program has one");
        let requirement = Requirement { message, holds: self.exprs().defined(start) };
        self.draft.roots.push((constant, requirement));
        start
    }

    fn table_word(&mut self, address: ExprId) -> ExprId {
        let len = self.exprs().int(8);
        self.exprs().add(Expr::Mapped { address, len })
    }

    fn table_place(&mut self, field: &'static str, address: ExprId, bit: u32, width: u32) -> Place {
        let (bit, width) = (self.exprs().int(bit.into()), self.exprs().int(width.into()));
        let pieces = vec![Piece { address, bit, width, order: ByteOrder::Little }];
        Place { field: self.loose_field(field), pieces, signed: false }
    }

    pub(super) fn table_bits(&mut self, address: ExprId, bit: u32, width: u32) -> ExprId {
        let place = self.table_place("the table of allocations", address, bit, width);
        self.draft.spec.fields[place.field].is_fixed = true;
        self.exprs().add(Expr::Load(place))
    }

    fn tag_of(&mut self, address: ExprId) -> ExprId {
        let exprs = self.exprs();
        let end = exprs.int(Heap::ADDRESS_END as i64);
        let address = exprs.bounded(address, end);
        let offset = exprs.with(BinaryOp::Mul, address, 8);
        let at = exprs.with(BinaryOp::Add, offset, Heap::TAGS as i64);
        self.table_word(at)
    }

    fn has_kind(&mut self, address: ExprId, kind: u16) -> ExprId {
        let tag = self.tag_of(address);
        let found = self.table_bits(tag, 0, Heap::KIND_BITS);
        self.exprs().with(BinaryOp::Eq, found, kind.into())
    }

    fn has_room(&mut self, address: ExprId, len: ExprId) -> ExprId {
        let tag = self.tag_of(address);
        let size = self.table_bits(tag, Heap::KIND_BITS, 64 - Heap::KIND_BITS);
        self.exprs().binary(BinaryOp::Le, len, size)
    }

    /// The address, if a value of this type and length may be read there.
    pub(super) fn admitted(&mut self, layout: LayoutId, address: ExprId, len: ExprId) -> ExprId {
        let mapped = self.exprs().add(Expr::Mapped { address, len });
        if self.heaps.is_empty() {
            return mapped;
        }
        let holds = |heap: &HeapNames| matches!(*self.layout(layout), Layout::Struct(name, _) if name == heap.record);
        let kind = self.heaps.iter().position(holds).map_or(Heap::UNTYPED, Heap::kind);
        let (has_kind, has_room) = (self.has_kind(address, kind), self.has_room(address, len));
        let is_live = self.exprs().binary(BinaryOp::And, has_kind, has_room);
        self.exprs().only_if(is_live, mapped)
    }

    /// `pointer_to(place)`: its address as the program has it. A spec counts the arena's from 0.
    pub(super) fn pointer_to(&mut self, node: NodeId) -> Fallible<Value> {
        if self.heaps.is_empty() {
            let failure = self.failure(node, "only a spec with a heap knows where the program has its memory");
            return Err(failure.help("`address(...)` gives a place in the image"));
        }
        let address = self.start_of(node)?;
        let [start, len] = [Heap::ARENA, Heap::ARENA + 8].map(|word| {
            let word = self.exprs().int(word as i64);
            let word = self.table_word(word);
            let value = self.table_bits(word, 0, Heap::ADDRESS_END.ilog2());
            self.constant(value, node, "the place of the arena")
        });
        let exprs = self.exprs();
        let (is_in_arena, moved) = (exprs.binary(BinaryOp::Lt, address, len?), exprs.offset(start?, address));
        Ok(Value::int(exprs.select(is_in_arena, moved, address)))
    }

    /// `let name = take heap;`: a spare record becomes a live one.
    pub(super) fn allocate(&mut self, name: Name, heap: usize, out: &mut Vec<Statement>) -> Fallible<Statement> {
        let layout = self.intern_layout(Layout::Struct(self.heaps[heap].record, Vec::new()));
        if !matches!(self.declared_as(self.heaps[heap].record), Some(Definition::Struct(it, _)) if it.parameters.is_empty())
        {
            return Err(Failure::REPORTED);
        }
        let var = self.bind_var(name, Kind::Record(layout))?;
        out.push(Statement::Take(var, self.draft.spec.heaps[heap].pool, None));
        let record = self.exprs().var(var);
        let tag = self.tag_of(record);
        let place = self.table_place("the kind of an allocation", tag, 0, Heap::KIND_BITS);
        Ok(Statement::Assign(place, self.exprs().int(Heap::kind(heap).into())))
    }
}
