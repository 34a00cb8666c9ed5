//! What the fuzz targets share.

pub mod ext;
#[path = "../../repair-engine/tests/engine/generate/fat.rs"]
pub mod fat;
mod feedback;
mod promises;
mod scratch;
mod sectors;

pub use promises::fix;
pub use scratch::Scratch;
pub use sectors::Sectors;
