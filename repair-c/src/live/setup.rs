//! What a state is opened with.

use std::ffi::{CString, c_char, c_void};
use std::ptr::NonNull;

use repair_runtime::{Allocator, Setup, Shape};

use super::layout::repair_type;
use super::policies::repair_policies;
use crate::argument::{Context, array};
use crate::spec::repair_spec;
use crate::status::Failure;

/// What a state is opened with. Zeros give the defaults. It is copied, so that only `context` must outlast the call.
#[repr(C)]
pub struct repair_setup {
    pub policies: repair_policies,
    /// The type of the arena, if it is to be compared with the spec's roots.
    pub root: *const repair_type,
    /// Other types to compare with the spec.
    pub types: *const repair_type,
    pub type_count: usize,
    /// In place of malloc, for repairs and for repair_allocate. `type` is the spec's name for the record, or "".
    /// It may give NULL.
    pub allocate: Option<unsafe extern "C" fn(context: *mut c_void, r#type: *const c_char, size: usize) -> *mut c_void>,
    /// In place of free. Give both, or neither.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void, pointer: *mut c_void, size: usize)>,
    /// Passed to those two.
    pub context: *mut c_void,
}

/// # Safety
/// The pointers in `given` are null, or lead to what they say.
pub unsafe fn read(spec: &repair_spec, given: Option<&repair_setup>) -> Result<Setup, Failure> {
    let mut setup = Setup::new(&spec.spec);
    setup.options = spec.options.clone();
    setup.allocator = Some(Box::new(Malloc));
    setup.policies.deadline = spec.deadline;
    let mut setup = spec.rebuilds.iter().fold(setup, |setup, rebuild| rebuild.add_to(setup));
    let Some(given) = given else { return Ok(setup) };
    setup.policies = given.policies.read(spec.deadline)?;
    // SAFETY: as the caller promises.
    unsafe {
        setup.root = given.root.as_ref().map(|root| root.read()).transpose()?.map(Shape::Struct);
        let types = array(given.types, given.type_count, "types")?.as_ref();
        setup.structs = types.iter().map(|it| it.read()).collect::<Result<_, _>>()?;
    }
    match (given.allocate, given.release) {
        (Some(allocate), Some(release)) => {
            setup.allocator = Some(Box::new(Hosts { allocate, release, context: Context::new(given.context) }));
        }
        (None, None) => {}
        _ => return Err(Failure::argument("give both `allocate` and `release`, or neither")),
    }
    Ok(setup)
}

/// So that the program can treat a record from a repair like any of its own.
struct Malloc;

// SAFETY: `malloc` gives that promise.
unsafe impl Allocator for Malloc {
    fn allocate(&mut self, _: &str, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: any size may be asked for.
        NonNull::new(unsafe { libc::malloc(size) }.cast())
    }

    unsafe fn free(&mut self, start: NonNull<u8>, _: usize) {
        // SAFETY: it came from `malloc`.
        unsafe { libc::free(start.as_ptr().cast()) }
    }
}

struct Hosts {
    allocate: unsafe extern "C" fn(*mut c_void, *const c_char, usize) -> *mut c_void,
    release: unsafe extern "C" fn(*mut c_void, *mut c_void, usize),
    context: Context,
}

// SAFETY: the host has said that these stand in for `malloc` and `free`.
unsafe impl Allocator for Hosts {
    fn allocate(&mut self, record: &str, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: it gets what its type says.
        NonNull::new(
            unsafe { (self.allocate)(self.context.pointer(), CString::new(record).ok()?.as_ptr(), size) }.cast(),
        )
    }

    unsafe fn free(&mut self, start: NonNull<u8>, size: usize) {
        // SAFETY: it came from `allocate`.
        unsafe { (self.release)(self.context.pointer(), start.as_ptr().cast(), size) }
    }
}
