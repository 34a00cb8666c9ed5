//! Where a fix leaves other bytes than the healthy image has.

use std::ops::Range;

use repair_api::Patch;
use repair_store::Overlay;

use crate::stress::{Error, Stress, bytes, chunks};

/// How many are listed, and how many bytes one has at most.
const MOST_LISTED: usize = 100;
const LONGEST: u64 = 16;

/// Some bytes that are not as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The narrowest field that they lie in, if the spec names one.
    pub field: Option<String>,
    /// The whole field, if it is short.
    pub bytes: Range<u64>,
    /// What the healthy image has there.
    pub healthy: Vec<u8>,
    /// What the fix leaves there.
    pub found: Vec<u8>,
}

/// The first places that `difference` changes in the healthy image.
pub fn differences(stress: &Stress, difference: &Patch) -> Result<Vec<Difference>, Error> {
    let mut image = Overlay::new(&stress.healthy);
    image.apply(difference)?;
    let mut list = Vec::<Difference>::new();
    for chunk in difference.edits.iter().flat_map(|edit| chunks(&edit.range, 4096)) {
        let (old, new) = (bytes(&stress.healthy, &chunk)?, bytes(&image, &chunk)?);
        let differs = |at: &u64| old[(at - chunk.start) as usize] != new[(at - chunk.start) as usize];
        for at in chunk.clone().filter(differs) {
            if list.last().is_some_and(|last| at < last.bytes.end) {
                continue;
            } else if list.len() == MOST_LISTED {
                return Ok(list);
            }
            let run = at..at + (at..chunk.end.min(at + LONGEST)).take_while(differs).count() as u64;
            let (field, place) = stress.field_at(at).unzip();
            let range = place.filter(|place| place.end - place.start <= LONGEST).unwrap_or(run);
            let (healthy, found) = (bytes(&stress.healthy, &range)?, bytes(&image, &range)?);
            list.push(Difference { field: field.map(Into::into), bytes: range, healthy, found });
        }
    }
    Ok(list)
}
