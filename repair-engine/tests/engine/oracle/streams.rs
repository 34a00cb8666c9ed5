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

/// `runs` are numbers: a size, a count, a size, and so on.
pub fn unpack(bytes: &[u8], codec: Codec, fact: StreamFact, runs: &[Vec<u8>]) -> Option<i64> {
    let (status, used, out) = match codec {
        Codec::Plain => (TINFLStatus::Done, bytes.len(), bytes.to_vec()),
        Codec::Deflate | Codec::Zlib => inflate(bytes, codec),
        Codec::Bzip2 => bunzip2(bytes),
    };
    let is_cut = status == TINFLStatus::FailedCannotMakeProgress;
    match fact {
        StreamFact::IsCut => Some(is_cut.into()),
        StreamFact::Readable if is_cut => Some(out.len() as i64),
        _ if status != TINFLStatus::Done => None,
        StreamFact::Used => Some(used as i64),
        StreamFact::Len | StreamFact::Readable => Some(out.len() as i64),
        StreamFact::Crc32 => Some(crc(Crc::Ieee, 0xFFFF_FFFF, &out) ^ 0xFFFF_FFFF),
        StreamFact::MaxTag => {
            let numbers = Vec::from_iter(runs.iter().map(|it| i64::from_le_bytes(it[..].try_into().unwrap())));
            let (mut rest, mut greatest) = (&out[..], 0);
            for run in numbers.chunks(2).filter(|run| run[0] > 0) {
                for _ in 0..run[1] {
                    greatest = greatest.max(rest.split_off(..run[0] as usize)?[0]);
                }
            }
            Some(greatest.into())
        }
    }
}

fn inflate(bytes: &[u8], codec: Codec) -> (TINFLStatus, usize, Vec<u8>) {
    let header = if codec == Codec::Zlib { TINFL_FLAG_PARSE_ZLIB_HEADER } else { 0 };
    let (mut out, flags) = (vec![0; 1032 * bytes.len() + 1], header | TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF);
    let (mut status, used, len) = decompress(&mut DecompressorOxide::new(), bytes, &mut out, 0, flags);
    out.truncate(len);
    if codec == Codec::Zlib && status == TINFLStatus::Done {
        // Once more, remembering only as much as the header says.
        let (mut state, mut ring, mut rest) = (DecompressorOxide::new(), vec![0; 256 << (bytes[0] >> 4)], bytes);
        status = TINFLStatus::HasMoreOutput;
        while status == TINFLStatus::HasMoreOutput {
            let (next, read, _) = decompress(&mut state, rest, &mut ring, 0, header);
            (status, rest) = (next, &rest[read..]);
        }
    }
    (status, used, out)
}

/// No other library tells where a stream ends, so this is the engine's own, fed one byte at a time.
fn bunzip2(bytes: &[u8]) -> (TINFLStatus, usize, Vec<u8>) {
    let (mut state, mut out) = (bzip2::Decompress::new(true), Vec::with_capacity(1 << 24));
    for (at, byte) in bytes.iter().enumerate() {
        match state.decompress_vec(&[*byte], &mut out) {
            Ok(bzip2::Status::StreamEnd) => return (TINFLStatus::Done, at + 1, out),
            Ok(_) => {}
            Err(_) => return (TINFLStatus::Failed, at, out),
        }
    }
    (TINFLStatus::FailedCannotMakeProgress, bytes.len(), out)
}
