//! Searches that try every index, and streams that are unpacked whole, by another library than the engine's.

use std::cell::RefCell;

use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::{
    TINFL_FLAG_PARSE_ZLIB_HEADER, TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF,
};
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};
use spec_lang::typed::{Codec, Crc, StreamFact};

use super::crc::crc;

thread_local! {
    /// The bytes of each list, joined.
    static LISTS: RefCell<Vec<Vec<u8>>> = RefCell::new(vec![Vec::new()]);
}

pub fn joined(list: &[u8]) -> Vec<u8> {
    LISTS.with_borrow(|lists| lists[u64::from_le_bytes(list.try_into().unwrap()) as usize].clone())
}

pub fn append(list: &[u8], bytes: &[u8]) -> i64 {
    let longer = [&joined(list), bytes].concat();
    LISTS.with_borrow_mut(|lists| {
        lists.push(longer);
        lists.len() as i64 - 1
    })
}

pub fn find(bytes: &[u8], needle: &[u8], last: bool) -> Option<i64> {
    let mut matches = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(needle));
    if last { matches.next_back() } else { matches.next() }.map(|at| at as i64)
}

pub fn unpack(bytes: &[u8], codec: Codec, fact: StreamFact) -> Option<i64> {
    let header = if codec == Codec::Zlib { TINFL_FLAG_PARSE_ZLIB_HEADER } else { 0 };
    let (mut out, flags) = (vec![0; 1032 * bytes.len() + 1], header | TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF);
    let (status, used, len) = decompress(&mut DecompressorOxide::new(), bytes, &mut out, 0, flags);
    match fact {
        StreamFact::IsCut => Some((status == TINFLStatus::FailedCannotMakeProgress).into()),
        _ if status != TINFLStatus::Done => None,
        StreamFact::Used => Some(used as i64),
        StreamFact::Len => Some(len as i64),
        StreamFact::Crc32 => Some(crc(Crc::Ieee, 0xFFFF_FFFF, &out[..len]) ^ 0xFFFF_FFFF),
    }
}
