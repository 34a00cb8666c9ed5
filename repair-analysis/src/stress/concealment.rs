//! Fixes that keep the damage and destroy what showed it: a copy, or a checksum.
//!
//! Both are found in the bytes, so it does not matter how a spec words its copies or its repairs.

use std::ops::Range;

use repair_api::{Memory, Message, Patch};
use repair_store::{Overlay, ReadError};

use super::damage::LONGEST;
use super::{Error, Stress};

/// How many bytes are searched for a copy at a time.
const CHUNK: u64 = 1 << 20;

/// The state after a fix.
pub(super) struct Aftermath<'a> {
    pub damaged: &'a dyn Memory,
    pub repaired: &'a dyn Memory,
    /// What turns the healthy image into the repaired one.
    pub difference: &'a Patch,
}

/// A damaged value that the fix has left.
struct Survivor {
    start: u64,
    healthy: Vec<u8>,
    repaired: Vec<u8>,
}

impl Stress<'_> {
    /// What the fix has done to hide the damage in `places`, if anything.
    pub(super) fn concealment(&self, places: &[Range<u64>], after: &Aftermath) -> Result<Option<Message>, Error> {
        let mut survivors = Vec::new();
        for place in places.iter().flat_map(|place| chunks(place, LONGEST as u64)) {
            let (healthy, damaged) = (bytes(&self.healthy, &place)?, bytes(after.damaged, &place)?);
            let repaired = bytes(after.repaired, &place)?;
            let changed = (0..healthy.len()).filter(|&at| healthy[at] != damaged[at]);
            // A new value may agree with the damaged one in a few bytes by chance.
            if 2 * changed.clone().filter(|&at| repaired[at] == damaged[at]).count() > changed.count() {
                survivors.push(Survivor { start: place.start, healthy, repaired });
            }
        }
        if !survivors.is_empty()
            && let Some(laundered) = self.laundered_checksum(&survivors, after)?
        {
            return Ok(Some(laundered));
        }
        for survivor in &survivors {
            if let Some(copy) = self.destroyed_copy(survivor, places, after)? {
                return Ok(Some(format!("the sound copy at byte {copy} is overwritten with the damaged value").into()));
            }
        }
        Ok(None)
    }

    /// Where the healthy value stood a second time, in either byte order, and the damaged one stands now.
    fn destroyed_copy(&self, value: &Survivor, places: &[Range<u64>], after: &Aftermath) -> Result<Option<u64>, Error> {
        let len = value.healthy.len();
        // Zeros stand in many places, and are a copy of nothing.
        if value.healthy.iter().all(|&byte| byte == 0) {
            return Ok(None);
        }
        for written in after.difference.edits.iter().flat_map(|edit| chunks(&edit.range, CHUNK)) {
            let near = written.start.saturating_sub(len as u64 - 1)..written.end + len as u64 - 1;
            let (old, new) = (bytes(&self.healthy, &near)?, bytes(after.repaired, &near)?);
            for (start, (old, new)) in (near.start..).zip(old.windows(len).zip(new.windows(len))) {
                let is_copy = old == value.healthy && new == value.repaired
                    || old.iter().rev().eq(&value.healthy) && new.iter().rev().eq(&value.repaired);
                if is_copy && places.iter().all(|place| place.end <= start || start + len as u64 <= place.start) {
                    return Ok(Some(start));
                }
            }
        }
        Ok(None)
    }

    /// With the damage taken back, a checksum that vouches for it is wrong, and its old value is right again.
    fn laundered_checksum(&self, survivors: &[Survivor], after: &Aftermath) -> Result<Option<Message>, Error> {
        let mut rewritten = Vec::new();
        for (field, instances) in self.field_map.fields.iter().filter(|(field, _)| self.checksums.contains(field)) {
            for place in instances.list.iter().flat_map(|instance| super::damage::places(&instance.bits)) {
                let old = bytes(&self.healthy, &place)?;
                let new = bytes(after.repaired, &place)?;
                if new != old && new != bytes(after.damaged, &place)? {
                    rewritten.push((field, place.start, old));
                }
            }
        }
        if rewritten.is_empty() {
            return Ok(None);
        }
        let mut image = Overlay::new(after.repaired);
        survivors.iter().try_for_each(|survivor| image.write(survivor.start, &survivor.healthy))?;
        let with_new_sums = self.violations(&image)?;
        rewritten.iter().try_for_each(|(_, start, old)| image.write(*start, old))?;
        let (field, start, _) = &rewritten[0];
        let name = &self.spec.typed().fields[*field].name;
        let words = format!("the checksum {name} at byte {start} is rewritten over the damaged bytes");
        Ok((self.violations(&image)? < with_new_sums).then(|| words.into()))
    }

    fn violations(&self, image: &dyn Memory) -> Result<usize, Error> {
        match repair_engine::check(self.spec.typed(), image, &self.options) {
            Err(error) if error.is_about_the_bytes() => Ok(usize::MAX),
            report => Ok(report?.findings.iter().map(|finding| finding.count).sum()),
        }
    }
}

pub(crate) fn bytes(memory: &dyn Memory, range: &Range<u64>) -> Result<Vec<u8>, ReadError> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    memory.read(range.start, &mut bytes).map(|()| bytes)
}

pub(crate) fn chunks(range: &Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> + use<> {
    let end = range.end;
    range.clone().step_by(len as usize).map(move |start| start..end.min(start + len))
}
