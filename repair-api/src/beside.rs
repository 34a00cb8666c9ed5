//! Files beside an image that forbid a verdict on it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use repair_store::claim_lock_file;
use spec_lang::typed::Beside;

use crate::{Access, Error, Settings, Spec, StoreError};

/// The ways to name an image: programs differ in whether they follow links.
pub(crate) fn names(path: &Path) -> Vec<PathBuf> {
    [std::path::absolute(path), path.canonicalize()].into_iter().flatten().collect()
}

pub(crate) fn require_no_obstacle(spec: &Spec, names: &[PathBuf]) -> Result<(), Error> {
    let matters = |(beside, path): &(&Beside, PathBuf)| match path.metadata() {
        // A file that cannot be read is not known to be harmless.
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename),
        Ok(metadata) if !metadata.is_file() => false,
        Ok(_) if beside.is_lock => claim_lock_file(path, Access::Read).is_err(),
        Ok(metadata) if metadata.len() == 0 => false,
        Ok(_) => beside.condition.is_none_or(|condition| {
            let Ok(file) = repair_store::Image::open(path, Access::Read, Settings::default()) else { return true };
            repair_engine::holds(spec.typed(), &file, condition).unwrap_or(true)
        }),
    };
    neighbours(spec, names).find(matters).map_or(Ok(()), |(beside, path)| Err(refusal(beside, path)))
}

/// Takes the image's lock files, so that no user starts while it is written. One may have since it was checked.
pub(crate) fn keep_users_out(spec: &Spec, names: &[PathBuf]) -> Result<Vec<File>, Error> {
    let (mut seen, mut held) = (Vec::new(), Vec::new());
    for (beside, path) in neighbours(spec, names).filter(|(beside, path)| beside.is_lock && path.is_file()) {
        // A second lock would be refused by the first.
        let real = path.canonicalize().map_err(StoreError::Open)?;
        if !seen.contains(&real) {
            held.push(claim_lock_file(&real, Access::Write).map_err(|_| refusal(beside, path))?);
            seen.push(real);
        }
    }
    Ok(held)
}

fn neighbours<'a>(spec: &'a Spec, names: &'a [PathBuf]) -> impl Iterator<Item = (&'a Beside, PathBuf)> {
    spec.typed().beside.iter().flat_map(move |beside| {
        names.iter().filter_map(move |name| {
            let stem = name.as_os_str().as_bytes().strip_suffix(beside.replaced.as_bytes())?;
            Some((beside, OsStr::from_bytes(&[stem, beside.suffix.as_bytes()].concat()).into()))
        })
    })
}

fn refusal(beside: &Beside, path: PathBuf) -> Error {
    Error::Beside { path, message: beside.message.clone() }
}
