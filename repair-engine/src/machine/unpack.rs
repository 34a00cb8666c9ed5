//! Facts about compressed streams. The unpacked bytes are counted and summed as they come, and never held.

use rayon::prelude::*;
use smallvec::SmallVec;
use spec_lang::typed::{Codec, Crc, StreamFact};

use super::codecs::{End, Extent, Input, READ_IN_A_ROW, ROWS_TO_START};
use super::{Collector, Context, Machine, crc};
use crate::Error;
use crate::lanes::{LANES, Picks, picked};
use crate::meter::Meter;

/// The least work, in rows, that is worth waking another thread for.
const ROWS_TO_SPLIT: u64 = 8192;

/// Where a compressed stream lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Packed {
    From(u64),
    InList(i64),
}

/// A stream, and the size and the count of each run of records whose first bytes are asked for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Question(Packed, Vec<(u64, u64)>);

/// What came of unpacking.
#[derive(Clone, Copy)]
pub struct Outcome {
    extent: Extent,
    crc: u32,
    /// Only if all records are there.
    max_tag: Option<u8>,
}

impl Outcome {
    /// Whether the same holds for a string of `len` bytes in that place, or it is only cut shorter.
    fn answers(self, (codec, fact): (Codec, StreamFact), len: u64) -> bool {
        let Extent { used, end, .. } = self.extent;
        match end {
            _ if codec == Codec::Plain => len == used,
            End::Whole => len >= used || fact != StreamFact::Readable,
            End::Cut => len == used || len < used && fact != StreamFact::Readable,
            // The library reads ahead, so the fault may lie before the last of those bytes.
            End::Faulty => len >= used,
        }
    }

    fn fact(self, fact: StreamFact, len: u64) -> i64 {
        let end = if len < self.extent.used { End::Cut } else { self.extent.end };
        match fact {
            StreamFact::IsCut => (end == End::Cut).into(),
            StreamFact::Readable if end == End::Cut => self.extent.len as i64,
            _ if end != End::Whole => -1,
            StreamFact::Used => self.extent.used as i64,
            StreamFact::Len | StreamFact::Readable => self.extent.len as i64,
            StreamFact::Crc32 => self.crc.into(),
            StreamFact::MaxTag => self.max_tag.map_or(-1, i64::from),
        }
    }
}

impl<C: Collector> Machine<'_, C> {
    /// The inputs are addresses and lengths, or else lists of pieces; and then pairs of a size and a count.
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
            Packed::From(start) => start..start + outcome.extent.used,
            Packed::InList(list) => memo.lists().get(list).hull,
        };
        let (inputs, runs) = inputs.split_at(2 - inputs.len() % 2);
        for row in picked(picks) {
            let (start, len) = match inputs {
                [starts, lens] => (Packed::From(starts[row] as u64), lens[row].max(0) as u64),
                _ => (Packed::InList(inputs[0][row]), memo.lists().get(inputs[0][row]).len),
            };
            let source = |outcome: &Outcome| outcome.answers((codec, fact), len).then(|| read_by(start, outcome));
            let runs = runs.chunks(2).filter(|run| run.iter().all(|it| it[row] > 0));
            let key = (codec, Question(start, runs.map(|run| (run[0][row] as u64, run[1][row] as u64)).collect()));
            match context.recall(|memo| &memo.streams, &key, source) {
                Some(outcome) => out[row] = outcome.fact(fact, len),
                None => wanted.push((key.1, len, row)),
            }
        }
        wanted.sort_unstable();
        let groups = Vec::from_iter(wanted.chunk_by(|a, b| a.0 == b.0));
        let pieces = |packed, len| match packed {
            Packed::From(start) => Vec::from_iter(std::iter::once(start..start + len)),
            Packed::InList(list) => memo.lists().pieces(list),
        };
        let answer = |group: &&[(Question, u64, usize)]| {
            // The longest comes first, since its outcome most often answers for the others.
            let (mut outcomes, mut latest) = (SmallVec::<[Outcome; 1]>::new(), None::<Outcome>);
            for &(Question(start, ref runs), len, _) in group.iter().rev() {
                let outcome = match latest.filter(|outcome| outcome.answers((codec, fact), len)) {
                    Some(outcome) => outcome,
                    None => *latest.insert(unpack(Input::new(memory, &pieces(start, len)), meter, codec, runs)?),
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
            let (key, source) = ((codec, group[0].0.clone()), read_by(group[0].0.0, &outcomes[0]));
            context.remember(|memo| &memo.streams, key, outcomes[0], source)?;
            for (&(_, len, row), outcome) in group.iter().rev().zip(outcomes) {
                out[row] = outcome.fact(fact, len);
            }
        }
        Ok(())
    }
}

fn unpack(input: Input, meter: &Meter, codec: Codec, runs: &[(u64, u64)]) -> Result<Outcome, Error> {
    let mut sizes = runs.iter().flat_map(|&(size, count)| (0..count).map(move |_| size)).peekable();
    let (mut register, mut max_tag, mut next_tag, mut done) = (!0, 0, 0_u64, 0);
    let extent = input.unpack(meter, codec, &mut |bytes| {
        register = crc::update(Crc::Ieee, register, bytes);
        while let Some(size) = sizes.next_if(|_| next_tag - done < bytes.len() as u64) {
            (max_tag, next_tag) = (bytes[(next_tag - done) as usize].max(max_tag), next_tag.saturating_add(size));
        }
        done += bytes.len() as u64;
        Ok(())
    })?;
    let max_tag = (sizes.peek().is_none() && next_tag <= extent.len).then_some(max_tag);
    Ok(Outcome { extent, crc: !register, max_tag })
}
