//! A file system that keeps no promise beyond those in `docs/safety.md`: what is durable, what is
//! not yet, and all that a power cut can make of the two.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashSet;

use crate::watched_disk::{Action, Step};

/// Files, folders and links, as a program finds them.
pub type Tree = BTreeMap<Rc<Path>, Entry<Bytes>>;
type Bytes = Rc<Vec<u8>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Entry<F> {
    File(F),
    Folder,
    Link(PathBuf),
}

/// A file's name and its bytes become durable separately, so names lead to numbered files.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Stored {
    names: BTreeMap<Rc<Path>, Entry<usize>>,
    files: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    Write {
        file: usize,
        address: usize,
        bytes: Bytes,
    },
    Resize {
        file: usize,
        len: usize,
    },
    /// Sets or removes names in one folder, all at once.
    Names(Vec<(Rc<Path>, Option<Entry<usize>>)>),
}

/// Which bytes of a write reach the disk, from their offset and its length.
type Tear = fn(usize, usize) -> bool;
const TEARS: [Tear; 3] = [|at, len| at < len / 3, |at, len| at >= len / 3, |at, _| at % 2 == 0];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct System {
    durable: Stored,
    unsynced: Vec<Change>,
}

impl Stored {
    fn apply(&mut self, change: &Change, tear: Option<Tear>) {
        match change {
            Change::Write { file, address, bytes } => {
                let file = Rc::make_mut(&mut self.files[*file]);
                for (at, &byte) in bytes.iter().enumerate() {
                    if tear.is_none_or(|arrives| arrives(at, bytes.len())) {
                        file.resize(file.len().max(address + at + 1), 0);
                        file[address + at] = byte;
                    }
                }
            }
            Change::Resize { file, len } => Rc::make_mut(&mut self.files[*file]).resize(*len, 0),
            Change::Names(names) => names.iter().cloned().for_each(|(path, entry)| match entry {
                Some(entry) => drop(self.names.insert(path, entry)),
                None => drop(self.names.remove(&path)),
            }),
        }
    }

    /// What can be reached from the first name, which is the top folder.
    fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        for (path, entry) in &self.names {
            if tree.is_empty() || tree.contains_key(path.parent().unwrap()) {
                tree.insert(path.clone(), entry.map(|&file| self.files[file].clone()));
            }
        }
        tree
    }
}

impl<F> Entry<F> {
    fn map<G>(&self, convert: impl FnOnce(&F) -> G) -> Entry<G> {
        match self {
            Self::File(file) => Entry::File(convert(file)),
            Self::Folder => Entry::Folder,
            Self::Link(target) => Entry::Link(target.clone()),
        }
    }
}

impl System {
    /// With all of `tree` durable.
    pub fn boot(tree: &Tree) -> Self {
        let Stored { mut names, mut files } = Stored::default();
        for (path, entry) in tree {
            let number = files.len();
            names.insert(path.clone(), entry.map(|bytes| files.push(bytes.clone())).map(|()| number));
        }
        Self { durable: Stored { names, files }, unsynced: Vec::new() }
    }

    /// What the next program finds, so long as the power stays on.
    pub fn visible(&self) -> Tree {
        self.after(self.unsynced.iter(), None)
    }

    /// Any subset of what is unsynced survives: in order, in reverse, or torn in one of three ways.
    pub fn power_cuts(&self) -> HashSet<Tree> {
        let mut trees = HashSet::default();
        for subset in 0..1 << self.unsynced.len() {
            let kept = || (0..self.unsynced.len()).filter(|at| subset >> at & 1 == 1).map(|at| &self.unsynced[at]);
            trees.extend([self.after(kept(), None), self.after(kept().rev(), None)]);
            trees.extend(TEARS.map(|tear| self.after(kept(), Some(tear))));
        }
        trees
    }

