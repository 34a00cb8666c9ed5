//! The files that an image holds.

use serde::{Deserialize, Serialize};

use super::{Codec, ExprId, Query, Stored, Text};

/// Files, folders or links, one for each row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extract {
    /// The rows.
    pub query: Query,
    /// A name if there is an [`Attribute::Parent`], and otherwise a path.
    pub name: Text,
    /// Each at most once.
    pub attributes: Vec<(Attribute, ExprId)>,
    /// What they hold.
    pub content: Vec<Pieces>,
    /// Whether it stands for an asset. Those count only in a spec that has no `extract` of its own.
    pub is_asset: bool,
}

/// Pieces of a file, one for each row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pieces {
    /// Further clauses, which see the variables of the file's.
    pub query: Query,
    /// The piece.
    pub bytes: Stored,
    /// How the file's pieces are packed, as one stream.
    pub codec: Codec,
    /// Its place in the file. Without one, it follows the piece before it.
    pub offset: Option<ExprId>,
}

/// Something that is known of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attribute {
    /// The number that assets, and the files in a folder, know it by.
    Id,
    /// The id of its folder.
    Parent,
    /// In bytes.
    Size,
    /// Its kind and permissions, as in stat(2).
    Mode,
    /// Its owner.
    User,
    /// Its group.
    Group,
    /// In nanoseconds since 1970.
    Modified,
    /// In nanoseconds since 1970.
    Accessed,
    /// Whether it may not be what it was.
    Suspect,
    /// Whether some of it is missing.
    Partial,
}

impl Attribute {
    /// All of them, with their names in a spec.
    pub const ALL: [(&str, Self); 10] = [
        ("id", Self::Id),
        ("parent", Self::Parent),
        ("size", Self::Size),
        ("mode", Self::Mode),
        ("user", Self::User),
        ("group", Self::Group),
        ("modified", Self::Modified),
        ("accessed", Self::Accessed),
        ("suspect", Self::Suspect),
        ("partial", Self::Partial),
    ];
}

impl Extract {
    /// The value of an attribute, if it is given.
    pub fn attribute(&self, attribute: Attribute) -> Option<ExprId> {
        self.attributes.iter().find(|it| it.0 == attribute).map(|it| it.1)
    }
}
