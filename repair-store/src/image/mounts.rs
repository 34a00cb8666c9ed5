//! What the kernel says of block devices: mounts, holders and loop devices.

use std::ffi::OsString;
use std::fs::{self, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};

/// A block device.
pub(super) struct Device {
    pub path: PathBuf,
    /// Its folder under /sys.
    sys: PathBuf,
}

impl Device {
    pub fn new(path: &Path, number: u64) -> Self {
        Self { path: path.into(), sys: format!("/sys/dev/block/{}:{}", major(number), minor(number)).into() }
    }

    /// Where it or one of its partitions is mounted, and whether for writing. A writable mount wins.
    pub fn mount(&self) -> Option<(PathBuf, bool)> {
        let folders = entries(&self.sys).filter(|entry| entry.join("partition").exists()).chain([self.sys.clone()]);
        let numbers: Vec<_> = folders.filter_map(|folder| attribute(&folder.join("dev"))).collect();
        find_mount(&fs::read("/proc/self/mountinfo").ok()?, &numbers)
    }

    pub fn is_read_only(&self) -> bool {
        attribute(&self.sys.join("ro")).is_some_and(|flag| flag == b"1")
    }

    /// Whether anything has exclusive use of it: swap, RAID, or a mount that this process cannot see.
    pub fn is_held(&self) -> bool {
        let opened = OpenOptions::new().read(true).custom_flags(libc::O_EXCL).open(&self.path);
        opened.is_err_and(|error| error.kind() == ErrorKind::ResourceBusy)
    }
}

/// The loop devices that are backed by `file`, under any of its names.
pub(super) fn loops_on(file: &Metadata) -> impl Iterator<Item = Device> {
    entries(Path::new("/sys/block")).filter_map(|sys| {
        let name = sys.file_name()?.to_str().filter(|name| name.starts_with("loop"))?;
        let backing = fs::metadata(OsString::from_vec(attribute(&sys.join("loop/backing_file"))?)).ok()?;
        let path = Path::new("/dev").join(name);
        ((backing.dev(), backing.ino()) == (file.dev(), file.ino())).then_some(Device { path, sys })
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn attribute(path: &Path) -> Option<Vec<u8>> {
    let mut value = fs::read(path).ok()?;
    value.pop_if(|last| *last == b'\n');
    Some(value)
}

/// Looks in a table of proc_pid_mountinfo(5) for devices given as `major:minor`.
fn find_mount(table: &[u8], numbers: &[Vec<u8>]) -> Option<(PathBuf, bool)> {
    let mounts = table.split(|&byte| byte == b'\n').filter_map(|line| {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        // The last field has the volume's own options: a read-only view of a writable volume still moves.
        let [_, _, number, _, at, .., options] = fields[..] else { return None };
        numbers.iter().any(|wanted| wanted == number).then(|| (unescape(at), options.starts_with(b"rw")))
    });
    mounts.min_by_key(|(_, writable)| !writable)
}

/// The table writes blanks and backslashes as `\ooo`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |value, digit| value << 3 | digit & 7));
        path.extend_from_slice(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_is_writable_if_its_volume_is() {
        let table = b"30 1 7:1 / /mnt/old ro - ext4 /dev/loop1 ro\n\
                      31 1 7:10 / /mnt/my\\040disk ro shared:1 - vfat /dev/loop10 rw,fmask=0022\n";
        assert_eq!(find_mount(table, &[b"7:1".into()]), Some(("/mnt/old".into(), false)));
        assert_eq!(find_mount(table, &[b"7:1".into(), b"7:10".into()]), Some(("/mnt/my disk".into(), true)));
        assert_eq!(find_mount(table, &[b"7:2".into()]), None);
    }
}
