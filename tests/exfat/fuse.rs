//! Mounting an image with exfat-fuse.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::programs::{must, run};
use crate::unmount::unmount;

/// Runs `work` on the file `image` in a folder, mounted; after `format`, if that is not empty.
pub fn mounted<T>(folder: &Path, sector: usize, format: &[&str], work: impl FnOnce(&Path) -> T) -> Result<T, String> {
    let attached = run(folder, "losetup", &["--find", "--show", "--sector-size", &sector.to_string(), "image"]);
    if attached.code != 0 {
        return Err(attached.text);
    }
    let (device, top) = (attached.text.trim(), folder.join("mount"));
    if !format.is_empty() {
        must(folder, "mkfs.exfat", &[format, &[device]].concat());
    }
    fs::create_dir_all(&top).unwrap();
    // It stays in the foreground, so that its last writes can be waited for.
    let mut driver = Command::new("/usr/sbin/mount.exfat-fuse");
    driver.arg("-d").arg(device).arg(&top).stdout(Stdio::null()).stderr(Stdio::null());
    let (mut driver, mut result) = (driver.spawn().expect("scripts/test installs it"), None);
    while driver.try_wait().unwrap().is_none() && run(folder, "mountpoint", &["mount"]).code != 0 {
        sleep(Duration::from_millis(5));
    }
    if driver.try_wait().unwrap().is_none() {
        result = Some(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&top))));
        unmount(folder, "mount");
    }
    driver.wait().unwrap();
    must(folder, "losetup", &["--detach", device]);
    result.map(Result::unwrap).ok_or_else(|| "exfat-fuse cannot mount it".into())
}
