//! Arithmetic on values that know their bounds, so that most checks for overflow are never run.

use spec_lang::typed::BinaryOp;

use super::Lowerer;
use super::graph::{FALSE, NodeId, TRUE};
use crate::program::Op;

/// Bytes this close behind a record come from the disk with it.
const NEAR: i64 = 1024;

/// The result of an expression. Where `defined` is 0, `node` is junk and the bounds say nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub node: NodeId,
    /// Always 0 or 1.
    pub defined: NodeId,
    pub low: i64,
    pub high: i64,
    /// If it points into a record that is being read, or just past one, how many bytes of that are left.
    pub room: Option<i64>,
}

impl Value {
    pub const UNDEFINED: Self = Self { node: FALSE, defined: FALSE, low: 0, high: 0, room: None };

    pub fn any(node: NodeId) -> Self {
        Self::between(node, i64::MIN, i64::MAX)
    }

    pub fn between(node: NodeId, low: i64, high: i64) -> Self {
        Self { node, defined: TRUE, low, high: high.max(low), room: None }
    }

    pub fn truth(node: NodeId, defined: NodeId) -> Self {
        Self { node, defined, low: (node == TRUE).into(), high: (node != FALSE).into(), room: None }
    }

    /// The same value, known to lie in `low..=high`.
    pub fn clamped(self, low: i64, high: i64) -> Self {
        let low = self.low.max(low);
        Self { low, high: self.high.min(high).max(low), ..self }
    }

    pub fn when(self, defined: NodeId) -> Self {
        Self { defined, ..self }
    }
}

