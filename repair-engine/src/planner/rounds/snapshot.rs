//! The bytes that one round checks.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use repair_store::{Memory, Overlay, ReadError, Window};

/// Finding a window in an overlay takes about as long as copying this many bytes.
const BYTES_FOR_A_WINDOW: u64 = 128;
const LARGEST_COPY: u64 = 256 << 20;

/// An overlay that no longer changes.
///
/// Scattered writes cut it into many windows, and a check that follows links then needs a new one for each read.
/// Once that has cost as much as a copy in one piece would, the copy is made.
pub struct Snapshot<'a> {
    pub overlay: Overlay<'a>,
    windows: AtomicU64,
    /// How many windows pay for a copy, if there may be one.
    price: Option<u64>,
    copy: OnceLock<Option<Vec<u8>>>,
}

impl<'a> Snapshot<'a> {
    pub fn of(overlay: &Overlay<'a>) -> Self {
        let price = match overlay.regions() {
            [Range { start: 0, end: end @ ..=LARGEST_COPY }] if overlay.unreadable().is_empty() => {
                Some(end / BYTES_FOR_A_WINDOW)
            }
            _ => None,
        };
        Self { overlay: overlay.fork(), windows: AtomicU64::new(0), price, copy: OnceLock::new() }
    }

    /// Bytes that cannot be read may be ones that no check needs.
    #[cold]
    fn make_copy(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.held() as usize];
        self.overlay.read(0, &mut bytes).ok().map(|()| bytes)
    }
}

impl Memory for Snapshot<'_> {
    fn regions(&self) -> &[Range<u64>] {
        self.overlay.regions()
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let Some(price) = self.price else { return self.overlay.window(address) };
        // A lost update only delays the copy, and a locked add would make threads contend.
        let windows = self.windows.load(Relaxed);
        if windows < price {
            self.windows.store(windows + 1, Relaxed);
        } else if let Some(bytes) = self.copy.get_or_init(|| self.make_copy()) {
            return Ok((address < bytes.len() as u64).then(|| Window::borrowed(0, bytes)));
        }
        self.overlay.window(address)
    }

    fn held(&self) -> u64 {
        self.overlay.held()
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.overlay.verify()
    }

    fn is_on_disk(&self) -> bool {
        self.copy.get().is_none() && self.overlay.is_on_disk()
    }

    fn is_written(&self, range: Range<u64>) -> bool {
        self.overlay.is_written(range)
    }

    fn is_far(&self, range: Range<u64>) -> bool {
        self.overlay.is_far(range)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        self.overlay.read(address, buffer)
    }

    fn will_read(&self, range: Range<u64>) {
        self.overlay.will_read(range);
    }
}
