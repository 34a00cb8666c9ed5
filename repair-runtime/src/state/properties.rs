//! The verdicts on a spec's properties over time. They only ever get worse.

use std::fmt;
use std::ops::Range;

use repair_api::Message;
use repair_engine::{Passage, Timeline};
use spec_lang::typed::Property;

use super::State;
use super::log::Log;
use crate::Finding;
use crate::setup::Config;

/// How a property has fared so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    /// Its name in the spec.
    pub name: String,
    /// The verdict.
    pub answer: Answer,
}

/// Whether a property has held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// At every commit, and none has gone unseen.
    Yes,
    /// That cannot be told, for this reason.
    Inconclusive(Message),
    /// It has been broken. Neither a rollback nor a repair changes that.
    No {
        /// The first transaction that broke it; `None` if that happened unseen.
        transaction: Option<u64>,
        /// How, in the spec's words.
        message: Message,
    },
}

impl Answer {
    /// Takes in a later finding.
    pub fn worsen(&mut self, later: Self) {
        if matches!((&*self, &later), (Self::Yes, _) | (Self::Inconclusive(_), Self::No { .. })) {
            *self = later;
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Yes => out.write_str("yes"),
            Self::Inconclusive(why) => write!(out, "inconclusive: {why}"),
            Self::No { transaction: Some(number), message } => write!(out, "no, at transaction {number}: {message}"),
            Self::No { transaction: None, message } => write!(out, "no: {message}"),
        }
    }
}

#[derive(Default)]
pub struct Properties {
    /// It starts with the first transaction, from the state that reading in has left.
    timeline: Option<Timeline>,
    standings: Vec<Standing>,
    has_gap: bool,
    /// Whether the bytes may differ from the timeline's.
    pub is_behind: bool,
    /// What the open transaction has written, and the marks that it turns.
    written: Vec<Range<u64>>,
    turned: Vec<u32>,
}

impl State {
    /// The verdict on each `always` of the spec.
    pub fn properties(&mut self) -> &[Standing] {
        self.catch_up();
        &self.properties.standings
    }
}

impl Properties {
    pub fn new(setup: &Config) -> Self {
        let standing = |it: &Property| Standing { name: it.name.clone(), answer: Answer::Yes };
        let standings = setup.spec.over_time.iter().filter(|_| setup.properties).flat_map(|it| &it.properties);
        Self { standings: standings.map(standing).collect(), is_behind: true, ..Self::default() }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        !self.standings.is_empty()
    }

    #[inline]
    pub fn catch_up(&mut self, setup: &Config, arena: &[u8]) {
        if self.is_on() && std::mem::take(&mut self.is_behind) {
            self.bridge(setup, arena);
        }
    }

    /// No commit leads to these bytes, so they give no history a mark.
    fn bridge(&mut self, setup: &Config, arena: &[u8]) {
        let (Some(over_time), len) = (&setup.spec.over_time, arena.len() as u64) else { return };
        let Some(timeline) = &mut self.timeline else {
            match Timeline::new(over_time, arena, &setup.options) {
                Ok(timeline) => self.timeline = Some(timeline),
                Err(error) => self.lose_track(&error.to_string()),
            }
            self.is_behind = self.timeline.is_none();
            return;
        };
        let old = timeline.state();
        if old == arena {
            return;
        }
        let pieces = (0..).step_by(PIECE).zip(old.chunks(PIECE).zip(arena.chunks(PIECE)));
        let changed = pieces.filter(|(_, (old, new))| old != new).map(|(at, _)| at..at + PIECE as u64);
        let written = Vec::from_iter(changed.chain(std::iter::once(len.min(old.len() as u64)..len)));
        let passage = timeline.judge(arena, &written);
        timeline.advance(arena, &written, &[]);
        self.weigh(setup, passage, None);
        self.lose_track("the state has changed without a commit that was seen");
    }

    /// Judges the open transaction, and gives the properties that it is sure to break.
    pub fn judge(&mut self, setup: &Config, arena: &[u8], log: &Log, number: u64) -> Vec<Finding> {
        self.written.clear();
        self.written.extend(log.written().map(|range| range.start as u64..range.end as u64));
        let Some(timeline) = &mut self.timeline else { return Vec::new() };
        let mut passage = timeline.judge(arena, &self.written);
        self.turned = passage.as_mut().map(|it| std::mem::take(&mut it.turned)).unwrap_or_default();
        self.weigh(setup, passage, Some(number))
    }

    /// The transaction that was judged is kept.
    pub fn keep(&mut self, arena: &[u8], is_as_judged: bool) {
        match &mut self.timeline {
            Some(timeline) if is_as_judged => timeline.advance(arena, &self.written, &self.turned),
            _ => self.is_behind = true,
        }
    }

    fn weigh(
        &mut self,
        setup: &Config,
        passage: Result<Passage, repair_engine::Error>,
        transaction: Option<u64>,
    ) -> Vec<Finding> {
        let mut findings = match passage {
            Ok(Passage { findings, is_readable: true, .. }) => findings,
            failed => {
                self.lose_track(
                    &failed.map_or_else(|error| error.to_string(), |_| "a rule could not read a state".into()),
                );
                return Vec::new();
            }
        };
        let properties = setup.spec.over_time.iter().flat_map(|it| &it.properties);
        for (property, standing) in properties.zip(&mut self.standings) {
            let Some(finding) = findings.iter().find(|it| it.constraint == property.name) else { continue };
            let message = finding.violations.first().map(|it| it.message.clone()).unwrap_or_default();
            if if transaction.is_some() { !self.has_gap || property.outlives_gaps } else { property.spans_gaps } {
                standing.answer.worsen(Answer::No { transaction, message });
                continue;
            }
            if !matches!(standing.answer, Answer::No { .. }) {
                let why = [&message.0[..], b", but commits that were not seen may explain that"].concat();
                standing.answer = Answer::Inconclusive(Message(why));
            }
            findings.retain(|it| it.constraint != property.name);
        }
        findings
    }

    pub fn lose_track(&mut self, why: &str) {
        self.has_gap = true;
        self.standings.iter_mut().for_each(|it| it.answer.worsen(Answer::Inconclusive(why.to_owned().into())));
    }
}

/// States are compared in pieces of this size.
const PIECE: usize = 64;
