//! Files and block devices.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::beside::{keep_users_out, names};
use crate::consent::consent;
use crate::logs::{Logs, require_alone, unmerged};
use crate::parts::{self, Plans};
use crate::{
    Access, EngineError, Error, Files, Grade, Loss, Memory, Options, Part, Patch, Plan, Report, Settings, Spec,
    Written, approve,
};

/// A file or a block device, locked until it is dropped.
///
/// While an earlier fix or undo is unfinished, only [`Image::finish`] and [`Image::undo`] work.
pub struct Image {
    store: repair_store::Image,
    /// Its path as given, and with links resolved.
    names: Vec<PathBuf>,
    /// The only bytes to detect, check and repair, if some were chosen.
    chosen: Option<Range<u64>>,
    /// Set once the journals are known to hold nothing unfinished. The lock keeps that true.
    finished: OnceLock<()>,
}

/// A plan for an [`Image`], which stays locked and unchanged for as long as the plan is held.
pub struct Fix<'a> {
    image: &'a mut Image,
    spec: Spec,
    plan: Arc<Plan>,
    /// What `plan` was joined from, if the image has parts.
    pieces: Option<Plans>,
    /// Whether `plan` is to be written even if it leaves violations.
    may_be_partial: bool,
    /// A file that was laid over the image, and that a copy would lack.
    log: Option<PathBuf>,
}

impl Image {
    /// Opens an image with the default [`Settings`], unless something else may be writing to it.
    pub fn open(path: impl AsRef<Path>, access: Access) -> Result<Self, Error> {
        Self::open_with(path, access, Settings::default())
    }

    /// [`Image::open`], with a say in where journals go.
    pub fn open_with(path: impl AsRef<Path>, access: Access, settings: Settings) -> Result<Self, Error> {
        let path = path.as_ref();
        let names = names(path);
        let store = repair_store::Image::open(path, access, settings)?;
        Ok(Self { store, names, chosen: None, finished: OnceLock::new() })
    }

    /// From now on a sector that cannot be read is no error. Its bytes count as unknown, and reports and plans name what
    /// rests on them. So do the bytes that `map`, a map file of GNU ddrescue, does not list as rescued.
    pub fn read_around_faults(&mut self, map: Option<&Path>) -> Result<(), Error> {
        let known = map.map(repair_store::read_rescue_map).transpose()?;
        // A journal is known by the bytes that the image really has. An unfinished one is reported by the next call.
        let _ = self.whole();
        self.store.read_around_faults(&known.unwrap_or_default());
        Ok(())
    }

    /// The stretches that could not be read so far, in ascending order.
    pub fn unreadable(&self) -> Vec<Range<u64>> {
        self.store.unreadable()
    }

    /// Does some work on the bytes, and again if only its end has shown that some were bad.
    fn reading<'a, T>(&'a self, work: impl Fn(&'a repair_store::Image) -> Result<T, Error>) -> Result<T, Error> {
        match work(self.whole()?) {
            Err(Error::Engine(EngineError::Read(_))) if self.store.stop_mapping() => work(&self.store),
            result => result,
        }
    }

    /// From now on detects, checks and repairs only the part with this number. Addresses stay those of the image.
    pub fn choose_part(&mut self, number: i64, options: &Options) -> Result<(), Error> {
        let parts = self.parts(options)?;
        let Some(part) = parts.iter().find(|part| part.number == number) else {
            let numbers = Vec::from_iter(parts.iter().map(|part| part.number.to_string())).join(", ");
            return Err(Error::Choice(match parts.is_empty() {
                true => "it has no parts to choose from".into(),
                false => format!("it has no part {number}, only {numbers}"),
            }));
        };
        let unusable = |why| Error::Choice(format!("{} cannot be chosen: {why}", part.name));
        parts::section(&self.store, None, &parts, part).map_err(unusable)?;
        self.chosen = Some(part.bytes.clone());
        Ok(())
    }

    /// Like [`Image::choose_part`], for the bytes from `start` to the end of the part that starts there, or of the image.
    pub fn choose_offset(&mut self, start: u64, options: &Options) -> Result<(), Error> {
        let size = self.whole()?.size();
        if start >= size {
            return Err(Error::Choice(format!("it has only {size} bytes, so nothing starts at {start}")));
        }
        // An offset is also the way past a table that cannot be read.
        let part = self.parts(options).unwrap_or_default().into_iter().find(|part| part.bytes.start == start);
        let end = part.map(|part| part.bytes.end).filter(|&end| end > start).map_or(size, |end| end.min(size));
        self.chosen = Some(start..end);
        Ok(())
    }

    /// The bytes that were chosen, unless they are all.
    pub fn chosen(&self) -> Option<Range<u64>> {
        self.chosen.clone()
    }

