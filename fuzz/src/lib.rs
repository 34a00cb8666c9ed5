//! What the fuzz targets share.

mod edits;
pub mod ext;
#[path = "../../repair-engine/tests/engine/generate/fat.rs"]
pub mod fat;
mod feedback;
mod promises;
pub mod reseal;
mod samples;
mod scratch;
mod sectors;

pub use promises::fix;
pub use samples::Samples;
pub use scratch::Scratch;
pub use sectors::Sectors;
