//! What users do to a mounted volume, in an order that a seed decides.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;
use rustix::fs::{
    CWD, FallocateFlags, FileType, Mode, RenameFlags, XattrFlags, fallocate, lremovexattr, lsetxattr, mknodat,
    renameat_with, statvfs, syncfs,
};

/// Names are drawn from few, so that steps meet each other's files, also those of an earlier mount.
const FOLDERS: [&str; 5] = ["", "a", "b", "a/inner", "b/größe"];
const NAMES: usize = 8;

/// The kernel refuses to seek past it.
pub fn largest_size(file: &mut File) -> u64 {
    (0..62).rev().fold(0, |largest, bit| file.seek(SeekFrom::Start(largest | 1 << bit)).unwrap_or(largest))
}

pub struct Activity {
    top: PathBuf,
    random: Rng,
    /// The unit in which ranges can be inserted and collapsed.
    block: u64,
    /// Deleted, but open.
    held: Vec<File>,
}

impl Activity {
    pub fn new(top: &Path, seed: u64) -> Self {
        FOLDERS.iter().for_each(|folder| drop(fs::create_dir(top.join(folder))));
        Self { top: top.into(), random: Rng::with_seed(seed), block: statvfs(top).unwrap().f_bsize, held: Vec::new() }
    }

    /// A step may fail: not every format allows each, and its file may be gone. Gives the number that did not.
    pub fn work(&mut self, steps: usize) -> usize {
        (0..steps).filter(|_| self.step().is_ok()).count()
    }

    /// Keeps the disk busy, so that a power cut is likely to fall among writes.
    pub fn hurry(&mut self) {
        self.work(4);
        let _ = self.sync();
    }

    fn step(&mut self) -> io::Result<()> {
        match self.random.u8(..100) {
            0..14 => self.write(),
            14..18 => self.append_in_turns(),
            18..22 => self.comb(),
            22..44 => self.change_range(),
            44..51 => self.set_size(),
            51..65 => self.change_attribute(),
            65..82 => self.change_name(),
            82..89 => self.delete(),
            89..92 => self.crowd(),
            92..96 => self.change_owner(),
            96..99 => self.open()?.sync_all(),
            _ => self.sync(),
        }
    }

    fn sync(&self) -> io::Result<()> {
        Ok(syncfs(File::open(&self.top)?)?)
    }

    fn folder(&mut self) -> PathBuf {
        self.top.join(self.random.choice(FOLDERS).unwrap())
    }

    fn path(&mut self) -> PathBuf {
        let number = self.random.usize(..NAMES);
        self.folder().join(format!("{number:0width$}", width = 1 + number * number))
    }

    fn open_with(&mut self, flags: i32) -> io::Result<File> {
        let flags = flags | libc::O_CREAT | libc::O_NOFOLLOW | libc::O_NONBLOCK;
        File::options().write(true).custom_flags(flags).open(self.path())
    }

    fn open(&mut self) -> io::Result<File> {
        self.open_with(0)
    }

    /// Small numbers are as likely as large ones.
    fn up_to_bits(&mut self, bits: u32) -> u64 {
        let bits = self.random.u32(..=bits);
        self.random.u64(..1 << bits)
    }

    fn bytes(&mut self, bits: u32) -> Vec<u8> {
        let mut bytes = vec![0; self.up_to_bits(bits) as usize];
        self.random.fill(&mut bytes);
        bytes
    }

    fn write(&mut self) -> io::Result<()> {
        let bytes = self.bytes(17);
        match self.random.u8(..8) {
            0..4 => self.open_with(libc::O_APPEND)?.write_all(&bytes),
            4 => self.open_with(libc::O_TRUNC)?.write_all(&bytes),
            5 => {
                let buffer = vec![0xD1; 5 * 4096];
                let aligned = &buffer[buffer.as_ptr().align_offset(4096)..][..4 * 4096];
                self.open_with(libc::O_DIRECT)?.write_all_at(aligned, 4096 * self.up_to_bits(10))
            }
            _ => self.open()?.write_all_at(&bytes, self.up_to_bits(36)),
        }
    }

    fn append_in_turns(&mut self) -> io::Result<()> {
        let mut files = [self.open_with(libc::O_APPEND)?, self.open_with(libc::O_APPEND)?];
        for turn in 0..self.random.usize(4..16) {
            files[turn % 2].write_all(&self.bytes(15))?;
            files[turn % 2].sync_data()?;
        }
        Ok(())
    }

    /// Enough extents to split nodes, in rising or falling order. Most are not written, which is quick.
    fn comb(&mut self) -> io::Result<()> {
        let (file, first, teeth) = (self.open()?, self.up_to_bits(12), self.random.u64(..700));
        let is_falling = self.random.bool();
        for tooth in 0..teeth {
            let at = (first + 2 * if is_falling { teeth - tooth } else { tooth }) * self.block;
            if fallocate(&file, FallocateFlags::empty(), at, self.block).is_err() && tooth % 8 == 0 || tooth % 64 == 0 {
                file.write_all_at(b"tooth", at)?;
            }
        }
        Ok(())
    }

