//! Where block devices are mounted, in any mount namespace.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::devices::Device;
use crate::Use;

/// A mount of one of `devices` that this process can see. A writable mount wins.
pub(super) fn here(devices: &[Device]) -> Option<Use> {
    let (at, writable) = find_mount(&fs::read("/proc/self/mountinfo").ok()?, devices)?;
    Some(Use::Mounted { at, writable })
}

/// A mount of one of `devices` that any process can see. A writable mount wins.
pub(super) fn anywhere(devices: &[Device]) -> Option<Use> {
    let mut seen = HashSet::new();
    let mounts = fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| {
        let (process, folder) = (entry.file_name().to_str()?.parse().ok()?, entry.path());
        // A table follows from these two. Those of another user's process are hidden, though its table is not.
        let view = fs::read_link(folder.join("ns/mnt")).ok().zip(fs::read_link(folder.join("root")).ok());
        if view.is_some_and(|view| !seen.insert(view)) {
            return None;
        }
        Some((process, find_mount(&fs::read(folder.join("mountinfo")).ok()?, devices)?))
    });
    let (process, (at, writable)) = mounts.min_by_key(|(_, (_, writable))| !writable)?;
    Some(Use::MountedElsewhere { at, writable, process })
}

/// Looks in a table of proc_pid_mountinfo(5).
fn find_mount(table: &[u8], devices: &[Device]) -> Option<(PathBuf, bool)> {
    let mounts = table.split(|&byte| byte == b'\n').filter_map(|line| {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        // The last field has the volume's own options: a read-only view of a writable volume still moves.
        let [_, _, number, _, at, .., options] = fields[..] else { return None };
        devices.contains(&Device::parse(number)?).then(|| (unescape(at), options.starts_with(b"rw")))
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
        let device = |minor| Device(rustix::fs::makedev(7, minor));
        assert_eq!(find_mount(table, &[device(1)]), Some(("/mnt/old".into(), false)));
        assert_eq!(find_mount(table, &[device(1), device(10)]), Some(("/mnt/my disk".into(), true)));
        assert_eq!(find_mount(table, &[device(2)]), None);
    }
}
