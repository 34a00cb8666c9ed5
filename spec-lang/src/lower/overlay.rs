//! Types laid over bytes or a stream: `T @ bytes` and `records(T, bytes)`.

use super::Lowerer;
use super::binders::{Binders, Origin};
use super::collection::Collection;
use super::layout::{Layout, LayoutId};
use super::stream::Stream;
use super::value::{Kind, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, NodeId};
use crate::typed::{BinaryOp, ByteOrder, Clause, Expr, ExprId, Pattern, Piece, Place, Source, Steps, Stored};

impl Lowerer<'_> {
    /// `T @ bytes`: the value that they start with.
    pub(super) fn laid_over(&mut self, layout: LayoutId, bytes: Value, node: NodeId) -> Fallible<Value> {
        let Value::Stream(index) = bytes else {
            let bytes = self.as_stored(bytes, node)?;
            let size = self.size_at(layout, bytes.address, node)?;
            let fits = self.exprs().binary(BinaryOp::Le, size, bytes.len);
            let address = self.exprs().only_if(fits, bytes.address);
            return Ok(self.value_at(layout, bytes.field, address));
        };
        let (stream, zero) = (self.streams[index].clone(), self.exprs().int(0));
        let len = self.stream_len(&stream)?;
        if let Layout::Integer(integer) = *self.layout(layout) {
            let (mut pieces, mut field) = (Vec::new(), None);
            for byte in 0..integer.bytes {
                let exprs = self.exprs();
                let (offset, one, width) = (exprs.int(byte.into()), exprs.int(1), exprs.int(8));
                let offset = exprs.bounded(offset, len);
                let stored = self.locate(&stream, offset, one)?;
                pieces.push(Piece { address: stored.address, bit: zero, width, order: ByteOrder::Little });
                field = Some(stored.field);
            }
            if integer.order != ByteOrder::Little {
                pieces.reverse();
            }
            let place = Place { field: field.expect("an integer has a byte"), pieces, signed: integer.signed };
            let kind = if integer.bytes == 8 && !integer.signed { Kind::Wide } else { Kind::Int };
            return Ok(Value::Scalar(kind, self.exprs().add(Expr::Load(place))));
        }
        let size = self.fixed_size(layout, node)?;
        let start = self.exprs().slice_start(zero, size, len);
        let stored = self.locate(&stream, start, size)?;
        Ok(self.value_at(layout, stored.field, stored.address))
    }

    fn fixed_size(&mut self, layout: LayoutId, node: NodeId) -> Fallible<ExprId> {
        self.static_size(layout, node)?.ok_or_else(|| {
            self.failure(node, format!("the size of `{}` reads its fields", self.struct_name(layout)))
                .help("such records can only be looped over, as in `for r in records(T, bytes)`")
        })
    }

    /// `records(T, bytes)`, as an array or as a stream of them.
    pub(super) fn records(&mut self, node: NodeId, call: &Call) -> Fallible<Value> {
        let [kind, bytes] = self.arguments(node, call)?;
        let (element, value) = (self.stored_type(kind)?, self.value(bytes)?);
        let size = self.fixed_size(element, kind)?;
        if let Value::Stream(index) = value {
            return Ok(self.stream_value(Stream { element: Some((element, size)), ..self.streams[index].clone() }));
        }
        let bytes = self.as_stored(value, bytes)?;
        Ok(self.array_over(bytes, element, size))
    }

    fn array_over(&mut self, Stored { field, address, len }: Stored, element: LayoutId, stride: ExprId) -> Value {
        let count = self.exprs().binary(BinaryOp::Div, len, stride);
        Value::Array { layout: self.intern_layout(Layout::Array { element, stride, count }), field, address }
    }

    /// What one piece of a stream holds. It is undefined if a record would run on into the next piece.
    pub(super) fn contents(&mut self, stream: &Stream, piece: Stored) -> Value {
        let Some((element, size)) = stream.element else { return Value::Stored(piece) };
        let exprs = self.exprs();
        let rest = exprs.binary(BinaryOp::Rem, piece.len, size);
        let is_whole = exprs.with(BinaryOp::Eq, rest, 0);
        let len = exprs.only_if(is_whole, piece.len);
        self.array_over(Stored { len, ..piece }, element, size)
    }

    pub(super) fn stream_element(&mut self, index: usize, position: ExprId) -> Fallible<Value> {
        let (stream, byte) = (self.streams[index].clone(), self.byte_layout());
        let (element, size) = stream.element.unwrap_or((byte, self.exprs().int(1)));
        let offset = self.exprs().binary(BinaryOp::Mul, position, size);
        let stored = self.locate(&stream, offset, size)?;
        Ok(self.value_at(element, stored.field, stored.address))
    }

    /// Adds a loop over the pieces if `items` is a stream, and gives what is left to loop over.
    pub(super) fn by_pieces(
        &mut self,
        items: Value,
        binders: &mut Binders,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<Value> {
        let Value::Stream(index) = items else { return Ok(items) };
        let stream = self.streams[index].clone();
        let piece = self.piece_rows(&stream, binders, clauses)?;
        Ok(self.contents(&stream, piece))
    }

    /// `left in records(T, bytes)`, where the size of a `T` may read its fields.
    pub(super) fn record_rows(
        &mut self,
        (left, source): (NodeId, NodeId),
        call: &Call,
        binders: &mut Binders,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<()> {
        let [kind, bytes] = self.arguments(source, call)?;
        let layout = self.stored_type(kind)?;
        if self.static_size(layout, kind)?.is_some() {
            let items = Collection::Sequence(self.records(source, call)?);
            return self.for_clause(left, &items, source, Some(binders), clauses);
        }
        let value = self.value(bytes).and_then(|value| self.by_pieces(value, binders, clauses))?;
        let (whole, name) = (self.as_stored(value, bytes)?, self.binder(left)?);
        let (start, end) = (whole.address, self.exprs().binary(BinaryOp::Add, whole.address, whole.len));
        let cursor = self.draft.new_var("");
        let at = self.exprs().var(cursor);
        let size = self.size_at(layout, at, kind)?;
        let next = self.exprs().binary(BinaryOp::Add, at, size);
        self.without_model(next, kind, "the size of a record")?;
        let steps = Source::Steps(Steps { start, end, cursor, next });
        let var = self.variable(binders, name.map_or("", |name| self.ast.word(name)), Origin::Column(steps.clone(), 0));
        clauses.push(Clause::For(vec![Pattern::Bind(var)], steps));
        let Some(name) = name else { return Ok(()) };
        let address = self.exprs().var(var);
        let rest = Stored { address, len: self.exprs().binary(BinaryOp::Sub, end, address), ..whole };
        let record = self.laid_over(layout, Value::Stored(rest), kind)?;
        let emit = |var, expr| clauses.push(Clause::Let(var, expr));
        let record = self.capture_among((binders, Origin::Value), name, record, emit)?;
        self.bind(name, record)
    }
}
