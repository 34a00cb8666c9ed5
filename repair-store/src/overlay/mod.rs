//! Tentative writes over a memory that stays as it is.
//!
//! There are three layers: dirty pages hide spans (long fills and copies), which hide the base.

mod diff;
mod spans;

use std::collections::BTreeSet;
use std::ops::{Deref, Range};
use std::sync::Arc;

use foldhash::HashMap;

use self::spans::{Source, Span, Spans};
use crate::memory::read_windows;
use crate::ranges::{chunks, intersect, offsets, within};
use crate::slice::ADDRESS_LIMIT;
use crate::{Memory, ReadError, Window};

const PAGE: u64 = 4096;
/// Fills and copies of at least this many bytes become spans. One sector, so that a file which is
/// cloned a sector at a time still ends as one record.
const SPAN: u64 = 512;

type Page = Arc<[u8; PAGE as usize]>;

/// A memory that can be written, forked and rolled back without touching its base.
///
/// Writes outside its regions are ignored.
pub struct Overlay<'a> {
    base: &'a dyn Memory,
    regions: Extent<'a>,
    pages: HashMap<u64, Page>,
    /// The keys of `pages`, for finding how far a clean stretch goes.
    order: BTreeSet<u64>,
    spans: Spans,
    /// A page of each value that a span is filled with, for windows to borrow.
    fills: HashMap<u8, Page>,
    log: Log,
}

/// The addresses that exist.
#[derive(Clone)]
enum Extent<'a> {
    Base(&'a [Range<u64>]),
    Resized(Range<u64>),
}

impl Deref for Extent<'_> {
    type Target = [Range<u64>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Base(regions) => regions,
            Self::Resized(region) => std::slice::from_ref(region),
        }
    }
}

/// A state that an [`Overlay`] can return to, until it commits or returns to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint(usize);

#[derive(Default)]
struct Log {
    /// Nothing is logged until there is a checkpoint to return to.
    active: bool,
    steps: Vec<Undo>,
    /// The old bytes of every [`Undo::Bytes`], end to end.
    bytes: Vec<u8>,
}

enum Undo {
    /// These bytes of one page were overwritten.
    Bytes(Range<u64>),
    /// This page was dropped, or was made where there was none.
    Page(u64, Option<Page>),
    /// A span was laid over this range, in place of these.
    Spans(Range<u64>, Vec<Span>),
    /// It had this size.
    Size(u64),
}

impl Log {
    fn push(&mut self, step: Undo) {
        if self.active {
            self.steps.push(step);
        }
    }
}

/// What a stretch of the overlay is made of.
enum Piece<'a> {
    Dirty(&'a [u8]),
    Clean(Source),
}

fn page_range(index: u64) -> Range<u64> {
    index * PAGE..(index + 1) * PAGE
}

impl<'a> Overlay<'a> {
    /// An overlay with no writes.
    pub fn new(base: &'a dyn Memory) -> Self {
        Self {
            base,
            regions: Extent::Base(base.regions()),
            pages: HashMap::default(),
            order: BTreeSet::new(),
            spans: Spans::default(),
            fills: HashMap::default(),
            log: Log::default(),
        }
    }

    /// An independent overlay with the same bytes and no checkpoints. Pages are shared until written.
    pub fn fork(&self) -> Self {
        Self {
            regions: self.regions.clone(),
            pages: self.pages.clone(),
            order: self.order.clone(),
            spans: self.spans.clone(),
            fills: self.fills.clone(),
            ..Self::new(self.base)
        }
    }

