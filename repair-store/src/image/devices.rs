//! Block devices, and which of them show the bytes of an image.
//!
//! A partition lies on its disk, and a loop device on a file or on another device. Two names show the same bytes if
//! following that down ends in the same place.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{major, makedev, minor};

use super::lease::is_open_for_writing;
use crate::ranges::intersect;

/// The unit of sizes under /sys, whatever the device's own.
const SECTOR: u64 = 512;
/// The kernel allows no cycle, but devices may come and go while they are followed.
const MOST_LAYERS: usize = 64;

/// A block device, by its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Device(pub u64);

/// Something that holds bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    File { device: u64, inode: u64 },
    Device(Device),
}

/// Something and all that it lies on, from the top down, with its bytes in the last of them.
struct Stack {
    layers: Vec<Layer>,
    bytes: Range<u64>,
}

/// A device that shows some of an image's bytes. It may be the image itself.
pub(super) struct Alias {
    pub device: Device,
    /// Whether it is a loop device that lies on the image.
    pub is_attached: bool,
    /// Whether it shows no other bytes.
    pub is_within: bool,
}

/// The devices that show any byte of the file or device at `path`.
pub(super) fn aliases(path: &Path, metadata: &Metadata) -> Vec<Alias> {
    let stack = |top| Stack::under(top, path, metadata);
    let image = stack(Layer::of(metadata));
    let mut disks = Vec::from_iter(entries("/sys/block").filter(|it| it.join("loop").exists()).flat_map(Device::at));
    if let Layer::Device(bottom) = image.bottom() {
        disks.push(bottom);
    }
    let alias = |device: Device| {
        let other = stack(Layer::Device(device));
        let shared = intersect(&other.bytes, &image.bytes);
        (other.layers[0] == image.layers[0] || other.bottom() == image.bottom() && !shared.is_empty()).then(|| Alias {
            device,
            is_attached: device.is_loop() && other.layers[1..].contains(&image.layers[0]),
            is_within: shared == other.bytes,
        })
    };
    disks.into_iter().flat_map(|disk| [disk].into_iter().chain(disk.partitions())).filter_map(alias).collect()
}

impl Layer {
    fn of(metadata: &Metadata) -> Self {
        match metadata.file_type().is_block_device() {
            true => Self::Device(Device(metadata.rdev())),
            false => Self::File { device: metadata.dev(), inode: metadata.ino() },
        }
    }

    /// A file may grow, so it has no end.
    fn bytes(self) -> Range<u64> {
        let len = if let Self::Device(device) = self { device.size() } else { None };
        0..len.unwrap_or(u64::MAX)
    }
}

impl Stack {
    /// `path` and `image` are what is looked for.
    fn under(top: Layer, path: &Path, image: &Metadata) -> Self {
        let mut stack = Self { layers: vec![top], bytes: top.bytes() };
        while let Layer::Device(device) = stack.bottom()
            && stack.layers.len() < MOST_LAYERS
            && let Some((below, offset)) =
                device.disk().map(|(disk, start)| (Layer::Device(disk), start)).or_else(|| device.backing(path, image))
        {
            stack.layers.push(below);
            let shifted = stack.bytes.start.saturating_add(offset)..stack.bytes.end.saturating_add(offset);
            // The kernel keeps a partition that reaches past the end of its disk.
            stack.bytes = intersect(&shifted, &below.bytes());
        }
        stack
    }

    fn bottom(&self) -> Layer {
        self.layers[self.layers.len() - 1]
    }
}

impl Device {
    /// The device that a folder under /sys describes.
    fn at(folder: PathBuf) -> Option<Self> {
        Self::parse(fs::read(folder.join("dev")).ok()?.trim_ascii_end())
    }

    /// From `major:minor`.
    pub fn parse(number: &[u8]) -> Option<Self> {
        let (major, minor) = str::from_utf8(number).ok()?.split_once(':')?;
        Some(Self(makedev(major.parse().ok()?, minor.parse().ok()?)))
    }

    /// Its usual name, which a container may lack.
    pub fn path(self) -> PathBuf {
        let folder = fs::read_link(self.folder()).unwrap_or_default();
        Path::new("/dev").join(folder.file_name().unwrap_or_default().to_string_lossy().replace('!', "/"))
    }

