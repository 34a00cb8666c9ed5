//! Block devices and mounts, on loop devices that each test makes. They need root, and skip without it unless CI is set.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use repair_store::{Access, Error, Image, Memory, Patch, Use};

use crate::scratch::{Scratch, mixed_patch, noise, patched, poke, write_at};
use crate::skip::skip;

/// The output of a tool, or `None` once it has said why the test is skipped.
fn run(tool: &str, options: &[&str], paths: &[&Path]) -> Option<String> {
    let output = Command::new(tool).args(options.iter().map(OsStr::new)).args(paths).output();
    let reason = match output {
        Ok(output) if output.status.success() => return Some(String::from_utf8(output.stdout).unwrap().trim().into()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().into(),
        Err(error) => error.to_string(),
    };
    skip(&format!("{tool}: {reason}"));
    None
}

fn refusal(scratch: &Scratch, path: &Path, access: Access) -> Option<Use> {
    match Image::open(path, access, scratch.settings.clone()) {
        Ok(_) => None,
        Err(Error::InUse(user)) => Some(user),
        Err(other) => panic!("{other}"),
    }
}

struct Loop(PathBuf);

impl Loop {
    /// Attaches the scratch image, which from then on is the device.
    fn attach(scratch: &mut Scratch, options: &[&str]) -> Option<Self> {
        Self::on(&scratch.image, options).inspect(|device| scratch.image.clone_from(&device.0))
    }

    fn on(backing: &Path, options: &[&str]) -> Option<Self> {
        run("losetup", &[&["--find", "--show"], options].concat(), &[backing]).map(|path| Self(path.into()))
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        run("losetup", &["--detach"], &[&self.0]);
    }
}

struct Mount(PathBuf);

impl Mount {
    fn new(device: &Path, at: PathBuf, options: &str) -> Option<Self> {
        std::fs::create_dir_all(&at).unwrap();
        run("mount", &["-o", options], &[device, &at]).map(|_| Self(at))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        run("umount", &[], &[&self.0]);
    }
}

#[test]
fn a_device_is_read_fixed_copied_and_undone() {
    let old = noise(1 << 20);
    let mut scratch = Scratch::new(&old);
    let Some(_device) = Loop::attach(&mut scratch, &[]) else { return };
    let mut bytes = vec![0; old.len()];
    scratch.open(Access::Read).unwrap().read(0, &mut bytes).unwrap();
    assert!(bytes == old);

    scratch.half_fix(&mixed_patch());
    assert!(scratch.is_unfinished());
    let written = scratch.open(Access::Write).unwrap().finish().unwrap().unwrap();
    assert_eq!(written.journal, scratch.path("state/repair/device-1048576.1.undo"));
    scratch.open(Access::Read).unwrap().copy_to(&scratch.path("copy"), &Patch::default()).unwrap();
    assert!(std::fs::read(scratch.path("copy")).unwrap() == patched(&old, &mixed_patch()));

    assert!(matches!(scratch.fix(&Patch { resize: Some(4096), edits: vec![] }), Err(Error::DeviceResize)));
    scratch.undo().unwrap();
    assert!(scratch.bytes() == old);
}

#[test]
fn a_large_device_is_not_undone_after_a_write_near_the_fix() {
    let mut scratch = Scratch::new(b"start");
    File::options().write(true).open(&scratch.image).unwrap().set_len(400 << 20).unwrap();
    let Some(_device) = Loop::attach(&mut scratch, &[]) else { return };
    scratch.fix(&write_at(201 << 20, b"boot sector")).unwrap();
    poke(&scratch.image, (202 << 20) + 512, b"table");
    assert!(matches!(scratch.undo(), Err(Error::Journal { .. })));
    poke(&scratch.image, (202 << 20) + 512, &[0; 5]);
    scratch.undo().unwrap();
}

#[test]
fn a_journal_follows_its_device_to_another_name() {
    let (mut first, mut second) = (Scratch::new(&noise(1 << 20)), Scratch::new(&vec![3; 1 << 20]));
    second.settings = first.settings.clone();
    let Some(device) = Loop::attach(&mut first, &[]) else { return };
    first.half_fix(&mixed_patch());
    File::open(&first.image).unwrap().sync_all().unwrap();
    drop(device);

    let _other = Loop::attach(&mut second, &[]).unwrap();
    second.fix(&write_at(0, b"other")).unwrap();
    first.image = first.path("disk.img");
    let _device = Loop::attach(&mut first, &[]).unwrap();
    assert!(first.is_unfinished());
    first.undo().unwrap();
    assert!(first.bytes() == noise(1 << 20));
}

#[test]
fn old_bytes_are_compared_again_before_writing() {
    let mut scratch = Scratch::new(&noise(1 << 20));
    let Some(_device) = Loop::attach(&mut scratch, &[]) else { return };
    let mut image = scratch.open(Access::Write).unwrap();
    image.read(0, &mut [0; 512]).unwrap();
    poke(&scratch.image, 9, b"theirs");
    assert!(matches!(image.apply(&write_at(0, b"ours")), Err(Error::Changed)));
    assert!(scratch.bytes()[..4] == noise(4) && scratch.names("state/repair").is_empty());
}

#[test]
fn a_device_that_is_held_or_write_protected_is_refused() {
    let mut scratch = Scratch::new(&noise(1 << 20));
    let Some(device) = Loop::attach(&mut scratch, &[]) else { return };
    let holder = File::options().read(true).custom_flags(libc::O_EXCL).open(&scratch.image).unwrap();
    for access in [Access::Read, Access::Write] {
        assert!(matches!(scratch.open(access), Err(Error::InUse(Use::Busy))));
    }
    drop((holder, device));
    scratch.image = scratch.path("disk.img");
    let _device = Loop::attach(&mut scratch, &["--read-only"]).unwrap();
    assert!(matches!(scratch.open(Access::Write), Err(Error::ReadOnly)));
    assert!(scratch.open(Access::Read).is_ok());
}

#[test]
fn mounts_are_seen_through_the_device_and_through_its_file() {
    let mut scratch = Scratch::new(&vec![0; 1 << 20]);
    let file = scratch.image.clone();
    let Some(_) = run("mke2fs", &["-q"], &[&file]) else { return };
    let Some(device) = Loop::attach(&mut scratch, &[]) else { return };
    let refusal = |path, access| refusal(&scratch, path, access);
    assert_eq!(refusal(&file, Access::Read), None);
    assert_eq!(refusal(&file, Access::Write), Some(Use::Attached(device.0.clone())));
    for (options, writable) in [("ro", false), ("rw", true)] {
        let Some(mount) = Mount::new(&device.0, scratch.path("mount point"), options) else { return };
        let mounted = Use::Mounted { at: mount.0.clone(), writable };
        for path in [&file, &device.0] {
            assert_eq!(refusal(path, Access::Read), writable.then(|| mounted.clone()));
            assert_eq!(refusal(path, Access::Write), Some(mounted.clone()));
        }
    }
}

#[test]
fn a_mount_is_seen_under_every_name_of_its_bytes_and_under_no_other() {
    let scratch = Scratch::new(&vec![0; 4 << 20]);
    let file = &scratch.image;
    let Some(disk) = Loop::on(file, &["--partscan"]) else { return };
    let partition = |number: u64| {
        let arguments = [number, number * 2048, 2048].map(|it| PathBuf::from(it.to_string()));
        run("addpart", &[], &[&disk.0, &arguments[0], &arguments[1], &arguments[2]])?;
        let path = PathBuf::from(format!("{}p{number}", disk.0.display()));
        run("mke2fs", &["-q"], &[&path]).map(|_| path)
    };
    let Some((first, second)) = partition(1).zip(partition(2)) else { return };
    let window = ["--offset=1M", "--sizelimit=1M"];
    let [at_offset, on_partition, beside] =
        [(&disk.0, &window[..]), (&first, &[]), (file, &window)].map(|(on, options)| Loop::on(on, options).unwrap());
    let stacked = Loop::on(&at_offset.0, &[]).unwrap();
    assert_eq!(refusal(&scratch, &first, Access::Write), Some(Use::Attached(on_partition.0.clone())));

    let volumes = [&first, &at_offset.0, &on_partition.0, &beside.0, &stacked.0];
    for volume in volumes {
        let Some(mount) = Mount::new(volume, scratch.path("top"), "rw") else { return };
        let mounted = Some(Use::Mounted { at: mount.0.clone(), writable: true });
        for access in [Access::Read, Access::Write] {
            for name in volumes.into_iter().chain([file, &disk.0]) {
                assert_eq!(refusal(&scratch, name, access), mounted, "{name:?}, with {volume:?} mounted");
            }
            assert_eq!(refusal(&scratch, &second, access), None, "with {volume:?} mounted");
        }
    }
}

#[test]
fn the_partitions_of_a_mounted_disk_bar_no_more_than_the_mount() {
    let scratch = Scratch::new(&vec![0; 4 << 20]);
    let Some(disk) = Loop::on(&scratch.image, &["--partscan"]) else { return };
    run("addpart", &[], &[&disk.0, "1".as_ref(), "1024".as_ref(), "6144".as_ref()]).unwrap();
    // The kernel keeps the partitions of a disk that shrinks, so this one comes to reach past the end.
    let file = File::options().write(true).open(&scratch.image).unwrap();
    file.set_len(1 << 20).unwrap();
    run("losetup", &["--set-capacity"], &[&disk.0]).unwrap();
    file.set_len(4 << 20).unwrap();
    let after = Loop::on(&scratch.image, &["--offset=1M"]).unwrap();
    run("mke2fs", &["-q"], &[&disk.0]).unwrap();

    let Some(_mount) = Mount::new(&disk.0, scratch.path("top"), "ro") else { return };
    assert_eq!(refusal(&scratch, &disk.0, Access::Read), None);
    assert_eq!(refusal(&scratch, &after.0, Access::Write), None);
}

#[test]
fn a_mount_that_no_table_shows_is_seen_though_its_name_is_gone() {
    let scratch = Scratch::new(&vec![0; 1 << 20]);
    let (link, top) = (scratch.path("link"), scratch.path("top"));
    let Some(_) = run("mke2fs", &["-q"], &[&scratch.image]) else { return };
    std::fs::hard_link(&scratch.image, &link).unwrap();
    let Some(mount) = Mount::new(&link, top.clone(), "loop") else { return };
    let _user = File::open(&top).unwrap();
    run("umount", &["--lazy"], &[&top]).unwrap();
    std::mem::forget(mount);
    std::fs::remove_file(link).unwrap();
    for access in [Access::Read, Access::Write] {
        // Another test's namespace may have a copy of the mount.
        assert!(matches!(refusal(&scratch, &scratch.image, access), Some(Use::Busy | Use::MountedElsewhere { .. })));
    }
}

#[test]
fn a_sparse_image_that_fills_its_disk_can_be_undone_or_finished() {
    let mut scratch = Scratch::new(&vec![0; 1 << 20]);
    let Some(_) = run("mke2fs", &["-q"], &[&scratch.image]) else { return };
    let Some(device) = Loop::attach(&mut scratch, &[]) else { return };
    let Some(mount) = Mount::new(&device.0, scratch.path("small"), "rw") else { return };
    scratch.image = mount.0.join("sparse.img");
    File::create(&scratch.image).unwrap().set_len(4 << 20).unwrap();
    std::fs::write(mount.0.join("ballast"), vec![1; 600_000]).unwrap();
    let patch = write_at(0, &vec![7; 600_000]);
    assert!(matches!(scratch.fix(&patch), Err(Error::Interrupted { .. })));
    scratch.undo().unwrap();
    assert!(scratch.bytes() == vec![0; 4 << 20]);

    assert!(matches!(scratch.fix(&patch), Err(Error::Interrupted { .. })));
    std::fs::remove_file(mount.0.join("ballast")).unwrap();
    scratch.open(Access::Write).unwrap().finish().unwrap().unwrap();
    assert!(scratch.bytes() == patched(&vec![0; 4 << 20], &patch));
}
