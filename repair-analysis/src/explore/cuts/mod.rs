//! Every state that a power cut could leave.

mod disk;
mod log;
mod stretches;

use std::collections::BTreeMap;
use std::ops::Range;

use repair_api::{Memory, Options, Severity, Spec};
use repair_store::{Content, Edit, Patch};

use self::disk::{Choice, Disk, Judge, Padded};
pub use self::log::{LogError, Operation, WriteLog};
use self::stretches::{LENGTH, Stretch, Version, stretches};
use super::checker::Checker;
use super::{Error, Exploration, Fault, Listener, Schedule, Search, search};

/// An image, and a log of what was written to it. Until a flush, each sector may keep any version that it has had.
pub struct PowerCuts<'a> {
    image: Padded<'a>,
    log: &'a WriteLog,
    sector: u64,
    stretches: Vec<Stretch>,
}

/// A power cut in words.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Story {
    /// Where the flush comes from that it comes before; `None` at the end of the log.
    pub before: Option<String>,
    /// The unflushed writes that have reached the disk, such as "bytes 0-511 (entry 3)".
    pub kept: Vec<String>,
    /// Those that have not.
    pub lost: Vec<String>,
}

impl<'a> PowerCuts<'a> {
    /// `sector` is how many bytes the disk writes whole or not at all. It is the log's own by default, or else 512.
    pub fn new(image: &'a dyn Memory, log: &'a WriteLog, sector: Option<u64>) -> Result<Self, Error> {
        let sector = sector.or(log.sector).unwrap_or(512).clamp(1, 1 << 24);
        let (stretches, longest) = stretches(image, log, sector)?;
        Ok(Self { image: Padded(image, 0..longest), log, sector, stretches })
    }

    /// Judges each state by a spec, and by what a fix would do. Pending work, such as a journal to replay, is no harm.
    pub fn explore(
        &self,
        spec: &Spec,
        options: &Options,
        search: &Search,
        listeners: &mut [&mut dyn Listener],
    ) -> Result<Exploration, Error> {
        if !spec.typed().parts.is_empty() {
            return Err(Error::Unsupported(crate::NO_PARTS));
        }
        self.run(&mut Checker::new(spec.typed().clone().into(), options), search, listeners)
    }

    /// Judges each state by a function, which must depend on nothing but the bytes that it reads.
    pub fn explore_with(
        &self,
        search: &Search,
        judge: impl FnMut(&dyn Memory) -> Option<Fault>,
    ) -> Result<Exploration, Error> {
        self.run(&mut Function(judge), search, &mut [])
    }

    fn run(
        &self,
        judge: &mut dyn Judge,
        search: &Search,
        listeners: &mut [&mut dyn Listener],
    ) -> Result<Exploration, Error> {
        search::explore(
            &mut Disk::new(&self.image, &self.stretches, self.sector, search.reduces, judge),
            search,
            listeners,
        )
    }

    /// The stretch of a schedule that has been followed, and the version that it chooses for each sector.
    fn chosen(&self, schedule: &Schedule) -> (usize, BTreeMap<u64, usize>) {
        let (mut stretch, mut chosen) = (0, BTreeMap::new());
        for step in &schedule.0 {
            match Choice::of(step, &self.stretches, stretch) {
                Some(Choice::Stretch(later)) => stretch = later,
                Some(Choice::Sector { slot, version, .. }) => {
                    _ = chosen.insert(self.stretches[stretch].pending[slot].0, version)
                }
                None => {}
            }
        }
        (stretch, chosen)
    }

    /// What turns the image into the state at the end of a schedule.
    pub fn patch(&self, schedule: &Schedule) -> Patch {
        let (stretch, chosen) = self.chosen(schedule);
        let settled =
            self.stretches[..=stretch].iter().flat_map(|it| &it.settled).map(|(index, version)| (*index, version));
        let pending = self.stretches[stretch].pending.iter();
        let mut sectors: BTreeMap<_, _> = settled
            .chain(pending.filter_map(|(index, versions)| Some((*index, &versions[*chosen.get(index)?]))))
            .collect();
        let len = sectors.remove(&LENGTH).map_or(self.stretches[stretch].len, Version::as_length);
        let edit = |(index, version): (u64, &Version)| {
            let range = Some(index * self.sector..len.min((index + 1) * self.sector)).filter(|it| !it.is_empty())?;
            Some(Edit { content: Content::Bytes(version.bytes[..(range.end - range.start) as usize].into()), range })
        };
        Patch {
            edits: sectors.into_iter().filter_map(edit).collect(),
            resize: (len != self.image.0.held()).then_some(len),
        }
    }

    /// The state at the end of a schedule, in words.
    pub fn story(&self, schedule: &Schedule) -> Story {
        let ((stretch, chosen), name) = (self.chosen(schedule), |origin: usize| &self.log.operations[origin].1);
        let Stretch { pending, end, .. } = &self.stretches[stretch];
        let [kept, lost] = [0, 1].map(|later| {
            let version = |index| chosen.get(index).map_or((later == 1).then_some(0), |version| Some(version + later));
            let sectors =
                Vec::from_iter(pending.iter().filter_map(|(index, all)| Some((*index, all.get(version(index)?)?))));
            let runs = sectors.chunk_by(|a, b| a.0 + 1 == b.0 && a.1.origin == b.1.origin);
            Vec::from_iter(runs.map(|run| match run[0] {
                (LENGTH, version) => format!("the length {} ({})", version.as_length(), name(version.origin)),
                (first, version) => {
                    let bytes = (first * self.sector, (first + run.len() as u64) * self.sector - 1);
                    format!("bytes {}-{} ({})", bytes.0, bytes.1, name(version.origin))
                }
            }))
        });
        Story { before: end.map(|flush| name(flush).clone()), kept, lost }
    }
}

impl Judge for Checker {
    fn touch(&mut self, bytes: Range<u64>) {
        Checker::touch(self, bytes);
    }

    fn judge(&mut self, memory: &dyn Memory, aside: &dyn Memory) -> Result<Option<Fault>, Error> {
        // A plan may read a whole file, and each sector of that would double the states.
        Ok(if self.finds(memory, Severity::Error)? { Some(self.fix(aside)?.0) } else { None })
    }
}

struct Function<F>(F);

impl<F: FnMut(&dyn Memory) -> Option<Fault>> Judge for Function<F> {
    fn touch(&mut self, _: Range<u64>) {}

    fn judge(&mut self, memory: &dyn Memory, _: &dyn Memory) -> Result<Option<Fault>, Error> {
        Ok(self.0(memory))
    }
}
