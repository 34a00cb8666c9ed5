//! Where bytes live: regions, overlays, locks and the undo journal. Knows no spec.

mod memory;

pub use memory::{Memory, ReadError, Window};
