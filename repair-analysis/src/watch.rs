//! Judges another process from outside: by its trace, or by snapshots of its file.

use repair_api::{EngineError, Message, Options, Severity, Spec};
use repair_runtime::monitors::{Blame, Culprit, Handle};
use repair_runtime::{Answer, Arena, Error, Policies, Policy, Setup, Standing, State};
use repair_store::trace::{Ending, Entry};

use crate::wording::words;

/// Follows the entries of a trace through the same checks as the program's own. A snapshot is a state like any other.
pub struct Watcher {
    state: State,
    blame: Handle<Blame>,
    /// The first breach of each constraint and property, in the order of their coming.
    pub alarms: Vec<Alarm>,
    /// What the spec has said that it does not cover.
    pub unchecked: Vec<Message>,
    /// Why something may have gone unseen.
    gap: Option<Message>,
    is_trace: bool,
    /// How many transactions it has seen, and how many whole states.
    pub seen: (u64, u64),
}

/// A constraint or a property is broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alarm {
    /// Which; empty if the state cannot be checked at all.
    pub name: String,
    /// How.
    pub message: Message,
    /// By which transaction; `None` if it showed in a whole state.
    pub transaction: Option<u64>,
    /// Whether the program has taken that transaction back.
    pub was_rolled_back: bool,
    /// The write behind it, if the trace has one.
    pub culprit: Option<Culprit>,
}

impl Watcher {
    /// `first` is the first state, which must then be given to [`Watcher::see`] too.
    pub fn new(spec: &Spec, options: &Options, first: &[u8], is_trace: bool) -> Result<Self, Error> {
        if !spec.typed().parts.is_empty() {
            return Err(Error::Unsupported(crate::NO_PARTS));
        }
        let (mut setup, report) = (Setup::new(spec), Some(Policy::Report));
        setup.policies =
            Policies { on_read: report, on_commit: report, on_schedule: Policy::Report, ..Policies::default() };
        setup.options = Options { detail: 1, ..options.clone() };
        let blame = setup.options.monitors.add(Blame::default());
        Ok(Self {
            state: State::new(setup, Arena::copy_of(first)?)?,
            blame,
            alarms: Vec::new(),
            unchecked: Vec::new(),
            gap: None,
            is_trace,
            seen: (0, 0),
        })
    }

    /// Takes in one entry. Returns whether it can take another.
    pub fn see(&mut self, entry: &Entry) -> Result<bool, Error> {
        let (transaction, was_rolled_back) = match entry {
            Entry::Transaction(it) => (Some(it.number), it.ending == Ending::Rejected),
            Entry::State(bytes) if bytes != self.state.arena() => {
                if self.is_trace {
                    self.miss("the state has changed without a commit that was seen");
                }
                (None, false)
            }
            Entry::State(_) if self.seen.1 > 0 => return Ok(true),
            Entry::State(_) => (None, false),
        };
        *(if transaction.is_some() { &mut self.seen.0 } else { &mut self.seen.1 }) += 1;
        let (mut broken, mut can_go_on) = (Vec::new(), true);
        match self.state.follow(entry) {
            Ok(verdict) => {
                let news = verdict.report.unchecked.into_iter().filter(|it| !self.unchecked.contains(it));
                self.unchecked.extend(Vec::from_iter(news));
                let findings = verdict.report.findings.into_iter().filter(|it| it.severity > Severity::Note);
                broken
                    .extend(findings.filter_map(|it| Some((it.constraint, it.violations.into_iter().next()?.message))));
            }
            // At first, that more likely means the wrong spec.
            Err(Error::Check(repair_api::Error::Engine(
                error @ (EngineError::Precondition(_) | EngineError::WrongFormat { .. }),
            ))) if self.seen != (0, 1) => {
                broken.push((String::new(), words(error)));
                can_go_on = transaction.is_none() || was_rolled_back;
            }
            Err(error) => return Err(error),
        }
        for Standing { name, answer } in self.state.properties() {
            broken.extend(if let Answer::No { message, .. } = answer {
                Some((name.clone(), message.clone()))
            } else {
                None
            });
        }
        let culprits = std::mem::take(&mut self.blame.get().culprits);
        for (name, message) in broken {
            if self.alarms.iter().all(|alarm| alarm.name != name) {
                let culprit = culprits.iter().find(|it| it.constraint == name && it.transaction.is_some()).cloned();
                self.alarms.push(Alarm { name, message, transaction, was_rolled_back, culprit });
            }
        }
        Ok(can_go_on)
    }

    /// Notes that something may have gone unseen.
    pub fn miss(&mut self, why: &str) {
        self.gap.get_or_insert_with(|| why.to_owned().into());
    }

    /// The verdict on each property.
    pub fn properties(&mut self) -> Vec<Standing> {
        let gap = self.gap.clone().or((!self.is_trace).then(|| "snapshots can miss commits".to_owned().into()));
        let mut standings = self.state.properties().to_vec();
        for (standing, gap) in standings.iter_mut().zip(gap.iter().cycle()) {
            standing.answer.worsen(Answer::Inconclusive(gap.clone()));
        }
        standings
    }

    /// Why a run without alarms is no pass.
    pub fn doubt(&mut self) -> Option<Message> {
        let doubt = |it: Standing| if let Answer::Inconclusive(why) = it.answer { Some(why) } else { None };
        self.gap.clone().or_else(|| self.properties().into_iter().find_map(doubt))
    }
}
