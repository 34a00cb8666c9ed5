//! Running out of memory ends the run with exit code 8 and a report, in place of an abort.
//!
//! Nothing can be put into words by then, so the words are made beforehand. The process ends on the spot, which the
//! journal survives as it does a kill.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::SeqCst};
use std::{mem, panic, ptr};

use crate::arguments::Arguments;
use crate::failure::Failure;
use crate::json;
use crate::outcome::{Outcome, Status};

/// A crash is put down to memory if the system then refuses this much.
const PROBE: usize = 4 << 20;
/// A stack that cannot grow raises the first. The C library, and C++ under the solver, raise the second.
const CRASHES: [c_int; 2] = [libc::SIGSEGV, libc::SIGABRT];

struct LastWords {
    stream: c_int,
    text: Vec<u8>,
}

/// Null, or leaked.
static LAST_WORDS: AtomicPtr<LastWords> = AtomicPtr::new(ptr::null_mut());
/// The thread that gives the run's one report, or 0.
static SPEAKER: AtomicI32 = AtomicI32::new(0);
static EARLIER: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

// SAFETY: every call goes to the system's allocator as it is, and a failure ends the process without unwinding.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the contract is the same.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { give_up() } else { block }
}

/// Covers the ways to run out that do not pass through the allocator. Call it first.
pub fn guard() {
    let json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    set_last_words(json, None, &Outcome::default());
    // A new thread panics if it gets no stack for its signal handlers.
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| if is_exhausted() { give_up() } else { usual(panic) }));
    EARLIER.get_or_init(|| {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that SA_SIGINFO calls for.
        CRASHES.map(|signal| unsafe {
            let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
            ours.sa_sigaction = on_crash as extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &ours, &mut earlier);
            earlier
        })
    });
}

/// Makes the report name the command, and own up to the writes in `outcome`.
pub fn prepare(arguments: &Arguments, outcome: &Outcome) {
    set_last_words(arguments.json, Some(arguments), outcome);
}

fn set_last_words(json: bool, arguments: Option<&Arguments>, outcome: &Outcome) {
    let failure = Failure::out_of_memory(arguments.map(|arguments| &arguments.command), outcome.is_written());
    let words = if json {
        let (spec, copy) = (outcome.spec.clone(), outcome.copy.clone());
        let (resumed, written) = (outcome.resumed.clone(), outcome.written.clone());
        let outcome = Outcome { failure: Some(failure), spec, resumed, written, copy, ..Outcome::default() };
        let mut text = Vec::new();
        // A vector takes every write.
        let _ = json::write(&mut text, arguments, &outcome);
        LastWords { stream: libc::STDOUT_FILENO, text }
    } else {
        let text = format!("repair: {}\n{}\n", failure.message, failure.hint.unwrap_or_default());
        LastWords { stream: libc::STDERR_FILENO, text: text.into() }
    };
    LAST_WORDS.store(Box::into_raw(Box::new(words)), SeqCst);
}

/// Keeps other threads from reporting. If one has begun to, this waits for it to end the process.
pub fn take_the_floor() {
    // SAFETY: neither call takes an argument, allocates or locks.
    unsafe {
        let own = libc::syscall(libc::SYS_gettid) as i32;
        while SPEAKER.compare_exchange(0, own, SeqCst, SeqCst).is_err_and(|speaker| speaker != own) {
            libc::pause();
        }
    }
}

/// May be called from the allocator and from a signal handler.
#[cold]
fn give_up() -> ! {
    take_the_floor();
    // SAFETY: the words are never freed or changed.
    let words = unsafe { LAST_WORDS.load(SeqCst).as_ref() };
    let (stream, text) =
        words.map_or((libc::STDERR_FILENO, &b"repair: out of memory\n"[..]), |it| (it.stream, &it.text));
    // SAFETY: a standard stream is always open, and is not closed here. Its usual handle would lock and allocate.
    let _ = ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(stream) }).write_all(text);
    signal_hook::low_level::exit(Status::Failed.code().into())
}

fn is_exhausted() -> bool {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is removed untouched.
    unsafe {
        let probe = libc::mmap(ptr::null_mut(), PROBE, protection, flags, -1, 0);
        probe == libc::MAP_FAILED || libc::munmap(probe, PROBE) != 0
    }
}

extern "C" fn on_crash(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if is_exhausted() {
        give_up();
    }
    // SAFETY: the action came from `sigaction`, the kernel passes a valid `siginfo_t`, and a handler may make these
    // calls. A fault, which has a positive code, comes again by itself.
    unsafe {
        match EARLIER.get() {
            Some(earlier) => _ = libc::sigaction(signal, &earlier[usize::from(signal == CRASHES[1])], ptr::null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
        if (*info).si_code <= 0 {
            libc::raise(signal);
        }
    }
}
