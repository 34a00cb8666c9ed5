//! The disk after a power cut, as a system to search. A step picks the stretch of the log in which the power fails,
//! or lets one version of a sector reach the disk.
//!
//! Only sectors that a check has read are offered. States that differ in no other sector have the same violations.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use repair_api::Memory;
use repair_store::{Checkpoint, Overlay, ReadError, Window};

use super::stretches::{LENGTH, Stretch};
use crate::explore::search::{Actors, Move, Moves, System, actor};
use crate::explore::{Error, Fault, Part, Step, fingerprint};

/// A damaged state that reads more new sectors than this is reading contents, such as those of a lost file. They are not
/// offered on its account. The way to any first damage leads through consistent states, so that is still found.
const MOST_NEW_IN_DAMAGE: usize = 8;

pub trait Judge {
    /// These bytes may have changed, or must be read again.
    fn touch(&mut self, bytes: Range<u64>);
    /// What is read through `memory` decides whether there is a fault. `aside` has the same bytes, for saying which.
    fn judge(&mut self, memory: &dyn Memory, aside: &dyn Memory) -> Result<Option<Fault>, Error>;
}

#[derive(Clone, Copy)]
pub enum Choice {
    Stretch(usize),
    /// A place among the pending sectors, and a version.
    Sector {
        stretch: usize,
        slot: usize,
        version: usize,
    },
}

pub struct Disk<'a> {
    stretches: &'a [Stretch],
    sector: u64,
    overlay: Overlay<'a>,
    judge: &'a mut dyn Judge,
    stretch: usize,
    /// The overlay at the start of each stretch up to the one that it has. It follows `stretch` only when it must.
    laid: Vec<Checkpoint>,
    /// The pending sectors that have reached the disk, each with the overlay and the length before it.
    chosen: Vec<(usize, Checkpoint, u64)>,
    len: u64,
    fingerprint: u128,
    reads: Vec<Reads>,
}

/// The pending sectors of a stretch that have been read, in the order of their first reading.
struct Reads {
    is_read: Vec<AtomicBool>,
    order: Mutex<Vec<usize>>,
    /// Those that have been read without being offered.
    is_glimpsed: Vec<AtomicBool>,
}

impl Reads {
    fn order(&self) -> MutexGuard<'_, Vec<usize>> {
        self.order.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, slot: usize) {
        if !self.is_read[slot].load(Relaxed) && !self.is_read[slot].swap(true, Relaxed) {
            self.order().push(slot);
        }
    }
}

impl<'a> Disk<'a> {
    /// `base` is as long as the image ever gets.
    pub fn new(
        base: &'a dyn Memory,
        stretches: &'a [Stretch],
        sector: u64,
        reduces: bool,
        judge: &'a mut dyn Judge,
    ) -> Self {
        let reads = |Stretch { pending, .. }: &Stretch| {
            let flags = || pending.iter().map(|_| false.into()).collect();
            let reads = Reads { is_read: flags(), order: Mutex::default(), is_glimpsed: flags() };
            (0..pending.len()).filter(|&slot| !reduces || pending[slot].0 == LENGTH).for_each(|slot| reads.note(slot));
            reads
        };
        let (overlay, reads, (laid, chosen)) =
            (Overlay::new(base), stretches.iter().map(reads).collect(), Default::default());
        Self { stretches, sector, overlay, judge, stretch: 0, laid, chosen, len: 0, fingerprint: 0, reads }
    }

    fn bytes_of(&self, index: u64) -> Range<u64> {
        index * self.sector..(index + 1) * self.sector
    }

    fn lay(&mut self) -> Result<(), Error> {
        if self.laid.len() == self.stretch + 1 {
            return Ok(());
        }
        let (stretches, wanted) = (self.stretches, self.stretch + 1);
        let between = stretches[self.laid.len().min(wanted)..self.laid.len().max(wanted)].iter();
        // A verdict that is kept from another stretch has not told which of these it rests on.
        let pending = stretches[self.stretch].pending.iter().map(|it| it.0).filter(|&index| index != LENGTH);
        for index in between.flat_map(|it| &it.settled).map(|it| it.0).chain(pending) {
            self.judge.touch(self.bytes_of(index));
        }
        self.laid.truncate(wanted);
        self.laid.last().inspect(|&&checkpoint| self.overlay.rollback(checkpoint));
        for stretch in &stretches[self.laid.len()..wanted] {
            stretch.settled.iter().try_for_each(|(index, it)| self.overlay.write(index * self.sector, &it.bytes))?;
            self.laid.push(self.overlay.checkpoint());
        }
        self.len = stretches[self.stretch].len;
        Ok(())
    }

