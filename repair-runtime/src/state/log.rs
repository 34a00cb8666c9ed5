//! What an open transaction has done, and how to take it back.

use std::borrow::Cow;
use std::ops::Range;

use repair_engine::Touch;
use repair_store::trace::Source;
use repair_store::{Memory, Overlay};

use crate::Error;
use crate::space::{Allocation, Space};

/// A log keeps no more room than this between transactions.
const KEPT: usize = 1 << 14;

enum Step {
    /// With the place of the old bytes in the log.
    Wrote(u64, Range<usize>),
    /// From the first length to the second.
    Resized(usize, usize),
    Added(u64),
    Removed {
        old: Allocation,
        frees: bool,
    },
    Barrier,
    /// These two are only for monitors.
    At(Box<Source>),
    Passed(Box<str>, u64),
}

/// A step as a monitor sees it.
pub enum Deed<'a> {
    At(&'a Source),
    Pass(&'a str, u64),
    /// With the bytes that it has left by the next barrier, or by the end.
    Write {
        address: u64,
        old: &'a [u8],
        new: Cow<'a, [u8]>,
    },
    Barrier,
}

#[derive(Default)]
pub struct Log {
    pub is_open: bool,
    steps: Vec<Step>,
    old: Vec<u8>,
}

impl Log {
    pub fn open() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    /// Whether it has neither resized, allocated nor freed.
    pub fn only_writes(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, Step::Resized(..) | Step::Added(_) | Step::Removed { .. }))
    }

    /// Keeps the old contents of some bytes, and gives them to write to.
    #[inline]
    pub fn write<'s>(&mut self, space: &'s mut Space, address: u64, len: usize) -> Result<&'s mut [u8], Error> {
        let (bytes, start) = (space.bytes_mut(address, len)?, self.old.len());
        if len > 0 {
            self.old.extend_from_slice(bytes);
            self.steps.push(Step::Wrote(address, start..start + len));
        }
        Ok(bytes)
    }

    /// Keeps the old contents of some bytes that have been written already.
    pub fn found(&mut self, address: u64, old: &[u8]) {
        self.steps.push(Step::Wrote(address, self.old.len()..self.old.len() + old.len()));
        self.old.extend_from_slice(old);
    }

    pub fn resize(&mut self, space: &mut Space, len: usize) -> Result<(), Error> {
        let old = space.arena().len();
        // Going back to a length never fails, so this finds out first whether the arena can be resized at all.
        space.resize(old.max(len))?;
        self.write(space, len as u64, old.saturating_sub(len))?.fill(0);
        self.steps.push(Step::Resized(old, len));
        space.resize(len)
    }

    pub fn barrier(&mut self) {
        self.steps.push(Step::Barrier);
    }

    pub fn at(&mut self, source: Source) {
        self.steps.push(Step::At(source.into()));
    }

    pub fn pass(&mut self, operation: &str, address: u64) {
        self.steps.push(Step::Passed(operation.into(), address));
    }

    /// What it has done to bytes that are still there.
    pub fn deeds<'a>(&'a self, space: &'a Space) -> Vec<Deed<'a>> {
        // The state at a barrier is the present one, with all later writes taken back.
        let (mut earlier, mut later, mut deeds) = (None::<Overlay>, Vec::new(), Vec::new());
        for step in self.steps.iter().rev() {
            deeds.push(match *step {
                Step::Wrote(address, ref old) => {
                    let old = &self.old[old.clone()][..old.len().min(space.room(address))];
                    let Ok(now @ [_, ..]) = space.bytes(address, old.len()) else { continue };
                    let mut new = Cow::Borrowed(now);
                    earlier.iter().for_each(|it| it.read(address, new.to_mut()).expect("memory can be read"));
                    later.push((address, old));
                    Deed::Write { address, old, new }
                }
                Step::Barrier => {
                    let earlier = earlier.get_or_insert_with(|| Overlay::new(space));
                    later.drain(..).for_each(|(address, old)| earlier.write(address, old).expect("memory can be read"));
                    Deed::Barrier
                }
                Step::At(ref source) => Deed::At(source),
                Step::Passed(ref operation, address) => Deed::Pass(operation, address),
                Step::Resized(..) | Step::Added(_) | Step::Removed { .. } => continue,
            });
        }
        deeds.reverse();
        deeds
    }

    pub fn added(&mut self, address: u64) {
        if self.is_open {
            self.steps.push(Step::Added(address));
        }
    }

    /// Removes an allocation. If it is to be freed, that waits for the commit.
    pub fn remove(&mut self, space: &mut Space, address: u64, frees: bool) -> Result<(), Error> {
        let old = space.remove(address).ok_or(Error::BadPointer(address))?;
        self.steps.push(Step::Removed { old, frees });
        if !self.is_open {
            self.keep(space);
        }
        Ok(())
    }

    /// What a check has to be told, apart from changes to the table of allocations.
    pub fn touches(&self) -> impl Iterator<Item = Touch<'_>> {
        let touches = self.steps.iter().flat_map(|step| match *step {
            Step::Wrote(address, ref old) => [Some(Touch::Written { address, old: &self.old[old.clone()] }), None],
            Step::Resized(old, new) => [old, new].map(|len| Some(Touch::Region(0..len as u64))),
            _ => [None, None],
        });
        touches.flatten()
    }

    /// The bytes that were written, in order.
    pub fn written(&self) -> impl Iterator<Item = Range<usize>> {
        self.steps.iter().filter_map(|step| match step {
            Step::Wrote(address, old) => Some(*address as usize..*address as usize + old.len()),
            _ => None,
        })
    }

    /// The length of the arena at the start, if it has been resized.
    pub fn first_len(&self) -> Option<usize> {
        self.steps.iter().find_map(|step| if let Step::Resized(old, _) = step { Some(*old) } else { None })
    }

    /// Ends the transaction, and keeps what it did.
    pub fn keep(&mut self, space: &mut Space) {
        for step in self.steps.drain(..) {
            if let Step::Removed { old, frees: true } = step {
                #[allow(unsafe_code)]
                // SAFETY: `remove` took it out of the space, and this step is its only record.
                unsafe {
                    space.release(old);
                }
            }
        }
        self.close();
    }

    /// Ends the transaction, and takes back what it did.
    pub fn undo(&mut self, space: &mut Space) {
        while let Some(step) = self.steps.pop() {
            let undone = match step {
                Step::Wrote(address, old) => {
                    space.bytes_mut(address, old.len()).map(|bytes| bytes.copy_from_slice(&self.old[old]))
                }
                Step::Resized(old, _) => space.resize(old),
                Step::Added(address) => {
                    space.discard(address);
                    Ok(())
                }
                #[allow(unsafe_code)]
                // SAFETY: it is freed only at a commit, and a host keeps what it unregisters until then.
                Step::Removed { old, .. } => unsafe { space.insert(old) },
                Step::Barrier | Step::At(_) | Step::Passed(..) => Ok(()),
            };
            undone.expect("each step is undone in the state that it left");
        }
        self.close();
    }

    fn close(&mut self) {
        self.is_open = false;
        self.old.clear();
        self.old.shrink_to(16 * KEPT);
        self.steps.shrink_to(KEPT);
    }
}
