//! Probes, and the monitors that subscribe to them. Without a subscriber, a probe is one test for each check or
//! transaction.

mod site;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

pub use repair_store::trace::{Ending, Source};

pub use self::site::Site;
use crate::{Change, Location, Severity, Violation};

/// A kind of probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Probe {
    /// Each rule, once for each check. Subscribing makes every check a full one, and runs each rule once more.
    RuleFired,
    /// Each constraint, in the same way.
    ConstraintEvaluated,
    /// Each violation that is put into words.
    Violation,
    /// Each change of a plan.
    RepairChosen,
    /// All the bytes of a running program: at first, and when they may have changed outside a transaction.
    State,
    /// The start of a transaction.
    Begin,
    /// What a transaction does to bytes and objects. It is told at the commit, before the check.
    Write,
    /// The end of a transaction.
    End,
}

/// What a probe tells.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A rule has run.
    RuleFired {
        /// Which.
        site: &'a Site,
        /// How often it fired, perhaps never.
        rows: u64,
        /// How long it takes by itself. In a check, rules share work.
        time: Duration,
    },
    /// A constraint has been evaluated.
    ConstraintEvaluated {
        /// Which.
        site: &'a Site,
        /// How many rows it applies to.
        rows: u64,
        /// How long it takes by itself.
        time: Duration,
    },
    /// A row violates a constraint or a property, or a rule cannot read it.
    Violation {
        /// Which.
        site: &'a Site,
        /// How much it matters.
        severity: Severity,
        /// The row.
        violation: &'a Violation,
        /// The first fields that the verdict on it rests on.
        reads: &'a [Location],
    },
    /// A plan has a change.
    RepairChosen {
        /// What it repairs.
        site: &'a Site,
        /// What it does.
        change: &'a Change,
    },
    /// These are the bytes.
    State(&'a [u8]),
    /// A transaction begins.
    Begin {
        /// Counted from 1.
        number: u64,
        /// The name of its thread, or else the id.
        thread: &'a str,
        /// Where.
        source: &'a Source,
    },
    /// An object is passed to an operation.
    Pass {
        /// Its name.
        operation: &'a str,
        /// The object's first byte.
        address: u64,
    },
    /// The bytes are cut to this length, or padded with zeros.
    Resize(u64),
    /// Bytes are written.
    Write {
        /// The first of them.
        address: u64,
        /// What they were just before.
        old: &'a [u8],
        /// What they are at the next flush, or at the commit.
        new: &'a [u8],
        /// Where.
        source: &'a Source,
    },
    /// What has been written reaches the disk, if the transaction is kept.
    Flush,
    /// The transaction goes through a redo log, so a power cut leaves all of it or none.
    Atomic,
    /// The transaction ends.
    End(Ending),
}

impl Event<'_> {
    /// The kind of probe that tells it.
    pub fn probe(&self) -> Probe {
        match self {
            Self::RuleFired { .. } => Probe::RuleFired,
            Self::ConstraintEvaluated { .. } => Probe::ConstraintEvaluated,
            Self::Violation { .. } => Probe::Violation,
            Self::RepairChosen { .. } => Probe::RepairChosen,
            Self::State(_) => Probe::State,
            Self::Begin { .. } => Probe::Begin,
            Self::Pass { .. } | Self::Resize(_) | Self::Write { .. } | Self::Flush | Self::Atomic => Probe::Write,
            Self::End(_) => Probe::End,
        }
    }

    /// The part of the spec that it is about.
    pub fn site(&self) -> Option<&Site> {
        match self {
            Self::RuleFired { site, .. } | Self::ConstraintEvaluated { site, .. } => Some(site),
            Self::Violation { site, .. } | Self::RepairChosen { site, .. } => Some(site),
            _ => None,
        }
    }
}

/// Watches a run. It cannot change a verdict.
pub trait Monitor: Send + 'static {
    /// The probes that it subscribes to. It is asked once.
    fn probes(&self) -> &[Probe];

    /// Takes in one event.
    fn observe(&mut self, event: &Event);

    /// Ends its work, and sums it up for a person.
    fn summary(&mut self) -> io::Result<String>;
}

/// A monitor that has been added, to read at any time.
pub struct Handle<M: ?Sized>(Arc<Mutex<M>>);

impl<M: ?Sized> Handle<M> {
    /// The monitor. Its probes wait for as long as this is held.
    pub fn get(&self) -> MutexGuard<'_, M> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The monitors that are switched on. A copy has the same ones.
#[derive(Clone, Default)]
pub struct Monitors(Vec<Arc<Subscription>>);

struct Subscription {
    monitor: Handle<dyn Monitor>,
    probes: Vec<Probe>,
    parts: Vec<String>,
}

impl Subscription {
    fn takes(&self, probe: Probe, site: Option<&Site>) -> bool {
        let is_chosen = |site: &Site| self.parts.is_empty() || self.parts.iter().any(|part| site.lies_in(part));
        self.probes.contains(&probe) && site.is_none_or(is_chosen)
    }
}

impl Monitors {
    /// Switches a monitor on for the whole spec.
    pub fn add<M: Monitor>(&mut self, monitor: M) -> Handle<M> {
        self.add_for(monitor, Vec::new())
    }

    /// Switches a monitor on for the sites that [lie in](Site::lies_in) any of some parts.
    pub fn add_for<M: Monitor>(&mut self, monitor: M, parts: Vec<String>) -> Handle<M> {
        let (probes, shared) = (monitor.probes().to_vec(), Arc::new(Mutex::new(monitor)));
        self.0.push(Arc::new(Subscription { monitor: Handle(shared.clone()), probes, parts }));
        Handle(shared)
    }

    /// Switches one off.
    pub fn remove<M: Monitor>(&mut self, handle: &Handle<M>) {
        self.0.retain(|it| !std::ptr::addr_eq(Arc::as_ptr(&it.monitor.0), Arc::as_ptr(&handle.0)));
    }

    /// Switches them all off, and gives their summaries in the order in which they were added.
    pub fn finish(&mut self) -> io::Result<Vec<String>> {
        let summaries = Vec::from_iter(self.0.drain(..).map(|it| it.monitor.get().summary()));
        summaries.into_iter().collect()
    }

    /// Whether none is on.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one subscribes to a kind of probe.
    pub fn want(&self, probe: Probe) -> bool {
        self.0.iter().any(|it| it.takes(probe, None))
    }

    pub(crate) fn want_at(&self, probe: Probe, site: &Site) -> bool {
        self.0.iter().any(|it| it.takes(probe, Some(site)))
    }

    /// The same monitors, for one kind of probe.
    pub fn only(&self, probe: Probe) -> Self {
        let narrow = |it: &Arc<Subscription>| {
            let (monitor, parts) = (Handle(it.monitor.0.clone()), it.parts.clone());
            it.takes(probe, None).then(|| Arc::new(Subscription { monitor, probes: vec![probe], parts }))
        };
        Self(self.0.iter().filter_map(narrow).collect())
    }

    /// Gives an event to those that subscribe to it.
    pub fn tell(&self, event: Event) {
        self.0
            .iter()
            .filter(|it| it.takes(event.probe(), event.site()))
            .for_each(|it| it.monitor.get().observe(&event));
    }
}

impl fmt::Debug for Monitors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.0.iter().map(|it| &it.probes)).finish()
    }
}
