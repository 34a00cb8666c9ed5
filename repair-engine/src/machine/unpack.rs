//! Compressed streams. The unpacked bytes are counted and summed as they come, and never held.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;
use repair_store::Memory;
use smallvec::SmallVec;
use spec_lang::typed::{Codec, Crc, StreamFact};
use zlib_rs::{Inflate, InflateFlush, Status};

use super::{Collector, Context, Machine, crc};
use crate::Error;
use crate::lanes::{LANES, Picks, picked};
use crate::meter::Meter;

/// Long enough that the library's copy of the last 32 KiB is a small share, and short enough for the second cache.
const CHUNK: usize = 256 << 10;
/// What a stream costs of the budget: so many rows to start, and a row for so many bytes read and so many unpacked.
/// Deflate unpacks a byte to 1,032 at most, so streams that do not overlap stay well within it.
const ROWS_TO_START: u64 = 32;
const READ_IN_A_ROW: u64 = 2;
const UNPACKED_IN_A_ROW: u64 = 16;
/// The least work, in rows, that is worth waking another thread for.
const ROWS_TO_SPLIT: u64 = 8192;

thread_local! {
    static UNPACKER: RefCell<(Inflate, Vec<u8>)> = RefCell::new((Inflate::new(false, 15), vec![0; CHUNK]));
}

/// Where a compressed stream lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packed {
    From(u64),
    InList(i64),
}

/// What came of unpacking.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// How many bytes it took to tell.
    used: u64,
    len: u64,
    crc: u32,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Whole,
    Cut,
    Faulty,
}

impl Outcome {
    /// Whether the same holds for a string of `len` bytes in that place, or it is only cut shorter.
    fn answers(self, len: u64) -> bool {
        match self.end {
            End::Whole => true,
            End::Cut => len <= self.used,
            // The library reads ahead, so the fault may lie before the last of those bytes.
            End::Faulty => len >= self.used,
        }
    }

    fn fact(self, fact: StreamFact, len: u64) -> i64 {
        let end = if len < self.used { End::Cut } else { self.end };
        match fact {
            StreamFact::IsCut => (end == End::Cut).into(),
            _ if end != End::Whole => -1,
            StreamFact::Used => self.used as i64,
            StreamFact::Len => self.len as i64,
            StreamFact::Crc32 => self.crc.into(),
        }
    }
}

impl<C: Collector> Machine<'_, C> {
    /// The inputs are addresses and lengths, or else lists of pieces.
    pub(super) fn unpack(
        &mut self,
        codec: Codec,
        fact: StreamFact,
        picks: &Picks,
        inputs: &[&[i64; LANES]],
        out: &mut [i64; LANES],
    ) -> Result<(), Error> {
        let (context @ Context { memory, meter, parallel, .. }, mut wanted) = (self.context, Vec::new());
        let [memo, _] = context.host.memos();
        let read_by = |packed, outcome: &Outcome| match packed {
            Packed::From(start) => start..start + outcome.used,
            Packed::InList(list) => memo.lists().get(list).hull,
        };
        for row in picked(picks) {
            let (start, len) = match inputs {
                [starts, lens] => (Packed::From(starts[row] as u64), lens[row].max(0) as u64),
                _ => (Packed::InList(inputs[0][row]), memo.lists().get(inputs[0][row]).len),
            };
            let source = |outcome: &Outcome| outcome.answers(len).then(|| read_by(start, outcome));
            match context.recall(|memo| &memo.streams, &(codec, start), source) {
                Some(outcome) => out[row] = outcome.fact(fact, len),
                None => wanted.push((start, len, row)),
            }
        }
        wanted.sort_unstable();
        let groups = Vec::from_iter(wanted.chunk_by(|a, b| a.0 == b.0));
        let pieces = |packed, len| match packed {
            Packed::From(start) => Vec::from_iter(std::iter::once(start..start + len)),
            Packed::InList(list) => memo.lists().pieces(list),
        };
        let answer = |group: &&[(Packed, u64, usize)]| {
            // The longest comes first, since its outcome most often answers for the others.
            let (mut outcomes, mut latest) = (SmallVec::<[Outcome; 1]>::new(), None::<Outcome>);
            for &(start, len, _) in group.iter().rev() {
                let outcome = match latest.filter(|outcome| outcome.answers(len)) {
                    Some(outcome) => outcome,
                    None => *latest.insert(unpack(memory, meter, codec, pieces(start, len))?),
                };
                outcomes.push(outcome);
            }
            Ok(outcomes)
        };
        let work =
            groups.iter().fold(0_u64, |sum, group| sum.saturating_add(ROWS_TO_START + group[0].1 / READ_IN_A_ROW));
        let outcomes: Result<Vec<_>, Error> = match parallel && groups.len() > 1 && work >= ROWS_TO_SPLIT {
            true => groups.par_iter().map(answer).collect(),
            false => groups.iter().map(answer).collect(),
        };
        for (group, outcomes) in groups.iter().zip(outcomes?) {
            let start = group[0].0;
            context.remember(|memo| &memo.streams, (codec, start), outcomes[0], read_by(start, &outcomes[0]))?;
            for (&(_, len, row), outcome) in group.iter().rev().zip(outcomes) {
                out[row] = outcome.fact(fact, len);
            }
        }
        Ok(())
    }
}

fn unpack(memory: &dyn Memory, meter: &Meter, codec: Codec, pieces: Vec<Range<u64>>) -> Result<Outcome, Error> {
    meter.spend(pieces.len() as u64)?;
    let (mut pieces, mut rest) = (pieces.into_iter(), 0..0);
    UNPACKER.with_borrow_mut(|(inflate, chunk)| {
        inflate.reset(codec == Codec::Zlib);
        let (mut register, mut paid) = (!0, 0);
        let end = loop {
            if rest.is_empty() {
                rest = pieces.next().unwrap_or_default();
            }
            let (read, before) = (inflate.total_in(), inflate.total_out());
            let window =
                if rest.is_empty() { None } else { memory.window(rest.start)?.map(|it| it.clip(rest.clone())) };
            let status = inflate.decompress(window.as_deref().unwrap_or_default(), chunk, InflateFlush::NoFlush);
            rest.start += inflate.total_in() - read;
            let unpacked = &chunk[..(inflate.total_out() - before) as usize];
            register = crc::update(Crc::Ieee, register, unpacked);
            let cost = ROWS_TO_START + inflate.total_in() / READ_IN_A_ROW + inflate.total_out() / UNPACKED_IN_A_ROW;
            meter.spend(cost - std::mem::replace(&mut paid, cost))?;
            match status {
                Ok(Status::StreamEnd) => break End::Whole,
                Ok(Status::Ok) if window.is_some() || !unpacked.is_empty() => {}
                Ok(_) => break End::Cut,
                Err(_) => break End::Faulty,
            }
        };
        Ok(Outcome { used: inflate.total_in(), len: inflate.total_out(), crc: !register, end })
    })
}