    fn offer(&self, choice: Choice, actor: Actors) -> Move<Choice> {
        let commutes = if let Choice::Sector { .. } = choice { Actors::MAX } else { 0 };
        Move { actor, commutes, leads_to: self.fingerprint ^ choice.fingerprint(), fault: None, effect: choice }
    }

    fn is_at_start(&self) -> bool {
        self.stretch == 0 && self.chosen.is_empty()
    }

    fn is_open(&self, slot: usize) -> bool {
        self.chosen.iter().all(|it| it.0 != slot)
    }
}

impl Choice {
    fn fingerprint(self) -> u128 {
        match self {
            Self::Stretch(stretch) => fingerprint(Part::Stretch, stretch),
            Self::Sector { stretch, slot, version } => fingerprint(Part::Sector, (stretch, slot, version)),
        }
    }

    /// What a step of a schedule means in a stretch.
    pub fn of(step: &Step, stretches: &[Stretch], stretch: usize) -> Option<Self> {
        let (index, version) = match (step.actor.as_str(), step.values.as_slice()) {
            ("flushes", &[count]) => {
                return usize::try_from(count).ok().filter(|it| (1..stretches.len()).contains(it)).map(Self::Stretch);
            }
            ("length", &[version]) => (LENGTH, version),
            ("sector", &[index, version]) if index >= 0 => (index as u64, version),
            _ => return None,
        };
        let (pending, version) = (&stretches[stretch].pending, usize::try_from(version).ok()?.checked_sub(1)?);
        let slot = pending.binary_search_by_key(&index, |it| it.0).ok()?;
        (version < pending[slot].1.len()).then_some(Self::Sector { stretch, slot, version })
    }
}

