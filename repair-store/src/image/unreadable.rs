//! Reading around bad sectors. A failing disk is slow, and suffers from being asked again.

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::ranges::{chunks, offsets};
use crate::{Ranges, Window};

/// The kernel reads no less, and so fails no less.
const PAGE: u64 = 4096;
const FAULTS: [i32; 4] = [libc::EIO, libc::ENODATA, libc::EILSEQ, libc::EBADMSG];

/// The stretches of a file that cannot be read.
#[derive(Default)]
pub(super) struct Unreadable {
    is_tolerated: bool,
    is_any: AtomicBool,
    /// Whether the file itself has failed, and not only a map has said so.
    has_failed: AtomicBool,
    /// A failing file is read under this lock, so that two threads never try the same page.
    stretches: Mutex<Ranges>,
}

impl Unreadable {
    pub fn tolerating(known: Vec<Range<u64>>) -> Self {
        let is_any = (!known.is_empty()).into();
        Self { is_tolerated: true, is_any, has_failed: false.into(), stretches: Ranges::from_iter(known).into() }
    }

    pub fn is_tolerated(&self) -> bool {
        self.is_tolerated
    }

    #[inline]
    pub fn is_any(&self) -> bool {
        self.is_any.load(Relaxed)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    fn lock(&self) -> MutexGuard<'_, Ranges> {
        self.stretches.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn list(&self) -> Vec<Range<u64>> {
        self.lock().to_vec()
    }

    /// The readable part of a window around an address, or zeros.
    #[inline]
    pub fn narrow<'a>(&self, window: Window<'a>, address: u64) -> Window<'a> {
        match self.is_any().then(|| self.lock().stretch_at(address)) {
            None => window,
            Some((stretch, true)) => Window::zeros(address..stretch.end),
            Some((stretch, false)) => window.clip(stretch),
        }
    }

    /// Fills a buffer from a file, with zeros for what cannot be read.
    pub fn read(&self, file: &impl FileExt, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let is_fault =
            |error: &io::Error| self.is_tolerated && error.raw_os_error().is_some_and(|it| FAULTS.contains(&it));
        let (mut at, end) = (address, address + buffer.len() as u64);
        while at < end {
            let (stretch, is_bad) = if self.is_any() { self.lock().stretch_at(at) } else { (at..end, false) };
            let part = at..stretch.end.min(end);
            at = part.end;
            let bytes = &mut buffer[offsets(&part, address)];
            if is_bad {
                bytes.fill(0);
                continue;
            }
            if !self.has_failed() {
                match file.read_exact_at(bytes, part.start) {
                    Err(error) if is_fault(&error) => self.has_failed.store(true, Relaxed),
                    result => {
                        result?;
                        continue;
                    }
                }
            }
            // A long read does not say where it failed, so from the first failure on each takes a page.
            for page in chunks(part.clone(), PAGE) {
                let (mut stretches, bytes) = (self.lock(), &mut bytes[offsets(&page, part.start)]);
                let (gap, is_bad) = stretches.stretch_at(page.start);
                match (!is_bad).then(|| file.read_exact_at(bytes, page.start)) {
                    None => bytes.fill(0),
                    Some(Err(error)) if is_fault(&error) => {
                        let start = page.start / PAGE * PAGE;
                        stretches.insert(start.max(gap.start)..(start + PAGE).min(gap.end));
                        self.is_any.store(true, Relaxed);
                        bytes.fill(0);
                    }
                    Some(result) => result?,
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// All ones, but for some bad bytes. It notes each that it is asked for.
    struct Failing(Vec<u64>, RefCell<Vec<u64>>);

    impl FileExt for Failing {
        fn read_at(&self, buffer: &mut [u8], at: u64) -> io::Result<usize> {
            if let Some(&bad) = self.0.iter().find(|bad| (at..at + buffer.len() as u64).contains(bad)) {
                self.1.borrow_mut().push(bad);
                return Err(io::Error::from_raw_os_error(libc::EIO));
            }
            buffer.fill(1);
            Ok(buffer.len())
        }

        fn write_at(&self, _: &[u8], _: u64) -> io::Result<usize> {
            Err(io::ErrorKind::ReadOnlyFilesystem.into())
        }
    }

    #[test]
    fn a_bad_page_is_not_asked_for_once_it_is_known() {
        let file = Failing(vec![5000, 9000, 30_000, 50_100], RefCell::default());
        let unreadable = Unreadable::tolerating(Vec::from_iter(Some(50_000..50_200)));
        let bad = [4096..12_288, 28_672..32_768, 50_000..50_200];
        for start in [100, 0, 4500, 29_000] {
            let mut buffer = vec![7; 60_000];
            unreadable.read(&file, start, &mut buffer).unwrap();
            assert!((start..).zip(buffer).all(|(at, byte)| byte == u8::from(!bad.iter().any(|it| it.contains(&at)))));
        }
        assert_eq!(unreadable.list(), bad);
        // Only the very first is met twice: by a long read, and then by itself.
        assert_eq!(*file.1.borrow(), [5000, 5000, 9000, 30_000]);
    }

    #[test]
    fn a_bad_page_is_an_error_unless_that_was_asked_for() {
        assert!(Unreadable::default().read(&Failing(vec![5], RefCell::default()), 0, &mut [0; 9]).is_err());
    }
}
