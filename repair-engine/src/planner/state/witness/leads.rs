//! Chooses among the bits that a weak sum cannot tell apart.
//!
//! A sum that rotates and adds leaves a few dozen of them. The one that was flipped has often broken something else
//! too, so the image is checked with each put back. What that finds is only a lead, which a look ahead must confirm.

use foldhash::{HashMap, HashSet};
use repair_store::Overlay;

use super::byte_at;
use super::fold::Flip;
use crate::Error;
use crate::analysis::{Origin, Tuple};
use crate::check::{Purpose, check};
use crate::planner::state::State;

/// What all the checks for one image may take, and what one costs however small the image is, in rows.
const MOST_ROWS: u64 = 1 << 25;
const CHECK: u64 = 1 << 17;

type Violations = HashSet<(Origin, Tuple)>;

/// What has been found out about one image. All attempts at a plan share it.
#[derive(Default)]
pub struct Leads {
    pub known: HashMap<(Origin, Tuple), Option<Flip>>,
    rows: u64,
}

impl Leads {
    pub fn is_spent(&self) -> bool {
        self.rows >= MOST_ROWS
    }

    /// The flip that breaks nothing, and ends more violations of other constraints than any of its rivals does.
    pub(super) fn single_out(&mut self, state: &State, origin: Origin, flips: &[Flip]) -> Result<Option<Flip>, Error> {
        if flips.is_empty() {
            return Ok(None);
        }
        let start = self.rows;
        let Some(before) = self.violations(state, state.overlay, origin)? else { return Ok(None) };
        // Nothing is singled out unless all are tried.
        if before.is_empty() || self.rows + (self.rows - start) * flips.len() as u64 > MOST_ROWS {
            return Ok(None);
        }
        let (mut best, mut fewest) = (None, before.len());
        for &flip in flips {
            let mut image = state.overlay.fork();
            image.write(flip.address, &[byte_at(state.eval(), flip.address)? ^ flip.bits])?;
            let Some(after) = self.violations(state, &image, origin)? else { continue };
            if after.len() <= fewest {
                best = (after.len() < fewest && after.is_subset(&before)).then_some(flip);
                fewest = after.len();
            }
        }
        Ok(best)
    }

    /// Those of all constraints but `origin`, if the image can be checked.
    fn violations(&mut self, state: &State, image: &Overlay, origin: Origin) -> Result<Option<Violations>, Error> {
        self.rows += CHECK;
        let checked = match check(state.model.setting, image, Purpose::Verdict) {
            Err(error) if error.is_about_the_bytes() => return Ok(None),
            checked => checked?,
        };
        self.rows += checked.model.meter.spent();
        let others = checked.violated.iter().filter(|it| it.origin != origin);
        Ok(Some(others.flat_map(|it| it.rows.iter().map(|row| (it.origin, row.binding.clone()))).collect()))
    }
}
