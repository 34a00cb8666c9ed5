//! Room for large arrays that are read at random, where finding a page costs as much as reading from it.

const HUGE_PAGE: usize = 2 << 20;
/// An allocator puts its own words before a block.
const HEADER: usize = 64;

/// Makes room for `len` values in all, in huge pages if they fill any and the system has them.
pub fn reserve_in_huge_pages<T>(values: &mut Vec<T>, len: usize) {
    let bytes = len * size_of::<T>();
    if bytes < HUGE_PAGE {
        return values.reserve_exact(len.saturating_sub(values.len()));
    }
    // The kernel aligns a mapping that is a whole number of them.
    let capacity = ((bytes + HEADER).next_multiple_of(HUGE_PAGE) - HEADER) / size_of::<T>();
    values.reserve_exact(capacity.saturating_sub(values.len()));
    #[cfg(target_os = "linux")]
    {
        let before = values.as_ptr().addr() % rustix::param::page_size();
        let start = values.as_mut_ptr().wrapping_byte_sub(before).cast();
        #[allow(unsafe_code)]
        // SAFETY: the vector lies in these pages, and this advice changes neither their contents nor their protection.
        unsafe {
            libc::madvise(start, before + values.capacity() * size_of::<T>(), libc::MADV_HUGEPAGE);
        }
    }
}
