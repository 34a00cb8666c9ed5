//! The queue file. `queue.dsl` says what must hold of it.

use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};
use repair_runtime::{Error, Layout, Loss, Setup, Sharing, Spec, Store, Transaction};
use zerocopy::byteorder::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const MAGIC: [u8; 8] = *b"QUEUE\0\0\x01";
const MESSAGE: [u8; 4] = *b"MESG";
/// Where the first record lies.
const FIRST: usize = 32;
const HEAD: usize = size_of::<Record>();

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Queue {
    magic: [u8; 8],
    end: U64,
    cursor: Cursor,
    log: [u8],
}

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Cursor {
    at: U64,
    check: U64,
}

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Record {
    tag: [u8; 4],
    sum: U32,
    len: U64,
}

impl Cursor {
    fn at(at: usize) -> Self {
        Self { at: (at as u64).into(), check: (!at as u64).into() }
    }
}

impl Queue {
    /// Opens a queue, or makes one. Other processes may use it at the same time.
    pub fn open(path: &Path, monitors: &str) -> Result<Store<Self>, Error> {
        let spec = Spec::compile("queue.dsl", include_str!("../queue.dsl"))?;
        let mut setup = Setup::new(&spec).record::<Record>().monitors(monitors)?;
        // The spec gives up only what is damaged already, and the journal keeps even that.
        setup.policies.loss = Loss::Allow;
        Store::open_or_create(setup, path, Sharing::Shared, |queue: &mut Transaction<Self>| {
            queue.set(|it| &it.magic, MAGIC);
            queue.set(|it| &it.end, (FIRST as u64).into());
            queue.set(|it| &it.cursor, Cursor::at(FIRST));
            Ok(())
        })
    }

    /// The messages from the cursor on, each with the address after it.
    pub fn waiting(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let mut at = self.cursor.at.get() as usize;
        let records = std::iter::from_fn(move || {
            let rest = self.log.get(at - FIRST..).filter(|_| at < self.end.get() as usize)?;
            let (record, rest) = Record::ref_from_prefix(rest).ok()?;
            let body = rest.get(..record.len.get() as usize)?;
            at += HEAD + body.len().next_multiple_of(HEAD);
            Some((record.tag == MESSAGE).then_some((body, at)))
        });
        records.flatten()
    }
}

pub fn push(queue: &mut Transaction<Queue>, message: &[u8]) -> Result<(), Error> {
    let (at, len) = (queue.end.get() as usize, U64::new(message.len() as u64));
    let end = at + HEAD + message.len().next_multiple_of(HEAD);
    // A change of size makes the check start over, so the file doubles.
    if end > FIRST + queue.log.len() {
        queue.resize(end.next_power_of_two())?;
    }
    let mut sum = Digest::new(CrcAlgorithm::Crc32Iscsi);
    [&(at as u64).to_le_bytes(), &MESSAGE[..], len.as_bytes(), message].iter().for_each(|part| sum.update(part));
    let record = Record { tag: MESSAGE, sum: (!sum.finalize() as u32).into(), len };
    let (head, body) = queue.edit(|it| &it.log[at - FIRST..][..HEAD + message.len()]).split_at_mut(HEAD);
    head.copy_from_slice(record.as_bytes());
    body.copy_from_slice(message);
    queue.set(|it| &it.end, (end as u64).into());
    Ok(())
}

pub fn pop(queue: &mut Transaction<Queue>) -> Option<Vec<u8>> {
    let (message, after) = queue.waiting().next().map(|(message, after)| (message.to_vec(), after))?;
    queue.set(|it| &it.cursor, Cursor::at(after));
    Some(message)
}
