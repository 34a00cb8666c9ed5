//! Recognising an image by the bytes that a fix leaves alone, which are the same before, during and after it.

use std::ops::Range;

use crc_fast::{CrcAlgorithm::Crc32IsoHdlc, Digest};

use crate::ranges::{align, chunks, is_zero, offsets, within};
use crate::{Error, Image, Memory};

const BLOCK: u64 = 4096;
/// An image with no more data than this is read whole. Beyond it, that would take longer than the fix.
const WHOLE_LIMIT: u64 = 128 << 20;
/// A sample takes both ends, where formats keep what changes on every use, and blocks spread between.
const HEAD: u64 = 4 << 20;
const TAIL: u64 = 128 << 10;
const SPREAD: u64 = 64;

/// Which bytes a fingerprint covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coverage {
    Whole,
    Sample,
}

impl Coverage {
    pub fn affordable(image: &Image) -> Self {
        let mut total = 0;
        let small = image.data(0..image.size()).all(|range| {
            total += range.end - range.start;
            total <= WHOLE_LIMIT
        });
        if small { Self::Whole } else { Self::Sample }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub coverage: Coverage,
    pub checksum: u32,
}

impl Fingerprint {
    /// Of the first `len` bytes, less the sorted ranges `changed`. It does not depend on where holes are.
    pub fn of(image: &Image, coverage: Coverage, len: u64, changed: &[Range<u64>]) -> Result<Self, Error> {
        let covered = match coverage {
            Coverage::Whole => align(Some(0..len), BLOCK, len),
            Coverage::Sample => {
                let spread = (1..SPREAD).map(|step| len / SPREAD * step).map(|at| at..at + 1);
                align(spread.chain([0..HEAD, len.saturating_sub(TAIL)..len]), BLOCK, len)
            }
        };
        let ranges = align(covered.into_iter().flat_map(|range| image.data(range)), BLOCK, len);
        ranges.iter().for_each(|range| image.will_read(range.clone()));
        let (mut checksum, mut bytes) = (Digest::new(Crc32IsoHdlc), Vec::new());
        for block in ranges.into_iter().flat_map(|range| chunks(range, BLOCK)) {
            image.check_cancelled()?;
            // A bad sector that the fix has no use for must not stand in its way.
            if image.load(&block, &mut bytes).is_ok() {
                within(changed, block.clone()).for_each(|part| bytes[offsets(&part, block.start)].fill(0));
                if !is_zero(&bytes) {
                    checksum.update(&block.start.to_le_bytes());
                    checksum.update(&bytes);
                }
            }
        }
        Ok(Self { coverage, checksum: checksum.finalize() as u32 })
    }
}
