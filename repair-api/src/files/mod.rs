//! Getting the files out of an image, which is never written to.

mod links;
mod write;

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use repair_engine::{Recovery, Tree};

pub use self::write::{Progress, Remark};
use crate::parts::{self, Bounds};
use crate::{End, Error, FileKind, FileState, Grade, Memory, Message, Options, Plan, Spec};

/// The files of an [`Image`](crate::Image), as a repair would leave them.
pub struct Files<'a> {
    store: &'a repair_store::Image,
    /// The plan for a whole disk.
    container: Option<Plan>,
    volumes: Vec<Volume>,
    /// The parts of the image whose files cannot be listed, each with the reason.
    pub skipped: Vec<Message>,
}

/// The image, or one of its parts.
struct Volume {
    /// The folder that a part gets.
    name: Option<Vec<u8>>,
    bytes: Option<std::ops::Range<u64>>,
    recovery: Recovery,
    is_chosen: Vec<bool>,
}

/// A file, a folder or a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Where it goes below the folder, such as "/docs/note".
    pub path: Message,
    /// What it is.
    pub kind: FileKind,
    /// In bytes.
    pub size: u64,
    /// How far it can be trusted.
    pub state: FileState,
}

impl<'a> Files<'a> {
    pub(crate) fn of(
        store: &'a repair_store::Image,
        spec: &Spec,
        bytes: Bounds,
        options: &Options,
    ) -> Result<Self, Error> {
        let volume = |name, bytes: Bounds, recovery: Recovery| Volume {
            name,
            bytes: bytes.cloned(),
            is_chosen: vec![true; recovery.tree.files.len()],
            recovery,
        };
        let mut files = Self { store, container: None, volumes: Vec::new(), skipped: Vec::new() };
        if spec.typed().parts.is_empty() {
            let recovery = parts::inside(store, bytes, |memory| spec.recover(memory, options))?;
            files.volumes.push(volume(None, bytes, recovery));
            return Ok(files);
        }
        let (container, parts) =
            parts::each(spec, store, bytes, options, |spec, memory| spec.recover(memory, options))?;
        files.container = Some(container);
        for (part, recovery) in parts {
            // Built-in specs name their parts in plain words, but one's own may take a name from the image.
            let is_plain =
                !part.name.0.is_empty() && part.name.0.iter().all(|it| it.is_ascii_alphanumeric() || *it == b' ');
            let name = if is_plain { part.name.0.clone() } else { format!("part {}", part.number).into() };
            let why = part.state.why_not_checked().filter(|_| recovery.is_none());
            files.volumes.extend(recovery.map(|recovery| volume(Some(name), Some(&part.bytes), recovery)));
            files.skipped.extend(why.map(|why| Message([&*part.name.0, b": ", &why.0].concat())));
        }
        Ok(files)
    }

