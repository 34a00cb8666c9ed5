//! Walks. Their nodes are a recursion like any other, and a node belongs to the key that its witness does.
//!
//! That is the whole truth while no node is reached twice and no key starts twice. Otherwise the order of the
//! keys decides, and only a full check has a verdict.

use spec_lang::typed::{RelationId, WalkEnd, WalkFact, WalkId};

use super::bag::Bag;
use super::ranks::{Children, GROUND, member, table_and_id};
use super::slots::{Id, NONE, Slots};
use super::store::{KeysId, Store};
use crate::Error;
use crate::lower::tracked::Space;
use crate::machine::kept::EachRow;

pub struct Trails {
    visited: RelationId,
    pub recursion: usize,
    /// Every node of the domain has a slot here, and nothing else has an id.
    node_keys: KeysId,
    pub keys: KeysId,
    nodes: Slots<Node>,
    trails: Slots<Trail>,
    /// Nodes whose witness, starters or end have changed.
    pub touched: Vec<Id>,
    /// How many more starts there are than keys.
    surplus: usize,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// It is held.
    owner: Id,
    before: Id,
    /// The keys that start here.
    starters: Bag,
    end: Option<WalkEnd>,
    /// The end that the owner knows of.
    counted_end: Option<WalkEnd>,
}

/// Where there are several first or last nodes, these are their exclusive or.
#[derive(Clone, Copy, Default)]
struct Trail {
    starts: u32,
    len: u32,
    first: Id,
    last: Id,
}

impl Trails {
    pub fn new(visited: RelationId, recursion: usize, node_keys: KeysId, keys: KeysId) -> Self {
        let (nodes, trails, touched) = Default::default();
        Self { visited, recursion, node_keys, keys, nodes, trails, touched, surplus: 0 }
    }

    pub fn set_end(&mut self, node: Id, end: Option<WalkEnd>) {
        self.nodes.at(node).end = end;
        self.touched.push(node);
    }

    pub fn heap_size(&self) -> usize {
        self.nodes.heap_size() + self.trails.heap_size()
    }
}

impl Store {
    pub fn is_regular(&self, walk: &Trails) -> bool {
        walk.surplus == 0 && self.recursions[walk.recursion].ranks.derivations == self.tables[walk.visited].len
    }

    /// Adds a start, or takes it away.
    pub fn add_start(&mut self, id: WalkId, key: i64, node: i64, change: i32) {
        let walk = &mut self.trails[id];
        let (owner, node) = (self.keys[walk.keys].take(&[key]), self.keys[walk.node_keys].find(&[node]));
        let (trail, ranks) = (walk.trails.at(owner), &mut self.recursions[walk.recursion].ranks);
        walk.surplus -= trail.starts.saturating_sub(1) as usize;
        trail.starts = trail.starts.wrapping_add_signed(change);
        walk.surplus += trail.starts.saturating_sub(1) as usize;
        if let Some(node) = node {
            trail.first ^= node;
            walk.touched.push(node);
            if change > 0 {
                walk.nodes.at(node).starters.insert(&mut self.spill, owner);
                ranks.link(&mut self.spill, GROUND, member(0, node));
            } else {
                walk.nodes.at(node).starters.remove(&mut self.spill, owner);
                ranks.unlink(&mut self.spill, GROUND, member(0, node));
            }
        }
        if change < 0 {
            (0..2).for_each(|_| self.keys[walk.keys].release(owner));
        }
        self.signal(Space::Trail(id), key..=key);
    }

    /// Works out the owners again, once the recursion has settled.
    pub fn assign_owners(&mut self, id: WalkId, fuel: &mut i64) {
        let walk = &mut self.trails[id];
        let (mut touched, ranks) = (std::mem::take(&mut walk.touched), &mut self.recursions[walk.recursion].ranks);
        touched.extend(ranks.changed.iter_mut().flat_map(|it| it.drain(..)).map(|node| table_and_id(node).1));
        // Parents come first, and pass a new owner all the way down.
        touched.sort_unstable_by_key(|&node| std::cmp::Reverse((ranks.rank(member(0, node)), node)));
        touched.dedup();
        while let Some(node) = touched.pop() {
            *fuel -= 1;
            if self.restate(id, node) {
                self.followers(id, node, |next| touched.push(next));
            }
        }
        self.trails[id].touched = touched;
    }

