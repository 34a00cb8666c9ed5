//! Full checks and repairs of a state. `repair_last_verdict` gives what they find.

use std::mem::MaybeUninit;

use repair_runtime::{State, Statistics};

use super::state::{Live, repair_state, with};
use crate::argument::{loss, required};
use crate::status::repair_status;

/// Checks everything, and changes nothing. Damage gives REPAIR_OK: see repair_last_verdict.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_check(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| live.judge(State::check)) }
}

/// Checks everything, and repairs what is wrong. `flags` is 0 or REPAIR_ALLOW_LOSS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_fix(state: *mut repair_state, flags: u32) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| loss(flags).and_then(|loss| live.judge(|state| state.repair(loss)))) }
}

/// After a failure: rolls back any open transaction, checks everything, and repairs what is wrong, with the
/// consent that the policies give. Never call it from a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_recover(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| live.judge(State::recover)) }
}

/// Makes the scheduled full check, if one is due. repair_begin does too; this is for idle moments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_check_if_due(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| live.judge(State::check_if_due)) }
}

/// Says that the bytes have come from elsewhere, and checks them all under the policy `on_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_read_in(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| live.judge(State::read_in)) }
}

/// Checks everything under the policy `on_write`. The caller then writes the bytes out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_before_writing(state: *mut repair_state) -> repair_status {
    // SAFETY: it is a state.
    unsafe { with(state, |live| live.judge(State::before_writing)) }
}

/// What a state's checks have cost.
#[repr(C)]
pub struct repair_statistics {
    /// How many checks looked only at what was touched.
    pub incremental_checks: u64,
    /// How many looked at everything.
    pub full_checks: u64,
    /// How many rows the checks of commits have examined.
    pub operations: u64,
    /// How many bytes are kept for incremental checks.
    pub kept_bytes: usize,
}

/// Fills in what the state's checks have cost so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_get_statistics(
    state: *mut repair_state,
    statistics: Option<&mut MaybeUninit<repair_statistics>>,
) -> repair_status {
    let fill = |live: &mut Live| {
        let Statistics { incremental_checks, full_checks, operations, kept_bytes, .. } = live.state.statistics();
        required(statistics, "statistics")?.write(repair_statistics {
            incremental_checks,
            full_checks,
            operations,
            kept_bytes,
        });
        Ok(())
    };
    // SAFETY: it is a state.
    unsafe { with(state, fill) }
}
