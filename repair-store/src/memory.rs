//! The one seam through which the engine reads.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::ranges::{intersect, offsets};

/// Bytes at addresses. A file is one region that starts at 0.
pub trait Memory: Sync {
    /// The addresses that exist: sorted, disjoint, and below 2^62.
    fn regions(&self) -> &[Range<u64>];

    /// Contiguous bytes that include `address`, as many as come cheaply; `None` outside every region.
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError>;

    /// How many bytes it really holds. That is less than its regions span if they are mostly empty, like a heap's.
    fn held(&self) -> u64 {
        self.regions().iter().map(|region| region.end - region.start).sum()
    }

    /// Whether every byte seen through a window so far was real. A mapped file that is cut short
    /// reads as zeros, so no verdict stands until this has passed.
    fn verify(&self) -> Result<(), ReadError> {
        Ok(())
    }

    /// The stretches that could not be read so far, in ascending order. Zeros stand in for them.
    fn unreadable(&self) -> Vec<Range<u64>> {
        Vec::new()
    }

    /// Says that these bytes will be read soon, so that a cold disk can fetch them meanwhile.
    fn will_read(&self, _range: Range<u64>) {}

    /// Whether [`Memory::will_read`] and [`Memory::is_far`] are worth asking.
    fn is_on_disk(&self) -> bool {
        false
    }

    /// Whether these bytes all exist, and [`Memory::read`] is a quicker way to them than a window.
    /// If not, the caller is expected to take a window.
    fn is_far(&self, _range: Range<u64>) -> bool {
        false
    }

    /// Whether these bytes may differ from those of the memory that this one is laid over.
    fn is_written(&self, _range: Range<u64>) -> bool {
        false
    }

    /// Copies the bytes at `address` into `buffer`. Those outside every region read as zeros.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        read_windows(self, address, buffer)
    }
}

pub(crate) fn read_windows(memory: &(impl Memory + ?Sized), address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
    let mut done = 0;
    while done < buffer.len() {
        let at = address.wrapping_add(done as u64);
        let rest = &mut buffer[done..];
        done += match memory.window(at)? {
            Some(window) => {
                let bytes = &window[(at - window.start) as usize..];
                let len = bytes.len().min(rest.len());
                rest[..len].copy_from_slice(&bytes[..len]);
                len
            }
            None => {
                rest[0] = 0;
                1
            }
        };
    }
    Ok(())
}

/// Contiguous bytes of a [`Memory`].
#[derive(Clone)]
pub struct Window<'a> {
    /// The address of the first byte.
    pub start: u64,
    bytes: Backing<'a>,
}

#[derive(Clone)]
enum Backing<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<[u8]>, Range<usize>),
}

impl<'a> Window<'a> {
    /// A window on bytes that live as long as the memory.
    pub fn borrowed(start: u64, bytes: &'a [u8]) -> Self {
        Self { start, bytes: Backing::Borrowed(bytes) }
    }

    /// A window on the first of these addresses, all zeros.
    pub fn zeros(range: Range<u64>) -> Self {
        static ZEROS: [u8; 4096] = [0; 4096];
        Self::borrowed(range.start, &ZEROS[..(range.end - range.start).min(ZEROS.len() as u64) as usize])
    }

    /// A window on bytes that a cache may drop.
    pub fn shared(start: u64, bytes: Arc<[u8]>) -> Self {
        let all = 0..bytes.len();
        Self { start, bytes: Backing::Shared(bytes, all) }
    }

    /// The address after the last byte.
    #[inline]
    pub fn end(&self) -> u64 {
        self.start + self.len() as u64
    }

    /// The part that lies within `range`, which must overlap the window.
    #[inline]
    pub fn clip(self, range: Range<u64>) -> Self {
        let kept = intersect(&(self.start..self.end()), &range);
        let part = offsets(&kept, self.start);
        let bytes = match self.bytes {
            Backing::Borrowed(bytes) => Backing::Borrowed(&bytes[part]),
            Backing::Shared(bytes, old) => Backing::Shared(bytes, old.start + part.start..old.start + part.end),
        };
        Self { start: kept.start, bytes }
    }
}

impl Deref for Window<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.bytes {
            Backing::Borrowed(bytes) => bytes,
            Backing::Shared(bytes, part) => &bytes[part.clone()],
        }
    }
}

/// Bytes that exist could not be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot read the image near byte {address}: {cause}")]
pub struct ReadError {
    /// Roughly where.
    pub address: u64,
    /// Why.
    pub cause: Arc<std::io::Error>,
}

impl ReadError {
    /// An error near `address`.
    pub fn new(address: u64, cause: std::io::Error) -> Self {
        Self { address, cause: Arc::new(cause) }
    }
}
