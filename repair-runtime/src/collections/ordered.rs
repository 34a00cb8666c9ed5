//! The index of an ordered map. The module `std:rust/ordered_map` describes it.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::map::{Link, at_most, link_to, slot_of};
use super::update::Pen;
use super::{BTreeMap, Description, Element, Find, Index, Iter, OccupiedEntry, Sortable};

/// No AVL tree of 2^32 nodes is higher.
const HIGHEST: usize = 48;

/// Of each pair, the first is about the left side.
#[derive(Clone, Copy, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Node {
    children: [Link; 2],
    parent: Link,
    height: Link,
    /// The least and the greatest entry of its subtree.
    ends: [Link; 2],
}

/// An AVL tree of at most `N` nodes.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Ordered<const N: usize> {
    top: Link,
    _unused: Link,
    nodes: [Node; N],
}

/// Writes a link, unless it has that value already.
fn set(pen: Pen, link: &mut Link, value: Link) -> bool {
    (*link != value).then(|| *pen.edit(link) = value).is_some()
}

impl<const N: usize> Ordered<N> {
    fn child(&self, slot: usize, side: usize) -> Option<usize> {
        slot_of(self.nodes[slot].children[side])
    }

    fn parent(&self, slot: usize) -> Option<usize> {
        slot_of(self.nodes[slot].parent)
    }

    fn height(&self, slot: usize, side: usize) -> u32 {
        self.child(slot, side).map_or(0, |child| self.nodes[child].height.get())
    }

    /// Where a node hangs: a parent and a side, or at the top.
    fn hook(&self, slot: usize) -> Option<(usize, usize)> {
        self.parent(slot).map(|parent| (parent, usize::from(self.child(parent, 1) == Some(slot))))
    }

    fn hang(&mut self, pen: Pen, hook: Option<(usize, usize)>, child: Option<usize>) {
        set(pen, hook.map_or(&mut self.top, |(parent, side)| &mut self.nodes[parent].children[side]), link_to(child));
        if let Some(child) = child {
            set(pen, &mut self.nodes[child].parent, link_to(hook.map(|(parent, _)| parent)));
        }
    }

    /// Gives one node the parent and the children of another.
    fn succeed(&mut self, pen: Pen, old: usize, new: usize) {
        self.hang(pen, self.hook(old), Some(new));
        (0..2).for_each(|side| self.hang(pen, Some((new, side)), self.child(old, side)));
    }

    /// Works out what a node knows of its subtree. Returns whether that has changed.
    fn measure(&mut self, pen: Pen, slot: usize) -> bool {
        let height = self.height(slot, 0).max(self.height(slot, 1)).wrapping_add(1);
        let ends = [0, 1].map(|side| self.child(slot, side).map_or(link_to(slot), |it| self.nodes[it].ends[side]));
        let node = &mut self.nodes[slot];
        set(pen, &mut node.height, height.into())
            | set(pen, &mut node.ends[0], ends[0])
            | set(pen, &mut node.ends[1], ends[1])
    }

    /// Rotates a child above its parent, and gives it.
    fn lift(&mut self, pen: Pen, slot: usize, side: usize) -> usize {
        let child = self.child(slot, side).expect("the index of a map is damaged");
        self.hang(pen, self.hook(slot), Some(child));
        self.hang(pen, Some((slot, side)), self.child(child, 1 - side));
        self.hang(pen, Some((child, 1 - side)), Some(slot));
        self.measure(pen, slot);
        self.measure(pen, child);
        child
    }

    /// Restores the balance from a node upwards, at least as far as the parent of `through`.
    fn settle(&mut self, pen: Pen, mut next: Option<usize>, mut through: Option<usize>) {
        for () in at_most(HIGHEST) {
            let Some(mut slot) = next else { return };
            let is_forced = through.is_some();
            through.take_if(|it| *it == slot);
            let high = usize::from(self.height(slot, 1) > self.height(slot, 0));
            if let Some(child) =
                self.child(slot, high).filter(|_| self.height(slot, high) - self.height(slot, 1 - high) > 1)
            {
                if self.height(child, 1 - high) > self.height(child, high) {
                    self.lift(pen, child, 1 - high);
                }
                slot = self.lift(pen, slot, high);
            } else if !self.measure(pen, slot) && !is_forced {
                return;
            }
            next = self.parent(slot);
        }
    }

    /// Goes down by what `compare` says of each node, and gives the last node on the way with that answer.
    fn descend(&self, mut compare: impl FnMut(usize) -> Ordering) -> Option<(usize, Ordering)> {
        let (mut slot, mut steps) = (slot_of(self.top)?, at_most(HIGHEST));
        loop {
            let order = compare(slot);
            match self.child(slot, usize::from(order.is_lt())).filter(|_| order.is_ne()).zip(steps.next()) {
                Some((child, ())) => slot = child,
                None => return Some((slot, order)),
            }
        }
    }

    fn neighbour(&self, mut slot: usize, side: usize) -> Option<usize> {
        if let Some(child) = self.child(slot, side) {
            return slot_of(self.nodes[child].ends[1 - side]);
        }
        for () in at_most(HIGHEST) {
            let from;
            (slot, from) = self.hook(slot)?;
            if from != side {
                break;
            }
        }
        Some(slot)
    }

