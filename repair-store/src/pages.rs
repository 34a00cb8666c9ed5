//! Room for large arrays that are read at random, where finding a page costs as much as reading from it.

const HUGE_PAGE: usize = 2 << 20;
/// An allocator puts its own words before a block.
const HEADER: usize = 64;

/// Makes room for `len` values in all, in huge pages as far as they fill them and the system has them.
pub fn reserve_in_huge_pages<T>(values: &mut Vec<T>, len: usize) {
    let bytes = len * size_of::<T>();
    if bytes < HUGE_PAGE {
        return values.reserve_exact(len.saturating_sub(values.len()));
    }
    // Only a mapping that is all of one kind can grow without a copy.
    if values.capacity() * size_of::<T>() >= HUGE_PAGE {
        advise(values, 0, true);
    }
    // The kernel aligns a mapping that is a whole number of them.
    let capacity = ((bytes + HEADER).next_multiple_of(HUGE_PAGE) - HEADER) / size_of::<T>();
    values.reserve_exact(capacity.saturating_sub(values.len()));
    advise(values, 0, true);
    // A huge page takes all its memory at the first touch.
    advise(values, bytes / HUGE_PAGE * HUGE_PAGE, false);
}

/// For the vector's pages, from so many bytes after the start of the first.
fn advise<T>(values: &mut Vec<T>, skipped: usize, is_huge: bool) {
    let before = values.as_ptr().addr() % rustix::param::page_size();
    let start = values.as_mut_ptr().wrapping_byte_sub(before).wrapping_byte_add(skipped).cast();
    let len = (before + values.capacity() * size_of::<T>()).saturating_sub(skipped);
    #[allow(unsafe_code)]
    // SAFETY: the vector lies in these pages, and this advice changes neither their contents nor their protection.
    unsafe {
        libc::madvise(start, len, if is_huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
    }
}
