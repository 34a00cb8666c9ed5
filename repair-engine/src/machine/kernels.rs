//! The inner loops, compiled for each level of vector instructions and chosen at run time.

use std::array::from_fn;
use std::hint::{black_box, select_unpredictable};

use crate::lanes::{LANES, Picks, count_from, dispatched, is_run, ones};
use crate::program::{Action, Combine, Kernel, Op, Reg, Step};

/// One value for each row of a batch, or a mask: one bit for each, in its first words. Whatever lies past
/// the batch's length is junk.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Column {
    pub values: [i64; LANES],
    /// Keeps the same row of different columns out of the same cache set.
    stagger: [i64; 8],
}

impl Column {
    pub const ZERO: Self = Self { values: [0; LANES], stagger: [0; 8] };
}

/// A block's columns, less the one being written.
pub struct Sources<'a> {
    before: &'a [Column],
    after: &'a [Column],
}

impl<'a> Sources<'a> {
    #[inline(always)]
    pub fn split(columns: &'a mut [Column], output: Reg) -> (Self, &'a mut [i64; LANES]) {
        let (before, rest) = columns.split_at_mut(output as usize);
        let (output, after) = rest.split_at_mut(1);
        (Self { before, after }, &mut output[0].values)
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg) -> &'a [i64; LANES] {
        let reg = reg as usize;
        &self.before.get(reg).unwrap_or_else(|| &self.after[reg - self.before.len() - 1]).values
    }
}

type Values = [i64; LANES];

/// A vector at a time, with no scalar tail. An operator with one input passes it twice.
#[inline(always)]
fn each(out: &mut Values, rows: usize, a: &Values, b: &Values, value: impl Fn(i64, i64) -> i64) {
    let vectors = out.as_chunks_mut::<8>().0.iter_mut().zip(a.as_chunks::<8>().0).zip(b.as_chunks::<8>().0);
    for ((out, a), b) in vectors.take(rows.div_ceil(8)) {
        *out = from_fn(|lane| value(a[lane], b[lane]));
        // Keeps the compiler from vectorising across vectors, with gathers.
        black_box(());
    }
}

/// Makes a mask.
#[inline(always)]
fn test(out: &mut Values, rows: usize, a: &Values, b: &Values, holds: impl Fn(i64, i64) -> bool) {
    if rows == 1 {
        out[0] = holds(a[0], b[0]).into();
        return;
    }
    if rows <= 8 {
        out[0] = (0..8).fold(0, |word, lane| word | if holds(a[lane], b[lane]) { BITS[lane] } else { 0 });
        return;
    }
    let words = out.iter_mut().zip(a.as_chunks::<64>().0).zip(b.as_chunks::<64>().0);
    for ((word, a), b) in words.take(rows.div_ceil(64)) {
        *word = a.iter().zip(b).zip(&BITS).fold(0, |word, ((&a, &b), &bit)| word | if holds(a, b) { bit } else { 0 });
    }
}

static BITS: [i64; 64] = {
    let (mut bits, mut index) = ([0; 64], 0);
    while index < 64 {
        bits[index] = 1 << index;
        index += 1;
    }
    bits
};

#[inline(always)]
fn select(out: &mut Values, rows: usize, mask: &Values, a: &Values, b: &Values) {
    let words = out.as_chunks_mut::<64>().0.iter_mut().zip(a.as_chunks::<64>().0).zip(b.as_chunks::<64>().0);
    for (((out, a), b), &word) in words.zip(mask).take(rows / 64) {
        for lane in 0..64 {
            out[lane] = select_unpredictable(word & BITS[lane] != 0, a[lane], b[lane]);
        }
        black_box(());
    }
    let vectors = out.as_chunks_mut::<8>().0.iter_mut().zip(a.as_chunks::<8>().0).zip(b.as_chunks::<8>().0);
    for (index, ((out, a), b)) in vectors.enumerate().take(rows.div_ceil(8)).skip(rows / 64 * 8) {
        let bits = mask[index / 8] >> (index % 8 * 8);
        *out = from_fn(|lane| select_unpredictable(bits & 1 << lane != 0, a[lane], b[lane]));
        black_box(());
    }
}

#[inline(always)]
fn within(out: &mut Values, rows: usize, range: (i64, i64, bool), x: &Values, of: impl Fn(i64) -> i64) {
    // What lies outside a range is a range too, one that wraps around.
    let (low, high) = match range {
        (low, high, true) => (low, high),
        (low, high, false) => (high.wrapping_add(1), low.wrapping_sub(1)),
    };
    test(out, rows, x, x, |x, _| of(x).wrapping_sub(low) as u64 <= high.wrapping_sub(low) as u64);
}

/// `right` gives the right operand from the value in `b`.
#[inline(always)]
fn binary(op: Op, out: &mut Values, rows: usize, a: &Values, b: &Values, right: impl Fn(i64) -> i64) {
    macro_rules! loops {
        ($($op:ident)*; $($test:ident)*) => {
            match op {
                $(Op::$op => each(out, rows, a, b, |a, b| Op::$op.apply(a, right(b))),)*
                $(Op::$test => test(out, rows, a, b, |a, b| Op::$test.apply(a, right(b)) != 0),)*
            }
        };
    }
    loops!(Add Sub Mul Div Rem And Or Xor Shl Shr Sar Min Max; Eq Lt AddFits SubFits MulFits);
}

