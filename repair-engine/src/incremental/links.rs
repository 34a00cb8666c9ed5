//! What each unit has read and given. A unit that runs again replaces its links, and only the difference has an
//! effect, so nothing has to be evaluated on the old bytes.

use repair_store::Memory;
use spec_lang::typed::{RelationId, WalkEnd, WalkId};

use super::bag::{Bag, Spill};
use super::ranks::{Children, GROUND, Member, member, table_and_id};
use super::slots::{Id, Slots};
use super::store::{JobId, KeysId, Recursion, SiteId, Store};
use super::wording::Binder;
use crate::Error;
use crate::analysis::Tuple;
use crate::facts::hash;
use crate::model::KeyLayout;

/// Byte strings of varying length are watched in pieces of `1 << PIECE_BITS` bytes.
pub const PIECE_BITS: u32 = 6;

/// What the tuples that a site links its units to mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An index that was read through. One above the limit may have wrapped on its way to a key.
    Read { limit: u64 },
    /// A piece of a byte string that was read.
    Piece,
    /// A violation, which is counted in this place of [`Store::flaws`].
    Flaw(usize),
    /// The key of a `unique` constraint, whose repeats are counted likewise.
    Unique(usize),
    /// A tuple of a relation.
    Derive(RelationId),
    /// A tuple of the second relation, which rests on the unit, a tuple of the first in the same recursion.
    Recur(RelationId, RelationId),
    /// The bounds of a range.
    Bounds(RelationId),
    /// A group of a tally, and a term.
    Term(usize),
    /// A group of a tally that has an unreadable row.
    Unreadable(usize),
    /// A key and its first node.
    Start(WalkId),
    /// The unit is the last node of its trail; 1 if that is as it should be.
    End(WalkId),
}

/// A place in a job where units emit tuples.
pub struct Site {
    pub role: Role,
    pub job: JobId,
    pub keys: KeysId,
    /// How many values an emitted row has, after the number of its unit.
    pub width: usize,
    /// For a key with long byte strings, which is known only by its hash.
    pub layout: Option<KeyLayout>,
    /// By unit.
    pub links: Slots<Bag>,
    /// For reads, the same by tuple.
    pub readers: Slots<Bag>,
    /// For a flaw, the units that have it, which need no links. For a key, those that repeat.
    pub flawed: Bag,
    /// For both, how to get from a unit to its rows.
    pub binder: Binder,
    pub count: usize,
}

impl Site {
    pub fn new(role: Role, job: JobId, keys: KeysId, width: usize) -> Self {
        let (links, readers, flawed, binder) = Default::default();
        Self { role, job, keys, width, layout: None, links, readers, flawed, binder, count: 0 }
    }

    pub fn heap_size(&self) -> usize {
        self.links.heap_size() + self.readers.heap_size()
    }
}

/// Lists that are used again and again.
#[derive(Default)]
pub struct Scratch {
    order: Vec<u32>,
    sorted: Vec<i64>,
    wanted: Vec<Tuple>,
    /// The old links, and whether each stays.
    old: Vec<(Id, bool)>,
    key: Vec<i64>,
}

/// Rows in the order of their first values. They come that way, unless several loops have emitted them.
#[inline]
fn by_unit<'a>(rows: &'a [i64], stride: usize, order: &mut Vec<u32>, sorted: &'a mut Vec<i64>) -> &'a [i64] {
    let mut at = stride;
    while at < rows.len() && rows[at - stride] <= rows[at] {
        at += stride;
    }
    if at >= rows.len() {
        return rows;
    }
    order.clear();
    order.extend((0..rows.len() as u32).step_by(stride));
    order.sort_unstable_by_key(|&at| rows[at as usize]);
    sorted.clear();
    sorted.extend(order.iter().flat_map(|&at| &rows[at as usize..][..stride]));
    sorted
}

