//! Every state that a power cut could leave.

mod disk;
mod log;
mod order;
mod stretches;

use std::collections::BTreeMap;
use std::ops::Range;

use repair_api::{Memory, Options, Severity, Spec};
use repair_store::{Content, Edit, Patch};

use self::disk::{Choice, Disk, Judge, Padded};
pub use self::log::{LogError, Operation, WriteLog};
use self::stretches::{LENGTH, Stretch, Version, stretches};
use super::checker::Checker;
use super::{Counterexample, Error, Exploration, Extent, Fault, Listener, Schedule, Search, Step, Strategy, search};

/// The first step of a schedule in the log's other order.
const REORDERED: &str = "reordered";

/// An image, and a log of what was written to it. Until a flush, each sector may keep any version that it has had.
pub struct PowerCuts<'a> {
    image: Padded<'a>,
    log: &'a WriteLog,
    sector: u64,
    stretches: Vec<Stretch>,
    /// Those of the log's other order, if it has one.
    reordered: Option<Vec<Stretch>>,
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
        let other =
            (!log.other_order.is_empty()).then(|| stretches(image, log, log.other_order.iter().copied(), sector));
        let (reordered, other_longest) = other.transpose()?.unzip();
        let (stretches, longest) = stretches(image, log, 0..log.operations.len(), sector)?;
        let image = Padded(image, 0..longest.max(other_longest.unwrap_or(0)));
        Ok(Self { image, log, sector, stretches, reordered })
    }

    /// Judges each state by a spec, and by what a fix would do. Pending work, such as a journal to replay, is no harm.
    ///
    /// If only the log's other order has a fault, the result is [`LogError::Order`].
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
        self.in_each_order(search, listeners, |stretches, search, listeners| {
            self.run(stretches, &mut Checker::new(spec.typed().clone(), options), search, listeners)
        })
    }

    /// Judges each state by a function, which must depend on nothing but the bytes that it reads.
    pub fn explore_with(
        &self,
        search: &Search,
        judge: impl FnMut(&dyn Memory) -> Option<Fault>,
    ) -> Result<Exploration, Error> {
        let mut judge = Function(judge);
        self.in_each_order(search, &mut [], |stretches, search, _| self.run(stretches, &mut judge, search, &mut []))
    }

    fn run(
        &self,
        stretches: &[Stretch],
        judge: &mut dyn Judge,
        search: &Search,
        listeners: &mut [&mut dyn Listener],
    ) -> Result<Exploration, Error> {
        search::explore(&mut Disk::new(&self.image, stretches, self.sector, search.reduces, judge), search, listeners)
    }

    /// The states of the log's own order are certain. The other order adds only the harms that they lack.
    fn in_each_order(
        &self,
        search: &Search,
        listeners: &mut [&mut dyn Listener],
        mut run: impl FnMut(&[Stretch], &Search, &mut [&mut dyn Listener]) -> Result<Exploration, Error>,
    ) -> Result<Exploration, Error> {
        let marked = |mut found: Exploration| {
            found.counterexamples.iter_mut().for_each(|it| it.schedule.0.insert(0, Step::new(REORDERED, &[])));
            found
        };
        if let Strategy::Replay { ref schedule, back, depth } = search.strategy {
            let (stretches, steps) = self.order_of(schedule);
            let strategy = Strategy::Replay { schedule: Schedule(steps.into()), back, depth };
            let found = run(stretches, &Search { strategy, ..search.clone() }, listeners)?;
            return Ok(if steps.len() < schedule.0.len() { marked(found) } else { found });
        }
        let mut found = run(&self.stretches, search, listeners)?;
        let Some(stretches) = self.reordered.as_ref().filter(|_| found.extent < Extent::OutOfBudget) else {
            return Ok(found);
        };
        let other = marked(run(stretches, search, &mut [])?);
        found.extent = found.extent.max(other.extent);
        if let ([], [Counterexample { fault, schedule, .. }, ..]) =
            (&found.counterexamples[..], &other.counterexamples[..])
        {
            return Err(LogError::Order { fault: fault.message.clone(), schedule: schedule.clone() }.into());
        }
        for example in other.counterexamples {
            if found.counterexamples.iter().all(|known| known.fault.harm != example.fault.harm) {
                found.states += example.count;
                found.counterexamples.push(example);
            }
        }
        found.counterexamples.sort_by_key(|example| std::cmp::Reverse(example.fault.harm));
        Ok(found)
    }

    /// The stretches that a schedule is about, and its steps in them.
    fn order_of<'s>(&self, schedule: &'s Schedule) -> (&[Stretch], &'s [Step]) {
        match (schedule.0.split_first(), &self.reordered) {
            (Some((first, rest)), Some(stretches)) if first.actor == REORDERED => (stretches, rest),
            _ => (&self.stretches, &schedule.0),
        }
    }

    /// The stretches up to that of a schedule that has been followed, and the version that it chooses for each sector.
    fn chosen(&self, schedule: &Schedule) -> (&[Stretch], &Stretch, BTreeMap<u64, usize>) {
        let ((stretches, steps), mut stretch, mut chosen) = (self.order_of(schedule), 0, BTreeMap::new());
        for step in steps {
            match Choice::of(step, stretches, stretch) {
                Some(Choice::Stretch(later)) => stretch = later,
                Some(Choice::Sector { slot, version, .. }) => {
                    _ = chosen.insert(stretches[stretch].pending[slot].0, version)
                }
                None => {}
            }
        }
        (&stretches[..=stretch], &stretches[stretch], chosen)
    }

    /// What turns the image into the state at the end of a schedule.
    pub fn patch(&self, schedule: &Schedule) -> Patch {
        let (stretches, stretch, chosen) = self.chosen(schedule);
        let settled = stretches.iter().flat_map(|it| &it.settled).map(|(index, version)| (*index, version));
        let pending = stretch.pending.iter();
        let mut sectors: BTreeMap<_, _> = settled
            .chain(pending.filter_map(|(index, versions)| Some((*index, &versions[*chosen.get(index)?]))))
            .collect();
        let len = sectors.remove(&LENGTH).map_or(stretch.len, Version::as_length);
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
        let ((_, Stretch { pending, end, .. }, chosen), name) =
            (self.chosen(schedule), |origin: usize| &self.log.operations[origin].1);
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
        let is_reordered = self.order_of(schedule).1.len() < schedule.0.len();
        let proviso = if is_reordered { ", if plain writes were issued before forced ones" } else { "" };
        Story { before: end.map(|flush| format!("{}{proviso}", name(flush))), kept, lost }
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
