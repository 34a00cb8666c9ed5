//! A disk that logs its steps, and lets a test fail each or act just before it.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use repair_store::{Disk, RealDisk};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Write { address: u64, bytes: Vec<u8> },
    Resize(u64),
    Backdate,
    Sync,
    Create,
    CreateFolder,
    Link { target: PathBuf },
    Rename { to: PathBuf },
    Remove,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub path: PathBuf,
    pub action: Action,
    pub failed: bool,
}

/// Sees each step before it is taken, with its number, and says whether it fails.
type Hook = dyn Fn(usize, &Step) -> bool + Send + Sync;

pub struct WatchedDisk {
    fails: Box<Hook>,
    steps: Mutex<Vec<Step>>,
}

impl WatchedDisk {
    pub fn new(fails: impl Fn(usize, &Step) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { fails: Box::new(fails), steps: Mutex::default() })
    }

    pub fn steps(&self) -> Vec<Step> {
        self.steps.lock().unwrap().clone()
    }

    fn step<T>(&self, path: &Path, action: Action, take: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let (mut steps, step) = (self.steps.lock().unwrap(), Step { path: path.into(), action, failed: false });
        let result = if (self.fails)(steps.len(), &step) { Err(io::ErrorKind::StorageFull.into()) } else { take() };
        steps.push(Step { failed: result.is_err(), ..step });
        result
    }
}

fn path_of(file: &File) -> PathBuf {
    fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap()
}

impl Disk for WatchedDisk {
    fn write(&self, file: &File, address: u64, bytes: &[u8]) -> io::Result<()> {
        let action = Action::Write { address, bytes: bytes.into() };
        self.step(&path_of(file), action, || RealDisk.write(file, address, bytes))
    }

    fn resize(&self, file: &File, len: u64) -> io::Result<()> {
        self.step(&path_of(file), Action::Resize(len), || RealDisk.resize(file, len))
    }

    fn backdate(&self, file: &File, time: SystemTime) -> io::Result<()> {
        self.step(&path_of(file), Action::Backdate, || RealDisk.backdate(file, time))
    }

    /// What a sync makes durable is worked out from the log, so no test waits for a real one.
    fn sync(&self, file: &File) -> io::Result<()> {
        self.step(&path_of(file), Action::Sync, || Ok(()))
    }

    fn create(&self, path: &Path, mode: u32) -> io::Result<File> {
        self.step(path, Action::Create, || RealDisk.create(path, mode))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.step(path, Action::CreateFolder, || RealDisk.create_folder(path))
    }

    fn link(&self, target: &Path, path: &Path) -> io::Result<()> {
        self.step(path, Action::Link { target: target.into() }, || RealDisk.link(target, path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step(from, Action::Rename { to: to.into() }, || RealDisk.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step(path, Action::Remove, || RealDisk.remove(path))
    }
}
