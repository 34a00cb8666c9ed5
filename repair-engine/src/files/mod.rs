//! The files that a model holds, as a tree that is safe to write out.

mod contents;
mod roll;
mod rows;
mod tree;

use foldhash::HashMap;
use repair_store::Ranges;

pub use self::contents::read_file;
pub use self::roll::{Roll, has_files};
use crate::model::Model;
use crate::{Error, File, FileState, Tree};

/// `states` says what is known against the files, by their ids.
pub fn tree(model: &Model, states: &HashMap<i64, FileState>) -> Result<Tree, Error> {
    let (extracts, mut rows) = (&model.spec.extracts, Vec::new());
    let has_own = extracts.iter().any(|extract| !extract.is_asset);
    for extract in extracts.iter().filter(|extract| extract.is_asset != has_own) {
        rows.extend(rows::of(model, extract)?);
    }
    // A file that has no id stands for the whole image.
    let worst = states.values().max();
    for row in &mut rows {
        let state = row.file.id.map_or(worst, |id| states.get(&id));
        row.file.state = row.file.state.max(state.copied().unwrap_or_default());
    }
    Ok(tree::grow(rows))
}

/// How many of a file's bytes lie at these addresses.
pub fn bytes_within(file: &File, addresses: &Ranges) -> u64 {
    file.pieces.iter().map(|(_, bytes)| addresses.overlap(bytes)).sum()
}
