//! The table of expressions while it grows: equal expressions get one id, literals fold, and the
//! limits on depth and work are kept.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::diagnostics::{Failure, Fallible};
use crate::limits::{MAX_EXPR_DEPTH, MAX_WORK};
use crate::typed::{BinaryOp, Bytes, Clause, Expr, ExprId, Expressions, Id, Message, Pattern, Query, Span, VarId};

/// What an expression reads, itself or through operands. Constants are not looked into.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    pub model: bool,
    pub image: bool,
    pub variables: bool,
    pub constants: bool,
}

#[derive(Default)]
pub struct Exprs {
    table: IndexSet<Expr, RandomState>,
    reads: Vec<Reads>,
    depths: Vec<usize>,
    /// The ids of small numbers, which are asked for too often to hash.
    small: [Option<ExprId>; 32],
    deepest: usize,
    work: usize,
}

/// The work charged for a new expression, which bounds their number and so the memory.
const NEW_EXPR: usize = 24;

impl std::ops::Index<ExprId> for Exprs {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.table[id.index()]
    }
}

impl Exprs {
    /// Adds an expression as it is. Passing a limit is noticed later, by [`Self::within_limits`].
    pub fn add(&mut self, expr: Expr) -> ExprId {
        let (index, is_new) = self.table.insert_full(expr);
        if is_new {
            let expr = &self.table[index];
            let (mut reads, mut depth) = (own_reads(expr), 0);
            expr.for_each_operand(|operand| {
                let inner = self.reads[operand.index()];
                reads.model |= inner.model;
                reads.image |= inner.image;
                reads.variables |= inner.variables;
                reads.constants |= inner.constants;
                depth = depth.max(self.depths[operand.index()]);
            });
            depth += if let Expr::Aggregate(_, query, _) = expr { 1 + query.clauses.len() } else { 1 };
            self.reads.push(reads);
            self.depths.push(depth);
            self.deepest = self.deepest.max(depth);
            self.work += NEW_EXPR;
        }
        ExprId::new(index)
    }

    pub fn reserve(&mut self, more: usize) {
        self.table.reserve(more);
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Forgets the expressions after the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.table.truncate(len);
        self.reads.truncate(len);
        self.depths.truncate(len);
        self.small.fill(None);
    }

    pub fn finish(self) -> Expressions {
        self.table.into_iter().collect()
    }

    pub fn spend(&mut self, work: usize) {
        self.work += work;
    }

    pub fn is_exhausted(&self) -> bool {
        self.work > MAX_WORK
    }

    pub fn within_limits(&self, span: Span) -> Fallible<()> {
        if self.deepest > MAX_EXPR_DEPTH {
            let message =
                format!("this expression is nested more than {MAX_EXPR_DEPTH} deep, with its calls written out");
            Err(Failure::new(span, message).fatal())
        } else if self.is_exhausted() {
            Err(Failure::new(span, "the spec is too large, with its calls written out").fatal())
        } else {
            Ok(())
        }
    }

    pub fn reads(&self, id: ExprId) -> Reads {
        self.reads[id.index()]
    }

    /// Every expression below `roots`, once, leaving out those whose reads are not `wanted`.
    /// Gives up when the budget is spent.
    pub fn below(&mut self, mut roots: Vec<ExprId>, wanted: impl Fn(Reads) -> bool) -> Vec<ExprId> {
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        while let Some(id) = roots.pop().filter(|_| !self.is_exhausted()) {
            self.work += 1;
            if wanted(self.reads(id)) && seen.insert(id) {
                found.push(id);
                self[id].for_each_operand(|operand| roots.push(operand));
            }
        }
        found
    }

    /// The variables that `id` reads and does not bind.
    pub fn free_variables(&mut self, id: ExprId) -> Vec<VarId> {
        let (mut read, mut bound) = (Vec::new(), HashSet::default());
        for id in self.below(vec![id], |reads| reads.variables) {
            match &self[id] {
                Expr::Var(var) => read.push(*var),
                Expr::Fold(fold) => bound.extend(fold.acc.iter().copied().chain([fold.index])),
                Expr::Aggregate(_, query, _) => bound.extend(query.variables().chain(query.cursors())),
                _ => {}
            }
        }
        read.retain(|var| !bound.contains(var));
        read
    }

