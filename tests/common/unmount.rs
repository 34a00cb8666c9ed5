//! Unmounting, among threads that start programs.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use crate::programs::{must, run};

/// A child of another thread holds this one's open files between its fork and its exec, so it may take several tries.
pub fn unmount(folder: &Path, top: &str) {
    for _ in 0..200 {
        if run(folder, "umount", &[top]).code == 0 {
            return;
        }
        sleep(Duration::from_millis(50));
    }
    must(folder, "umount", &[top]);
}
