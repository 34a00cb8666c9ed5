//! One commit, as the log holds it. `docs/safety.md` gives the format.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crc_fast::CrcAlgorithm::Crc64Nvme;

use crate::ranges::{align, intersect, offsets, runs, within};
use crate::{Disk, digest};

/// The words that a record starts with, in order.
const SALT: usize = 0;
const PLACE: usize = 1;
const SIZE: usize = 2;
const OLD_LEN: usize = 3;
const NEW_LEN: usize = 4;
const DIGEST: usize = 5;
const HEAD: usize = 8 * 7;
/// Writes within so many bytes become one piece, which saves system calls.
const NEAR: usize = 64;

/// A bit of the salt: the commit has waited for the disk.
pub const DURABLE: u64 = 2;

pub struct Record(Vec<u8>);

/// Bytes that a commit changes. Those past the end of the file are zeros.
pub struct Piece<'a> {
    pub range: Range<u64>,
    pub old: &'a [u8],
    pub new: &'a [u8],
}

fn word(bytes: &[u8], index: usize) -> Option<u64> {
    bytes.as_chunks().0.get(index).copied().map(u64::from_le_bytes)
}

/// Fills `buffer` from the file, with zeros past its end.
pub fn read_padded(file: &File, mut address: u64, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.read_at(buffer, address) {
            Ok(0) => break,
            Ok(len) => (address, buffer) = (address + len as u64, &mut buffer[len..]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    buffer.fill(0);
    Ok(())
}

impl Record {
    /// What it takes to give `file` the length of `bytes`, and their values in the `written` ranges. `None` if
    /// that changes nothing. The old bytes come from the file, since a stray write may have hit the caller's copy.
    pub fn of_commit(
        file: &File,
        (old_len, mut sum): (u64, u128),
        bytes: &[u8],
        written: impl Iterator<Item = Range<u64>>,
    ) -> io::Result<Option<Self>> {
        let (len, mut record, mut old, mut new) = (bytes.len() as u64, vec![0; HEAD], Vec::new(), Vec::new());
        let written = align(written, 1, len);
        let cut = (len < old_len).then_some(len..old_len);
        for span in align(written.iter().cloned(), NEAR as u64, len).into_iter().chain(cut) {
            old.resize((span.end - span.start) as usize, 0);
            read_padded(file, span.start, &mut old)?;
            new.clone_from(&old);
            if span.start >= len {
                new.fill(0);
            }
            for part in within(&written, span.clone()) {
                new[offsets(&part, span.start)].copy_from_slice(&bytes[offsets(&part, 0)]);
            }
            for run in runs(old.len(), NEAR, |block| old[block.clone()] != new[block]) {
                let mut differing = run.filter(|&at| old[at] != new[at]);
                let Some(first) = differing.next() else { continue };
                let (address, run) = (span.start + first as u64, first..differing.next_back().unwrap_or(first) + 1);
                let (old, new) = (&old[run.clone()], &new[run]);
                sum = sum.wrapping_add(digest(address, new)).wrapping_sub(digest(address, old));
                record.extend([address, old.len() as u64].map(u64::to_le_bytes).as_flattened());
                record.extend_from_slice(old);
                record.extend_from_slice(new);
                record.resize(record.len().next_multiple_of(8), 0);
            }
        }
        if record.len() == HEAD && len == old_len {
            return Ok(None);
        }
        record.extend([0; 8]);
        let head = [0, 0, record.len() as u64, old_len, len, sum as u64, (sum >> 64) as u64];
        record[..HEAD].copy_from_slice(head.map(u64::to_le_bytes).as_flattened());
        Ok(Some(Self(record)))
    }

    /// Fits it to a place in a log.
    pub fn seal(&mut self, salt: u64, place: u64) {
        self.0[..8 * SIZE].copy_from_slice([salt, place].map(u64::to_le_bytes).as_flattened());
        let end = self.0.len() - 8;
        let sum = crc_fast::checksum(Crc64Nvme, &self.0[..end]);
        self.0[end..].copy_from_slice(&sum.to_le_bytes());
    }

    /// The whole record with this salt at a place in a log of `size` bytes, if there is one.
    pub fn read(log: &File, size: u64, salt: u64, place: u64) -> io::Result<Option<Self>> {
        let mut bytes = vec![0; HEAD];
        read_padded(log, place, &mut bytes)?;
        let len = word(&bytes, SIZE).filter(|&len| len > HEAD as u64 && len <= size.saturating_sub(place));
        let Some(len) = len.filter(|_| [word(&bytes, SALT), word(&bytes, PLACE)] == [Some(salt), Some(place)]) else {
            return Ok(None);
        };
        bytes.try_reserve_exact(len as usize)?;
        bytes.resize(len as usize, 0);
        read_padded(log, place, &mut bytes)?;
        Ok(Some(Self(bytes)).filter(|record| len.is_multiple_of(8) && record.is_sound()))
    }

    fn is_sound(&self) -> bool {
        let (end, mut rest) = (self.lens().into_iter().max().unwrap_or(0), self.body());
        let is_inside = std::iter::from_fn(|| next_piece(&mut rest)).all(|it| it.range.end <= end) && rest.is_empty();
        is_inside && end <= i64::MAX as u64 && crc_fast::checksum(Crc64Nvme, &self.0[..self.0.len() - 8]) == self.sum()
    }

    fn word(&self, index: usize) -> u64 {
        word(&self.0, index).unwrap_or(0)
    }

    fn body(&self) -> &[u8] {
        &self.0[HEAD..self.0.len() - 8]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_durable(&self) -> bool {
        self.word(SALT) & DURABLE != 0
    }

    pub fn sum(&self) -> u64 {
        self.word(self.0.len() / 8 - 1)
    }

    /// The length of the file before and after.
    pub fn lens(&self) -> [u64; 2] {
        [OLD_LEN, NEW_LEN].map(|index| self.word(index))
    }

    /// The digest of the whole file after it.
    pub fn digest(&self) -> u128 {
        u128::from(self.word(DIGEST)) | u128::from(self.word(DIGEST + 1)) << 64
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut rest = self.body();
        std::iter::from_fn(move || next_piece(&mut rest))
    }

    /// Makes the file as the commit leaves it, or else as it found it.
    pub fn write(&self, disk: &dyn Disk, file: &File, is_forward: bool) -> io::Result<()> {
        let [old_len, new_len] = self.lens();
        let len = if is_forward { new_len } else { old_len };
        if old_len != new_len {
            disk.resize(file, len)?;
        }
        self.pieces().filter(|piece| piece.range.start < len).try_for_each(|Piece { range, old, new }| {
            let kept = offsets(&intersect(&range, &(0..len)), range.start);
            disk.write(file, range.start, &if is_forward { new } else { old }[kept])
        })
    }
}

fn next_piece<'a>(rest: &mut &'a [u8]) -> Option<Piece<'a>> {
    let (address, len) = (word(rest, 0)?, usize::try_from(word(rest, 1)?).ok().filter(|&len| len <= rest.len())?);
    let (own, later) = rest.split_at_checked((16 + 2 * len).next_multiple_of(8))?;
    let range = address..address.checked_add(len as u64)?;
    *rest = later;
    Some(Piece { range, old: &own[16..][..len], new: &own[16 + len..][..len] })
}
