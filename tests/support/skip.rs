//! For tests that need what the system may forbid, such as a mount.

use std::io::Write;

/// Says that the running test is skipped, or fails it if CI is set.
pub fn skip(reason: &str) {
    let notice = format!("{} is skipped: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    assert!(std::env::var_os("CI").is_none(), "CI is set, but {notice}");
    // Past the capture of output, so that the gap is seen.
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}
