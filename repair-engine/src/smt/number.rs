//! 64-bit terms that know their bounds and their stride. These limit loops and addresses, and keep circuits narrow.

use spec_lang::typed::BinaryOp;
use z3::ast::BV;

use super::Truth;

/// One of `least`, `least + stride`, … `most`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    /// As Z3 has it.
    pub term: BV,
    /// No value is less.
    pub least: i64,
    /// No value is greater.
    pub most: i64,
    /// 0 if there is one value.
    stride: u64,
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self { term: BV::from_i64(value, 64), least: value, most: value, stride: 0 }
    }
}

impl From<&Truth> for Number {
    fn from(truth: &Truth) -> Self {
        Self::choose(truth, &1.into(), &0.into())
    }
}

fn divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { divisor(b, a % b) }
}

impl Number {
    fn new(term: BV, least: i64, most: i64, stride: u64) -> Self {
        if least >= most { least.into() } else { Self { term, least, most, stride: stride.max(1) } }
    }

    /// The number that some bits mean.
    pub fn of_bits(bits: &BV, signed: bool) -> Self {
        match 64 - bits.get_size() {
            spare if signed || spare == 0 => Self::new(bits.sign_ext(spare), i64::MIN >> spare, i64::MAX >> spare, 1),
            spare => Self::new(bits.zero_ext(spare), 0, (u64::MAX >> spare) as i64, 1),
        }
    }

    /// Any number of so many bits.
    pub fn unknown(width: u32, signed: bool) -> Self {
        Self::of_bits(&BV::fresh_const("n", width), signed)
    }

    /// Any number that is no wider than this one.
    pub fn blurred(&self) -> Self {
        match self.known() {
            Some(_) => self.clone(),
            None if self.least >= 0 => Self::unknown(width_of(self.most), false),
            None => Self::unknown(64, true),
        }
    }

