//! Evaluates expressions that do not read the model, as plainly as possible.

use std::collections::HashMap;

use spec_lang::typed::*;

pub struct Evaluator<'a> {
    spec: &'a Spec,
    image: &'a [u8],
    vars: HashMap<VarId, Option<i64>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(spec: &'a Spec, image: &'a [u8]) -> Self {
        Self { spec, image, vars: HashMap::new() }
    }

    pub fn value(&mut self, id: ExprId) -> Option<i64> {
        match self.spec.exprs[id] {
            Expr::Int(value) => Some(value),
            Expr::Undefined => None,
            Expr::Var(var) => self.vars[&var],
            Expr::Const(constant) => self.value(self.spec.consts[constant].value),
            Expr::ImageSize => Some(self.image.len() as i64),
            Expr::Not(operand) => Some(1 - self.value(operand)?),
            Expr::Defined(operand) => Some(self.value(operand).is_some().into()),
            Expr::Binary(op, left, right) => binary(op, self.value(left), self.value(right)),
            Expr::If(condition, then, otherwise) => {
                let branch = if self.value(condition)? == 1 { then } else { otherwise };
                self.value(branch)
            }
            Expr::Bounded { index, count } => {
                let count = self.value(count)?;
                self.value(index).filter(|index| (0..count).contains(index))
            }
            Expr::Mapped { address, len } => {
                let (address, len) = (self.value(address)?, self.value(len)?);
                (address >= 0 && len >= 0 && address.checked_add(len)? <= self.image.len() as i64).then_some(address)
            }
            Expr::Load(ref place) => self.load(place),
            Expr::LiteralByte(ref bytes, index) => {
                Some((*bytes.get(usize::try_from(self.value(index)?).ok()?)?).into())
            }
            Expr::BytesEqual(ref left, ref right) => Some((self.bytes(left)? == self.bytes(right)?).into()),
            Expr::Aggregate(aggregate, ref query, value) => {
                let rows = self.rows(&query.clauses, value);
                let readable = rows.iter().copied().collect::<Option<Vec<_>>>().map(Vec::into_iter);
                match aggregate {
                    Aggregate::Exists if rows.contains(&Some(1)) => Some(1),
                    Aggregate::Exists => readable.map(|_| 0),
                    Aggregate::Sum => Some(readable?.fold(0, i64::wrapping_add)),
                    Aggregate::Min => readable?.min(),
                    Aggregate::Max => readable?.max(),
                }
            }
            Expr::Fold(ref fold) => {
                let mut running = self.values(&fold.init)?;
                for index in 0..self.value(fold.count)? {
                    self.vars.extend(fold.acc.iter().copied().zip(running.into_iter().map(Some)));
                    self.vars.insert(fold.index, Some(index));
                    running = self.values(&fold.body)?;
                }
                Some(running[fold.pick])
            }
            Expr::Crc(kind, register, ref message) => {
                let bytes = match *message {
                    Message::Bytes(ref bytes) => self.bytes(bytes)?,
                    Message::Number(value, len) => self.value(value)?.to_le_bytes()[..len.into()].to_vec(),
                };
                Some(crc(kind, self.value(register)? as u32, &bytes).into())
            }
            Expr::Call(..) => panic!("there is no host"),
            Expr::Contains(..) | Expr::Walk(..) => panic!("there is no model"),
        }
    }

    fn values(&mut self, ids: &[ExprId]) -> Option<Vec<i64>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn steps(&mut self, steps: Steps) -> Option<Vec<i64>> {
        let (start, end) = (self.value(steps.start)?, self.value(steps.end)?);
        let next = |&at: &i64| {
            self.vars.insert(steps.cursor, Some(at));
            self.value(steps.next).filter(|&next| next > at)
        };
        Some(std::iter::successors(Some(start), next).take_while(|&at| at < end).collect())
    }

    fn rows(&mut self, clauses: &[Clause], value: ExprId) -> Vec<Option<i64>> {
        let Some((first, rest)) = clauses.split_first() else { return vec![self.value(value)] };
        let (var, values) = match *first {
            Clause::Filter(condition) => match self.value(condition) {
                None => return vec![None],
                Some(0) => return Vec::new(),
                Some(_) => return self.rows(rest, value),
            },
            Clause::Let(var, definition) => (var, vec![self.value(definition)]),
            Clause::For(_, Source::Range(start, end)) => match self.value(start).zip(self.value(end)) {
                None => return vec![None],
                Some((start, end)) => (first.bound().next().unwrap(), (start..end).map(Some).collect()),
            },
            Clause::For(_, Source::Steps(steps)) => match self.steps(steps) {
                None => return vec![None],
                Some(values) => (first.bound().next().unwrap(), values.into_iter().map(Some).collect()),
            },
            Clause::For(..) => panic!("there is no model"),
        };
        let row = |bound| {
            self.vars.insert(var, bound);
            self.rows(rest, value)
        };
        values.into_iter().flat_map(row).collect()
    }

    /// Indexes the image unchecked, since the compiler promises that a defined address is mapped.
    fn load(&mut self, place: &Place) -> Option<i64> {
        let mut bits = Vec::new();
        for piece in &place.pieces {
            let (address, first, width) =
                (self.value(piece.address)?, self.value(piece.bit)?, self.value(piece.width)?);
            assert!(first >= 0 && (width <= 57 || first == 0));
            bits.extend((first..first + width).map(|bit| {
                let byte = match piece.order {
                    ByteOrder::Little => bit / 8,
                    ByteOrder::Big(len) => i64::from(len) - 1 - bit / 8,
                };
                i64::from(self.image[(address + byte) as usize] >> (bit % 8) & 1)
            }));
        }
        let sign = if place.signed { -bits.last()? } else { 0 };
        Some(bits.iter().rfold(sign, |value, bit| value << 1 | bit))
    }

    fn bytes(&mut self, bytes: &Bytes) -> Option<Vec<u8>> {
        Some(match bytes {
            Bytes::Literal(bytes) => bytes.to_vec(),
            Bytes::Stored(it) => {
                self.image[self.value(it.address)? as usize..][..self.value(it.len)? as usize].to_vec()
            }
        })
    }

    pub fn text(&mut self, text: &Text) -> Option<String> {
        match text {
            Text::Bytes(bytes) => Some(String::from_utf8_lossy(&self.bytes(bytes)?).into()),
            &Text::Number { value, hex, digits } => {
                let (value, digits) = (self.value(value)?, usize::from(digits));
                Some(if hex { format!("{value:0digits$X}") } else { format!("{value:0digits$}") })
            }
            Text::Concat(parts) => parts.iter().map(|part| self.text(part)).collect(),
            Text::If(condition, then, otherwise) => {
                let branch = if self.value(*condition)? == 1 { then } else { otherwise };
                self.text(branch)
            }
            _ => panic!("only templates are evaluated"),
        }
    }
}

