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
/// Later writes to a volume land near what a fix has changed in it, such as its tables.
const NEAR: u64 = 4 << 20;

/// Which bytes a fingerprint covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coverage {
    Sample = 0,
    Whole = 1,
    /// Also the surroundings of the changes. That is for a device, which has no time of its last write.
    Surroundings = 2,
}

impl Coverage {
    pub fn affordable(image: &Image) -> Self {
        let mut total = 0;
        let small = image.data(0..image.size()).all(|range| {
            total += range.end - range.start;
            total <= WHOLE_LIMIT
        });
        match small {
            true => Self::Whole,
            false if image.is_device() => Self::Surroundings,
            false => Self::Sample,
        }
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
            Coverage::Sample | Coverage::Surroundings => {
                let near = if coverage == Coverage::Sample { Vec::new() } else { surroundings(changed, len) };
                let spread = (1..SPREAD).map(|step| len / SPREAD * step).map(|at| at..at + 1);
                align(spread.chain([0..HEAD, len.saturating_sub(TAIL)..len]).chain(near), BLOCK, len)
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

/// As wide as [`WHOLE_LIMIT`] allows.
fn surroundings(changed: &[Range<u64>], len: u64) -> Vec<Range<u64>> {
    let widths = (BLOCK.ilog2()..=NEAR.ilog2()).rev().map(|shift| 1 << shift);
    let around = |width| align(changed.iter().map(|it| it.start.saturating_sub(width)..it.end + width), BLOCK, len);
    widths
        .map(around)
        .find(|all| all.iter().map(|it| it.end - it.start).sum::<u64>() <= WHOLE_LIMIT)
        .unwrap_or_default()
}
