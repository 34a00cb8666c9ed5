//! A failed checksum as a linear equation over the bits that it reads.
//!
//! A CRC is linear: flipping one bit changes it by an amount, the bit's syndrome, that no other bit bears on.
//! One pass from the result back to the loads gives all syndromes, so no value is ever tried.

use std::ops::Range;

use spec_lang::typed::{BinaryOp, Bytes, Crc, Expr, ExprId, FieldId, Fold, Message};

use super::recognise::running_crc;
use crate::Error;
use crate::analysis::{Env, is_heap_table};
use crate::query::{Cell, Eval};

/// Among more bytes than these, even one bit cannot be told from chance.
const MOST_BYTES: usize = 128 << 10;
const MOST_STEPS: usize = 1024;

/// For each bit of a value, what flipping it does to the residue.
type Syndromes = [u64; 64];

pub struct Equation {
    /// The bits in which its two sides differ.
    pub residue: u64,
    /// In ascending order of address.
    pub terms: Vec<Term>,
    /// The syndromes of first registers that vary. A wrong seed looks just like damage to the bytes that follow it.
    pub seeds: Vec<u64>,
}

/// A byte that the residue depends on.
#[derive(Clone, Copy)]
pub struct Term {
    pub address: u64,
    pub field: FieldId,
    pub syndromes: [u64; 8],
    /// Whether a CRC takes it. If not, it is part of the stored checksum.
    pub is_summed: bool,
}

impl Equation {
    pub fn of(eval: Eval, equation: ExprId, env: &Env) -> Result<Option<Self>, Error> {
        let Expr::Binary(BinaryOp::Eq, left, right) = eval.spec().exprs[equation] else { return Ok(None) };
        let Some(sides) = eval.values(&[left, right], env)? else { return Ok(None) };
        let identity = std::array::from_fn(|bit| 1 << bit);
        let pending = vec![(left, identity, false), (right, identity, false)];
        let mut tracer = Tracer { eval, env, pending, terms: Vec::new(), seeds: Vec::new(), bytes: 0 };
        for _ in 0..MOST_STEPS {
            let Some((expr, syndromes, is_summed)) = tracer.pending.pop() else {
                return Ok(Some(Self {
                    residue: (sides[0] ^ sides[1]) as u64,
                    terms: merged(tracer.terms),
                    seeds: tracer.seeds,
                }));
            };
            if tracer.trace(expr, syndromes, is_summed)?.is_none() {
                break;
            }
        }
        Ok(None)
    }

    /// How many bits of the residue the summed bytes decide.
    pub fn width(&self) -> u32 {
        let summed = self.terms.iter().filter(|term| term.is_summed);
        summed.flat_map(|term| term.syndromes).fold(0, |all, syndrome| all | syndrome).count_ones()
    }

    /// The address of the stored checksum.
    pub fn home(&self) -> Option<u64> {
        self.terms.iter().find(|term| !term.is_summed).map(|term| term.address)
    }

    /// The stretches of bytes that it reads, bridging holes of up to `gap` bytes, each with its terms.
    pub fn stretches(&self, gap: u64) -> impl Iterator<Item = (Range<u64>, &[Term])> {
        let stretches = self.terms.chunk_by(move |a, b| b.address - a.address <= gap + 1);
        stretches.map(|terms| (terms[0].address..terms[terms.len() - 1].address + 1, terms))
    }
}

/// A byte that is read twice has the sum of both effects.
fn merged(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_by_key(|term| term.address);
    terms.dedup_by(|later, kept| {
        let is_same = later.address == kept.address;
        if is_same {
            kept.syndromes = std::array::from_fn(|bit| kept.syndromes[bit] ^ later.syndromes[bit]);
            kept.is_summed |= later.is_summed;
        }
        is_same
    });
    terms
}

struct Tracer<'t, 'e, 'a> {
    eval: Eval<'e, 'a>,
    env: &'t Env,
    pending: Vec<(ExprId, Syndromes, bool)>,
    terms: Vec<Term>,
    seeds: Vec<u64>,
    /// How many bytes CRCs have taken.
    bytes: usize,
}

