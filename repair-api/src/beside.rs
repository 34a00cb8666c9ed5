//! Files beside an image that forbid a verdict on it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use spec_lang::typed::Beside;

use crate::{Access, Error, Settings, Spec};

impl Spec {
    /// Fails if a file beside the image at `path` holds some of its state. An [`Image`](crate::Image) asks this itself.
    pub fn require_alone(&self, path: &Path) -> Result<(), Error> {
        require_alone(self, &names(path))
    }
}

/// The ways to name an image: programs differ in whether they follow links.
pub(crate) fn names(path: &Path) -> Vec<PathBuf> {
    [std::path::absolute(path), path.canonicalize()].into_iter().flatten().collect()
}

pub(crate) fn require_alone(spec: &Spec, names: &[PathBuf]) -> Result<(), Error> {
    for beside in &spec.typed().beside {
        for name in names {
            let mut path = name.clone();
            path.as_mut_os_string().push(&beside.suffix);
            if matters(spec, beside, &path) {
                return Err(Error::Beside { path, message: beside.message.clone() });
            }
        }
    }
    Ok(())
}

/// A file that cannot be read is not known to be harmless.
fn matters(spec: &Spec, beside: &Beside, path: &Path) -> bool {
    match path.metadata() {
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename),
        Ok(metadata) if !metadata.is_file() || metadata.len() == 0 => false,
        Ok(_) => beside.condition.is_none_or(|condition| {
            let Ok(file) = repair_store::Image::open(path, Access::Read, Settings::default()) else { return true };
            repair_engine::holds(spec.typed(), &file, condition).unwrap_or(true)
        }),
    }
}
