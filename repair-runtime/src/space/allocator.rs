//! Where a heap's new records come from.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

/// The host's own allocator, for repairs and for [`State::allocate`](crate::State::allocate).
///
/// What is still allocated when the state is dropped stays the host's.
///
/// # Safety
///
/// Memory from `allocate` must be writable and used by nothing else, until it is freed or unregistered.
#[allow(unsafe_code)]
pub unsafe trait Allocator: Send {
    /// `size` bytes, which is not 0, for the spec's struct of this name; the name is empty for plain bytes.
    fn allocate(&mut self, record: &str, size: usize) -> Option<NonNull<u8>>;

    /// Takes memory back.
    ///
    /// # Safety
    ///
    /// It must have come from `allocate`, with this size, and may not be used again.
    unsafe fn free(&mut self, start: NonNull<u8>, size: usize);
}

/// Rust's global allocator, aligned as `malloc` aligns.
pub(super) struct Global;

const ALIGN: usize = 16;

#[allow(unsafe_code)]
// SAFETY: the global allocator gives the same promise.
unsafe impl Allocator for Global {
    fn allocate(&mut self, _: &str, size: usize) -> Option<NonNull<u8>> {
        let layout = Layout::from_size_align(size, ALIGN).ok().filter(|_| size > 0)?;
        // SAFETY: the size is not 0.
        NonNull::new(unsafe { alloc_zeroed(layout) })
    }

    unsafe fn free(&mut self, start: NonNull<u8>, size: usize) {
        // SAFETY: `allocate` has made this layout, and this memory with it.
        unsafe { dealloc(start.as_ptr(), Layout::from_size_align_unchecked(size, ALIGN)) }
    }
}
