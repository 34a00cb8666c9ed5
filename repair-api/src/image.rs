//! Files and block devices.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::beside::require_alone;
use crate::{Access, Error, Loss, Memory, Options, Patch, Plan, Report, Settings, Spec, Written, approve};

/// A file or a block device, locked until it is dropped.
///
/// While an earlier fix or undo is unfinished, only [`Image::finish`] and [`Image::undo`] work.
pub struct Image {
    store: repair_store::Image,
    /// Its path as given, and with links resolved.
    names: Vec<PathBuf>,
    /// Set once the journals are known to hold nothing unfinished. The lock keeps that true.
    finished: OnceLock<()>,
}

/// A plan for an [`Image`], which stays locked and unchanged for as long as the plan is held.
pub struct Fix<'a> {
    image: &'a mut Image,
    plan: Arc<Plan>,
}

impl Image {
    /// Opens an image with the default [`Settings`], unless something else may be writing to it.
    pub fn open(path: impl AsRef<Path>, access: Access) -> Result<Self, Error> {
        Self::open_with(path, access, Settings::default())
    }

    /// [`Image::open`], with a say in where journals go.
    pub fn open_with(path: impl AsRef<Path>, access: Access, settings: Settings) -> Result<Self, Error> {
        let path = path.as_ref();
        let names = [path::absolute(path), path.canonicalize()].into_iter().flatten().collect();
        Ok(Self { store: repair_store::Image::open(path, access, settings)?, names, finished: OnceLock::new() })
    }

    /// The one built-in spec whose signature the image has.
    pub fn detect(&self) -> Result<Spec, Error> {
        Spec::detect_memory(self.whole()?)
    }

    /// Finds what is wrong with the image.
    pub fn check(&self, spec: &Spec, options: &Options) -> Result<Report, Error> {
        require_alone(spec, &self.names)?;
        spec.check_memory(self.whole()?, options)
    }

    /// Works out how to repair the image. Writes nothing.
    pub fn plan(&mut self, spec: &Spec, options: &Options) -> Result<Fix<'_>, Error> {
        require_alone(spec, &self.names)?;
        Ok(Fix { plan: spec.plan_memory(self.whole()?, options)?.into(), image: self })
    }

    /// The bytes, for tools that drive the engine themselves.
    pub fn memory(&self) -> Result<&dyn Memory, Error> {
        Ok(self.whole()?)
    }

    /// Writes a copy with any patch applied to a new file, and leaves the image as it is.
    pub fn write_patched(&self, path: impl AsRef<Path>, patch: &Patch) -> Result<(), Error> {
        Ok(self.whole()?.copy_to(path.as_ref(), patch)?)
    }

    /// Completes the fix that an interrupted fix or undo left half-written, if there is one.
    pub fn finish(&mut self) -> Result<Option<Written>, Error> {
        Ok(self.for_writing().finish()?)
    }

    /// Takes back the latest fix, finished or not, and removes its journal.
    pub fn undo(&mut self) -> Result<Written, Error> {
        Ok(self.for_writing().undo()?)
    }

    /// Fails with [`StoreError::Unfinished`](crate::StoreError::Unfinished) if a fix or an undo was interrupted.
    pub fn require_finished(&self) -> Result<(), Error> {
        self.whole().map(drop)
    }

    /// Removes the journals of finished fixes, but for the latest `keep` and any that the user named.
    /// A device's all stay, since they cannot be told from those of other devices of its size.
    pub fn prune_journals(&mut self, keep: usize) -> Result<(), Error> {
        Ok(self.store.prune_journals(keep)?)
    }

    fn whole(&self) -> Result<&repair_store::Image, Error> {
        if self.finished.get().is_none() {
            self.store.require_finished()?;
            self.finished.get_or_init(|| ());
        }
        Ok(&self.store)
    }

    fn for_writing(&mut self) -> &mut repair_store::Image {
        self.finished.take();
        &mut self.store
    }
}

impl Fix<'_> {
    /// What is wrong, and what would be done about it. Shared, so that it can outlive [`Fix::apply`].
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Repairs the image in place, under a new journal. `None` if there is nothing to write.
    pub fn apply(self, loss: Loss) -> Result<Option<Written>, Error> {
        Ok(self.image.for_writing().apply(approve(&self.plan, loss)?)?)
    }

    /// Writes a repaired copy to a new file, and leaves the image as it is.
    pub fn write_copy(&self, path: impl AsRef<Path>, loss: Loss) -> Result<(), Error> {
        self.image.write_patched(path, approve(&self.plan, loss)?)
    }
}
