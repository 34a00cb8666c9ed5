//! Records a trace of the transactions that are kept.

use std::io::{self, Write};

use repair_store::trace::{self, Event};

use super::State;
use crate::Error;

pub struct Recorder {
    out: Box<dyn Write + Send + Sync>,
    /// The frames of the open transaction.
    frames: Vec<u8>,
    /// Whether the bytes have changed in a way that the trace does not have.
    pub is_behind: bool,
    /// Why the recording has stopped. That never fails a commit.
    failure: Option<io::Error>,
}

impl Recorder {
    fn note(&mut self, event: Event) {
        if !event.append_to(&mut self.frames) {
            self.failure.get_or_insert(io::ErrorKind::FileTooLarge.into());
        }
    }

    fn send(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(&self.frames).err();
        }
        self.frames.clear();
    }
}

impl State {
    /// Records a trace from now on, with one write to `out` for each commit. It holds all the bytes of the state.
    pub fn record(&mut self, out: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        self.outside_transaction()?;
        if !self.setup.spec.heaps.is_empty() {
            return Err(Error::Unsupported("a state with a heap cannot be recorded"));
        }
        self.stop_recording()?;
        self.recorder = Some(Recorder { out: Box::new(out), frames: trace::header(), is_behind: true, failure: None });
        self.catch_up();
        Ok(())
    }

    /// Ends the trace, if there is one. This is where a failure to write it shows.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        let Some(mut recorder) = self.recorder.take() else { return Ok(()) };
        Ok(recorder.failure.map_or_else(|| recorder.out.flush(), Err)?)
    }

    /// Tells the trace that the open transaction passes the object at an address to an operation.
    #[inline]
    pub fn pass(&mut self, operation: &str, address: u64) {
        if let Some(recorder) = self.recorder.as_mut().filter(|_| self.log.is_open) {
            recorder.note(Event::Pass { operation, address });
        }
    }

    pub(super) fn fall_behind(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.is_behind = true);
    }

    fn catch_up(&mut self) {
        if let Some(recorder) = self.recorder.as_mut().filter(|recorder| recorder.is_behind) {
            recorder.note(Event::State(self.space.arena()));
            recorder.is_behind = false;
            recorder.send();
        }
    }

    #[inline]
    pub(super) fn record_begin(&mut self) {
        // What a rollback has left.
        self.recorder.iter_mut().for_each(|recorder| recorder.frames.clear());
        self.catch_up();
        self.recorder.iter_mut().for_each(|recorder| recorder.note(Event::Begin));
    }

    #[inline]
    pub(super) fn record_commit(&mut self) {
        let (Some(recorder), arena) = (&mut self.recorder, self.space.arena()) else { return };
        if self.log.first_len().is_some() {
            recorder.note(Event::Resize(arena.len() as u64));
        }
        for at in self.log.written().filter(|at| at.start < arena.len()) {
            recorder.note(Event::Write { address: at.start as u64, bytes: &arena[at.start..at.end.min(arena.len())] });
        }
        recorder.note(Event::Commit);
        recorder.send();
    }
}
