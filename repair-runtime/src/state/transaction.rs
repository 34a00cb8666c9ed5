//! Begin, write, commit and roll back.

use std::ops::Range;

use super::State;
use crate::monitors::{Ending, Source};
use crate::{Error, Moment, Scope, Verdict};

/// After so many failed commits in a row, the cause may be damage that was there before them. That is
/// looked into again each time that their number has doubled.
const FAILURES_BEFORE_SUSPICION: u32 = 2;

impl State {
    /// Whether a transaction is open.
    pub fn in_transaction(&self) -> bool {
        self.log.is_open
    }

    /// Opens a transaction, after a full check if one is due or the policy asks for one.
    #[track_caller]
    pub fn begin(&mut self) -> Result<Verdict, Error> {
        self.begin_at(&Source::caller())
    }

    pub(crate) fn begin_at(&mut self, source: &Source) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        let verdict = self.start_turn().and_then(|mut verdict| {
            let scheduled = self.is_due().then_some(Moment::Schedule);
            for moment in scheduled.into_iter().chain(self.setup.policies.on_begin.map(|_| Moment::Begin)) {
                let later = self.judge(moment, Scope::Full)?;
                // What was found matters more than that it is gone.
                if verdict.report.is_clean() {
                    verdict = later;
                }
            }
            Ok(verdict)
        });
        match verdict {
            Ok(_) => self.open_transaction(self.number + 1, None, source),
            Err(_) => self.end_turn(),
        }
        verdict
    }

    #[inline]
    pub(super) fn open_transaction(&mut self, number: u64, thread: Option<&str>, source: &Source) {
        self.adopt_found();
        self.catch_up();
        (self.log.is_open, self.number) = (true, number);
        if !self.monitors().is_empty() {
            self.tell_begin(thread, source);
        }
    }

    /// Says that these bytes are about to be written, and gives them. They lie in the arena or in one allocation.
    #[inline]
    #[track_caller]
    pub fn write(&mut self, address: u64, len: usize) -> Result<&mut [u8], Error> {
        self.inside_transaction()?;
        if !self.monitors().is_empty() {
            self.log.at(Source::caller());
        }
        self.log_found_in(address, len);
        self.log.write(&mut self.space, address, len)
    }

    /// Puts a flush into a trace. A file needs none, since it gets all of a commit or nothing.
    pub fn barrier(&mut self) -> Result<(), Error> {
        self.inside_transaction()?;
        self.log_found();
        self.log.barrier();
        Ok(())
    }

    /// The bytes that the open transaction has written, in order.
    pub fn written(&self) -> impl Iterator<Item = Range<usize>> {
        self.log.written()
    }

    /// Cuts the arena, or pads it with zeros. It may move.
    pub fn resize(&mut self, len: usize) -> Result<(), Error> {
        self.inside_transaction()?;
        self.setup.admit(len)?;
        self.log_found();
        self.log.resize(&mut self.space, len)
    }

    /// Checks what the transaction touched, and ends it. If this fails, the transaction has been rolled back.
    pub fn commit(&mut self) -> Result<Verdict, Error> {
        self.may_end()?;
        self.log_found();
        self.conclude(true)
    }

    /// Judges the open transaction, and keeps it if that is wanted and the policy allows.
    pub(super) fn conclude(&mut self, keeps: bool) -> Result<Verdict, Error> {
        if !self.monitors().is_empty() {
            self.tell_writes();
        }
        let is_judged = self.properties.is_on() && self.setup.policies.on_commit.is_some();
        let breaches = match is_judged {
            true => self.properties.judge(&self.setup, self.space.arena(), &self.log, self.number),
            false => Vec::new(),
        };
        let verdict = self.judge_with(Moment::Commit, Scope::Incremental, breaches).and_then(|verdict| {
            // A repair has written everything already.
            if verdict.repair.is_none() {
                self.write_through()?;
            }
            Ok(verdict)
        });
        match &verdict {
            Ok(_) if !keeps => self.take_back(Ending::Rejected),
            Ok(verdict) => {
                if verdict.scope == Scope::Skipped {
                    self.watch.note(self.log.touches());
                }
                self.properties.keep(self.space.arena(), is_judged && verdict.repair.is_none());
                self.tell_end(if verdict.repair.is_some() { Ending::Mended } else { Ending::Kept });
                self.watch.commit(&self.space, &self.log, verdict.is_clean());
                self.log.keep(&mut self.space);
                (self.commits_since, self.failures) = (self.commits_since + 1, 0);
                self.end_turn();
            }
            Err(error) => {
                tracing::warn!(%error, "rolled a transaction back");
                self.failures = self.failures.saturating_add(1);
                self.is_suspect |= self.failures >= FAILURES_BEFORE_SUSPICION && self.failures.is_power_of_two();
                self.take_back(Ending::Rejected);
            }
        }
        verdict.map_err(|error| if self.is_torn { Error::InDoubt(error.into()) } else { error })
    }

    /// Takes back every tracked write, allocation and free of the transaction, and ends it.
    pub fn rollback(&mut self) -> Result<(), Error> {
        self.may_end()?;
        self.log_found();
        self.take_back(Ending::Abandoned);
        Ok(())
    }

    fn take_back(&mut self, ending: Ending) {
        self.tell_end(ending);
        self.watch.note(self.log.touches());
        self.log.undo(&mut self.space);
        self.forget_found();
        self.watch.note_table(&mut self.space);
        self.end_turn();
    }

    #[inline]
    fn inside_transaction(&self) -> Result<(), Error> {
        if self.log.is_open { Ok(()) } else { Err(Error::NoTransaction) }
    }

    #[inline]
    fn may_end(&self) -> Result<(), Error> {
        if self.is_rebuilding {
            Err(Error::Unsupported("a rebuild cannot end its transaction"))
        } else {
            self.inside_transaction()
        }
    }

    pub(super) fn outside_transaction(&self) -> Result<(), Error> {
        if self.log.is_open { Err(Error::InTransaction) } else { Ok(()) }
    }
}