impl System for Disk<'_> {
    type Effect = Choice;
    const STOPS: bool = false;

    fn moves(&mut self, asleep: Actors) -> Result<Moves<Choice>, Error> {
        let (stretch, mut moves) = (self.stretch, Vec::new());
        if self.is_at_start() {
            moves.extend((1..self.stretches.len()).map(|later| self.offer(Choice::Stretch(later), 0)));
        }
        let order = self.reads[stretch].order();
        for (place, &slot) in
            order.iter().enumerate().filter(|&(place, &slot)| asleep & actor(place) == 0 && self.is_open(slot))
        {
            let versions = 0..self.stretches[stretch].pending[slot].1.len();
            moves.extend(versions.map(|version| self.offer(Choice::Sector { stretch, slot, version }, actor(place))));
        }
        Ok(Ok(moves))
    }

    fn follow(&mut self, step: &Step) -> Result<Vec<Move<Choice>>, Error> {
        let choice = Choice::of(step, self.stretches, self.stretch).filter(|choice| match *choice {
            Choice::Stretch(_) => self.is_at_start(),
            Choice::Sector { slot, .. } => self.is_open(slot),
        });
        Ok(Vec::from_iter(choice.map(|choice| self.offer(choice, 0))))
    }

    fn take(&mut self, &choice: &Choice) -> Result<(), Error> {
        self.fingerprint ^= choice.fingerprint();
        match choice {
            Choice::Stretch(stretch) => self.stretch = stretch,
            Choice::Sector { stretch, slot, version } => {
                self.lay()?;
                self.chosen.push((slot, self.overlay.checkpoint(), self.len));
                match &self.stretches[stretch].pending[slot] {
                    (LENGTH, versions) => self.len = versions[version].as_length(),
                    (index, versions) => {
                        self.overlay.write(index * self.sector, &versions[version].bytes)?;
                        self.judge.touch(self.bytes_of(*index));
                    }
                }
            }
        }
        Ok(())
    }

    fn undo(&mut self, choice: &Choice) -> Result<(), Error> {
        self.fingerprint ^= choice.fingerprint();
        let Some((slot, checkpoint, len)) = self.chosen.pop() else {
            self.stretch = 0;
            return Ok(());
        };
        self.overlay.rollback(checkpoint);
        self.len = len;
        let index = self.stretches[self.stretch].pending[slot].0;
        if index != LENGTH {
            self.judge.touch(self.bytes_of(index));
        }
        Ok(())
    }

    fn judge(&mut self) -> Result<Option<Fault>, Error> {
        self.lay()?;
        let (pending, reads) = (&self.stretches[self.stretch].pending, &self.reads[self.stretch]);
        let view =
            |offers| View { overlay: &self.overlay, region: 0..self.len, sector: self.sector, pending, reads, offers };
        let known = reads.order().len();
        let fault = self.judge.judge(&view(true), &view(false))?;
        if fault.is_some() && reads.order().len() > known + MOST_NEW_IN_DAMAGE {
            for slot in reads.order().split_off(known) {
                reads.is_read[slot].store(false, Relaxed);
                reads.is_glimpsed[slot].store(true, Relaxed);
                // So that a consistent state which rests on it says so.
                self.judge.touch(self.bytes_of(pending[slot].0));
            }
        }
        Ok(fault)
    }

    fn has_skimmed(&self) -> bool {
        let mut flags = self.reads.iter().flat_map(|it| it.is_glimpsed.iter().zip(&it.is_read));
        flags.any(|(is_glimpsed, is_read)| is_glimpsed.load(Relaxed) && !is_read.load(Relaxed))
    }

    fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    fn name(&self, &choice: &Choice) -> Step {
        match choice {
            Choice::Stretch(stretch) => Step::new("flushes", &[stretch as i64]),
            Choice::Sector { stretch, slot, version } => match self.stretches[stretch].pending[slot].0 {
                LENGTH => Step::new("length", &[version as i64 + 1]),
                index => Step::new("sector", &[index as i64, version as i64 + 1]),
            },
        }
    }

    fn show(&self, visit: &mut dyn FnMut(&dyn Memory)) {
        let reads = &self.reads[self.stretch];
        visit(&View {
            overlay: &self.overlay,
            region: 0..self.len,
            sector: self.sector,
            pending: &[],
            reads,
            offers: false,
        });
    }
}

/// The overlay up to its length. It notes which pending sectors are read.
struct View<'a> {
    overlay: &'a Overlay<'a>,
    region: Range<u64>,
    sector: u64,
    pending: &'a [(u64, Vec<super::stretches::Version>)],
    reads: &'a Reads,
    offers: bool,
}

impl Memory for View<'_> {
    fn regions(&self) -> &[Range<u64>] {
        if self.region.is_empty() { &[] } else { std::slice::from_ref(&self.region) }
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        if address >= self.region.end {
            return Ok(None);
        }
        let index = address / self.sector;
        let sectors = match self.pending.binary_search_by_key(&index, |it| it.0) {
            Ok(slot) => {
                if self.offers {
                    self.reads.note(slot)
                } else {
                    self.reads.is_glimpsed[slot].store(true, Relaxed)
                }
                index..index + 1
            }
            Err(next) => {
                self.pending[..next].last().map_or(0, |it| it.0 + 1)..self.pending.get(next).map_or(LENGTH, |it| it.0)
            }
        };
        let bytes = sectors.start * self.sector..sectors.end.saturating_mul(self.sector).min(self.region.end);
        Ok(self.overlay.window(address)?.map(|window| window.clip(bytes)))
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.overlay.verify()
    }
}

/// An image with zeros after it.
pub struct Padded<'a>(pub &'a dyn Memory, pub Range<u64>);

impl Memory for Padded<'_> {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.1)
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        Ok(self.0.window(address)?.or_else(|| self.1.contains(&address).then(|| Window::zeros(address..self.1.end))))
    }

    fn verify(&self) -> Result<(), ReadError> {
        self.0.verify()
    }
}