impl Tracer<'_, '_, '_> {
    /// Hands an expression's syndromes on to its operands. What is not linear counts as given.
    fn trace(&mut self, expr: ExprId, syndromes: Syndromes, is_summed: bool) -> Result<Option<()>, Error> {
        let (eval, env, spec) = (self.eval, self.env, self.eval.spec());
        let value = |expr| eval.value(expr, env).map(Option::unwrap_or_default);
        let masked = |mask: i64| std::array::from_fn(|bit| if mask >> bit & 1 == 1 { syndromes[bit] } else { 0 });
        let shifted = |by: i64| std::array::from_fn(|bit| *syndromes.get((bit as i64 + by) as usize).unwrap_or(&0));
        let operands = match spec.exprs[expr] {
            Expr::Binary(BinaryOp::BitXor, a, b) => vec![(a, syndromes), (b, syndromes)],
            Expr::Binary(BinaryOp::BitAnd, a, b) => vec![(a, masked(value(b)?)), (b, masked(value(a)?))],
            Expr::Binary(BinaryOp::BitOr, a, b) => vec![(a, masked(!value(b)?)), (b, masked(!value(a)?))],
            Expr::Binary(BinaryOp::Shl, a, by) => vec![(a, shifted(value(by)?))],
            Expr::Binary(BinaryOp::Shr, a, by) => vec![(a, shifted(-value(by)?))],
            Expr::If(condition, a, b) => vec![(if value(condition)? == 1 { a } else { b }, syndromes)],
            Expr::Bounded { index, .. } => vec![(index, syndromes)],
            Expr::Var(var) => {
                let named = eval.model().analysis.clauses(spec).definitions[var];
                Vec::from_iter(named.filter(|&named| eval.can_evaluate(named, env)).map(|named| (named, syndromes)))
            }
            Expr::Load(ref place) if !is_heap_table(spec, place.field) => {
                return Ok(Cell::locate(eval, place, env)?.map(|cell| self.load(&cell, &syndromes, is_summed)));
            }
            Expr::Crc(crc, register, ref message) => {
                return Ok(self.crc(crc, message, &syndromes, env)?.map(|before| self.seed(register, before)));
            }
            Expr::Fold(ref fold) => return self.pieces(fold, syndromes),
            _ => Vec::new(),
        };
        self.pending.extend(operands.into_iter().map(|(operand, syndromes)| (operand, syndromes, is_summed)));
        Ok(Some(()))
    }

    fn load(&mut self, cell: &Cell, of_value: &Syndromes, is_summed: bool) {
        for (index, (address, bit)) in cell.bits().enumerate() {
            let mut syndromes = [0; 8];
            // A sign changes all the bits above it too.
            syndromes[bit] = sum_over(of_value, cell.wrap(1 << index) as u64);
            self.terms.extend((syndromes[bit] != 0).then_some(Term {
                address,
                field: cell.field,
                syndromes,
                is_summed,
            }));
        }
    }

    /// A CRC over a stream takes one piece in each step of a fold. Any other fold counts as given.
    fn pieces(&mut self, fold: &Fold, mut syndromes: Syndromes) -> Result<Option<()>, Error> {
        let Some((crc, message)) = running_crc(self.eval.spec(), fold) else { return Ok(Some(())) };
        let (mut steps, mut running) = (Vec::new(), self.eval.values(&fold.init, self.env)?);
        for index in 0..self.eval.value(fold.count, self.env)?.unwrap_or(0) {
            let (Some(values), true) = (running, steps.len() < MOST_STEPS) else { return Ok(None) };
            let mut env = self.env.clone();
            env.set(fold.index, Some(index));
            fold.acc.iter().zip(values).for_each(|(&var, value)| env.set(var, Some(value)));
            running = self.eval.values(&fold.body, &env)?;
            steps.push(env);
        }
        for env in steps.iter().rev() {
            let Some(before) = self.crc(crc, message, &syndromes, env)? else { return Ok(None) };
            syndromes = before;
        }
        self.seed(fold.init[fold.pick], syndromes);
        Ok(Some(()))
    }

    fn seed(&mut self, first: ExprId, syndromes: Syndromes) {
        if !matches!(self.eval.spec().exprs[first], Expr::Int(_) | Expr::Crc(..)) {
            self.seeds.extend(syndromes);
        }
        self.pending.push((first, syndromes, true));
    }

    /// Gives the syndromes of the register before the message.
    fn crc(&mut self, crc: Crc, message: &Message, after: &Syndromes, env: &Env) -> Result<Option<Syndromes>, Error> {
        let (extent, len) = match *message {
            Message::Bytes(Bytes::Stored(stored)) => {
                let Some(extent) = self.eval.extent(stored, env)? else { return Ok(None) };
                (Some((stored.field, extent.start)), (extent.end - extent.start) as usize)
            }
            Message::Bytes(Bytes::Literal(ref bytes)) => (None, bytes.len()),
            Message::Number(_, len) => (None, len.into()),
        };
        self.bytes += len;
        if self.bytes > MOST_BYTES {
            return Ok(None);
        }
        let (before, bytes) = unwind(crc, after, len);
        if let Message::Number(number, _) = *message {
            let of_number = std::array::from_fn(|bit| bytes.get(bit / 8).map_or(0, |byte| byte[bit % 8]));
            self.pending.push((number, of_number, true));
        }
        if let Some((field, start)) = extent {
            let term = |(address, syndromes)| Term { address, field, syndromes, is_summed: true };
            self.terms.extend((start..).zip(bytes).map(term));
        }
        Ok(Some(before))
    }
}

/// Runs a register's syndromes backwards over `len` bytes. Gives those of the first register, and of each byte.
fn unwind(crc: Crc, after: &Syndromes, len: usize) -> (Syndromes, Vec<[u64; 8]>) {
    // High bits first is the mirror image of low bits first.
    let (width, taps, is_mirrored) = crc.parameters();
    let (width, taps) = (width as usize, taps.into());
    let turned = |bit: usize, width: usize| if is_mirrored { width - 1 - bit } else { bit };
    // A step moves each bit of the register down by one, and adds the lowest to the taps.
    let mut line = vec![0; 8 * len];
    line.extend((0..width).map(|bit| after[turned(bit, width)]));
    for step in (0..8 * len).rev() {
        line[step] = sum_over(&line[step + 1..], taps);
    }
    let before = std::array::from_fn(|bit| if bit < width { line[turned(bit, width)] } else { 0 });
    (before, (0..len).map(|byte| std::array::from_fn(|bit| line[8 * byte + turned(bit, 8)])).collect())
}

fn sum_over(syndromes: &[u64], mut bits: u64) -> u64 {
    let mut sum = 0;
    while bits != 0 {
        sum ^= syndromes[bits.trailing_zeros() as usize];
        bits &= bits - 1;
    }
    sum
}
