//! From an overlay to the patch that it stands for.

use std::ops::Range;

use super::spans::Source;
use super::{Overlay, PAGE, Piece};
use crate::ranges::{chunks, within};
use crate::{Content, Edit, Memory, Patch, ReadError};

impl Overlay<'_> {
    /// The bytes that differ from the base. Fills and copies stay records, less the pages of them
    /// that change nothing.
    pub fn patch(&self) -> Result<Patch, ReadError> {
        let mut patch = Patch { edits: Vec::new(), resize: self.new_size() };
        let old_end = self.base.regions().last().map_or(0, |last| last.end);
        for (range, piece) in within(&self.regions, 0..old_end).flat_map(|region| self.pieces(region)) {
            match piece {
                Piece::Dirty(bytes) => self.diff_bytes(range.start, bytes, &mut patch)?,
                Piece::Clean(Source::UNCHANGED) => {}
                Piece::Clean(source) => self.diff_span(range, source, &mut patch)?,
            }
        }
        for (range, piece) in self.pieces(old_end..patch.resize.unwrap_or(0)) {
            match piece {
                Piece::Dirty(bytes) => patch.push(Edit { range, content: Content::Bytes(bytes.to_vec()) }),
                Piece::Clean(Source::Fill(0)) => {}
                Piece::Clean(source) => patch.push(source.edit(range)),
            }
        }
        Ok(patch)
    }

    /// Makes the writes of a patch to the present bytes.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), ReadError> {
        // One edit may overwrite what another copies.
        let before = self.fork();
        patch.resize.map_or(Ok(()), |size| self.resize(size))?;
        for Edit { range, content } in &patch.edits {
            match *content {
                Content::Bytes(ref bytes) => self.write(range.start, bytes)?,
                Content::Fill(byte) => self.fill(range.clone(), byte)?,
                Content::Copy(from) => chunks(range.clone(), PAGE).try_for_each(|chunk| {
                    let bytes = &mut [0; PAGE as usize][..(chunk.end - chunk.start) as usize];
                    before.read(from + (chunk.start - range.start), bytes)?;
                    self.write(chunk.start, bytes)
                })?,
            }
        }
        Ok(())
    }

    fn diff_bytes(&self, address: u64, new: &[u8], patch: &mut Patch) -> Result<(), ReadError> {
        const STRIDE: usize = 64;
        let old = &mut [0; PAGE as usize][..new.len()];
        self.base.read(address, old)?;
        let strides = (address..).step_by(STRIDE).zip(old.chunks(STRIDE).zip(new.chunks(STRIDE)));
        for (address, (old, new)) in strides.filter(|(_, (old, new))| old != new) {
            let mut end = 0;
            while let Some(start) = (end..new.len()).find(|&at| old[at] != new[at]) {
                end = (start..new.len()).find(|&at| old[at] == new[at]).unwrap_or(new.len());
                let range = address + start as u64..address + end as u64;
                patch.push(Edit { range, content: Content::Bytes(new[start..end].to_vec()) });
            }
        }
        Ok(())
    }

    fn diff_span(&self, range: Range<u64>, source: Source, patch: &mut Patch) -> Result<(), ReadError> {
        let mut push = |range| patch.push(source.edit(range));
        let (mut old, mut new) = ([0; PAGE as usize], [0; PAGE as usize]);
        let mut run: Option<Range<u64>> = None;
        for chunk in chunks(range, PAGE) {
            let len = (chunk.end - chunk.start) as usize;
            let (old, new) = (&mut old[..len], &mut new[..len]);
            self.base.read(chunk.start, old)?;
            self.read_source(chunk.start, source, new)?;
            if old == new {
                run.take().into_iter().for_each(&mut push);
                continue;
            }
            let pairs = || old.iter().zip(new.iter());
            let head = pairs().take_while(|(old, new)| old == new).count() as u64;
            let tail = pairs().rev().take_while(|(old, new)| old == new).count() as u64;
            run = Some(run.map_or(chunk.start + head, |run| run.start)..chunk.end - tail);
        }
        run.into_iter().for_each(push);
        Ok(())
    }
}

impl Source {
    fn edit(self, range: Range<u64>) -> Edit {
        let content = match self {
            Self::Fill(byte) => Content::Fill(byte),
            Self::Base(distance) => Content::Copy(range.start.wrapping_add(distance)),
        };
        Edit { range, content }
    }
}
