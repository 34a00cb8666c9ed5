//! Specs, and the host's functions that they call.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use repair_api::{Argument, Options, Spec};
use repair_runtime::Policies;

use crate::argument::{self, Context, Out, required};
use crate::live::HostRebuild;
use crate::status::{Failure, guard, repair_status};

/// A compiled spec. Once its functions are defined, any number of threads may use it.
#[derive(Clone)]
pub struct repair_spec {
    pub spec: Spec,
    pub options: Options,
    /// These two are for its states.
    pub deadline: Option<Duration>,
    pub rebuilds: Vec<HostRebuild>,
}

impl From<Spec> for repair_spec {
    fn from(spec: Spec) -> Self {
        Self { spec, options: Options::default(), deadline: Policies::default().deadline, rebuilds: Vec::new() }
    }
}

fn make(
    place: Option<&mut MaybeUninit<*mut repair_spec>>,
    get: impl FnOnce() -> Result<Spec, Failure>,
) -> repair_status {
    guard(|| {
        Out::required(place, "spec")?.give(Box::into_raw(Box::new(get()?.into())));
        Ok(())
    })
}

/// Compiles `text`, which may import only `std:` modules. `name` is what messages call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_spec_compile(
    name: *const c_char,
    text: *const c_char,
    spec: Option<&mut MaybeUninit<*mut repair_spec>>,
) -> repair_status {
    // SAFETY: both are C strings.
    make(spec, || unsafe { Ok(Spec::compile(argument::text(name, "name")?, argument::text(text, "text")?)?) })
}

/// Gives the built-in spec of this name, such as "fat", or else compiles this file and those that it imports.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_spec_load(
    name: *const c_char,
    spec: Option<&mut MaybeUninit<*mut repair_spec>>,
) -> repair_status {
    // SAFETY: it is a C string.
    make(spec, || Ok(Spec::find(required(unsafe { argument::path(name) }, "name")?)?))
}

/// Gives the one built-in spec whose signature the bytes have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_spec_detect(
    bytes: *const c_void,
    size: usize,
    spec: Option<&mut MaybeUninit<*mut repair_spec>>,
) -> repair_status {
    // SAFETY: the caller's buffer has this size.
    make(spec, || Ok(Spec::detect(unsafe { argument::bytes(bytes, size, "bytes") }?)?))
}

/// One argument of a host's function. It comes from memory that may be damaged, so it may be anything.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct repair_argument {
    /// A number, a bool, or the address of a record. For bytes, how many there are.
    pub number: u64,
    /// The bytes, which last for the call. NULL for any other type.
    pub bytes: *const u8,
}

/// What a spec's `extern fn` stands for. It gets an argument for each parameter, and must give equal results
/// for equal arguments.
pub type repair_function = Option<unsafe extern "C" fn(context: *mut c_void, arguments: *const repair_argument) -> u64>;

/// Supplies the spec's `extern fn` of this name. `parameter_count` must be the number that the spec declares.
/// `context`, which may be NULL, is passed to every call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_spec_define(
    spec: Option<&mut repair_spec>,
    name: *const c_char,
    parameter_count: usize,
    function: repair_function,
    context: *mut c_void,
) -> repair_status {
    guard(|| {
        // SAFETY: it is a C string.
        let name = unsafe { argument::text(name, "name") }?;
        let (spec, function) = (required(spec, "spec")?, required(function, "function")?);
        let mismatch = |why| Failure(repair_status::REPAIR_BAD_SPEC, why);
        let declared = spec.spec.typed().externs.iter().find(|(_, declared)| declared.name == name);
        let (_, declared) = declared.ok_or_else(|| mismatch(format!("the spec declares no function {name:?}")))?;
        if declared.parameters.len() != parameter_count {
            let wanted = declared.parameters.len();
            return Err(mismatch(format!("the number of parameters of {name:?} is {wanted}, not {parameter_count}")));
        }
        let context = Context::new(context);
        spec.options.functions.add(name, &declared.parameters, move |arguments| {
            let arguments: smallvec::SmallVec<[_; 4]> = arguments.iter().map(repair_argument::new).collect();
            // SAFETY: the function gets as many arguments as its author said.
            unsafe { function(context.pointer(), arguments.as_ptr()) }
        });
        Ok(())
    })
}

impl repair_argument {
    fn new(argument: &Argument) -> Self {
        match *argument {
            Argument::Number(number) => Self { number, bytes: ptr::null() },
            Argument::Bytes(bytes) => Self { number: bytes.len() as u64, bytes: bytes.as_ptr() },
        }
    }
}

/// Frees a spec, unless it is NULL. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn repair_spec_free(spec: Option<Box<repair_spec>>) {
    drop(spec);
}
