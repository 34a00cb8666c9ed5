//! Results that C reads as plain structs, along with what their pointers lead to.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::ptr;

use repair_api::Message;

/// Keeps strings and arrays alive, and in place.
#[derive(Default)]
pub struct Storage(Vec<Box<dyn Any>>);

impl Storage {
    pub fn array<T: 'static>(&mut self, elements: Vec<T>) -> *const T {
        let start = if elements.is_empty() { ptr::null() } else { elements.as_ptr() };
        self.0.push(Box::new(elements));
        start
    }

    /// Exactly these bytes, which hold no zero.
    pub fn string(&mut self, bytes: impl Into<Vec<u8>>) -> *const c_char {
        self.array(CString::new(bytes).unwrap_or_default().into_bytes_with_nul()).cast()
    }

    /// Escaped for a terminal.
    pub fn message(&mut self, message: &Message) -> *const c_char {
        self.string(message.to_string())
    }

    pub fn name(&mut self, name: &str) -> *const c_char {
        self.message(&name.to_owned().into())
    }
}

/// The view comes first, so that its address is that of the whole.
#[repr(C)]
pub struct Owned<View> {
    pub view: View,
    storage: Storage,
}

impl<View> Owned<View> {
    pub fn new(build: impl FnOnce(&mut Storage) -> View) -> Box<Self> {
        let mut storage = Storage::default();
        Box::new(Self { view: build(&mut storage), storage })
    }
}

/// Makes a view that lasts until [`free`].
pub fn new<View>(build: impl FnOnce(&mut Storage) -> View) -> *mut View {
    Box::into_raw(Owned::new(build)).cast()
}

/// # Safety
/// `view` is null, or came from [`new`] and is not used again.
pub unsafe fn free<View>(view: *mut View) {
    if !view.is_null() {
        // SAFETY: `new` made it from such a box.
        drop(unsafe { Box::from_raw(view.cast::<Owned<View>>()) });
    }
}
