//! Operators. The typed spec has only signed integers, so `u64` is spelled out in those.

use super::Lowerer;
use super::value::{Kind, Number, Value};
use crate::diagnostics::Fallible;
use crate::syntax::ast::{Comparison, Infix, NodeId, Prefix, Syntax};
use crate::typed::{BinaryOp, Bytes, Expr, ExprId};

impl Lowerer<'_> {
    pub(super) fn prefix(&mut self, op: Prefix, operand: NodeId) -> Fallible<Value> {
        Ok(match op {
            Prefix::Not => {
                let operand = self.bool(operand)?;
                Value::bool(self.exprs().not(operand))
            }
            // The least `int` has no positive counterpart to negate.
            Prefix::Negate if matches!(self.ast[operand].syntax, Syntax::Number(0x8000_0000_0000_0000)) => {
                Value::int(self.exprs().int(i64::MIN))
            }
            Prefix::Negate => {
                let (operand, zero) = (self.int(operand)?, self.exprs().int(0));
                Value::int(self.exprs().binary(BinaryOp::Sub, zero, operand))
            }
            Prefix::Complement => {
                let operand = self.number(operand)?;
                Number { expr: self.exprs().with(BinaryOp::BitXor, operand.expr, -1), ..operand }.into()
            }
        })
    }

    pub(super) fn infix(&mut self, node: NodeId, op: Infix, left: NodeId, right: NodeId) -> Fallible<Value> {
        match op {
            Infix::And | Infix::Or => self.connective(node, op).map(Value::bool),
            Infix::Arithmetic(_) => self.arithmetic_chain(node).map(Value::from),
            Infix::Compare(comparison) => {
                let first = self.value(left)?;
                let operands = [(first, left), (self.beside_field(first, |this| this.value(right))?, right)];
                self.compare(comparison, operands).map(Value::bool)
            }
            Infix::In => self.membership(left, right).map(Value::bool),
            Infix::NotIn => self.membership(left, right).map(|test| Value::bool(self.exprs().not(test))),
            Infix::Default => self.default(node, left, right),
            Infix::At => self.stored_at(left, right),
            Infix::Range => self.fail(node, "a range may stand only after `in`, in a list or as a slice's bounds"),
        }
    }

    /// `left ?? right`.
    fn default(&mut self, node: NodeId, left: NodeId, right: NodeId) -> Fallible<Value> {
        let branches = [(self.value(left)?, left), (self.value(right)?, right)];
        let defined = self.unary_function("defined", branches[0].0, left)?;
        let defined = self.coerce(defined, Kind::Bool, left)?;
        self.select(node, defined, branches)
    }

    /// A row of one connective, however long, costs no stack and little depth.
    fn connective(&mut self, mut node: NodeId, op: Infix) -> Fallible<ExprId> {
        let mut rights = Vec::new();
        while let Syntax::Infix(inner, left, right) = self.ast[node].syntax
            && inner == op
        {
            rights.push(right);
            node = left;
        }
        let mut operands = vec![self.bool(node)?];
        for &right in rights.iter().rev() {
            operands.push(self.bool(right)?);
        }
        Ok(self.exprs().balanced(if op == Infix::And { BinaryOp::And } else { BinaryOp::Or }, &operands))
    }

    fn arithmetic_chain(&mut self, mut node: NodeId) -> Fallible<Number> {
        let mut steps = Vec::new();
        while let Syntax::Infix(Infix::Arithmetic(op), left, right) = self.ast[node].syntax {
            steps.push((op, right));
            node = left;
        }
        let mut result = self.number(node)?;
        for &(op, right) in steps.iter().rev() {
            let right = self.number(right)?;
            result = self.arithmetic(op, result, right);
        }
        Ok(result)
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Number, right: Number) -> Number {
        use BinaryOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
        let (left, right, wide) = match op {
            Add | Sub | Mul | Div | Rem => (self.narrow(left), self.narrow(right), false),
            Shl | Shr => (left.expr, right.expr, left.wide),
            _ => (left.expr, right.expr, left.wide || right.wide),
        };
        Number { expr: self.exprs().binary(op, left, right), wide }
    }

    pub(super) fn compare(&mut self, comparison: Comparison, operands: [(Value, NodeId); 2]) -> Fallible<ExprId> {
        let [(left, left_node), (right, right_node)] = operands;
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let common = if left == Value::Undefined { right } else { left };
        let (left, right) = match common {
            Value::Undefined | Value::Scalar(Kind::Int | Kind::Wide, _) => {
                (self.as_number(left, left_node)?, self.as_number(right, right_node)?)
            }
            Value::Scalar(mut kind, _) if is_equality || kind != Kind::Bool => {
                if let (Kind::Record(layout), Value::Scalar(Kind::Record(_), _)) = (kind, right) {
                    kind = Kind::Record(self.family(layout));
                }
                let (left, right) = (self.coerce(left, kind, left_node)?, self.coerce(right, kind, right_node)?);
                (Number { expr: left, wide: false }, Number { expr: right, wide: false })
            }
            Value::Stored(_) | Value::Literal(_)
                if is_equality && !matches!(right, Value::Stream(_) | Value::Sequence(_)) =>
            {
                let equal = match (self.as_bytes(left, left_node)?, self.as_bytes(right, right_node)?) {
                    (Bytes::Literal(left), Bytes::Literal(right)) => self.exprs().int((left == right).into()),
                    (left, right) => self.exprs().add(Expr::BytesEqual(left, right)),
                };
                return Ok(if comparison == Comparison::Equal { equal } else { self.exprs().not(equal) });
            }
            _ if common.has_elements() => {
                let number = |expr| Number { expr, wide: false };
                (number(self.order(operands)?), number(self.exprs().int(0)))
            }
            _ => {
                let verb = if is_equality { "compared" } else { "ordered" };
                return self.fail(left_node, format!("{} cannot be {verb}", self.describe(common)));
            }
        };
        Ok(match comparison {
            Comparison::Equal => self.relate(BinaryOp::Eq, left, right),
            Comparison::NotEqual => self.relate(BinaryOp::Ne, left, right),
            Comparison::Less => self.relate(BinaryOp::Lt, left, right),
            Comparison::AtMost => self.relate(BinaryOp::Le, left, right),
            Comparison::Greater => self.relate(BinaryOp::Lt, right, left),
            Comparison::AtLeast => self.relate(BinaryOp::Le, right, left),
        })
    }

    /// Compares two numbers by their values, whichever types they have.
    pub(super) fn relate(&mut self, op: BinaryOp, left: Number, right: Number) -> ExprId {
        let unsigned = [left, right].iter().all(|number| number.wide || self.is_natural(number.expr));
        let is_equality = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        let exprs = self.exprs();
        if !left.wide && !right.wide || unsigned && is_equality {
            return exprs.binary(op, left.expr, right.expr);
        } else if unsigned {
            let [left, right] = [left, right].map(|number| exprs.with(BinaryOp::BitXor, number.expr, i64::MIN));
            return exprs.binary(op, left, right);
        }
        // If either has its top bit set, the `u64` is the greater. Both halves read both operands, so
        // that the result is undefined when either is.
        let signed = exprs.binary(op, left.expr, right.expr);
        let either = exprs.binary(BinaryOp::BitOr, left.expr, right.expr);
        let comparable = exprs.not_negative(either);
        if op == BinaryOp::Ne || !is_equality && right.wide {
            let apart = exprs.not(comparable);
            exprs.binary(BinaryOp::Or, signed, apart)
        } else {
            exprs.binary(BinaryOp::And, signed, comparable)
        }
    }
}
