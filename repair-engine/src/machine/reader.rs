//! Reading a column of values from memory.

use repair_store::{Memory, ReadError, Window};
use smallvec::SmallVec;

use super::kernels::{Column, LANES, Picks, Sources, dispatched, is_run, ones};
use super::program::{Action, Load, Step};

const RECORDS_AT_ONCE: usize = 32;
const PAGE: u64 = 4096;
const ANNOUNCED: usize = 2048;

/// Remembers the last few windows, so that most reads are a bounds check and a load.
pub struct Reader<'a> {
    pub memory: &'a dyn Memory,
    windows: [Option<Window<'a>>; 4],
    oldest: usize,
    /// Some pages that the memory has been told of, each in the slot that its number gives.
    announced: Vec<u32>,
}

impl<'a> Reader<'a> {
    pub fn new(memory: &'a dyn Memory) -> Self {
        Self { memory, windows: [const { None }; 4], oldest: 0, announced: Vec::new() }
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

    /// Tells the memory of the pages of a scattered batch, so that a cold disk can fetch them all at once.
    fn announce(&mut self, load: Load, indices: &[i64]) {
        let page = |index: &i64| index.wrapping_mul(load.scale).wrapping_add(load.offset) as u64 / PAGE;
        let slot = |page: u64| (page.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - ANNOUNCED.ilog2())) as usize;
        let [a, b, c] = [0, indices.len() / 2, indices.len() - 1].map(|row| page(&indices[row]));
        if a.abs_diff(b).min(b.abs_diff(c)) < indices.len() as u64 / 8 {
            return;
        }
        self.announced.resize(ANNOUNCED, u32::MAX);
        if [a, b, c].iter().filter(|&&page| self.announced[slot(page)] == page as u32).count() > 1 {
            return;
        }
        let mut stretch = 0..0;
        for page in indices.iter().map(page) {
            if std::mem::replace(&mut self.announced[slot(page)], page as u32) == page as u32 {
                continue;
            }
            if page * PAGE != stretch.end {
                self.memory.will_read(std::mem::replace(&mut stretch, page * PAGE..page * PAGE));
            }
            stretch.end = stretch.end.saturating_add(PAGE);
        }
        self.memory.will_read(stretch);
    }

    /// Runs the leading steps that load through the same index as the first, and returns how many there were.
    pub fn load_all(&mut self, first: Load, steps: &[Step], columns: &mut [Column], rows: usize) -> Result<usize, ReadError> {
        let index = steps[0].inputs[0];
        let neighbour = |step: &Step| match step.action {
            Action::Load(load) if step.inputs[0] == index && load.scale == first.scale => Some((load, step.output as usize)),
            _ => None,
        };
        let loads: SmallVec<[_; 16]> = steps.iter().map_while(neighbour).collect();
        let indices = &columns[index as usize].values[..rows];
        let run = (1..=4096).contains(&first.scale) && is_run(indices, 0);
        if !run && rows >= 16 {
            self.announce(first, indices);
        }
        let is_table = run && first.scale <= 8;
        if !is_table && rows >= 8 && self.load_records(&loads, index as usize, columns, rows)? {
            return Ok(loads.len());
        }
        for &(load, output) in &loads {
            let (sources, out) = Sources::split(columns, output as u32);
            self.load(load, run, &sources.get(index)[..rows], out)?;
        }
        Ok(loads.len())
    }

    /// Reads several words of each record in one visit, if one window holds them all.
    fn load_records(&mut self, loads: &[(Load, usize)], index: usize, columns: &mut [Column], rows: usize) -> Result<bool, ReadError> {
        let offsets = || loads.iter().map(|(load, _)| load.offset);
        let (least, most) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        let (scale, indices) = (loads[0].0.scale, &columns[index].values[..rows]);
        let Some(window) = self.window(indices[0].wrapping_mul(scale).wrapping_add(least) as u64)? else { return Ok(false) };
        let last = (window.len() as u64).checked_sub(most.abs_diff(least).saturating_add(8));
        let mut starts = [0; LANES];
        let starts = &mut starts[..rows];
        if !last.is_some_and(|last| locate(indices, scale, least.wrapping_sub(window.start as i64), starts) <= last) {
            return Ok(false);
        }
        // So few rows at a time that their bytes stay in the first cache from one word to the next.
        let step = if loads.len() > 1 { RECORDS_AT_ONCE } else { LANES };
        for (first, starts) in (0..).step_by(step).zip(starts.chunks(step)) {
            for &(load, output) in loads {
                let (bytes, keep) = (&window[load.offset.abs_diff(least) as usize..], keep(load));
                let last = bytes.len() - 8;
                for (out, &start) in columns[output].values[first..].iter_mut().zip(starts) {
                    *out = bytes[(start as usize).min(last)..].first_chunk::<8>().map_or(0, widen) & keep;
                }
            }
        }
        Ok(true)
    }

