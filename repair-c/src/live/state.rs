//! Opening and closing a state, and getting at it.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Mutex, TryLockError};

use repair_runtime::{Arena, Error, Sharing, State, Verdict};

use super::policies::repair_policies;
use super::setup::{self, repair_setup};
use super::verdict::{Latest, repair_verdict};
use crate::argument::{self, Out, required};
use crate::spec::repair_spec;
use crate::status::{Failure, guard, repair_status};

/// A flag for repair_state_open: other processes open the file this way too, and transactions take turns.
pub const REPAIR_SHARED: u32 = 2;
/// A flag for repair_state_open: a commit does not wait for the disk, and so is safe from a kill but not from a power cut.
pub const REPAIR_NO_SYNC: u32 = 4;

/// A running program's memory, under a spec. Use it under the lock that guards that memory. A call that overlaps
/// another, as from a callback, fails.
pub struct repair_state(Mutex<Live>);

pub struct Live {
    pub state: State,
    latest: Latest,
    /// Why a write of the open transaction could not be tracked.
    pub untracked: Option<Failure>,
}

impl Live {
    /// Keeps the verdict of a call for `repair_last_verdict`.
    pub fn judge(&mut self, call: impl FnOnce(&mut State) -> Result<Verdict, Error>) -> Result<(), Failure> {
        let result = call(&mut self.state).inspect_err(|error| self.latest = error.into());
        self.latest = result?.into();
        Ok(())
    }

    pub fn forget_verdict(&mut self) {
        self.latest = Latest::default();
    }
}

impl repair_state {
    fn new(state: State, latest: Latest) -> *mut Self {
        Box::into_raw(Box::new(Self(Mutex::new(Live { state, latest, untracked: None }))))
    }
}

/// The body of every function of a state.
///
/// # Safety
/// `state` is null, or came from this library and has not been freed.
pub unsafe fn with(state: *mut repair_state, work: impl FnOnce(&mut Live) -> Result<(), Failure>) -> repair_status {
    // SAFETY: as the caller promises.
    guard(|| match required(unsafe { state.as_ref() }, "state")?.0.try_lock() {
        Ok(mut live) => work(&mut live),
        Err(TryLockError::WouldBlock) => Err(Failure::argument("another call on this state has not returned yet")),
        Err(TryLockError::Poisoned(_)) => {
            Err(Failure(repair_status::REPAIR_INTERNAL, "an earlier call on this state met a bug in repair".into()))
        }
    })
}

/// Puts memory of the caller under a spec: an arena, a struct of list heads, or a shared mapping. The spec's roots
/// lie in it, and it must outlast the state. Nothing is read yet: see repair_read_in. `setup` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_state_new(
    spec: Option<&repair_spec>,
    arena: *mut c_void,
    size: usize,
    setup: Option<&repair_setup>,
    state: Option<&mut MaybeUninit<*mut repair_state>>,
) -> repair_status {
    guard(|| {
        let (out, start) = (Out::required(state, "state")?, argument::array(arena.cast::<u8>(), size, "arena")?);
        // SAFETY: the caller lends the arena, and has filled in the setup.
        let (setup, arena) = unsafe { (setup::read(required(spec, "spec")?, setup)?, Arena::lent(start.cast(), size)) };
        out.give(repair_state::new(State::new(setup, arena)?, Latest::default()));
        Ok(())
    })
}

/// Reads a file into an arena of the state's own, under the policy for reading in. Commits and repairs then
/// write to the file, wholly or not at all. `flags` may have REPAIR_SHARED and REPAIR_NO_SYNC. `setup` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_state_open(
    spec: Option<&repair_spec>,
    path: *const c_char,
    flags: u32,
    setup: Option<&repair_setup>,
    state: Option<&mut MaybeUninit<*mut repair_state>>,
) -> repair_status {
    guard(|| {
        let (out, flags) =
            (Out::required(state, "state")?, argument::known_flags(flags, REPAIR_SHARED | REPAIR_NO_SYNC)?);
        // SAFETY: the caller has filled in the setup, and the path is a C string.
        let (mut setup, path) = unsafe { (setup::read(required(spec, "spec")?, setup)?, argument::path(path)) };
        setup.sync = flags & REPAIR_NO_SYNC == 0;
        let sharing = if flags & REPAIR_SHARED == 0 { Sharing::Exclusive } else { Sharing::Shared };
        let (state, verdict) = State::open(setup, required(path, "path")?, sharing)?;
        out.give(repair_state::new(state, verdict.into()));
        Ok(())
    })
}

/// Says that the arena is a shared mapping of this file or segment, from its start. Repairs are then written
/// under an undo journal, and one that a crash interrupted is completed now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_state_maps(state: *mut repair_state, path: *const c_char) -> repair_status {
    // SAFETY: they are a state and a C string.
    unsafe { with(state, |live| Ok(live.state.maps(required(argument::path(path), "path")?)?)) }
}

/// Gives the arena and its size, or NULL on failure. `size` may be NULL. An arena of the state's own may move at
/// repair_resize, and with REPAIR_SHARED at any call that checks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_arena(state: *mut repair_state, size: Option<&mut MaybeUninit<usize>>) -> *mut c_void {
    let (mut start, mut len) = (std::ptr::null_mut(), 0);
    let find = |live: &mut Live| {
        len = live.state.arena().len();
        start = live.state.untracked(0, len)?.as_mut_ptr();
        Ok(())
    };
    // SAFETY: it is a state.
    unsafe { with(state, find) };
    size.map(|size| size.write(len));
    start.cast()
}

/// Replaces the policies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_set_policies(
    state: *mut repair_state,
    policies: Option<&repair_policies>,
) -> repair_status {
    let replace = |live: &mut Live| {
        *live.state.policies() = required(policies, "policies")?.read(live.state.policies().deadline)?;
        Ok(())
    };
    // SAFETY: it is a state.
    unsafe { with(state, replace) }
}

/// The verdict of the latest call that could check, even if that call failed; or NULL if this one does. It
/// belongs to the state, and lasts until the next such call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_last_verdict(state: *mut repair_state) -> *const repair_verdict {
    let mut verdict = std::ptr::null();
    let find = |live: &mut Live| {
        verdict = live.latest.view();
        Ok(())
    };
    // SAFETY: it is a state.
    unsafe { with(state, find) };
    verdict
}

/// Rolls back any open transaction and frees the state, unless it is NULL. Allocations stay the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn repair_state_free(state: Option<Box<repair_state>>) {
    guard(|| {
        drop(state);
        Ok(())
    });
}