impl Lowerer<'_> {
    pub fn number(&mut self, value: i64) -> Value {
        Value::between(self.graph.constant(value), value, value)
    }

    pub fn or_zero(&mut self, value: Value) -> NodeId {
        self.graph.select(value.defined, value.node, FALSE)
    }

    /// The rows where a truth value is defined and true.
    pub fn is_true(&mut self, value: Value) -> NodeId {
        self.graph.and(value.defined, value.node)
    }

    pub fn is_false(&mut self, value: Value) -> NodeId {
        self.graph.unless(value.defined, value.node)
    }

    /// Whether a value lies in `low..=high`, if it is defined.
    pub fn within(&mut self, value: Value, low: i64, high: i64) -> NodeId {
        if low <= value.low && value.high <= high {
            return TRUE;
        }
        if value.high < low || high < value.low {
            return FALSE;
        }
        let test = self.graph.within(value.node, low, high);
        self.assuming(test)
    }

    /// Whether `a < b`, if both are defined.
    pub fn less(&mut self, a: Value, b: Value) -> NodeId {
        match (self.graph.as_constant(a.node), self.graph.as_constant(b.node)) {
            _ if a.high < b.low => TRUE,
            _ if a.low >= b.high => FALSE,
            (_, Some(b)) => self.within(a, i64::MIN, b.saturating_sub(1)),
            (Some(a), _) => self.within(b, a.saturating_add(1), i64::MAX),
            _ => {
                let test = self.graph.op(Op::Lt, a.node, b.node);
                self.assuming(test)
            }
        }
    }

    pub fn at_most(&mut self, a: Value, b: Value) -> NodeId {
        match (self.graph.as_constant(a.node), self.graph.as_constant(b.node)) {
            (_, Some(b)) => self.within(a, i64::MIN, b),
            (Some(a), _) => self.within(b, a, i64::MAX),
            _ => {
                let greater = self.less(b, a);
                self.graph.not(greater)
            }
        }
    }

    pub fn equal(&mut self, a: Value, b: Value) -> NodeId {
        match (self.graph.as_constant(a.node), self.graph.as_constant(b.node)) {
            (_, Some(b)) => self.within(a, b, b),
            (Some(a), _) => self.within(b, a, a),
            _ => self.graph.op(Op::Eq, a.node, b.node),
        }
    }

    /// Whether `start <= value < end`, if all are defined.
    pub fn in_range(&mut self, value: Value, start: Value, end: Value) -> NodeId {
        if let (Some(start), Some(end)) = (self.graph.as_constant(start.node), self.graph.as_constant(end.node)) {
            return if start < end { self.within(value, start, end - 1) } else { FALSE };
        }
        let (above, below) = (self.at_most(start, value), self.less(value, end));
        self.graph.and(above, below)
    }

    /// Any operator but the logical ones.
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        let result = match op {
            Add | WrappingAdd => self.arithmetic(Op::Add, (op == Add).then_some(Op::AddFits), a, b),
            Sub | WrappingSub => self.arithmetic(Op::Sub, (op == Sub).then_some(Op::SubFits), a, b),
            Mul | WrappingMul => self.arithmetic(Op::Mul, (op == Mul).then_some(Op::MulFits), a, b),
            Div | Rem => self.divide(op == Div, a, b),
            BitAnd => self.bitwise(Op::And, a, b),
            BitOr => self.bitwise(Op::Or, a, b),
            BitXor => self.bitwise(Op::Xor, a, b),
            Shl | Shr => self.shift(op == Shl, a, b),
            Eq => Value::truth(self.equal(a, b), TRUE),
            Ne => {
                let equal = self.equal(a, b);
                Value::truth(self.graph.not(equal), TRUE)
            }
            Lt => Value::truth(self.less(a, b), TRUE),
            Le => Value::truth(self.at_most(a, b), TRUE),
            And | Or => unreachable!("logical operators are lazy"),
        };
        let operands = self.graph.and(a.defined, b.defined);
        let defined = self.graph.and(operands, result.defined);
        match self.graph.as_constant(result.node) {
            Some(value) => self.number(value).when(defined),
            None => result.when(defined),
        }
    }

    fn arithmetic(&mut self, op: Op, fits: Option<Op>, a: Value, b: Value) -> Value {
        let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)].map(|(a, b)| {
            let (a, b) = (i128::from(a), i128::from(b));
            match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                _ => a * b,
            }
        });
        let (low, high) = corners.iter().fold((i128::MAX, i128::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let node = self.graph.op(op, a.node, b.node);
        let saturate = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        match (i64::try_from(low), i64::try_from(high), fits) {
            (Ok(low), Ok(high), _) => {
                let room = a.room.filter(|_| op == Op::Add && b.low >= 0).map(|room| room.saturating_sub(b.high));
                Value { room: room.filter(|&room| room > -NEAR), ..Value::between(node, low, high) }
            }
            (.., Some(fits)) => {
                Value::between(node, saturate(low), saturate(high)).when(self.graph.op(fits, a.node, b.node))
            }
            (.., None) => Value::any(node),
        }
    }

    fn divide(&mut self, quotient: bool, a: Value, b: Value) -> Value {
        let (by_zero, least, by_minus_one) =
            (self.within(b, 0, 0), self.within(a, i64::MIN, i64::MIN), self.within(b, -1, -1));
        let overflows = self.graph.and(least, by_minus_one);
        let undefined = self.graph.or(by_zero, overflows);
        let node = match self.graph.as_constant(b.node) {
            Some(divisor @ 1..) if divisor & (divisor - 1) == 0 => self.divide_by_power(quotient, a, divisor),
            Some(divisor @ 1..) if self.graph.as_constant(a.node).is_none() => {
                let times = self.graph.divide(a.node, divisor, a.low >= 0 && a.high < 1 << 31);
                let taken = self.graph.affine(times, divisor, 0);
                if quotient { times } else { self.graph.op(Op::Sub, a.node, taken) }
            }
            _ => self.graph.op(if quotient { Op::Div } else { Op::Rem }, a.node, b.node),
        };
        let value = match (quotient, b.low > 0) {
            (true, true) => {
                Value::between(node, (a.low / b.low).min(a.low / b.high), (a.high / b.low).max(a.high / b.high))
            }
            (true, false) => Value::any(node),
            (false, true) => Value::between(node, a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            (false, false) => Value::between(node, a.low.min(0), a.high.max(0)),
        };
        value.when(self.graph.not(undefined))
    }

    fn divide_by_power(&mut self, quotient: bool, a: Value, divisor: i64) -> NodeId {
        let (graph, shift) = (&mut self.graph, divisor.trailing_zeros());
        if a.low >= 0 {
            return if quotient { graph.extract(a.node, shift, -1) } else { graph.extract(a.node, 0, divisor - 1) };
        }
        // A shift rounds down, so a negative number first gets `divisor - 1` added.
        let (top, places) = (graph.constant(63), graph.constant(shift.into()));
        let sign = graph.op(Op::Sar, a.node, top);
        let bias = graph.extract(sign, 0, divisor - 1);
        let biased = graph.op(Op::Add, a.node, bias);
        if quotient {
            return graph.op(Op::Sar, biased, places);
        }
        let low_bits = graph.extract(biased, 0, divisor - 1);
        graph.op(Op::Sub, low_bits, bias)
    }

    fn bitwise(&mut self, op: Op, a: Value, b: Value) -> Value {
        let node = self.graph.op(op, a.node, b.node);
        match (op, a.low >= 0, b.low >= 0) {
            (Op::And, true, true) => Value::between(node, 0, a.high.min(b.high)),
            (Op::And, true, false) => Value::between(node, 0, a.high),
            (Op::And, false, true) => Value::between(node, 0, b.high),
            (_, true, true) => Value::between(node, 0, i64::MAX >> ((a.high | b.high | 1).leading_zeros() - 1)),
            _ => Value::any(node),
        }
    }

    fn shift(&mut self, left: bool, a: Value, b: Value) -> Value {
        let node = self.graph.op(if left { Op::Shl } else { Op::Shr }, a.node, b.node);
        let (least, most) = (b.low.clamp(0, 63) as u32, b.high.clamp(0, 63) as u32);
        let value = match left {
            true if a.low >= 0 && a.high.leading_zeros() > most => Value::between(node, a.low << least, a.high << most),
            false if a.low >= 0 => Value::between(node, a.low >> most, a.high >> least),
            false if least > 0 => Value::between(node, 0, (u64::MAX >> least) as i64),
            _ => Value::any(node),
        };
        value.when(self.within(b, 0, 63))
    }
}
