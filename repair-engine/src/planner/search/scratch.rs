//! A copy of the image to try writes on. A check reads it faster than it would an overlay with scattered writes.

use std::ops::Range;

use repair_store::{Memory, Overlay, ReadError, Window};

use crate::Error;
use crate::query::Cell;

const LARGEST: u64 = 1 << 30;

pub enum Scratch<'a> {
    Copied(Copied),
    /// A heap has few bytes, but they lie all over its one region.
    Sparse(Box<Overlay<'a>>),
}

pub struct Copied {
    regions: Vec<Range<u64>>,
    /// Where each region's bytes start.
    starts: Vec<usize>,
    bytes: Vec<u8>,
}

impl<'a> Scratch<'a> {
    pub fn of(memory: &'a dyn Memory, has_heap: bool) -> Result<Option<Self>, ReadError> {
        Ok(match has_heap {
            true => (memory.held() <= LARGEST).then(|| Self::Sparse(Overlay::new(memory).into())),
            false => Copied::of(memory)?.map(Self::Copied),
        })
    }

    pub fn write(&mut self, cell: &Cell, value: i64) -> Result<(), Error> {
        match self {
            Self::Copied(it) => cell.write(it, Copied::write, value),
            Self::Sparse(it) => cell.write(&mut **it, Overlay::write, value),
        }
    }

    pub fn memory(&self) -> &dyn Memory {
        match self {
            Self::Copied(it) => it,
            Self::Sparse(it) => &**it,
        }
    }
}

impl Copied {
    fn of(memory: &dyn Memory) -> Result<Option<Self>, ReadError> {
        let (regions, mut starts, mut bytes) = (memory.regions().to_vec(), Vec::new(), Vec::new());
        if regions.iter().map(|region| region.end - region.start).sum::<u64>() > LARGEST {
            return Ok(None);
        }
        for region in &regions {
            let start = bytes.len();
            starts.push(start);
            bytes.resize(start + (region.end - region.start) as usize, 0);
            memory.read(region.start, &mut bytes[start..])?;
        }
        Ok(Some(Self { regions, starts, bytes }))
    }

    /// The first address of the region that holds an address, and where its bytes are.
    fn region_at(&self, address: u64) -> Option<(u64, Range<usize>)> {
        let index = self.regions.partition_point(|region| region.end <= address);
        let region = self.regions.get(index).filter(|region| region.start <= address)?;
        Some((region.start, self.starts[index]..self.starts[index] + (region.end - region.start) as usize))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), ReadError> {
        if let Some((first, region)) = self.region_at(address) {
            self.bytes[region][(address - first) as usize..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
        }
        Ok(())
    }
}

impl Memory for Copied {
    fn regions(&self) -> &[Range<u64>] {
        &self.regions
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        Ok(self.region_at(address).map(|(first, region)| Window::borrowed(first, &self.bytes[region])))
    }

    fn held(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn is_written(&self, _: Range<u64>) -> bool {
        true
    }
}