    fn after<'a>(&self, changes: impl Iterator<Item = &'a Change>, tear: Option<Tear>) -> Tree {
        let mut stored = self.durable.clone();
        changes.for_each(|change| stored.apply(change, tear));
        stored.tree()
    }

    /// Follows one step. Where failures do harm, a write is half done, and a sync loses what it was to keep.
    pub fn take(&mut self, Step { path, action, failed }: &Step, failures_harm: bool) {
        let (entry, name) = (self.entry(path), Rc::<Path>::from(path.as_path()));
        let named = |entry| Change::Names(vec![(name.clone(), entry)]);
        let change = match (action, &entry) {
            _ if *failed && !failures_harm => return,
            (Action::Write { address, bytes }, &Some(Entry::File(file))) => {
                let done = if *failed { bytes.len() / 2 } else { bytes.len() };
                Change::Write { file, address: *address as usize, bytes: bytes[..done].to_vec().into() }
            }
            (Action::Sync, &Some(Entry::File(synced))) => {
                return self.settle(!failed, |change| {
                    matches!(change, Change::Write { file, .. } | Change::Resize { file, .. } if *file == synced)
                });
            }
            _ if *failed => return,
            (Action::Sync, _) => {
                let is_inside = |name: &Path| name.parent() == Some(path);
                return self.settle(true, |change| matches!(change, Change::Names(names) if is_inside(&names[0].0)));
            }
            (Action::Resize(len), &Some(Entry::File(file))) => Change::Resize { file, len: *len as usize },
            (Action::Write { .. } | Action::Resize(_), _) => panic!("{path:?} is no file"),
            (Action::Backdate, _) => return,
            (Action::Create, _) => {
                self.durable.files.push(Bytes::default());
                named(Some(Entry::File(self.durable.files.len() - 1)))
            }
            (Action::CreateFolder, _) => named(Some(Entry::Folder)),
            (Action::Link { target }, _) => named(Some(Entry::Link(target.clone()))),
            (Action::Rename { to }, _) => Change::Names(vec![(name, None), (to.as_path().into(), entry)]),
            (Action::Remove, _) => named(None),
        };
        self.unsynced.push(change);
    }

    fn settle(&mut self, is_kept: bool, is_synced: impl Fn(&Change) -> bool) {
        for change in self.unsynced.extract_if(.., |change| is_synced(change)).filter(|_| is_kept) {
            self.durable.apply(&change, None);
        }
    }

    fn entry(&self, path: &Path) -> Option<Entry<usize>> {
        let mut stored = self.durable.clone();
        let of_names = self.unsynced.iter().filter(|change| matches!(change, Change::Names(_)));
        of_names.for_each(|change| stored.apply(change, None));
        stored.names.remove(path)
    }
}

/// A real folder and all below it.
pub fn read_tree(top: &Path) -> Tree {
    let mut tree = Tree::from([(top.into(), Entry::Folder)]);
    for entry in fs::read_dir(top).unwrap().map(Result::unwrap) {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if kind.is_dir() {
            tree.extend(read_tree(&path));
        } else if kind.is_symlink() {
            tree.insert(path.as_path().into(), Entry::Link(fs::read_link(&path).unwrap()));
        } else {
            tree.insert(path.as_path().into(), Entry::File(fs::read(&path).unwrap().into()));
        }
    }
    tree
}

/// Turns a real folder that holds `before` into `after`. A file that stays keeps its inode.
pub fn write_tree(before: &Tree, after: &Tree) {
    for (path, old) in before.iter().rev() {
        match (old, after.get(path)) {
            (Entry::File(_), Some(Entry::File(_))) => {}
            (old, new) if Some(old) == new => {}
            (Entry::Folder, _) => fs::remove_dir(path).unwrap(),
            _ => fs::remove_file(path).unwrap(),
        }
    }
    for (path, entry) in after.iter().filter(|(path, entry)| before.get(*path) != Some(entry)) {
        match entry {
            Entry::File(bytes) => fs::write(path, &**bytes).unwrap(),
            Entry::Folder => fs::create_dir(path).unwrap(),
            Entry::Link(target) => symlink(target, path).unwrap(),
        }
    }
}
