//! Runs the rules and constraints again, as programs that give the place of each read in place of a verdict.

use std::ops::Range;

use foldhash::HashSet;
use smallvec::{SmallVec, smallvec};
use spec_lang::Spec;
use spec_lang::typed::{
    Aggregate, Argument, BinaryOp, ByteOrder, Bytes, Callee, Clause, Demand, Expr, ExprId, FieldId, Id, KeyPart,
    Message, Moment, Place, Query, Source, Stored, Walk,
};

use super::Bits;
use crate::Error;
use crate::analysis::{Subject, is_heap_table, width_of};
use crate::lower::graph::{FALSE, NodeId};
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Collector, Context};
use crate::model::Model;
use crate::program::Rows;

/// Shared expressions are followed once for each way to them, which a spec can make exponential.
const MOST_STEPS: usize = 1_000_000;

/// Told of each read: the number of the rule, constraint or other reader, and what it reads. Returns whether it wants more.
pub type Visit<'f> = &'f mut (dyn FnMut(usize, FieldId, Bits) -> bool + Send);

#[derive(Clone)]
enum Reader<'a> {
    /// Some expressions and byte strings, for each row.
    Rows(&'a Query, Vec<ExprId>, Vec<Stored>),
    Walk(&'a Walk),
    /// An expression without free variables, and whether a constant is defined by it.
    Closed(ExprId, bool),
}

/// What the columns of one of a program's sinks mean.
enum Sink {
    /// An address and a first bit, for each piece of these widths.
    Place(FieldId, Vec<(u64, ByteOrder)>),
    /// An address and a length.
    Bytes(FieldId),
    /// Nothing: a row has come to a [`Reader::Closed`].
    Reached(ExprId, bool),
}

/// Reads that lie far from all of the ascending `stretches` of bytes may be left out.
///
/// `with_searches` says whether to list the strings that are searched or unpacked, of which only a part may matter.
pub fn reads(model: &Model, stretches: &[Range<u64>], with_searches: bool, visit: Visit) -> Result<(), Error> {
    // A field is known by others of its record, which may lie outside the stretches.
    let near = super::records::around(model.spec, stretches, 8);
    let (reads_image, mut readers) = (reads_image(model.spec), readers(model.spec));
    // The cheap ones first, since they may be enough.
    readers.sort_by_key(|reader| {
        let Reader::Rows(query, ..) = reader else { return (0, 0) };
        let rows = if let Some(&Source::Relation(it)) = Subject::source(query) { model.tuples(it).len() } else { 0 };
        (query.clauses.iter().filter(|it| matches!(it, Clause::For(..))).count(), rows)
    });
    let (mut reached, mut number) = (HashSet::default(), 0);
    while let Some(reader) = readers.get(number) {
        model.meter.renew()?;
        let mut tracer = Tracer {
            model,
            reads_image: &reads_image,
            with_searches,
            lowerer: model.lowerer(),
            sinks: Vec::new(),
            done: Vec::new(),
            in_constant: matches!(reader, Reader::Closed(_, true)),
            in_loop: !matches!(reader, Reader::Closed(..)),
            steps: 0,
        };
        tracer.reader(reader)?;
        let is_reached = vec![false; tracer.sinks.len()];
        let mut found =
            Found { sinks: &tracer.sinks, number, visit, is_reached, near: &near, gap: 0..0, wants_more: true };
        model.context().run(&tracer.lowerer.finish()?, &[], &mut found)?;
        if !found.wants_more {
            break;
        }
        for (sink, is_reached) in tracer.sinks.iter().zip(found.is_reached) {
            if let (&Sink::Reached(expr, in_constant), true) = (sink, is_reached)
                && reached.insert((expr, in_constant))
            {
                readers.push(Reader::Closed(expr, in_constant));
            }
        }
        number += 1;
    }
    Ok(())
}

/// All that a check evaluates, and what it takes to list the assets.
fn readers(spec: &Spec) -> Vec<Reader<'_>> {
    let keyed = |query, mut exprs: Vec<ExprId>, key: &[KeyPart]| {
        let mut strings = Vec::new();
        for part in key {
            match *part {
                KeyPart::Int(value) => exprs.push(value),
                KeyPart::Bytes(stored) => strings.push(stored),
            }
        }
        Reader::Rows(query, exprs, strings)
    };
    let conditions = spec.format.iter().map(|it| it.signature).chain(spec.requirements.iter().map(|it| it.holds));
    let mut readers: Vec<_> = conditions.map(|condition| Reader::Closed(condition, false)).collect();
    readers.extend(spec.rules.iter().map(|(_, rule)| keyed(&rule.query, rule.head.clone(), &[])));
    readers.extend(spec.walks.iter().map(|(_, walk)| Reader::Walk(walk)));
    for (_, constraint) in spec.constraints.iter().filter(|(_, it)| it.moment != Moment::Evidence) {
        let key = if let Demand::Unique { key, .. } = &constraint.demand { key.as_slice() } else { &[] };
        readers.push(keyed(&constraint.query, Vec::from_iter(constraint.demand.holds()), key));
    }
    readers.extend(spec.assets.iter().map(|asset| keyed(&asset.query, vec![asset.size], &asset.name)));
    readers
}

