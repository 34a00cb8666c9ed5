//! The one search. It keeps a tree of schedules, and moves a single system about in it by taking steps back.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use repair_api::Memory;

use super::{Counterexample, Error, Exploration, Extent, Fault, Listener, Schedule, Search, Step, Strategy, Visit};

/// One in so many times, a random search goes on from anywhere.
const RESTARTS: u8 = 255;
const MOST_WAITING: usize = 1 << 20;

/// A set of the first 128 actors. The others are never left out.
pub type Actors = u128;

pub fn actor(index: usize) -> Actors {
    1_u128.checked_shl(index.min(128) as u32).unwrap_or(0)
}

/// Something that has states, and can go back.
pub trait System {
    type Effect;
    /// Whether the search ends at the first fault. If not, it goes on through faulty states.
    const STOPS: bool;

    /// The steps that those actors can take who are not asleep, each actor's together; or why that is a fault.
    fn moves(&mut self, asleep: Actors) -> Result<Moves<Self::Effect>, Error>;
    /// The steps that a schedule's step may mean.
    fn follow(&mut self, step: &Step) -> Result<Vec<Move<Self::Effect>>, Error>;
    fn take(&mut self, effect: &Self::Effect) -> Result<(), Error>;
    fn undo(&mut self, effect: &Self::Effect) -> Result<(), Error>;
    fn judge(&mut self) -> Result<Option<Fault>, Error>;
    /// Whether something was left out that might have shown a further fault.
    fn has_skimmed(&self) -> bool {
        false
    }
    fn fingerprint(&self) -> u128;
    fn name(&self, effect: &Self::Effect) -> Step;
    fn show(&self, visit: &mut dyn FnMut(&dyn Memory));
}

pub type Moves<E> = Result<Vec<Move<E>>, Fault>;

pub struct Move<E> {
    pub actor: Actors,
    /// The actors whose next steps do the same before this one as after it, and leave it the same.
    pub commutes: Actors,
    pub leads_to: u128,
    /// What is wrong with the step itself.
    pub fault: Option<Box<Fault>>,
    pub effect: E,
}

struct Node<E> {
    parent: Link<E>,
    step: Move<E>,
    depth: usize,
}

/// The last step of a schedule, if it has one.
type Link<E> = Option<Rc<Node<E>>>;

impl<E> Drop for Node<E> {
    /// A loop, since a schedule can be longer than the stack allows.
    fn drop(&mut self) {
        let mut next = self.parent.take();
        while let Some(mut node) = next.and_then(Rc::into_inner) {
            next = node.parent.take();
        }
    }
}

fn depth<E>(link: &Link<E>) -> usize {
    link.as_ref().map_or(0, |node| node.depth)
}

fn ancestors<E>(link: &Link<E>) -> impl Iterator<Item = &Rc<Node<E>>> {
    std::iter::successors(link.as_ref(), |node| node.parent.as_ref())
}

fn extended<E>(parent: &Link<E>, step: Move<E>) -> Link<E> {
    Some(Rc::new(Node { parent: parent.clone(), step, depth: depth(parent) + 1 }))
}

/// How a state is to be searched from. Actors are asleep while another order of the same steps covers theirs.
#[derive(Clone, Copy, Default)]
struct Terms {
    asleep: Actors,
    distance: usize,
}

struct Waiting<E> {
    link: Link<E>,
    terms: Terms,
    is_new: bool,
}

pub fn explore<S: System>(
    system: &mut S,
    search: &Search,
    listeners: &mut [&mut dyn Listener],
) -> Result<Exploration, Error> {
    let mut found = Searcher::run(system, search, listeners)?;
    let is_in_order = matches!(search.strategy, Strategy::BreadthFirst);
    let is_free = !matches!(search.strategy, Strategy::Replay { .. });
    for example in &mut found.counterexamples {
        example.is_shortest = is_in_order && !system.has_skimmed() || is_free && found.extent == Extent::Exhaustive;
        if let Some(shorter) = example.schedule.0.len().checked_sub(1).filter(|_| S::STOPS && is_free && !is_in_order) {
            let search = Search { strategy: Strategy::BreadthFirst, most_steps: Some(shorter), ..*search };
            let mut again = Searcher::run(system, &search, &mut [])?;
            let shortest = again.counterexamples.pop().unwrap_or_else(|| example.clone());
            *example = Counterexample { is_shortest: again.extent != Extent::OutOfBudget, ..shortest };
        }
    }
    found.counterexamples.sort_by_key(|example| std::cmp::Reverse(example.fault.harm));
    Ok(found)
}

