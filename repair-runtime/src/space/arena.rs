//! The bytes at address 0, where the roots lie.

use std::ptr::NonNull;

use memmap2::{Advice, MmapMut};

use crate::Error;

/// The bytes that the spec's roots lie in. A spec's addresses, and those of [`State`](crate::State), count from
/// its start.
pub struct Arena {
    bytes: Bytes,
    len: usize,
}

enum Bytes {
    /// Page-aligned, with zeros past the arena's length.
    Owned(MmapMut),
    Lent(Lent),
}

struct Lent(NonNull<u8>);

#[allow(unsafe_code)]
// SAFETY: whoever lent the bytes has promised that nothing else touches them during a call, on any thread.
unsafe impl Send for Lent {}
#[allow(unsafe_code)]
// SAFETY: as above; a shared reference only reads.
unsafe impl Sync for Lent {}

fn pages(len: usize) -> Result<MmapMut, Error> {
    let pages = MmapMut::map_anon(len).map_err(|_| Error::OutOfMemory)?;
    // Checks follow links all over the arena. Advice that is not taken costs only time.
    let _ = pages.advise(Advice::HugePage);
    Ok(pages)
}

impl Arena {
    /// So many zeros.
    pub fn zeroed(len: usize) -> Result<Self, Error> {
        Ok(Self { bytes: Bytes::Owned(pages(len)?), len })
    }

    /// A copy of these bytes.
    pub fn copy_of(bytes: &[u8]) -> Result<Self, Error> {
        let mut arena = Self::zeroed(bytes.len())?;
        arena.bytes_mut().copy_from_slice(bytes);
        Ok(arena)
    }

    /// Memory that the caller owns, such as a shared mapping.
    ///
    /// # Safety
    ///
    /// The `len` bytes at `start` must be initialised, readable and writable for as long as the arena lives.
    /// No other thread or process may touch them during a call on the state, and nothing may write to them while
    /// a reference that the state gave is alive.
    #[allow(unsafe_code)]
    pub unsafe fn lent(start: NonNull<u8>, len: usize) -> Self {
        Self { bytes: Bytes::Lent(Lent(start)), len }
    }

    pub(crate) fn is_lent(&self) -> bool {
        matches!(self.bytes, Bytes::Lent(_))
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Owned(pages) => &pages[..self.len],
            #[allow(unsafe_code)]
            // SAFETY: the promise of `lent`.
            Bytes::Lent(start) => unsafe { NonNull::slice_from_raw_parts(start.0, self.len).as_ref() },
        }
    }

    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.bytes {
            Bytes::Owned(pages) => &mut pages[..self.len],
            #[allow(unsafe_code)]
            // SAFETY: the promise of `lent`.
            Bytes::Lent(start) => unsafe { NonNull::slice_from_raw_parts(start.0, self.len).as_mut() },
        }
    }

    /// Cuts it, or pads it with zeros. Going back to an earlier length never fails.
    pub(crate) fn resize(&mut self, len: usize) -> Result<(), Error> {
        let Bytes::Owned(old) = &mut self.bytes else {
            return Err(Error::Unsupported("memory that the caller owns cannot be resized"));
        };
        if len > old.len() {
            let mut new = pages(len.max(2 * old.len()))?;
            new[..self.len].copy_from_slice(&old[..self.len]);
            *old = new;
        }
        old[len.min(self.len)..self.len].fill(0);
        self.len = len;
        Ok(())
    }
}