    pub fn partitions(self) -> impl Iterator<Item = Self> {
        entries(self.folder()).filter(|entry| entry.join("partition").exists()).flat_map(Self::at)
    }

    /// Itself, and the devices that cannot be held while it is: its partitions, or its disk.
    pub fn family(self) -> Vec<Self> {
        self.partitions().chain([self]).chain(self.disk().map(|(disk, _)| disk)).collect()
    }

    /// Whether it is a loop device that is attached to something.
    pub fn is_loop(self) -> bool {
        self.folder().join("loop").exists()
    }

    pub fn is_read_only(self) -> bool {
        self.number("ro") == Some(1)
    }

    /// Whether anything has exclusive use of it or of a partition: swap, RAID, or a mount that no table shows.
    pub fn is_held(self, path: &Path) -> bool {
        self.open(path, libc::O_EXCL).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy)
    }

    fn open(self, path: &Path, flags: i32) -> std::io::Result<File> {
        if Layer::of(&path.metadata()?) != Layer::Device(self) {
            return Err(ErrorKind::NotFound.into());
        }
        OpenOptions::new().read(true).custom_flags(flags).open(path)
    }

    fn size(self) -> Option<u64> {
        self.number("size")?.checked_mul(SECTOR)
    }

    /// Of a partition: its disk, and where it starts.
    fn disk(self) -> Option<(Self, u64)> {
        let start = self.number("start")?.checked_mul(SECTOR)?;
        Some((Self::at(self.folder().join(".."))?, start))
    }

    /// Of a loop device: what it is attached to, and where it starts.
    fn backing(self, path: &Path, image: &Metadata) -> Option<(Layer, u64)> {
        let offset = self.number("loop/offset")?;
        Some((self.ask_for_backing().or_else(|| self.infer_backing(offset, path, image))?, offset))
    }

    /// Exact, whatever the file is called and in whichever mount namespace. It takes the right to read the device.
    fn ask_for_backing(self) -> Option<Layer> {
        const LOOP_GET_STATUS64: libc::Ioctl = 0x4C05;
        // A `struct loop_info64`.
        let (file, mut status) = (self.open(&self.path(), 0).ok()?, [0_u64; 29]);
        #[allow(unsafe_code)]
        // SAFETY: this is a loop device, which fills in that structure of 232 bytes and nothing else.
        let result = unsafe { libc::ioctl(file.as_raw_fd(), LOOP_GET_STATUS64, status.as_mut_ptr()) };
        let [device, inode, number, ..] = status;
        (result == 0).then_some(if number == 0 { Layer::File { device, inode } } else { Layer::Device(Self(number)) })
    }

    /// The name under /sys may mean something else here. So the image counts too if the device fits it, and something
    /// has it open for writing.
    fn infer_backing(self, offset: u64, path: &Path, image: &Metadata) -> Option<Layer> {
        let name = PathBuf::from(OsString::from_vec(self.attribute("loop/backing_file")?));
        let (room, limit) = (image.len().saturating_sub(offset), self.number("loop/sizelimit")?);
        let size = if limit == 0 { room } else { room.min(limit) } / SECTOR * SECTOR;
        let is_written = || File::open(path).and_then(|file| is_open_for_writing(&file));
        if image.is_file()
            && self.size() == Some(size)
            && !self.is_read_only()
            && is_written().unwrap_or_else(|_| name.file_name() == path.file_name())
        {
            return Some(Layer::of(image));
        }
        name.metadata().ok().as_ref().map(Layer::of)
    }

    fn folder(self) -> PathBuf {
        format!("/sys/dev/block/{}:{}", major(self.0), minor(self.0)).into()
    }

    fn attribute(self, name: &str) -> Option<Vec<u8>> {
        let mut value = fs::read(self.folder().join(name)).ok()?;
        value.pop_if(|last| *last == b'\n');
        Some(value)
    }

    fn number(self, name: &str) -> Option<u64> {
        String::from_utf8(self.attribute(name)?).ok()?.parse().ok()
    }
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
