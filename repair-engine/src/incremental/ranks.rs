//! Keeps a recursion's members while the derivations between them come and go.
//!
//! Each member has a witness, a parent of lower rank, so that no cycle supports itself. One that loses its
//! witness is an orphan. Orphans are taken in the order of their ranks, and all that ranks below the first is safe.
//! Only safe members pass membership on, so a node that has moved to another list does not bring that list in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::bag::{Bag, Spill};
use super::slots::{Id, Slots, heap_size};

/// A tuple of one of a recursion's tables: its id, and which table.
pub type Member = u32;

/// The parent of what a rule derives without reading the recursion.
pub const GROUND: Member = 0;

const TABLE_BITS: u32 = 3;
pub const MOST_TABLES: usize = 1 << TABLE_BITS;

/// The room that a member leaves after its parent, where there is no limit.
const GAP: i64 = 1 << 26;
/// Ranks drift by a gap for each move. Long before they overflow, they are made afresh.
const FARTHEST: u64 = 1 << 58;
const MANY_OFFERS: usize = 64;
const UNBOUNDED: i64 = i64::MAX;

pub fn member(table: usize, id: Id) -> Member {
    id << TABLE_BITS | table as u32
}

pub fn table_and_id(member: Member) -> (usize, Id) {
    (member as usize % MOST_TABLES, member >> TABLE_BITS)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Absent,
    Held,
    Orphan,
    /// It had no safe parent in its turn, and goes unless one turns up.
    Suspended,
}

/// It has a derivation from the ground.
const SEEDED: i64 = 4;
/// It has a new child, which may need it to rank lower.
const OFFERING: i64 = 8;
const RANK_SHIFT: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Node {
    /// Its state in two bits, the flags, and its rank.
    packed: i64,
    witness: Member,
    parents: Bag,
}

impl Node {
    fn rank(self) -> i64 {
        self.packed >> RANK_SHIFT
    }

    fn set_rank(&mut self, rank: i64) {
        self.packed = rank << RANK_SHIFT | self.packed & ((1 << RANK_SHIFT) - 1);
    }

    fn state(self) -> State {
        [State::Absent, State::Held, State::Orphan, State::Suspended][self.packed as usize & 3]
    }

    fn set_state(&mut self, state: State) {
        self.packed = self.packed & !3 | state as i64;
    }

    fn is(self, flag: i64) -> bool {
        self.packed & flag != 0
    }
}

/// Why [`Ranks::advance`] has returned.
#[derive(PartialEq)]
pub enum Progress {
    /// Derivations from `admitted` are needed.
    Admitted,
    OutOfFuel,
    /// Every member is safe, or in `dropped`.
    Settled,
}

/// The derivations that start at a member.
pub trait Children {
    fn of(&self, parent: Member, visit: impl FnMut(Member));
}

#[derive(Default)]
pub struct Ranks {
    nodes: [Slots<Node>; MOST_TABLES],
    /// For the few that have several derivations from the ground, how many beyond the first.
    more_seeds: HashMap<Member, u32>,
    orphans: BinaryHeap<Reverse<(i64, Member)>>,
    /// Derivations to try once the parent is safe: its rank, the parent and the child.
    offers: BinaryHeap<Reverse<(i64, Member, Member)>>,
    suspended: Vec<Member>,
    /// The parents and children of derivations that lead to suspended members from higher ranks.
    blocked: Vec<(Member, Member)>,
    path: Vec<Member>,
    pub admitted: Vec<Member>,
    pub dropped: Vec<Member>,
    /// If asked for, the members that have been given a witness, or dropped.
    pub changed: Option<Vec<Member>>,
    pub derivations: usize,
    /// Steps taken to lower ranks. They take no fuel, since a full check would not save them.
    pub climbed: u64,
    pub has_drifted: bool,
}

impl Ranks {
    #[inline]
    fn node(&self, member: Member) -> &Node {
        let (table, id) = table_and_id(member);
        self.nodes[table].get(id)
    }

    #[inline]
    fn node_mut(&mut self, member: Member) -> &mut Node {
        let (table, id) = table_and_id(member);
        self.nodes[table].at(id)
    }

    pub fn rank(&self, member: Member) -> i64 {
        if member == GROUND { i64::MIN } else { self.node(member).rank() }
    }

    /// A word of what is kept for a member.
    #[inline]
    pub fn word(&self, member: Member) -> &u32 {
        &self.node(member).witness
    }

    pub fn witness(&self, member: Member) -> Option<Member> {
        Some(self.node(member)).filter(|node| node.state() == State::Held).map(|node| node.witness)
    }

    pub fn is_settled(&self) -> bool {
        self.orphans.is_empty() && self.offers.is_empty() && self.suspended.is_empty()
    }

