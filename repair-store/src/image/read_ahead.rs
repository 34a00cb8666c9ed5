//! Read-ahead that costs next to nothing when the image is already cached.

use std::fs::File;
use std::io::IoSliceMut;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustix::fs::{Advice, fadvise};
use rustix::io::{ReadWriteFlags, preadv2};

use crate::ranges::chunks;

/// After this many requests in a row that were cached, the image counts as warm.
const WARM: u32 = 16;
/// While it is warm, one small request in this many is looked at.
const SAMPLE: u32 = 64;
/// The kernel drops what lies beyond its read-ahead limit, so long requests go in pieces.
const PIECE: u64 = 512 << 10;
/// More than this at once would evict its own beginning on a small machine.
const MOST: u64 = 128 << 20;

#[derive(Default)]
pub(super) struct ReadAhead {
    /// Requests since one was found missing from the cache.
    streak: AtomicU32,
}

impl ReadAhead {
    pub fn request(&self, file: &File, range: Range<u64>) {
        // A lost update only moves the next sample, and a locked add would make threads contend.
        let streak = self.streak.load(Relaxed);
        self.streak.store(streak.wrapping_add(1), Relaxed);
        if range.end - range.start < PIECE && streak >= WARM && !streak.is_multiple_of(SAMPLE) {
            return;
        }
        for piece in chunks(range.start..range.end.min(range.start + MOST), PIECE) {
            if !is_cached(file, piece.end - 1) {
                self.streak.store(0, Relaxed);
                // Advice that is not taken costs only time.
                let _ = fadvise(file, piece.start, NonZeroU64::new(piece.end - piece.start), Advice::WillNeed);
            }
        }
    }
}

fn is_cached(file: &File, address: u64) -> bool {
    preadv2(file, &mut [IoSliceMut::new(&mut [0])], address, ReadWriteFlags::NOWAIT).is_ok()
}