    /// The entry nearest to a bound, among those on one side of it.
    fn nearest<K: Borrow<Q>, Q: Ord + ?Sized>(&self, keys: &[K], bound: Bound<&Q>, side: usize) -> Option<usize> {
        let (Bound::Included(key) | Bound::Excluded(key)) = bound else {
            return slot_of(self.nodes[slot_of(self.top)?].ends[1 - side]);
        };
        match self.descend(|slot| keys[slot].borrow().cmp(key))? {
            (slot, Ordering::Equal) if matches!(bound, Bound::Included(_)) => Some(slot),
            (slot, order) if order == [Ordering::Less, Ordering::Greater][side] => Some(slot),
            (slot, _) => self.neighbour(slot, side),
        }
    }
}

#[allow(unsafe_code)]
// SAFETY: links need no alignment.
unsafe impl<K: Sortable, const N: usize> Index<K> for Ordered<N> {
    const MODULE: &'static str = "ordered_map";

    fn declare(spec: &mut Description) -> String {
        let fields = ["left", "right", "parent", "height", "least", "greatest"].map(|name| (name, "u32le".into()));
        format!("top: u32le, _unused: u32le, nodes: {}[{N}]", spec.record("MapNode", &fields))
    }

    fn key() -> String {
        format!("m.keys[i]{}", K::KEY)
    }

    fn add(&mut self, pen: Pen, keys: &[K], slot: usize) {
        let hook =
            self.descend(|other| keys[other].cmp(&keys[slot])).map(|(it, order)| (it, usize::from(order.is_lt())));
        self.hang(pen, hook, Some(slot));
        (0..2).for_each(|side| self.hang(pen, Some((slot, side)), None));
        self.settle(pen, Some(slot), Some(slot));
    }

    fn remove(&mut self, pen: Pen, _: &[K], slot: usize) {
        // A node with two children gives its place to the next in order, which has no left one.
        let heir = self.child(slot, 0).and(self.child(slot, 1)).and_then(|_| self.neighbour(slot, 1));
        let gone = heir.unwrap_or(slot);
        let lowest = self.parent(gone).map(|parent| if parent == slot { gone } else { parent });
        self.hang(pen, self.hook(gone), self.child(gone, 0).or(self.child(gone, 1)));
        heir.into_iter().for_each(|heir| self.succeed(pen, slot, heir));
        self.settle(pen, lowest, heir);
    }

    fn renumber(&mut self, pen: Pen, _: &[K], from: usize, to: usize) {
        self.succeed(pen, from, to);
        self.settle(pen, Some(to), Some(to));
    }

    fn end(&self, _: usize, is_last: bool) -> Option<usize> {
        slot_of(self.nodes[slot_of(self.top)?].ends[usize::from(is_last)])
    }

    fn beside(&self, _: usize, slot: usize, is_after: bool) -> Option<usize> {
        self.neighbour(slot, usize::from(is_after))
    }
}

impl<K: Borrow<Q>, Q: Ord + ?Sized, const N: usize> Find<K, Q> for Ordered<N> {
    fn find(&self, keys: &[K], wanted: &Q) -> Option<usize> {
        self.descend(|slot| keys[slot].borrow().cmp(wanted)).filter(|it| it.1.is_eq()).map(|it| it.0)
    }
}

impl<K: Sortable, V: Element, const N: usize> BTreeMap<K, V, N> {
    /// The entries whose keys lie in a range.
    pub fn range<Q: Ord + ?Sized>(&self, range: impl RangeBounds<Q>) -> Iter<'_, K, V, Ordered<N>, N>
    where
        K: Borrow<Q>,
    {
        let first = self.index.nearest(&self.keys, range.start_bound(), 1);
        let last = self.index.nearest(&self.keys, range.end_bound(), 0);
        self.between(first.zip(last).filter(|&(first, last)| self.keys[first] <= self.keys[last]))
    }

    /// The entry with the least key.
    pub fn first_key_value(&self) -> Option<(&K, &V)> {
        self.end(false).map(|slot| self.at(slot))
    }

    /// The entry with the greatest key.
    pub fn last_key_value(&self) -> Option<(&K, &V)> {
        self.end(true).map(|slot| self.at(slot))
    }

    /// The entry with the least key, to change or to take.
    pub fn first_entry(&mut self) -> Option<OccupiedEntry<'_, K, V, Ordered<N>, N>> {
        self.end(false).map(|slot| OccupiedEntry { map: self, slot })
    }

    /// The entry with the greatest key, to change or to take.
    pub fn last_entry(&mut self) -> Option<OccupiedEntry<'_, K, V, Ordered<N>, N>> {
        self.end(true).map(|slot| OccupiedEntry { map: self, slot })
    }

    /// Takes the entry with the least key.
    pub fn pop_first(&mut self) -> Option<(K, V)> {
        self.first_entry().map(OccupiedEntry::remove_entry)
    }

    /// Takes the entry with the greatest key.
    pub fn pop_last(&mut self) -> Option<(K, V)> {
        self.last_entry().map(OccupiedEntry::remove_entry)
    }

    fn end(&self, is_last: bool) -> Option<usize> {
        Index::<K>::end(&self.index, self.len(), is_last)
    }
}
