//! Stored types, and the values that they give at an address. Structs are laid out in `record`.

use super::Lowerer;
use super::names::Definition;
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible};
use crate::draft::{decimal, words};
use crate::syntax::ast::{Call, Member, Name, NodeId, Symbol, Syntax};
use crate::typed::{BinaryOp, ByteOrder, Const, Expr, ExprId, Field, FieldId, Piece, Place, Requirement, Stored, Text};

const INTEGERS: [&str; 14] = [
    "u8", "i8", "u16le", "u16be", "i16le", "i16be", "u32le", "u32be", "i32le", "i32be", "u64le", "u64be", "i64le",
    "i64be",
];

/// The widest piece that can start inside a byte and still be read as one word.
pub const WIDEST_UNALIGNED: i64 = 57;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutId(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Layout {
    Integer(Integer),
    Bytes(ExprId),
    Array { element: LayoutId, stride: ExprId, count: ExprId },
    Packed { width: ExprId, stride: ExprId, count: ExprId },
    Struct(Symbol, Vec<Value>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Integer {
    pub bytes: u8,
    pub signed: bool,
    pub order: ByteOrder,
    /// The struct that it points to, if it is a pointer.
    pub target: Option<Symbol>,
}

impl Integer {
    const BYTE: Self = Self { bytes: 1, signed: false, order: ByteOrder::Little, target: None };

    pub fn named(word: &str) -> Option<Self> {
        let bits: u8 = INTEGERS.contains(&word).then(|| word.trim_matches(char::is_alphabetic))?.parse().ok()?;
        let order = if word.ends_with("be") { ByteOrder::Big(bits / 8) } else { ByteOrder::Little };
        Some(Self { bytes: bits / 8, signed: word.starts_with('i'), order, target: None })
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn layout(&self, id: LayoutId) -> &Layout {
        &self.layouts[id.0]
    }

    pub(super) fn intern_layout(&mut self, layout: Layout) -> LayoutId {
        LayoutId(self.layouts.insert_full(layout).0)
    }

    pub(super) fn new_field(&mut self, name: String, member: &Member) -> FieldId {
        let field = self.draft.spec.fields.push(Field { name, null: None, is_ref: false, is_fixed: member.is_fixed });
        self.enums.extend(member.variants.map(|variants| (field, variants)));
        self.members.insert(field, *member);
        field
    }

    pub(super) fn byte_layout(&mut self) -> LayoutId {
        self.intern_layout(Layout::Integer(Integer::BYTE))
    }

    /// The field of values that belong to no struct or root.
    pub(super) fn loose_field(&mut self, name: &'a str) -> FieldId {
        let fields = &mut self.draft.spec.fields;
        let field = || fields.push(Field { name: name.into(), null: None, is_ref: false, is_fixed: false });
        *self.loose_fields.entry(name).or_insert_with(field)
    }

    pub(super) fn stored_type(&mut self, node: NodeId) -> Fallible<LayoutId> {
        let layout = self.nested(self.ast[node].span, |this| match this.ast[node].syntax {
            Syntax::Name(name) => this.named_type(node, name, None),
            Syntax::Call(ref call) => match this.ast.as_name(call.callee) {
                Some(name) => this.named_type(node, name, Some(call)),
                None => this.fail(node, "expected a type"),
            },
            Syntax::Index(element, count) => this.sequence_type(node, element, count),
            _ => this.fail(node, "expected a type"),
        })?;
        Ok(self.intern_layout(layout))
    }

    fn named_type(&mut self, node: NodeId, name: Name, call: Option<&Call>) -> Fallible<Layout> {
        let word = self.ast.word(name);
        if let (Some(integer), None) = (Integer::named(word), call) {
            return Ok(Layout::Integer(integer));
        } else if let ("ptr", Some(call)) = (word, call) {
            return self.pointer_type(node, call);
        }
        match (self.definition(name)?, call) {
            (Some(Definition::Struct(record, _)), Some(call)) => {
                Ok(Layout::Struct(name.global, self.argument_values(node, name, &record.parameters, call)?))
            }
            (Some(Definition::Struct(record, _)), None) if record.parameters.is_empty() => {
                Ok(Layout::Struct(name.global, Vec::new()))
            }
            (Some(Definition::Struct(..)), None) => self.fail(node, format!("`{word}` needs its arguments")),
            _ => Err(self.unknown_type(node, name)),
        }
    }

    fn unknown_type(&self, node: NodeId, name: Name) -> Failure {
        match self.ast.word(name) {
            "bytes" => self.failure(node, "`bytes` needs a length, as in `bytes[8]`"),
            "bits" => self.failure(node, "packed bits need a count, as in `bits(12)[100]`"),
            word if Integer::named(word).is_some() => self.failure(node, format!("`{word}` takes no arguments")),
            word if Integer::named(&format!("{word}le")).is_some() => self
                .failure(node, format!("`{word}` needs a byte order"))
                .help(format!("write `{word}le` or `{word}be`")),
            _ => self.not_found(
                name,
                "a type",
                |it| matches!(it, Definition::Struct(..)),
                INTEGERS.into_iter().chain(["bytes"]),
            ),
        }
    }

    fn sequence_type(&mut self, node: NodeId, element: NodeId, count: NodeId) -> Fallible<Layout> {
        let is = |node, word| self.ast.as_name(node).is_some_and(|name| self.ast.word(name) == word);
        if is(element, "bytes") {
            return self.length(count).map(Layout::Bytes);
        } else if let Syntax::Call(call) = &self.ast[element].syntax
            && is(call.callee, "bits")
        {
            return self.packed_type(element, call, count);
        }
        let element = self.stored_type(element)?;
        let Some(stride) = self.static_size(element, node)? else {
            let name = self.struct_name(element);
            return self
                .fail(node, format!("`{name}` cannot be an array's element, because its size reads its fields"));
        };
        Ok(Layout::Array { element, stride, count: self.length(count)? })
    }

    fn packed_type(&mut self, node: NodeId, call: &Call, count: NodeId) -> Fallible<Layout> {
        let (&[width_node] | &[width_node, _], None) = (call.arguments.as_slice(), call.result) else {
            return self.fail(node, "packed bits are written `bits(width)[count]` or `bits(width, stride)[count]`");
        };
        let width = self.int(width_node)?;
        let width = self.constant(width, width_node, "the width of packed bits")?;
        let stride = call.arguments.get(1).map_or(Ok(width), |&stride| self.int(stride))?;
        match (self.draft.exprs.literal(width), self.draft.exprs.literal(stride)) {
            (Some(width), _) if !(1..=WIDEST_UNALIGNED).contains(&width) => {
                self.fail(width_node, format!("packed values have 1 to {WIDEST_UNALIGNED} bits, not {width}"))
            }
            (Some(width), Some(stride)) if stride < width => {
                self.fail(node, format!("values of {width} bits cannot be {stride} bits apart"))
            }
            _ => Ok(Layout::Packed { width, stride, count: self.length(count)? }),
        }
    }

    /// A length, size or offset. A negative one is undefined, and an error where no branch can avoid it.
    pub(super) fn length(&mut self, node: NodeId) -> Fallible<ExprId> {
        let length = self.int(node)?;
        let in_layout = |name| matches!(self.definition(name), Ok(Some(Definition::Struct(..) | Definition::Root(..))));
        match self.draft.exprs.literal(length) {
            Some(value @ ..0) if self.active.iter().all(|&name| in_layout(name)) && !self.active.is_empty() => {
                self.fail(node, format!("this is {value}, and may not be negative"))
            }
            _ => Ok(length),
        }
    }

    /// The size in bytes, unless it depends on the bytes themselves.
    pub(super) fn static_size(&mut self, layout: LayoutId, node: NodeId) -> Fallible<Option<ExprId>> {
        Ok(Some(match *self.layout(layout) {
            Layout::Integer(integer) => self.exprs().int(integer.bytes.into()),
            Layout::Bytes(len) => len,
            Layout::Array { stride, count, .. } => self.sized(BinaryOp::Mul, count, stride, node)?,
            Layout::Packed { width, stride, count } => {
                let (bits, exprs) = (self.sized(BinaryOp::Mul, count, stride, node)?, self.exprs());
                let rounded = exprs.with(BinaryOp::Add, bits, 7);
                let (size, apart) = (exprs.with(BinaryOp::Div, rounded, 8), exprs.binary(BinaryOp::Le, width, stride));
                if width == stride { size } else { exprs.only_if(apart, size) }
            }
            Layout::Struct(..) => return Ok(self.shape(layout, self.ast[node].span)?.static_size()),
        }))
    }

    /// Arithmetic on sizes, which may not overflow where that is plain now.
    pub(super) fn sized(&mut self, op: BinaryOp, left: ExprId, right: ExprId, node: NodeId) -> Fallible<ExprId> {
        let size = self.exprs().binary(op, left, right);
        match (&self.draft.exprs[size], self.draft.exprs.literal(left), self.draft.exprs.literal(right)) {
            (Expr::Undefined, Some(_), Some(_)) => self.fail(node, "this is larger than any image can be"),
            _ => Ok(size),
        }
    }

    pub(super) fn size_at(&mut self, layout: LayoutId, address: ExprId, node: NodeId) -> Fallible<ExprId> {
        match self.static_size(layout, node)? {
            Some(size) => Ok(size),
            None => Ok(self.shape_at(layout, address, self.ast[node].span)?.size),
        }
    }

    /// The value of a type at an address that is undefined unless all its bytes are mapped.
    pub(super) fn value_at(&mut self, layout: LayoutId, field: FieldId, address: ExprId) -> Value {
        match *self.layout(layout) {
            Layout::Integer(integer) => self.load(integer, field, address),
            Layout::Bytes(len) => Value::Stored(Stored { field, address, len }),
            Layout::Array { .. } | Layout::Packed { .. } => Value::Array { layout, field, address },
            Layout::Struct(..) => Value::Scalar(Kind::Record(layout), address),
        }
    }

    fn load(&mut self, Integer { bytes, signed, order, target }: Integer, field: FieldId, address: ExprId) -> Value {
        let exprs = self.exprs();
        let piece = Piece { address, bit: exprs.int(0), width: exprs.int(i64::from(bytes) * 8), order };
        let kind = if bytes == 8 && !signed { Kind::Wide } else { Kind::Int };
        let load = exprs.add(Expr::Load(Place { field, pieces: vec![piece], signed }));
        self.pointees.extend(target.map(|target| (load, target)));
        Value::Scalar(kind, load)
    }

    /// `type @ address`.
    pub(super) fn stored_at(&mut self, type_node: NodeId, address: NodeId) -> Fallible<Value> {
        let (layout, place) = (self.stored_type(type_node)?, self.value(address)?);
        if let Value::Stored(_) | Value::Stream(_) = place {
            return self.laid_over(layout, place, type_node);
        }
        let address = self.coerce(place, Kind::Int, address)?;
        let len = self.size_at(layout, address, type_node)?;
        let mut innermost = type_node;
        while let Syntax::Index(inner, _) | Syntax::Call(Call { callee: inner, .. }) = self.ast[innermost].syntax {
            innermost = inner;
        }
        // `fn table(k) = bytes[n] @ …` gives the bytes a better name than their type's.
        let name = self.active.last().copied().or(self.ast.as_name(innermost));
        let field = self.loose_field(name.map_or("", |name| self.ast.word(name)));
        let address = self.admitted(layout, address, len);
        Ok(self.value_at(layout, field, address))
    }

    /// The number of elements that the type of a sequence gives, whether or not they are there.
    pub(super) fn declared_len(&mut self, sequence: Value, node: NodeId) -> Fallible<ExprId> {
        match sequence {
            Value::Stored(stored) => Ok(stored.len),
            Value::Stream(index) => {
                let stream = self.streams[index].clone();
                let len = self.stream_len(&stream)?;
                Ok(stream.element.map_or(len, |(_, size)| self.exprs().binary(BinaryOp::Div, len, size)))
            }
            Value::Sequence(index) => {
                let anywhere = self.exprs().undefined();
                self.nth_of_sequence(index, anywhere).map(|(count, _)| count)
            }
            Value::Literal(index) => Ok(self.draft.exprs.int(self.literals[index].len() as i64)),
            Value::Array { layout, .. } => match *self.layout(layout) {
                Layout::Array { count, .. } | Layout::Packed { count, .. } => Ok(count),
                _ => unreachable!("an array has an array's layout"),
            },
            _ => Err(self.mismatch(node, "an array or bytes", sequence)),
        }
    }

    /// The number of elements, undefined if they are not there. So a damaged count never drives a long loop.
    pub(super) fn checked_len(&mut self, sequence: Value, node: NodeId) -> Fallible<ExprId> {
        let count = self.declared_len(sequence, node)?;
        let (Value::Stored(Stored { address, .. }) | Value::Array { address, .. }) = sequence else { return Ok(count) };
        if self.draft.exprs.literal(count).is_some() && self.is_known_address(address) {
            return Ok(count);
        }
        let mapped = self.exprs().defined(address);
        Ok(self.exprs().only_if(mapped, count))
    }

    /// The element at a position that is inside the sequence, or undefined.
    pub(super) fn element(&mut self, sequence: Value, position: ExprId, node: NodeId) -> Fallible<Value> {
        Ok(match sequence {
            Value::Stream(index) => self.stream_element(index, position)?,
            Value::Sequence(index) => self.nth_of_sequence(index, position)?.1,
            Value::Literal(index) => Value::int(self.draft.exprs.literal_byte(&self.literals[index], position)),
            Value::Stored(stored) => {
                let address = self.exprs().offset(stored.address, position);
                self.load(Integer::BYTE, stored.field, address)
            }
            Value::Array { layout, field, address } => match *self.layout(layout) {
                Layout::Array { element, stride, .. } => {
                    let offset = self.exprs().binary(BinaryOp::Mul, position, stride);
                    let address = self.exprs().offset(address, offset);
                    self.value_at(element, field, address)
                }
                Layout::Packed { width, stride, .. } => {
                    let bit = self.exprs().binary(BinaryOp::Mul, position, stride);
                    let pieces = vec![Piece { address, bit, width, order: ByteOrder::Little }];
                    Value::int(self.exprs().add(Expr::Load(Place { field, pieces, signed: false })))
                }
                _ => unreachable!("an array has an array's layout"),
            },
            _ => return Err(self.mismatch(node, "an array or bytes", sequence)),
        })
    }

    pub(super) fn define_root(&mut self, root: &Member, field: FieldId) -> Fallible<Value> {
        let name = self.ast.full_name(root.name);
        let Some(offset) = root.offset else {
            return Err(self.failure(root.layout, "a root needs an address").help("add one, as in `@ 0`"));
        };
        let (layout, address) = (self.stored_type(root.layout)?, self.length(offset)?);

        // The count is fixed together with the address, so that the two always fit each other.
        let mut layout = self.layout(layout).clone();
        if let Layout::Bytes(count) | Layout::Array { count, .. } | Layout::Packed { count, .. } = &mut layout
            && let Syntax::Index(_, written) = self.ast[root.layout].syntax
        {
            *count = self.constant(*count, written, "a root")?;
        }
        let layout = self.intern_layout(layout);
        let len = self.size_at(layout, address, root.layout)?;
        let mapped = self.exprs().add(Expr::Mapped { address, len });
        self.without_model(mapped, offset, "a root")?;

        let constant = self.draft.spec.consts.push(Const { name: name.into(), value: mapped });
        let start = self.exprs().add(Expr::Const(constant));
        let requirement =
            Requirement { message: self.misplaced_root(name, address, len), holds: self.exprs().defined(start) };
        self.draft.roots.push((constant, requirement));
        self.root_layouts.push((field, layout, address));
        Ok(self.value_at(layout, field, start))
    }

    fn misplaced_root(&mut self, name: &str, address: ExprId, len: ExprId) -> Text {
        let exprs = self.exprs();
        let too_small = Text::Concat(vec![
            words("the image is too small: it has "),
            decimal(exprs.add(Expr::ImageSize)),
            words(format!(" bytes, and {name} needs ")),
            decimal(len),
            words(" from byte "),
            decimal(address),
        ]);
        let end = exprs.binary(BinaryOp::Add, address, len);
        let known = exprs.defined(end);
        match exprs.literal(known) {
            Some(_) => too_small,
            None => Text::If(known, too_small.into(), words(format!("the image does not say where {name} is")).into()),
        }
    }

    pub(super) fn root_attributes(&mut self, root: &Member) -> Fallible<()> {
        let Some(Definition::Root(_, field)) = self.definition(root.name)? else { return Ok(()) };
        if self.may_hold_pointer(root.layout) {
            let value = self.named_value(root.name)?;
            self.pointer_constraints(value, self.ast.full_name(root.name), Vec::new(), root.layout)?;
        }
        self.attributes(root, field)
    }

    /// `null(place)`. The declarations come in any order, so the field may not have its attributes yet.
    pub(super) fn null_of(&mut self, node: NodeId) -> Fallible<Value> {
        let field = self.target(node).and_then(|value| self.as_place(value, node))?.field;
        match self.members.get(&field).copied() {
            Some(Member { null: Some(null), variants, .. }) => {
                self.framed(|this| this.expecting(variants, |this| this.number(null))).map(Value::from)
            }
            Some(member) if self.is_pointer_type(member.layout) => Ok(Value::int(self.exprs().int(0))),
            member => {
                let message = format!("`{}` has no value for \"nothing here\"", self.draft.spec.fields[field].name);
                let failure = Failure::new(member.map_or(self.ast[node].span, |it| it.name.span), message);
                Err(failure.help("declare one after its type, as in `next: u32le ref nodes null 0`"))
            }
        }
    }

    /// `null` and `ref` are settled apart from the layout, so that they may read what it holds.
    pub(super) fn attributes(&mut self, member: &Member, field: FieldId) -> Fallible<()> {
        if self.is_pointer_type(member.layout) {
            self.draft.spec.fields[field].null = Some(self.exprs().int(0));
            self.draft.spec.fields[field].is_ref = true;
        }
        if let Some(set) = member.target {
            let is_set = |it: Definition| it.is_collection() && !matches!(it, Definition::Relation([_, _, ..], _));
            if !self.definition(set)?.is_some_and(is_set) {
                return Err(self.not_found(set, "a set", is_set, []));
            }
            self.draft.spec.fields[field].is_ref = true;
        }
        member.variants.map_or(Ok(()), |variants| self.variants(variants).map(drop))?;
        if let Some(node) = member.null {
            let null = self.expecting(member.variants, |this| this.number(node))?.expr;
            self.draft.spec.fields[field].null = Some(self.constant(null, node, "a `null` value")?);
        }
        Ok(())
    }
}
