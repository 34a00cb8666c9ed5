//! Streams: bytes that lie in several pieces. A stream exists only while compiling. Each use of one is written out as
//! arithmetic and loops over its pieces, so that the engine sees stored bytes alone.

use super::Lowerer;
use super::binders::{Binders, Origin};
use super::layout::LayoutId;
use super::names::Definition;
use super::value::Value;
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Call, Function, NodeId, Pieces, Symbol};
use crate::typed::{BinaryOp, Clause, ExprId, Pattern, Source, Steps, Stored};

/// A loop over a chain keeps the node in the low bits of its cursor, and the position above them.
const NODES: i64 = 1 << 40;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stream {
    pub name: Symbol,
    pub arguments: Vec<Value>,
    /// The start and the length of a slice.
    pub window: Option<(ExprId, ExprId)>,
    /// The type and the size of its records, unless it is read as bytes.
    pub element: Option<(LayoutId, ExprId)>,
}

#[derive(Clone, Copy)]
enum Part {
    Count,
    First,
    Next(ExprId),
    Piece(ExprId),
}

/// What a loop over a stream's pieces is given: the running values, and one piece.
pub type PieceStep<'s, 'a> = dyn FnMut(&mut Lowerer<'a>, &[ExprId], Stored) -> Fallible<Vec<ExprId>> + 's;

impl<'a> Lowerer<'a> {
    pub(super) fn call_stream(&mut self, node: NodeId, stream: &Function<Pieces>, call: &Call) -> Fallible<Value> {
        let arguments = self.argument_values(node, stream.name, &stream.parameters, call)?;
        self.open_stream(stream, arguments)
    }

    pub(super) fn check_stream(&mut self, stream: &Function<Pieces>) -> Fallible<()> {
        let arguments = self.stand_ins(stream.name, &stream.parameters)?;
        self.open_stream(stream, arguments).map(drop)
    }

    /// Every part is lowered once, so that a mistake shows even if no use needs that part.
    fn open_stream(&mut self, declared: &Function<Pieces>, arguments: Vec<Value>) -> Fallible<Value> {
        let stream = Stream { name: declared.name.global, arguments, window: None, element: None };
        if !self.streams.contains(&stream) {
            let any = self.draft.new_var("");
            let any = self.exprs().var(any);
            for part in [Part::First, Part::Count, Part::Next(any), Part::Piece(any)] {
                self.stream_part(&stream, part)?;
            }
        }
        Ok(self.stream_value(stream))
    }

    pub(super) fn stream_value(&mut self, stream: Stream) -> Value {
        Value::Stream(self.streams.insert_full(stream).0)
    }

    fn declared_stream(&self, stream: &Stream) -> &'a Function<Pieces> {
        let Some(Definition::Stream(declared)) = self.declared_as(stream.name) else { unreachable!("it was called") };
        declared
    }

    fn is_chain(&self, stream: &Stream) -> bool {
        self.declared_stream(stream).body.chain.is_some()
    }

    fn stream_part(&mut self, stream: &Stream, part: Part) -> Fallible<Value> {
        let Function { name, parameters, body } = self.declared_stream(stream);
        let (written, node) = match (part, body.chain) {
            (Part::First, None) => return Ok(Value::int(self.exprs().int(0))),
            (Part::Next(node), None) => return Ok(Value::int(self.exprs().with(BinaryOp::Add, node, 1))),
            (Part::First, Some((first, _))) => (first, None),
            (Part::Next(node), Some((_, next))) => (next, Some(Value::int(node))),
            (Part::Count, _) => (body.count, None),
            (Part::Piece(node), _) => (body.piece, Some(Value::int(node))),
        };
        let which = Value::int(self.exprs().int(written.0.into()));
        let key = (stream.name, stream.arguments.iter().copied().chain(node).chain([which]).collect());
        if let Some(&value) = self.calls.get(&key) {
            return Ok(value);
        }
        self.definition(*name)?;
        let value = self.inside(*name, |this| {
            this.bind_parameters(parameters, &stream.arguments)?;
            node.map_or(Ok(()), |node| this.bind(body.node, node))?;
            match part {
                Part::Piece(_) => this.value(written).and_then(|it| this.as_stored(it, written)).map(Value::Stored),
                Part::Next(_) => {
                    let next = this.int(written)?;
                    this.without_model(next, written, "a stream's `step`").map(Value::int)
                }
                Part::Count | Part::First => this.int(written).map(Value::int),
            }
        })?;
        self.calls.insert(key, value);
        Ok(value)
    }

    fn number_part(&mut self, stream: &Stream, part: Part) -> Fallible<ExprId> {
        let Value::Scalar(_, number) = self.stream_part(stream, part)? else { unreachable!("only a piece is bytes") };
        Ok(number)
    }

    fn piece_at(&mut self, stream: &Stream, node: ExprId) -> Fallible<Stored> {
        let Value::Stored(piece) = self.stream_part(stream, Part::Piece(node))? else { unreachable!("it is bytes") };
        Ok(piece)
    }

    /// The length of the pieces, if it is the same for every node.
    fn stride(&mut self, stream: &Stream) -> Fallible<Option<ExprId>> {
        // The engine never sees these nodes, and two that differ show any use of them.
        let [one, other] = [-1, -2].map(|node| self.exprs().add(crate::typed::Expr::Int(node)));
        let [one, other] = [one, other].map(|node| self.exprs().add(crate::typed::Expr::Defined(node)));
        let (one, other) = (self.piece_at(stream, one)?.len, self.piece_at(stream, other)?.len);
        Ok((one == other).then_some(one))
    }

    fn node_at(&mut self, stream: &Stream, position: ExprId) -> Fallible<ExprId> {
        if !self.is_chain(stream) {
            return Ok(position);
        }
        let first = self.number_part(stream, Part::First)?;
        let step = |this: &mut Self, node: &[ExprId], _| Ok(vec![this.number_part(stream, Part::Next(node[0]))?]);
        Ok(self.repeat(position, vec![first], step)?[0])
    }

    /// How many bytes the first `count` pieces have.
    fn len_of_first(&mut self, stream: &Stream, count: ExprId) -> Fallible<ExprId> {
        if let Some(stride) = self.stride(stream)? {
            let zero = self.exprs().int(0);
            let count = self.exprs().max(count, zero);
            return Ok(self.exprs().binary(BinaryOp::Mul, count, stride));
        }
        let (whole, zero) = (Stream { window: None, ..stream.clone() }, self.exprs().int(0));
        let add = &mut |this: &mut Self, sum: &[ExprId], piece: Stored| {
            Ok(vec![this.exprs().binary(BinaryOp::Add, sum[0], piece.len)])
        };
        Ok(self.fold_range(&whole, (zero, count), vec![zero], add)?[0])
    }

    /// In bytes.
    pub(super) fn stream_len(&mut self, stream: &Stream) -> Fallible<ExprId> {
        let Some((start, len)) = stream.window else {
            let count = self.number_part(stream, Part::Count)?;
            return self.len_of_first(stream, count);
        };
        let is_inside = self.exprs().defined(start);
        Ok(self.exprs().only_if(is_inside, len))
    }

    pub(super) fn stream_slice(&mut self, stream: &Stream, start: ExprId, end: ExprId) -> Fallible<Value> {
        let (len, exprs) = (self.stream_len(stream)?, self.exprs());
        let size = stream.element.map_or(exprs.int(1), |it| it.1);
        let [start, end] = [start, end].map(|bound| exprs.binary(BinaryOp::Mul, bound, size));
        let inside = exprs.slice_start(start, end, len);
        let from = stream.window.map_or(inside, |(outer, _)| exprs.binary(BinaryOp::Add, outer, inside));
        let window = Some((from, exprs.binary(BinaryOp::Sub, end, start)));
        Ok(self.stream_value(Stream { window, ..stream.clone() }))
    }

    /// `len` bytes from an offset that lies in the stream. They are undefined unless one piece has them all.
    pub(super) fn locate(&mut self, stream: &Stream, offset: ExprId, len: ExprId) -> Fallible<Stored> {
        let offset = stream.window.map_or(offset, |(start, _)| self.exprs().binary(BinaryOp::Add, start, offset));
        let (node, rest) = if let Some(stride) = self.stride(stream)? {
            let position = self.exprs().binary(BinaryOp::Div, offset, stride);
            (self.node_at(stream, position)?, self.exprs().binary(BinaryOp::Rem, offset, stride))
        } else {
            let (count, first) = (self.number_part(stream, Part::Count)?, self.number_part(stream, Part::First)?);
            let found = self.repeat(count, vec![first, offset], |this, at, _| {
                let (len, next) = (this.piece_at(stream, at[0])?.len, this.number_part(stream, Part::Next(at[0]))?);
                let exprs = this.exprs();
                let (is_here, rest) = (exprs.binary(BinaryOp::Lt, at[1], len), exprs.binary(BinaryOp::Sub, at[1], len));
                Ok(vec![exprs.select(is_here, at[0], next), exprs.select(is_here, at[1], rest)])
            })?;
            (found[0], found[1])
        };
        let (piece, exprs) = (self.piece_at(stream, node)?, self.exprs());
        let end = exprs.binary(BinaryOp::Add, rest, len);
        let rest = if exprs.literal(len) == Some(1) { rest } else { exprs.slice_start(rest, end, piece.len) };
        Ok(Stored { address: exprs.offset(piece.address, rest), len, ..piece })
    }

    /// The position of the first piece to visit, and how many there are.
    fn extent(&mut self, stream: &Stream) -> Fallible<(ExprId, ExprId)> {
        let (Some((start, len)), Some(stride)) = (stream.window, self.stride(stream)?) else {
            let (count, exprs) = (self.number_part(stream, Part::Count)?, self.exprs());
            // A slice that is out of range stays undefined where there is no piece to show it.
            let is_inside = stream.window.map(|(start, _)| exprs.defined(start));
            return Ok((exprs.int(0), is_inside.map_or(count, |it| exprs.only_if(it, count))));
        };
        let exprs = self.exprs();
        let (first, end) = (exprs.binary(BinaryOp::Div, start, stride), exprs.binary(BinaryOp::Add, start, len));
        let end = exprs.ceil_div(end, stride);
        Ok((first, exprs.binary(BinaryOp::Sub, end, first)))
    }

    /// What lies in the window, of a piece that starts at `offset`.
    fn clip(&mut self, piece: Stored, offset: ExprId, (start, len): (ExprId, ExprId)) -> Stored {
        let exprs = self.exprs();
        let (from, zero) = (exprs.binary(BinaryOp::Sub, start, offset), exprs.int(0));
        let to = exprs.binary(BinaryOp::Add, from, len);
        let (from, to) = (exprs.max(from, zero), exprs.min(to, piece.len));
        let from = if start == zero { zero } else { exprs.min(from, piece.len) };
        Stored { address: exprs.offset(piece.address, from), len: exprs.range_len(from, to), ..piece }
    }

    pub(super) fn fold_pieces(
        &mut self,
        stream: &Stream,
        init: Vec<ExprId>,
        step: &mut PieceStep<'_, 'a>,
    ) -> Fallible<Vec<ExprId>> {
        let extent = self.extent(stream)?;
        self.fold_range(stream, extent, init, step)
    }

    fn fold_range(
        &mut self,
        stream: &Stream,
        (first, count): (ExprId, ExprId),
        mut init: Vec<ExprId>,
        step: &mut PieceStep<'_, 'a>,
    ) -> Fallible<Vec<ExprId>> {
        let (own, is_chain, stride) = (init.len(), self.is_chain(stream), self.stride(stream)?);
        if is_chain {
            init.push(self.node_at(stream, first)?);
        }
        let is_measured = stream.window.is_some() && stride.is_none();
        init.extend(is_measured.then(|| self.exprs().int(0)));
        let mut results = self.repeat(count, init, |this, before, index| {
            let position = this.exprs().binary(BinaryOp::Add, first, index);
            let mut node = position;
            if is_chain {
                // The step from the last node is never taken, since it may be undefined.
                let (next, is_first) =
                    (this.number_part(stream, Part::Next(before[own]))?, this.exprs().with(BinaryOp::Eq, index, 0));
                node = this.exprs().select(is_first, before[own], next);
            }
            let piece = this.piece_at(stream, node)?;
            let offset = stride.map_or(before[before.len() - 1], |it| this.exprs().binary(BinaryOp::Mul, position, it));
            let visible = stream.window.map_or(piece, |window| this.clip(piece, offset, window));
            let visible = this.located(visible);
            let mut after = step(this, &before[..own], visible)?;
            after.extend(is_chain.then_some(node));
            after.extend(is_measured.then(|| this.exprs().binary(BinaryOp::Add, offset, piece.len)));
            Ok(after)
        })?;
        results.truncate(own);
        Ok(results)
    }

    /// Adds a loop over the pieces to a query, and gives the piece.
    pub(super) fn piece_rows(
        &mut self,
        stream: &Stream,
        binders: &mut Binders,
        clauses: &mut Vec<Clause>,
    ) -> Fallible<Stored> {
        let ((first, count), var) = (self.extent(stream)?, self.variable(binders, "", Origin::Position));
        let (end, row) = (self.exprs().binary(BinaryOp::Add, first, count), self.exprs().var(var));
        let (mut source, mut position, mut node) = (Source::Range(first, end), row, row);
        if self.is_chain(stream) {
            let cursor = self.draft.new_var("");
            let (at, start) = (self.exprs().var(cursor), self.node_at(stream, first)?);
            let (number, here) = self.exprs().unpack(at);
            let (number, next) =
                (self.exprs().with(BinaryOp::Add, number, 1), self.number_part(stream, Part::Next(here))?);
            let exprs = self.exprs();
            let (start, next, end) =
                (exprs.pack(first, start), exprs.pack(number, next), exprs.with(BinaryOp::Mul, end, NODES));
            (source, (position, node)) = (Source::Steps(Steps { start, end, cursor, next }), exprs.unpack(row));
        }
        clauses.push(Clause::For(vec![Pattern::Bind(var)], source));
        let piece = self.piece_at(stream, node)?;
        let Some(window) = stream.window else { return Ok(self.located(piece)) };
        let offset = self.len_of_first(stream, position)?;
        let visible = self.clip(piece, offset, window);
        Ok(self.located(visible))
    }

    /// A piece that is nowhere has no length. So its address is worked out once, before any loop over its bytes.
    fn located(&mut self, piece: Stored) -> Stored {
        let is_somewhere = self.exprs().defined(piece.address);
        Stored { len: self.exprs().only_if(is_somewhere, piece.len), ..piece }
    }
}

impl crate::exprs::Exprs {
    /// A node that does not fit becomes the highest, so that its piece is undefined and the loop does not end quietly.
    fn pack(&mut self, position: ExprId, node: ExprId) -> ExprId {
        let (limit, highest) = (self.int(NODES), self.int(NODES - 1));
        let node = self.bounded(node, limit);
        let (fits, above) = (self.defined(node), self.binary(BinaryOp::Mul, position, limit));
        let node = self.select(fits, node, highest);
        self.binary(BinaryOp::Add, above, node)
    }

    fn unpack(&mut self, cursor: ExprId) -> (ExprId, ExprId) {
        let (node, highest) = (self.with(BinaryOp::BitAnd, cursor, NODES - 1), self.int(NODES - 1));
        (self.with(BinaryOp::Div, cursor, NODES), self.bounded(node, highest))
    }
}
