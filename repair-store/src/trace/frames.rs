//! Events, and the frames that hold them.

use crc_fast::{CrcAlgorithm::Crc32IsoHdlc, Digest};
use serde::{Deserialize, Serialize};

use super::TraceError;

/// How a trace starts.
pub const MAGIC: &[u8] = b"repair trace\n";
const VERSION: u8 = 3;
const HEAD: usize = 8;

/// One thing that happened. New kinds go at the end of the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event<'a> {
    /// All the bytes: at the start, and whenever they may have changed outside a transaction.
    State(&'a [u8]),
    /// A transaction begins.
    Begin,
    /// The object at an address is passed to an operation.
    Pass {
        /// Its name.
        operation: &'a str,
        /// The object's first byte.
        address: u64,
    },
    /// The bytes are cut to this length, or padded with zeros.
    Resize(u64),
    /// Bytes are written.
    Write {
        /// The first of them.
        address: u64,
        /// Their new values.
        bytes: &'a [u8],
    },
    /// The transaction is kept.
    Commit,
    /// What the open transaction is called.
    Origin {
        /// Its number.
        number: u64,
        /// The thread that runs it.
        thread: &'a str,
    },
    /// The events that follow come from this place in the program.
    Source {
        /// Empty if it is the same as before.
        file: &'a str,
        /// Counted from 1.
        line: u32,
    },
    /// What has been written so far is on the disk.
    Flush,
    /// The transaction failed its check, and is taken back.
    Reject,
    /// The transaction failed its check, and is kept with a repair. The next state shows that.
    Mend,
    /// Nothing more happened.
    End,
    /// The open transaction goes through a redo log, so a power cut leaves all of it or none.
    Atomic,
}

/// Turns events into the bytes of a trace.
#[derive(Debug)]
pub struct Writer {
    /// What has been made. The caller may take it away at any time.
    pub bytes: Vec<u8>,
    sum: u32,
}

impl Default for Writer {
    fn default() -> Self {
        Self { bytes: [MAGIC, &[VERSION]].concat(), sum: 0 }
    }
}

impl Writer {
    /// Adds an event. Returns whether it fits in a frame, which holds less than 4 GiB.
    #[must_use]
    pub fn add(&mut self, event: Event) -> bool {
        let start = self.bytes.len();
        self.bytes.extend([0; HEAD]);
        let is_encoded = postcard::to_io(&event, &mut self.bytes).is_ok();
        let (head, payload) = self.bytes[start..].split_at_mut(HEAD);
        let Some(len) = u32::try_from(payload.len()).ok().filter(|_| is_encoded) else {
            self.bytes.truncate(start);
            return false;
        };
        self.sum = checksum(self.sum, payload);
        head.copy_from_slice([len, self.sum].map(u32::to_le_bytes).as_flattened());
        true
    }
}

fn checksum(before: u32, payload: &[u8]) -> u32 {
    let mut digest = Digest::new_with_init_state(Crc32IsoHdlc, (!before).into());
    digest.update(payload);
    digest.finalize() as u32
}

/// Finds the events in bytes that come bit by bit.
#[derive(Default)]
pub(super) struct Frames {
    waiting: Vec<u8>,
    /// How many of the waiting bytes have been read, and how many of the trace.
    used: usize,
    pub at: u64,
    version: Option<u8>,
    sum: u32,
}

impl Frames {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.waiting.drain(..std::mem::take(&mut self.used));
        self.waiting.extend_from_slice(bytes);
    }

    pub fn is_between_frames(&self) -> bool {
        self.version.is_some() && self.used == self.waiting.len()
    }

    /// The next event and where it starts, if all of it has come.
    pub fn next(&mut self) -> Result<Option<(u64, Event<'_>)>, TraceError> {
        if self.version.is_none() {
            match self.waiting.strip_prefix(MAGIC) {
                Some(&[version @ 1..=VERSION, ..]) => self.version = Some(version),
                Some(&[version, ..]) => return Err(TraceError::Version(version)),
                _ if MAGIC.starts_with(&self.waiting) => return Ok(None),
                _ => return Err(TraceError::NotATrace),
            }
            (self.used, self.at) = (MAGIC.len() + 1, MAGIC.len() as u64 + 1);
        }
        let (mut rest, at) = (&self.waiting[self.used..], self.at);
        let mut word = || Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?));
        let Some((len, sum)) = word().zip(word()) else { return Ok(None) };
        let Some(payload) = rest.get(..len as usize) else { return Ok(None) };
        let is_intact = checksum(if self.version == Some(1) { 0 } else { self.sum }, payload) == sum;
        let event = postcard::from_bytes(payload).ok().filter(|_| is_intact).ok_or(TraceError::Damaged(at))?;
        (self.used, self.at, self.sum) = (self.used + HEAD + payload.len(), at + (HEAD + payload.len()) as u64, sum);
        Ok(Some((at, event)))
    }
}