    pub fn link(&mut self, spill: &mut Spill, parent: Member, child: Member) {
        self.derivations += 1;
        if parent == GROUND && self.node(child).is(SEEDED) {
            *self.more_seeds.entry(child).or_default() += 1;
        } else if parent == GROUND {
            self.node_mut(child).packed |= SEEDED;
        } else {
            self.node_mut(child).parents.insert(spill, parent);
            self.node_mut(parent).packed |= OFFERING;
        }
        self.offer(parent, child);
    }

    pub fn unlink(&mut self, spill: &mut Spill, parent: Member, child: Member) {
        self.derivations -= 1;
        if parent != GROUND {
            self.node_mut(child).parents.remove(spill, parent);
        } else if let Some(more) = self.more_seeds.remove(&child) {
            return self.more_seeds.extend((more > 1).then_some((child, more - 1)));
        } else {
            self.node_mut(child).packed &= !SEEDED;
        }
        self.disown(parent, child);
    }

    fn offer(&mut self, parent: Member, child: Member) {
        self.offers.push(Reverse((self.rank(parent), parent, child)));
    }

    fn disown(&mut self, parent: Member, child: Member) {
        if self.witness(child) == Some(parent) {
            self.node_mut(child).set_state(State::Orphan);
            self.orphans.push(Reverse((self.rank(child), child)));
        }
    }

    /// The rank of the first orphan.
    fn horizon(&mut self) -> i64 {
        while let Some(&Reverse((rank, orphan))) = self.orphans.peek() {
            if self.node(orphan).state() == State::Orphan && self.rank(orphan) == rank {
                return rank;
            }
            self.orphans.pop();
        }
        UNBOUNDED
    }

    pub fn advance(&mut self, spill: &Spill, children: &impl Children, fuel: &mut i64) -> Progress {
        loop {
            let horizon = self.horizon();
            if horizon == UNBOUNDED && self.offers.len() > MANY_OFFERS {
                // Without orphans every member is safe, and the order does not matter.
                let offers = std::mem::take(&mut self.offers).into_vec();
                *fuel -= offers.len() as i64;
                offers
                    .into_iter()
                    .for_each(|Reverse((_, parent, child))| self.consider(spill, children, (parent, child), horizon));
                continue;
            } else if let Some(&Reverse((_, parent, child))) = self.offers.peek().filter(|offer| offer.0.0 < horizon) {
                self.offers.pop();
                self.consider(spill, children, (parent, child), horizon);
            } else if !self.admitted.is_empty() {
                return Progress::Admitted;
            } else if *fuel < 0 {
                return Progress::OutOfFuel;
            } else if let Some(Reverse((_, orphan))) = self.orphans.pop() {
                self.adopt_or_suspend(spill, children, orphan, fuel);
            } else {
                break;
            }
            *fuel -= 1;
        }
        self.blocked.clear();
        while let Some(member) = self.suspended.pop() {
            if self.node(member).state() == State::Suspended {
                self.node_mut(member).set_state(State::Absent);
                self.dropped.push(member);
                self.changed.iter_mut().for_each(|changed| changed.push(member));
            }
        }
        Progress::Settled
    }

    /// Whether a derivation leads to a tuple that is no member. Each such is on offer, or starts at a suspended one.
    pub fn may_grow(&self, children: &impl Children) -> bool {
        let is_absent = |member| self.node(member).state() == State::Absent;
        let mut found = !self.admitted.is_empty() || self.offers.iter().any(|offer| is_absent(offer.0.2));
        self.suspended.iter().for_each(|&parent| children.of(parent, |child| found |= is_absent(child)));
        found
    }

    /// Drops the suspended members that have no derivation left, and gives them.
    pub fn drop_underived(&mut self, spill: &Spill) -> Vec<Member> {
        let mut lost = self.suspended.clone();
        lost.retain(|&member| {
            let node = self.node_mut(member);
            let is_lost =
                node.state() == State::Suspended && !node.is(SEEDED) && node.parents.members(spill).is_empty();
            if is_lost {
                node.set_state(State::Absent);
            }
            is_lost
        });
        lost
    }

    fn is_open(&self, spill: &Spill, parent: Member, child: Member) -> bool {
        let node = self.node(child);
        node.state() != State::Held && if parent == GROUND { node.is(SEEDED) } else { node.parents.has(spill, parent) }
    }

