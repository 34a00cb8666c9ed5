//! CRCs by long division, a bit at a time.

use spec_lang::typed::Crc;

pub fn crc(kind: Crc, register: i64, bytes: &[u8]) -> i64 {
    let (width, polynomial, low_first) = match kind {
        Crc::Castagnoli => (32, 0x1EDC_6F41, true),
        Crc::Ieee => (32, 0x04C1_1DB7, true),
        Crc::IeeeMsb => (32, 0x04C1_1DB7, false),
        Crc::Arc => (16, 0x8005, true),
    };
    let mask = (1 << width) - 1;
    let oriented = |bits: u64| if low_first { bits.reverse_bits() >> (64 - width) } else { bits };
    let mut remainder = oriented(register as u64 & mask);
    for &byte in bytes {
        for position in 0..8 {
            let bit = u64::from(byte >> if low_first { position } else { 7 - position }) & 1;
            remainder = (remainder << 1 & mask) ^ ((remainder >> (width - 1) ^ bit) * polynomial);
        }
    }
    oriented(remainder) as i64
}
