//! Logs of writes and flushes: our traces, and those of Linux's dm-log-writes.

use std::ops::Range;

use repair_api::{Memory, Message};
use repair_store::trace::{self, Action, Ending, Entry, Reader, TraceError};

use super::order::Order;
use crate::explore::{Error, Schedule};

const MAGIC: u64 = 0x6A_7366_7773_6872;
const FLUSH: u64 = 1;
const FORCED: u64 = 2;
const DISCARD: u64 = 4;
const MARK: u64 = 8;
const KNOWN_FLAGS: u64 = 31;
/// The mark that Linux adds when the device is removed, after the writes that it has held back.
const LAST_MARK: &[u8] = b"dm-log-writes-end";

/// What a disk is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// To write these bytes at an address.
    Write(u64, Vec<u8>),
    /// To write zeros.
    Zero(Range<u64>),
    /// To cut the image, or pad it with zeros.
    Resize(u64),
    /// To make these bytes durable; with [`Operation::EVERYTHING`], the length too.
    Flush(Range<u64>),
    /// That these are all the bytes now, and durable. How they came about is not known.
    Leap(Vec<u8>),
    /// That the writes up to the next [`Operation::Commit`] go through a redo log, which leaves all of them or none.
    Begin,
    /// That they are durable.
    Commit,
}

impl Operation {
    /// An ordinary flush.
    pub const EVERYTHING: Self = Self::Flush(0..u64::MAX);
}

/// What a program has told a disk.
#[derive(Clone, Debug, Default)]
pub struct WriteLog {
    /// Each with where it comes from, such as "entry 7".
    pub operations: Vec<(Operation, String)>,
    /// The unit that the log itself counts in, if it has one.
    pub sector: Option<u64>,
    /// Why it may not have everything.
    pub gap: Option<String>,
    /// Another order that the operations may have had, as their indices. Empty if the order is known.
    pub other_order: Vec<usize>,
}

/// Why a log cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// It has neither format.
    #[error("it is neither a trace nor a dm-log-writes log")]
    Unknown,
    /// It is a trace that does not get as far as its first state.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// Its header makes no sense.
    #[error("the header of the log is damaged, or of a version other than 1")]
    Header,
    /// It is a trace of other bytes.
    #[error("the trace starts from other bytes than the image has; give a copy from before the run")]
    OtherStart,
    /// What has this name writes outside the image.
    #[error("{0} of the log writes past the end of the image, so it is damaged or of another image")]
    Outside(String),
    /// Its states would not fit in memory.
    #[error("the log has over 16 million versions of sectors or writes or discards 4 GiB; explore a shorter run")]
    TooLong,
    /// Every state is consistent in the order of the log, but not in another order that it allows.
    #[error(
        "inconclusive: it does not show whether a plain write was issued before or after a forced one. If after, every \
         state is consistent. If before, a power cut can leave this: {fault}; --replay {schedule} shows it"
    )]
    Order {
        /// What is then wrong.
        fault: Message,
        /// The way to it.
        schedule: Schedule,
    },
}

impl WriteLog {
    /// Reads a log of either format that starts from `image`. One that is damaged or cut short has a gap.
    pub fn read(log: &dyn Memory, image: &dyn Memory) -> Result<Self, Error> {
        let head = bytes(log, 0, 32)?;
        if head.starts_with(trace::MAGIC) {
            Self::of_trace(&bytes(log, 0, log.held())?, image)
        } else if words(&head)[0] == MAGIC {
            Self::of_device_mapper(log, words(&head), image.held())
        } else {
            Err(LogError::Unknown.into())
        }
    }

    fn of_trace(trace: &[u8], image: &dyn Memory) -> Result<Self, Error> {
        let (entries, end) = Reader::read(trace);
        let (mut entries, mut log) =
            (entries.into_iter(), Self { gap: end.err().map(|it| it.to_string()), ..Self::default() });
        let Some(Entry::State(mut state)) = entries.next() else {
            return Err(LogError::Trace(end.err().unwrap_or(TraceError::Unfinished)).into());
        };
        if image.held() != state.len() as u64 || bytes(image, 0, image.held())? != state {
            return Err(LogError::OtherStart.into());
        }
        for entry in entries {
            match entry {
                Entry::State(bytes) if bytes == state => {}
                Entry::State(bytes) => {
                    state.clone_from(&bytes);
                    log.leap(bytes);
                }
                Entry::Transaction(transaction) => {
                    transaction.apply(&mut state);
                    match transaction.ending {
                        Ending::Kept => log.add(transaction),
                        // A repair is written under a journal, and takes the transaction with it.
                        Ending::Mended => log.leap(state.clone()),
                        Ending::Rejected | Ending::Abandoned => {}
                    }
                }
            }
        }
        Ok(log)
    }

