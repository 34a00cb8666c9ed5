//! Reading columns of values and strings from memory.

use std::ops::Range;

use repair_store::{Memory, ReadError, Window};
use smallvec::SmallVec;

use super::buffer::{LONGEST, PAGE, PageBuffer};
use super::kernels::Column;
use crate::lanes::{LANES, Picks, dispatched, is_run, ones};
use crate::program::{Action, Load, Step};

/// Fewer rows are a stray question, and take the bytes where they lie.
const ROWS_TO_BUFFER: usize = 16;
/// So few rows at a time that their bytes stay in the first cache from one word to the next.
const RECORDS_AT_ONCE: usize = 32;
const ANNOUNCED: usize = 2048;

/// Remembers the last few windows, so that most reads are a bounds check and a load.
pub struct Reader<'a> {
    pub memory: &'a dyn Memory,
    windows: [Option<Window<'a>>; 4],
    oldest: usize,
    pub(super) buffer: PageBuffer,
    /// Some pages that the memory has been told of, each in the slot that its number gives.
    announced: Vec<u32>,
    /// The last pages that were not far.
    near: Range<u64>,
}

/// One word of a record: its offset from the first, the bits that count, and its column.
type Word = (usize, i64, usize);

impl<'a> Reader<'a> {
    pub fn new(memory: &'a dyn Memory) -> Self {
        Self {
            memory,
            windows: [const { None }; 4],
            oldest: 0,
            buffer: PageBuffer::default(),
            announced: Vec::new(),
            near: 0..0,
        }
    }

