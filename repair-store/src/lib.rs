//! Where bytes live: regions, overlays, locks and the undo journal. Knows no spec.

mod memory;
mod overlay;
mod patch;
mod slice;

pub use memory::{Memory, ReadError, Window};
pub use overlay::{Checkpoint, Overlay};
pub use patch::{Content, DoesNotFit, Edit, Patch};
pub use slice::{BadRegion, Regions, Slice};
