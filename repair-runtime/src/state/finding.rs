//! Finding the writes that were not tracked, and logging them as if they had been.

use repair_engine::Touch;

use super::State;
use crate::{Comparing, Error};

impl State {
    /// From now on no write needs tracking, or with `None`, each does again. The state keeps a second copy of the arena
    /// and of every allocation, and compares with that when a transaction begins and ends.
    ///
    /// A commit then checks, and a rollback restores, whatever was written since the transaction began. What was written
    /// before that stays, and the next commit checks it too.
    pub fn find_writes(&mut self, comparing: Option<Comparing>) -> Result<(), Error> {
        self.outside_transaction()?;
        self.space.set_shadow(comparing);
        // Earlier writes are in the copy, but the check has not been told of them.
        self.watch.forget();
        self.fall_behind();
        Ok(())
    }

    /// How many bytes have been compared since [`State::find_writes`].
    pub fn bytes_compared(&self) -> u64 {
        self.space.shadow.as_ref().map_or(0, |shadow| shadow.compared)
    }

    /// Makes all that has changed a part of the open transaction.
    #[inline]
    pub(super) fn log_found(&mut self) {
        if self.space.shadow.is_some() {
            self.space.compare(&mut |address, old| self.log.found(address, old));
        }
    }

    /// The same, for some bytes that are about to be logged. The log is undone backwards, so it needs them in order.
    #[inline]
    pub(super) fn log_found_in(&mut self, address: u64, len: usize) {
        if self.space.shadow.is_some() {
            self.space.compare_some(address, len, &mut |address, old| self.log.found(address, old));
        }
    }

    /// Once an allocation has left the state it is not compared, but a rollback must bring it back as it was.
    pub(super) fn log_leaving(&mut self, address: u64) -> Result<(), Error> {
        match self.space.allocation(address).filter(|_| self.log.is_open && self.space.shadow.is_some()) {
            Some(leaving) => self.write(address, leaving.size()).map(drop),
            None => Ok(()),
        }
    }

    /// Takes in what was written outside transactions.
    #[inline]
    pub(super) fn adopt_found(&mut self) {
        if self.space.shadow.is_none() {
            return;
        }
        let mut has_found = false;
        self.space.compare(&mut |address, old| {
            self.watch.note([Touch::Bytes(address..address + old.len() as u64)]);
            has_found = true;
        });
        if has_found {
            self.fall_behind();
        }
    }

    /// After a rollback, of which everybody has been told.
    pub(super) fn forget_found(&mut self) {
        self.space.compare(&mut |_, _| {});
    }
}