impl Store {
    /// Replaces the links of some units with `rows`, each of which starts with a place in `units`.
    pub fn relink(
        &mut self,
        id: SiteId,
        (units, rows): (&[Id], &[i64]),
        memory: &dyn Memory,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let site = &self.sites[id];
        let (stride, is_plain) = (1 + site.width, site.role != Role::Piece && site.layout.is_none());
        if let (Role::Derive(relation), false) = (site.role, self.is_rederiving)
            && let Some(doubted) = &mut self.tables[relation].doubted
        {
            // Even a link that stays may now rest on the very tuple that it gives.
            units.iter().for_each(|&unit| doubted.extend(site.links.get(unit).members(&self.spill)));
        }
        let mut sorted = std::mem::take(&mut scratch.sorted);
        let mut rest = by_unit(rows, stride, &mut scratch.order, &mut sorted);
        for (number, &unit) in (0..).zip(units) {
            let mut len = 0;
            while rest.get(len) == Some(&number) {
                len += stride;
            }
            let (own, site) = (&rest[..len], &self.sites[id]);
            rest = &rest[len..];
            if let Role::Flaw(place) = site.role {
                self.set_flaw(id, place, unit, len > 0);
                continue;
            }
            if let Role::Read { limit } = site.role
                && own.chunks_exact(2).any(|row| row[1].unsigned_abs() > limit)
            {
                self.restless.push((site.job, unit));
            }
            let is_single = is_plain && len == stride;
            match *site.links.get(unit).members(&self.spill) {
                [] if len == 0 => {}
                [old] if len == 0 => self.unlink(id, unit, old),
                [] if is_single => self.link(id, unit, &own[1..]),
                [old] if is_single && self.keys[site.keys].is(old, &own[1..]) => {}
                [old] if is_single => {
                    self.unlink(id, unit, old);
                    self.link(id, unit, &own[1..]);
                }
                _ => {
                    scratch.wanted.clear();
                    for row in own.chunks_exact(stride) {
                        self.want(site, &row[1..], memory, (&mut scratch.wanted, &mut scratch.key))?;
                    }
                    self.replace(id, unit, scratch);
                }
            }
        }
        scratch.sorted = sorted;
        Ok(())
    }

    fn set_flaw(&mut self, id: SiteId, place: usize, unit: Id, is_flawed: bool) {
        let site = &mut self.sites[id];
        match (site.flawed.has(&self.spill, unit), is_flawed) {
            (false, true) => {
                site.flawed.insert(&mut self.spill, unit);
                (site.count, self.flaws[place]) = (site.count + 1, self.flaws[place] + 1);
            }
            (true, false) => {
                site.flawed.remove(&mut self.spill, unit);
                (site.count, self.flaws[place]) = (site.count - 1, self.flaws[place] - 1);
            }
            _ => {}
        }
    }

    /// Adds the tuples that an emitted row stands for.
    fn want(
        &self,
        site: &Site,
        row: &[i64],
        memory: &dyn Memory,
        (wanted, key): (&mut Vec<Tuple>, &mut Vec<i64>),
    ) -> Result<(), Error> {
        match (site.role, &site.layout, wanted.first_mut()) {
            (Role::Piece, ..) => {
                let pieces = row[0] >> PIECE_BITS..=(row[0] + row[1] - 1) >> PIECE_BITS;
                wanted.extend(pieces.map(|piece| Tuple::from_slice(&[piece])));
            }
            (Role::Term(tally), _, Some(sum)) => sum[1] = self.tallies[tally].combine(sum[1], row[1]),
            (_, Some(layout), _) => {
                key.clear();
                layout.read(memory, |index| row[index], key)?;
                wanted.push(Tuple::from_slice(&[hash(key.iter().copied()) as i64]));
            }
            _ => wanted.push(Tuple::from_slice(row)),
        }
        Ok(())
    }

    fn replace(&mut self, id: SiteId, unit: Id, Scratch { wanted, old, .. }: &mut Scratch) {
        let site = &self.sites[id];
        // Nothing tells two links from three, and only these tell one from two.
        let most = 1 + usize::from(matches!(site.role, Role::Derive(_) | Role::Unique(_) | Role::Start(_)));
        let mut copies = 1;
        wanted.sort_unstable();
        wanted.dedup_by(|a, b| {
            copies = if a == b { copies + 1 } else { 1 };
            copies > most
        });
        old.clear();
        old.extend(site.links.get(unit).members(&self.spill).iter().map(|&target| (target, false)));
        old.sort_unstable();
        wanted.retain(|tuple| {
            let Some(target) = self.keys[site.keys].find(tuple) else { return true };
            let first = old.partition_point(|link| link.0 < target);
            let same = old[first..].iter_mut().take_while(|link| link.0 == target).find(|link| !link.1);
            same.map(|link| link.1 = true).is_none()
        });
        old.iter().filter(|link| !link.1).for_each(|link| self.unlink(id, unit, link.0));
        wanted.iter().for_each(|tuple| self.link(id, unit, tuple));
    }

