//! How usual a value is for a byte, judged by the rest of its record and by the records beside it.

use std::ops::Range;

use foldhash::HashMap;
use repair_store::Memory;

use crate::Error;

/// How many records on either side are looked at.
const NEIGHBOURS: u64 = 8;
/// The shares of the predictions: any value; as in this record; as after the same byte; as in the neighbours.
const SHARES: [f64; 4] = [0.125, 0.25, 0.25, 0.375];

pub struct Record {
    pub bytes: Vec<u8>,
    counts: [u32; 256],
    pairs: HashMap<[u8; 2], u32>,
    neighbours: Vec<Vec<u8>>,
}

impl Record {
    pub fn read(memory: &dyn Memory, at: Range<u64>) -> Result<Self, Error> {
        let len = at.end - at.start;
        let read = |start| {
            let mut bytes = vec![0; len as usize];
            memory.read(start, &mut bytes).map(|()| bytes)
        };
        let starts = (1..=NEIGHBOURS).flat_map(|n| [at.start.checked_sub(n * len), Some(at.start + n * len)]);
        // A neighbour that cannot be read, or was never used, says nothing.
        let neighbours = starts.flatten().flat_map(read).filter(|bytes| bytes.iter().any(|&byte| byte != 0)).collect();
        let (bytes, mut counts, mut pairs) = (read(at.start)?, [0; 256], HashMap::default());
        bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        bytes.array_windows().for_each(|&pair| *pairs.entry(pair).or_default() += 1);
        Ok(Self { bytes, counts, pairs, neighbours })
    }

    /// The chance of these values from an offset on. Over all values of one length, it sums to at most 1.
    pub fn chance(&self, offset: usize, values: &[u8]) -> f64 {
        let mut previous = offset.checked_sub(1).map(|before| self.bytes[before]);
        let each = |(offset, &value)| self.chance_of_one(offset, previous.replace(value), value);
        (offset..).zip(values).map(each).product()
    }

    /// The byte that is there now is left out of the counts, so that it does not vouch for itself.
    fn chance_of_one(&self, offset: usize, previous: Option<u8>, value: u8) -> f64 {
        let share = |part: u32, all: u32| if all == 0 { 1.0 / 256.0 } else { f64::from(part) / f64::from(all) };
        let is_own = u32::from(self.bytes[offset] == value);
        let in_record = share(self.counts[usize::from(value)] - is_own, self.bytes.len() as u32 - 1);
        let after_same = previous.map_or(in_record, |previous| {
            let follows = u32::from(self.bytes[offset - 1] == previous);
            let pairs = self.pairs.get(&[previous, value]).map_or(0, |count| count - follows * is_own);
            share(pairs, self.counts[usize::from(previous)] - follows)
        });
        let alike = self.neighbours.iter().filter(|neighbour| neighbour[offset] == value).count();
        let beside = share(alike as u32, self.neighbours.len() as u32);
        SHARES.iter().zip([1.0 / 256.0, in_record, after_same, beside]).map(|(share, chance)| share * chance).sum()
    }
}
