//! Writing a repaired copy, and leaving the image alone.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::disk::{Draft, folder_of};
use crate::ranges::{align, chunks, is_zero, runs};
use crate::{Error, Image, Memory, Patch};

const CHUNK: u64 = 1 << 20;
/// Blocks of zeros of this size become holes.
const BLOCK: usize = 4096;

impl Image {
    /// Writes the image, with `patch` applied, to a new sparse file. It appears whole or not at all.
    pub fn copy_to(&self, path: &Path, patch: &Patch) -> Result<(), Error> {
        Error::if_exists(path)?;
        patch.fits(self.size())?;
        let failed = |cause| Error::Copy { path: path.into(), cause };
        let disk = &*self.settings.disk;
        // The copy is as private as the original.
        let mode = if self.is_device() { 0o600 } else { self.metadata.mode() & 0o666 | 0o600 };
        let name = path.file_name().unwrap_or_default();
        let temporary = format!(".repair-{:08x}.partial", crate::journal::path_hash(name.as_ref()));
        let draft = Draft::new(disk, folder_of(path).join(temporary), mode).map_err(failed)?;

        let len = patch.resize.unwrap_or(self.size());
        disk.resize(&draft.file, len).map_err(failed)?;
        let ranges =
            align(self.data(0..len).chain(patch.edits.iter().map(|edit| edit.range.clone())), BLOCK as u64, len);
        let mut bytes = Vec::new();
        for chunk in ranges.into_iter().flat_map(|range| chunks(range, CHUNK)) {
            self.check_cancelled()?;
            self.load(&chunk, &mut bytes)?;
            patch.lay_over(self, chunk.start, &mut bytes)?;
            for run in runs(bytes.len(), BLOCK, |block| !is_zero(&bytes[block])) {
                disk.write(&draft.file, chunk.start + run.start as u64, &bytes[run]).map_err(failed)?;
            }
        }
        self.verify()?;
        draft.publish(path).map_err(failed)
    }
}
