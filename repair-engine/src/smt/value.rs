//! Values that may be undefined, and the expressions that mean the same whatever the image is.

use spec_lang::typed::{BinaryOp, Expr, ExprId};

use super::{Number, Truth};

/// What an expression gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// It means nothing where the value is undefined.
    pub number: Number,
    /// Whether it is defined.
    pub defined: Truth,
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self { number, defined: Truth::TRUE }
    }
}

impl From<Option<i64>> for Value {
    fn from(value: Option<i64>) -> Self {
        Self { number: value.unwrap_or(0).into(), defined: Truth::Known(value.is_some()) }
    }
}

impl Value {
    /// A truth value.
    pub fn truth(truth: &Truth, defined: Truth) -> Self {
        Self { number: truth.into(), defined }
    }

    /// Whether it is defined and true.
    pub fn is_true(&self) -> Truth {
        &self.defined & &self.number.is_set()
    }

    /// Whether it is defined and false.
    pub fn is_false(&self) -> Truth {
        &self.defined & &!&self.number.is_set()
    }

    /// `then` where the condition holds, and `otherwise` elsewhere.
    pub fn choose(condition: &Truth, then: &Self, otherwise: &Self) -> Self {
        let number = match (&then.defined, &otherwise.defined) {
            (Truth::Known(false), _) => otherwise.number.clone(),
            (_, Truth::Known(false)) => then.number.clone(),
            _ => Number::choose(condition, &then.number, &otherwise.number),
        };
        Self { number, defined: condition.choose(&then.defined, &otherwise.defined) }
    }

    /// The same, but defined only where the condition holds too.
    pub fn when(self, condition: &Truth) -> Self {
        Self { defined: &self.defined & condition, ..self }
    }
}

/// The value of an expression that only computes, from those of its operands. `None` for any other.
pub fn arithmetic<E>(expr: &Expr, mut operand: impl FnMut(ExprId) -> Result<Value, E>) -> Result<Option<Value>, E> {
    Ok(Some(match *expr {
        Expr::Int(value) => Some(value).into(),
        Expr::Undefined => None.into(),
        Expr::Not(inner) => operand(inner).map(|inner| Value::truth(&!&inner.number.is_set(), inner.defined))?,
        Expr::Defined(inner) => Value::truth(&operand(inner)?.defined, Truth::TRUE),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
            let decides = |side: &Value| if op == BinaryOp::Or { side.is_true() } else { side.is_false() };
            let a = operand(a)?;
            let b = if decides(&a) == Truth::TRUE { return Ok(Some(a)) } else { operand(b)? };
            let decided = &decides(&a) | &decides(&b);
            let defined = &decided | &(&a.defined & &b.defined);
            Value::truth(&if op == BinaryOp::Or { decided } else { !&decided }, defined)
        }
        Expr::Binary(op, a, b) => {
            let (a, b) = (operand(a)?, operand(b)?);
            let (number, exists) = a.number.apply(op, &b.number);
            Value { number, defined: Truth::all([a.defined, b.defined, exists]) }
        }
        Expr::If(condition, then, otherwise) => {
            let condition = operand(condition)?;
            let value = match condition.number.is_set() {
                Truth::Known(is_then) => operand(if is_then { then } else { otherwise })?,
                open => Value::choose(&open, &operand(then)?, &operand(otherwise)?),
            };
            value.when(&condition.defined)
        }
        Expr::Bounded { index, count } => {
            let (index, count) = (operand(index)?, operand(count)?);
            let defined = Truth::all([index.defined, count.defined, index.number.is_in(&0.into(), &count.number)]);
            Value { number: index.number.within(0, count.number.most.saturating_sub(1)), defined }
        }
        Expr::LiteralByte(ref bytes, index) => {
            let index = operand(index)?;
            let pick = |rest, at: i64| {
                Value::choose(&index.number.equals(&at.into()), &Some(bytes[at as usize].into()).into(), &rest)
            };
            index.number.values(0, bytes.len() as i64 - 1).fold(None.into(), pick).when(&index.defined)
        }
        _ => return Ok(None),
    }))
}
