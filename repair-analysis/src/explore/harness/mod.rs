//! Every interleaving of some threads' transactions, and every value of their choices.

mod delta;
mod system;
mod turn;

use std::any::Any;
use std::hash::Hash;
use std::rc::Rc;

use repair_engine::Timeline;
use repair_runtime::{Loss, Policies, Policy, Setup, Store, Stored};

pub(super) use self::delta::Digest;
use self::turn::Footprint;
pub use self::turn::{Next, Turn};
use super::checker::Checker;
use super::{Error, Exploration, Listener, Part, Search, Strategy, fingerprint, search};

/// What a step gives.
type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Body<T> = dyn Fn(&mut Turn<T>, &dyn Any) -> Outcome<(Next, Local)>;

/// A state under a spec, and threads that take turns with it.
pub struct Harness<T: Stored + ?Sized> {
    store: Store<T>,
    checker: Checker,
    timeline: Option<Timeline>,
    /// Set if damage is repaired, and no fault.
    repairs: Option<Loss>,
    threads: Vec<Thread<T>>,
    digest: Digest,
    /// Of the threads, and of the marks of the histories.
    rest: u128,
    /// For each step that has been taken, the footprints of the threads before it.
    footprints: Vec<Rc<[Footprint]>>,
}

struct Thread<T: Stored + ?Sized> {
    name: String,
    body: Box<Body<T>>,
    local: Local,
}

/// What a thread remembers between its steps; nothing once it is done.
#[derive(Clone, Default)]
struct Local {
    value: Option<Rc<dyn Any>>,
    fingerprint: u128,
}

impl Local {
    fn new(thread: usize, value: impl Hash + Any) -> Self {
        Self { fingerprint: fingerprint(Part::Local, (thread, &value)), value: Some(Rc::new(value)) }
    }
}

impl<T: Stored + ?Sized> Harness<T> {
    /// Starts from these bytes. If the setup's policy for commits is to repair, so does the search.
    pub fn new(mut setup: Setup, bytes: &[u8]) -> Result<Self, Error> {
        let (spec, options) = (setup.spec().clone(), setup.options.clone());
        if !spec.heaps.is_empty() {
            return Err(Error::Unsupported(
                "a state with a heap cannot be explored, since its addresses do not repeat",
            ));
        }
        let repairs = (setup.policies.on_commit == Some(Policy::Repair)).then_some(setup.policies.loss);
        let over_time = spec.over_time.as_ref().filter(|_| setup.properties);
        let timeline = over_time.map(|over_time| Timeline::new(over_time, bytes, &options)).transpose()?;
        // The search judges each state once, and the store none.
        setup.policies = Policies { on_read: None, on_commit: None, ..Policies::default() };
        (setup.properties, setup.options.monitors) = Default::default();
        let (store, checker, digest) =
            (Store::from_bytes(setup, bytes)?, Checker::new(spec, &options), Digest::of(bytes));
        Ok(Self { store, checker, timeline, repairs, threads: Vec::new(), digest, rest: 0, footprints: Vec::new() })
    }

    /// Adds a thread. `step` is one transaction, and must depend on nothing but the state, its choices and `local`,
    /// which is all that the thread remembers. The name has no `,` or `:` if schedules are to be parsed.
    #[must_use]
    pub fn thread<L: Clone + Hash + 'static>(
        mut self,
        name: &str,
        local: L,
        step: impl Fn(&mut Turn<T>, &mut L) -> Outcome<Next> + 'static,
    ) -> Self {
        let index = self.threads.len();
        let body = move |turn: &mut Turn<T>, local: &dyn Any| {
            let mut local = local.downcast_ref::<L>().expect("a thread keeps its type").clone();
            let next = step(turn, &mut local)?;
            Ok((next, if next == Next::Again { Local::new(index, local) } else { Local::default() }))
        };
        let local = Local::new(index, local);
        self.rest ^= local.fingerprint;
        self.threads.push(Thread { name: name.into(), body: Box::new(body), local });
        self
    }

    /// Searches up to the first fault, and comes back to the start.
    pub fn explore(&mut self, search: impl Into<Search>) -> Result<Exploration, Error> {
        self.explore_with(search, &mut [])
    }

    /// The same, with listeners.
    pub fn explore_with(
        &mut self,
        search: impl Into<Search>,
        listeners: &mut [&mut dyn Listener],
    ) -> Result<Exploration, Error> {
        let mut search = search.into();
        if let Strategy::Replay { schedule, .. } = &mut search.strategy
            && schedule.0.first().and_then(|step| step.state.as_deref()) == Some(self.store.state().arena())
        {
            schedule.0.remove(0);
        }
        // A property is about steps, of which none may then be left out; and a repair may read anything.
        search.reduces &= self.timeline.is_none() && self.repairs.is_none();
        search::explore(self, &search, listeners)
    }
}
