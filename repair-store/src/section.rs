//! A stretch of a memory, as a memory of its own.

use std::ops::Range;

use crate::ranges::{intersect, within};
use crate::{Memory, ReadError, Window};

/// Some consecutive bytes of a memory, with addresses that start at 0. Nothing outside them can be reached.
pub struct Section<'a> {
    base: &'a dyn Memory,
    start: u64,
    region: Range<u64>,
}

impl<'a> Section<'a> {
    /// `None` unless there are such bytes, and all in one region.
    pub fn new(base: &'a dyn Memory, bytes: Range<u64>) -> Option<Self> {
        let exists = within(base.regions(), bytes.clone()).next().as_ref() == Some(&bytes);
        exists.then(|| Self { base, start: bytes.start, region: 0..bytes.end - bytes.start })
    }

    /// Where the part of `range` that exists lies in the base.
    fn outer(&self, range: &Range<u64>) -> Range<u64> {
        let kept = intersect(range, &self.region);
        self.start + kept.start.min(self.region.end)..self.start + kept.end.min(self.region.end)
    }
}

impl Memory for Section<'_> {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.region)
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        if address >= self.region.end {
            return Ok(None);
        }
        Ok(self.base.window(self.start + address)?.map(|window| {
            let mut window = window.clip(self.outer(&self.region));
            window.start -= self.start;
            window
        }))
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.base.verify()
    }

    fn unreadable(&self) -> Vec<Range<u64>> {
        let all = self.base.unreadable();
        within(&all, self.outer(&self.region)).map(|it| it.start - self.start..it.end - self.start).collect()
    }

    fn will_read(&self, range: Range<u64>) {
        self.base.will_read(self.outer(&range));
    }

    fn is_on_disk(&self) -> bool {
        self.base.is_on_disk()
    }

    fn is_far(&self, range: Range<u64>) -> bool {
        range.end <= self.region.end && self.base.is_far(self.outer(&range))
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        let range = self.outer(&(address..address.saturating_add(buffer.len() as u64)));
        let (inside, outside) = buffer.split_at_mut((range.end - range.start) as usize);
        outside.fill(0);
        self.base.read(range.start, inside)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Slice;

    #[test]
    fn nothing_outside_a_section_shows() {
        let base = Slice::new(b"abcdef");
        let section = Section::new(&base, 2..4).unwrap();
        for (address, expected) in [(0, b"cd\0"), (1, b"d\0\0"), (2, &[0; 3]), (u64::MAX - 3, &[0; 3])] {
            let mut buffer = [1; 3];
            section.read(address, &mut buffer).unwrap();
            assert_eq!(&buffer, expected);
        }
        let window = section.window(1).unwrap().unwrap();
        assert_eq!((window.start, &window[..]), (0, &b"cd"[..]));
        assert!(section.window(2).unwrap().is_none());
        assert!([4..7, 3..3, 6..u64::MAX].into_iter().all(|bytes| Section::new(&base, bytes).is_none()));
    }
}
