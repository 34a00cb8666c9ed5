//! Lowering of reads: addresses, places and byte strings.

use spec_lang::typed::{
    Argument, BinaryOp, ByteOrder, Bytes, Callee, Crc, ExprId, Message, Piece, Place, Stored, StreamFact,
};

use super::graph::{FALSE, Kind, NodeId, TRUE};
use super::value::Value;
use super::{Lowerer, Property};
use crate::Error;
use crate::analysis::width_of;
use crate::lanes::low_bits;
use crate::program::{Feed, Kernel, Load, Lookup, Op};

/// Byte strings up to this length are handled as words, in columns.
const SHORT_BYTES: i64 = 32;

impl Lowerer<'_> {
    /// The addresses that exist lie in this range.
    pub fn hull(&self) -> (i64, i64) {
        if self.regions_move() {
            return (0, 1 << 62);
        }
        self.known(Property::Hull).unwrap_or_default()
    }

    /// Whether the image may have another size by the time that the program runs.
    pub fn may_resize(&self) -> bool {
        self.is_generic || self.is_hypothetical && self.spec.resizes
    }

    pub fn image_size(&mut self) -> Value {
        match self.may_resize() {
            true => Value::between(self.graph.add(Kind::Lookup(Lookup::End), &[TRUE]), 0, self.hull().1),
            false => self.number(self.hull().1),
        }
    }

    pub fn mapped(&mut self, address: Value, len: Value) -> Value {
        self.note_mapping(address, len);
        let (start, end) = self.hull();
        let operands = self.graph.and(address.defined, len.defined);
        let inside = if len.low >= 0 && address.room >= Some(len.high) {
            TRUE
        } else if !self.regions_move() && self.known(Property::Contiguous).is_some() {
            let fits = self.within(len, 0, end - start);
            let past = self.number(end + 1);
            let (start, limit) = (self.number(start), self.binary(BinaryOp::Sub, past, len.clamped(0, end)));
            let inside = self.in_range(address, start, limit);
            self.graph.and(fits, inside)
        } else {
            self.graph.add(Kind::Lookup(Lookup::Mapped), &[TRUE, address.node, len.node])
        };
        let defined = self.graph.and(operands, inside);
        let room = address.room.max(Some(len.low.max(0)));
        let value = Value { room, ..address.clamped(start, end - len.low.clamp(0, end)).when(defined) };
        if self.graph.as_constant(address.node).is_some() || address.room.is_some() {
            return value;
        }
        // Rows that do not need these bytes must not touch them: that would fetch file data from the disk.
        let (needed, harmless) = (self.graph.and(self.mask, defined), self.graph.constant(start));
        Value { node: self.graph.select(needed, address.node, harmless), ..value }
    }

    pub fn load(&mut self, place: &Place) -> Result<Value, Error> {
        let (mut node, mut defined, mut total) = (FALSE, TRUE, 0);
        for piece in &place.pieces {
            let Some(width) = width_of(self.spec, piece, self.constant(piece.width)?) else {
                return Ok(Value::UNDEFINED);
            };
            if total + width > 64 {
                return Ok(Value::UNDEFINED);
            }
            if width > 0 {
                let bits = self.piece(piece, width)?;
                let moved = self.graph.affine(bits.node, 1 << total, 0);
                node = self.graph.op(Op::Or, node, moved);
                defined = self.graph.and(defined, bits.defined);
                total += width;
            }
        }
        let value = match total {
            _ if let Some(bits) = self.graph.as_constant(node).filter(|_| !place.signed) => self.number(bits),
            64 => Value::any(node),
            1.. if place.signed => {
                let sign = 1 << (total - 1);
                let sign_node = self.graph.constant(sign);
                let flipped = self.graph.op(Op::Xor, node, sign_node);
                Value::between(self.graph.affine(flipped, 1, -sign), -sign, sign - 1)
            }
            _ => Value::between(node, 0, low_bits(total as usize) as i64),
        };
        Ok(value.when(defined))
    }

    fn piece(&mut self, piece: &Piece, width: u32) -> Result<Value, Error> {
        let (address, bit) = (self.expr(piece.address)?, self.expr(piece.bit)?);
        self.note_bits(address, bit, width, piece.order);
        let (index, mul, add) = self.graph.as_affine(bit.node);
        let word = match piece.order {
            ByteOrder::Big(bytes) => {
                let stored = self.bits_at(address.node, 0, 8 * u32::from(bytes));
                let swapped = match self.graph.as_constant(stored) {
                    Some(stored) => self.graph.constant(stored.swap_bytes()),
                    None => self.graph.compute(Kernel::SwapBytes, &[stored]),
                };
                let number = self.graph.extract(swapped, 64 - 8 * u32::from(bytes), -1);
                self.graph.op(Op::Shr, number, bit.node)
            }
            ByteOrder::Little if mul % 8 == 0 => {
                let offset = self.graph.affine(index, mul / 8, add >> 3);
                let at = self.graph.op(Op::Add, address.node, offset);
                self.bits_at(at, add as u32 & 7, width)
            }
            ByteOrder::Little => {
                let (offset, shift) = (self.graph.extract(bit.node, 3, -1), self.graph.extract(bit.node, 0, 7));
                let at = self.graph.op(Op::Add, address.node, offset);
                let word = self.bits_at(at, 0, 64);
                self.graph.op(Op::Shr, word, shift)
            }
        };
        let node = self.graph.extract(word, 0, low_bits(width as usize) as i64);
        Ok(Value::any(node).when(self.graph.and(address.defined, bit.defined)))
    }

    /// Reads `width` bits from bit `shift` of the byte at `address`.
    fn bits_at(&mut self, address: NodeId, shift: u32, width: u32) -> NodeId {
        let (index, scale, offset) = self.graph.as_affine(address);
        let (before, end) = (8 * (offset & 7) as u32, shift + width);
        let (load, shift) = if matches!(scale, 2 | 4) && end <= 8 * scale as u32 {
            (Load { scale, offset, bytes: scale as u8 }, shift)
        } else if before + end <= 64 && !matches!(scale, 2 | 4) {
            // Neighbouring fields share one load.
            (Load { scale, offset: offset & !7, bytes: 8 }, before + shift)
        } else {
            (Load { scale, offset, bytes: 8 }, shift)
        };
        // A read that fails here fails again when the program runs.
        if scale == 0
            && !self.is_hypothetical
            && let Some((bits, _)) = self.known(Property::Bits(load.offset as u64, shift, width))
        {
            return self.graph.constant(bits);
        }
        let word = self.graph.add(Kind::Load(load), &[index]);
        self.graph.extract(word, shift, low_bits(width as usize) as i64)
    }

    pub fn stored(&mut self, stored: Stored) -> Result<(Value, Value), Error> {
        let (address, len) = (self.expr(stored.address)?, self.expr(stored.len)?);
        self.note_bytes(address, len);
        Ok((address.when(self.graph.and(address.defined, len.defined)), len))
    }

    /// The words of a byte string, if its length is a small constant.
    pub fn words(&mut self, address: Value, len: Value) -> Option<Vec<NodeId>> {
        let len = self.graph.as_constant(len.node).filter(|len| (0..=SHORT_BYTES).contains(len))?;
        let word = |at| {
            let address = self.graph.affine(address.node, 1, at);
            self.bits_at(address, 0, 8 * (len - at).min(8) as u32)
        };
        Some((0..len).step_by(8).map(word).collect())
    }

    pub fn crc(&mut self, crc: Crc, register: ExprId, message: &Message) -> Result<Value, Error> {
        let (mut register, most) = (self.expr(register)?, low_bits(crc.parameters().0 as usize) as i64);
        if register.low < 0 || register.high > most {
            register.node = self.graph.extract(register.node, 0, most);
        }
        let (feed, operands) = match message {
            Message::Bytes(Bytes::Literal(bytes)) => (Feed::Literal(bytes.clone()), vec![register]),
            Message::Bytes(Bytes::Stored(stored)) => {
                let (address, len) = self.stored(*stored)?;
                (Feed::Stored, vec![register, address, len])
            }
            &Message::Number(number, len) => (Feed::Number(len), vec![register, self.expr(number)?]),
        };
        let (defined, nodes) = (self.all_defined(&operands), operands.iter().map(|it| it.node).collect::<Vec<_>>());
        Ok(Value::between(self.look_up(Lookup::Crc(crc, feed), defined, &nodes), 0, most).when(defined))
    }

    pub fn call(&mut self, callee: &Callee, arguments: &[Argument]) -> Result<Value, Error> {
        let mut operands = Vec::new();
        for argument in arguments {
            match *argument {
                Argument::Number(value) => operands.push(self.expr(value)?),
                Argument::Bytes(stored) => operands.extend(<[_; 2]>::from(self.stored(stored)?)),
            }
        }
        let (defined, nodes) = (self.all_defined(&operands), operands.iter().map(|it| it.node).collect::<Vec<_>>());
        let node = self.look_up(Lookup::Call(callee.clone()), defined, &nodes);
        let most = match callee {
            Callee::Host(_) | Callee::Append => return Ok(Value::any(node).when(defined)),
            Callee::Unpack(_, StreamFact::IsCut) => return Ok(Value::truth(node, defined)),
            Callee::Unpack(_, StreamFact::Crc32) => u32::MAX.into(),
            Callee::Unpack(_, StreamFact::Len | StreamFact::Readable) => i64::MAX,
            Callee::Unpack(_, StreamFact::MaxTag) => u8::MAX.into(),
            Callee::Unpack(_, StreamFact::Used) | Callee::Find { .. } => self.hull().1,
        };
        let has_value = self.graph.within(node, 0, i64::MAX);
        Ok(Value::between(node, 0, most).when(self.graph.and(defined, has_value)))
    }

    pub fn bytes_equal(&mut self, a: &Bytes, b: &Bytes) -> Result<Value, Error> {
        let (stored, other) = match (a, b) {
            (Bytes::Literal(a), Bytes::Literal(b)) => return Ok(self.number((a == b).into())),
            (Bytes::Stored(stored), other) | (other, Bytes::Stored(stored)) => (*stored, other),
        };
        let (address, len) = self.stored(stored)?;
        let (other_len, defined, other_words, lookup, operands) = match other {
            Bytes::Literal(literal) => {
                let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte));
                let short = literal.len() as i64 <= SHORT_BYTES;
                let words = short.then(|| literal.chunks(8).map(|bytes| self.graph.constant(number(bytes))).collect());
                let lookup = Lookup::SameAsLiteral(literal.clone());
                (self.number(literal.len() as i64), address.defined, words, lookup, vec![address.node])
            }
            Bytes::Stored(other) => {
                let (other, other_len) = self.stored(*other)?;
                let defined = self.graph.and(address.defined, other.defined);
                (
                    other_len,
                    defined,
                    self.words(other, other_len),
                    Lookup::SameBytes,
                    vec![address.node, other.node, len.node],
                )
            }
        };
        let mut same = self.equal(len, other_len);
        if let Some((words, other_words)) = self.words(address, other_len).zip(other_words) {
            for (a, b) in words.into_iter().zip(other_words) {
                let equal = self.equal(Value::any(a), Value::any(b));
                same = self.graph.and(same, equal);
            }
        } else {
            let comparable = self.graph.and(defined, same);
            same = self.look_up(lookup, comparable, &operands);
        }
        Ok(Value::truth(same, defined))
    }
}
