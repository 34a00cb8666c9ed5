//! Begin, write, commit and roll back.

use std::ffi::c_void;

use repair_runtime::State;

use super::state::{Live, repair_state, with};
use crate::status::{Failure, repair_status};

/// Opens a transaction, after a full check if one is due or the policy asks for one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_begin(state: *mut repair_state) -> repair_status {
    let begin = |live: &mut Live| live.judge(State::begin).map(|()| live.untracked = None);
    // SAFETY: it is a state.
    unsafe { with(state, begin) }
}

/// Says that these bytes, of the arena or of one allocation, are about to be written. If this fails inside a
/// transaction, so does its commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_track(state: *mut repair_state, bytes: *mut c_void, size: usize) -> repair_status {
    let track = |live: &mut Live| {
        let tracked = live.state.write(live.state.address_of(bytes.cast()), size).map(drop);
        tracked.map_err(Failure::from).inspect_err(|failure| _ = live.untracked.get_or_insert_with(|| failure.clone()))
    };
    // SAFETY: it is a state.
    unsafe { with(state, track) }
}

/// Inside a transaction, cuts the arena or pads it with zeros. It must be the state's own, and may move.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_resize(state: *mut repair_state, size: usize) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| Ok(live.state.resize(size)?)) }
}

/// Checks what the transaction touched, and ends it. If this fails, the transaction has been rolled back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_commit(state: *mut repair_state) -> repair_status {
    let commit = |live: &mut Live| {
        let Some(Failure(status, why)) = live.untracked.take() else { return live.judge(State::commit) };
        live.forget_verdict();
        live.state.rollback()?;
        Err(Failure(status, format!("a write could not be tracked: {why}")))
    };
    // SAFETY: it is a state.
    unsafe { with(state, commit) }
}

/// Takes back every tracked write, registration and allocation of the transaction, and ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_rollback(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| Ok(live.state.rollback()?)) }
}