static ZEROS: Values = [0; LANES];
static ONES: Values = [1; LANES];

#[inline(always)]
fn logic(out: &mut Values, a: &Values, b: &Values, word: impl Fn(i64, i64) -> i64) {
    for index in 0..LANES / 64 {
        out[index] = word(a[index], b[index]);
    }
}

dispatched! {
    /// Runs the leading steps that are pure, and returns how many there were.
    pub fn compute(steps: &[Step], columns: &mut [Column], rows: usize) -> usize {
        for (done, step) in steps.iter().enumerate() {
            let Action::Compute(kernel) = &step.action else { return done };
            let (sources, out) = Sources::split(columns, step.output);
            let input = |index: usize| sources.get(step.inputs[index]);
            let x = step.inputs.first().map_or(&ZEROS, |&reg| sources.get(reg));
            match *kernel {
                Kernel::Fill(value) => each(out, rows, x, x, |_, _| value),
                Kernel::NoRows => logic(out, x, x, |_, _| 0),
                Kernel::Lane => count_from(&mut out[..rows], 0),
                Kernel::Binary(op) => binary(op, out, rows, x, input(1), |b| b),
                Kernel::With(op, b) => binary(op, out, rows, x, x, |_| b),
                Kernel::Affine { mul: 1, add } => each(out, rows, x, x, |x, _| x.wrapping_add(add)),
                Kernel::Affine { mul, add } => each(out, rows, x, x, |x, _| x.wrapping_mul(mul).wrapping_add(add)),
                Kernel::Extract { shift, mask } => each(out, rows, x, x, |x, _| Op::Shr.apply(x, shift.into()) & mask),
                Kernel::Divide { reciprocal, shift } => {
                    for (out, &x) in out.iter_mut().zip(&x[..rows]) {
                        let high = (u128::from(x.unsigned_abs()) * u128::from(reciprocal)) >> 64;
                        *out = (high as u64 >> shift) as i64 * x.signum();
                    }
                }
                Kernel::Within { low, high, inside } => within(out, rows, (low, high, inside), x, |x| x),
                Kernel::FieldWithin { shift, mask, low, high, inside } => {
                    within(out, rows, (low, high, inside), x, |x| Op::Shr.apply(x, shift.into()) & mask);
                }
                Kernel::InSet { shift, set } => test(out, rows, x, x, |x, _| {
                    // The word is picked with masks, because a look-up would become a gather.
                    let byte = (x as u64).wrapping_shr(shift);
                    let pick = |bit: u32, a: u64, b: u64| a ^ ((a ^ b) & (byte >> bit & 1).wrapping_neg());
                    pick(7, pick(6, set[0], set[1]), pick(6, set[2], set[3])) >> (byte & 63) & 1 != 0
                }),
                Kernel::Select => select(out, rows, x, input(1), input(2)),
                Kernel::Spread => select(out, rows, x, &ONES, &ZEROS),
                Kernel::Pack => test(out, rows, x, x, |x, _| x & 1 != 0),
                Kernel::Both => logic(out, x, input(1), |a, b| a & b),
                Kernel::Either => logic(out, x, input(1), |a, b| a | b),
                Kernel::Not => logic(out, x, x, |a, _| !a),
                Kernel::SwapBytes => each(out, rows, x, x, |x, _| x.swap_bytes()),
                Kernel::Table(ref table) => {
                    for (out, &x) in out.iter_mut().zip(&x[..rows]) {
                        *out = table.get(x as usize).map_or(0, |&byte| byte.into());
                    }
                }
            }
        }
        steps.len()
    }
}

dispatched! {
    /// Joins the picked values to the totals that `lanes` gives, which never go down; without them, to the first.
    pub fn accumulate(combine: Combine, picks: &Picks, values: &[i64], lanes: Option<&Values>, totals: &mut Values) {
        let lane = |row: usize| lanes.map_or(0, |lanes| lanes[row % LANES] as usize % LANES);
        if combine == Combine::With(Op::Add) && lane(0) == lane(values.len() - 1) {
            let part = |(values, &word): (&[i64], &u64)| {
                let picked = values.iter().zip(&BITS).map(|(&value, &bit)| if word as i64 & bit != 0 { value } else { 0 });
                picked.fold(0, i64::wrapping_add)
            };
            totals[lane(0)] = values.chunks(64).zip(picks).map(part).fold(totals[lane(0)], i64::wrapping_add);
            return;
        }
        for (word, &picked) in picks.iter().enumerate() {
            // A turn of a fold mostly has every row in its own place.
            let rows = 64 * word..64 * word + 64;
            if (combine, picked) == (Combine::Replace, u64::MAX) && lanes.is_some_and(|it| is_run(&it[rows.clone()], 0)) {
                totals[lane(rows.start)..][..64].copy_from_slice(&values[rows]);
                continue;
            }
            for row in ones(picked).map(|bit| 64 * word + bit) {
                let total = &mut totals[lane(row)];
                *total = match combine {
                    Combine::Replace => values[row],
                    Combine::With(Op::Add) => total.wrapping_add(values[row]),
                    Combine::With(op) => op.apply(*total, values[row]),
                };
            }
        }
    }
}