fn crc(kind: Crc, register: u32, bytes: &[u8]) -> u32 {
    let (mask, polynomial): (u32, u32) = match kind {
        Crc::Castagnoli => (!0, 0x82F6_3B78),
        Crc::Ieee => (!0, 0xEDB8_8320),
        Crc::Arc => (0xFFFF, 0xA001),
        Crc::IeeeMsb => {
            let mirrored: Vec<_> = bytes.iter().map(|byte| byte.reverse_bits()).collect();
            return crc(Crc::Ieee, register.reverse_bits(), &mirrored).reverse_bits();
        }
    };
    let shift = |register: u32, _| (register >> 1) ^ ((register & 1) * polynomial);
    bytes.iter().fold(register & mask, |register, &byte| (0..8).fold(register ^ u32::from(byte), shift))
}

fn binary(op: BinaryOp, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    match op {
        BinaryOp::And if left == Some(0) || right == Some(0) => return Some(0),
        BinaryOp::Or if left == Some(1) || right == Some(1) => return Some(1),
        _ => {}
    }
    let (left, right) = (i128::from(left?), i128::from(right?));
    let exact = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::Div => left.checked_div(right)?,
        BinaryOp::Rem => return (left as i64).checked_rem(right as i64),
        BinaryOp::WrappingAdd => return Some((left + right) as i64),
        BinaryOp::WrappingSub => return Some((left - right) as i64),
        BinaryOp::WrappingMul => return Some((left * right) as i64),
        BinaryOp::BitAnd | BinaryOp::And => left & right,
        BinaryOp::BitOr | BinaryOp::Or => left | right,
        BinaryOp::BitXor => left ^ right,
        BinaryOp::Shl => return (0..64).contains(&right).then(|| (left << right) as i64),
        BinaryOp::Shr => return (0..64).contains(&right).then(|| (left as u64 >> right) as i64),
        BinaryOp::Eq => (left == right).into(),
        BinaryOp::Ne => (left != right).into(),
        BinaryOp::Lt => (left < right).into(),
        BinaryOp::Le => (left <= right).into(),
    };
    exact.try_into().ok()
}
