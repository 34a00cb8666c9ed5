//! A place with its address worked out, and the bits there.

use std::ops::Range;

use bitvec::array::BitArray;
use bitvec::field::BitField;
use repair_store::{Memory, ReadError};
use smallvec::{SmallVec, smallvec};
use spec_lang::Spec;
use spec_lang::typed::{ByteOrder, Expr, ExprId, FieldId, Place};

use super::Eval;
use crate::analysis::{Env, width_of};
use crate::facts::hash;
use crate::lanes::low_bits;
use crate::{Error, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub field: FieldId,
    /// Least significant first; never empty.
    parts: SmallVec<[Part; 2]>,
    signed: bool,
}

/// `width` bits from bit `shift` of the number in `len` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Part {
    address: u64,
    len: u8,
    shift: u8,
    width: u8,
    big_endian: bool,
}

impl Part {
    /// Its bytes, least significant first.
    fn number(self, memory: &dyn Memory) -> Result<BitArray<u64>, Error> {
        let mut bytes = [0; 8];
        memory.read(self.address, &mut bytes[..self.len.into()])?;
        Ok(BitArray::new(self.in_order(u64::from_le_bytes(bytes))))
    }

    /// Between the stored order and the number's; its own inverse.
    fn in_order(self, word: u64) -> u64 {
        if self.big_endian { word.swap_bytes() >> (64 - 8 * self.len) } else { word }
    }

    fn bits(self) -> Range<usize> {
        self.shift.into()..usize::from(self.shift + self.width).min(64)
    }
}

impl Cell {
    pub fn locate(eval: Eval, place: &Place, env: &Env) -> Result<Option<Self>, Error> {
        Self::of(eval.spec(), place, |expr| eval.value(expr, env))
    }

    /// The cell that an expression reads, if it is a load.
    pub fn of_load(eval: Eval, load: ExprId, env: &Env) -> Result<Option<Self>, Error> {
        let Expr::Load(place) = &eval.spec().exprs[load] else { return Ok(None) };
        Self::locate(eval, place, env)
    }

    /// The value that stands for none, if its field has one.
    pub fn null(&self, eval: Eval) -> Result<Option<i64>, Error> {
        eval.spec().fields[self.field].null.map_or(Ok(None), |null| eval.model().constant(null))
    }

    pub fn of(
        spec: &Spec,
        place: &Place,
        mut value: impl FnMut(ExprId) -> Result<Option<i64>, Error>,
    ) -> Result<Option<Self>, Error> {
        let mut parts = SmallVec::new();
        for piece in &place.pieces {
            let width = match width_of(spec, piece, value(piece.width)?) {
                Some(0) => continue,
                Some(width) => width as u8,
                None => return Ok(None),
            };
            let Some((address, bit)) = value(piece.address)?.zip(value(piece.bit)?) else {
                return Ok(None);
            };
            let (address, bit) = (address as u64, bit as u64);
            parts.push(match piece.order {
                ByteOrder::Big(len) => Part { address, len, shift: bit as u8 % 64, width, big_endian: true },
                ByteOrder::Little => {
                    let shift = bit as u8 % 8;
                    Part {
                        address: address + bit / 8,
                        len: (shift + width).div_ceil(8),
                        shift,
                        width,
                        big_endian: false,
                    }
                }
            });
        }
        let cell = Self { field: place.field, parts, signed: place.signed };
        Ok((1..=64).contains(&cell.width()).then_some(cell))
    }

    pub fn byte(field: FieldId, address: u64) -> Self {
        Self { field, parts: smallvec![Part { address, len: 1, shift: 0, width: 8, big_endian: false }], signed: false }
    }

    pub fn width(&self) -> u32 {
        self.parts.iter().map(|part| u32::from(part.width)).sum()
    }

    /// The address of each of its bits and its place in that byte, least significant first.
    pub fn bits(&self) -> impl Iterator<Item = (u64, usize)> {
        self.parts.iter().flat_map(|part| {
            (part.shift..part.shift + part.width).map(|bit| {
                let byte = if part.big_endian { part.len - 1 - bit / 8 } else { bit / 8 };
                (part.address + u64::from(byte), usize::from(bit % 8))
            })
        })
    }

    /// The least and the greatest value that it can hold.
    pub fn limits(&self) -> (i64, i64) {
        match self.width() {
            width if self.signed || width == 64 => (i64::MIN >> (64 - width), i64::MAX >> (64 - width)),
            width => (0, low_bits(width as usize) as i64),
        }
    }

    /// In how many of its bits two values differ.
    pub fn bits_between(&self, a: i64, b: i64) -> u32 {
        ((a ^ b) << (64 - self.width())).count_ones()
    }

    /// The value that its low bits alone mean.
    pub fn wrap(&self, bits: i64) -> i64 {
        let unused = 64 - self.width();
        if self.signed { bits << unused >> unused } else { bits & low_bits(self.width() as usize) as i64 }
    }

    pub fn read(&self, memory: &dyn Memory) -> Result<i64, Error> {
        let mut bits = 0_u64;
        for part in self.parts.iter().rev() {
            bits = bits.unbounded_shl(part.width.into()) | part.number(memory)?[part.bits()].load_le::<u64>();
        }
        Ok(self.wrap(bits as i64))
    }

    /// A hash of where its bytes are and what they hold, the same for every field that overlaps them.
    pub fn fingerprint(&self, memory: &dyn Memory) -> Result<u64, Error> {
        let words =
            self.parts.iter().map(|part| Ok([part.address as i64, part.len.into(), part.number(memory)?.data as i64]));
        Ok(hash(words.collect::<Result<SmallVec<[_; 2]>, Error>>()?.into_iter().flatten()))
    }

    /// Stores a value. `put` writes some bytes at an address.
    pub fn write<M: Memory>(
        &self,
        memory: &mut M,
        put: fn(&mut M, u64, &[u8]) -> Result<(), ReadError>,
        value: i64,
    ) -> Result<(), Error> {
        let mut bits = value as u64;
        for part in &self.parts {
            let mut number = part.number(memory)?;
            number[part.bits()].store_le(bits);
            put(memory, part.address, &part.in_order(number.data).to_le_bytes()[..part.len.into()])?;
            bits = bits.unbounded_shr(part.width.into());
        }
        Ok(())
    }

    /// The bytes of its low part.
    pub fn bytes(&self) -> Range<u64> {
        let part = self.parts[0];
        part.address..part.address + u64::from(part.len)
    }

    /// The bytes of each part.
    pub fn all_bytes(&self) -> impl Iterator<Item = Range<u64>> {
        self.parts.iter().map(|part| part.address..part.address + u64::from(part.len))
    }

    pub fn location(&self, spec: &Spec) -> Location {
        Location { field: spec.fields[self.field].name.clone(), bytes: self.bytes() }
    }
}
