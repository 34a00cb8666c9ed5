//! The files that an image holds.

use std::ops::Range;

use spec_lang::typed::Codec;

use super::Message;

/// Folders, and what is in them. The first is the top, and each comes after its folder.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// All of them.
    pub files: Vec<File>,
}

impl Tree {
    /// The way from the top, which is left out, down to a file.
    pub fn way(&self, index: usize) -> Vec<usize> {
        let up = std::iter::successors(Some(index), |&index| Some(self.files[index].parent));
        let mut way = Vec::from_iter(up.take_while(|&index| index != 0));
        way.reverse();
        way
    }

    /// Such as "/docs/note". That of the top is empty.
    pub fn path(&self, index: usize) -> Message {
        let parts = self.way(index).into_iter().flat_map(|index| [b"/", &*self.files[index].name]);
        Message(parts.flatten().copied().collect())
    }
}

/// A file, a folder or a link.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// The number that the spec knows it by.
    pub id: Option<i64>,
    /// The index of its folder.
    pub parent: usize,
    /// One that no other in its folder has, and that is safe: no `/`, no zero byte, and neither `.` nor `..`.
    pub name: Vec<u8>,
    /// What it is.
    pub kind: FileKind,
    /// The index of an earlier file, if this is another name for that.
    pub same_as: Option<usize>,
    /// In bytes.
    pub size: u64,
    /// The permissions.
    pub mode: Option<u32>,
    /// The owner.
    pub user: Option<u32>,
    /// The group.
    pub group: Option<u32>,
    /// In nanoseconds since 1970.
    pub modified: Option<i64>,
    /// In nanoseconds since 1970.
    pub accessed: Option<i64>,
    /// Places in the file, in ascending order, and the addresses of the bytes there. The rest is zeros.
    pub pieces: Vec<(u64, Range<u64>)>,
    /// How the pieces are packed, as one stream. If they are, their places mean nothing.
    pub codec: Option<Codec>,
    /// How far it can be trusted.
    pub state: FileState,
}

/// What a [`File`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    /// An ordinary one.
    File,
    /// A folder.
    #[default]
    Folder,
    /// A symbolic link, which holds its target.
    Link,
    /// A device, a pipe or a socket.
    Special,
}

/// How far a [`File`] can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileState {
    /// Nothing speaks against it.
    #[default]
    Whole,
    /// A guess has repaired it, or it still violates a constraint.
    Suspect,
    /// Some of it is missing.
    Partial,
}