struct Searcher<'a, 'l, S: System> {
    system: &'a mut S,
    search: &'a Search,
    listeners: &'a mut [&'l mut dyn Listener],
    /// The steps that the system has taken.
    path: Vec<Rc<Node<S::Effect>>>,
    frontier: VecDeque<Waiting<S::Effect>>,
    seen: HashMap<u128, Terms>,
    /// The states that have been judged, or wait for that.
    admitted: u64,
    found: Exploration,
}

impl<'a, 'l, S: System> Searcher<'a, 'l, S> {
    /// Leaves the system where it found it.
    fn run(
        system: &'a mut S,
        search: &'a Search,
        listeners: &'a mut [&'l mut dyn Listener],
    ) -> Result<Exploration, Error> {
        let (path, frontier, seen, found) = Default::default();
        let mut this = Self { system, search, listeners, path, frontier, seen, admitted: 0, found };
        let searched = this.start().and_then(|farthest| this.search(farthest));
        this.go_to(&None)?;
        match searched {
            Err(Error::Check(repair_api::Error::Cancelled)) => this.reach(Extent::OutOfBudget),
            other => other?,
        }
        if this.system.has_skimmed() {
            this.reach(Extent::Skimmed);
        }
        Ok(this.found)
    }

    /// Fills the frontier, and gives the greatest distance from there.
    fn start(&mut self) -> Result<Option<usize>, Error> {
        let root = self.system.fingerprint();
        let Strategy::Replay { schedule, back, depth } = &self.search.strategy else {
            self.admit(None, root, Terms::default(), false);
            return Ok(self.search.most_steps);
        };
        self.reach(Extent::WithinDepth);
        if let Some(end) = self.follow(schedule)? {
            let links = ancestors(&end).map(|node| (Some(node.clone()), node.step.leads_to)).chain([(None, root)]);
            for (link, state) in links.take(back.saturating_add(1)) {
                self.seen.insert(state, Terms::default());
                self.admitted += u64::from(!S::STOPS);
                self.frontier.push_back(Waiting { link, terms: Terms::default(), is_new: !S::STOPS });
            }
        }
        Ok(Some(*depth))
    }

    /// The end of a way that is like the schedule, unless the search has ended before that.
    fn follow(&mut self, Schedule(steps): &Schedule) -> Result<Option<Link<S::Effect>>, Error> {
        let (mut open, mut tried, mut farthest) = (vec![None], HashSet::default(), 0);
        while let Some(link) = open.pop() {
            self.go_to(&link)?;
            if self.admitted >= self.search.most_states {
                self.reach(Extent::OutOfBudget);
                return Ok(None);
            }
            self.admitted += u64::from(S::STOPS);
            if S::STOPS && !self.judge(&link)? {
                return Ok(None);
            }
            let Some(step) = steps.get(depth(&link)) else { return Ok(Some(link)) };
            farthest = farthest.max(depth(&link));
            let mut moves = self.system.follow(step)?;
            self.found.steps += moves.len() as u64;
            moves.retain(|it| it.fault.is_some() || tried.insert((it.leads_to, depth(&link))));
            open.extend(moves.into_iter().rev().map(|it| extended(&link, it)));
        }
        Err(Error::Diverged { number: farthest + 1, step: steps[farthest].clone() })
    }

    fn search(&mut self, farthest: Option<usize>) -> Result<(), Error> {
        let mut random =
            if let Strategy::Random(seed) = self.search.strategy { Some(fastrand::Rng::with_seed(seed)) } else { None };
        while let Some(Waiting { link, terms, is_new }) = self.next(&mut random) {
            if is_new && self.found.states >= self.search.most_states {
                self.reach(Extent::OutOfBudget);
                break;
            }
            self.go_to(&link)?;
            if is_new && !self.judge(&link)? {
                break;
            } else if self.found.extent == Extent::OutOfBudget {
                continue;
            }
            let moves = match self.system.moves(terms.asleep)? {
                Ok(moves) => moves,
                Err(fault) => {
                    self.note(&link, fault);
                    break;
                }
            };
            let (first, mut earlier) = (self.frontier.len(), terms.asleep);
            for step in moves {
                let asleep = if self.search.reduces { earlier & !step.actor & step.commutes } else { 0 };
                earlier |= step.actor;
                self.found.steps += 1;
                self.consider(&link, step, Terms { asleep, distance: terms.distance + 1 }, farthest);
            }
            if let Some(random) = &mut random {
                (first..self.frontier.len()).for_each(|index| self.frontier.swap(index, random.usize(first..=index)));
            }
        }
        Ok(())
    }

    fn next(&mut self, random: &mut Option<fastrand::Rng>) -> Option<Waiting<S::Effect>> {
        if let Some(random) = random.as_mut().filter(|_| !self.frontier.is_empty())
            && random.u8(..RESTARTS) == 0
        {
            return self.frontier.swap_remove_back(random.usize(..self.frontier.len()));
        }
        match self.search.strategy {
            Strategy::DepthFirst | Strategy::Random(_) => self.frontier.pop_back(),
            _ => self.frontier.pop_front(),
        }
    }

    fn consider(&mut self, parent: &Link<S::Effect>, step: Move<S::Effect>, terms: Terms, farthest: Option<usize>) {
        let (state, is_faulty) = (step.leads_to, step.fault.is_some());
        let is_beyond = farthest.is_some_and(|farthest| terms.distance > farthest);
        match self.seen.entry(state) {
            Entry::Occupied(mut known) if !is_faulty => {
                // The earlier visit may have left out steps, or had less depth to spare.
                let Terms { asleep, distance } = *known.get();
                if !is_beyond && (asleep & !terms.asleep != 0 || farthest.is_some() && terms.distance < distance) {
                    let terms = Terms { asleep: asleep & terms.asleep, distance: distance.min(terms.distance) };
                    known.insert(terms);
                    self.frontier.push_back(Waiting { link: extended(parent, step), terms, is_new: false });
                }
            }
            _ if is_beyond => self.reach(Extent::WithinDepth),
            _ => self.admit(extended(parent, step), state, terms, is_faulty),
        }
    }

    fn admit(&mut self, link: Link<S::Effect>, state: u128, terms: Terms, is_faulty: bool) {
        // A deep search chooses among the states that wait, and must not spend its budget on the first that it meets.
        let is_deep = matches!(self.search.strategy, Strategy::DepthFirst | Strategy::Random(_));
        let spent = if is_deep && self.frontier.len() < MOST_WAITING { self.found.states } else { self.admitted };
        if spent >= self.search.most_states {
            return self.reach(Extent::OutOfBudget);
        }
        self.admitted += 1;
        self.seen.extend((!is_faulty).then_some((state, terms)));
        self.frontier.push_back(Waiting { link, terms, is_new: true });
    }

    fn reach(&mut self, extent: Extent) {
        self.found.extent = self.found.extent.max(extent);
    }

    /// Returns whether the search goes on.
    fn judge(&mut self, link: &Link<S::Effect>) -> Result<bool, Error> {
        let own = link.as_ref().and_then(|node| node.step.fault.as_deref().cloned());
        let fault = if own.is_some() { own } else { self.system.judge()? };
        self.found.states += 1;
        let (system, listeners) = (&*self.system, &mut *self.listeners);
        if !listeners.is_empty() {
            system.show(&mut |memory| {
                let visit =
                    Visit { memory, fault: fault.as_ref(), depth: depth(link), schedule: &|| schedule(system, link) };
                listeners.iter_mut().for_each(|listener| listener.visit(&visit));
            });
        }
        let goes_on = fault.is_none() || !S::STOPS;
        fault.into_iter().for_each(|fault| self.note(link, fault));
        Ok(goes_on)
    }

    fn note(&mut self, link: &Link<S::Effect>, fault: Fault) {
        if S::STOPS {
            self.reach(Extent::StoppedAtFault);
        }
        let examples = &mut self.found.counterexamples;
        let new =
            |fault, count| Counterexample { fault, schedule: schedule(self.system, link), is_shortest: false, count };
        match examples.iter_mut().find(|it| it.fault.harm == fault.harm) {
            Some(known) if known.schedule.0.len() <= depth(link) => known.count += 1,
            Some(known) => *known = new(fault, known.count + 1),
            None => examples.push(new(fault, 1)),
        }
    }

    fn go_to(&mut self, link: &Link<S::Effect>) -> Result<(), Error> {
        let is_taken = |node: &&Rc<Node<_>>| self.path.get(node.depth - 1).is_some_and(|it| Rc::ptr_eq(it, node));
        let ahead = Vec::from_iter(ancestors(link).take_while(|node| !is_taken(node)));
        while self.path.len() > depth(link) - ahead.len()
            && let Some(node) = self.path.pop()
        {
            self.system.undo(&node.step.effect)?;
        }
        for node in ahead.into_iter().rev() {
            self.system.take(&node.step.effect)?;
            self.path.push(node.clone());
        }
        Ok(())
    }
}

fn schedule<S: System>(system: &S, link: &Link<S::Effect>) -> Schedule {
    let mut steps = Vec::from_iter(ancestors(link).map(|node| system.name(&node.step.effect)));
    steps.reverse();
    Schedule(steps)
}
