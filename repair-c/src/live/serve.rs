//! A request that may die: abandon it, repair the state, and try it again.

use std::ffi::{c_int, c_void};

use super::checks::repair_recover;
use super::state::{Live, repair_state, with};
use super::transaction::{repair_begin, repair_commit, repair_rollback};
use crate::argument::required;
use crate::crash::attempt;
use crate::status::repair_status::{self, *};
use crate::status::{Failure, guard};

/// The work of one transaction, which it neither begins nor ends. It gives 0 to have that committed.
pub type repair_request = Option<unsafe extern "C" fn(state: *mut repair_state, context: *mut c_void) -> c_int>;

/// Runs a request in a transaction, and commits it. If it dies of a fault or of abort(), or its commit is rejected,
/// this does what repair_recover does and tries it again, up to three times in all. After the last try it gives
/// REPAIR_SET_ASIDE, and the state is consistent. If the request gives anything but 0, it is rolled back, and this gives
/// REPAIR_DECLINED at once.
///
/// The first call installs handlers for SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT. A request that dies is left by
/// siglongjmp, so it may hold no lock and rely on no destructor. docs/c.md says exactly when that is safe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_serve(
    state: *mut repair_state,
    request: repair_request,
    context: *mut c_void,
) -> repair_status {
    let serve = || {
        let (request, mut tries) = (required(request, "request")?, 0_u64);
        // SAFETY: it is a state, which is not locked while the request runs. That is a C function.
        unsafe {
            loop {
                tries += 1;
                Failure::of(repair_begin(state))?;
                let failure = match attempt(|| request(state, context)) {
                    Ok(0) => match Failure::of(repair_commit(state)) {
                        Err(Failure(REPAIR_VIOLATED | REPAIR_WOULD_LOSE | REPAIR_NOT_REPAIRABLE, why)) => why,
                        result => return result,
                    },
                    Ok(answer) => {
                        Failure::of(repair_rollback(state))?;
                        return Err(Failure(REPAIR_DECLINED, format!("the request gave {answer}")));
                    }
                    Err(signal) => format!("it died of {signal}"),
                };
                tracing::warn!(tries, %failure, "a request failed");
                Failure::of(repair_recover(state)).map_err(|Failure(status, why)| {
                    Failure(status, format!("the request failed ({failure}), and the state stays damaged: {why}"))
                })?;
                let mut retries = 0;
                let ask = |live: &mut Live| {
                    retries = live.state.policies().retries;
                    Ok(())
                };
                Failure::of(with(state, ask))?;
                if tries > retries.into() {
                    tracing::error!(tries, "set a request aside");
                    let why = format!("the request was set aside after try {tries}: {failure}");
                    return Err(Failure(REPAIR_SET_ASIDE, why));
                }
            }
        }
    };
    guard(serve)
}
