//! Unknown bytes, read and written at addresses that may be unknown too.

use std::collections::{BTreeMap, BTreeSet};

use repair_engine::smt::z3::Model;
use repair_engine::smt::z3::ast::BV;
use repair_engine::smt::{Number, Truth, Value};
use spec_lang::typed::{BinaryOp, ByteOrder, FieldId, Place, Stored};

use super::{Built, Env, Obstacle, World};

#[derive(Clone)]
pub struct Memory {
    pub bytes: Vec<BV>,
    /// For each field, the bits that it may have been read from.
    pub read: BTreeMap<FieldId, BTreeSet<usize>>,
    /// The bytes behind constants, which no repair changes for their sake.
    pub frozen: BTreeSet<usize>,
}

/// The places at which a piece of a number may lie: when it does, and the address of each bit, lowest first.
type Sites = Vec<(Truth, Vec<usize>)>;

impl Memory {
    pub fn unknown(size: usize) -> Self {
        let bytes = (0..size).map(|_| BV::fresh_const("byte", 8)).collect();
        Self { bytes, read: BTreeMap::new(), frozen: BTreeSet::new() }
    }

    pub fn freeze_what_was_read(&mut self) {
        self.frozen = self.read.values().flatten().map(|bit| bit / 8).collect();
    }

    /// The image that a model gives. What does not matter is 0.
    pub fn in_model(&self, model: &Model) -> Vec<u8> {
        self.bytes.iter().map(|byte| model.eval(byte, true).and_then(|it| it.as_u64()).unwrap_or(0) as u8).collect()
    }

    fn get(&self, bits: &[usize]) -> BV {
        let runs = bits.chunk_by(|a, b| a / 8 == b / 8);
        let parts =
            runs.map(|run| self.bytes[run[0] / 8].extract((run[run.len() - 1] % 8) as u32, (run[0] % 8) as u32));
        parts.reduce(|low, high| high.concat(&low)).expect("a piece has bits")
    }

    fn set(&mut self, when: &Truth, bits: &[usize], mut value: BV) {
        for run in bits.chunk_by(|a, b| a / 8 == b / 8) {
            let (byte, shift) = (&mut self.bytes[run[0] / 8], (run[0] % 8) as u64);
            let mask = BV::from_u64(((1 << run.len()) - 1) << shift, 8);
            let part = value.extract(7, 0).bvshl(BV::from_u64(shift, 8)).bvand(&mask);
            *byte = when.term().ite(&byte.bvand(mask.bvnot()).bvor(&part), byte);
            value = value.bvlshr(BV::from_u64(run.len() as u64, 64));
        }
    }
}