/// For each expression, whether it or a constant behind it reads stored bytes.
fn reads_image(spec: &Spec) -> Vec<bool> {
    let mut reads = Vec::with_capacity(spec.exprs.len());
    for (_, expr) in spec.exprs.iter() {
        let mut own = matches!(expr, Expr::Load(_) | Expr::Const(_)) || !strings(expr).is_empty();
        expr.for_each_operand(|operand| own |= reads[operand.index()]);
        reads.push(own);
    }
    reads
}

/// The byte strings that an expression reads itself.
fn strings(expr: &Expr) -> SmallVec<[Stored; 2]> {
    let stored = |bytes: &Bytes| if let Bytes::Stored(stored) = bytes { Some(*stored) } else { None };
    match expr {
        Expr::BytesEqual(a, b) => [a, b].into_iter().filter_map(stored).collect(),
        Expr::Crc(_, _, Message::Bytes(bytes)) => stored(bytes).into_iter().collect(),
        Expr::Call(_, arguments) => {
            arguments.iter().filter_map(|it| if let Argument::Bytes(it) = it { Some(*it) } else { None }).collect()
        }
        _ => SmallVec::new(),
    }
}

struct Tracer<'t, 'a> {
    model: &'a Model<'a>,
    reads_image: &'t [bool],
    with_searches: bool,
    lowerer: Lowerer<'a>,
    sinks: Vec<Sink>,
    /// The expressions that have been followed for all current rows, each branch's in a set of its own.
    done: Vec<HashSet<ExprId>>,
    in_constant: bool,
    in_loop: bool,
    steps: usize,
}

impl Tracer<'_, '_> {
    fn reader(&mut self, reader: &Reader) -> Result<(), Error> {
        self.branch(|this| match reader {
            Reader::Closed(expr, _) => this.expr(*expr),
            Reader::Rows(query, exprs, strings) => {
                this.query(query)?;
                exprs.iter().try_for_each(|&expr| this.expr(expr))?;
                strings.iter().try_for_each(|&stored| {
                    [stored.address, stored.len].into_iter().try_for_each(|expr| this.expr(expr))?;
                    this.stored(stored)
                })
            }
            Reader::Walk(walk) => {
                let node = this.lowerer.tuples(walk.visited, &[None])?[0];
                this.lowerer.env.bind(walk.node, node);
                if let Some((var, owner)) = walk.own_key {
                    let key = this.lowerer.expr(owner)?;
                    this.lowerer.env.bind(var, key);
                }
                this.expr(walk.until)?;
                this.unless(walk.until, true, walk.step)
            }
        })
    }

