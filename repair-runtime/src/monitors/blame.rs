//! Finds the write behind a violation.

use std::collections::HashSet;
use std::sync::Arc;
use std::{fmt, io};

use rangemap::RangeMap;
use repair_api::{Location, Message, Severity};

use super::{Ending, Event, Monitor, Probe, Source};

const MOST_CULPRITS: usize = 1000;

/// Remembers who last changed each byte, and names the latest such write among those that a violation reads.
#[derive(Default)]
pub struct Blame {
    /// One for each of the first 1,000 violations. One that lasts over many commits counts once.
    pub culprits: Vec<Culprit>,
    kept: RangeMap<u64, Stamp>,
    /// The open transaction, and its writes.
    open: Option<Stamp>,
    pending: RangeMap<u64, Stamp>,
    /// The violations that have been seen since the last transaction began, and before that.
    standing: [HashSet<(String, Vec<i64>)>; 2],
}

#[derive(Clone, PartialEq, Eq)]
struct Stamp {
    /// The transaction, and the write within it.
    order: (u64, usize),
    thread: Arc<str>,
    source: Source,
}

/// A violation, and the write behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    /// The name of the constraint or the property.
    pub constraint: String,
    /// What is wrong.
    pub message: Message,
    /// The transaction that wrote; `None` if none has written any of those bytes.
    pub transaction: Option<u64>,
    /// Its thread.
    pub thread: String,
    /// The line of the write; without a `field`, that of the transaction's start.
    pub source: Source,
    /// What it wrote. `None` if the violation came with that transaction, but through bytes that cannot be named.
    pub field: Option<Location>,
    /// Whether it showed outside a commit, so that a write which was not tracked may have come later.
    pub is_stray: bool,
}

impl Blame {
    fn last_write(&self, location: &Location) -> Option<&Stamp> {
        let stamps = [&self.kept, &self.pending].into_iter().flat_map(|map| map.overlapping(&location.bytes));
        stamps.map(|(_, stamp)| stamp).max_by_key(|stamp| stamp.order)
    }

    fn write(&mut self, address: u64, (old, new): (&[u8], &[u8]), source: &Source) {
        let Some(open) = &mut self.open else { return };
        open.order.1 += 1;
        let stamp = Stamp { source: source.clone(), ..open.clone() };
        // Bytes that it leaves as they were stay with their writer, unless that is this transaction too.
        let is_ours = Vec::from_iter(
            (address..).zip(old.iter().zip(new)).map(|(at, (old, new))| old != new || self.pending.contains_key(&at)),
        );
        let mut at = address;
        for run in is_ours.chunk_by(|a, b| a == b) {
            if run[0] {
                self.pending.insert(at..at + run.len() as u64, stamp.clone());
            }
            at += run.len() as u64;
        }
    }

    fn accuse<'a>(&self, constraint: &str, message: &Message, fields: impl Iterator<Item = &'a Location>) -> Culprit {
        let writes = fields.filter(|it| !it.bytes.is_empty()).filter_map(|it| Some((self.last_write(it)?, Some(it))));
        // It is new, so an open transaction has had a part in it.
        let (stamp, field) = writes
            .chain(self.open.iter().map(|it| (it, None)))
            .max_by_key(|(stamp, field)| (stamp.order.0, field.is_some(), stamp.order.1))
            .unzip();
        Culprit {
            constraint: constraint.into(),
            message: message.clone(),
            transaction: stamp.map(|it| it.order.0),
            thread: stamp.map(|it| it.thread.to_string()).unwrap_or_default(),
            source: stamp.map(|it| it.source.clone()).unwrap_or_default(),
            field: field.flatten().cloned(),
            is_stray: self.open.is_none(),
        }
    }
}

impl Monitor for Blame {
    fn probes(&self) -> &[Probe] {
        &[Probe::Begin, Probe::Write, Probe::Violation, Probe::End]
    }

    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Begin { number, thread, source } => {
                self.open = Some(Stamp { order: (number, 0), thread: thread.into(), source: source.clone() });
                self.standing = [HashSet::new(), std::mem::take(&mut self.standing[0])];
            }
            Event::Write { address, old, new, source } => self.write(address, (old, new), source),
            Event::Violation { site, severity, violation, reads } if severity > Severity::Note => {
                let key = (site.id.clone(), violation.binding.iter().map(|it| it.1).collect());
                let is_new = !self.standing[1].contains(&key) & self.standing[0].insert(key);
                if is_new && self.culprits.len() < MOST_CULPRITS {
                    self.culprits.push(self.accuse(
                        &site.id,
                        &violation.message,
                        reads.iter().chain(&violation.location),
                    ));
                }
            }
            Event::End(ending) => {
                let pending = std::mem::take(&mut self.pending);
                match ending {
                    Ending::Kept | Ending::Mended => self.kept.extend(pending),
                    Ending::Rejected | Ending::Abandoned => self.standing.swap(0, 1),
                }
                self.open = None;
            }
            _ => {}
        }
    }

    fn summary(&mut self) -> io::Result<String> {
        Ok(if self.culprits.is_empty() { "no violation to blame".into() } else { self.to_string().trim_end().into() })
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.culprits.iter().try_for_each(|it| writeln!(out, "{} [{}]: {it}", it.message, it.constraint))
    }
}

/// Who wrote, in words that are safe for a terminal.
impl fmt::Display for Culprit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(number) = self.transaction else { return out.write_str("no transaction has written its bytes") };
        let thread = if self.thread.is_empty() { String::new() } else { format!(" of thread {}", self.thread) };
        let words = match &self.field {
            Some(it) => format!("transaction {number}{thread} wrote {} at {}", it.field, self.source),
            None => format!("it came with transaction {number}{thread}, which began at {}", self.source),
        };
        let stray = if self.is_stray { "; a stray write may have come later" } else { "" };
        write!(out, "{}{stray}", Message::from(words))
    }
}