    fn window(&mut self, address: u64) -> Result<Option<&Window<'a>>, ReadError> {
        let holds = |window: &Window| address.wrapping_sub(window.start) < window.len() as u64;
        if let Some(slot) = self.windows.iter().position(|window| window.as_ref().is_some_and(holds)) {
            return Ok(self.windows[slot].as_ref());
        }
        self.oldest = (self.oldest + 1) % self.windows.len();
        self.windows[self.oldest] = self.memory.window(address)?;
        Ok(self.windows[self.oldest].as_ref())
    }

    /// Contiguous bytes around an address, and where they start. If `is_mixed`, other rows' pages may be buffered.
    #[inline]
    fn around(&mut self, address: u64, is_mixed: bool) -> Result<(u64, &[u8]), ReadError> {
        let page = address / PAGE;
        if is_mixed && let Some(copied) = self.buffer.find(page) {
            return Ok((page * PAGE, self.buffer.bytes(copied)));
        }
        let Some(window) = self.window(address)? else { return Ok((address, &[])) };
        if !is_mixed {
            return Ok((window.start, window));
        }
        let start = window.start.max(page * PAGE);
        Ok((
            start,
            &window[(start - window.start) as usize..(window.end().min((page + 1) * PAGE) - window.start) as usize],
        ))
    }

    /// Buffers the pages that some rows start in, if they are far. Returns whether any row's may be buffered.
    fn prepare(&mut self, addresses: &[u64], len: u64) -> bool {
        let samples = [0, addresses.len() / 2, addresses.len() - 1].map(|row| addresses[row] / PAGE);
        let buffered = samples.map(|page| !self.buffer.is_empty() && self.buffer.knows(page));
        if buffered == [true; 3] || addresses.len() < ROWS_TO_BUFFER || !self.memory.is_on_disk() {
            return buffered.contains(&true);
        }
        let [first, middle, last] = samples;
        if first <= middle && middle <= last && last - first < LONGEST.min(addresses.len() as u64 / 4) {
            let pages =
                first..(addresses[addresses.len() - 1].saturating_add(len.min(8) - 1) / PAGE + 1).min(first + LONGEST);
            let is_far = pages != self.near && self.is_far(&pages);
            if !is_far {
                self.near = pages.clone();
            }
            if is_far {
                self.buffer.copy(self.memory, pages);
            }
            return is_far || buffered.contains(&true);
        }
        self.announced.resize(ANNOUNCED, u32::MAX);
        let is_old = samples.iter().filter(|&&page| self.announced[slot(page)] == page as u32).count() > 1;
        if is_old && !samples.iter().all(|&page| self.is_far(&(page..page + 1))) {
            return buffered.contains(&true);
        }
        let mut stretches: SmallVec<[Range<u64>; 32]> = SmallVec::new();
        for page in addresses.iter().map(|address| address / PAGE) {
            match stretches.last_mut() {
                Some(last) if last.contains(&page) => continue,
                Some(last) if last.end == page && page - last.start < LONGEST => last.end += 1,
                _ => stretches.push(page..page + 1),
            }
            self.announced[slot(page)] = page as u32;
        }
        stretches.retain(|pages| !self.buffer.knows(pages.start));
        // A cold disk can then fetch them all at once.
        stretches.iter().for_each(|pages| self.memory.will_read(pages.start * PAGE..pages.end.saturating_mul(PAGE)));
        // A few copies would slow down the reading of all other rows.
        let all = stretches.len();
        stretches.retain(|pages| self.is_far(pages));
        if 8 * stretches.len() < 7 * all {
            return buffered.contains(&true);
        }
        for pages in stretches {
            if !self.buffer.knows(pages.start) {
                self.buffer.copy(self.memory, pages);
            }
        }
        true
    }

    fn is_far(&self, pages: &Range<u64>) -> bool {
        pages.end.checked_mul(PAGE).is_some_and(|end| self.memory.is_far(pages.start * PAGE..end))
    }

    /// Runs the leading steps that load through the same index as the first, and returns how many there were.
    pub fn load(
        &mut self,
        first: Load,
        steps: &[Step],
        columns: &mut [Column],
        rows: usize,
    ) -> Result<usize, ReadError> {
        let index = steps[0].inputs[0];
        let near = |load: &Load| load.scale == first.scale && load.offset.abs_diff(first.offset) < PAGE / 8;
        let loads = || {
            steps.iter().map_while(|step| match &step.action {
                Action::Load(load) if step.inputs[0] == index && near(load) => Some((load, step.output as usize)),
                _ => None,
            })
        };
        let least = loads().map(|(load, _)| load.offset).fold(first.offset, i64::min);
        let words: SmallVec<[Word; 16]> =
            loads().map(|(load, column)| (load.offset.abs_diff(least) as usize, keep(load), column)).collect();
        let len = words.iter().map(|word| word.0 + 8).fold(0, usize::max);
        let indices = &columns[index as usize].values[..rows];
        let address = |index: i64| index.wrapping_mul(first.scale).wrapping_add(least) as u64;
        if let [only] = *indices {
            return self
                .load_rows(&words, len, &[address(only)], columns, !self.buffer.is_empty())
                .map(|()| words.len());
        }
        if words.len() == 1 && first.scale == first.bytes.into() && is_run(indices, 0) {
            let (start, size) = (address(indices[0]), rows * usize::from(first.bytes));
            let is_mixed = !self.buffer.is_empty() && self.buffer.knows(start / PAGE);
            let (from, bytes) = self.around(start, is_mixed)?;
            if let Some(bytes) = bytes[(start - from) as usize..].get(..size) {
                read_packed(first.bytes, bytes, &mut columns[words[0].2].values);
                return Ok(1);
            }
        }
        let mut addresses = [0; LANES];
        let addresses = &mut addresses[..rows];
        locate(&columns[index as usize].values, first.scale, least, addresses);
        let is_mixed = self.prepare(addresses, len as u64);
        self.load_rows(&words, len, addresses, columns, is_mixed).map(|()| words.len())
    }

    /// Reads the words of the `len` bytes at each address.
    fn load_rows(
        &mut self,
        words: &[Word],
        len: usize,
        addresses: &[u64],
        columns: &mut [Column],
        is_mixed: bool,
    ) -> Result<(), ReadError> {
        let mut done = 0;
        while let Some(&address) = addresses.get(done) {
            let (start, bytes) = self.around(address, is_mixed)?;
            let fits = (bytes.len() + 1).saturating_sub(len) as u64;
            let rest = &addresses[done..];
            let count = match rest {
                [_, next, ..] if next.wrapping_sub(start) < fits => count_within(rest, start, fits),
                _ => usize::from(address - start < fits),
            };
            let step = if words.len() > 1 { RECORDS_AT_ONCE } else { LANES };
            for addresses in rest[..count].chunks(step) {
                for &(offset, keep, column) in words {
                    read_scattered(&bytes[offset..], start, addresses, keep, &mut columns[column].values[done..]);
                }
                done += addresses.len();
            }
            if count == 0 {
                for &(offset, keep, column) in words {
                    columns[column].values[done] =
                        self.straddling(address.wrapping_add(offset as u64), keep, is_mixed)?;
                }
                done += 1;
            }
        }
        Ok(())
    }

    /// A word that may lie in several windows, or in none.
    #[cold]
    fn straddling(&mut self, address: u64, keep: i64, is_mixed: bool) -> Result<i64, ReadError> {
        let (mut word, mut done) = ([0; 8], 0);
        while done < keep.count_ones() as usize / 8 {
            let at = address.wrapping_add(done as u64);
            if is_mixed && !self.buffer.knows(at / PAGE) && self.is_far(&(at / PAGE..at / PAGE + 1)) {
                self.buffer.copy(self.memory, at / PAGE..at / PAGE + 1);
            }
            let (start, bytes) = self.around(at, is_mixed)?;
            let rest = &bytes[(at - start) as usize..];
            let len = rest.len().min(8 - done);
            word[done..done + len].copy_from_slice(&rest[..len]);
            done += len.max(1);
        }
        Ok(i64::from_le_bytes(word) & keep)
    }

    /// Visits the byte string of each picked row, in as many pieces as it has windows. It must be mapped.
    /// A piece comes as the bytes up to the end of its window, and its length, so that it can be read in whole words.
    #[inline(always)]
    pub fn strings(
        &mut self,
        picks: &Picks,
        addresses: &[i64; LANES],
        lens: &[i64; LANES],
        mut visit: impl FnMut(usize, &[u8], usize),
    ) -> Result<(), ReadError> {
        let is_mixed = self.prepare_strings(picks, addresses);
        let (mut start, mut bytes) = (0, &[][..]);
        for (word, &picked) in picks.iter().enumerate() {
            for bit in ones(picked) {
                let row = (64 * word + bit) % LANES;
                let (mut address, mut len) = (addresses[row] as u64, lens[row].max(0) as usize);
                while len > 0 {
                    let rest = bytes.get(address.wrapping_sub(start) as usize..).unwrap_or_default();
                    if rest.is_empty() {
                        (start, bytes) = self.around(address, is_mixed)?;
                        if bytes.is_empty() {
                            return Ok(());
                        }
                        continue;
                    }
                    let piece = len.min(rest.len());
                    visit(row, rest, piece);
                    (address, len) = (address + piece as u64, len - piece);
                }
            }
        }
        Ok(())
    }

    fn prepare_strings(&mut self, picks: &Picks, addresses: &[i64; LANES]) -> bool {
        let rows = picks.iter().take_while(|&&word| word == u64::MAX).count() * 64;
        if rows == LANES {
            return self.prepare(&addresses.map(i64::cast_unsigned), 1);
        }
        let picked: SmallVec<[u64; LANES]> =
            crate::lanes::picked(picks).map(|row| addresses[row % LANES] as u64).collect();
        !picked.is_empty() && self.prepare(&picked, 1)
    }

    /// Whether `len` bytes at two addresses are the same.
    pub fn same(&self, mut a: u64, mut b: u64, mut len: usize) -> Result<bool, ReadError> {
        while len > 0 && a != b {
            let (Some(left), Some(right)) = (self.memory.window(a)?, self.memory.window(b)?) else { return Ok(false) };
            let (left, right) = (&left[(a - left.start) as usize..], &right[(b - right.start) as usize..]);
            let step = len.min(left.len()).min(right.len());
            if left[..step] != right[..step] {
                return Ok(false);
            }
            (a, b, len) = (a + step as u64, b + step as u64, len - step);
        }
        Ok(true)
    }
}

