//! A trace as whole states and transactions, each of which fits those before it.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use super::frames::Frames;
use super::{Event, TraceError};

/// A state may be larger than the trace so far by this much.
const MOST_GROWTH: u64 = 1 << 30;

/// A place in a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Source {
    /// Empty if it is not known.
    pub file: Cow<'static, str>,
    /// Counted from 1.
    pub line: u32,
}

impl Source {
    /// The place that has called.
    #[track_caller]
    pub fn caller() -> Self {
        let caller = std::panic::Location::caller();
        Self { file: caller.file().into(), line: caller.line() }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.file.is_empty() { out.write_str("an unknown line") } else { write!(out, "{}:{}", self.file, self.line) }
    }
}

/// What a trace is a list of. The first is a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// All the bytes. If they are not those that the entries before it leave, something was not recorded.
    State(Vec<u8>),
    /// A transaction that came to its commit.
    Transaction(Transaction),
}

/// A transaction that came to its commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transaction {
    /// Counted from 1.
    pub number: u64,
    /// Empty if it is not known.
    pub thread: String,
    /// Where it began.
    pub source: Source,
    /// What it did, and where.
    pub actions: Vec<(Action, Source)>,
    /// What came of it.
    pub ending: Ending,
}

/// What a transaction does. The [`Event`]s of these names describe them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// An operation, and an object's address.
    Pass(String, u64),
    /// The new length.
    Resize(u64),
    /// An address, and bytes.
    Write(u64, Vec<u8>),
    /// What has been written is on the disk.
    Flush,
    /// A power cut leaves all of the transaction or none.
    Atomic,
}

/// What came of a transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// It is kept.
    #[default]
    Kept,
    /// Its commit failed, and it is taken back.
    Rejected,
    /// It failed its check, and is kept with a repair.
    Mended,
    /// The program took it back. A trace leaves these out.
    Abandoned,
}

impl Transaction {
    /// Brings the bytes of the entries before it up to date.
    pub fn apply(&self, state: &mut Vec<u8>) {
        for (action, _) in self.actions.iter().filter(|_| self.ending != Ending::Rejected) {
            match action {
                Action::Resize(len) => state.resize(*len as usize, 0),
                Action::Write(address, bytes) => state[*address as usize..][..bytes.len()].copy_from_slice(bytes),
                Action::Pass(..) | Action::Flush | Action::Atomic => {}
            }
        }
    }
}

/// Reads a trace of any version, from bytes that may come bit by bit.
#[derive(Default)]
pub struct Reader {
    frames: Frames,
    /// The length of the state, and what the open transaction makes it.
    len: Option<u64>,
    open: Option<(Transaction, u64)>,
    source: Source,
    number: u64,
    has_ended: bool,
}

impl Reader {
    /// The entries of a trace as far as they can be read, and why there are no more, unless it has ended well.
    pub fn read(trace: &[u8]) -> (Vec<Entry>, Result<(), TraceError>) {
        let (mut reader, mut entries) = (Self::default(), Vec::new());
        reader.feed(trace);
        loop {
            match reader.entry() {
                Ok(Some(entry)) => entries.push(entry),
                Ok(None) => return (entries, reader.finish()),
                Err(error) => return (entries, Err(error)),
            }
        }
    }

    /// Takes the next bytes.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.frames.feed(bytes);
    }

    /// Whether the trace has said that nothing more happened.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Once there are no more bytes or entries: whether the trace was whole.
    pub fn finish(&self) -> Result<(), TraceError> {
        match (self.frames.is_between_frames() && self.len.is_some(), self.has_ended) {
            (true, true) => Ok(()),
            (true, false) => Err(TraceError::Unfinished),
            (false, _) => Err(TraceError::Damaged(self.frames.at)),
        }
    }

    /// The next entry, if all of it has come.
    pub fn entry(&mut self) -> Result<Option<Entry>, TraceError> {
        while let Some((at, event)) = self.frames.next()? {
            let ending = match (event, &mut self.open, self.len) {
                _ if self.has_ended => return Err(TraceError::Incoherent(at)),
                (Event::State(bytes), None, _) => {
                    self.len = Some(bytes.len() as u64);
                    return Ok(Some(Entry::State(bytes.into())));
                }
                (Event::Commit, Some(_), _) => Ending::Kept,
                (Event::Reject, Some(_), _) => Ending::Rejected,
                (Event::Mend, Some(_), _) => Ending::Mended,
                (event, open, len) => {
                    match (event, open, len) {
                        (Event::Source { file: "", line }, ..) => self.source.line = line,
                        (Event::Source { file, line }, ..) => {
                            self.source = Source { file: file.to_owned().into(), line }
                        }
                        (Event::End, None, Some(_)) => self.has_ended = true,
                        (Event::Begin, open @ None, Some(len)) => {
                            let (number, source) = (self.number.saturating_add(1), self.source.clone());
                            *open = Some((Transaction { number, source, ..Transaction::default() }, len));
                        }
                        (Event::Origin { number, thread }, Some((it, _)), _) => {
                            (it.number, it.thread) = (number, thread.into())
                        }
                        (event, Some((it, len)), _) => {
                            let action = action(event, len, at + MOST_GROWTH).ok_or(TraceError::Incoherent(at))?;
                            it.actions.push((action, self.source.clone()));
                        }
                        _ => return Err(TraceError::Incoherent(at)),
                    }
                    continue;
                }
            };
            return Ok(self.open.take().map(|(transaction, len)| {
                self.number = transaction.number;
                self.len = if ending == Ending::Rejected { self.len } else { Some(len) };
                Entry::Transaction(Transaction { ending, ..transaction })
            }));
        }
        Ok(None)
    }
}

fn action(event: Event, len: &mut u64, longest: u64) -> Option<Action> {
    Some(match event {
        Event::Pass { operation, address } => Action::Pass(operation.into(), address),
        Event::Flush => Action::Flush,
        Event::Atomic => Action::Atomic,
        Event::Resize(new) if new <= longest => {
            *len = new;
            Action::Resize(new)
        }
        Event::Write { address, bytes } if address.checked_add(bytes.len() as u64)? <= *len => {
            Action::Write(address, bytes.into())
        }
        _ => return None,
    })
}
