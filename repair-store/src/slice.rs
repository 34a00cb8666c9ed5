//! Memories made of bytes that the caller already holds.

use std::ops::Range;

use crate::{Memory, ReadError, Window};

/// No address reaches this, so that sums of addresses and lengths cannot overflow.
pub(crate) const ADDRESS_LIMIT: u64 = 1 << 62;

/// Borrowed bytes as one region that starts at 0.
#[derive(Clone)]
pub struct Slice<'a> {
    bytes: &'a [u8],
    region: Range<u64>,
}

impl<'a> Slice<'a> {
    /// A memory of these bytes.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, region: 0..bytes.len() as u64 }
    }
}

impl Memory for Slice<'_> {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.region)
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        Ok((address < self.region.end).then(|| Window::borrowed(0, self.bytes)))
    }
}

/// Several borrowed regions, each at its own address.
#[derive(Clone, Default)]
pub struct Regions<'a> {
    ranges: Vec<Range<u64>>,
    bytes: Vec<&'a [u8]>,
}

/// A region overlaps another, or its addresses are too high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the region at {address} overlaps another or reaches 2^62")]
pub struct BadRegion {
    /// Where it starts.
    pub address: u64,
}

impl<'a> Regions<'a> {
    /// A memory of these regions, each given as its address and its bytes, in any order.
    pub fn new(regions: impl IntoIterator<Item = (u64, &'a [u8])>) -> Result<Self, BadRegion> {
        let mut regions: Vec<_> = regions.into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect();
        regions.sort_by_key(|(address, _)| *address);
        let mut table = Self::default();
        for (address, bytes) in regions {
            let end = address.saturating_add(bytes.len() as u64);
            if end > ADDRESS_LIMIT || table.ranges.last().is_some_and(|last| last.end > address) {
                return Err(BadRegion { address });
            }
            table.ranges.push(address..end);
            table.bytes.push(bytes);
        }
        Ok(table)
    }
}

impl Memory for Regions<'_> {
    fn regions(&self) -> &[Range<u64>] {
        &self.ranges
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let index = self.ranges.partition_point(|range| range.end <= address);
        let range = self.ranges.get(index).filter(|range| range.start <= address);
        Ok(range.map(|range| Window::borrowed(range.start, self.bytes[index])))
    }
}