    fn consider(&mut self, spill: &Spill, children: &impl Children, (parent, child): (Member, Member), horizon: i64) {
        if parent != GROUND {
            let node = self.node_mut(parent);
            match node.state() {
                State::Absent | State::Suspended => return,
                _ if node.rank() >= horizon => return self.offer(parent, child),
                _ => node.packed &= !OFFERING,
            }
        }
        if !self.is_open(spill, parent, child) {
            return;
        }
        let old = *self.node(child);
        self.attach(parent, child);
        let horizon = self.horizon();
        if old.state() == State::Orphan && (old.rank() < horizon || !old.is(OFFERING)) {
            return;
        }
        if parent != GROUND && horizon.abs_diff(self.rank(parent)) < 2 {
            self.lower(parent, horizon, 0);
        }
        let rank = match (parent, horizon) {
            (GROUND, UNBOUNDED) => 0,
            (GROUND, _) => horizon - GAP,
            _ => self.rank(parent) + GAP.min(horizon.saturating_sub(self.rank(parent)) / 2),
        };
        self.node_mut(child).set_rank(rank);
        self.has_drifted |= rank.unsigned_abs() > FARTHEST;
        match old.state() {
            State::Absent => self.admitted.push(child),
            _ => children.of(child, |next| self.offer(child, next)),
        }
    }

    fn attach(&mut self, parent: Member, child: Member) {
        let node = self.node_mut(child);
        node.set_state(State::Held);
        node.witness = parent;
        self.changed.iter_mut().for_each(|changed| changed.push(child));
    }

    fn adopt_or_suspend(&mut self, spill: &Spill, children: &impl Children, orphan: Member, fuel: &mut i64) {
        let node = *self.node(orphan);
        let parents = node.parents.members(spill);
        let is_safe = |&&parent: &&Member| self.node(parent).state() == State::Held && self.rank(parent) < node.rank();
        let safe = node.is(SEEDED).then_some(&GROUND).or_else(|| parents.iter().inspect(|_| *fuel -= 1).find(is_safe));
        if let Some(&parent) = safe {
            return self.attach(parent, orphan);
        }
        self.node_mut(orphan).set_state(State::Suspended);
        self.suspended.push(orphan);
        for &parent in parents {
            self.offer(parent, orphan);
            if self.node(parent).state() == State::Held {
                self.blocked.push((parent, orphan));
            }
        }
        children.of(orphan, |child| self.disown(orphan, child));
        if self.suspended.len() > 1 && self.suspended.len().is_power_of_two() {
            self.unblock(spill);
        }
    }

    /// When a stretch of a list moves forward, either it must rank lower or all that it has passed must rank
    /// higher. Trying the first for as many steps as the second has taken costs only the cheaper of the two.
    fn unblock(&mut self, spill: &Spill) {
        let (horizon, steps) = (self.horizon(), (2 * self.suspended.len()).div_ceil(self.blocked.len().max(1)));
        for index in 0..self.blocked.len() {
            let (parent, child) = self.blocked[index];
            if horizon != UNBOUNDED && self.is_open(spill, parent, child) && self.lower(parent, horizon, steps) {
                self.offer(parent, child);
            }
        }
    }

    /// Spreads a member and its nearest ancestors out below the horizon, unless more than `steps` of them are
    /// not safe yet. It takes in ancestors until they are sparse, as Dietz and Sleator do, so that insertions in
    /// one place cost a logarithm each in the long run. Ranks only fall, so other children are not disturbed.
    fn lower(&mut self, mut member: Member, horizon: i64, steps: usize) -> bool {
        self.path.clear();
        let step = loop {
            if member == GROUND {
                break GAP;
            }
            let (node, shares) = (*self.node(member), self.path.len() as i64 + 2);
            if node.state() != State::Held || node.rank() >= horizon && self.path.len() >= steps {
                return false;
            }
            if node.rank() < horizon && horizon - node.rank() > 16 * shares * shares {
                break GAP.min((horizon - node.rank()) / shares);
            }
            self.path.push(member);
            self.climbed += 1;
            member = node.witness;
        };
        for index in 0..self.path.len() {
            let node = self.node_mut(self.path[index]);
            node.set_rank(node.rank().min(horizon - step * (index as i64 + 2)));
        }
        true
    }

    /// Gives back what one large update has needed.
    pub fn trim(&mut self) {
        self.orphans.shrink_to_fit();
        self.offers.shrink_to_fit();
        self.blocked.shrink_to_fit();
        let lists = [&mut self.suspended, &mut self.path, &mut self.admitted, &mut self.dropped];
        lists.into_iter().chain(&mut self.changed).for_each(Vec::shrink_to_fit);
    }

    pub fn heap_size(&self) -> usize {
        let queues = 16 * (self.orphans.capacity() + self.offers.capacity())
            + heap_size(&self.suspended)
            + 9 * self.more_seeds.capacity();
        self.nodes.iter().map(Slots::heap_size).sum::<usize>() + queues
    }
}
