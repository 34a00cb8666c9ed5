//! Tracking that needs no word from the program.

use std::mem::MaybeUninit;

use repair_runtime::Comparing;

use super::state::{Live, repair_state, with};
use crate::argument::{known_flags, required};
use crate::status::repair_status;

/// A flag for repair_find_writes: compare every byte, and do not ask the kernel which pages were written.
pub const REPAIR_COMPARE_ALL: u32 = 8;

/// From now on, no write to the arena or to an allocation needs tracking. A commit checks, and a rollback restores,
/// whatever was written since repair_begin. The state keeps a second copy of its bytes for that. Call it outside a
/// transaction. `flags` is 0 or REPAIR_COMPARE_ALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_find_writes(state: *mut repair_state, flags: u32) -> repair_status {
    let start = |live: &mut Live| {
        let asks_kernel = known_flags(flags, REPAIR_COMPARE_ALL)? == 0;
        Ok(live.state.find_writes(Some(if asks_kernel { Comparing::DirtyPages } else { Comparing::AllBytes }))?)
    };
    // SAFETY: it is a state.
    unsafe { with(state, start) }
}

/// Gives how many bytes have been compared since repair_find_writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_bytes_compared(
    state: *mut repair_state,
    bytes: Option<&mut MaybeUninit<u64>>,
) -> repair_status {
    let fill = |live: &mut Live| required(bytes, "bytes").map(|bytes| _ = bytes.write(live.state.bytes_compared()));
    // SAFETY: it is a state.
    unsafe { with(state, fill) }
}
