//! Logs beside an image, which its readers lay over it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use repair_engine::Replayed;
use repair_store::{Content, Overlay};

use crate::beside::{names, require_no_obstacle};
use crate::{Access, EngineError, Error, Grade, Memory, Options, Plan, Report, Settings, Spec};

impl Spec {
    /// Fails if a file beside the image at `path` holds some of its state.
    pub fn require_alone(&self, path: &Path) -> Result<(), Error> {
        require_alone(self, &names(path))
    }
}

/// For work that reads the image alone.
pub(crate) fn require_alone(spec: &Spec, names: &[PathBuf]) -> Result<(), Error> {
    Logs::find(spec, names)?.first().map_or(Ok(()), |path| Err(unmerged(path)))
}

pub(crate) fn unmerged(path: &Path) -> Error {
    refusal(path, "a log beside it holds some of its state", MERGE)
}

const MERGE: &str =
    "Copy both files elsewhere, have the program that wrote them merge the log there, and use that copy";

fn refusal(path: &Path, cause: &str, step: &str) -> Error {
    Error::Beside { path: path.into(), message: format!("{cause}. {step}") }
}

fn with_suffix(name: &Path, suffix: &str) -> PathBuf {
    let mut path = name.to_owned();
    path.as_mut_os_string().push(suffix);
    path
}

/// The files that a spec's `replay`s lay over an image.
#[derive(Default)]
pub(crate) struct Logs {
    logs: Vec<(PathBuf, repair_store::Image, Replayed)>,
    /// The options that the files turn on, even if they hold nothing.
    enabled: Vec<String>,
}

impl Logs {
    /// Fails if a file forbids a verdict.
    pub fn find(spec: &Spec, names: &[PathBuf]) -> Result<Self, Error> {
        require_no_obstacle(spec, names)?;
        let mut found = Self::default();
        for replay in &spec.typed().replays {
            let mut paths = Vec::from_iter(names.iter().map(|name| with_suffix(name, &replay.suffix)));
            paths.retain(|path| path.is_file());
            found.enabled.extend(replay.option.clone().filter(|_| !paths.is_empty()));
            paths.retain(|path| path.metadata().is_ok_and(|it| it.len() > 0));
            paths.dedup_by_key(|path| path.canonicalize().ok());
            if let [_, other] = &*paths {
                return Err(refusal(other, "it has a log under each of two names", "Move the older one away"));
            }
            for path in paths {
                let file = repair_store::Image::open(&path, Access::Read, Settings::default())?;
                found.logs.extend(repair_engine::replayed(spec.typed(), &file, replay)?.map(|it| (path, file, it)));
            }
        }
        Ok(found)
    }

    pub fn first(&self) -> Option<&PathBuf> {
        self.logs.first().map(|(path, ..)| path)
    }

    pub fn options(&self, given: &Options) -> Options {
        Options { enabled: [&*given.enabled, &self.enabled].concat(), ..given.clone() }
    }

    /// The image as its readers see it.
    fn over<'a>(&self, image: &'a dyn Memory) -> Result<Overlay<'a>, Error> {
        let (mut overlay, mut buffer) = (Overlay::new(image), Vec::new());
        for (path, file, Replayed { size, pieces }) in &self.logs {
            // Readers never write some pages, but a size that is mostly those is another image's.
            if *size == 0 || *size / 4 > image.held() + file.held() + (1 << 20) {
                return Err(foreign(path));
            }
            overlay.resize(*size).map_err(EngineError::Read)?;
            for (bytes, at) in pieces.iter().filter(|(_, at)| at < size) {
                buffer.resize((bytes.end - bytes.start).min(size - at) as usize, 0);
                file.read(bytes.start, &mut buffer).map_err(EngineError::Read)?;
                overlay.write(*at, &buffer).map_err(EngineError::Read)?;
            }
            overlay.commit();
            file.verify().map_err(EngineError::Read)?;
        }
        Ok(overlay)
    }

    /// Does `work` on the image as its readers see it. Fails if that is damaged, though the image `alone` is not.
    pub fn judge<T>(
        &self,
        image: &dyn Memory,
        work: impl FnOnce(&dyn Memory) -> Result<T, Error>,
        verdict: impl FnOnce(&T) -> &Report,
        alone: impl FnOnce() -> Result<Report, Error>,
    ) -> Result<T, Error> {
        let Some(path) = self.first() else { return work(image) };
        let found = work(&self.over(image)?);
        let is_damaged = match &found {
            Ok(found) => verdict(found).has_violations(),
            Err(error) => {
                matches!(error, Error::Engine(EngineError::Precondition(_) | EngineError::WrongFormat { .. }))
            }
        };
        if is_damaged && alone().is_ok_and(|report| !report.has_violations()) { Err(foreign(path)) } else { found }
    }

    /// Fails if a log would undo the plan's writes. Nor is data given up for a log that may be another image's.
    pub fn allow(&self, image: &dyn Memory, plan: &Plan) -> Result<(), Error> {
        let end = image.regions().last().map_or(0, |it| it.end);
        let edits = &plan.patch.edits;
        let is_written = |(bytes, at): &(Range<u64>, u64)| {
            let next = edits.get(edits.partition_point(|edit| edit.range.end <= *at));
            next.is_some_and(|edit| edit.range.start < at.saturating_add(bytes.end - bytes.start))
        };
        let is_drastic = plan.patch.resize.is_some()
            || edits.last().is_some_and(|edit| edit.range.end > end || plan.grade() == Grade::Discard)
            || edits.iter().any(|edit| matches!(edit.content, Content::Copy(_)));
        match self.logs.iter().find(|(.., log)| is_drastic || log.pieces.iter().any(is_written)) {
            Some((path, ..)) => {
                Err(refusal(path, "it is damaged, and a log beside it stands in the way of the repair", MERGE))
            }
            None => Ok(()),
        }
    }
}

fn foreign(path: &Path) -> Error {
    let cause =
        "the log beside it does not fit it, as happens after a restore, and whatever opens the two will merge them";
    refusal(path, cause, "Move the log away first")
}
