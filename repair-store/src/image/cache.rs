//! Windows on what is read and not mapped: devices, where a bad sector must be an error.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{ReadError, Window};

const BLOCK: u64 = 32 << 10;
/// With `BLOCK`, a bound of 32 MiB.
const SLOTS: u64 = 1024;
/// What to try when a whole block cannot be read: a page, then a sector.
const NARROWER: [u64; 2] = [4096, 512];

/// A direct-mapped cache. Each slot has its own lock, so threads wait only for the same block.
pub(super) struct Cache {
    len: u64,
    slots: Vec<Mutex<Option<Block>>>,
}

struct Block {
    index: u64,
    /// `None` if it holds a bad sector. A failing disk is slow, and suffers from being asked again.
    bytes: Option<Arc<[u8]>>,
}

impl Cache {
    pub fn new(len: u64) -> Self {
        Self { len, slots: (0..SLOTS).map(|_| Mutex::default()).collect() }
    }

    /// The bytes around `address`, which must exist. `read` fills a buffer from an address.
    pub fn window(
        &self,
        address: u64,
        read: impl Fn(u64, &mut [u8]) -> io::Result<()>,
    ) -> Result<Window<'static>, ReadError> {
        let load = |size: u64| {
            let Range { start, end } = self.around(address, size);
            let mut bytes = vec![0; (end - start) as usize];
            read(start, &mut bytes).map(|()| Arc::<[u8]>::from(bytes))
        };
        let index = address / BLOCK;
        // Metadata often recurs at a power of two, which a plain remainder would put in one slot.
        let slot = (index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOTS.ilog2())) as usize;
        let mut slot = self.slots[slot].lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|block| block.index != index);
        if let Some(bytes) = &slot.get_or_insert_with(|| Block { index, bytes: load(BLOCK).ok() }).bytes {
            return Ok(Window::shared(index * BLOCK, bytes.clone()));
        }
        let narrow = |size| load(size).map(|bytes| Window::shared(self.around(address, size).start, bytes));
        narrow(NARROWER[0]).or_else(|_| narrow(NARROWER[1])).map_err(|cause| ReadError::new(address, cause))
    }

    fn around(&self, address: u64, size: u64) -> Range<u64> {
        let start = address / size * size;
        start..self.len.min(start + size)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_bad_sector_spares_its_neighbours() {
        let bad = 5120..5632;
        let read = |start: u64, buffer: &mut [u8]| {
            if start < bad.end && bad.start < start + buffer.len() as u64 {
                return Err(io::Error::other("bad sector"));
            }
            buffer.iter_mut().zip(start..).for_each(|(byte, address)| *byte = (address / 512) as u8);
            Ok(())
        };
        let cache = Cache::new(100_000);
        for address in (0..100_000).step_by(512) {
            let byte = cache.window(address, read).map(|window| window[(address - window.start) as usize]);
            assert_eq!(byte.ok(), (!bad.contains(&address)).then_some((address / 512) as u8));
        }
    }

    #[test]
    fn a_block_is_read_once_and_outlives_its_eviction() {
        let reads = Cell::new(0);
        let read = |start: u64, buffer: &mut [u8]| {
            reads.set(reads.get() + 1);
            buffer[0] = u8::from(start == 0);
            Ok(())
        };
        let cache = Cache::new(1 << 40);
        let first = cache.window(0, read).unwrap();
        cache.window(BLOCK - 1, read).unwrap();
        assert_eq!(reads.get(), 1);
        (1..4 * SLOTS).for_each(|index| drop(cache.window(index * BLOCK, read)));
        cache.window(0, read).unwrap();
        assert_eq!((reads.get(), first[0]), (4 * SLOTS + 1, 1));
    }
}
