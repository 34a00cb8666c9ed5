//! Multisets of ids that take one word while they hold at most one, as nearly all do.

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::slots::{Id, NONE, heap_size};

const SPILLED: u32 = 1 << 31;
/// More members than this are not searched one by one.
const FEW: usize = 16;

/// Nothing, one member, or a place in the [`Spill`].
#[derive(Clone, Copy, Default)]
pub struct Bag(u32);

/// The members of all bags that have several.
#[derive(Default)]
pub struct Spill {
    lists: Vec<List>,
    unused: Vec<u32>,
}

#[derive(Default)]
struct List {
    members: SmallVec<[Id; 4]>,
    /// Positions in `members`, by the member.
    positions: Option<Box<HashTable<u32>>>,
}

fn hash(member: Id) -> u64 {
    crate::facts::hash([member.into()].into_iter())
}

impl Bag {
    fn list(self) -> Option<usize> {
        self.0.checked_sub(SPILLED).map(|index| index as usize)
    }

    #[inline]
    pub fn members<'a>(&'a self, spill: &'a Spill) -> &'a [Id] {
        match self.list() {
            Some(list) => &spill.lists[list].members,
            None => &std::slice::from_ref(&self.0)[..usize::from(self.0 != NONE)],
        }
    }

    pub fn word(&self) -> &u32 {
        &self.0
    }

    /// Its member, if it has just one.
    pub fn only(self) -> Option<Id> {
        (1..SPILLED).contains(&self.0).then_some(self.0)
    }

    pub fn has(self, spill: &Spill, member: Id) -> bool {
        self.list().map_or(self.0 == member, |list| spill.lists[list].position(member).is_some())
    }

    #[inline]
    pub fn insert(&mut self, spill: &mut Spill, member: Id) {
        match self.list() {
            Some(list) => spill.lists[list].push(member),
            None if self.0 == NONE => self.0 = member,
            None => {
                let list = spill.unused.pop().unwrap_or_else(|| {
                    spill.lists.push(List::default());
                    spill.lists.len() as u32 - 1
                });
                spill.lists[list as usize].members.extend_from_slice(&[self.0, member]);
                self.0 = SPILLED + list;
            }
        }
    }

    /// It must be a member.
    #[inline]
    pub fn remove(&mut self, spill: &mut Spill, member: Id) {
        let Some(index) = self.list() else { return self.0 = NONE };
        let list = &mut spill.lists[index];
        list.remove(member);
        if let [last] = *list.members {
            (*list, self.0) = (List::default(), last);
            spill.unused.push(index as u32);
        }
    }
}

impl List {
    fn position(&self, member: Id) -> Option<usize> {
        match &self.positions {
            Some(table) => table.find(hash(member), |&at| self.members[at as usize] == member).map(|&at| at as usize),
            None => self.members.iter().position(|&it| it == member),
        }
    }

    fn push(&mut self, member: Id) {
        self.members.push(member);
        if self.positions.is_some() || self.members.len() > FEW {
            let (table, hash_at) =
                (self.positions.get_or_insert_default(), |at: &u32| hash(self.members[*at as usize]));
            (table.len() as u32..self.members.len() as u32)
                .for_each(|at| _ = table.insert_unique(hash_at(&at), at, hash_at));
        }
    }

    fn remove(&mut self, member: Id) {
        let Some(at) = self.position(member) else { return };
        let last = self.members.len() - 1;
        if let Some(table) = &mut self.positions {
            table.find_entry(hash(member), |&it| it as usize == at).into_iter().for_each(|entry| _ = entry.remove());
            if let Some(moved) = table.find_mut(hash(self.members[last]), |&it| it as usize == last) {
                *moved = at as u32;
            }
        }
        self.members.swap_remove(at);
    }
}

impl Spill {
    pub fn heap_size(&self) -> usize {
        let own = |list: &List| {
            let members = if list.members.spilled() { list.members.capacity() * size_of::<Id>() } else { 0 };
            members + list.positions.as_ref().map_or(0, |table| table.allocation_size())
        };
        heap_size(&self.lists) + heap_size(&self.unused) + self.lists.iter().map(own).sum::<usize>()
    }
}
