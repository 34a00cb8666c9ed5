//! The inner loops, compiled for each level of vector instructions and chosen at run time.

use super::program::{Action, Kernel, Op, Reg, Step};

/// Rows in a batch: enough to hide dispatch, few enough for a block's columns to stay in the first cache.
pub const LANES: usize = 256;

/// One value for each row of a batch. Values past the batch's length are junk.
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

macro_rules! dispatched {
    ($(#[$doc:meta])* pub fn $($item:tt)*) => {
        $(#[$doc])*
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw+bmi2+popcnt", "x86_64+avx2+bmi2+popcnt"))]
        pub fn $($item)*
    };
}
pub(super) use dispatched;

/// Whole vectors only, so that no loop has a scalar tail.
#[inline(always)]
fn each(out: &mut [i64; LANES], rows: usize, value: impl Fn(usize) -> i64) {
    for (index, out) in out[..rows.next_multiple_of(8).min(LANES)].iter_mut().enumerate() {
        *out = value(index);
    }
}

#[inline(always)]
fn within(out: &mut [i64; LANES], rows: usize, test: (i64, i64, bool), x: &[i64; LANES], of: impl Fn(i64) -> i64) {
    // What lies outside a range is a range too, one that wraps around.
    let (low, high) = match test {
        (low, high, true) => (low, high),
        (low, high, false) => (high.wrapping_add(1), low.wrapping_sub(1)),
    };
    each(out, rows, |i| i64::from(of(x[i]).wrapping_sub(low) as u64 <= high.wrapping_sub(low) as u64));
}

#[inline(always)]
fn binary(op: Op, out: &mut [i64; LANES], rows: usize, a: &[i64; LANES], b: impl Fn(usize) -> i64) {
    macro_rules! loops {
        ($($op:ident)*) => {
            match op { $(Op::$op => each(out, rows, |i| Op::$op.apply(a[i], b(i))),)* }
        };
    }
    loops!(Add Sub Mul Div Rem And Or Xor Shl Shr Sar Eq Lt Min Max AddFits SubFits MulFits);
}

dispatched! {
    /// Runs the leading steps that are pure, and returns how many there were.
    pub fn compute(steps: &[Step], columns: &mut [Column], rows: usize) -> usize {
        for (done, step) in steps.iter().enumerate() {
            let Action::Compute(kernel) = &step.action else { return done };
            let (sources, out) = Sources::split(columns, step.output);
            let input = |index: usize| sources.get(step.inputs[index]);
            match *kernel {
                Kernel::Fill(value) => each(out, rows, |_| value),
                Kernel::Lane => each(out, rows, |i| i as i64),
                Kernel::Binary(op) => {
                    let b = input(1);
                    binary(op, out, rows, input(0), |i| b[i]);
                }
                Kernel::With(op, b) => binary(op, out, rows, input(0), |_| b),
                Kernel::Affine { mul: 1, add } => binary(Op::Add, out, rows, input(0), |_| add),
                Kernel::Affine { mul, add } => {
                    let x = input(0);
                    each(out, rows, |i| x[i].wrapping_mul(mul).wrapping_add(add));
                }
                Kernel::Extract { shift, mask } => {
                    let x = input(0);
                    each(out, rows, |i| (x[i] as u64).wrapping_shr(shift) as i64 & mask);
                }
                Kernel::Within { low, high, inside } => within(out, rows, (low, high, inside), input(0), |x| x),
                Kernel::FieldWithin { shift, mask, low, high, inside } => {
                    within(out, rows, (low, high, inside), input(0), |x| (x as u64).wrapping_shr(shift) as i64 & mask);
                }
                Kernel::InSet { shift, set } => {
                    let x = input(0);
                    // Vector shifts give 0 for counts past 63, so three of the four terms vanish by themselves.
                    let term = |word: usize, byte: u64| {
                        let count = byte.wrapping_sub(64 * word as u64);
                        if count < 64 { set[word] >> count } else { 0 }
                    };
                    each(out, rows, |i| {
                        let byte = (x[i] as u64).wrapping_shr(shift) & 255;
                        (term(0, byte) | term(1, byte) | term(2, byte) | term(3, byte)) as i64 & 1
                    });
                }
                Kernel::Select => {
                    let (mask, a, b) = (input(0), input(1), input(2));
                    each(out, rows, |i| b[i] ^ ((a[i] ^ b[i]) & mask[i].wrapping_neg()));
                }
                Kernel::SwapBytes => {
                    let x = input(0);
                    each(out, rows, |i| x[i].swap_bytes());
                }
                Kernel::Table(ref table) => {
                    for (out, &x) in out.iter_mut().zip(&input(0)[..rows]) {
                        *out = table.get(x as usize).map_or(0, |&byte| byte.into());
                    }
                }
            }
        }
        steps.len()
    }
}

/// A set of rows of one batch.
pub type Picks = [u64; LANES / 64];

dispatched! {
    /// The rows whose mask is 1.
    pub fn pick(mask: &[i64; LANES], rows: usize) -> Picks {
        let mut picks = [0; LANES / 64];
        if rows == 1 {
            picks[0] = mask[0] as u64 & 1;
            return picks;
        }
        for (index, (word, mask)) in picks.iter_mut().zip(mask.as_chunks::<64>().0).enumerate() {
            let Some(left @ 1..) = rows.checked_sub(index * 64) else { break };
            let bits = mask.iter().enumerate().fold(0, |bits, (bit, &mask)| bits | (mask as u64 & 1) << bit);
            *word = bits & low_bits(left);
        }
        picks
    }
}

pub fn count(picks: &Picks) -> usize {
    picks.iter().map(|word| word.count_ones() as usize).sum()
}

pub fn pick_all(rows: usize) -> Picks {
    std::array::from_fn(|word| low_bits(rows.saturating_sub(word * 64)))
}

/// A word with the lowest `count` bits set.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The positions of the set bits, in ascending order.
#[inline(always)]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

dispatched! {
    /// Lists the picked rows, and returns how many there are.
    pub fn list(picks: &Picks, rows: &mut [u8; LANES]) -> usize {
        let mut count = 0;
        for (index, &word) in picks.iter().enumerate() {
            for bit in ones(word) {
                rows[count % LANES] = (index * 64 + bit) as u8;
                count += 1;
            }
        }
        count
    }
}

dispatched! {
    /// `out[i] = from[rows[i]]`, where `rows` never goes down.
    pub fn gather(out: &mut [i64], from: &[i64; LANES], rows: &[u8]) {
        if rows.first() == rows.last() {
            return out[..rows.len()].fill(from[usize::from(rows[0])]);
        }
        for (out, &row) in out.iter_mut().zip(rows) {
            *out = from[usize::from(row)];
        }
    }
}

dispatched! {
    /// Fills `out` with consecutive numbers.
    pub fn count_from(out: &mut [i64], first: i64) {
        for (index, out) in out.iter_mut().enumerate() {
            *out = first.wrapping_add(index as i64);
        }
    }
}

dispatched! {
    /// Whether each value is one more than the one before.
    pub fn is_run(values: &[i64]) -> bool {
        let [first, .., last] = *values else { return false };
        let off = |(index, &value): (usize, &i64)| value ^ first.wrapping_add(index as i64);
        last.checked_sub(first) == Some(values.len() as i64 - 1)
            && values.iter().enumerate().map(off).fold(0, |any, off| any | off) == 0
    }
}

dispatched! {
    /// One value, 0 or 1, for each bit.
    pub fn spread(out: &mut [i64; LANES], picks: &Picks) {
        for (out, &word) in out.as_chunks_mut::<64>().0.iter_mut().zip(picks) {
            *out = std::array::from_fn(|bit| (word >> bit) as i64 & 1);
        }
    }
}
