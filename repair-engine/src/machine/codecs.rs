//! The one loop that unpacks, whatever the codec.

use std::cell::RefCell;
use std::ops::Range;

use repair_store::{Memory, ReadError, Window};
use spec_lang::typed::Codec;

use crate::Error;
use crate::meter::Meter;

/// Long enough that the library's copy of the last 32 KiB is a small share, and short enough for the second cache.
const CHUNK: usize = 256 << 10;
/// What a stream costs of the budget: so many rows to start, and a row for so many bytes read and so many unpacked.
/// Deflate unpacks a byte to 1,032 at most, so streams that do not overlap stay well within it.
pub const ROWS_TO_START: u64 = 32;
pub const READ_IN_A_ROW: u64 = 2;
const UNPACKED_IN_A_ROW: u64 = 16;

thread_local! {
    static UNPACKED: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Whole,
    Cut,
    #[cfg_attr(not(feature = "compression"), expect(dead_code))]
    Faulty,
}

/// What came of unpacking.
#[derive(Clone, Copy)]
pub struct Extent {
    /// How many bytes it took to tell.
    pub used: u64,
    pub len: u64,
    pub end: End,
}

/// Whole blocks of deflate are kept, so that a long stream is neither held nor packed again.
pub struct Repacked {
    pub head: &'static [u8],
    pub kept: Vec<Range<u64>>,
    pub tail: Vec<u8>,
}

#[cfg(not(feature = "compression"))]
impl super::Context<'_> {
    pub fn repack(self, _: Codec, _: i64, _: u64, _: u64) -> Result<Option<Repacked>, Error> {
        Err(Error::MissingFeature("compression"))
    }
}

/// Stored bytes that lie in pieces.
#[derive(Clone)]
pub struct Input<'a> {
    memory: &'a dyn Memory,
    pieces: &'a [Range<u64>],
    pub(super) rest: Range<u64>,
}

impl<'a> Input<'a> {
    pub fn new(memory: &'a dyn Memory, pieces: &'a [Range<u64>]) -> Self {
        Self { memory, pieces, rest: 0..0 }
    }

    /// The next bytes, which stay the next until they are passed.
    pub(super) fn peek(&mut self) -> Result<Option<Window<'a>>, ReadError> {
        while self.rest.is_empty() {
            let Some(piece) = self.pieces.split_off_first() else { return Ok(None) };
            self.rest = piece.clone();
        }
        Ok(self.memory.window(self.rest.start)?.map(|it| it.clip(self.rest.clone())))
    }

    /// Hands the unpacked bytes to `take` as they come.
    pub fn unpack(
        self,
        meter: &Meter,
        codec: Codec,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Extent, Error> {
        meter.spend(self.pieces.len() as u64)?;
        UNPACKED.with_borrow_mut(|chunk| match codec {
            Codec::Plain => self.drive(meter, chunk, take, |input, out| {
                let len = input.len().min(out.len());
                out[..len].copy_from_slice(&input[..len]);
                (len as u64, len as u64, input.is_empty().then_some(End::Whole))
            }),
            #[cfg(feature = "compression")]
            _ => self.decompress(meter, codec, chunk, take),
            #[cfg(not(feature = "compression"))]
            _ => Err(Error::MissingFeature("compression")),
        })
    }

    /// `step` says how many bytes it has read and written, and whether that was the end.
    pub(super) fn drive(
        mut self,
        meter: &Meter,
        chunk: &mut [u8],
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
        mut step: impl FnMut(&[u8], &mut [u8]) -> (u64, u64, Option<End>),
    ) -> Result<Extent, Error> {
        let (mut used, mut len, mut paid) = (0, 0, 0);
        loop {
            let (read, written, end) = step(self.peek()?.as_deref().unwrap_or_default(), chunk);
            self.rest.start += read;
            (used, len) = (used + read, len + written);
            take(&chunk[..written as usize])?;
            let cost = ROWS_TO_START + used / READ_IN_A_ROW + len / UNPACKED_IN_A_ROW;
            meter.spend(cost - std::mem::replace(&mut paid, cost))?;
            if let Some(end) = end.or((read + written == 0).then_some(End::Cut)) {
                return Ok(Extent { used, len, end });
            }
        }
    }
}
