//! Where bytes live: regions, overlays, locks and the undo journal. Knows no spec.

mod memory;
mod patch;

pub use memory::{Memory, ReadError, Window};
pub use patch::{Content, Edit, Patch};
