//! What has been worked out from an image: constants, sets, relations and walks. This is data, and runs nothing.

mod bits;
mod counts;
mod edits;
mod sparse;
mod tuples;
mod walked;

use std::sync::OnceLock;

use spec_lang::typed::{ConstId, RelationId, Table, Target, WalkId};

pub use self::bits::{Bits, offset_in, offsets_in, words_of};
pub use self::counts::Counts;
pub use self::edits::Edits;
pub use self::sparse::Sparse;
pub use self::tuples::{Tuples, hash, project};
pub use self::walked::{BAD, Links, Run, STOP, Walked};

#[derive(Default)]
pub struct Facts {
    pub consts: Table<ConstId, Option<i64>>,
    pub relations: Table<RelationId, Tuples>,
    /// Streamed relations, where a query needed them stored after all.
    pub stored_late: Table<RelationId, OnceLock<Tuples>>,
    /// For the columns that a query has counted by.
    pub tallied: Table<RelationId, Vec<OnceLock<Counts>>>,
    pub walks: Table<WalkId, Walked>,
}

impl Facts {
    /// A relation's tuples. A streamed one has none until it is stored.
    pub fn tuples(&self, relation: RelationId) -> &Tuples {
        self.stored_late[relation].get().unwrap_or(&self.relations[relation])
    }

    /// The values that the last round of a recursion added, and how many make a tuple.
    pub fn delta(&self, target: Target) -> (&[i64], usize) {
        match target {
            Target::Relation(relation) => (&self.relations[relation].delta, self.relations[relation].arity),
            Target::Walk(walk) => (&self.walks[walk].delta, 1),
        }
    }
}
