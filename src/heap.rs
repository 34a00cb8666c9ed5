//! A check of a small image spends a seventh of its time on faults in fresh memory. Huge pages under the
//! start of the heap save those, and cost at most their own size.

const HUGE_PAGE: usize = 2 << 20;
const HUGE_PAGES: usize = 2;
/// Each round of a fix frees what the next one needs, so the C library should keep it.
const KEPT: i32 = 16 << 20;
/// The C library reserves 64 MiB of addresses for each thread's heap. Under a cap below this, the threads share one.
const TIGHT: libc::rlim_t = 2 << 30;

#[allow(unsafe_code)]
pub fn prepare() {
    // SAFETY: these calls only tune the allocator and advise the kernel about memory that it has handed us.
    // The block is never read or written, and what is left of it is never freed.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, KEPT);
        libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT);
        let mut cap = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        if libc::getrlimit(libc::RLIMIT_AS, &mut cap) == 0 && cap.rlim_cur < TIGHT {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
        let block = libc::malloc((HUGE_PAGES + 1) * HUGE_PAGE);
        if !block.is_null() {
            let before = HUGE_PAGE - block.addr() % HUGE_PAGE;
            libc::madvise(block.byte_add(before), HUGE_PAGES * HUGE_PAGE, libc::MADV_HUGEPAGE);
            std::hint::black_box(libc::realloc(block, before));
        }
    }
}
