//! Writes the chosen files: the folders, then their contents, then second names, and last the folders' attributes.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use repair_engine::{File, read_file};
use repair_store::{Attributes, Folder, Overlay};

use super::links::confined;
use super::{Files, Volume};
use crate::{EngineError, Error, FileKind, Memory, Message, Options, StoreError, parts};

/// How many files of a folder one thread takes at a time.
const FILES: usize = 256;
const LONGEST_TARGET: u64 = 4095;

/// How much has been written, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    /// Not counting folders.
    pub files: AtomicU64,
    /// Not counting holes.
    pub bytes: AtomicU64,
}

/// Something that was not written as the image has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Remark {
    /// As in its [`Entry`](super::Entry).
    pub path: Message,
    /// Such as "is not written: something of that name is there".
    pub words: Message,
    /// Whether the folder lacks data because of it.
    pub is_failure: bool,
}

enum Failure {
    /// The other files may still be written.
    File(io::Error),
    All(Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}

struct Writer<'a> {
    volume: &'a Volume,
    memory: &'a dyn Memory,
    top: Folder,
    path: &'a Path,
    options: &'a Options,
    progress: &'a Progress,
    remarks: &'a Mutex<Vec<Remark>>,
}

impl Files<'_> {
    /// Writes the chosen files below a folder, which is made if need be. Nothing there is replaced, and no name or
    /// link leads outside it. A file that cannot be written gets a remark, and does not hold up the rest.
    pub fn write_to(
        &self,
        path: impl AsRef<Path>,
        options: &Options,
        progress: &Progress,
    ) -> Result<Vec<Remark>, Error> {
        let (path, remarks) = (path.as_ref(), Mutex::default());
        self.store.stop_mapping();
        for volume in self.volumes.iter().filter(|volume| volume.is_chosen[0]) {
            let own = attributes(&volume.tree().files[0]);
            let (top, is_new) = match &volume.name {
                None => Folder::create(path, own)?,
                Some(name) => {
                    let (above, _) = Folder::create(path, Attributes::default())?;
                    let made = above.add_folder(name, own).and_then(|is_new| Ok((above.open([&**name])?, is_new)));
                    made.map_err(|cause| StoreError::Folder { path: path.into(), cause })?
                }
            };
            parts::inside(self.store, volume.bytes.as_ref(), |memory| {
                let mut repaired = Overlay::new(memory);
                repaired.apply(&volume.recovery.patch).map_err(EngineError::Read)?;
                Writer { volume, memory: &repaired, top, path, options, progress, remarks: &remarks }.write(is_new)
            })?;
        }
        self.store.verify().map_err(EngineError::Read)?;
        let mut remarks: Vec<_> = remarks.into_inner().unwrap_or_else(PoisonError::into_inner);
        remarks.sort();
        Ok(remarks)
    }
}

fn attributes(&File { mode, user, group, modified, accessed, .. }: &File) -> Attributes {
    Attributes { mode, user, group, modified, accessed }
}

