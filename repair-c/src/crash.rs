//! Running the host's code so that a fault or a failed assertion ends only that code.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGABRT, "SIGABRT"),
];
const HANDLER_STACK: usize = 256 << 10;
/// An allocator that has not answered after so many seconds never will.
const ALLOCATOR_PATIENCE: libc::time_t = 5;

static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

thread_local! {
    /// Where this thread goes if it dies. Null unless it is in the host's code, with none of ours to jump over.
    static PLACE: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
    static CAUSE: Cell<&'static str> = const { Cell::new("") };
    static STACK: Option<Stack> = Stack::install();
}

unsafe extern "C" {
    fn repair_attempt(work: extern "C" fn(*mut c_void, *mut c_void), context: *mut c_void) -> bool;
    fn repair_escape(place: *mut c_void) -> !;
}

/// Calls the host. If that dies, gives the name of the signal.
///
/// # Safety
/// `host` only calls a C function, and holds nothing that needs dropping.
pub unsafe fn attempt<F: FnMut() -> c_int>(host: F) -> Result<c_int, &'static str> {
    extern "C" fn enter<F: FnMut() -> c_int>(context: *mut c_void, place: *mut c_void) {
        // SAFETY: it is the pair below.
        let (host, answer) = unsafe { &mut *context.cast::<(F, c_int)>() };
        PLACE.set(place);
        *answer = host();
        PLACE.set(ptr::null_mut());
    }
    EARLIER.get_or_init(install);
    let _ = STACK.try_with(|_| ());
    let mut context = (host, 0);
    // SAFETY: the frames that a jump leaves, `enter` and `host`, have nothing to drop.
    if unsafe { repair_attempt(enter::<F>, (&raw mut context).cast()) } {
        return Ok(context.1);
    }
    require_allocator();
    Err(CAUSE.get())
}

/// Runs our own code, where a fault ends the process as it would have without [`attempt`].
#[inline]
pub fn unprotected<T>(work: impl FnOnce() -> T) -> T {
    let place = PLACE.replace(ptr::null_mut());
    let result = work();
    PLACE.set(place);
    result
}

fn install() -> [libc::sigaction; SIGNALS.len()] {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that SA_SIGINFO calls for.
    SIGNALS.map(|(signal, _)| unsafe {
        let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
        ours.sa_sigaction = on_signal as Handler as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &ours, &mut earlier);
        earlier
    })
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|it| it.0 == signal).unwrap_or(0);
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t`, a handler may make these calls, the place is in a
    // frame that is still live, and an earlier handler has the type that its flags say.
    unsafe {
        // A signal that was sent may have stopped the thread anywhere. `abort` sends its own to the calling thread.
        let is_fault = (*info).si_code > 0;
        let is_own = is_fault || (*info).si_code == libc::SI_TKILL && (*info).si_pid() == libc::getpid();
        if is_own && !PLACE.get().is_null() {
            CAUSE.set(SIGNALS[index].1);
            let mask = &raw const (*context.cast::<libc::ucontext_t>()).uc_sigmask;
            libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut());
            repair_escape(PLACE.replace(ptr::null_mut()));
        }
        let earlier = EARLIER.get().map_or(mem::zeroed(), |all| all[index]);
        match earlier.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault comes again when this returns, and the core dump then has its address.
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler => {
                if earlier.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                match earlier.sa_flags & libc::SA_SIGINFO {
                    0 => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
                    _ => mem::transmute::<usize, Handler>(handler)(signal, info, context),
                }
            }
        }
    }
}

/// Code that died inside `malloc` may have left it locked. Then the process had better end than hang.
fn require_allocator() {
    // SAFETY: all zeros is a valid `sigevent` and `itimerspec`, and the timer is deleted only if it was made.
    unsafe {
        let (mut event, mut timer, mut when): (libc::sigevent, libc::timer_t, libc::itimerspec) = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
        when.it_value.tv_sec = ALLOCATOR_PATIENCE;
        if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0 {
            libc::timer_settime(timer, 0, &when, ptr::null_mut());
            // Too large for a thread's own cache, which takes no lock.
            libc::free(std::hint::black_box(libc::malloc(4096)));
            libc::timer_delete(timer);
        }
    }
}

/// Room for the handler when the thread's own stack has overflowed, as by recursion round a cycle.
struct Stack(Vec<u8>);

impl Stack {
    fn current() -> libc::stack_t {
        // SAFETY: all zeros is a valid `stack_t`, and this only asks.
        unsafe {
            let mut current = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            current
        }
    }

    fn install() -> Option<Self> {
        let mut room = (Self::current().ss_flags & libc::SS_DISABLE != 0).then(|| Vec::with_capacity(HANDLER_STACK))?;
        let ours =
            libc::stack_t { ss_sp: Vec::<u8>::as_mut_ptr(&mut room).cast(), ss_flags: 0, ss_size: HANDLER_STACK };
        // SAFETY: the room is kept until `drop` has withdrawn it.
        (unsafe { libc::sigaltstack(&ours, ptr::null_mut()) } == 0).then_some(Self(room))
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let current = Self::current();
        if current.ss_sp == self.0.as_mut_ptr().cast() {
            // SAFETY: it only withdraws the room.
            unsafe { libc::sigaltstack(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..current }, ptr::null_mut()) };
        }
    }
}
