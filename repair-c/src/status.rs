//! How a call fails: a code, and a message that the thread keeps. No panic gets past [`guard`].

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use repair_api::{EngineError, Error, StoreError};
use repair_runtime::Error as LiveError;

use self::repair_status::*;

/// How a call went. Damage is no error: it is described by a report.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum repair_status {
    /// The work was done.
    REPAIR_OK = 0,
    /// An argument is NULL or makes no sense, or the call does not fit the state of its object.
    REPAIR_BAD_ARGUMENT = 1,
    /// The spec cannot be read, has mistakes, or does not match the host's functions or types.
    REPAIR_BAD_SPEC = 2,
    /// The bytes are not of the spec's format, or of any built-in one, or a precondition does not hold.
    REPAIR_BAD_FORMAT = 3,
    /// A file or its journal could not be opened, read or written.
    REPAIR_IO = 4,
    /// Something else uses the file.
    REPAIR_IN_USE = 5,
    /// A fix, an undo or a commit of the file was interrupted. A fix puts that right.
    REPAIR_UNFINISHED = 6,
    /// The repair would discard data and REPAIR_ALLOW_LOSS was not given, so nothing was written.
    REPAIR_WOULD_LOSE = 7,
    /// No repair was found, or none before the deadline, so nothing was written.
    REPAIR_NOT_REPAIRABLE = 8,
    /// The spec needs far more work or memory than bytes of this size allow.
    REPAIR_TOO_COSTLY = 9,
    /// A state breaks its spec, and the policy is REPAIR_ROLL_BACK.
    REPAIR_VIOLATED = 10,
    /// A state's allocator has no more.
    REPAIR_NO_MEMORY = 11,
    /// A bug in this library. A state that meets one can only be freed.
    REPAIR_INTERNAL = 12,
    /// A request kept dying or being rejected. It has been rolled back, and other requests can go on.
    REPAIR_SET_ASIDE = 13,
    /// A request asked to be rolled back.
    REPAIR_DECLINED = 14,
}

#[derive(Clone)]
pub struct Failure(pub repair_status, pub String);

impl Failure {
    pub fn argument(message: impl Display) -> Self {
        Self(REPAIR_BAD_ARGUMENT, message.to_string())
    }

    /// The outcome of this thread's latest call.
    pub fn of(status: repair_status) -> Result<(), Self> {
        let words = || LAST_ERROR.try_with(|last| last.borrow().to_string_lossy().into()).unwrap_or_default();
        if status == REPAIR_OK { Ok(()) } else { Err(Self(status, words())) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Source { .. } | Error::Compile(_) | Error::UnknownSpec(_) => REPAIR_BAD_SPEC,
            Error::Empty | Error::UnknownFormat | Error::ForeignFormat(_) | Error::AmbiguousFormat(_) => {
                REPAIR_BAD_FORMAT
            }
            Error::Engine(EngineError::WrongFormat { .. } | EngineError::Precondition(_)) => REPAIR_BAD_FORMAT,
            Error::Engine(EngineError::Budget(_)) => REPAIR_TOO_COSTLY,
            Error::Store(StoreError::InUse(_) | StoreError::Changed) | Error::Beside { .. } => REPAIR_IN_USE,
            Error::Store(StoreError::Unfinished { .. } | StoreError::Interrupted { .. }) => REPAIR_UNFINISHED,
            Error::Store(StoreError::Uncommitted { .. } | StoreError::UnfitLog { .. }) => REPAIR_UNFINISHED,
            Error::Store(StoreError::FixedSize(_)) => REPAIR_BAD_ARGUMENT,
            Error::Store(_) | Error::Engine(EngineError::Read(_)) => REPAIR_IO,
            Error::Engine(_) => REPAIR_BAD_SPEC,
            Error::WouldLose => REPAIR_WOULD_LOSE,
            Error::NotRepairable => REPAIR_NOT_REPAIRABLE,
            _ => REPAIR_INTERNAL,
        };
        Self(status, error.to_string())
    }
}

impl From<LiveError> for Failure {
    fn from(error: LiveError) -> Self {
        let status = match error {
            LiveError::Check(error) => return error.into(),
            LiveError::Layout(_) => REPAIR_BAD_SPEC,
            LiveError::Violated(_) => REPAIR_VIOLATED,
            LiveError::WouldLose(_) => REPAIR_WOULD_LOSE,
            LiveError::NotRepairable(_) => REPAIR_NOT_REPAIRABLE,
            LiveError::Deadline(_) => REPAIR_NOT_REPAIRABLE,
            LiveError::OutOfMemory => REPAIR_NO_MEMORY,
            LiveError::Io(_) | LiveError::InDoubt(_) => REPAIR_IO,
            _ => REPAIR_BAD_ARGUMENT,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The body of every function that can fail.
pub fn guard(work: impl FnOnce() -> Result<(), Failure>) -> repair_status {
    crate::crash::unprotected(|| status_of(work))
}

fn status_of(work: impl FnOnce() -> Result<(), Failure>) -> repair_status {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return REPAIR_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Failure(REPAIR_INTERNAL, format!("a bug in repair: {}", words.unwrap_or("it panicked")))
        }
    };
    let message = CString::new(message.replace('\0', "\\x00")).unwrap_or_default();
    // A thread that is exiting has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

/// Why this thread's latest call that failed did so, in UTF-8 that is safe for a terminal or a log.
/// Never NULL. It lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn repair_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("index {}\0", std::hint::black_box(7))), REPAIR_INTERNAL);
        LAST_ERROR.with_borrow(|last| assert_eq!(last.as_c_str(), c"a bug in repair: index 7\\x00"));
    }
}
