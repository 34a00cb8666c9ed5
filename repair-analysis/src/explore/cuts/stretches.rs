//! A log as the stretches between its flushes. In each, a sector may hold any of the versions that it has had.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use repair_api::Memory;

use super::{LogError, Operation, WriteLog};
use crate::explore::Error;

pub const MOST_BYTES: u64 = 4 << 30;
const MOST_VERSIONS: usize = 1 << 24;
/// The length of the image is kept like a sector of this number.
pub const LENGTH: u64 = u64::MAX;

#[derive(Clone)]
pub struct Version {
    pub bytes: Arc<[u8]>,
    /// The operation that made it.
    pub origin: usize,
}

impl Version {
    pub fn as_length(&self) -> u64 {
        self.bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
    }
}

pub struct Stretch {
    /// The sectors that have become durable since the stretch before.
    pub settled: Vec<(u64, Version)>,
    /// The durable length.
    pub len: u64,
    /// In ascending order: each sector that is not durable, with its versions other than the durable one.
    pub pending: Vec<(u64, Vec<Version>)>,
    /// The flush that ends it.
    pub end: Option<usize>,
}

/// Takes the operations that `order` names. Also gives the greatest length that the image has.
pub fn stretches(
    image: &dyn Memory,
    log: &WriteLog,
    order: impl Iterator<Item = usize>,
    sector: u64,
) -> Result<(Vec<Stretch>, u64), Error> {
    let len = image.held();
    let (latest, pending, settled, stretches) = Default::default();
    let mut disk = Disk {
        image,
        sector,
        latest,
        pending,
        settled,
        stretches,
        origin: 0,
        len,
        durable_len: len,
        used: len,
        held: (0, 0),
    };
    let mut longest = len;
    for (origin, (operation, name)) in order.filter_map(|origin| Some((origin, log.operations.get(origin)?))) {
        disk.origin = origin;
        match operation {
            Operation::Write(at, bytes) if at.saturating_add(bytes.len() as u64) <= disk.len => {
                disk.write(*at..at + bytes.len() as u64, Some(bytes))?;
            }
            Operation::Zero(range) if range.end <= disk.len => {
                disk.hold(0, range.end.saturating_sub(range.start) as usize)?;
                disk.write(range.clone(), None)?;
            }
            Operation::Write(..) | Operation::Zero(_) => return Err(LogError::Outside(name.clone()).into()),
            Operation::Resize(len) => disk.resize(*len)?,
            Operation::Flush(range) => disk.flush(range.clone())?,
            Operation::Begin => disk.close(Some(origin))?,
            Operation::Commit => disk.settle(0..u64::MAX)?,
            Operation::Leap(bytes) => {
                disk.close(Some(origin))?;
                disk.resize(bytes.len() as u64)?;
                disk.write(0..disk.len, Some(bytes))?;
                disk.settle(0..u64::MAX)?;
            }
        }
        longest = longest.max(disk.len);
    }
    disk.close(None)?;
    Ok((disk.stretches, longest))
}

struct Disk<'a> {
    image: &'a dyn Memory,
    sector: u64,
    latest: HashMap<u64, Version>,
    pending: BTreeMap<u64, Pending>,
    settled: Vec<(u64, Version)>,
    stretches: Vec<Stretch>,
    origin: usize,
    len: u64,
    durable_len: u64,
    /// There are only zeros from here on.
    used: u64,
    /// How many versions and bytes are kept.
    held: (usize, u64),
}

struct Pending {
    versions: Vec<Version>,
    /// Those and the durable one.
    known: HashSet<Arc<[u8]>>,
}

impl Disk<'_> {
    /// Without `bytes`, zeros.
    fn write(&mut self, range: Range<u64>, bytes: Option<&[u8]>) -> Result<(), Error> {
        self.used = self.used.max(range.end);
        for index in range.start / self.sector..range.end.div_ceil(self.sector) {
            let (start, mut now) = (index * self.sector, vec![0; self.sector as usize]);
            match self.latest.get(&index) {
                Some(version) => now.copy_from_slice(&version.bytes),
                None => self
                    .image
                    .read(start, &mut now[..self.image.held().saturating_sub(start).min(self.sector) as usize])?,
            }
            let (part, mut new) = (range.start.max(start)..range.end.min(start + self.sector), now.clone());
            let target = &mut new[(part.start - start) as usize..(part.end - start) as usize];
            match bytes {
                Some(bytes) => target.copy_from_slice(&bytes[(part.start - range.start) as usize..][..target.len()]),
                None => target.fill(0),
            }
            self.change(index, &now, &new)?;
        }
        Ok(())
    }

    fn change(&mut self, index: u64, now: &[u8], new: &[u8]) -> Result<(), Error> {
        if now == new {
            return Ok(());
        }
        let version = Version { bytes: new.into(), origin: self.origin };
        let first = || Pending { versions: Vec::new(), known: HashSet::from_iter([now.into()]) };
        let pending = self.pending.entry(index).or_insert_with(first);
        pending.versions.extend(pending.known.insert(version.bytes.clone()).then(|| version.clone()));
        self.latest.insert(index, version);
        self.hold(1, new.len())
    }

    fn hold(&mut self, versions: usize, bytes: usize) -> Result<(), Error> {
        self.held = (self.held.0 + versions, self.held.1 + bytes as u64);
        if self.held.0 > MOST_VERSIONS || self.held.1 > MOST_BYTES { Err(LogError::TooLong.into()) } else { Ok(()) }
    }

    fn resize(&mut self, len: u64) -> Result<(), Error> {
        let old = std::mem::replace(&mut self.len, len);
        if old < len.min(self.used) {
            self.write(old..len.min(self.used), None)?;
        }
        self.change(LENGTH, &old.to_le_bytes(), &len.to_le_bytes())
    }

    fn sectors(&self, range: &Range<u64>) -> std::ops::RangeInclusive<u64> {
        range.start / self.sector..=if range.end == u64::MAX { LENGTH } else { (range.end - 1) / self.sector }
    }

    fn flush(&mut self, range: Range<u64>) -> Result<(), Error> {
        if range.is_empty() || self.pending.range(self.sectors(&range)).next().is_none() {
            return Ok(());
        }
        self.close(Some(self.origin))?;
        self.settle(range)
    }

    fn close(&mut self, end: Option<usize>) -> Result<(), Error> {
        let pending = Vec::from_iter(self.pending.iter().map(|(&index, it)| (index, it.versions.clone())));
        self.hold(pending.iter().map(|(_, versions)| versions.len()).sum(), 0)?;
        self.stretches.push(Stretch {
            settled: std::mem::take(&mut self.settled),
            len: self.durable_len,
            pending,
            end,
        });
        Ok(())
    }

    fn settle(&mut self, range: Range<u64>) -> Result<(), Error> {
        if range.end == u64::MAX {
            // What has been cut off never comes back.
            self.write(self.len..self.used.max(self.len), None)?;
            (self.durable_len, self.used) = (self.len, self.len);
        }
        let settled = self.pending.extract_if(self.sectors(&range), |_, _| true).filter(|(index, _)| *index != LENGTH);
        self.settled.extend(settled.map(|(index, _)| (index, self.latest[&index].clone())));
        Ok(())
    }
}
