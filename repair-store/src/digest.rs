//! A sum over bytes that a write can keep up to date.

/// A sum that is linear in the bytes: those of the parts add up to that of the whole, wrapping, and zeros count
/// for nothing. It shows accidental changes, not forged ones.
pub fn digest(address: u64, bytes: &[u8]) -> u128 {
    // The product is kept whole, or changes to the high bits of two words could cancel.
    let weigh = |word: u64, index: u64| {
        let mixed = index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        u128::from(word) * u128::from((mixed ^ mixed >> 29) | 1)
    };
    let (head, rest) = bytes.split_at((address.wrapping_neg() as usize % 8).min(bytes.len()));
    let (words, tail) = rest.as_chunks();
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let first = address.div_ceil(8);
    let ends = weigh(number(head) << (address % 8 * 8), address / 8)
        .wrapping_add(weigh(number(tail), first + words.len() as u64));
    words.iter().zip(first..).fold(ends, |sum, (word, index)| sum.wrapping_add(weigh(u64::from_le_bytes(*word), index)))
}