    fn branch(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let (position, in_loop) = (self.lowerer.position(), self.in_loop);
        self.done.push(HashSet::default());
        work(self)?;
        self.done.pop();
        self.lowerer.go_back(position);
        self.in_loop = in_loop;
        Ok(())
    }

    /// Moves into the rows of a query.
    fn query(&mut self, query: &Query) -> Result<(), Error> {
        for clause in &query.clauses {
            let steps = if let Clause::For(_, Source::Steps(steps)) = clause { Some(steps) } else { None };
            let mut operands = Vec::new();
            clause.for_each_expr(&mut |expr| operands.extend(steps.is_none_or(|it| it.next != expr).then_some(expr)));
            operands.into_iter().try_for_each(|operand| self.expr(operand))?;
            self.lowerer.clauses(std::slice::from_ref(clause), None, &mut |_, _, _| {})?;
            self.in_loop = true;
            if let Some((steps, value)) = steps.zip(clause.bound().next().and_then(|var| self.lowerer.env.get(var))) {
                self.branch(|this| {
                    this.lowerer.env.bind(steps.cursor, value);
                    this.expr(steps.next)
                })?;
            }
        }
        Ok(())
    }

    /// Follows `then` for the rows where `test` does not have the value that would leave it out.
    fn unless(&mut self, test: ExprId, decisive: bool, then: ExprId) -> Result<(), Error> {
        if !self.is_wanted(then) {
            return Ok(());
        }
        let test = self.lowerer.expr(test)?;
        let settled = if decisive { self.lowerer.is_true(test) } else { self.lowerer.is_false(test) };
        let open = self.lowerer.graph.not(settled);
        self.branch(|this| {
            this.lowerer.restrict(open);
            this.expr(then)
        })
    }

    fn is_wanted(&self, id: ExprId) -> bool {
        self.lowerer.mask != FALSE && self.reads_image[id.index()] && !self.done.iter().any(|done| done.contains(&id))
    }

    fn expr(&mut self, id: ExprId) -> Result<(), Error> {
        if !self.is_wanted(id) {
            return Ok(());
        }
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(Error::Budget("too large a plan"));
        }
        self.done.last_mut().expect("a reader is a branch").insert(id);
        let spec = self.model.spec;
        match &spec.exprs[id] {
            Expr::Const(constant) => self.emit(Sink::Reached(spec.consts[*constant].value, true), &[]),
            // It would read the same for every row.
            _ if self.in_loop && spec.exprs.traits(id).free.is_empty() => {
                self.emit(Sink::Reached(id, self.in_constant), &[]);
            }
            &Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                self.expr(a)?;
                self.unless(a, op == BinaryOp::Or, b)?;
            }
            &Expr::If(test, then, otherwise) => {
                self.expr(test)?;
                self.unless(test, false, then)?;
                self.unless(test, true, otherwise)?;
            }
            // A constant that chooses among copies looks at many places where there is none.
            Expr::Aggregate(Aggregate::Min | Aggregate::Max, ..) if self.in_constant => {}
            Expr::Aggregate(_, query, value) => {
                self.branch(|this| this.query(query).and_then(|()| this.expr(*value)))?
            }
            Expr::Fold(fold) => {
                [&fold.count].into_iter().chain(&fold.init).try_for_each(|&operand| self.expr(operand))?;
                self.branch(|this| {
                    let count = this.lowerer.expr(fold.count)?;
                    let bounds = [FALSE, this.lowerer.or_zero(count)];
                    let turn = this.lowerer.expand(Rows::Range, &bounds, 1)[0];
                    // The running values stay undefined, so a read at an address that they give is missed.
                    this.lowerer.env.bind(fold.index, Value::between(turn, 0, count.high.saturating_sub(1)));
                    this.in_loop = true;
                    fold.body.iter().try_for_each(|&part| this.expr(part))
                })?;
            }
            expr => {
                let mut operands = Vec::new();
                expr.for_each_operand(|operand| operands.push(operand));
                operands.into_iter().try_for_each(|operand| self.expr(operand))?;
                if self.with_searches
                    || !matches!(expr, Expr::Call(Callee::Find { .. } | Callee::Append | Callee::Unpack(..), _))
                {
                    strings(expr).into_iter().try_for_each(|stored| self.stored(stored))?;
                }
                if let Expr::Load(place) = expr {
                    self.place(place)?;
                }
            }
        }
        Ok(())
    }

    fn place(&mut self, place: &Place) -> Result<(), Error> {
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        for piece in &place.pieces {
            match width_of(self.model.spec, piece, self.model.constant(piece.width)?) {
                None => return Ok(()),
                Some(0) => {}
                Some(width) => {
                    pieces.push((width.into(), piece.order));
                    values.extend(self.lowerer.exprs(&[piece.address, piece.bit])?);
                }
            }
        }
        if !pieces.is_empty() && !is_heap_table(self.model.spec, place.field) {
            self.emit(Sink::Place(place.field, pieces), &values);
        }
        Ok(())
    }

    fn stored(&mut self, stored: Stored) -> Result<(), Error> {
        let values = self.lowerer.exprs(&[stored.address, stored.len])?;
        self.emit(Sink::Bytes(stored.field), &values);
        Ok(())
    }

    fn emit(&mut self, sink: Sink, values: &[Value]) {
        let defined = self.lowerer.all_defined(values);
        let mask: NodeId = self.lowerer.graph.and(self.lowerer.mask, defined);
        if mask != FALSE {
            self.lowerer.emit(self.sinks.len(), mask, values.iter().map(|value| value.node));
            self.sinks.push(sink);
        }
    }
}

