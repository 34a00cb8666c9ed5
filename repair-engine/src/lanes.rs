//! A batch of rows, and masks that pick some of them.

use std::array::from_fn;

/// Rows in a batch: enough to hide dispatch, few enough for a block's columns to stay in the first cache.
pub const LANES: usize = 256;

macro_rules! dispatched {
    ($(#[$doc:meta])* pub fn $($item:tt)*) => {
        $(#[$doc])*
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw+bmi2+popcnt", "x86_64+avx2+bmi2+popcnt"))]
        pub fn $($item)*
    };
}
pub(crate) use dispatched;

/// A set of rows of one batch.
pub type Picks = [u64; LANES / 64];

/// The rows that a mask holds.
#[inline]
pub fn pick(mask: &[i64; LANES], rows: usize) -> Picks {
    let all = pick_all(rows);
    from_fn(|word| mask[word] as u64 & all[word])
}

/// The picked rows that pass a test.
#[inline(always)]
pub fn keep(picks: &Picks, mut passes: impl FnMut(usize) -> bool) -> Picks {
    let mut kept = [0; LANES / 64];
    for (word, kept) in kept.iter_mut().enumerate() {
        for bit in ones(picks[word]) {
            *kept |= u64::from(passes(64 * word + bit)) << bit;
        }
    }
    kept
}

#[inline(always)]
pub fn for_each_pick(picks: &Picks, visit: impl FnMut(usize)) {
    picked(picks).for_each(visit);
}

#[inline(always)]
pub fn picked(picks: &Picks) -> impl Iterator<Item = usize> {
    picks.iter().enumerate().flat_map(|(index, &word)| ones(word).map(move |bit| index * 64 + bit))
}

pub fn count(picks: &Picks) -> usize {
    picks.iter().map(|word| word.count_ones() as usize).sum()
}

#[inline]
pub fn pick_all(rows: usize) -> Picks {
    from_fn(|word| low_bits(rows.saturating_sub(word * 64)))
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
    /// `out[i] = from[rows[i]]`, where `rows` never goes down. It may write past the last.
    pub fn gather(out: &mut [i64], from: &[i64; LANES], rows: &[u8]) {
        for (out, rows) in out.chunks_mut(32).zip(rows.chunks(32)) {
            if let (Some(out), true) = (out.first_chunk_mut::<32>(), rows.first() == rows.last()) {
                *out = [from[usize::from(rows[0])]; 32];
                continue;
            }
            let straight = from_fn::<u8, 32, _>(|index| rows[0].wrapping_add(index as u8));
            if let (Some(out), Some(from)) = (out.first_chunk_mut::<32>(), from[rows[0].into()..].first_chunk())
                && rows == straight
            {
                *out = *from;
                continue;
            }
            for (out, &row) in out.iter_mut().zip(rows) {
                *out = from[usize::from(row)];
            }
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
    /// Whether each value is `1 << shift` more than the one before.
    pub fn is_run(values: &[i64], shift: u32) -> bool {
        let [first, .., last] = *values else { return false };
        let off = |(index, &value): (usize, &i64)| value ^ first.wrapping_add((index as i64).wrapping_shl(shift));
        last.checked_sub(first) == Some((values.len() as i64 - 1).wrapping_shl(shift))
            && values.iter().enumerate().map(off).fold(0, |any, off| any | off) == 0
    }
}

dispatched! {
    pub fn count_ones(words: &[u64]) -> usize {
        words.iter().map(|word| word.count_ones() as usize).sum()
    }
}