    fn parts(&self, options: &Options) -> Result<Vec<Part>, Error> {
        self.reading(|store| {
            let spec = Spec::detect_memory(store)?;
            Ok(if spec.typed().parts.is_empty() { Vec::new() } else { spec.check_alone(store, options)?.parts })
        })
    }

    /// The one built-in spec whose signature the image has.
    pub fn detect(&self) -> Result<Spec, Error> {
        self.reading(|store| parts::inside(store, self.chosen.as_ref(), Spec::detect_memory))
    }

    /// Finds what is wrong with the image.
    pub fn check(&self, spec: &Spec, options: &Options) -> Result<Report, Error> {
        let logs = Logs::find(spec, &self.names)?;
        let options = &logs.options(options);
        self.reading(|store| {
            let check = |memory: &dyn Memory| parts::check(spec, memory, self.chosen.as_ref(), options);
            logs.judge(store, check, |report| report, || check(store))
        })
    }

    /// Lists the files as a repair would leave them, or as near to that as planning gets. Writes nothing.
    pub fn files(&self, spec: &Spec, options: &Options) -> Result<Files<'_>, Error> {
        require_alone(spec, &self.names)?;
        self.reading(|store| Files::of(store, spec, self.chosen.as_ref(), options))
    }

    /// Works out how to repair the image. Writes nothing.
    pub fn plan(&mut self, spec: &Spec, options: &Options) -> Result<Fix<'_>, Error> {
        let logs = Logs::find(spec, &self.names)?;
        let (options, chosen) = (&logs.options(options), self.chosen.as_ref());
        let (plan, pieces) = self.reading(|store| {
            let plan = |memory: &dyn Memory| {
                let plans = Plans::new(spec, memory, chosen, options)?;
                let pieces = (plans.has_parts() && logs.first().is_none()).then(|| plans.clone());
                Ok((plans.join(), pieces))
            };
            let found = logs.judge(store, plan, |it| &it.0.before, || parts::check(spec, store, chosen, options))?;
            logs.allow(store, &found.0).map(|()| found)
        })?;
        Ok(Fix {
            plan: plan.into(),
            pieces,
            may_be_partial: false,
            log: logs.first().cloned(),
            spec: spec.clone(),
            image: self,
        })
    }

    /// The bytes, for tools that drive the engine themselves.
    pub fn memory(&self) -> Result<&dyn Memory, Error> {
        Ok(self.whole()?)
    }

    /// Writes a copy with any patch applied to a new file, and leaves the image as it is.
    pub fn write_patched(&self, path: impl AsRef<Path>, patch: &Patch) -> Result<(), Error> {
        Ok(self.whole()?.copy_to(path.as_ref(), patch)?)
    }

    /// Completes what an interrupted fix, undo or commit left half-written, if anything.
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

    /// The image, as it is before the repair.
    pub fn image(&self) -> &Image {
        self.image
    }

    /// Leaves out the parts that cannot be repaired, or not without a `loss` that is refused, so that they do not
    /// hold up the rest; and likewise the work that [`Plan::advice`] leaves to a person. The plan's `end` then has
    /// what remains. Does nothing if that would leave nothing to write.
    pub fn leave_out(&mut self, loss: Loss) {
        self.may_be_partial |= !self.plan.advice.is_empty() && !self.plan.patch.is_empty();
        let Some(mut pieces) = self.pieces.clone() else { return };
        if loss == Loss::Refuse {
            pieces.spare();
        }
        let plan = pieces.join();
        if !plan.patch.is_empty() && (loss == Loss::Allow || plan.grade() != Grade::Discard) {
            (self.plan, self.may_be_partial) = (plan.into(), true);
        }
    }

    /// The writes, if they may be made.
    pub fn approve(&self, loss: Loss) -> Result<&Patch, Error> {
        if self.may_be_partial { consent(&self.plan, loss) } else { approve(&self.plan, loss) }
    }

    /// Repairs the image in place, under a new journal. `None` if there is nothing to write.
    pub fn apply(self, loss: Loss) -> Result<Option<Written>, Error> {
        if !self.approve(loss)?.is_empty() {
            self.image.store.require_readable()?;
        }
        let _locks = keep_users_out(&self.spec, &self.image.names)?;
        Ok(self.image.for_writing().apply(&self.plan.patch)?)
    }

    /// Writes a repaired copy to a new file, and leaves the image as it is.
    pub fn write_copy(&self, path: impl AsRef<Path>, loss: Loss) -> Result<(), Error> {
        self.log.as_deref().map_or(Ok(()), |log| Err(unmerged(log)))?;
        self.image.write_patched(path, self.approve(loss)?)
    }
}
