//! The program's state, and its repair between two runs.

use std::fs::File;
use std::io::{BufReader, Read};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use repair_api::{Access, EngineError, Error as ApiError, Image, Loss, Options, Settings, Spec, StoreError, approve};

use crate::{Error, Event, Observer, Writer, writers};

const POLL: Duration = Duration::from_millis(50);

/// A file, shared memory segment or device that a program keeps its state in, and how to treat it.
#[derive(Clone)]
pub struct State {
    /// It need not exist yet. A POSIX segment is a file in `/dev/shm`.
    pub path: PathBuf,
    /// `None` detects the format.
    pub spec: Option<Spec>,
    /// With [`Loss::Refuse`], the [`Observer`] is asked about each plan that discards data.
    pub loss: Loss,
    /// Whether to check and repair before the first start too.
    pub check_first: bool,
    /// Whether to repair while unrelated processes can write to the state. Locks are honoured regardless.
    pub ignore_writers: bool,
    /// How many of the state's journals a repair leaves, its own included.
    pub journals: NonZeroUsize,
    /// For the planner. The supervisor sets and clears the flag that cancels.
    pub options: Options,
    /// Where journals go.
    pub settings: Settings,
}

impl State {
    /// A state that is repaired only without loss and when nothing else can write to it, and keeps three journals.
    pub fn new(path: impl Into<PathBuf>, spec: Option<Spec>) -> Self {
        Self {
            path: path.into(),
            spec,
            loss: Loss::Refuse,
            check_first: false,
            ignore_writers: false,
            journals: const { NonZeroUsize::new(3).unwrap() },
            options: Options::default(),
            settings: Settings::default(),
        }
    }

    /// Finds out now what would make every repair fail, and never lets a program start on half a fix.
    pub(crate) fn prepare(&mut self, patience: Duration, observer: &mut dyn Observer) -> Result<(), Error> {
        self.spec.iter().try_for_each(|spec| self.options.functions.cover(spec.typed())).map_err(ApiError::from)?;
        match self.open(Access::Read).and_then(|image| self.spec_for(&image)) {
            // The format is easier to tell now than after damage.
            Ok(spec) => self.spec = Some(spec),
            Err(error) if self.is_absent(&error) => return Ok(()),
            Err(ApiError::Store(StoreError::Unfinished { .. } | StoreError::Uncommitted { .. })) => {
                return self.repair(patience, observer).map(drop);
            }
            Err(error) => return Err(error.into()),
        }
        if self.check_first {
            self.repair(patience, observer)?;
        }
        Ok(())
    }

    /// Checks the state and repairs it. Says whether that changed it.
    pub(crate) fn repair(&self, patience: Duration, observer: &mut dyn Observer) -> Result<bool, Error> {
        let result = match self.other_writers(Duration::ZERO)? {
            None => self.fix(observer),
            // A verdict on moving bytes is good enough to write nothing.
            Some(_) if self.looks_clean() => {
                Event::Clean.tell(observer);
                Ok(false)
            }
            Some(_) => match self.other_writers(patience)? {
                None => self.fix(observer),
                Some(writers) => return Err(Error::Writers(writers)),
            },
        };
        if result.as_ref().is_err_and(|error| self.is_absent(error)) {
            Event::Absent.tell(observer);
            return Ok(false);
        }
        Ok(result?)
    }

    /// A program sizes its state before it writes to it, so zeros that no spec knows are no state yet.
    fn is_absent(&self, error: &ApiError) -> bool {
        let is_blank = |file| BufReader::new(file).bytes().all(|byte| matches!(byte, Ok(0)));
        match error {
            ApiError::Empty | ApiError::Store(StoreError::Missing) => true,
            ApiError::UnknownFormat | ApiError::Engine(EngineError::WrongFormat { .. }) => {
                File::open(&self.path).is_ok_and(is_blank)
            }
            _ => false,
        }
    }

    fn fix(&self, observer: &mut dyn Observer) -> Result<bool, ApiError> {
        let mut image = self.open(Access::Write)?;
        let resumed = image.finish()?.map(|written| Event::Resumed(written).tell(observer)).is_some();
        let spec = self.spec_for(&image)?;
        let fix = image.plan(&spec, &self.options)?;
        // Notes are legal, so they did not kill the program, and refreshing them would pass for a repair.
        if fix.plan().before.is_clean() {
            Event::Clean.tell(observer);
            return Ok(resumed);
        }
        Event::Planned { spec: spec.name().into(), plan: fix.plan().clone() }.tell(observer);
        let at_stake = matches!(approve(fix.plan(), self.loss), Err(ApiError::WouldLose));
        let loss = if at_stake && observer.consent(fix.plan())? { Loss::Allow } else { self.loss };
        let Some(written) = fix.apply(loss)? else { return Ok(resumed) };
        Event::Repaired(written).tell(observer);
        if let Err(error) = image.prune_journals(self.journals.get()) {
            Event::JournalsRemain(error).tell(observer);
        }
        Ok(true)
    }

    fn looks_clean(&self) -> bool {
        let check = |image: Image| image.check(&self.spec_for(&image)?, &self.options);
        matches!(
            self.open(Access::Read).and_then(check).map(|report| report.is_clean()),
            Ok(true) | Err(ApiError::Empty)
        )
    }

    /// Who else can still write to the state, after up to `patience` for them to let go.
    fn other_writers(&self, patience: Duration) -> Result<Option<Vec<Writer>>, ApiError> {
        let started = Instant::now();
        loop {
            let writers = if self.ignore_writers { None } else { writers::find(&self.path) };
            if writers.is_none() || started.elapsed() >= patience {
                return Ok(writers);
            }
            if self.options.control.cancel.load(Relaxed) {
                return Err(ApiError::Cancelled);
            }
            sleep(POLL);
        }
    }

    fn spec_for(&self, image: &Image) -> Result<Spec, ApiError> {
        image.require_finished()?;
        self.spec.clone().map_or_else(|| image.detect(), Ok)
    }

    fn open(&self, access: Access) -> Result<Image, ApiError> {
        let cancel = self.options.control.cancel.clone();
        Image::open_with(&self.path, access, Settings { cancel, ..self.settings.clone() })
    }
}