    fn load(&mut self, load: Load, run: bool, indices: &[i64], out: &mut [i64]) -> Result<(), ReadError> {
        let mut done = 0;
        while done < indices.len() {
            let address = indices[done].wrapping_mul(load.scale).wrapping_add(load.offset) as u64;
            let out = &mut out[done..indices.len()];
            let count = match self.window(address)? {
                Some(window) if run => read_run(load, &window[(address - window.start) as usize..], out),
                Some(window) => read_scattered(load, window, &indices[done..], out),
                None => 0,
            };
            if count == 0 {
                let mut bytes = [0; 8];
                self.memory.read(address, &mut bytes[..load.bytes.into()])?;
                out[0] = i64::from_le_bytes(bytes);
            }
            done += count.max(1);
        }
        Ok(())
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
        let (mut start, mut bytes) = (0, &[][..]);
        for (word, &picked) in picks.iter().enumerate() {
            for bit in ones(picked) {
                let row = (64 * word + bit) % LANES;
                let (mut address, mut len) = (addresses[row] as u64, lens[row].max(0) as usize);
                while len > 0 {
                    let rest = bytes.get(address.wrapping_sub(start) as usize..).unwrap_or_default();
                    if rest.is_empty() {
                        let Some(window) = self.window(address)? else { return Ok(()) };
                        (start, bytes) = (window.start, window);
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

#[inline(always)]
fn widen<const N: usize>(bytes: &[u8; N]) -> i64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(bytes);
    i64::from_le_bytes(word)
}

#[inline(always)]
fn packed<const N: usize>(bytes: &[u8], out: &mut [i64]) -> usize {
    let elements = bytes.as_chunks::<N>().0;
    for (out, element) in out.iter_mut().zip(elements) {
        *out = widen(element);
    }
    out.len().min(elements.len())
}

dispatched! {
    /// Reads evenly spaced values from the start of `bytes`, and returns how many lay inside.
    pub fn read_run(load: Load, bytes: &[u8], out: &mut [i64]) -> usize {
        match (load.scale, load.bytes) {
            (1, 1) => packed::<1>(bytes, out),
            (2, 2) => packed::<2>(bytes, out),
            (4, 4) => packed::<4>(bytes, out),
            (8, 8) => packed::<8>(bytes, out),
            (stride, _) => {
                let mut count = 0;
                for (out, word) in out.iter_mut().zip(bytes.windows(8).step_by(stride as usize)) {
                    *out = word.first_chunk::<8>().map_or(0, widen) & keep(load);
                    count += 1;
                }
                count
            }
        }
    }
}

dispatched! {
    /// Works out `index * scale + offset` for each row, and returns the greatest.
    pub fn locate(indices: &[i64], scale: i64, offset: i64, starts: &mut [u64]) -> u64 {
        starts.iter_mut().zip(indices).fold(0, |most, (start, index)| {
            *start = index.wrapping_mul(scale).wrapping_add(offset) as u64;
            most.max(*start)
        })
    }
}

fn keep(load: Load) -> i64 {
    (u64::MAX >> (64 - 8 * u32::from(load.bytes))) as i64
}

/// Reads values until one lies outside the window, and returns how many were read.
fn read_scattered(load: Load, window: &Window, indices: &[i64], out: &mut [i64]) -> usize {
    let (bytes, offset, keep) = (&**window, load.offset.wrapping_sub(window.start as i64), keep(load));
    let Some(last) = bytes.len().checked_sub(8) else { return 0 };
    for (count, (out, index)) in out.iter_mut().zip(indices).enumerate() {
        let at = index.wrapping_mul(load.scale).wrapping_add(offset) as usize;
        if at > last {
            return count;
        }
        *out = bytes[at..].first_chunk::<8>().map_or(0, widen) & keep;
    }
    out.len()
}