    /// From now on only these files, what lies below them, and the folders above them. Fails if one is not there.
    pub fn choose(&mut self, paths: &[impl AsRef<Path>]) -> Result<(), Error> {
        let mut found = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let before = found.len();
            found.extend(self.volumes.iter().enumerate().filter_map(|(index, it)| Some((index, it.find(path)?))));
            if found.len() == before {
                return Err(Error::NoSuchFile(path.into()));
            }
        }
        if paths.iter().all(|path| path.as_ref().file_name().is_some()) {
            self.skipped.clear();
        }
        for (index, Volume { recovery: Recovery { tree, .. }, is_chosen, .. }) in self.volumes.iter_mut().enumerate() {
            let own = || found.iter().filter(|it| it.0 == index).map(|it| it.1);
            is_chosen.fill(false);
            own().for_each(|file| is_chosen[file] = true);
            (0..tree.files.len()).for_each(|file| is_chosen[file] |= is_chosen[tree.files[file].parent]);
            own().flat_map(|file| tree.way(file)).chain(own().map(|_| 0)).for_each(|above| is_chosen[above] = true);
        }
        Ok(())
    }

    /// The chosen ones, each folder before its contents, by name. Writing may find more of them partial.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.volumes.iter().flat_map(|volume| {
            let (tree, unreadable) = (volume.tree(), volume.unreadable(self.store));
            volume.in_order().into_iter().filter(|&index| index != 0 || tree.files[0].state != FileState::Whole).map(
                move |index| {
                    let file = &tree.files[index];
                    let meets = |(_, bytes): &(u64, std::ops::Range<u64>)| {
                        let next = unreadable.get(unreadable.partition_point(|it| it.end <= bytes.start));
                        next.is_some_and(|it| it.start < bytes.end)
                    };
                    let state = if file.pieces.iter().any(meets) { FileState::Partial } else { file.state };
                    Entry { path: volume.path(index), kind: file.kind, size: file.size, state }
                },
            )
        })
    }

    /// How many are chosen, not counting folders.
    pub fn count(&self) -> usize {
        let kinds = self.volumes.iter().flat_map(|it| it.chosen().map(|index| it.tree().files[index].kind));
        kinds.filter(|&kind| kind != FileKind::Folder).count()
    }

    /// The plans, each with the name of its part. One is missing where planning could not end.
    fn plans(&self) -> impl Iterator<Item = (Option<&[u8]>, Option<&Plan>)> {
        let volumes = self.volumes.iter().map(|it| (it.name.as_deref(), it.recovery.plan.as_ref()));
        self.container.iter().map(|plan| (None, Some(plan))).chain(volumes)
    }

    /// What the repair does of this grade, in words: a discard gives up or alters something, and a rescue keeps it in
    /// a new place or under a new name. It may be about files that have no entry.
    pub fn effects(&self, grade: Grade) -> impl Iterator<Item = Message> {
        self.plans().flat_map(move |(name, plan)| {
            let lead = name.map(|name| [name, b": "].concat()).unwrap_or_default();
            let effects = plan.into_iter().flat_map(|plan| &plan.effects).filter(move |effect| effect.grade == grade);
            effects.map(move |effect| Message([&*lead, &effect.asset.0, b" ", &effect.fate.0].concat()))
        })
    }

    /// Whether the image needs no repair.
    pub fn is_clean(&self) -> bool {
        self.plans().all(|(_, plan)| plan.is_some_and(|plan| !plan.before.has_violations()))
    }

    /// Whether a full repair was found. If not, files may be missing that [`Files::effects`] does not name.
    pub fn is_repairable(&self) -> bool {
        self.plans().all(|(_, plan)| plan.is_some_and(|plan| plan.end == End::Consistent))
    }
}

impl Volume {
    fn tree(&self) -> &Tree {
        &self.recovery.tree
    }

    fn path(&self, index: usize) -> Message {
        let top = self.name.as_ref().map(|name| [b"/", &name[..]].concat()).unwrap_or_default();
        let path = [top, self.tree().path(index).0].concat();
        Message(if path.is_empty() { b"/".into() } else { path })
    }

    fn unreadable(&self, store: &repair_store::Image) -> Vec<std::ops::Range<u64>> {
        parts::inside(store, self.bytes.as_ref(), |memory| Ok(Memory::unreadable(memory))).unwrap_or_default()
    }

    fn find(&self, path: &Path) -> Option<usize> {
        let names = path.components().filter(|it| !matches!(it, Component::RootDir | Component::CurDir));
        let mut names = names.map(|name| name.as_os_str().as_bytes());
        if self.name.as_deref().is_some_and(|own| names.next().is_some_and(|name| name != own)) {
            return None;
        }
        let files = &self.tree().files;
        names.try_fold(0, |parent, name| {
            (parent + 1..files.len()).find(|&index| files[index].parent == parent && files[index].name == name)
        })
    }

    fn chosen(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.is_chosen.len()).filter(|&index| self.is_chosen[index])
    }

    fn in_order(&self) -> Vec<usize> {
        let (files, mut below) = (&self.tree().files, Vec::from_iter(self.chosen().filter(|&index| index != 0)));
        below.sort_by_key(|&index| (files[index].parent, &files[index].name));
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(self.chosen().next()));
        while let Some(index) = pending.pop() {
            order.push(index);
            let start = |parent| below.partition_point(|&it| files[it].parent < parent);
            pending.extend(below[start(index)..start(index + 1)].iter().rev());
        }
        order
    }
}
