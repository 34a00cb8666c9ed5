//! What a plan changes, as data.

use std::ops::Range;

use crate::ranges::{intersect, offsets};
use crate::{Memory, ReadError};

/// Changes to a memory: sorted by address, disjoint, and each a real change as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    /// The changes.
    pub edits: Vec<Edit>,
    /// The new length, if the image grows or shrinks. Added bytes that no edit covers are zeros.
    pub resize: Option<u64>,
}

/// New contents for consecutive bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The bytes that change.
    pub range: Range<u64>,
    /// What they become.
    pub content: Content,
}

/// New contents, held in a form that does not grow with a copy or a fill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// These bytes.
    Bytes(Vec<u8>),
    /// This value in every byte.
    Fill(u8),
    /// The bytes that were at this address before any edit.
    Copy(u64),
}

/// A patch is not for an image of this size, or its edits are out of order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the patch does not fit an image of {len} bytes")]
pub struct DoesNotFit {
    /// The length of the image.
    pub len: u64,
}

impl Patch {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.resize.is_none()
    }

    /// How many bytes it writes.
    pub fn size(&self) -> u64 {
        self.edits.iter().map(|edit| edit.range.end - edit.range.start).sum()
    }

    /// Changes `image`, wholly or not at all. A slice cannot grow or shrink.
    pub fn apply(&self, image: &mut [u8]) -> Result<(), DoesNotFit> {
        let len = image.len() as u64;
        self.fits(len)?;
        if self.resize.is_some_and(|new_len| new_len != len) {
            return Err(DoesNotFit { len });
        }
        self.write(self.sources(image), image);
        Ok(())
    }

    /// Like [`Self::apply`], for an image that can grow and shrink.
    pub fn apply_to_vec(&self, image: &mut Vec<u8>) -> Result<(), DoesNotFit> {
        self.fits(image.len() as u64)?;
        let sources = self.sources(image);
        image.resize(self.resize.map_or(image.len(), |len| len as usize), 0);
        self.write(sources, image);
        Ok(())
    }

    /// One edit may overwrite what another copies, so these are taken first.
    fn sources(&self, image: &[u8]) -> Vec<Vec<u8>> {
        let source = |edit: &Edit| edit.source().map_or(Vec::new(), |source| image[offsets(&source, 0)].to_vec());
        self.edits.iter().map(source).collect()
    }

    fn write(&self, sources: Vec<Vec<u8>>, image: &mut [u8]) {
        for (edit, source) in self.edits.iter().zip(sources) {
            let target = &mut image[offsets(&edit.range, 0)];
            match &edit.content {
                Content::Bytes(bytes) => target.copy_from_slice(bytes),
                Content::Fill(byte) => target.fill(*byte),
                Content::Copy(_) => target.copy_from_slice(&source),
            }
        }
    }

    /// Turns `buffer`, the bytes of `base` at `address`, into what they are after the patch.
    pub(crate) fn lay_over(&self, base: &dyn Memory, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        let range = address..address + buffer.len() as u64;
        let first = self.edits.partition_point(|edit| edit.range.end <= range.start);
        for edit in self.edits[first..].iter().take_while(|edit| edit.range.start < range.end) {
            let part = intersect(&edit.range, &range);
            let target = &mut buffer[offsets(&part, address)];
            match &edit.content {
                Content::Bytes(bytes) => target.copy_from_slice(&bytes[offsets(&part, edit.range.start)]),
                Content::Fill(byte) => target.fill(*byte),
                Content::Copy(from) => base.read(from + (part.start - edit.range.start), target)?,
            }
        }
        if let Some(len) = self.resize {
            buffer[(len.clamp(range.start, range.end) - address) as usize..].fill(0);
        }
        Ok(())
    }

    /// Checks that the patch is well formed for an image of `len` bytes.
    pub(crate) fn fits(&self, len: u64) -> Result<(), DoesNotFit> {
        let mut done = 0;
        for edit in &self.edits {
            let Range { start, end } = edit.range;
            let fits = done <= start
                && start < end
                && end <= self.resize.unwrap_or(len)
                && edit.source().is_none_or(|source| source.end <= len)
                && !matches!(&edit.content, Content::Bytes(bytes) if bytes.len() as u64 != end - start);
            if !fits {
                return Err(DoesNotFit { len });
            }
            done = end;
        }
        Ok(())
    }

    /// Adds an edit after all others, and joins it to the last if it continues that.
    pub(crate) fn push(&mut self, edit: Edit) {
        let Some(last) = self.edits.last_mut().filter(|last| last.range.end == edit.range.start) else {
            return self.edits.push(edit);
        };
        let source_end = last.source().map(|source| source.end);
        match (&mut last.content, &edit.content) {
            (Content::Bytes(bytes), Content::Bytes(more)) => bytes.extend_from_slice(more),
            (Content::Fill(byte), Content::Fill(next)) if byte == next => {}
            (Content::Copy(_), Content::Copy(next)) if source_end == Some(*next) => {}
            _ => return self.edits.push(edit),
        }
        last.range.end = edit.range.end;
    }
}

impl Edit {
    /// The bytes that it copies, if it is a copy.
    fn source(&self) -> Option<Range<u64>> {
        match self.content {
            Content::Copy(from) => Some(from..from.saturating_add(self.range.end - self.range.start)),
            _ => None,
        }
    }
}