    /// What is true of each row of a query, because a filter says so.
    pub fn conjuncts(&mut self, query: &Query) -> Vec<ExprId> {
        let (mut open, mut seen, mut found) = (Vec::new(), HashSet::default(), Vec::new());
        for clause in &query.clauses {
            if let Clause::Filter(filter) = clause {
                open.push(*filter);
            }
        }
        while let Some(id) = open.pop().filter(|_| !self.is_exhausted()) {
            self.work += 1;
            match self[id] {
                _ if !seen.insert(id) => {}
                Expr::Binary(BinaryOp::And, left, right) => open.extend([left, right]),
                _ => found.push(id),
            }
        }
        found
    }

    /// Whether a pattern's column holds the value of `id`.
    pub fn matches(&self, pattern: Pattern, id: ExprId) -> bool {
        match pattern {
            Pattern::Bind(var) => self[id] == Expr::Var(var),
            Pattern::Match(value) => value == id,
        }
    }

    pub fn literal(&self, id: ExprId) -> Option<i64> {
        match self[id] {
            Expr::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn int(&mut self, value: i64) -> ExprId {
        let Some(index) = usize::try_from(value).ok().filter(|&index| index < self.small.len()) else {
            return self.add(Expr::Int(value));
        };
        let id = self.small[index].unwrap_or_else(|| self.add(Expr::Int(value)));
        *self.small[index].insert(id)
    }

    pub fn undefined(&mut self) -> ExprId {
        self.add(Expr::Undefined)
    }

    pub fn var(&mut self, var: VarId) -> ExprId {
        self.add(Expr::Var(var))
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        use BinaryOp::{Add, And, Div, Mul, Or, Sub};
        match (op, self.literal(left), self.literal(right)) {
            (_, Some(left), Some(right)) => self.add(fold(op, left, right).map_or(Expr::Undefined, Expr::Int)),
            (Add | Sub | Or, _, Some(0)) | (Mul | Div | And, _, Some(1)) | (And, Some(0), _) | (Or, Some(1), _) => left,
            (Add | Or, Some(0), _) | (Mul | And, Some(1), _) | (And, _, Some(0)) | (Or, _, Some(1)) => right,
            _ => self.add(Expr::Binary(op, left, right)),
        }
    }

    /// `left op right`, for a literal `right`.
    pub fn with(&mut self, op: BinaryOp, left: ExprId, right: i64) -> ExprId {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, operand: ExprId) -> ExprId {
        match self[operand] {
            Expr::Int(value) => self.int((value == 0).into()),
            Expr::Not(inner) => inner,
            _ => self.add(Expr::Not(operand)),
        }
    }

    pub fn defined(&mut self, operand: ExprId) -> ExprId {
        match self[operand] {
            Expr::Int(_) => self.int(1),
            _ => self.add(Expr::Defined(operand)),
        }
    }

    pub fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        match self.literal(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.add(Expr::If(condition, then, otherwise)),
        }
    }

    /// `value` where `condition` is true, and undefined elsewhere.
    pub fn only_if(&mut self, condition: ExprId, value: ExprId) -> ExprId {
        let undefined = self.undefined();
        self.select(condition, value, undefined)
    }

    pub fn max(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let less = self.binary(BinaryOp::Lt, left, right);
        self.select(less, right, left)
    }

    pub fn min(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let less = self.binary(BinaryOp::Lt, left, right);
        self.select(less, left, right)
    }

    pub fn not_negative(&mut self, value: ExprId) -> ExprId {
        let zero = self.int(0);
        self.binary(BinaryOp::Le, zero, value)
    }

    pub fn in_range(&mut self, value: ExprId, start: ExprId, end: ExprId) -> ExprId {
        let (above, below) = (self.binary(BinaryOp::Le, start, value), self.binary(BinaryOp::Lt, value, end));
        self.binary(BinaryOp::And, above, below)
    }

    /// The number of integers in `start..end`.
    pub fn range_len(&mut self, start: ExprId, end: ExprId) -> ExprId {
        let (len, zero) = (self.binary(BinaryOp::Sub, end, start), self.int(0));
        self.max(len, zero)
    }

    /// The quotient rounded up, for any signs, with no overflow that division does not have.
    pub fn ceil_div(&mut self, dividend: ExprId, divisor: ExprId) -> ExprId {
        let quotient = self.binary(BinaryOp::Div, dividend, divisor);
        let (rest, zero) = (self.binary(BinaryOp::Rem, dividend, divisor), self.int(0));
        let positive = self.binary(BinaryOp::Lt, zero, divisor);
        let (over, under) = (self.binary(BinaryOp::Lt, zero, rest), self.binary(BinaryOp::Lt, rest, zero));
        let rounded_down = self.select(positive, over, under);
        self.binary(BinaryOp::Add, quotient, rounded_down)
    }

    /// `And` or `Or` over any number of operands, as a tree of the least depth.
    pub fn balanced(&mut self, op: BinaryOp, operands: &[ExprId]) -> ExprId {
        match operands {
            [] => self.int((op == BinaryOp::And).into()),
            [only] => *only,
            _ => {
                let (left, right) = operands.split_at(operands.len().div_ceil(2));
                let (left, right) = (self.balanced(op, left), self.balanced(op, right));
                self.binary(op, left, right)
            }
        }
    }

    pub fn bounded(&mut self, index: ExprId, count: ExprId) -> ExprId {
        match (self.literal(index), self.literal(count)) {
            (Some(value), Some(count)) if (0..count).contains(&value) => index,
            (Some(_), Some(_)) => self.undefined(),
            _ => self.add(Expr::Bounded { index, count }),
        }
    }

    /// `start`, if `start..end` lies within `0..len`.
    pub fn slice_start(&mut self, start: ExprId, end: ExprId, len: ExprId) -> ExprId {
        let ends = self.with(BinaryOp::Add, len, 1);
        let end = self.bounded(end, ends);
        let starts = self.with(BinaryOp::Add, end, 1);
        self.bounded(start, starts)
    }

    /// `address + offset`, with literal offsets merged so that equal places get equal addresses.
    pub fn offset(&mut self, address: ExprId, offset: ExprId) -> ExprId {
        if let Expr::Binary(BinaryOp::Add, base, first) = self[address]
            && let (Some(first @ 0..), Some(second @ 0..)) = (self.literal(first), self.literal(offset))
            && let Some(both) = first.checked_add(second)
        {
            return self.with(BinaryOp::Add, base, both);
        }
        self.binary(BinaryOp::Add, address, offset)
    }

    pub fn literal_byte(&mut self, bytes: &[u8], index: ExprId) -> ExprId {
        self.work += bytes.len() / 4;
        let expr = match self.literal(index).map(|index| bytes.get(usize::try_from(index).ok()?)) {
            Some(byte) => byte.map_or(Expr::Undefined, |&byte| Expr::Int(byte.into())),
            None => Expr::LiteralByte(bytes.into(), index),
        };
        self.add(expr)
    }
}

fn own_reads(expr: &Expr) -> Reads {
    Reads {
        model: expr.asks_model(),
        image: match expr {
            Expr::Crc(_, _, message) => matches!(message, Message::Bytes(Bytes::Stored(_))),
            Expr::Call(_, arguments) => arguments.iter().any(|it| matches!(it, crate::typed::Argument::Bytes(_))),
            _ => matches!(expr, Expr::Load(_) | Expr::BytesEqual(..) | Expr::Mapped { .. } | Expr::ImageSize),
        },
        variables: matches!(expr, Expr::Var(_) | Expr::Aggregate(..) | Expr::Fold(_)),
        constants: matches!(expr, Expr::Const(_)),
    }
}

fn fold(op: BinaryOp, left: i64, right: i64) -> Option<i64> {
    let shift = || u32::try_from(right).ok();
    Some(match op {
        BinaryOp::Add => left.checked_add(right)?,
        BinaryOp::Sub => left.checked_sub(right)?,
        BinaryOp::Mul => left.checked_mul(right)?,
        BinaryOp::Div => left.checked_div(right)?,
        BinaryOp::Rem => left.checked_rem(right)?,
        BinaryOp::WrappingAdd => left.wrapping_add(right),
        BinaryOp::WrappingSub => left.wrapping_sub(right),
        BinaryOp::WrappingMul => left.wrapping_mul(right),
        BinaryOp::BitAnd | BinaryOp::And => left & right,
        BinaryOp::BitOr | BinaryOp::Or => left | right,
        BinaryOp::BitXor => left ^ right,
        BinaryOp::Shl => left.checked_shl(shift()?)?,
        BinaryOp::Shr => left.cast_unsigned().checked_shr(shift()?)?.cast_signed(),
        BinaryOp::Eq => (left == right).into(),
        BinaryOp::Ne => (left != right).into(),
        BinaryOp::Lt => (left < right).into(),
        BinaryOp::Le => (left <= right).into(),
    })
}
