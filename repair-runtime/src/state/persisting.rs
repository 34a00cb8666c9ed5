//! Reading in, writing out, and keeping a file in step.

use std::io::Write;
use std::path::Path;

use repair_engine::Touch;

use super::State;
use crate::file::Backing;
use crate::{Arena, Error, Moment, Scope, Setup, Sharing, Verdict};

const NO_HEAP: Error = Error::Unsupported("a state with a heap cannot be kept in a file");

impl State {
    /// Reads a file or a shared segment in, under the policy for that. Commits and repairs then write to it.
    pub fn open(setup: Setup, path: &Path, sharing: Sharing) -> Result<(Self, Verdict), Error> {
        let setup = setup.split();
        let mut backing = Backing::open(path, Some(sharing), &setup.0)?;
        backing.finish()?;
        let mut state = Self::of(setup, Arena::zeroed(backing.size()?)?)?;
        if state.space.has_heap() {
            return Err(NO_HEAP);
        }
        backing.read(0, state.space.bytes_mut(0, state.arena().len())?)?;
        backing.rebase(state.arena())?;
        (state.backing, state.watch.writes_through) = (Some(backing), true);
        let verdict = state.admit();
        state.end_turn();
        Ok((state, verdict?))
    }

    /// Says that the arena is the caller's shared mapping of this file, from its start. Repairs are then written
    /// to the file under a journal, and one that a crash interrupted is completed now.
    pub fn maps(&mut self, path: &Path) -> Result<(), Error> {
        self.outside_transaction()?;
        if self.space.has_heap() {
            return Err(NO_HEAP);
        } else if !self.space.is_lent() {
            return Err(Error::Unsupported("only memory that the caller owns can be its mapping of a file"));
        }
        let mut backing = Backing::open(path, None, &self.setup)?;
        backing.finish()?;
        if backing.size()? < self.arena().len() || !backing.differences(self.arena())?.is_empty() {
            return Err(Error::Unsupported("the arena is not a shared mapping of that file"));
        }
        self.backing = Some(backing);
        self.watch.forget();
        Ok(())
    }

    /// Says that the bytes have come from elsewhere, and checks them all under the policy for that.
    pub fn read_in(&mut self) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        if self.backing.as_ref().is_some_and(|backing| backing.sharing.is_some()) {
            return Err(Error::Unsupported(
                "a state that was opened from a file takes other bytes only in a transaction",
            ));
        }
        self.fall_behind();
        self.in_turn(Self::admit)
    }

    /// Checks everything under the policy for writing out. The caller then writes the bytes.
    pub fn before_writing(&mut self) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        self.in_turn(|this| this.judge(Moment::Write, Scope::Full))
    }

    /// Writes the arena, after [`State::before_writing`].
    pub fn write_to(&mut self, mut out: impl Write) -> Result<Verdict, Error> {
        if self.space.has_heap() {
            return Err(NO_HEAP);
        }
        let verdict = self.before_writing()?;
        out.write_all(self.arena())?;
        Ok(verdict)
    }

    /// Makes a file of the arena, after [`State::before_writing`], unless there is one.
    pub(crate) fn create(&mut self, path: &Path) -> Result<(), Error> {
        self.write_to(std::io::sink())?;
        Ok(Backing::create(path, self.arena(), &self.setup.settings)?)
    }

    fn admit(&mut self) -> Result<Verdict, Error> {
        self.watch.forget();
        // The first commit should not have to wait for that.
        let builds = self.setup.policies.on_commit.is_some() && self.setup.policies.on_read.is_some();
        self.watch.builds = builds;
        let verdict = self.judge(Moment::Read, Scope::Full);
        self.watch.builds = false;
        let verdict = verdict?;
        if builds && verdict.repair.is_some() {
            self.watch.prime(&self.setup, &mut self.space, &self.log)?;
        }
        Ok(verdict)
    }

    /// Runs `work` with a shared file locked and read in. An open transaction has seen to that.
    pub(super) fn in_turn<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.log.is_open {
            return work(self);
        }
        let result = self.take_turn().and_then(|()| work(self));
        self.end_turn();
        result
    }

    /// Locks a shared file, and reads in what others have written. They may have left it damaged.
    fn take_turn(&mut self) -> Result<(), Error> {
        let Some(backing) = &mut self.backing else { return Ok(()) };
        backing.lock()?;
        if backing.sharing == Some(Sharing::Shared) {
            self.is_unread |= self.reload()?;
        } else if self.is_torn {
            backing.finish()?;
            if backing.sharing.is_some() {
                backing.replace(self.space.arena())?;
            }
        }
        self.is_torn = false;
        Ok(())
    }

    /// Takes the turn for a transaction, and checks what that has read in.
    pub(super) fn start_turn(&mut self) -> Result<Verdict, Error> {
        self.take_turn()?;
        if !self.is_unread {
            return Ok(Verdict::empty(Moment::Begin, Scope::Skipped));
        }
        let verdict = self.judge(Moment::Read, Scope::Incremental)?;
        self.is_unread = false;
        Ok(verdict)
    }

    pub(super) fn end_turn(&self) {
        self.backing.iter().for_each(Backing::unlock);
    }

    /// Makes a private copy equal to its file. Returns whether that changed it.
    pub(super) fn reload(&mut self) -> Result<bool, Error> {
        let Some(backing) = self.backing.as_mut().filter(|it| it.sharing.is_some()) else { return Ok(false) };
        backing.finish()?;
        let (old, len) = (self.space.arena().len(), backing.size()?);
        if len != old {
            self.setup.admit(len)?;
            self.space.resize(len)?;
            self.watch.note([old, len].map(|len| Touch::Region(0..len as u64)));
        }
        let differences = backing.differences(self.space.arena())?;
        for range in &differences {
            self.watch.note([Touch::Bytes(range.start as u64..range.end as u64)]);
            backing.read(range.start, self.space.bytes_mut(range.start as u64, range.len())?)?;
        }
        backing.rebase(self.space.arena())?;
        let has_changed = len != old || !differences.is_empty();
        if has_changed {
            self.fall_behind();
        }
        Ok(has_changed)
    }

    /// Writes the open transaction to the file of a private copy.
    pub(super) fn write_through(&mut self) -> Result<(), Error> {
        let Some(backing) = self.backing.as_mut().filter(|it| it.sharing.is_some()) else { return Ok(()) };
        let arena = self.space.arena();
        backing.commit(self.log.first_len().unwrap_or(arena.len()), arena, self.log.written()).map_err(|failure| {
            if failure.is_in_doubt {
                tracing::error!(error = %failure.cause, "a failed commit could not be taken back from the file");
                self.is_torn = true;
            }
            failure.cause.into()
        })
    }
}
