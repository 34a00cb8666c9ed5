//! Bounds on the work and the memory that a spec may ask for, and cancellation.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use repair_store::Memory;

use crate::{Control, Error, Options};

/// The budget of one check. It grows with the image, and never depends on time or threads.
pub struct Meter<'a> {
    control: &'a Control,
    deadline: Option<Instant>,
    spent: AtomicU64,
    /// The size of the image.
    pub bytes: u64,
    /// The most rows that may be examined.
    pub work: u64,
    /// The most tuples that one relation or one list of violations may hold.
    pub rows: usize,
    /// The largest range that may be held as a bitmap.
    pub dense: u64,
}

impl<'a> Meter<'a> {
    pub fn new(memory: &dyn Memory, options: &'a Options) -> Self {
        let bytes = memory.held();
        let bits = bytes.saturating_mul(8);
        Self {
            control: &options.control,
            deadline: options.deadline,
            spent: AtomicU64::new(0),
            bytes,
            work: bytes.saturating_mul(256).saturating_add(1 << 26),
            rows: bits.saturating_add(1 << 22).min(1 << 28) as usize,
            dense: bits.saturating_add(1 << 20).min(u64::from(u32::MAX) - 1024),
        }
    }

    pub fn spend(&self, rows: u64) -> Result<(), Error> {
        self.control.rows.fetch_add(rows, Relaxed);
        if self.control.cancel.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::Deadline);
        }
        if self.spent.fetch_add(rows, Relaxed) + rows > self.work {
            return Err(Error::Budget("too many steps"));
        }
        Ok(())
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    /// Starts the count again, for the next violation's search.
    pub fn renew(&self) -> Result<(), Error> {
        self.spent.store(0, Relaxed);
        self.spend(0)
    }

    pub fn hold(&self, rows: usize) -> Result<(), Error> {
        if rows > self.rows { Err(Error::Budget("too many tuples")) } else { Ok(()) }
    }
}