    fn leap(&mut self, bytes: Vec<u8>) {
        self.gap.get_or_insert("the trace lacks the writes of a repair or of another program".into());
        self.operations.push((Operation::Leap(bytes), "a change outside the trace".into()));
    }

    fn add(&mut self, transaction: trace::Transaction) {
        let name = format!("transaction {}", transaction.number);
        let is_atomic = transaction.actions.iter().any(|(action, _)| *action == Action::Atomic);
        self.operations.extend(is_atomic.then(|| (Operation::Begin, name.clone())));
        self.operations.extend(transaction.actions.into_iter().filter_map(|(action, source)| match action {
            Action::Write(address, bytes) => Some((Operation::Write(address, bytes), format!("{name} at {source}"))),
            Action::Resize(len) => Some((Operation::Resize(len), name.clone())),
            Action::Flush => (!is_atomic).then(|| (Operation::EVERYTHING, name.clone())),
            Action::Pass(..) | Action::Atomic => None,
        }));
        self.operations.extend(is_atomic.then_some((Operation::Commit, name)));
    }

    /// The header and each entry take a sector, and an entry's data follows it.
    fn of_device_mapper(log: &dyn Memory, [_, version, count, sector]: [u64; 4], len: u64) -> Result<Self, Error> {
        let sector = sector & u64::from(u32::MAX);
        if version != 1 || !sector.is_power_of_two() || !(512..=1 << 24).contains(&sector) {
            return Err(LogError::Header.into());
        }
        let (mut operations, mut at, mut number) = (Vec::new(), sector, 0);
        let (mut order, mut is_closed) = (Order::default(), false);
        let gap = loop {
            let [first, sectors, flags, _] = if at + 32 <= log.held() { words(&bytes(log, at, 32)?) } else { [0; 4] };
            let is_entry = flags & !KNOWN_FLAGS == 0 && (sectors != 0 || flags & (FLUSH | FORCED | MARK) != 0);
            let range = first.saturating_mul(sector)..first.saturating_add(sectors).saturating_mul(sector);
            let (stored, name) =
                (if flags & DISCARD == 0 { range.end - range.start } else { 0 }, format!("entry {number}"));
            if number == count {
                break is_entry.then(|| {
                    "the log has more entries than its header counts, so it was not closed, or not empty before".into()
                });
            } else if is_entry && sectors != 0 && range.end > len.next_multiple_of(sector) {
                return Err(LogError::Outside(name).into());
            } else if !is_entry || at + sector + stored > log.held() {
                break Some(format!("the log is damaged or cut short at {name} of {count}"));
            }
            let range = range.start.min(len)..range.end.min(len);
            let change = match flags & DISCARD {
                0 => Operation::Write(range.start, bytes(log, at + sector, range.end - range.start)?),
                _ => Operation::Zero(range.clone()),
            };
            let mut add = |operation| {
                operations.push((operation, name.clone()));
                operations.len() - 1
            };
            if flags & FLUSH != 0 {
                order.flush(add(Operation::EVERYTHING));
            }
            if sectors != 0 && flags & FORCED != 0 {
                order.forced(add(change)..add(Operation::Flush(range.clone())) + 1, range);
            } else if sectors != 0 {
                order.plain(number, add(change), range);
            }
            is_closed = flags & MARK != 0 && bytes(log, at + 32, LAST_MARK.len() as u64)? == LAST_MARK;
            (at, number) = (at + sector + stored, number + 1);
        };
        let clash = order.clash.map(|number| {
            format!(
                "the log does not show whether entry {number} came before or after a forced write of the same bytes"
            )
        });
        let open = (order.is_open() && !is_closed)
            .then(|| "the log was not closed, so it may lack the plain writes since its last flush".into());
        Ok(Self { operations, sector: Some(sector), gap: gap.or(clash).or(open), other_order: order.earliest() })
    }
}

fn bytes(memory: &dyn Memory, address: u64, len: u64) -> Result<Vec<u8>, Error> {
    if len > super::stretches::MOST_BYTES {
        return Err(LogError::TooLong.into());
    }
    let mut bytes = vec![0; len as usize];
    memory.read(address, &mut bytes)?;
    Ok(bytes)
}

fn words(bytes: &[u8]) -> [u64; 4] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}
