//! Image files and block devices, as the command line treats them.

use std::borrow::Cow;
use std::ffi::c_char;
use std::mem::MaybeUninit;

use repair_api::{Access, Image, Settings};

use crate::argument::{self, Out, required};
use crate::plan::repair_plan;
use crate::report::repair_report;
use crate::spec::repair_spec;
use crate::status::{Failure, guard, repair_status};

/// # Safety
/// Both are C strings or null.
unsafe fn open(path: *const c_char, undo_file: *const c_char, access: Access) -> Result<Image, Failure> {
    // SAFETY: as the caller promises.
    let [path, undo_file] = [path, undo_file].map(|path| unsafe { argument::path(path) });
    let settings = Settings { undo_file: undo_file.map(Into::into), ..Settings::default() };
    Ok(Image::open_with(required(path, "path")?, access, settings)?)
}

fn choose<'a>(given: Option<&'a repair_spec>, image: &Image) -> Result<Cow<'a, repair_spec>, Failure> {
    given.map_or_else(|| Ok(Cow::Owned(image.detect()?.into())), |given| Ok(Cow::Borrowed(given)))
}

/// Finds what is wrong with a file or a block device. If `spec` is NULL, the format is detected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_file_check(
    spec: Option<&repair_spec>,
    path: *const c_char,
    report: Option<&mut MaybeUninit<*mut repair_report>>,
) -> repair_status {
    guard(|| {
        let out = Out::required(report, "report")?;
        // SAFETY: it is a C string.
        let image = unsafe { open(path, std::ptr::null(), Access::Read) }?;
        let repair_spec { spec, options, .. } = &*choose(spec, &image)?;
        out.give(repair_report::owned(&image.check(spec, options)?));
        Ok(())
    })
}

/// Works out what repair_file_fix would do, and writes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_file_plan(
    spec: Option<&repair_spec>,
    path: *const c_char,
    plan: Option<&mut MaybeUninit<*mut repair_plan>>,
) -> repair_status {
    guard(|| {
        let out = Out::required(plan, "plan")?;
        // SAFETY: it is a C string.
        let mut image = unsafe { open(path, std::ptr::null(), Access::Read) }?;
        let repair_spec { spec, options, .. } = &*choose(spec, &image)?;
        out.give(repair_plan::owned(image.plan(spec, options)?.plan(), None));
        Ok(())
    })
}

/// Repairs a file in place under an undo journal, after completing any fix that was interrupted. The journal is
/// the new file `undo_file`, or a numbered one if that is NULL. The rest is as for repair_buffer_fix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_file_fix(
    spec: Option<&repair_spec>,
    path: *const c_char,
    undo_file: *const c_char,
    flags: u32,
    plan: Option<&mut MaybeUninit<*mut repair_plan>>,
) -> repair_status {
    guard(|| {
        let (out, loss) = (Out::optional(plan), argument::loss(flags)?);
        // SAFETY: they are C strings.
        let mut image = unsafe { open(path, undo_file, Access::Write) }?;
        let resumed = image.finish()?;
        let repair_spec { spec, options, .. } = &*choose(spec, &image)?;
        let fix = image.plan(spec, options)?;
        let (plan, written) = (fix.plan().clone(), fix.apply(loss));
        if let Some(out) = out {
            let latest = written.iter().flatten().chain(&resumed).next();
            out.give(repair_plan::owned(&plan, latest.map(|written| &*written.journal)));
        }
        Ok(written.map(drop)?)
    })
}

/// Writes a repaired copy to the new file `copy`, and leaves the original alone. The rest is as for repair_file_fix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_file_copy(
    spec: Option<&repair_spec>,
    path: *const c_char,
    copy: *const c_char,
    flags: u32,
    plan: Option<&mut MaybeUninit<*mut repair_plan>>,
) -> repair_status {
    guard(|| {
        let (out, loss) = (Out::optional(plan), argument::loss(flags)?);
        // SAFETY: they are C strings.
        let (copy, mut image) =
            unsafe { (required(argument::path(copy), "copy")?, open(path, std::ptr::null(), Access::Read)?) };
        let repair_spec { spec, options, .. } = &*choose(spec, &image)?;
        let fix = image.plan(spec, options)?;
        if let Some(out) = out {
            out.give(repair_plan::owned(fix.plan(), None));
        }
        Ok(fix.write_copy(copy, loss)?)
    })
}

/// Takes back the fix whose journal is `undo_file`, or the latest if that is NULL, and removes the journal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_file_undo(path: *const c_char, undo_file: *const c_char) -> repair_status {
    // SAFETY: they are C strings.
    guard(|| Ok(unsafe { open(path, undo_file, Access::Write) }?.undo().map(drop)?))
}
