//! Bytes in memory, looked at once.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use repair_api::{Slice, apply};

use crate::argument::{self, Out, required};
use crate::plan::repair_plan;
use crate::report::repair_report;
use crate::spec::repair_spec;
use crate::status::{guard, repair_status};

/// Finds what is wrong with the bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_buffer_check(
    spec: Option<&repair_spec>,
    bytes: *const c_void,
    size: usize,
    report: Option<&mut MaybeUninit<*mut repair_report>>,
) -> repair_status {
    guard(|| {
        let (out, repair_spec { spec, options, .. }) = (Out::required(report, "report")?, required(spec, "spec")?);
        // SAFETY: the caller's buffer has this size.
        let bytes = Slice::new(unsafe { argument::bytes(bytes, size, "bytes") }?);
        out.give(repair_report::owned(&spec.check_memory(&bytes, options)?));
        Ok(())
    })
}

/// Works out what repair_buffer_fix would do, and writes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_buffer_plan(
    spec: Option<&repair_spec>,
    bytes: *const c_void,
    size: usize,
    plan: Option<&mut MaybeUninit<*mut repair_plan>>,
) -> repair_status {
    guard(|| {
        let (out, repair_spec { spec, options, .. }) = (Out::required(plan, "plan")?, required(spec, "spec")?);
        // SAFETY: the caller's buffer has this size.
        let bytes = Slice::new(unsafe { argument::bytes(bytes, size, "bytes") }?);
        out.give(repair_plan::owned(&spec.plan_memory(&bytes, options)?, None));
        Ok(())
    })
}

/// Repairs the bytes, wholly or not at all. `flags` is 0 or REPAIR_ALLOW_LOSS. `plan` may be NULL; otherwise it
/// gets the plan, even if that is not written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_buffer_fix(
    spec: Option<&repair_spec>,
    bytes: *mut c_void,
    size: usize,
    flags: u32,
    plan: Option<&mut MaybeUninit<*mut repair_plan>>,
) -> repair_status {
    guard(|| {
        let (out, repair_spec { spec, options, .. }) = (Out::optional(plan), required(spec, "spec")?);
        // SAFETY: the caller's buffer has this size, and nothing else uses it meanwhile.
        let bytes = unsafe { argument::array(bytes.cast::<u8>(), size, "bytes")?.as_mut() };
        let loss = argument::loss(flags)?;
        let plan = spec.plan_memory(&Slice::new(bytes), options)?;
        if let Some(out) = out {
            out.give(repair_plan::owned(&plan, None));
        }
        Ok(apply(&plan, bytes, loss)?)
    })
}
