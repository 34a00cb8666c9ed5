//! Makes a whole stream of the start of one that may be cut off.

use std::ops::Range;

use spec_lang::typed::Codec;
use zlib_rs::{Deflate, DeflateFlush};

use super::Context;
use super::codecs::{Input, Repacked};
use super::decompress::{Boundary, WIDEST_WINDOW};
use crate::Error;

/// zlib's header for the widest window.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9C];
const ZEROS: [u8; 4096] = [0; 4096];

impl Context<'_> {
    /// A stream of the same kind that unpacks to `len` bytes: those of the pieces in `list`, and then zeros.
    /// There is none if its new bytes would be more than `most`.
    pub fn repack(self, codec: Codec, list: i64, len: u64, most: u64) -> Result<Option<Repacked>, Error> {
        let pieces = self.host.memos()[0].lists().pieces(list);
        let (input, mut last) = (Input::new(self.memory, &pieces), Boundary::default());
        if let Codec::Deflate | Codec::Zlib = codec {
            let note = &mut |it: Boundary| last = if it.len <= len { it } else { last };
            input.clone().blocks(self.meter, codec, WIDEST_WINDOW, note)?;
        }
        let head = if codec == Codec::Zlib { &ZLIB_HEADER[..] } else { &[] };
        let whole_bytes = head.len() as u64..head.len() as u64 + last.used.saturating_sub(1);
        let mut tail = Vec::new();
        if let Some(shared) = slice(&pieces, whole_bytes.end..whole_bytes.end + 1).pop().filter(|_| last.used > 0) {
            // An empty stored block fills the byte that the last kept block ends in.
            tail.push(0);
            self.memory.read(shared.start, &mut tail)?;
            tail[0] &= 0xFF >> last.spare_bits;
            tail.extend(&[0, 0, 0, 0xFF, 0xFF][usize::from(last.spare_bits >= 3)..]);
        }

        let (mut packer, mut done, mut adler) = (Packer::new(codec), 0, 1);
        let mut take = |bytes: &[u8]| {
            let bytes = &bytes[..(len - done).min(bytes.len() as u64) as usize];
            if tail.len() as u64 <= most {
                packer.pack(&bytes[last.len.saturating_sub(done).min(bytes.len() as u64) as usize..], &mut tail);
            }
            (done, adler) = (done + bytes.len() as u64, zlib_rs::adler32::adler32(adler, bytes));
            Ok(())
        };
        let extent = input.unpack(self.meter, codec, &mut take)?;
        let blocks_of_zeros = len.saturating_sub(extent.len).div_ceil(ZEROS.len() as u64);
        if extent.len < last.len || blocks_of_zeros > most / 4 {
            return Ok(None);
        }
        (0..blocks_of_zeros).try_for_each(|_| self.meter.spend(64).and_then(|()| take(&ZEROS)))?;
        packer.finish(&mut tail);
        tail.extend((codec == Codec::Zlib).then(|| adler.to_be_bytes()).into_iter().flatten());
        Ok((tail.len() as u64 <= most).then(|| Repacked { head, kept: slice(&pieces, whole_bytes), tail }))
    }
}

/// Where some of the bytes lie, which are counted through all pieces.
fn slice(pieces: &[Range<u64>], wanted: Range<u64>) -> Vec<Range<u64>> {
    let mut before = 0;
    let clip = |piece: &Range<u64>| {
        let place = |offset: u64| piece.end.min(piece.start + offset.saturating_sub(before));
        let part = place(wanted.start)..place(wanted.end);
        before += piece.end - piece.start;
        part
    };
    pieces.iter().map(clip).filter(|part| !part.is_empty()).collect()
}

enum Packer {
    Plain,
    Deflate(Box<Deflate>),
    Bzip2(bzip2::Compress),
}

impl Packer {
    fn new(codec: Codec) -> Self {
        match codec {
            Codec::Plain => Self::Plain,
            Codec::Deflate | Codec::Zlib => Self::Deflate(Deflate::new(6, false, 15).into()),
            Codec::Bzip2 => Self::Bzip2(bzip2::Compress::new(bzip2::Compression::best(), 0)),
        }
    }

    fn pack(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        while !bytes.is_empty() {
            bytes = &bytes[self.step(bytes, out).0..];
        }
    }

    fn finish(mut self, out: &mut Vec<u8>) {
        while self.step(&[], out).1 > 0 {}
    }

    /// No bytes ask for the end. Gives how many were read and written. The counts show all that a status would.
    fn step(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> (usize, usize) {
        let mut chunk = [0; 4096];
        let (read, written) = match self {
            Self::Plain => {
                out.extend(bytes);
                return (bytes.len(), 0);
            }
            Self::Deflate(it) => {
                let (read, written) = (it.total_in(), it.total_out());
                let flush = if bytes.is_empty() { DeflateFlush::Finish } else { DeflateFlush::NoFlush };
                let _ = it.compress(bytes, &mut chunk, flush);
                (it.total_in() - read, it.total_out() - written)
            }
            Self::Bzip2(it) => {
                let (read, written) = (it.total_in(), it.total_out());
                let action = if bytes.is_empty() { bzip2::Action::Finish } else { bzip2::Action::Run };
                let _ = it.compress(bytes, &mut chunk, action);
                (it.total_in() - read, it.total_out() - written)
            }
        };
        out.extend(&chunk[..written as usize]);
        (read as usize, written as usize)
    }
}
