//! Structs: where their fields lie, and how to read one.
//!
//! A struct is laid out once for each list of arguments. One whose offsets read its own fields is laid
//! out again for each address at which it is used.

use std::rc::Rc;

use foldhash::HashMap;

use super::Lowerer;
use super::layout::{Integer, Layout, LayoutId, WIDEST_UNALIGNED};
use super::names::{Definition, Local};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{Call, Member, Name, NodeId, Struct, Syntax};
use crate::typed::{BinaryOp, ByteOrder, Expr, ExprId, FieldId, Id, Piece, Place, Span, VarId};

#[derive(Default)]
pub struct Records {
    /// By type, and by address for a struct that reads itself.
    shapes: HashMap<(LayoutId, Option<ExprId>), Rc<Shape>>,
    /// The fields that have been read, by type, record and index.
    members: HashMap<(LayoutId, ExprId, usize), Value>,
    /// The structs that are being laid out, innermost last.
    unfinished: Vec<Unfinished>,
}

struct Unfinished {
    layout: LayoutId,
    address: ExprId,
    slots: Vec<Option<Slot>>,
    reads_itself: bool,
}

pub struct Shape {
    /// One for each field; none for a view.
    slots: Vec<Option<Slot>>,
    pub size: ExprId,
    /// Where the fields of a variant start.
    end: ExprId,
    /// How many bytes every such record plainly has.
    pub least_size: i64,
    reads_itself: bool,
    size_reads_itself: bool,
}

#[derive(Clone, Copy)]
struct Slot {
    layout: LayoutId,
    offset: ExprId,
    size: ExprId,
}

/// The bits of an integer field, or of a view of such fields.
struct Bits {
    runs: Vec<Run>,
    signed: bool,
    is_flag: bool,
}

#[derive(Clone, Copy)]
struct Run {
    slot: Slot,
    order: ByteOrder,
    bit: i64,
    width: i64,
    present: ExprId,
}

impl Shape {
    /// The index, the type and the offset of each field that takes room.
    pub fn placed(&self) -> impl Iterator<Item = (usize, LayoutId, ExprId)> {
        self.slots.iter().enumerate().filter_map(|(index, slot)| slot.map(|slot| (index, slot.layout, slot.offset)))
    }

    pub fn static_size(&self) -> Option<ExprId> {
        (!self.size_reads_itself).then_some(self.size)
    }
}

impl<'a> Lowerer<'a> {
    /// The declaration of a record's type, and the index of its first field.
    pub(super) fn struct_of(&self, layout: LayoutId) -> (&'a Struct, usize) {
        match self.layout(layout) {
            Layout::Struct(symbol, _) => match self.declared_as(*symbol) {
                Some(Definition::Struct(record, first_field)) => (record, first_field),
                _ => unreachable!("a struct's layout names a struct"),
            },
            _ => unreachable!("a record has a struct's layout"),
        }
    }