impl Writer<'_> {
    fn write(&self, is_top_new: bool) -> Result<(), Error> {
        let files = &self.volume.tree().files;
        let (folders, mut rest): (Vec<_>, Vec<_>) =
            self.volume.chosen().skip(1).partition(|&index| files[index].kind == FileKind::Folder);
        let mut made = Vec::from_iter(is_top_new.then_some(0));
        for index in folders {
            let File { parent, name, .. } = &files[index];
            let is_new = self.open(*parent).and_then(|above| above.add_folder(name, attributes(&files[index])));
            made.extend(self.settle(index, is_new.map_err(Failure::File))?.filter(|&is_new| is_new).map(|_| index));
        }
        // In the order of the image, so that a disk seeks little.
        rest.sort_by_key(|&index| (files[index].parent, files[index].pieces.first().map(|piece| piece.1.start)));
        let (seconds, firsts): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|&index| files[index].kind == FileKind::File && files[index].same_as.is_some());
        let batches = firsts.chunk_by(|&a, &b| files[a].parent == files[b].parent).flat_map(|it| it.chunks(FILES));
        let write = |batch: &[usize]| {
            let (mut buffer, mut written) = (Vec::new(), Vec::new());
            let folder = self.open(files[batch[0]].parent);
            for &index in batch {
                let folder = folder.as_ref().map_err(|error| io::Error::from(error.kind()).into());
                written.extend(
                    self.settle(index, folder.and_then(|it| self.add(it, index, &mut buffer)))?.map(|()| index),
                );
            }
            Ok(written)
        };
        let written: Result<Vec<_>, Error> = match self.options.parallel {
            true => Vec::from_iter(batches).into_par_iter().map(write).collect(),
            false => batches.map(write).collect(),
        };
        let mut written = written?.concat();
        written.sort_unstable();
        for index in seconds {
            // A copy serves where the first name is not ours, or the file system has no links.
            let first = files[index].same_as.filter(|first| written.binary_search(first).is_ok()).map(|it| &files[it]);
            let link = |first: &File| {
                self.open(files[index].parent)?.add_name(&files[index].name, &self.open(first.parent)?, &first.name)
            };
            match first.map(link) {
                Some(Ok(())) => drop(self.progress.files.fetch_add(1, Relaxed)),
                _ => drop(write(&[index])?),
            }
        }
        for &index in made.iter().rev() {
            self.settle(index, self.open(index).map(|it| it.finish(attributes(&files[index]))).map_err(Failure::File))?;
        }
        Ok(())
    }

    fn open(&self, folder: usize) -> io::Result<Folder> {
        let tree = self.volume.tree();
        self.top.open(tree.way(folder).into_iter().map(|index| &*tree.files[index].name))
    }

    fn remark(&self, index: usize, words: Vec<u8>, is_failure: bool) {
        let remark = Remark { path: self.volume.path(index), words: Message(words), is_failure };
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner).push(remark);
    }

    fn settle<T>(&self, index: usize, result: Result<T, Failure>) -> Result<Option<T>, Error> {
        let why = match result {
            _ if self.options.control.cancel.load(Relaxed) => return Err(Error::Cancelled),
            Ok(done) => return Ok(Some(done)),
            Err(Failure::All(error)) => return Err(error),
            Err(Failure::File(cause)) => match cause.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem => {
                    return Err(StoreError::Folder { path: self.path.into(), cause }.into());
                }
                ErrorKind::AlreadyExists => "something of that name is there".into(),
                _ => cause.to_string(),
            },
        };
        self.remark(index, format!("is not written: {why}").into(), true);
        Ok(None)
    }

    fn add(&self, folder: &Folder, index: usize, buffer: &mut Vec<u8>) -> Result<(), Failure> {
        let file = &self.volume.tree().files[index];
        match file.kind {
            FileKind::Link if file.size > LONGEST_TARGET => {
                return Err(Failure::File(ErrorKind::InvalidFilename.into()));
            }
            FileKind::Link => {
                let mut target = Vec::new();
                self.read(file, buffer, |_, bytes| target.write_all(bytes))?;
                target.truncate(target.iter().position(|&byte| byte == 0).unwrap_or(target.len()));
                let safe = confined(&target, self.volume.tree().way(file.parent).len());
                folder.add_link(&file.name, attributes(file), &safe)?;
                if safe != target {
                    self.remark(index, [b"leads to ", &*safe, b", in place of ", &target].concat(), false);
                }
            }
            FileKind::File => folder.add_file(&file.name, attributes(file), |out| {
                let mut end = 0;
                self.read(file, buffer, |offset, bytes| {
                    end = offset + bytes.len() as u64;
                    out.write_all_at(bytes, offset)
                })?;
                if end < file.size && file.codec.is_none() {
                    out.set_len(file.size).map_err(Failure::File)
                } else {
                    Ok(())
                }
            })?,
            _ => {
                self.remark(index, b"is not written: it is a device, a pipe or a socket".into(), false);
                return Ok(());
            }
        }
        self.progress.files.fetch_add(1, Relaxed);
        Ok(())
    }

    fn read(
        &self,
        file: &File,
        buffer: &mut Vec<u8>,
        mut take: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let mut taken = Ok(());
        let mut take = |offset, bytes: &[u8]| {
            self.progress.bytes.fetch_add(bytes.len() as u64, Relaxed);
            taken = take(offset, bytes);
            taken.is_ok()
        };
        read_file(self.memory, file, self.options, buffer, &mut take).map_err(|it| Failure::All(it.into()))?;
        Ok(taken?)
    }
}
