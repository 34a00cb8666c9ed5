//! Properties over time: the state before a commit and the histories, beside the state after it.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use repair_store::{Memory, ReadError, Window};
use spec_lang::typed::{OverTime, RelationId};

use crate::monitor::{Monitors, Probe};
use crate::{Argument, Error, Finding, Incremental, Options, Prepared, Touch};

/// Judges each step from one state to the next, at the cost of what it wrote. It holds a copy of the state.
pub struct Timeline {
    spec: Prepared,
    turned: RelationId,
    options: Options,
    old: Vec<u8>,
    marks: Vec<u8>,
    kept: Option<Incremental>,
    /// What `kept` has not been told, and the sizes of the two states as it knows them.
    waiting: Vec<Touch<'static>>,
    sizes: [u64; 2],
}

/// The verdict on one step.
#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// The properties that it breaks.
    pub findings: Vec<Finding>,
    /// Whether the rules could read both states. If not, the findings may be wrong, and so may their absence.
    pub is_readable: bool,
    /// The marks of the histories that it turns over.
    pub turned: Vec<u32>,
}

impl Timeline {
    /// Starts from a state, which the histories see as a step that writes nothing.
    pub fn new(over_time: &OverTime, state: &[u8], options: &Options) -> Result<Self, Error> {
        let (places, mut options) = (Arc::new(Mutex::new(HashMap::default())), options.clone());
        let monitors = std::mem::take(&mut options.monitors).only(Probe::Violation);
        for (index, &history) in over_time.histories.iter().enumerate() {
            let (declared, places) = (&over_time.spec.externs[history], places.clone());
            options.functions.add(&declared.name, &declared.parameters, move |key| {
                let number = |part: &Argument| if let Argument::Number(number) = *part { number } else { 0 };
                let mut places = places.lock().unwrap_or_else(PoisonError::into_inner);
                let next = places.len() as u64;
                *places
                    .entry((index, smallvec::SmallVec::<[u64; 2]>::from_iter(key.iter().map(number))))
                    .or_insert(next)
            });
        }
        let (spec, turned, old) = (over_time.spec.clone().into(), over_time.turned, state.to_vec());
        let (marks, waiting, sizes) = Default::default();
        let mut this = Self { spec, turned, options, old, marks, kept: None, waiting, sizes };
        let first = this.judge(state, &[])?;
        this.advance(state, &[], &first.turned);
        this.options.monitors = monitors;
        Ok(this)
    }

    /// The state that the next step starts from.
    pub fn state(&self) -> &[u8] {
        &self.old
    }

    /// Judges the step to `new`, which differs only in its length and in the `written` bytes. The step is not taken.
    pub fn judge(&mut self, new: &[u8], written: &[Range<u64>]) -> Result<Passage, Error> {
        let memory = Eras::new([new, &self.old], &self.marks);
        for (era, (told, len)) in
            [0, OverTime::OLD].into_iter().zip(self.sizes.iter_mut().zip([new.len(), self.old.len()]))
        {
            let lens = [std::mem::replace(told, len as u64), len as u64];
            if lens[0] != lens[1] {
                self.waiting.extend(lens.map(|len| Touch::Region(era..era + len)));
                self.waiting.push(Touch::Bytes(era + OverTime::SIZE..era + OverTime::SIZE + 8));
            }
        }
        let touches = || written.iter().cloned().map(Touch::Bytes);
        let (waiting, kept) = (self.waiting.drain(..), self.kept.take());
        let kept = self.kept.insert(match kept {
            Some(mut kept) => kept.update(&memory, waiting.chain(touches())).map(|()| kept)?,
            None => {
                drop(waiting);
                let options = Options { monitors: Monitors::default(), ..self.options.clone() };
                Incremental::new(self.spec.clone(), &memory, &options)?
            }
        });
        // The step may be taken back.
        self.waiting.extend(touches());
        let turned = kept.members(&memory, self.turned)?.into_iter().map(|place| place as u32).collect();
        let mut findings = match (kept.is_clean(), self.options.monitors.is_empty()) {
            (true, _) => Vec::new(),
            (false, true) => kept.report(&memory)?.findings,
            (false, false) => crate::check(&self.spec, &memory, &self.options)?.findings,
        };
        let is_readable = findings.extract_if(.., |it| it.constraint == "readable").count() == 0;
        for violation in findings.iter_mut().flat_map(|it| &mut it.violations) {
            violation.cause = None;
            if let Some(location) = &mut violation.location {
                location.bytes = location.bytes.start % OverTime::OLD..location.bytes.end % OverTime::OLD;
            }
        }
        Ok(Passage { findings, is_readable, turned })
    }

    /// Takes a step. The same call with the state before it takes it back.
    pub fn advance(&mut self, new: &[u8], written: &[Range<u64>], turned: &[u32]) {
        self.old.resize(new.len(), 0);
        for range in written {
            let inside = (range.start as usize).min(new.len())..(range.end as usize).min(new.len());
            self.old[inside.clone()].copy_from_slice(&new[inside]);
            self.waiting.extend([0, OverTime::OLD].map(|era| Touch::Bytes(era + range.start..era + range.end)));
        }
        for &place in turned {
            self.marks.resize(self.marks.len().max(place as usize + 1), 0);
            self.marks[place as usize] ^= 1;
            let address = OverTime::MARKS + u64::from(place);
            self.waiting.push(Touch::Bytes(address..address + 1));
        }
    }
}

/// The memory that [`OverTime`] describes.
struct Eras<'a> {
    regions: Vec<Range<u64>>,
    states: [&'a [u8]; 2],
    sizes: [[u8; 8]; 2],
    marks: &'a [u8],
}

impl<'a> Eras<'a> {
    fn new(states: [&'a [u8]; 2], marks: &'a [u8]) -> Self {
        let [new, old] = states.map(|state| state.len() as u64);
        let (size, marked) = (OverTime::SIZE, (OverTime::MARKS, OverTime::MOST_MARKS));
        let regions = [(0, new), (size, 8), marked, (OverTime::OLD, old), (OverTime::OLD + size, 8)];
        let regions = regions.into_iter().filter(|it| it.1 > 0).map(|(start, len)| start..start + len).collect();
        Self { regions, states, sizes: [new, old].map(u64::to_le_bytes), marks }
    }
}

impl Memory for Eras<'_> {
    fn regions(&self) -> &[Range<u64>] {
        &self.regions
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let era = usize::from(address >= OverTime::OLD);
        Ok(self.regions.iter().find(|region| region.contains(&address)).map(|region| {
            match region.start % OverTime::OLD {
                0 => Window::borrowed(region.start, self.states[era]),
                OverTime::SIZE => Window::borrowed(region.start, &self.sizes[era]),
                _ if address - region.start < self.marks.len() as u64 => Window::borrowed(region.start, self.marks),
                _ => Window::zeros(address..region.end),
            }
        }))
    }

    fn held(&self) -> u64 {
        (self.states[0].len() + self.states[1].len() + self.marks.len()) as u64
    }
}