    /// Writes `bytes` at `address`.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), ReadError> {
        for part in within(&self.regions.clone(), address..address.saturating_add(bytes.len() as u64)) {
            for chunk in chunks(part, PAGE) {
                self.write_in_page(chunk.clone(), &bytes[offsets(&chunk, address)])?;
            }
        }
        Ok(())
    }

    /// Sets every byte of `range` to `byte`.
    pub fn fill(&mut self, range: Range<u64>, byte: u8) -> Result<(), ReadError> {
        self.lay(range, Source::Fill(byte))
    }

    /// Copies the present bytes of `from` to `to`. The two may overlap.
    pub fn copy(&mut self, to: u64, from: Range<u64>) -> Result<(), ReadError> {
        let distance = from.start.wrapping_sub(to);
        let target = to..to.saturating_add(from.end.saturating_sub(from.start));
        let from = from.start..from.start + (target.end - target.start);
        let moved = |part: Range<u64>| part.start.wrapping_sub(distance)..part.end.wrapping_sub(distance);

        let (mut dirty, mut clean, mut done) = (Vec::new(), Vec::new(), from.start);
        for region in within(&self.regions, from.clone()) {
            clean.push((moved(done..region.start), Source::Fill(0)));
            done = region.end;
            for (part, piece) in self.pieces(region) {
                match piece {
                    Piece::Dirty(bytes) => dirty.push((moved(part).start, bytes.to_vec())),
                    Piece::Clean(Source::Base(far)) => {
                        clean.push((moved(part), Source::Base(far.wrapping_add(distance))));
                    }
                    Piece::Clean(fill) => clean.push((moved(part), fill)),
                }
            }
        }
        clean.push((moved(done..from.end), Source::Fill(0)));

        clean.into_iter().try_for_each(|(range, source)| self.lay(range, source))?;
        dirty.into_iter().try_for_each(|(address, bytes)| self.write(address, &bytes))
    }

    /// Its size, if it is one region that starts at 0, like a file.
    pub fn size(&self) -> Option<u64> {
        if let [Range { start: 0, end }] = *self.regions { Some(end) } else { None }
    }

    /// Grows with zeros, or shrinks. An overlay that has no [`Self::size`] stays as it is.
    pub fn resize(&mut self, size: u64) -> Result<(), ReadError> {
        let Some(old) = self.size() else { return Ok(()) };
        self.log.push(Undo::Size(old));
        self.set_size(size);
        // Bytes that were cut off earlier still lie there.
        self.lay(old..size.max(old), Source::Fill(0))
    }

    fn set_size(&mut self, size: u64) {
        let (base, region) = (self.base.regions(), 0..size.min(ADDRESS_LIMIT));
        self.regions = if base.first() == Some(&region) { Extent::Base(base) } else { Extent::Resized(region) };
    }

    fn new_size(&self) -> Option<u64> {
        if let Extent::Resized(region) = &self.regions { Some(region.end) } else { None }
    }

    /// Marks the present state.
    #[inline]
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.log.active = true;
        Checkpoint(self.log.steps.len())
    }

    /// Returns to `checkpoint`, which stays valid. Later checkpoints do not.
    pub fn rollback(&mut self, checkpoint: Checkpoint) {
        while self.log.steps.len() > checkpoint.0
            && let Some(step) = self.log.steps.pop()
        {
            match step {
                Undo::Bytes(range) => {
                    let index = range.start / PAGE;
                    let part = offsets(&range, index * PAGE);
                    let kept = self.log.bytes.len() - part.len();
                    let page = self.pages.get_mut(&index).expect("a logged page stays until its steps are undone");
                    Arc::make_mut(page)[part].copy_from_slice(&self.log.bytes[kept..]);
                    self.log.bytes.truncate(kept);
                }
                Undo::Page(index, page) => drop(self.replace_page(index, page)),
                Undo::Size(size) => self.set_size(size),
                Undo::Spans(range, spans) => {
                    self.spans.cut(range);
                    spans.into_iter().for_each(|span| self.spans.insert(span));
                }
            }
        }
    }

    /// Keeps the present state and forgets every checkpoint.
    pub fn commit(&mut self) {
        self.log.active = false;
        self.log.steps.clear();
        self.log.bytes.clear();
    }

    #[inline]
    fn write_in_page(&mut self, range: Range<u64>, bytes: &[u8]) -> Result<(), ReadError> {
        let index = range.start / PAGE;
        let Some(page) = self.pages.get_mut(&index) else {
            self.load_page(index)?;
            return self.write_in_page(range, bytes);
        };
        let target = &mut Arc::make_mut(page)[offsets(&range, index * PAGE)];
        if self.log.active {
            self.log.bytes.extend_from_slice(target);
            self.log.steps.push(Undo::Bytes(range));
        }
        target.copy_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn load_page(&mut self, index: u64) -> Result<(), ReadError> {
        let mut page = [0; PAGE as usize];
        for part in within(&self.regions, page_range(index)) {
            self.read(part.start, &mut page[offsets(&part, index * PAGE)])?;
        }
        // A page of the plain base outlives a rollback, so that the next try finds it ready.
        if self.new_size().is_some() || self.spans.overlapping(page_range(index)).next().is_some() {
            self.log.push(Undo::Page(index, None));
        }
        self.replace_page(index, Some(Arc::new(page)));
        Ok(())
    }

    fn replace_page(&mut self, index: u64, page: Option<Page>) -> Option<Page> {
        if let Some(page) = page {
            self.order.insert(index);
            self.pages.insert(index, page)
        } else {
            self.order.remove(&index);
            self.pages.remove(&index)
        }
    }

    /// Makes `range` read as `source`.
    fn lay(&mut self, range: Range<u64>, source: Source) -> Result<(), ReadError> {
        for range in within(&self.regions.clone(), range) {
            if range.end - range.start < SPAN {
                self.write_source(range, source)?;
                continue;
            }
            let dirty: Vec<u64> = self.order.range(range.start / PAGE..range.end.div_ceil(PAGE)).copied().collect();
            for index in dirty {
                let part = intersect(&page_range(index), &range);
                if part == page_range(index) {
                    let old = self.replace_page(index, None);
                    self.log.push(Undo::Page(index, old));
                } else {
                    self.write_source(part, source)?;
                }
            }
            if let Source::Fill(byte) = source {
                self.fills.entry(byte).or_insert_with(|| Arc::new([byte; PAGE as usize]));
            }
            let old = self.spans.cut(range.clone());
            self.spans.insert((range.clone(), source));
            self.log.push(Undo::Spans(range, old));
        }
        Ok(())
    }

    /// Writes out at most a page of `source`.
    fn write_source(&mut self, range: Range<u64>, source: Source) -> Result<(), ReadError> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_source(range.start, source, &mut bytes)?;
        self.write(range.start, &bytes)
    }

    fn read_source(&self, address: u64, source: Source, buffer: &mut [u8]) -> Result<(), ReadError> {
        match source {
            Source::Fill(byte) => buffer.fill(byte),
            Source::Base(distance) => self.base.read(address.wrapping_add(distance), buffer)?,
        }
        Ok(())
    }

    /// The longest stretch around `address`, whose page is clean, that has one source.
    fn clean_stretch(&self, address: u64) -> Span {
        let index = address / PAGE;
        let start = self.order.range(..index).next_back().map_or(0, |before| (before + 1) * PAGE);
        let end = self.order.range(index..).next().map_or(u64::MAX, |after| after * PAGE);
        let (span, source) = self.spans.around(address);
        (intersect(&span, &(start..end)), source)
    }

    /// What `range`, which lies within one region, is made of.
    fn pieces(&self, mut range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Piece<'_>)> {
        std::iter::from_fn(move || {
            if range.is_empty() {
                return None;
            }
            let index = range.start / PAGE;
            let (part, piece) = if let Some(page) = self.pages.get(&index) {
                let part = intersect(&page_range(index), &range);
                (part.clone(), Piece::Dirty(&page[offsets(&part, index * PAGE)]))
            } else {
                let (stretch, source) = self.clean_stretch(range.start);
                (intersect(&stretch, &range), Piece::Clean(source))
            };
            range.start = part.end;
            Some((part, piece))
        })
    }
}

