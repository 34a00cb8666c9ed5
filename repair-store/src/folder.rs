//! A folder to write files into. No link in it is followed, and nothing in it is replaced.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_OMIT, Uid};
use rustix::io::Errno;

use crate::Error;

const SECOND: i64 = 1_000_000_000;
/// No image gets to make a program that runs as its owner or its group.
const SET_ID: u32 = 0o6000;

/// An open folder. Each name that it is given must be a single one, and not `..`.
pub struct Folder(OwnedFd);

/// What to keep of a file besides its contents.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// The permissions.
    pub mode: Option<u32>,
    /// The owner, which only root can set.
    pub user: Option<u32>,
    /// The group, which only root can set.
    pub group: Option<u32>,
    /// In nanoseconds since 1970.
    pub modified: Option<i64>,
    /// In nanoseconds since 1970.
    pub accessed: Option<i64>,
}

impl Folder {
    /// Makes the folder if need be, and says whether it did. A new one is private if `attributes` will give it a mode.
    pub fn create(path: &Path, attributes: Attributes) -> Result<(Self, bool), Error> {
        let create = || {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let is_new = is_new(fs::mkdir(path, attributes.first_mode(0o777)))?;
            Ok((Self(fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?), is_new))
        };
        create().map_err(|cause| Error::Folder { path: path.into(), cause })
    }

    /// The folder that these names lead to.
    pub fn open<'a>(&self, names: impl IntoIterator<Item = &'a [u8]>) -> io::Result<Self> {
        let (flags, mut folder) = (OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, self.0.try_clone()?);
        for name in names {
            folder = fs::openat(folder, name, flags, Mode::empty())?;
        }
        Ok(Self(folder))
    }

    /// Makes a folder, unless there is one. Says whether it did.
    pub fn add_folder(&self, name: &[u8], attributes: Attributes) -> io::Result<bool> {
        let is_new = is_new(fs::mkdirat(&self.0, name, attributes.first_mode(0o777)))?;
        if is_new || self.open([name]).is_ok() { Ok(is_new) } else { Err(Errno::EXIST.into()) }
    }

    /// Makes a file, and removes it again unless `fill` succeeds.
    pub fn add_file<E: From<io::Error>>(
        &self,
        name: &[u8],
        attributes: Attributes,
        fill: impl FnOnce(&File) -> Result<(), E>,
    ) -> Result<(), E> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(fs::openat(&self.0, name, flags, attributes.first_mode(0o666)).map_err(io::Error::from)?);
        fill(&file).inspect_err(|_| _ = fs::unlinkat(&self.0, name, AtFlags::empty()))?;
        attributes.give(&file, SET_ID);
        Ok(())
    }

    /// Makes a symbolic link.
    pub fn add_link(&self, name: &[u8], attributes: Attributes, target: &[u8]) -> io::Result<()> {
        fs::symlinkat(target, &self.0, name)?;
        let (user, group) = attributes.owners();
        let _ = fs::chownat(&self.0, name, user, group, AtFlags::SYMLINK_NOFOLLOW);
        let _ = fs::utimensat(&self.0, name, &attributes.times(), AtFlags::SYMLINK_NOFOLLOW);
        Ok(())
    }

    /// Gives a file of another folder, or of this one, a second name.
    pub fn add_name(&self, name: &[u8], folder: &Self, first_name: &[u8]) -> io::Result<()> {
        Ok(fs::linkat(&folder.0, first_name, &self.0, name, AtFlags::empty())?)
    }

    /// Gives this folder its attributes. That comes last, since they may forbid writing to it.
    pub fn finish(&self, attributes: Attributes) {
        attributes.give(&self.0, 0);
    }
}

fn is_new(made: Result<(), Errno>) -> io::Result<bool> {
    if made == Err(Errno::EXIST) { Ok(false) } else { Ok(made.map(|()| true)?) }
}

impl Attributes {
    /// Nobody else may look until it has its own mode.
    fn first_mode(self, usual: u32) -> Mode {
        Mode::from_raw_mode(if self.mode.is_some() { usual & 0o700 } else { usual })
    }

    fn owners(self) -> (Option<Uid>, Option<Gid>) {
        let is_id = |id: &u32| *id != u32::MAX;
        (self.user.filter(is_id).map(Uid::from_raw), self.group.filter(is_id).map(Gid::from_raw))
    }

    fn times(self) -> Timestamps {
        let time = |time: Option<i64>| match time {
            Some(time) => Timespec { tv_sec: time.div_euclid(SECOND), tv_nsec: time.rem_euclid(SECOND) as _ },
            None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        };
        Timestamps { last_access: time(self.accessed), last_modification: time(self.modified) }
    }

    /// As far as the user and the file system can. The contents are worth having without.
    fn give(self, file: impl AsFd, forbidden: u32) {
        let (user, group) = self.owners();
        if user.is_some() || group.is_some() {
            let _ = fs::fchown(&file, user, group);
        }
        let _ = self.mode.map(|mode| fs::fchmod(&file, Mode::from_raw_mode(mode & !forbidden)));
        let _ = fs::futimens(&file, &self.times());
    }
}