    fn change_range(&mut self) -> io::Result<()> {
        let (file, keep) = (self.open()?, FallocateFlags::KEEP_SIZE);
        let at = self.random.u64(..=file.metadata()?.len().min(1 << 23));
        let (len, whole) = (1 + self.up_to_bits(22), self.block << self.random.choice([0, 0, 4]).unwrap());
        let (mode, at, len) = match self.random.u8(..9) {
            0 => (FallocateFlags::empty(), at, 1 + self.up_to_bits(29)),
            1 => (keep, at, 1 + self.up_to_bits(29)),
            2 | 3 => (FallocateFlags::PUNCH_HOLE | keep, at, len),
            4 => (FallocateFlags::ZERO_RANGE, at, len),
            5 => (FallocateFlags::ZERO_RANGE | keep, at, len),
            6 => (FallocateFlags::INSERT_RANGE, at - at % whole, len.next_multiple_of(whole)),
            _ => (FallocateFlags::COLLAPSE_RANGE, at - at % whole, len.next_multiple_of(whole)),
        };
        Ok(fallocate(file, mode, at, len)?)
    }

    fn set_size(&mut self) -> io::Result<()> {
        let mut file = self.open()?;
        if self.random.u8(..6) > 0 {
            return file.set_len(self.up_to_bits(24));
        }
        let largest = largest_size(&mut file);
        if self.random.bool() { file.set_len(largest) } else { file.write_all_at(b"end", largest.saturating_sub(3)) }
    }

    fn change_attribute(&mut self) -> io::Result<()> {
        let path = if self.random.u8(..5) == 0 { self.folder() } else { self.path() };
        let name = self.random.choice(["user.a", "user.längër", "trusted.b", "security.c"]).unwrap();
        // Equal values share a block or an inode.
        let value = match self.random.u8(..5) {
            0 => return Ok(lremovexattr(path, name)?),
            // e2fsck 1.47.0 takes a short link's target for pointers if a value inode is charged to it.
            _ if path.is_symlink() => self.bytes(5),
            1 => vec![b's'; self.random.choice([300, 9000]).unwrap()],
            _ => self.bytes(14),
        };
        Ok(lsetxattr(path, name, &value, XattrFlags::empty())?)
    }

    fn change_name(&mut self) -> io::Result<()> {
        let (old, new) = (self.path(), self.path());
        match self.random.u8(..12) {
            0..3 => fs::hard_link(old, new),
            3..6 => fs::rename(old, new),
            6 => Ok(renameat_with(CWD, old, CWD, new, RenameFlags::EXCHANGE)?),
            7 => Ok(renameat_with(CWD, old, CWD, new, RenameFlags::WHITEOUT)?),
            8 | 9 => symlink("t".repeat(self.random.choice([1, 59, 60, 61, 900]).unwrap()), new),
            10 => Ok(mknodat(CWD, new, FileType::Fifo, Mode::RUSR, 0)?),
            _ => fs::create_dir(new),
        }
    }

    fn delete(&mut self) -> io::Result<()> {
        let path = self.path();
        match self.random.u8(..6) {
            0..3 => {
                self.held.push(File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(&path)?)
            }
            3 => {
                let mut nameless = File::options().write(true).custom_flags(libc::O_TMPFILE).open(self.folder())?;
                nameless.write_all(&self.bytes(16))?;
                self.held.push(nameless);
            }
            4 => self.held.truncate(self.held.len() / 2),
            _ => {}
        }
        fs::remove_file(&path).or_else(|_| fs::remove_dir(&path))
    }

    /// Enough names for an index, or their removal.
    fn crowd(&mut self) -> io::Result<()> {
        let (folder, width, stride) = (self.folder(), self.random.choice([4, 200]).unwrap(), self.random.usize(1..4));
        for number in (0..self.random.usize(..300)).step_by(stride) {
            let path = folder.join(format!("é{number:0width$}"));
            fs::remove_file(&path).or_else(|_| File::create(&path).map(drop))?;
        }
        Ok(())
    }

    fn change_owner(&mut self) -> io::Result<()> {
        let (path, id) = (self.path(), self.random.choice([0, 1, 1000, 70_000, 0x0765_4321]).unwrap());
        match self.random.u8(..8) {
            0 => {
                Command::new("chattr").args(["-p", &id.to_string()]).arg(path).stderr(Stdio::null()).status().map(drop)
            }
            1..5 => lchown(path, Some(id), None),
            _ => lchown(path, None, Some(id)),
        }
    }
}
