//! Which pages have been written to, as Linux 6.7 and later can tell.
//!
//! The pages are write-protected through a userfaultfd in its asynchronous mode, where the kernel notes a write and lets
//! it pass. No signal is raised, so system calls and other threads write as ever.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rangemap::RangeSet;

/// Up to so many bytes, to compare them all is faster than to ask.
const FEW: u64 = 128 << 10;

/// A page has one mark for the whole process, and to read it clears it. So what one state learns is passed to all.
static PROCESS: Mutex<Process> = Mutex::new(Process { id: 0, kernel: None, unread: BTreeMap::new() });

struct Process {
    id: u32,
    kernel: Option<Kernel>,
    /// For each [`Dirty`] that has asked before, what has been written since.
    unread: BTreeMap<u64, RangeSet<u64>>,
}

fn process() -> MutexGuard<'static, Process> {
    let mut process = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    // The descriptors that a child inherits speak of its parent's memory. It may have closed them, too.
    if process.id != std::process::id() {
        std::mem::forget(process.kernel.take());
        let kernel = Kernel::open().inspect_err(
            |error| tracing::info!(%error, "the kernel does not report writes, so all bytes are compared"),
        );
        *process = Process { id: std::process::id(), kernel: kernel.ok(), unread: BTreeMap::new() };
    }
    process
}

/// One state's view of the writes to its memory.
pub struct Dirty {
    id: u64,
    /// The mappings that it lies in, each with whether the kernel watches it. `None` if they must be looked up.
    mappings: Option<Vec<(Range<u64>, bool)>>,
}

impl Dirty {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Relaxed), mappings: None }
    }

    /// Says that these bytes belong to the state from now on.
    pub fn cover(&mut self, bytes: Range<u64>) {
        let holds = |all: &[(Range<u64>, bool)], at| all.iter().any(|(mapping, _)| mapping.contains(&at));
        self.mappings.take_if(|all| !holds(all, bytes.start) || !holds(all, bytes.end.saturating_sub(1)));
    }

    /// All that may have been written since the last answer, or `None` if anything may have. The state has `size`
    /// bytes, and `within` gives the least range around those of them that lie in a mapping.
    pub fn take(&mut self, size: u64, within: impl Fn(&Range<u64>) -> Option<Range<u64>>) -> Option<RangeSet<u64>> {
        if size <= FEW {
            return None;
        }
        let Process { kernel, unread, .. } = &mut *process();
        let kernel = kernel.as_ref()?;
        let is_new = !unread.contains_key(&self.id);
        if is_new || self.mappings.is_none() {
            self.mappings = kernel.watch(|mapping| within(mapping).is_some()).ok();
        }
        let (mut unwatched, mut is_stale) = (Vec::new(), false);
        for (mapping, is_watched) in self.mappings.as_ref()? {
            let Some(span) = within(mapping) else { continue };
            if !is_watched || span.end - span.start <= FEW {
                unwatched.push(span);
                continue;
            }
            let span = span.start / kernel.page * kernel.page..span.end.next_multiple_of(kernel.page);
            let mut tell = |written: Range<u64>| unread.values_mut().for_each(|it| it.insert(written.clone()));
            // It fails where a mapping has been replaced, and may have cleared marks by then.
            if kernel.scan(span.clone(), &mut tell).is_err() {
                tell(span);
                is_stale = true;
            }
        }
        self.mappings.take_if(|_| is_stale);
        let mut written = unread.insert(self.id, RangeSet::new())?;
        written.extend(unwatched);
        Some(written)
    }
}

impl Drop for Dirty {
    fn drop(&mut self) {
        PROCESS.lock().unwrap_or_else(PoisonError::into_inner).unread.remove(&self.id);
    }
}

// From linux/userfaultfd.h and linux/fs.h. Each request takes a struct of 64-bit words.
const USER_MODE_ONLY: libc::c_int = 1;
const UFFD_API: u64 = 0xAA;
const FEATURE_WP_UNPOPULATED: u64 = 1 << 13;
const FEATURE_WP_ASYNC: u64 = 1 << 15;
const MODE_WP: u64 = 2;
const WP_MATCHING: u64 = 1;
const CHECK_WPASYNC: u64 = 2;
const PAGE_IS_WRITTEN: u64 = 2;
const UFFDIO_API: libc::Ioctl = libc::_IOWR::<[u64; 3]>(0xAA, 0x3F);
const UFFDIO_REGISTER: libc::Ioctl = libc::_IOWR::<[u64; 4]>(0xAA, 0);
const PAGEMAP_SCAN: libc::Ioctl = libc::_IOWR::<[u64; 12]>(b'f' as u32, 16);

struct Kernel {
    faults: OwnedFd,
    pagemap: File,
    page: u64,
}

fn checked(result: i64) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

#[allow(unsafe_code)]
impl Kernel {
    fn open() -> io::Result<Self> {
        let mut api = [UFFD_API, FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED, 0];
        // SAFETY: the descriptor is new, and `api` is what the request takes.
        unsafe {
            let faults = checked(libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | USER_MODE_ONLY) as _)?;
            let faults = OwnedFd::from_raw_fd(faults as _);
            checked(libc::ioctl(faults.as_raw_fd(), UFFDIO_API, &raw mut api).into())?;
            Ok(Self {
                faults,
                pagemap: File::open("/proc/self/pagemap")?,
                page: libc::sysconf(libc::_SC_PAGESIZE) as _,
            })
        }
    }

    /// Lists the mappings that are `wanted`, each with whether its writes are now noted.
    fn watch(&self, wanted: impl Fn(&Range<u64>) -> bool) -> io::Result<Vec<(Range<u64>, bool)>> {
        let parse = |line: &str| {
            let (start, rest) = line.split_once('-')?;
            let (end, rest) = rest.split_once(' ')?;
            let mapping = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            // Another process's writes to a shared mapping leave no mark in ours.
            wanted(&mapping).then(|| (mapping.clone(), rest.as_bytes().get(3) == Some(&b'p') && self.register(mapping)))
        };
        Ok(String::from_utf8_lossy(&fs::read("/proc/self/maps")?).lines().filter_map(parse).collect())
    }

    fn register(&self, mapping: Range<u64>) -> bool {
        let mut request = [mapping.start, mapping.end - mapping.start, MODE_WP, 0];
        // SAFETY: that is what the request takes. It changes no byte, and makes no access wait or fail.
        unsafe { libc::ioctl(self.faults.as_raw_fd(), UFFDIO_REGISTER, &raw mut request) == 0 }
    }

    /// Tells of the pages that are marked as written, and clears their marks.
    fn scan(&self, Range { mut start, end }: Range<u64>, tell: &mut impl FnMut(Range<u64>)) -> io::Result<()> {
        let mut found = [[0_u64; 3]; 128];
        while start < end {
            let (list, room) = (found.as_mut_ptr().expose_provenance() as u64, found.len() as u64);
            let (flags, written) = (WP_MATCHING | CHECK_WPASYNC, PAGE_IS_WRITTEN);
            let mut request = [96, flags, start, end, 0, list, room, 0, 0, written, 0, written];
            // SAFETY: that is what the request takes, and `found` has the room that it states.
            let count =
                checked(unsafe { libc::ioctl(self.pagemap.as_raw_fd(), PAGEMAP_SCAN, &raw mut request) }.into())?;
            found[..count].iter().for_each(|&[start, end, _]| tell(start..end));
            start = request[4];
        }
        Ok(())
    }
}
