//! The journal file, format versions 1 and 2. `docs/safety.md` has the layout.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crc_fast::{CrcAlgorithm::Crc32IsoHdlc, Digest};

use super::fingerprint::{Coverage, Fingerprint};
use crate::image::Stamp;
use crate::ranges::is_zero;
use crate::slice::ADDRESS_LIMIT;
use crate::{Access, Disk, JournalFault};

const MAGIC: u64 = u64::from_le_bytes(*b"RPR-UNDO");
/// The seal has a block to itself, so that a torn write of it harms nothing else.
const SEAL_AT: u64 = 4096;
const BODY_AT: u64 = 8192;
/// The most bytes of the image that one record covers.
pub(super) const RECORD_LIMIT: u64 = 1 << 20;
const HAS_OLD: u64 = 1 << 32;
const HAS_NEW: u64 = 1 << 33;

/// What a journal says of its image.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub old_len: u64,
    pub new_len: u64,
    pub fingerprint: Fingerprint,
    /// The image before the fix.
    pub stamp: Stamp,
}

/// Consecutive sectors, before and after the fix. Bytes past the end of the image count as zeros.
#[derive(Default)]
pub(super) struct Record {
    pub range: Range<u64>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// Little-endian words, and their CRC-32 as one more.
fn encode(words: &[u64]) -> Vec<u8> {
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes.extend(u64::from(crc_fast::crc32_iso_hdlc(&bytes)).to_le_bytes());
    bytes
}

fn decode<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}

/// The words at `address`, and whether the checksum after them is right.
fn read_words<const N: usize>(file: &File, address: u64) -> io::Result<([u64; N], bool)> {
    let mut bytes = vec![0; 8 * (N + 1)];
    file.read_exact_at(&mut bytes, address)?;
    let words = decode(&bytes);
    Ok((words, encode(&words) == bytes))
}

fn read_seal(file: &File) -> io::Result<Option<Stamp>> {
    let ([inode, created, modified], is_sound) = read_words(file, SEAL_AT)?;
    Ok(is_sound.then_some(Stamp { inode, created, modified }))
}

/// Does not wait, should the name be a pipe's.
fn open(path: &Path, access: Access) -> io::Result<File> {
    OpenOptions::new().read(true).write(access == Access::Write).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Writes a journal, holding little more than one record in memory.
pub(super) struct Writer<'a> {
    disk: &'a dyn Disk,
    file: &'a File,
    pending: Vec<u8>,
    written: u64,
    checksum: Digest,
}

impl<'a> Writer<'a> {
    pub fn new(disk: &'a dyn Disk, file: &'a File) -> Self {
        Self { disk, file, pending: Vec::new(), written: 0, checksum: Digest::new(Crc32IsoHdlc) }
    }

    pub fn push(&mut self, record: &Record) -> io::Result<()> {
        let sides = [(HAS_OLD, &record.old), (HAS_NEW, &record.new)].map(|side| (!is_zero(side.1)).then_some(side));
        let shape = sides.iter().flatten().fold(record.old.len() as u64, |shape, (flag, _)| shape | flag);
        self.pending.extend(record.range.start.to_le_bytes());
        self.pending.extend(shape.to_le_bytes());
        sides.iter().flatten().for_each(|(_, bytes)| self.pending.extend_from_slice(bytes));
        if self.pending.len() >= 256 << 10 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.disk.write(self.file, BODY_AT + self.written, &self.pending)?;
        self.checksum.update(&self.pending);
        self.written += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self, header: &Header) -> io::Result<()> {
        self.flush()?;
        let Header { old_len, new_len, fingerprint, stamp } = *header;
        let mut bytes = encode(&[
            MAGIC,
            // Version 2 adds only that coverage.
            1 + u64::from(fingerprint.coverage == Coverage::Surroundings),
            old_len,
            new_len,
            fingerprint.coverage as u64,
            fingerprint.checksum.into(),
            stamp.inode,
            stamp.created,
            stamp.modified,
            self.written,
            self.checksum.finalize(),
        ]);
        // The seal's block is written now, so that sealing needs no space on a disk that has filled.
        bytes.resize(BODY_AT as usize, 0);
        self.disk.write(self.file, 0, &bytes)
    }
}

/// An open journal whose header is sound.
pub(super) struct Journal {
    pub path: PathBuf,
    pub file: File,
    pub header: Header,
    /// The image as the fix left it. `None` while a fix or an undo is under way.
    pub seal: Option<Stamp>,
    body_len: u64,
    body_checksum: u64,
}

