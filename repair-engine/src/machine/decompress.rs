//! The libraries that unpack deflate and bzip2.

use std::cell::RefCell;

use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::{TINFL_FLAG_HAS_MORE_INPUT, TINFL_FLAG_STOP_ON_BLOCK_BOUNDARY};
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};
use repair_store::ReadError;
use spec_lang::typed::Codec;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::codecs::{End, Extent, Input};
use crate::Error;
use crate::meter::Meter;

/// The farthest that deflate looks back.
pub const WIDEST_WINDOW: usize = 32 << 10;

thread_local! {
    static INFLATE: RefCell<Inflate> = RefCell::new(Inflate::new(false, 15));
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

impl Input<'_> {
    fn next_byte(&mut self) -> Result<u8, ReadError> {
        let byte = self.peek()?.map_or(0, |window| window[0]);
        self.rest.start += 1;
        Ok(byte)
    }

    /// For any codec but the plain one.
    pub(super) fn decompress(
        self,
        meter: &Meter,
        codec: Codec,
        chunk: &mut [u8],
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Extent, Error> {
        let mut extent = match codec {
            Codec::Deflate | Codec::Zlib => INFLATE.with_borrow_mut(|inflate| {
                inflate.reset(codec == Codec::Zlib);
                self.clone().drive(meter, chunk, take, |input, out| {
                    let (read, written) = (inflate.total_in(), inflate.total_out());
                    let status = inflate.decompress(input, out, InflateFlush::NoFlush);
                    let end = status.map_or(Some(End::Faulty), |it| (it == Status::StreamEnd).then_some(End::Whole));
                    (inflate.total_in() - read, inflate.total_out() - written, end)
                })
            }),
            _ => {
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
        }?;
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
}
