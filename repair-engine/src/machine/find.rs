//! Searches for a literal in the byte strings of a batch.

use std::ops::Range;

use memchr::memmem;
use repair_store::{Memory, ReadError};

use super::lookup::BYTES_IN_A_ROW;
use super::{Collector, Machine};
use crate::Error;
use crate::lanes::{LANES, Picks, picked};

/// What a search costs of the budget, however short. One often follows from another, and so runs in no batch.
const ROWS_TO_START: usize = 64;

impl<C: Collector> Machine<'_, C> {
    /// The inputs are addresses and lengths. Only the bytes up to a match are paid for.
    pub(super) fn find(
        &mut self,
        needle: &[u8],
        last: bool,
        picks: &Picks,
        inputs: &[&[i64; LANES]],
        out: &mut [i64; LANES],
    ) -> Result<(), Error> {
        for row in picked(picks) {
            let (start, len) = (inputs[0][row] as u64, inputs[1][row].max(0) as u64);
            let found = search(self.reader.memory, start..start + len, needle, last)?.map(|address| address - start);
            let passed = found.map_or(len, |index| if last { len - index } else { index });
            self.charge(ROWS_TO_START + passed as usize / BYTES_IN_A_ROW)?;
            out[row] = found.map_or(-1, u64::cast_signed);
        }
        Ok(())
    }
}

/// Takes one window at a time from the near end, and then the seam between it and the next.
fn search(memory: &dyn Memory, within: Range<u64>, needle: &[u8], last: bool) -> Result<Option<u64>, ReadError> {
    let in_piece = |start: u64, bytes: &[u8]| {
        if last { memmem::rfind(bytes, needle) } else { memmem::find(bytes, needle) }.map(|index| start + index as u64)
    };
    let (mut rest, reach) = (within.clone(), needle.len() as u64 - 1);
    while !rest.is_empty()
        && let Some(window) = memory.window(if last { rest.end - 1 } else { rest.start })?
    {
        let window = window.clip(rest.clone());
        let edge = if last { window.start } else { window.end() };
        rest = if last { rest.start..edge } else { edge..rest.end };
        let mut found = in_piece(window.start, &window);
        if found.is_none() && !rest.is_empty() {
            let start = edge.saturating_sub(reach).max(within.start);
            let mut seam = vec![0; ((edge + reach).min(within.end) - start) as usize];
            memory.read(start, &mut seam)?;
            found = in_piece(start, &seam);
        }
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}