impl Memory for Overlay<'_> {
    fn regions(&self) -> &[Range<u64>] {
        &self.regions
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let after = self.regions.partition_point(|region| region.end <= address);
        let Some(region) = self.regions.get(after).filter(|region| region.start <= address) else {
            return Ok(None);
        };
        let index = address / PAGE;
        if let Some(page) = self.pages.get(&index) {
            return Ok(Some(Window::borrowed(index * PAGE, &page[..]).clip(region.clone())));
        }
        let (stretch, source) = self.clean_stretch(address);
        let stretch = intersect(&stretch, region);
        Ok(match source {
            Source::Fill(byte) => Some(Window::borrowed(index * PAGE, &self.fills[&byte][..]).clip(stretch)),
            Source::Base(distance) => self.base.window(address.wrapping_add(distance))?.map(|window| {
                let mut window = window.clip(stretch.start.wrapping_add(distance)..stretch.end.wrapping_add(distance));
                window.start = window.start.wrapping_sub(distance);
                window
            }),
        })
    }

    fn is_on_disk(&self) -> bool {
        self.base.is_on_disk()
    }

    fn is_written(&self, range: Range<u64>) -> bool {
        self.order.range(range.start / PAGE..range.end.div_ceil(PAGE)).next().is_some()
            || self.spans.overlapping(range).next().is_some()
    }

    fn is_far(&self, range: Range<u64>) -> bool {
        self.new_size().is_none_or(|size| range.end <= size) && self.base.is_far(range)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        let range = address..address.saturating_add(buffer.len() as u64);
        if buffer.len() < PAGE as usize || within(&self.regions, range.clone()).next() != Some(range.clone()) {
            return read_windows(self, address, buffer);
        }
        self.pieces(range).try_for_each(|(part, piece)| {
            let out = &mut buffer[offsets(&part, address)];
            match piece {
                Piece::Dirty(bytes) => out.copy_from_slice(bytes),
                Piece::Clean(Source::Fill(byte)) => out.fill(byte),
                Piece::Clean(Source::Base(distance)) => self.base.read(part.start.wrapping_add(distance), out)?,
            }
            Ok(())
        })
    }

    fn held(&self) -> u64 {
        self.new_size().unwrap_or_else(|| self.base.held())
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.base.verify()
    }

    fn unreadable(&self) -> Vec<Range<u64>> {
        self.base.unreadable()
    }

    fn will_read(&self, range: Range<u64>) {
        self.base.will_read(range);
    }
}
