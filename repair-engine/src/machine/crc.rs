//! Cyclic redundancy checks, for a batch of rows.

use crc_fast::{CrcAlgorithm, Digest};
use repair_store::ReadError;
use spec_lang::typed::Crc;

use super::reader::Reader;
use crate::lanes::{LANES, Picks, for_each_pick};
use crate::program::Feed;

/// The bytes of each picked row.
pub struct Messages<'m, 'a> {
    pub feed: &'m Feed,
    pub picks: &'m Picks,
    pub inputs: &'m [&'m [i64; LANES]],
    pub reader: &'m mut Reader<'a>,
}

impl Messages<'_, '_> {
    /// Takes each row's register over its bytes.
    pub fn digest(self, crc: Crc, registers: &mut [i64; LANES]) -> Result<(), ReadError> {
        #[cfg(target_arch = "x86_64")]
        if crc == Crc::Castagnoli && is_x86_feature_detected!("sse4.2") {
            #[allow(unsafe_code)]
            // SAFETY: the processor has the one feature that the function needs.
            return unsafe { self.digest_by_instruction(registers) };
        }
        self.digest_with(registers, |register, bytes| update(crc, register, bytes))
    }

    /// The library takes longer to get ready than a short piece takes.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "sse4.2")]
    fn digest_by_instruction(self, registers: &mut [i64; LANES]) -> Result<(), ReadError> {
        use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u16, _mm_crc32_u32, _mm_crc32_u64};
        const LONG: usize = 512;
        self.digest_with(registers, |register, bytes| {
            if bytes.len() >= LONG {
                return update(Crc::Castagnoli, register, bytes);
            }
            let (words, mut rest) = bytes.as_chunks();
            let mut register =
                words.iter().fold(register.into(), |it, word| _mm_crc32_u64(it, u64::from_le_bytes(*word))) as u32;
            if let Some((half, after)) = rest.split_first_chunk() {
                (register, rest) = (_mm_crc32_u32(register, u32::from_le_bytes(*half)), after);
            }
            if let Some((quarter, after)) = rest.split_first_chunk() {
                (register, rest) = (_mm_crc32_u16(register, u16::from_le_bytes(*quarter)), after);
            }
            rest.first().map_or(register, |&byte| _mm_crc32_u8(register, byte))
        })
    }

    #[inline(always)]
    fn digest_with(self, registers: &mut [i64; LANES], update: impl Fn(u32, &[u8]) -> u32) -> Result<(), ReadError> {
        let mut take = |row: usize, bytes: &[u8]| registers[row] = update(registers[row] as u32, bytes).into();
        match self.feed {
            Feed::Stored => {
                self.reader
                    .strings(self.picks, self.inputs[0], self.inputs[1], |row, bytes, len| take(row, &bytes[..len]))?;
            }
            Feed::Number(len) => {
                let (numbers, len) = (self.inputs[0], usize::from(*len).min(8));
                for_each_pick(self.picks, |row| take(row, &numbers[row].to_le_bytes()[..len]));
            }
            Feed::Literal(bytes) => for_each_pick(self.picks, |row| take(row, bytes)),
        }
        Ok(())
    }
}

#[inline(never)]
pub fn update(crc: Crc, register: u32, bytes: &[u8]) -> u32 {
    let algorithm = match crc {
        Crc::Castagnoli => CrcAlgorithm::Crc32Iscsi,
        Crc::Ieee => CrcAlgorithm::Crc32IsoHdlc,
        Crc::IeeeMsb => CrcAlgorithm::Crc32Mpeg2,
        Crc::Arc => CrcAlgorithm::Crc16Arc,
    };
    let mut digest = Digest::new_with_init_state(algorithm, register.into());
    digest.update(bytes);
    digest.get_state() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_keeps_the_bare_register() {
        let bytes: Vec<u8> = (0..700_u32).map(|index| (index * index + 7) as u8).collect();
        let low_first = |polynomial: u32, it: u32, byte: u8| {
            (0..8).fold(it ^ u32::from(byte), |it, _| it >> 1 ^ ((it & 1) * polynomial))
        };
        let step = |crc, it: u32, byte: u8| match crc {
            Crc::Castagnoli => low_first(0x82F6_3B78, it, byte),
            Crc::Ieee => low_first(0xEDB8_8320, it, byte),
            Crc::Arc => low_first(0xA001, it, byte),
            Crc::IeeeMsb => (0..8).fold(it ^ u32::from(byte) << 24, |it, _| it << 1 ^ ((it >> 31) * 0x04C1_1DB7)),
        };
        for crc in [Crc::Castagnoli, Crc::Ieee, Crc::IeeeMsb, Crc::Arc] {
            let first = 0x9234_5679 >> (32 - crc.parameters().0);
            for message in (0..bytes.len()).map(|len| &bytes[..len]) {
                let expected = message.iter().fold(first, |it, &byte| step(crc, it, byte));
                assert_eq!(update(crc, first, message), expected, "{crc:?} of {} bytes", message.len());
            }
        }
    }
}
