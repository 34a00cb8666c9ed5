//! The libraries that unpack, behind one loop.

use std::cell::RefCell;
use std::ops::Range;

use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::{TINFL_FLAG_HAS_MORE_INPUT, TINFL_FLAG_STOP_ON_BLOCK_BOUNDARY};
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};
use repair_store::{Memory, ReadError, Window};
use spec_lang::typed::Codec;
use zlib_rs::{Inflate, InflateFlush, Status};

use crate::Error;
use crate::meter::Meter;

/// Long enough that the library's copy of the last 32 KiB is a small share, and short enough for the second cache.
const CHUNK: usize = 256 << 10;
/// What a stream costs of the budget: so many rows to start, and a row for so many bytes read and so many unpacked.
/// Deflate unpacks a byte to 1,032 at most, so streams that do not overlap stay well within it.
pub const ROWS_TO_START: u64 = 32;
pub const READ_IN_A_ROW: u64 = 2;
const UNPACKED_IN_A_ROW: u64 = 16;
/// The farthest that deflate looks back.
pub const WIDEST_WINDOW: usize = 32 << 10;

thread_local! {
    static UNPACKER: RefCell<(Inflate, Vec<u8>)> = RefCell::new((Inflate::new(false, 15), vec![0; CHUNK]));
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Whole,
    Cut,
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

/// A place between two blocks of deflate.
#[derive(Clone, Copy, Default)]
pub struct Boundary {
    /// How many packed bytes hold some of the blocks before it.
    pub used: u64,
    /// How many high bits of the last of those belong to the next block.
    pub spare_bits: u8,
    pub len: u64,
}

/// Stored bytes that lie in pieces.
#[derive(Clone)]
pub struct Input<'a> {
    memory: &'a dyn Memory,
    pieces: &'a [Range<u64>],
    rest: Range<u64>,
}

impl<'a> Input<'a> {
    pub fn new(memory: &'a dyn Memory, pieces: &'a [Range<u64>]) -> Self {
        Self { memory, pieces, rest: 0..0 }
    }

    /// The next bytes, which stay the next until they are passed.
    fn peek(&mut self) -> Result<Option<Window<'a>>, ReadError> {
        while self.rest.is_empty() {
            let Some(piece) = self.pieces.split_off_first() else { return Ok(None) };
            self.rest = piece.clone();
        }
        Ok(self.memory.window(self.rest.start)?.map(|it| it.clip(self.rest.clone())))
    }

    fn next_byte(&mut self) -> Result<u8, ReadError> {
        let byte = self.peek()?.map_or(0, |window| window[0]);
        self.rest.start += 1;
        Ok(byte)
    }

    /// Hands the unpacked bytes to `take` as they come.
    pub fn unpack(
        self,
        meter: &Meter,
        codec: Codec,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Extent, Error> {
        meter.spend(self.pieces.len() as u64)?;
        let mut extent = UNPACKER.with_borrow_mut(|(inflate, chunk)| match codec {
            Codec::Plain => self.clone().drive(meter, chunk, take, |input, out| {
                let len = input.len().min(out.len());
                out[..len].copy_from_slice(&input[..len]);
                (len as u64, len as u64, input.is_empty().then_some(End::Whole))
            }),
            Codec::Deflate | Codec::Zlib => {
                inflate.reset(codec == Codec::Zlib);
                self.clone().drive(meter, chunk, take, |input, out| {
                    let (read, written) = (inflate.total_in(), inflate.total_out());
                    let status = inflate.decompress(input, out, InflateFlush::NoFlush);
                    let end = status.map_or(Some(End::Faulty), |it| (it == Status::StreamEnd).then_some(End::Whole));
                    (inflate.total_in() - read, inflate.total_out() - written, end)
                })
            }
            Codec::Bzip2 => {
                let mut state = bzip2::Decompress::new(false);
                self.clone().drive(meter, chunk, take, |input, out| {
                    let (read, written) = (state.total_in(), state.total_out());
                    let end = match state.decompress(input, out) {
                        Ok(bzip2::Status::StreamEnd) => Some(End::Whole),
                        Ok(bzip2::Status::MemNeeded) | Err(_) => Some(End::Faulty),
                        Ok(_) => None,
                    };
                    (state.total_in() - read, state.total_out() - written, end)
                })
            }
        })?;
        // The fast library lets any stream look back by the widest window, whatever its header declares.
        if codec == Codec::Zlib && extent.end == End::Whole {
            let window = 256 << (self.clone().next_byte()? >> 4);
            if window < extent.len.min(WIDEST_WINDOW as u64) {
                extent.end = self.blocks(meter, codec, window as usize, &mut drop)?;
            }
        }
        Ok(extent)
    }

    /// Tells `take` of each boundary in a stream of deflate, which is faulty if it looks back by more than `window`.
    /// The counts leave out zlib's header.
    pub fn blocks(
        mut self,
        meter: &Meter,
        codec: Codec,
        window: usize,
        take: &mut dyn FnMut(Boundary),
    ) -> Result<End, Error> {
        if codec == Codec::Zlib {
            self.next_byte().and_then(|_| self.next_byte())?;
        }
        let (mut state, mut at) = (Box::<DecompressorOxide>::default(), Boundary::default());
        let flags = TINFL_FLAG_HAS_MORE_INPUT | TINFL_FLAG_STOP_ON_BLOCK_BOUNDARY;
        let step = |input: &[u8], ring: &mut [u8]| {
            let (status, read, written) = decompress(&mut state, input, ring, at.len as usize % window, flags);
            (at.used, at.len) = (at.used + read as u64, at.len + written as u64);
            let end = match status {
                TINFLStatus::BlockBoundary => {
                    state.block_boundary_state().inspect(|it| take(Boundary { spare_bits: it.num_bits, ..at }));
                    // An empty block may lie in bits that were read before, and still is progress.
                    return (read as u64, written.max(1) as u64, None);
                }
                TINFLStatus::NeedsMoreInput | TINFLStatus::HasMoreOutput => None,
                TINFLStatus::Done => Some(End::Whole),
                _ => Some(End::Faulty),
            };
            (read as u64, written as u64, end)
        };
        Ok(self.drive(meter, &mut vec![0; window], &mut |_| Ok(()), step)?.end)
    }

    /// `step` says how many bytes it has read and written, and whether that was the end.
    fn drive(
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
