//! Where bytes live: regions, overlays, locks, the undo journal and the redo log. Knows no spec.

mod digest;
mod disk;
mod error;
mod folder;
mod image;
mod journal;
mod memory;
mod overlay;
mod pages;
mod patch;
mod range_set;
mod ranges;
mod redo;
mod rescue_map;
mod section;
mod slice;
pub mod trace;

pub use digest::digest;
pub use disk::{Disk, RealDisk};
pub use error::{Error, JournalFault, Use};
pub use folder::{Attributes, Folder};
pub use image::{Access, Image, Settings, claim_lock_file, is_open_for_writing};
pub use journal::Written;
pub use memory::{Memory, ReadError, Window};
pub use overlay::{Checkpoint, Overlay};
pub use pages::reserve_in_huge_pages;
pub use patch::{Content, DoesNotFit, Edit, Patch};
pub use range_set::Ranges;
pub use redo::{NotCommitted, Redo};
pub use rescue_map::{MapFault, read_rescue_map};
pub use section::Section;
pub use slice::{BadRegion, Regions, Slice};
