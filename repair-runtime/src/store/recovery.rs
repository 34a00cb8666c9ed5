//! Serving a request that may fail: roll back, check, repair, try again, and at last set it aside.

use std::any::Any;
use std::fmt::{Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Store, Stored, Transaction};
use crate::Error;
use crate::monitors::Source;

/// How one try of a request failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure<E> {
    /// It panicked, with this message.
    #[error("it panicked: {}", .0.escape_debug())]
    Panic(String),
    /// It gave this error.
    #[error("{0}")]
    Error(E),
    /// Its transaction could not begin, or could not be committed.
    #[error("{0}")]
    Rejected(Error),
}

/// A request that kept failing. None of its tracked writes remain.
#[derive(Debug, thiserror::Error)]
#[error("the request was set aside after try {tries}: {failure}")]
pub struct SetAside<E> {
    /// How often it was tried.
    pub tries: u32,
    /// How the last try failed.
    pub failure: Failure<E>,
    /// Why the state could not be made consistent. Without this, it is, and other requests can go on.
    pub damage: Option<Box<Error>>,
}

impl<T: Stored + ?Sized> Store<T> {
    /// Runs a request in a transaction, and commits it. If it panics, gives an error or is rejected, the state is
    /// rolled back, checked in full and repaired, and the request is tried again as often as the policies say.
    ///
    /// What the request does outside the store is not taken back, and may be done once for each try.
    #[track_caller]
    pub fn serve<R, E: Debug + Display>(
        &mut self,
        mut request: impl FnMut(&mut Transaction<T>) -> Result<R, E>,
    ) -> Result<R, SetAside<E>> {
        let (mut tries, source) = (0_u32, Source::caller());
        loop {
            tries = tries.saturating_add(1);
            let attempt = catch_unwind(AssertUnwindSafe(|| {
                let mut transaction = Transaction::begin(self, &source).map_err(Failure::Rejected)?;
                let answer = request(&mut transaction).map_err(Failure::Error)?;
                transaction.commit().map(|_| answer).map_err(Failure::Rejected)
            }));
            let failure = match attempt {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(failure)) => failure,
                Err(payload) => Failure::Panic(panic_message(&*payload)),
            };
            // An error's words may come from the request, so the log gets them quoted.
            tracing::warn!(tries, failure = ?failure.to_string(), "a request failed");
            let recovery = catch_unwind(AssertUnwindSafe(|| self.state.recover()));
            let damage =
                recovery.unwrap_or_else(|payload| Err(Error::Panicked(panic_message(&*payload)))).err().map(Box::new);
            if damage.is_some() || tries > self.policies().retries {
                tracing::error!(tries, is_damaged = damage.is_some(), "set a request aside");
                return Err(SetAside { tries, failure, damage });
            }
        }
    }
}

/// The words of a panic that has been caught.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("no message").into()
}