    /// Its value, if it has only one.
    pub fn known(&self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    /// The same, for the cases in which it lies in `least..=most`.
    pub fn within(&self, least: i64, most: i64) -> Self {
        let stride = i128::from(self.stride.max(1));
        let skipped = (i128::from(least) - i128::from(self.least)).max(0);
        let first = i128::from(self.least) + (skipped + stride - 1) / stride * stride;
        let first = i64::try_from(first).unwrap_or(i64::MAX);
        Self::new(self.term.clone(), first, self.most.min(most), self.stride)
    }

    /// The values that it may have in `least..=most`, in ascending order.
    pub fn values(&self, least: i64, most: i64) -> impl Iterator<Item = i64> + use<> {
        let (first, stride) = (self.within(least, most).least, self.stride.max(1));
        (first..=self.most.min(most)).step_by(usize::try_from(stride).unwrap_or(usize::MAX))
    }

    /// `then` where the condition holds, and `otherwise` elsewhere.
    pub fn choose(condition: &Truth, then: &Self, otherwise: &Self) -> Self {
        match condition {
            Truth::Known(is_then) => if *is_then { then } else { otherwise }.clone(),
            Truth::Open(condition) => Self::new(
                condition.ite(&then.term, &otherwise.term),
                then.least.min(otherwise.least),
                then.most.max(otherwise.most),
                divisor(divisor(then.stride, otherwise.stride), then.least.abs_diff(otherwise.least)),
            ),
        }
    }

    /// `==`
    pub fn equals(&self, other: &Self) -> Truth {
        match (self.known(), other.known()) {
            _ if self.most < other.least || other.most < self.least => Truth::FALSE,
            (Some(_), Some(_)) => Truth::TRUE,
            _ => Truth::Open(self.term.eq(&other.term)),
        }
    }

    /// `<`
    pub fn is_below(&self, other: &Self) -> Truth {
        match () {
            () if self.most < other.least => Truth::TRUE,
            () if self.least >= other.most => Truth::FALSE,
            () => Truth::Open(self.term.bvslt(&other.term)),
        }
    }

    /// `start <= self < end`
    pub fn is_in(&self, start: &Self, end: &Self) -> Truth {
        &!&self.is_below(start) & &self.is_below(end)
    }

    /// Whether it is not 0.
    pub fn is_set(&self) -> Truth {
        !&self.equals(&0.into())
    }

    /// `+%`
    pub fn plus(&self, other: &Self) -> Self {
        self.apply(BinaryOp::WrappingAdd, other).0
    }

    /// The result of any operator but `and` and `or`, and whether there is one.
    pub fn apply(&self, op: BinaryOp, other: &Self) -> (Self, Truth) {
        use BinaryOp::*;
        let comparison = match op {
            Eq => self.equals(other),
            Ne => !&self.equals(other),
            Lt => self.is_below(other),
            Le => !&other.is_below(self),
            Add | Sub | Mul => return self.ring(op, other),
            WrappingAdd => return (self.ring(Add, other).0, Truth::TRUE),
            WrappingSub => return (self.ring(Sub, other).0, Truth::TRUE),
            WrappingMul => return (self.ring(Mul, other).0, Truth::TRUE),
            Div | Rem => return self.divide(op, other),
            Shl | Shr => return (self.shift(op, other), other.is_in(&0.into(), &64.into())),
            BitAnd | BitOr | BitXor | And | Or => return (self.bitwise(op, other), Truth::TRUE),
        };
        ((&comparison).into(), Truth::TRUE)
    }

    /// The wrapped result, and whether it is the true one.
    fn ring(&self, op: BinaryOp, other: &Self) -> (Self, Truth) {
        let (a, b) = (&self.term, &other.term);
        let (exact, term): (fn(i128, i128) -> i128, _) = match op {
            BinaryOp::Add => (|a, b| a + b, a.bvadd(b)),
            BinaryOp::Sub => (|a, b| a - b, a.bvsub(b)),
            _ => (|a, b| a * b, a.bvmul(b)),
        };
        let corners = [self.least, self.most].map(|a| [other.least, other.most].map(|b| exact(a.into(), b.into())));
        let (least, most) =
            corners.into_iter().flatten().fold((i128::MAX, i128::MIN), |(low, high), it| (low.min(it), high.max(it)));
        let (Ok(low), Ok(high)) = (i64::try_from(least), i64::try_from(most)) else {
            if least == most {
                return ((least as i64).into(), Truth::FALSE);
            }
            let fits = match op {
                BinaryOp::Add => a.bvadd_no_overflow(b, true) & a.bvadd_no_underflow(b),
                BinaryOp::Sub => a.bvsub_no_overflow(b) & a.bvsub_no_underflow(b, true),
                _ => a.bvmul_no_overflow(b, true) & a.bvmul_no_underflow(b),
            };
            return (Self::of_bits(&term, true), Truth::Open(fits));
        };
        let stride = match (op, self.known(), other.known()) {
            (BinaryOp::Add | BinaryOp::Sub, ..) => divisor(self.stride, other.stride),
            (_, Some(by), _) => other.stride.saturating_mul(by.unsigned_abs()),
            (_, _, Some(by)) => self.stride.saturating_mul(by.unsigned_abs()),
            _ => 1,
        };
        // The upper bits of a small result are plainly zero, which the solver would take long to find out.
        let term = if low >= 0 { narrow(&term, high).zero_ext(64 - width_of(high)) } else { term };
        (Self::new(term, low, high, stride), Truth::TRUE)
    }

    fn divide(&self, op: BinaryOp, other: &Self) -> (Self, Truth) {
        let overflows = &self.equals(&i64::MIN.into()) & &other.equals(&(-1).into());
        let (is_div, defined) = (op == BinaryOp::Div, &other.is_set() & &!&overflows);
        if let (Some(a), Some(b)) = (self.known(), other.known()) {
            return (if is_div { a.checked_div(b) } else { a.checked_rem(b) }.unwrap_or(0).into(), defined);
        } else if self.least < 0 || other.least < 0 {
            let term = if is_div { self.term.bvsdiv(&other.term) } else { self.term.bvsrem(&other.term) };
            return (Self::of_bits(&term, true), defined);
        }
        let most = self.most.max(other.most);
        let (a, b, spare) = (narrow(&self.term, most), narrow(&other.term, most), 64 - width_of(most));
        let result = match is_div {
            true => Self::new(
                a.bvudiv(&b).zero_ext(spare),
                self.least / other.most.max(1),
                self.most / other.least.max(1),
                1,
            ),
            false => Self::new(a.bvurem(&b).zero_ext(spare), 0, self.most.min(other.most - 1), 1),
        };
        (result, defined)
    }

    fn shift(&self, op: BinaryOp, by: &Self) -> Self {
        let (is_left, count) = (op == BinaryOp::Shl, by.known().filter(|count| (0..64).contains(count)));
        let term = if is_left { self.term.bvshl(&by.term) } else { self.term.bvlshr(&by.term) };
        match (count, self.known()) {
            (Some(count), Some(value)) => if is_left { value << count } else { (value as u64 >> count) as i64 }.into(),
            (Some(count @ ..63), _) if is_left && self.least >= 0 && self.most.leading_zeros() > count as u32 => {
                Self::new(term, self.least << count, self.most << count, self.stride << count)
            }
            (Some(count), _) if !is_left && self.least >= 0 => {
                Self::new(term, self.least >> count, self.most >> count, 1)
            }
            (Some(count @ 1..), _) if !is_left => Self::new(term, 0, (u64::MAX >> count) as i64, 1),
            _ if !is_left && self.least >= 0 => Self::new(term, 0, self.most, 1),
            _ => Self::of_bits(&term, true),
        }
    }

    fn bitwise(&self, op: BinaryOp, other: &Self) -> Self {
        let (exact, term): (fn(i64, i64) -> i64, _) = match op {
            BinaryOp::BitAnd | BinaryOp::And => (|a, b| a & b, self.term.bvand(&other.term)),
            BinaryOp::BitXor => (|a, b| a ^ b, self.term.bvxor(&other.term)),
            _ => (|a, b| a | b, self.term.bvor(&other.term)),
        };
        let naturals = [self, other].map(|it| (it.least >= 0).then_some(it.most));
        match (self.known().zip(other.known()), naturals.into_iter().flatten().min(), naturals) {
            (Some((a, b)), ..) => exact(a, b).into(),
            (_, Some(most), _) if op == BinaryOp::BitAnd => Self::new(term, 0, most, 1),
            (_, _, [Some(a), Some(b)]) => Self::new(term, 0, (u64::MAX >> (64 - width_of(a | b))) as i64, 1),
            _ => Self::of_bits(&term, true),
        }
    }
}

fn width_of(most: i64) -> u32 {
    (64 - most.leading_zeros()).max(1)
}

fn narrow(term: &BV, most: i64) -> BV {
    term.extract(width_of(most) - 1, 0)
}
