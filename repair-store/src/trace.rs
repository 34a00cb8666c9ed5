//! Traces: the bytes that a program started with, and what each of its transactions did to them.
//!
//! A trace is [`MAGIC`], a version byte, and then frames. A frame is its length and its CRC-32, each in four bytes
//! with the lowest first, and an [`Event`] in the postcard encoding. New kinds of event go at the end of the list.

use serde::{Deserialize, Serialize};

/// How a trace starts.
pub const MAGIC: &[u8] = b"repair trace\n";
const VERSION: u8 = 1;

/// One thing that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event<'a> {
    /// All the bytes: at the start, and whenever they have changed outside a transaction.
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
}

/// Why a trace cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// It is of a version that this program does not know.
    #[error("the trace is of version {0}, which needs a later release")]
    Version(u8),
    /// The frame that starts here is incomplete, or fails its checksum.
    #[error("the trace is damaged or cut short at byte {0}")]
    Damaged(usize),
}

/// The bytes before the first frame.
pub fn header() -> Vec<u8> {
    [MAGIC, &[VERSION]].concat()
}

impl Event<'_> {
    /// Adds its frame to a trace. Returns whether it fits in one, which holds less than 4 GiB.
    pub fn append_to(&self, trace: &mut Vec<u8>) -> bool {
        let payload = postcard::to_stdvec(self).unwrap_or_default();
        let Ok(len @ 1..) = u32::try_from(payload.len()) else { return false };
        trace.extend([len, crc32fast::hash(&payload)].iter().flat_map(|word| word.to_le_bytes()).chain(payload));
        true
    }
}

/// All events of a trace.
pub fn events(trace: &[u8]) -> Result<Vec<Event<'_>>, TraceError> {
    let mut rest = match trace.strip_prefix(MAGIC) {
        Some([VERSION, frames @ ..]) => frames,
        Some(&[version, ..]) => return Err(TraceError::Version(version)),
        _ => return Err(TraceError::Damaged(0)),
    };
    let mut events = Vec::new();
    while !rest.is_empty() {
        let at = trace.len() - rest.len();
        events.push(frame(&mut rest).ok_or(TraceError::Damaged(at))?);
    }
    Ok(events)
}

fn frame<'a>(rest: &mut &'a [u8]) -> Option<Event<'a>> {
    let mut word = || Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?));
    let (len, sum) = (word()?, word()?);
    postcard::from_bytes(rest.split_off(..len as usize).filter(|payload| crc32fast::hash(payload) == sum)?).ok()
}
