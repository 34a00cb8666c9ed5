//! A disk that fails at a chosen step, and can then lose what was not synced.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use repair_store::{Disk, RealDisk};

/// What happens at the chosen step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The step fails for lack of space, and later ones work.
    Full,
    /// The process dies. The system keeps everything written.
    Kill,
    /// The power fails, and nothing unsynced survives.
    LoseAll,
    /// The power fails, and every other unsynced write loses its first part.
    Tear,
}

pub const FAULTS: [Fault; 4] = [Fault::Full, Fault::Kill, Fault::LoseAll, Fault::Tear];

enum Unsynced {
    Bytes { file: File, address: u64, old: Vec<u8> },
    Name(PathBuf),
}

pub struct FaultyDisk {
    fault: Fault,
    at: usize,
    /// The kind of each step so far.
    pub steps: Mutex<Vec<&'static str>>,
    /// Each with the inode whose sync makes it durable.
    unsynced: Mutex<Vec<(u64, Unsynced)>>,
}

impl FaultyDisk {
    pub fn new(fault: Fault, at: usize) -> Arc<Self> {
        Arc::new(Self { fault, at, steps: Mutex::default(), unsynced: Mutex::default() })
    }

    /// Whether the chosen step was reached. If so, loses what the fault loses.
    pub fn settle(&self) -> bool {
        if self.steps.lock().unwrap().len() <= self.at {
            return false;
        }
        for (index, (_, change)) in self.unsynced.lock().unwrap().drain(..).enumerate().rev() {
            match (self.fault, change) {
                (Fault::LoseAll, Unsynced::Name(path)) => drop(fs::remove_file(path)),
                (Fault::LoseAll, Unsynced::Bytes { file, address, old }) => file.write_all_at(&old, address).unwrap(),
                (Fault::Tear, Unsynced::Bytes { file, address, old }) if index % 2 == 0 => {
                    file.write_all_at(&old[..old.len() * 2 / 3], address).unwrap();
                }
                _ => {}
            }
        }
        true
    }

    fn step(&self, kind: &'static str) -> io::Result<RealDisk> {
        let mut steps = self.steps.lock().unwrap();
        let fails = if self.fault == Fault::Full { steps.len() == self.at } else { steps.len() >= self.at };
        steps.push(kind);
        if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(RealDisk) }
    }

    fn named(&self, path: &Path) {
        let folder = path.parent().unwrap().metadata().unwrap().ino();
        self.unsynced.lock().unwrap().push((folder, Unsynced::Name(path.into())));
    }
}

impl Disk for FaultyDisk {
    fn write(&self, file: &File, address: u64, bytes: &[u8]) -> io::Result<()> {
        let disk = self.step("write")?;
        let mut old = vec![0; bytes.len()];
        file.read_at(&mut old, address)?;
        let change = Unsynced::Bytes { file: file.try_clone()?, address, old };
        self.unsynced.lock().unwrap().push((file.metadata()?.ino(), change));
        disk.write(file, address, bytes)
    }

    fn resize(&self, file: &File, len: u64) -> io::Result<()> {
        self.step("resize")?.resize(file, len)
    }

    fn backdate(&self, file: &File, time: SystemTime) -> io::Result<()> {
        self.step("backdate")?.backdate(file, time)
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        self.step("sync")?;
        let synced = file.metadata()?.ino();
        self.unsynced.lock().unwrap().retain(|(inode, _)| *inode != synced);
        Ok(())
    }

    fn create(&self, path: &Path, mode: u32) -> io::Result<File> {
        self.step("create")?.create(path, mode).inspect(|_| self.named(path))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.step("create folder")?.create_folder(path)
    }

    fn link(&self, target: &Path, path: &Path) -> io::Result<()> {
        self.step("link")?.link(target, path).inspect(|()| self.named(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step("rename")?.rename(from, to).inspect(|()| self.named(to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step("remove")?.remove(path)
    }
}
