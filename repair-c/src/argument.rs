//! What C hands over, tested as far as it can be.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};

use repair_api::Loss;

use crate::status::Failure;

/// A flag that consents to a repair that discards data.
pub const REPAIR_ALLOW_LOSS: u32 = 1;

pub fn required<T>(value: Option<T>, name: &str) -> Result<T, Failure> {
    value.ok_or_else(|| Failure::argument(format_args!("`{name}` is NULL")))
}

pub fn known_flags(flags: u32, known: u32) -> Result<u32, Failure> {
    match flags & !known {
        0 => Ok(flags),
        unknown => Err(Failure::argument(format_args!("the flags {unknown:#x} mean nothing here"))),
    }
}

pub fn loss(flags: u32) -> Result<Loss, Failure> {
    Ok(if known_flags(flags, REPAIR_ALLOW_LOSS)? == 0 { Loss::Refuse } else { Loss::Allow })
}

/// Where a new object is to go. It holds NULL until then.
pub struct Out<'a, T>(&'a mut *mut T);

impl<'a, T> Out<'a, T> {
    pub fn optional(place: Option<&'a mut MaybeUninit<*mut T>>) -> Option<Self> {
        place.map(|place| Self(place.write(ptr::null_mut())))
    }

    pub fn required(place: Option<&'a mut MaybeUninit<*mut T>>, name: &str) -> Result<Self, Failure> {
        required(Self::optional(place), name)
    }

    pub fn give(self, object: *mut T) {
        *self.0 = object;
    }
}

/// # Safety
/// `path` is null, or a C string that outlives the result.
pub unsafe fn path<'a>(path: *const c_char) -> Option<&'a Path> {
    // SAFETY: as the caller promises.
    (!path.is_null()).then(|| Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes())))
}

/// # Safety
/// As for [`path`].
pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: as the caller promises.
    let bytes = required(unsafe { path(text) }, name)?.as_os_str().as_bytes();
    str::from_utf8(bytes).map_err(|error| Failure::argument(format_args!("`{name}` is not UTF-8: {error}")))
}

/// `count` elements, if they can exist. None need no address.
pub fn array<T>(start: *const T, count: usize, name: &str) -> Result<NonNull<[T]>, Failure> {
    let start = if count == 0 { NonNull::dangling() } else { required(NonNull::new(start.cast_mut()), name)? };
    let size = count.checked_mul(size_of::<T>()).filter(|&size| isize::try_from(size).is_ok());
    if size.and_then(|size| start.addr().checked_add(size)).is_none() || !start.is_aligned() {
        return Err(Failure::argument(format_args!("`{name}` cannot have a length of {count} at that address")));
    }
    Ok(NonNull::slice_from_raw_parts(start, count))
}

/// # Safety
/// `start` is null, or leads to `size` bytes that do not change while the result lives.
pub unsafe fn bytes<'a>(start: *const c_void, size: usize, name: &str) -> Result<&'a [u8], Failure> {
    // SAFETY: as the caller promises.
    array(start.cast(), size, name).map(|bytes| unsafe { bytes.as_ref() })
}

/// The pointer that a callback is given back.
#[derive(Clone, Copy)]
pub struct Context(*mut c_void);

// SAFETY: it is only handed back, on the thread that is calling the library.
unsafe impl Send for Context {}
// SAFETY: likewise.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn pointer(self) -> *mut c_void {
        self.0
    }
}
