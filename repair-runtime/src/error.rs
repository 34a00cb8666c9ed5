//! Why a call did not do what was asked.

use std::io;
use std::time::Duration;

use repair_api::{EngineError, StoreError};

use crate::{Grade, Mismatch, Plan, Verdict};

/// Why a call did not do what was asked. Messages are safe for a terminal or a log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec and a type of the program differ.
    #[error(transparent)]
    Layout(#[from] Mismatch),
    /// There is no verdict, or a journal could not be kept.
    #[error(transparent)]
    Check(#[from] repair_api::Error),
    /// The state breaks the spec, and the policy is to roll back.
    #[error("{0}")]
    Violated(Box<Verdict>),
    /// The repair needs consent, and nothing was written.
    #[error("the repair would discard data: {}", first_loss(.0))]
    WouldLose(Box<Plan>),
    /// No repair was found, and nothing was written.
    #[error("no repair was found: {}", crate::verdict::Summary(&.0.before))]
    NotRepairable(Box<Plan>),
    /// No repair was found in the time that the policies allow, and nothing was written.
    #[error("no repair was found within the deadline of {0:?}; allow more time, or supply a rebuild")]
    Deadline(Duration),
    /// A commit failed and is rolled back in memory, but the file could not be put back. Whoever reads the file
    /// next may find the transaction there, whole.
    #[error("the commit failed, and may still have reached the file: {0}")]
    InDoubt(Box<Self>),
    /// The call needs an open transaction.
    #[error("no transaction is open")]
    NoTransaction,
    /// The call cannot be made inside a transaction.
    #[error("a transaction is open")]
    InTransaction,
    /// These bytes do not lie inside the arena or one allocation.
    #[error("the {len} bytes at {address:#x} are not part of the state")]
    Outside {
        /// The first of them.
        address: u64,
        /// How many.
        len: usize,
    },
    /// No live allocation of the right type starts here.
    #[error("{0:#x} is not the address of a live allocation of that type")]
    BadPointer(u64),
    /// An allocation is too small, overlaps another, or has an impossible address.
    #[error("the {len} bytes at {address:#x} cannot be an allocation: they are too few, in use or out of range")]
    BadAllocation {
        /// The first of them.
        address: u64,
        /// How many.
        len: usize,
    },
    /// The spec has no heap for the struct of this name.
    #[error("the spec has no heap of {0:?}")]
    NoHeap(String),
    /// A function of the host panicked during a recovery, with this message.
    #[error("the check panicked: {}", .0.escape_debug())]
    Panicked(String),
    /// This entry of a configuration names no monitor.
    #[error("{0:?} is not a monitor; there are trace=FILE, coverage[=FILE] and blame[=FILE]")]
    UnknownMonitor(String),
    /// The allocator has no more.
    #[error("out of memory")]
    OutOfMemory,
    /// This kind of state cannot do that.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A file or a stream failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// A copy, if this is how a repair would fail again on the same bytes.
    pub(crate) fn if_lasting(&self) -> Option<Self> {
        match self {
            Self::WouldLose(plan) => Some(Self::WouldLose(plan.clone())),
            Self::NotRepairable(plan) => Some(Self::NotRepairable(plan.clone())),
            Self::Deadline(time) => Some(Self::Deadline(*time)),
            _ => None,
        }
    }
}

fn first_loss(plan: &Plan) -> String {
    let loss = plan.effects.iter().find(|effect| effect.grade == Grade::Discard);
    loss.map_or("part of the model".into(), |effect| format!("{} {}", effect.asset, effect.fate))
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        Self::Check(error.into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Check(error.into())
    }
}
