//! What a repair makes of the user's files.

use super::Message;

/// The files of an image, by what a repair makes of them. Folders do not count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    amounts: [Amount; FileFate::ALL.len()],
    /// With [`Listing::Files`](crate::Listing::Files), each of them. Otherwise only the lost ones.
    pub listed: Vec<Listed>,
    /// The files and folders that are put in a new place or renamed, as far as the changes are described.
    pub moves: Vec<Moved>,
    /// How many `moves` leaves out.
    pub more_moves: usize,
}

impl Census {
    /// How many files end so.
    pub fn amount(&self, fate: FileFate) -> Amount {
        self.amounts[fate as usize]
    }

    /// Adds the files of another volume.
    pub fn join(&mut self, other: Self) {
        FileFate::ALL.into_iter().for_each(|fate| self.count(fate, other.amount(fate)));
        self.listed.extend(other.listed);
        self.moves.extend(other.moves);
        self.more_moves += other.more_moves;
    }

    pub(crate) fn count(&mut self, fate: FileFate, more: Amount) {
        let Amount { files, bytes } = &mut self.amounts[fate as usize];
        (*files, *bytes) = (*files + more.files, bytes.saturating_add(more.bytes));
    }
}

/// Some files, and their sizes together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// How many.
    pub files: usize,
    /// As the repair leaves them. Lost files count as they were, if that is known.
    pub bytes: u64,
}

/// What becomes of one file, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileFate {
    /// It is in its place, and nothing speaks against it.
    #[default]
    Whole,
    /// It is kept in a new place or under a new name.
    Moved,
    /// A guess has repaired it, or it still violates a constraint.
    Suspect,
    /// Some of it is given up.
    Partial,
    /// All of it is.
    Lost,
}

impl FileFate {
    /// Best first.
    pub const ALL: [Self; 5] = [Self::Whole, Self::Moved, Self::Suspect, Self::Partial, Self::Lost];
}

/// One file of a [`Census`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Where the repair leaves it; or what it was called, if it is lost.
    pub path: Message,
    /// In bytes, unless it is lost without a trace of that.
    pub size: Option<u64>,
    /// What becomes of it.
    pub fate: FileFate,
    /// Why, if it is not whole and the change is described.
    pub note: Option<Message>,
}

/// A file or a folder in its new place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Moved {
    /// Where the repair leaves it. That of a folder ends in `/`.
    pub path: Message,
    /// What it was called, if it had a path.
    pub was: Option<Message>,
}