    fn link(&mut self, id: SiteId, unit: Id, tuple: &[i64]) {
        let site = &mut self.sites[id];
        let target = self.keys[site.keys].take(tuple);
        site.links.at(unit).insert(&mut self.spill, target);
        site.count += 1;
        self.links += 1;
        self.affect(id, unit, target, 1);
    }

    fn unlink(&mut self, id: SiteId, unit: Id, target: Id) {
        self.affect(id, unit, target, -1);
        let site = &mut self.sites[id];
        site.links.at(unit).remove(&mut self.spill, target);
        site.count -= 1;
        self.links -= 1;
        self.keys[site.keys].release(target);
    }

    /// The effect of one link more or less. The link holds its target meanwhile.
    #[inline(always)]
    fn affect(&mut self, id: SiteId, unit: Id, target: Id, change: i32) {
        let site = &mut self.sites[id];
        let keys = &self.keys[site.keys];
        match site.role {
            Role::Read { .. } | Role::Piece if change > 0 => site.readers.at(target).insert(&mut self.spill, unit),
            Role::Read { .. } | Role::Piece => site.readers.at(target).remove(&mut self.spill, unit),
            Role::Flaw(_) => unreachable!("a flaw has no links"),
            Role::Unique(_) if keys.holders(target) == 1 => {}
            Role::Unique(place) => {
                self.flaws[place] = self.flaws[place].wrapping_add_signed(change as isize);
                match (keys.holders(target), change > 0) {
                    (2, true) => site.flawed.insert(&mut self.spill, target),
                    (2, false) => site.flawed.remove(&mut self.spill, target),
                    _ => {}
                }
            }
            Role::Derive(relation) => self.derive(GROUND, relation, target, change),
            Role::Recur(from, relation) => {
                let table = self.tables[from].recursion.map_or(0, |(_, table)| table);
                self.derive(member(table, unit), relation, target, change);
            }
            Role::Bounds(range) => {
                let bounds = keys.tuple(target);
                self.tables[range].next_range = if change > 0 { bounds[0]..bounds[1] } else { 0..0 };
            }
            Role::Term(tally) => {
                let pair = keys.tuple(target);
                self.add_term(tally, pair[0], Some(pair[1]), change);
            }
            Role::Unreadable(tally) => self.add_term(tally, keys.value(target), None, change),
            Role::Start(walk) => {
                let pair = keys.tuple(target);
                self.add_start(walk, pair[0], pair[1], change);
            }
            Role::End(walk) => {
                let end = if keys.value(target) == 1 { WalkEnd::Stop } else { WalkEnd::Bad };
                self.trails[walk].set_end(unit, (change > 0).then_some(end));
            }
        }
    }

    fn derive(&mut self, parent: Member, relation: RelationId, id: Id, change: i32) {
        let Some((recursion, table)) = self.tables[relation].recursion else {
            return self.tables[relation].count(id, change);
        };
        let (ranks, child) = (&mut self.recursions[recursion].ranks, member(table, id));
        if change > 0 {
            ranks.link(&mut self.spill, parent, child)
        } else {
            ranks.unlink(&mut self.spill, parent, child)
        }
    }

    pub fn derivations<'a>(&'a self, recursion: &'a Recursion) -> Derivations<'a> {
        Derivations { outgoing: &recursion.outgoing, sites: &self.sites, spill: &self.spill }
    }
}

/// The links between the members of a recursion.
pub struct Derivations<'a> {
    pub outgoing: &'a [Vec<(SiteId, usize)>],
    pub sites: &'a [Site],
    pub spill: &'a Spill,
}

impl Children for Derivations<'_> {
    fn of(&self, parent: Member, mut visit: impl FnMut(Member)) {
        let (table, id) = table_and_id(parent);
        for &(site, table) in &self.outgoing[table] {
            self.sites[site].links.get(id).members(self.spill).iter().for_each(|&child| visit(member(table, child)));
        }
    }
}