    pub(super) fn struct_name(&self, layout: LayoutId) -> &'a str {
        self.ast.full_name(self.struct_of(layout).0.name)
    }

    pub(super) fn struct_arguments(&self, layout: LayoutId) -> Vec<Value> {
        match self.layout(layout) {
            Layout::Struct(_, arguments) => arguments.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn member_index(&self, layout: LayoutId, name: Name) -> Option<usize> {
        self.struct_of(layout).0.members.iter().position(|member| member.name.symbol == name.symbol)
    }

    pub(super) fn reserve_fields(&mut self, record: &Struct) -> usize {
        let first = self.draft.spec.fields.len();
        for member in &record.members {
            self.new_field(format!("{}.{}", self.ast.full_name(record.name), self.ast.word(member.name)), member);
        }
        first
    }

    pub(super) fn struct_attributes(&mut self, record: &Struct) -> Fallible<()> {
        let Some(Definition::Struct(_, first)) = self.definition(record.name)? else { return Ok(()) };
        for (index, member) in record.members.iter().enumerate() {
            let result = self.attributes(member, FieldId::new(first + index));
            self.problems.check(result);
        }
        Ok(())
    }

    /// Finds the mistakes in a struct, or in its views, that no use has come across.
    pub(super) fn check_struct(&mut self, record: &'a Struct) -> Fallible<()> {
        let (name, word) = (record.name, self.ast.full_name(record.name));
        if Integer::named(word).is_some() || ["int", "bytes", "bits", "flag", "join", "ptr"].contains(&word) {
            return Err(Failure::new(name.span, format!("`{word}` is a built-in type")));
        }
        self.definition(name)?;
        let arguments = self.stand_ins(name, &record.parameters)?;
        let (layout, address) = (self.intern_layout(Layout::Struct(name.global, arguments)), self.exprs().undefined());
        for (index, member) in record.members.iter().enumerate() {
            if self.view(member).is_some() {
                self.read_member(layout, address, index, member.name.span)?;
            }
        }
        self.shape(layout, name.span)?;
        let value = Value::Scalar(Kind::Record(layout), address);
        record.computed.iter().try_for_each(|&(name, _)| self.member(value, name).map(drop))?;
        record.base.map_or(Ok(()), |(_, when)| self.is_variant(value, record, when).map(drop))
    }

    /// The shape of a struct wherever it lies. `span` is the use that asks.
    pub(super) fn shape(&mut self, layout: LayoutId, span: Span) -> Fallible<Rc<Shape>> {
        self.cached_shape(layout, None, span)
    }

    pub(super) fn shape_at(&mut self, layout: LayoutId, address: ExprId, span: Span) -> Fallible<Rc<Shape>> {
        let shape = self.shape(layout, span)?;
        if shape.reads_itself { self.cached_shape(layout, Some(address), span) } else { Ok(shape) }
    }

    fn cached_shape(&mut self, layout: LayoutId, at: Option<ExprId>, span: Span) -> Fallible<Rc<Shape>> {
        if let Some(shape) = self.records.shapes.get(&(layout, at)) {
            return Ok(shape.clone());
        }
        let name = Name { span, ..self.struct_of(layout).0.name };
        self.definition(name)?;
        let (address, placeholder) = match at {
            Some(address) => (address, None),
            None => {
                let var = self.draft.new_var("");
                (self.exprs().var(var), Some(var))
            }
        };
        self.records.unfinished.push(Unfinished { layout, address, slots: Vec::new(), reads_itself: false });
        let sizes = self.inside(name, |this| this.lay_out(layout, address));
        let Unfinished { slots, mut reads_itself, .. } = self.records.unfinished.pop().expect("it was pushed above");
        let (size, least_size, end) = sizes?;
        let size_reads_itself = placeholder.is_some_and(|var| self.exprs().free_variables(size).contains(&var));
        reads_itself |= size_reads_itself;
        let shape = Rc::new(Shape { slots, size, end, least_size, reads_itself, size_reads_itself });
        self.records.shapes.insert((layout, at), shape.clone());
        Ok(shape)
    }

    fn unfinished(&mut self) -> &mut Unfinished {
        self.records.unfinished.last_mut().expect("a struct is being laid out")
    }

    /// Places the fields, and gives the size, the part of it that is plain now, and the end of the last field.
    fn lay_out(&mut self, layout: LayoutId, address: ExprId) -> Fallible<(ExprId, i64, ExprId)> {
        let record = self.struct_of(layout).0;
        let inherited = self.base_of(record)?.map(|base| self.shape_at(base, address, record.name.span)).transpose()?;
        let names = self.member_names(record);
        self.distinct(names.iter().copied(), "fields")?;
        self.bind_parameters(&record.parameters, &self.struct_arguments(layout))?;
        let (mut end, mut least, mut open_ends) = (self.exprs().int(0), 0, Vec::new());
        if let Some(base) = &inherited {
            (end, least) = (base.end, base.least_size);
            open_ends.extend(self.draft.exprs.literal(base.size).is_none().then_some(base.size));
            self.unfinished().reads_itself |= base.reads_itself;
        }
        for name in names {
            if self.member_index(layout, name).is_none() {
                self.bind_local(name, Local::Of(Value::Scalar(Kind::Record(layout), address)))?;
            }
        }
        for (index, member) in record.members.iter().enumerate() {
            let mut slot = None;
            if self.view(member).is_none() {
                if member.offset.is_some() && self.draft.exprs.literal(end).is_none() {
                    open_ends.push(end);
                }
                let placed = self.place_member(member, address, end)?;
                end = self.sized(BinaryOp::Add, placed.offset, placed.size, member.layout)?;
                least = least.max(self.draft.exprs.literal(end).unwrap_or(0));
                slot = Some(placed);
            }
            self.unfinished().slots.push(slot);
            self.bind_local(member.name, Local::Member(index))?;
        }
        if let Some(node) = record.size {
            let mut size = self.length(node)?;
            if let Some(base) = &inherited {
                // It must do wherever its base does.
                size = self.exprs().max(size, base.size);
            }
            return Ok((size, self.draft.exprs.literal(size).unwrap_or(0), end));
        }
        open_ends.extend(self.draft.exprs.literal(end).is_none().then_some(end));
        let exprs = self.exprs();
        let fixed = exprs.int(least);
        Ok((open_ends.into_iter().fold(fixed, |size, end| exprs.max(size, end)), least, end))
    }

    fn place_member(&mut self, member: &Member, record: ExprId, next: ExprId) -> Fallible<Slot> {
        let layout = self.stored_type(member.layout)?;
        let offset = member.offset.map_or(Ok(next), |offset| self.length(offset))?;
        let size = match self.static_size(layout, member.layout)? {
            Some(size) => size,
            None => {
                self.unfinished().reads_itself = true;
                let address = self.exprs().offset(record, offset);
                self.size_at(layout, address, member.layout)?
            }
        };
        Ok(Slot { layout, offset, size })
    }

    /// A field that a length or an offset of its own struct reads.
    pub(super) fn earlier_member(&mut self, index: usize) -> Fallible<Value> {
        let unfinished = self.unfinished();
        unfinished.reads_itself = true;
        let (layout, address, slots) = (unfinished.layout, unfinished.address, unfinished.slots.clone());
        self.exprs().spend(slots.len() / 8);
        self.member_value(layout, &slots, 0, address, index)
    }

    /// Whether this record is being laid out. Its layout then depends on where it lies.
    pub(super) fn is_unfinished(&mut self, layout: LayoutId, record: ExprId) -> bool {
        let last = self.records.unfinished.last_mut().filter(|it| (it.layout, it.address) == (layout, record));
        last.map(|it| it.reads_itself = true).is_some()
    }

    pub(super) fn read_member(
        &mut self,
        layout: LayoutId,
        record: ExprId,
        index: usize,
        span: Span,
    ) -> Fallible<Value> {
        if let Some(&value) = self.records.members.get(&(layout, record, index)) {
            return Ok(value);
        }
        if self.is_unfinished(layout, record) {
            return match index < self.unfinished().slots.len() {
                true => self.earlier_member(index),
                false => Err(Failure::new(span, "a length or an offset may read only earlier fields")),
            };
        }
        let shape = self.shape_at(layout, record, span)?;
        let value = self.member_value(layout, &shape.slots, shape.least_size, record, index)?;
        self.records.members.insert((layout, record, index), value);
        Ok(value)
    }

    fn member_value(
        &mut self,
        layout: LayoutId,
        slots: &[Option<Slot>],
        mapped: i64,
        record: ExprId,
        index: usize,
    ) -> Fallible<Value> {
        let (declaration, first_field) = self.struct_of(layout);
        let field = FieldId::new(first_field + index);
        if let Some(slot) = slots[index] {
            let address = self.slot_address(slot, mapped, record);
            return Ok(self.value_at(slot.layout, field, address));
        }
        // A view's condition is lowered only now, because it may read a constant that reads this struct.
        self.definition(declaration.name)?;
        let bits = self.signature_of(declaration.name, |this| {
            this.framed(|this| {
                this.bind_parameters(&declaration.parameters, &this.struct_arguments(layout))?;
                this.bits(layout, slots, index)
            })
        })?;
        let total: i64 = bits.runs.iter().map(|run| run.width).sum();
        let pieces = bits.runs.iter().map(|&run| self.piece(run, mapped, record)).collect();
        let kind = match total {
            _ if bits.is_flag => Kind::Bool,
            64 if !bits.signed => Kind::Wide,
            _ => Kind::Int,
        };
        Ok(Value::Scalar(kind, self.exprs().add(Expr::Load(Place { field, pieces, signed: bits.signed }))))
    }

    /// The address of a field, checked unless it lies in the record's first `mapped` bytes.
    fn slot_address(&mut self, slot: Slot, mapped: i64, record: ExprId) -> ExprId {
        let exprs = self.exprs();
        let address = exprs.offset(record, slot.offset);
        match (exprs.literal(slot.offset), exprs.literal(slot.size)) {
            (Some(offset @ 0..), Some(size @ 0..)) if offset + size <= mapped => address,
            _ => exprs.add(Expr::Mapped { address, len: slot.size }),
        }
    }

    fn piece(&mut self, run: Run, mapped: i64, record: ExprId) -> Piece {
        let (mut address, exprs) = (self.slot_address(run.slot, mapped, record), self.exprs());
        if let Expr::Mapped { .. } = exprs[address]
            && address != record
        {
            // An absent part need not lie in the image.
            address = exprs.select(run.present, address, record);
        }
        let (width, none) = (exprs.int(run.width), exprs.int(0));
        Piece { address, bit: exprs.int(run.bit), width: exprs.select(run.present, width, none), order: run.order }
    }

    /// The kind and the arguments of a `flag`, `bits` or `join` field.
    fn view(&self, member: &Member) -> Option<(&'a str, &'a Call)> {
        let Syntax::Call(call) = &self.ast[member.layout].syntax else { return None };
        let word = self.ast.word(self.ast.as_name(call.callee)?);
        matches!(word, "flag" | "bits" | "join").then_some((word, call))
    }

    fn bits(&mut self, layout: LayoutId, slots: &[Option<Slot>], index: usize) -> Fallible<Bits> {
        let (record, first_field) = self.struct_of(layout);
        let (member, earlier) = (&record.members[index], &slots[..index]);
        let Some((view, call)) = self.view(member) else { unreachable!("only views have no slot") };
        if let Some(offset) = member.offset {
            return self.fail(offset, format!("a `{view}` field takes no room, and so has no offset"));
        }
        let mut bases = Vec::new();
        let mut base = |this: &mut Self, node: NodeId| {
            let (index, bits) = this.nested(this.ast[node].span, |this| this.base_bits(layout, earlier, node))?;
            let field = FieldId::new(first_field + index);
            bases.extend(this.draft.views.get(&field).cloned().unwrap_or_else(|| vec![field]));
            Ok(bits)
        };
        let bits = match (view, call.arguments.as_slice(), call.result) {
            ("flag", &[whole, bit], None) => {
                let whole = base(self, whole)?;
                self.cut(whole, bit, None, member.layout)?
            }
            ("bits", &[whole, bit, width], None) => {
                let whole = base(self, whole)?;
                self.cut(whole, bit, Some(width), member.layout)?
            }
            ("join", parts @ [_, _, ..], None) => self.join(parts, &mut base)?,
            ("flag", ..) => return self.fail(member.layout, "a flag is written `flag(field, bit)`"),
            ("bits", ..) => {
                return self.fail(member.layout, "expected `bits(field, first, width)` or `bits(width)[count]`");
            }
            _ => return self.fail(member.layout, "a joined field is written `join(low, high)`"),
        };
        self.draft.views.insert(FieldId::new(first_field + index), bases);
        Ok(bits)
    }

    fn base_bits(&mut self, layout: LayoutId, earlier: &[Option<Slot>], node: NodeId) -> Fallible<(usize, Bits)> {
        let index = self.ast.as_name(node).and_then(|name| self.member_index(layout, name));
        let Some(index) = index.filter(|&index| index < earlier.len()) else {
            let names =
                self.struct_of(layout).0.members[..earlier.len()].iter().map(|member| self.ast.word(member.name));
            return Err(self
                .failure(node, "expected the name of an earlier field")
                .suggest(&self.ast.quote(node), names));
        };
        let Some(slot) = earlier[index] else { return Ok((index, self.bits(layout, earlier, index)?)) };
        let Layout::Integer(Integer { bytes, signed, order, .. }) = *self.layout(slot.layout) else {
            return self.fail(node, "only an integer field has bits to view");
        };
        let run = Run { slot, order, bit: 0, width: i64::from(bytes) * 8, present: self.exprs().int(1) };
        Ok((index, Bits { runs: vec![run], signed, is_flag: false }))
    }

    /// Some of the bits of `whole`; one, as a flag, if there is no `width`.
    fn cut(&mut self, whole: Bits, first: NodeId, width: Option<NodeId>, node: NodeId) -> Fallible<Bits> {
        let [run] = whole.runs[..] else {
            return self.fail(node, "a view of a joined field must name one of its parts");
        };
        let is_flag = width.is_none();
        let (first, width) = (self.int(first)?, width.map(|width| self.int(width)).transpose()?);
        let exprs = &self.draft.exprs;
        let (Some(first), Some(width)) = (exprs.literal(first), width.map_or(Some(1), |width| exprs.literal(width)))
        else {
            return self.fail(node, "the bits of a view must be known without the image or any parameter");
        };
        if first < 0 || width < 1 || first.saturating_add(width) > run.width {
            return self.fail(node, format!("this view does not lie inside the {} bits of its field", run.width));
        }
        let run = Run { bit: run.bit + first, width, ..run };
        let runs = match run.bit > 0 && width > WIDEST_UNALIGNED {
            true => vec![Run { width: 32, ..run }, Run { bit: run.bit + 32, width: width - 32, ..run }],
            false => vec![run],
        };
        Ok(Bits { runs, signed: false, is_flag })
    }

    fn join(&mut self, parts: &[NodeId], base: &mut dyn FnMut(&mut Self, NodeId) -> Fallible<Bits>) -> Fallible<Bits> {
        let mut joined = Bits { runs: Vec::new(), signed: false, is_flag: false };
        for &part in parts {
            let (bits, present) = match self.ast[part].syntax {
                Syntax::Conditional(field, node) => {
                    let (bits, condition) = (base(self, field)?, self.bool(node)?);
                    (bits, self.constant(condition, node, "the condition of a joined field")?)
                }
                _ => (base(self, part)?, self.exprs().int(1)),
            };
            if self.draft.exprs.literal(present) != Some(1) && !joined.runs.is_empty() && bits.signed != joined.signed {
                return self.fail(part, "a part that may be absent must be signed exactly if the part below it is");
            }
            joined.signed = bits.signed;
            for run in bits.runs {
                joined.runs.push(Run { present: self.exprs().binary(BinaryOp::And, run.present, present), ..run });
            }
            if joined.runs.iter().map(|run| run.width).sum::<i64>() > 64 {
                return self.fail(part, "a joined field has at most 64 bits");
            }
        }
        Ok(joined)
    }

    /// Refuses a record whose type reads variables that end with the expression that gives it.
    pub(super) fn check_escape(&mut self, kind: Kind, node: NodeId, inner: &[VarId]) -> Fallible<()> {
        let Kind::Record(layout) = kind else { return Ok(()) };
        for argument in self.struct_arguments(layout) {
            self.map_value(argument, "", &mut |this, expr, _| match this
                .exprs()
                .free_variables(expr)
                .iter()
                .any(|var| inner.contains(var))
            {
                true => this.fail(node, "the type of this record depends on the row that gives it"),
                false => Ok(expr),
            })?;
        }
        Ok(())
    }
}
