//! The steps to a state, as text and from a trace.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use repair_api::Message;
use repair_store::trace::{Action, Ending, Entry, Reader, TraceError};

use super::harness::Digest;

/// Steps, written like `reader,writer:2,reader`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule(pub Vec<Step>);

/// One step. What it leaves open matches anything, and a replay tries each match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// Who takes it; anybody if this is empty.
    pub actor: String,
    /// What it chooses first.
    pub values: Vec<i64>,
    /// The bytes that it must leave.
    pub(super) digest: Option<Digest>,
    /// Bytes that have come from outside, as a repair's do.
    pub(super) state: Option<Arc<[u8]>>,
}

impl Step {
    pub(super) fn new(actor: &str, values: &[i64]) -> Self {
        Self { actor: actor.into(), values: values.into(), ..Self::default() }
    }

    pub(super) fn outside(state: Arc<[u8]>) -> Self {
        Self { state: Some(state), ..Self::new("outside", &[]) }
    }

    pub(super) fn admits(&self, taken: &Self) -> bool {
        (self.actor.is_empty() || self.actor == taken.actor) && taken.values.starts_with(&self.values)
    }
}

impl Schedule {
    /// The transactions of a trace, which need not have its end. Each step must leave the bytes that were recorded.
    pub fn of_trace(trace: &[u8]) -> Result<Self, TraceError> {
        match Reader::read(trace) {
            (entries, Ok(()) | Err(TraceError::Unfinished)) => Ok(Self::of_entries(&entries)),
            (_, Err(error)) => Err(error),
        }
    }

    /// The same, for as much of a trace as could be read.
    pub fn of_entries(entries: &[Entry]) -> Self {
        let (mut steps, mut state, mut digest) = (Vec::new(), Vec::new(), Digest::default());
        for entry in entries {
            match entry {
                Entry::State(bytes) if *bytes == state => {}
                Entry::State(bytes) => {
                    (state, digest) = (bytes.clone(), Digest::of(bytes));
                    steps.push(Step::outside(bytes.as_slice().into()));
                }
                Entry::Transaction(transaction) => {
                    let before = (transaction.ending == Ending::Rejected).then(|| (state.clone(), digest));
                    for (action, _) in &transaction.actions {
                        match *action {
                            Action::Resize(len) => {
                                state.resize(len as usize, 0);
                                digest = Digest::of(&state);
                            }
                            Action::Write(address, ref bytes) => {
                                let place = &mut state[address as usize..][..bytes.len()];
                                digest.write(address, place, bytes);
                                place.copy_from_slice(bytes);
                            }
                            Action::Pass(..) | Action::Flush | Action::Atomic => {}
                        }
                    }
                    // A thread without a name has none that a harness could share.
                    let actor = if transaction.thread.starts_with("ThreadId(") { "" } else { &transaction.thread };
                    steps.push(Step { digest: Some(digest), ..Step::new(actor, &[]) });
                    (state, digest) = before.unwrap_or((state, digest));
                }
            }
        }
        Self(steps)
    }

    /// Leaves open who takes each step, for a trace whose threads have other names than those of the harness.
    pub fn anonymous(mut self) -> Self {
        self.0.iter_mut().for_each(|step| step.actor.clear());
        self
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", Message::from(if self.actor.is_empty() { "?".into() } else { self.actor.clone() }))?;
        self.values.iter().try_for_each(|value| write!(out, ":{value}"))
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return out.write_str(NO_STEP) };
        write!(out, "{first}")?;
        rest.iter().try_for_each(|step| write!(out, ",{step}"))
    }
}

const NO_STEP: &str = "start";

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let step = |text: &str| {
            let mut parts = text.split(':').map(str::trim);
            let actor = parts.next().filter(|&actor| actor != "?").unwrap_or_default();
            let values = parts.map(str::parse).collect::<Result<Vec<_>, _>>();
            values
                .map(|values| Step::new(actor, &values))
                .map_err(|_| format!("{text:?} is not like `name` or `name:1:2`"))
        };
        let steps = text.split(',').filter(|it| !it.trim().is_empty() && text.trim() != NO_STEP);
        steps.map(step).collect::<Result<_, _>>().map(Self)
    }
}