struct Found<'f> {
    sinks: &'f [Sink],
    number: usize,
    visit: Visit<'f>,
    is_reached: Vec<bool>,
    near: &'f [Range<u64>],
    /// The latest gap between those that a read fell into.
    gap: Range<u64>,
    wants_more: bool,
}

impl Found<'_> {
    fn is_far(&mut self, address: u64) -> bool {
        if !self.gap.contains(&address) {
            let (before, after) = self.near.split_at(self.near.partition_point(|it| it.end <= address));
            self.gap = before.last().map_or(0, |it| it.end)..after.first().map_or(u64::MAX, |it| it.start);
        }
        self.gap.contains(&address)
    }
}

impl Collector for Found<'_> {
    fn accept(&mut self, sink: usize, batch: &Batch, _: Context) -> Result<(), Error> {
        let columns: SmallVec<[_; 4]> = (0..batch.width()).map(|index| batch.lanes(index)).collect();
        batch.for_each(|row| {
            let column = |index: usize| columns[index][row] as u64;
            if let (Sink::Place(..), [address, bit]) = (&self.sinks[sink], columns.as_slice())
                && self.is_far((address[row] as u64).wrapping_add(bit[row] as u64 / 8))
            {
                return;
            }
            match &self.sinks[sink] {
                Sink::Reached(..) => self.is_reached[sink] = true,
                Sink::Bytes(_) if column(1) == 0 => {}
                Sink::Bytes(field) => {
                    self.wants_more &=
                        (self.visit)(self.number, *field, Bits(smallvec![8 * column(0)..8 * (column(0) + column(1))]));
                }
                Sink::Place(field, pieces) => {
                    let mut ranges = SmallVec::new();
                    for (index, &(width, order)) in pieces.iter().enumerate() {
                        let (start, bit) = (8 * column(2 * index), column(2 * index + 1));
                        match order {
                            ByteOrder::Little => ranges.push(start + bit..start + bit + width),
                            ByteOrder::Big(len) => ranges.extend((bit / 8..(bit + width).div_ceil(8)).map(|byte| {
                                let at = start + 8 * (u64::from(len) - 1 - byte);
                                at + bit.saturating_sub(8 * byte)..at + (bit + width - 8 * byte).min(8)
                            })),
                        }
                    }
                    self.wants_more &= (self.visit)(self.number, *field, Bits(ranges));
                }
            }
        });
        Ok(())
    }
}
