//! Follows another process's trace, through the same checks, properties and probes as that process.

use repair_store::trace::{Action, Ending, Entry, Transaction};

use super::State;
use crate::monitors::Event;
use crate::{Error, Moment, Scope, Verdict};

impl State {
    /// Does what an entry of a trace says, under the policies. The arena must be the state's own, with no file.
    pub fn follow(&mut self, entry: &Entry) -> Result<Verdict, Error> {
        self.outside_transaction()?;
        if self.backing.is_some() || self.space.is_lent() {
            return Err(Error::Unsupported("only a state in memory of its own can follow a trace"));
        }
        self.is_replica = true;
        match entry {
            Entry::State(bytes) => self.take(bytes),
            Entry::Transaction(transaction) => self.repeat(transaction),
        }
    }

    fn take(&mut self, bytes: &[u8]) -> Result<Verdict, Error> {
        if self.arena() != bytes {
            self.setup.admit(bytes.len())?;
            self.space.resize(bytes.len())?;
            self.untracked(0, bytes.len())?.copy_from_slice(bytes);
            self.watch.forget();
        }
        self.catch_up();
        self.judge(Moment::Read, Scope::Full)
    }

    fn repeat(
        &mut self,
        Transaction { number, thread, source, actions, ending }: &Transaction,
    ) -> Result<Verdict, Error> {
        if self.number == 0 && *number > 1 && self.setup.spec.over_time.iter().any(|it| !it.histories.is_empty()) {
            self.properties.lose_track("the trace starts after the first transaction, so the histories may lack keys");
        }
        self.open_transaction(*number, Some(thread), source);
        let done = actions.iter().try_for_each(|(action, source)| {
            self.log.at(source.clone());
            match action {
                Action::Pass(operation, address) => self.pass(operation, *address),
                Action::Resize(len) => self.resize(*len as usize)?,
                Action::Write(at, bytes) => self.log.write(&mut self.space, *at, bytes.len())?.copy_from_slice(bytes),
                Action::Flush => self.barrier()?,
                Action::Atomic => self.monitors().tell(Event::Atomic),
            }
            Ok(())
        });
        done.inspect_err(|_: &Error| drop(self.rollback()))?;
        self.conclude(*ending != Ending::Rejected)
    }
}
