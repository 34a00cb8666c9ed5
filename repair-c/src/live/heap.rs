//! Allocations, for a spec that has a `heap`.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::state::{repair_state, with};
use crate::argument::{Out, required, text};
use crate::status::repair_status;

/// Makes an allocation of the caller part of the state. `type` is the spec's name for its struct, or "" for plain
/// bytes. Its contents need no tracking until the transaction ends. A rollback unregisters it, and leaves it to the
/// caller to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_register(
    state: *mut repair_state,
    r#type: *const c_char,
    pointer: *mut c_void,
    size: usize,
) -> repair_status {
    // SAFETY: they are a state, a C string, and memory that the caller lends.
    unsafe {
        with(state, |live| {
            let kind = live.state.kind(text(r#type, "type")?)?;
            Ok(live.state.register(required(NonNull::new(pointer.cast()), "pointer")?, size, kind)?)
        })
    }
}

/// Takes an allocation out of the state. A rollback registers it again, so free it only after the commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_unregister(state: *mut repair_state, pointer: *mut c_void) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| Ok(live.state.unregister(pointer.addr() as u64)?)) }
}

/// Allocates zeros and registers them. A rollback frees them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_allocate(
    state: *mut repair_state,
    r#type: *const c_char,
    size: usize,
    pointer: Option<&mut MaybeUninit<*mut c_void>>,
) -> repair_status {
    let out = Out::required(pointer, "pointer");
    // SAFETY: they are a state and a C string.
    unsafe {
        with(state, |live| {
            let (out, kind) = (out?, live.state.kind(text(r#type, "type")?)?);
            out.give(ptr::with_exposed_provenance_mut(live.state.allocate(size, kind)? as usize));
            Ok(())
        })
    }
}

/// Unregisters an allocation. If it came from repair_allocate or from a repair, the commit frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_release(state: *mut repair_state, pointer: *mut c_void) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| Ok(live.state.free(pointer.addr() as u64)?)) }
}
