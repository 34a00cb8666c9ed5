//! Reading the text of a spec from a file that may be anything.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use repair_specs::BuiltIn;

#[cfg(not(feature = "built-in"))]
use crate::no_built_ins as repair_specs;

const LIMIT: usize = 4 << 20;

/// Why a file is not the text of a spec.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// There is nothing at the path.
    #[error("no such file")]
    Missing,
    /// It is a folder.
    #[error("it is a folder")]
    Folder,
    /// It is a device or a pipe, where reading might never end.
    #[error("it is not an ordinary file")]
    Special,
    /// It asks for nothing, and so would pass any image.
    #[error("it states no constraint")]
    NoConstraint,
    /// The byte at this offset is zero, or is not UTF-8.
    #[error("it is not UTF-8 text (see byte {0})")]
    NotText(usize),
    /// It is larger than any spec needs to be.
    #[error("it is larger than {} MiB", LIMIT >> 20)]
    TooLarge,
    /// It could not be read.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for SourceError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Io(error) }
    }
}

pub(crate) fn read(path: &Path) -> Result<String, SourceError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(if metadata.is_dir() { SourceError::Folder } else { SourceError::Special });
    }
    let mut bytes = Vec::new();
    // A few bytes over the limit, so that cutting a character in two does not make it look like junk.
    File::open(path)?.take(LIMIT as u64 + 4).read_to_end(&mut bytes)?;
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = valid.split('\0').next().unwrap_or_default();
    match text.len() {
        len if len > LIMIT => Err(SourceError::TooLarge),
        len if len < bytes.len() => Err(SourceError::NotText(len)),
        _ => Ok(text.strip_prefix('\u{FEFF}').unwrap_or(text).to_owned()),
    }
}

/// Whether `path` is more likely a spec than an image: a built-in name, a `.dsl` name, or a text file.
pub fn looks_like_spec(path: &Path) -> bool {
    path.to_str().and_then(BuiltIn::named).is_some()
        || path.extension().is_some_and(|extension| extension == "dsl")
        || read(path).is_ok_and(|text| text.contains(';'))
}
