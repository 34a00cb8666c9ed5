//! A file mapped read-only, where a page that cannot be read is an error and not a signal.
//!
//! The kernel raises SIGBUS for a page past the end of the file, or on a bad sector. The handler
//! puts zeros in place of the rest of the mapping and notes where, and the read goes on.
//!
//! # Contract
//!
//! [`Mapping::bytes`] lends safe code a `&[u8]`, and Rust takes the bytes behind one never to change. Here they can:
//! another process may write to the file in spite of our lock, and the handler replaces pages. By the language's rules
//! that is undefined behaviour, and no check made afterwards cures it. What limits the harm in practice:
//!
//! - the pages stay mapped and readable as long as the slice lives;
//! - bytes are read only as integers, and every index made from one is checked against a length;
//! - `Image::verify` voids a result if the file's size or time has changed, or a page was replaced.
//!
//! A caller that cannot rule out such a writer should read the file into memory, and check a `Slice`.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{io, mem, ptr};

use memmap2::{Mmap, MmapOptions};

/// How many mappings can be guarded at once. Further files are read instead.
const SLOTS: usize = 64;
const NO_FAULT: usize = usize::MAX;

/// What the handler knows of one mapping. A handler may take no lock, hence the atomics.
struct Slot {
    taken: AtomicBool,
    start: AtomicUsize,
    /// Zero unless the mapping is live.
    end: AtomicUsize,
    /// The offset of the first byte that was replaced.
    fault: AtomicUsize,
}

static GUARDED: [Slot; SLOTS] = [const {
    Slot {
        taken: AtomicBool::new(false),
        start: AtomicUsize::new(0),
        end: AtomicUsize::new(0),
        fault: AtomicUsize::new(NO_FAULT),
    }
}; SLOTS];
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);
/// The action that ours replaced; `None` if ours could not be installed.
static EARLIER: OnceLock<Option<libc::sigaction>> = OnceLock::new();

pub(super) struct Mapping {
    map: Mmap,
    slot: &'static Slot,
}

impl Mapping {
    pub fn new(file: &File, len: u64) -> io::Result<Self> {
        EARLIER.get_or_init(install).ok_or(io::ErrorKind::Unsupported)?;
        let len = usize::try_from(len).map_err(io::Error::other)?;
        // SAFETY: sound only while no other process writes to the file; see the contract above.
        let map = unsafe { MmapOptions::new().len(len).map(file)? };
        let slot = GUARDED.iter().find(|slot| !slot.taken.swap(true, SeqCst)).ok_or(io::ErrorKind::OutOfMemory)?;
        slot.fault.store(NO_FAULT, SeqCst);
        slot.start.store(map.as_ptr().addr(), SeqCst);
        slot.end.store(map.as_ptr().addr() + len, SeqCst);
        Ok(Self { map, slot })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// Where zeros began to stand in for the file, if they did.
    pub fn fault(&self) -> Option<u64> {
        Some(self.slot.fault.load(SeqCst)).filter(|&fault| fault != NO_FAULT).map(|fault| fault as u64)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.slot.end.store(0, SeqCst);
        self.slot.taken.store(false, SeqCst);
    }
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn install() -> Option<libc::sigaction> {
    PAGE_SIZE.store(rustix::param::page_size(), SeqCst);
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that SA_SIGINFO calls for.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
        ours.sa_sigaction = on_bus_error as Handler as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        (libc::sigaction(libc::SIGBUS, &ours, &mut earlier) == 0).then_some(earlier)
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`; a positive code means a fault, which has an address.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr()) };
    if address.is_some_and(replace_with_zeros) {
        return;
    }
    let earlier = EARLIER.get().and_then(Option::as_ref);
    // SAFETY: an earlier handler has the type that its flags declare, and gets the arguments that the
    // kernel would have given it. `signal` and `raise` may be called from a handler.
    unsafe {
        match earlier.map_or((libc::SIG_DFL, 0), |action| (action.sa_sigaction, action.sa_flags)) {
            (libc::SIG_IGN, _) if address.is_none() => {}
            (libc::SIG_DFL | libc::SIG_IGN, _) => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            (handler, flags) if flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            (handler, _) => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Whether `address` lies in one of our mappings, and now reads as zero.
fn replace_with_zeros(address: *mut c_void) -> bool {
    GUARDED.iter().any(|slot| {
        let (end, start) = (slot.end.load(SeqCst), slot.start.load(SeqCst));
        // The second look at the end rules out a slot that changed hands between the two loads.
        if !(start..end).contains(&address.addr()) || slot.end.load(SeqCst) != end {
            return false;
        }
        let page = address.addr() & !(PAGE_SIZE.load(SeqCst) - 1);
        slot.fault.fetch_min(page - start, SeqCst);
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: these pages belong to a mapping that the faulting thread has borrowed, so nothing
        // else lives there. `mmap` is a bare system call, and takes no lock in this process.
        let zeros = unsafe { libc::mmap(ptr::without_provenance_mut(page), end - page, libc::PROT_READ, flags, -1, 0) };
        zeros != libc::MAP_FAILED
    })
}