impl Journal {
    pub fn open(path: &Path, access: Access) -> Result<Self, JournalFault> {
        Self::open_if(path, access, |_| true)
    }

    /// Reads nothing of a file unless its owner `is_trusted`.
    pub fn open_if(path: &Path, access: Access, is_trusted: impl Fn(u32) -> bool) -> Result<Self, JournalFault> {
        let file = open(path, access)?;
        let metadata = file.metadata()?;
        if !is_trusted(metadata.uid()) {
            return Err(JournalFault::Untrusted);
        }
        if !metadata.is_file() || metadata.len() < 24 {
            return Err(JournalFault::NotAJournal);
        }
        match read_words(&file, 0)?.0 {
            [MAGIC, 1 | 2] if metadata.len() >= BODY_AT => {}
            [MAGIC, 1 | 2] => return Err(JournalFault::Damaged),
            [MAGIC, version] => return Err(JournalFault::Version(version)),
            _ => return Err(JournalFault::NotAJournal),
        }
        let ([_, _, old_len, new_len, covered, checksum, inode, created, modified, body_len, body_checksum], sound) =
            read_words(&file, 0)?;
        if !sound || old_len.max(new_len) > ADDRESS_LIMIT {
            return Err(JournalFault::Damaged);
        }
        let coverage = match covered {
            1 => Coverage::Whole,
            2 => Coverage::Surroundings,
            _ => Coverage::Sample,
        };
        let fingerprint = Fingerprint { coverage, checksum: checksum as u32 };
        let header = Header { old_len, new_len, fingerprint, stamp: Stamp { inode, created, modified } };
        Ok(Self { path: path.into(), seal: read_seal(&file)?, file, header, body_len, body_checksum })
    }

    /// Whether its fix was finished, even if the rest is damaged or of another version.
    pub fn is_sealed(path: &Path) -> bool {
        matches!(open(path, Access::Read).and_then(|file| read_seal(&file)), Ok(Some(_)))
    }

    /// Marks the fix as finished, or with `None` as under way, durably.
    pub fn set_seal(&self, disk: &dyn Disk, seal: Option<Stamp>) -> io::Result<()> {
        let bytes = seal.map_or(vec![0; 32], |stamp| encode(&[stamp.inode, stamp.created, stamp.modified]));
        disk.write(&self.file, SEAL_AT, &bytes)?;
        disk.sync(&self.file)
    }

    pub fn records(&self) -> io::Result<Records<'_>> {
        (&self.file).seek(SeekFrom::Start(BODY_AT))?;
        Ok(Records {
            journal: self,
            body: BufReader::with_capacity(64 << 10, &self.file).take(self.body_len),
            checksum: Digest::new(Crc32IsoHdlc),
            record: Record::default(),
        })
    }
}

/// The records of a journal, in order. Only reaching the end proves that they were sound.
pub(super) struct Records<'a> {
    journal: &'a Journal,
    body: io::Take<BufReader<&'a File>>,
    checksum: Digest,
    record: Record,
}

impl Records<'_> {
    pub fn next(&mut self) -> Result<Option<&Record>, JournalFault> {
        if self.body.limit() == 0 {
            let sound = self.checksum.finalize() == self.journal.body_checksum;
            return if sound { Ok(None) } else { Err(JournalFault::Damaged) };
        }
        let mut read = |buffer: &mut [u8]| {
            self.body.read_exact(buffer).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => JournalFault::Damaged,
                _ => error.into(),
            })?;
            self.checksum.update(buffer);
            Ok::<_, JournalFault>(())
        };
        let mut head = [0; 16];
        read(&mut head)?;
        let [start, shape] = decode(&head);
        let len = shape & !(HAS_OLD | HAS_NEW);
        let (end, header) = (start.saturating_add(len), &self.journal.header);
        let in_place = self.record.range.end <= start && end <= header.old_len.max(header.new_len);
        if !in_place || !(1..=RECORD_LIMIT).contains(&len) {
            return Err(JournalFault::Damaged);
        }
        self.record.range = start..end;
        for (flag, side) in [(HAS_OLD, &mut self.record.old), (HAS_NEW, &mut self.record.new)] {
            side.clear();
            side.resize(len as usize, 0);
            if shape & flag != 0 {
                read(side)?;
            }
        }
        Ok(Some(&self.record))
    }
}
