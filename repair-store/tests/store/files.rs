//! Opening, locking, reading and copying files.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use repair_store::{Access, Error, Image, Memory, Use};

use crate::scratch::{Scratch, noise, patched, poke, write_at};
use crate::watched_disk::WatchedDisk;

#[test]
fn what_is_not_an_image_is_named() {
    let scratch = Scratch::new(b"");
    rustix::fs::mkfifoat(rustix::fs::CWD, scratch.path("fifo"), 0o600.into()).unwrap();
    let refusal = |name| Image::open(&scratch.path(name), Access::Read, scratch.settings.clone()).err().unwrap();
    assert!(matches!(refusal("missing"), Error::Missing));
    assert!(matches!(refusal(""), Error::NotAnImage("a folder")));
    assert!(matches!(refusal("fifo"), Error::NotAnImage("a pipe")));
    assert!(scratch.open(Access::Read).unwrap().window(0).unwrap().is_none());
}

#[test]
fn readers_share_and_a_writer_is_alone() {
    let scratch = Scratch::new(b"aaaa");
    let mut readers = [scratch.open(Access::Read).unwrap(), scratch.open(Access::Read).unwrap()];
    assert!(matches!(readers[0].apply(&write_at(0, b"b")), Err(Error::ReadOnly)));
    assert!(matches!(scratch.open(Access::Write), Err(Error::InUse(Use::Locked))));
    drop(readers);
    let _writer = scratch.open(Access::Write).unwrap();
    assert!(matches!(scratch.open(Access::Read), Err(Error::InUse(Use::Locked))));
}

#[test]
fn a_file_cut_short_under_the_map_is_an_error() {
    let scratch = Scratch::new(&noise(1 << 20));
    let image = scratch.open(Access::Read).unwrap();
    image.verify().unwrap();
    File::options().write(true).open(&scratch.image).unwrap().set_len(4096).unwrap();
    assert!(image.read(0, &mut [0; 8192]).unwrap_err().to_string().contains("cut short"));
    let bytes = image.window(0).unwrap().unwrap().to_vec();
    assert!(bytes[..4096] == noise(4096) && bytes[4096..].iter().all(|&byte| byte == 0));
    let message = "cannot read the image near byte 4096: it was cut short while being read";
    assert_eq!(image.verify().unwrap_err().to_string(), message);
}

#[test]
fn a_bus_error_elsewhere_still_ends_the_process() {
    if let Some(path) = std::env::var_os("REPAIR_TEST_BUS_ERROR") {
        let _guarded = Image::open(path.as_ref(), Access::Read, Default::default()).unwrap();
        let file = File::options().read(true).write(true).open(path).unwrap();
        #[allow(unsafe_code)]
        // SAFETY: none; this child process is meant to die of the read.
        let map = unsafe { memmap2::Mmap::map(&file) }.unwrap();
        file.set_len(0).unwrap();
        std::process::exit(map[5000].into());
    }
    let scratch = Scratch::new(&noise(8192));
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg("a_bus_error_elsewhere").env("REPAIR_TEST_BUS_ERROR", &scratch.image).current_dir(scratch.path(""));
    assert_eq!(child.output().unwrap().status.signal(), Some(libc::SIGBUS));
}

#[test]
fn more_images_than_can_be_mapped_are_read() {
    let scratch = Scratch::new(&noise(100_000));
    let images: Vec<Image> = (0..70).map(|_| scratch.open(Access::Read).unwrap()).collect();
    let mut bytes = vec![0; 100_000];
    images[69].will_read(0..u64::MAX);
    images[69].read(0, &mut bytes).unwrap();
    assert!(bytes == noise(100_000));
}

#[test]
fn a_copy_under_way_is_not_taken_for_one_that_crashed() {
    let mut scratch = Scratch::new(&noise(5000));
    let (other, copy) = (scratch.open(Access::Read).unwrap(), scratch.path("copy"));
    scratch.settings.disk = WatchedDisk::new(move |number, _| {
        if number == 2 {
            let error = other.copy_to(&copy, &write_at(0, b"second")).unwrap_err();
            assert!(error.to_string().ends_with("another run is writing it"), "{error}");
        }
        false
    });
    scratch.open(Access::Read).unwrap().copy_to(&scratch.path("copy"), &write_at(0, b"first")).unwrap();
    assert!(fs::read(scratch.path("copy")).unwrap().starts_with(b"first"));
}

#[test]
fn a_copy_keeps_holes_and_replaces_nothing() {
    let scratch = Scratch::new(&noise(5000));
    poke(&scratch.image, 8 << 20, b"end");
    let (image, patch, copy) = (scratch.open(Access::Read).unwrap(), write_at(4 << 20, b"hole"), scratch.path("copy"));
    image.copy_to(&copy, &patch).unwrap();
    assert!(fs::read(&copy).unwrap() == patched(&scratch.bytes(), &patch));
    assert!(copy.metadata().unwrap().blocks() * 512 < 1 << 20);
    assert!(matches!(image.copy_to(&copy, &patch), Err(Error::Exists(_))));
    assert!(matches!(image.copy_to(&scratch.image, &patch), Err(Error::Exists(_))));
    assert_eq!(scratch.names(""), ["copy", "disk.img"]);
}
