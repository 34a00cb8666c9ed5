//! The probes of a running program, and the monitors that subscribe to them.

use std::io::Write;

use repair_engine::monitor::{Ending, Event, Monitors, Probe, Source};

use super::State;
use super::log::Deed;
use crate::Error;
use crate::monitors::Recorder;

impl State {
    /// Records a trace from now on, with one write to `out` for each commit. It holds all the bytes of the state.
    pub fn record(&mut self, out: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        self.outside_transaction()?;
        if self.space.has_heap() {
            return Err(NO_HEAP);
        }
        self.stop_recording()?;
        self.recorder = Some(self.setup.options.monitors.add(Recorder::new(out)));
        self.is_untold = true;
        self.catch_up();
        Ok(())
    }

    /// Ends the trace that [`State::record`] has started, if any. This is where a failure to write it shows.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        self.catch_up();
        let Some(recorder) = self.recorder.take() else { return Ok(()) };
        self.setup.options.monitors.remove(&recorder);
        Ok(recorder.get().end()?)
    }

    /// Switches all monitors off, and gives their summaries. Dropping the state gives them to `tracing`.
    pub fn finish_monitors(&mut self) -> Result<Vec<String>, Error> {
        self.catch_up();
        self.recorder = None;
        Ok(self.setup.options.monitors.finish()?)
    }

    /// Tells the monitors that the open transaction passes the object at an address to an operation.
    #[inline]
    pub fn pass(&mut self, operation: &str, address: u64) {
        if self.log.is_open && !self.monitors().is_empty() {
            self.log.pass(operation, address);
        }
    }

    #[inline]
    pub(super) fn monitors(&self) -> &Monitors {
        &self.setup.options.monitors
    }

    /// Notes that the bytes may have changed outside a transaction.
    pub(super) fn fall_behind(&mut self) {
        (self.is_untold, self.properties.is_behind) = (true, true);
    }

    /// Tells the monitors and the properties of that, unless a transaction is open.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        if self.log.is_open {
            return;
        } else if self.is_untold && !self.monitors().is_empty() && !self.space.has_heap() {
            self.is_untold = false;
            self.monitors().tell(Event::State(self.space.arena()));
        }
        self.properties.catch_up(&self.setup, self.space.arena());
    }

    pub(super) fn tell_begin(&self, thread: Option<&str>, source: &Source) {
        let current = std::thread::current();
        let id = thread.or(current.name()).is_none().then(|| format!("{:?}", current.id()));
        let thread = thread.or(current.name()).or(id.as_deref()).unwrap_or_default();
        self.monitors().tell(Event::Begin { number: self.number, thread, source });
    }

    /// Tells what the open transaction has done, in the order in which a file gets it.
    pub(super) fn tell_writes(&self) {
        let (monitors, len) = (self.monitors(), self.arena().len());
        if !monitors.want(Probe::Write) {
            return;
        }
        let flushes =
            self.is_replica || self.setup.sync && self.backing.as_ref().is_some_and(|it| it.sharing.is_some());
        let (first_len, mut source) = (self.log.first_len().unwrap_or(len), &Source::default());
        let mut is_dirty = len != first_len;
        if len > first_len {
            monitors.tell(Event::Resize(len as u64));
        }
        for deed in self.log.deeds(&self.space) {
            match deed {
                Deed::At(place) => source = place,
                Deed::Pass(operation, address) => monitors.tell(Event::Pass { operation, address }),
                Deed::Write { address, old, new } => {
                    monitors.tell(Event::Write { address, old, new: &new, source });
                    is_dirty = true;
                }
                Deed::Barrier if flushes => monitors.tell(Event::Flush),
                Deed::Barrier => {}
            }
        }
        if len < first_len {
            monitors.tell(Event::Resize(len as u64));
        }
        if flushes && is_dirty && !self.is_replica {
            monitors.tell(Event::Atomic);
            monitors.tell(Event::Flush);
        }
    }

    #[inline]
    pub(super) fn tell_end(&self, ending: Ending) {
        if !self.monitors().is_empty() {
            self.monitors().tell(Event::End(ending));
        }
    }
}

pub(super) const NO_HEAP: Error = Error::Unsupported("a state with a heap cannot be recorded");