    fn followers(&self, id: WalkId, node: Id, mut visit: impl FnMut(Id)) {
        let recursion = &self.recursions[self.trails[id].recursion];
        self.derivations(recursion).of(member(0, node), |next| {
            if recursion.ranks.witness(next) == Some(member(0, node)) {
                visit(table_and_id(next).1);
            }
        });
    }

    /// Returns whether the node has another owner.
    fn restate(&mut self, id: WalkId, node: Id) -> bool {
        let walk = &mut self.trails[id];
        let old = *walk.nodes.get(node);
        let (owner, before) = match self.recursions[walk.recursion].ranks.witness(member(0, node)) {
            None => (NONE, NONE),
            Some(GROUND) => (old.starters.members(&self.spill)[0], NONE),
            Some(witness) => (walk.nodes.get(table_and_id(witness).1).owner, table_and_id(witness).1),
        };
        *walk.nodes.at(node) = Node { owner, before, counted_end: old.end, ..old };
        let (keys, value) = (walk.keys, self.keys[walk.node_keys].value(node));
        let (has_moved, has_new_end) = (owner != old.owner, old.end != old.counted_end);
        for (key, end, change) in [(owner, old.end, 1), (old.owner, old.counted_end, -1)] {
            if key == NONE {
                continue;
            }
            let value = self.keys[keys].value(key);
            if has_moved || has_new_end {
                let trail = self.trails[id].trails.at(key);
                trail.len = trail.len.wrapping_add_signed(change);
                trail.last ^= end.map_or(NONE, |_| node);
                if change > 0 {
                    self.keys[keys].hold(key)
                } else {
                    self.keys[keys].release(key)
                }
                self.signal(Space::Trail(id), value..=value);
            }
            if has_moved || before != old.before {
                self.signal(Space::Sequence(id), value..=value);
            }
        }
        if has_moved {
            self.signal(Space::Owner(id), value..=value);
        }
        if before != old.before {
            self.signal(Space::Before(id), value..=value);
        }
        has_moved
    }

    pub fn walk_fact(&self, id: WalkId, fact: WalkFact, of: i64) -> Option<i64> {
        let walk = &self.trails[id];
        let (keys, node_keys) = (&self.keys[walk.keys], &self.keys[walk.node_keys]);
        let node = || node_keys.find(&[of]).map(|node| walk.nodes.get(node));
        let trail = || keys.find(&[of]).map_or_else(Trail::default, |key| *walk.trails.get(key));
        let value = |node: Id| (node != NONE).then(|| node_keys.value(node));
        match fact {
            WalkFact::Len => Some(trail().len.into()),
            WalkFact::End if trail().starts == 0 => Some(WalkEnd::Stop as i64),
            WalkFact::End => Some(walk.nodes.get(trail().last).end.unwrap_or(WalkEnd::Bad) as i64),
            WalkFact::Last => value(trail().last),
            WalkFact::Owner => node().filter(|node| node.owner != NONE).map(|node| keys.value(node.owner)),
            WalkFact::Before => value(node()?.before),
        }
    }

    pub fn list_trail(&self, id: WalkId, key: i64, each: EachRow) -> Result<(), Error> {
        let walk = &self.trails[id];
        let Some(key) = self.keys[walk.keys].find(&[key]) else { return Ok(()) };
        let (mut next, mut position) = (Some(walk.trails.get(key).first), 0);
        while let Some(node) = next.take().filter(|&node| walk.nodes.get(node).owner == key) {
            each(&[position, self.keys[walk.node_keys].value(node)])?;
            self.followers(id, node, |follower| next = Some(follower));
            position += 1;
        }
        Ok(())
    }
}