/// Reads a word at each address. `bytes` lies at `start`, and holds them all.
#[inline(always)]
fn read_scattered(bytes: &[u8], start: u64, addresses: &[u64], keep: i64, out: &mut [i64]) {
    let Some(last) = bytes.len().checked_sub(8) else { return };
    for (out, address) in out.iter_mut().zip(addresses) {
        // The bound spares the loop its branches.
        let at = (address.wrapping_sub(start) as usize).min(last);
        *out = bytes[at..at + 8].as_array::<8>().map_or(0, widen) & keep;
    }
}

#[inline(always)]
fn widen<const N: usize>(bytes: &[u8; N]) -> i64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(bytes);
    i64::from_le_bytes(word)
}

fn slot(page: u64) -> usize {
    (page.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - ANNOUNCED.ilog2())) as usize
}

fn keep(load: &Load) -> i64 {
    (u64::MAX >> (64 - 8 * u32::from(load.bytes))) as i64
}

dispatched! {
    /// Reads an array of numbers of so many bytes each.
    pub fn read_packed(size: u8, bytes: &[u8], out: &mut [i64; LANES]) {
        #[inline(always)]
        fn packed<const N: usize>(bytes: &[u8], out: &mut [i64]) {
            out.iter_mut().zip(bytes.as_chunks::<N>().0).for_each(|(out, element)| *out = widen(element));
        }
        match size {
            1 => packed::<1>(bytes, out),
            2 => packed::<2>(bytes, out),
            4 => packed::<4>(bytes, out),
            _ => packed::<8>(bytes, out),
        }
    }
}

dispatched! {
    pub fn locate(indices: &[i64; LANES], scale: i64, offset: i64, addresses: &mut [u64]) {
        for (address, index) in addresses.iter_mut().zip(indices) {
            *address = index.wrapping_mul(scale).wrapping_add(offset) as u64;
        }
    }
}

dispatched! {
    /// How many of the leading addresses are among the `len` from `start` on.
    pub fn count_within(addresses: &[u64], start: u64, len: u64) -> usize {
        let is_within = |address: &u64| address.wrapping_sub(start) < len;
        let whole = addresses.as_chunks::<16>().0.iter().take_while(|it| it.iter().fold(true, |all, it| all & is_within(it))).count();
        16 * whole + addresses[16 * whole..].iter().take_while(|it| is_within(it)).count()
    }
}