impl World<'_> {
    pub(super) fn size(&self) -> i64 {
        self.memory.bytes.len() as i64
    }

    /// The sites of each piece, and whether the place is defined.
    fn locate(&mut self, place: &Place, env: &Env) -> Built<(Vec<Sites>, Truth)> {
        let (mut pieces, mut defined, size) = (Vec::new(), Vec::new(), self.size());
        for piece in &place.pieces {
            let width = match self.value(piece.width, env)?.number.known() {
                Some(0) => continue,
                Some(width @ 1..=64) => width,
                _ => return Err(Obstacle("the width of a field depends on the image")),
            };
            let (address, bit) = (self.value(piece.address, env)?, self.value(piece.bit, env)?);
            let sites: Sites = match (piece.order, bit.number.known()) {
                (ByteOrder::Little, _) => {
                    let first = address.number.apply(BinaryOp::WrappingMul, &8.into()).0.plus(&bit.number);
                    let site = |at: i64| (first.equals(&at.into()), (at as usize..(at + width) as usize).collect());
                    first.values(0, 8 * size - width).map(site).collect()
                }
                (ByteOrder::Big(len), Some(low)) => {
                    let bit_at = |at: i64, bit: i64| (8 * (at + i64::from(len) - 1 - bit / 8) + bit % 8) as usize;
                    let bits = |at| (low..low + width).map(|bit| bit_at(at, bit)).collect();
                    let site = |at: i64| (address.number.equals(&at.into()), bits(at));
                    address.number.values(0, size - i64::from(len)).map(site).collect()
                }
                _ => return Err(Obstacle("the place of a bit depends on the image")),
            };
            self.spend(4 * sites.len())?;
            self.memory.read.entry(place.field).or_default().extend(sites.iter().flat_map(|(_, bits)| bits));
            defined.extend([address.defined, bit.defined, Truth::Known(!sites.is_empty())]);
            pieces.push(sites);
        }
        Ok((pieces, Truth::all(defined)))
    }

    pub(super) fn load(&mut self, place: &Place, env: &Env) -> Built<Value> {
        let (pieces, defined) = self.locate(place, env)?;
        let piece = |sites: &Sites| {
            let found = sites.iter().map(|(here, bits)| (here, self.memory.get(bits)));
            found.reduce(|(_, rest), (here, bits)| (here, here.term().ite(&bits, &rest))).map(|(_, bits)| bits)
        };
        let bits = pieces.iter().filter_map(piece).reduce(|low, high| high.concat(&low));
        Ok(Value { number: bits.map_or(0.into(), |bits| Number::of_bits(&bits, place.signed)), defined })
    }

    /// Stores a number where `when` holds. Returns whether it can be stored.
    pub(super) fn store(&mut self, place: &Place, value: &Value, when: &Truth, env: &Env) -> Built<Truth> {
        let ((pieces, defined), mut width) = (self.locate(place, env)?, 0);
        for sites in pieces {
            let rest = value.number.term.bvlshr(BV::from_u64(width, 64));
            sites.iter().for_each(|(here, bits)| self.memory.set(&(here & when), bits, rest.clone()));
            width += sites.first().map_or(0, |(_, bits)| bits.len() as u64);
        }
        self.known.clear();
        let stored = Number::of_bits(&value.number.term.extract(width.max(1) as u32 - 1, 0), place.signed);
        Ok(Truth::all([defined, value.defined.clone(), stored.equals(&value.number)]))
    }

    /// The length of a byte string, and as many bytes as it can have. Those past its end are 0.
    pub(super) fn stored(&mut self, stored: Stored, env: &Env) -> Built<(Value, Vec<Number>)> {
        let (address, len) = (self.value(stored.address, env)?, self.value(stored.len, env)?);
        let mut bytes = Vec::new();
        for offset in 0..len.number.most.min(self.size() - address.number.least.max(0)) {
            let mut byte = Number::from(0);
            for at in address.number.values(0, self.size() - 1 - offset) {
                self.spend(1)?;
                let (index, here) = ((at + offset) as usize, address.number.equals(&at.into()));
                self.memory.read.entry(stored.field).or_default().extend(8 * index..8 * index + 8);
                byte = Number::choose(&here, &Number::of_bits(&self.memory.bytes[index], false), &byte);
            }
            bytes.push(Number::choose(&Number::from(offset).is_below(&len.number), &byte, &0.into()));
        }
        Ok((len.when(&address.defined), bytes))
    }

    /// Writes over a byte string where `when` holds. `byte` gives the new value at each offset.
    pub(super) fn overwrite(
        &mut self,
        place: Stored,
        byte: impl Fn(usize) -> Number,
        when: &Truth,
        env: &Env,
    ) -> Built<()> {
        let (address, len) = (self.value(place.address, env)?.number, self.value(place.len, env)?.number);
        for offset in 0..len.most.min(self.size()) {
            let is_inside = when & &Number::from(offset).is_below(&len);
            for at in address.values(0, self.size() - 1 - offset) {
                self.spend(2)?;
                let bits = Vec::from_iter(8 * (at + offset) as usize..8 * (at + offset + 1) as usize);
                self.memory.set(&(&is_inside & &address.equals(&at.into())), &bits, byte(offset as usize).term);
            }
        }
        self.known.clear();
        Ok(())
    }
}
