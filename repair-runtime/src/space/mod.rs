//! A state's memory: an arena at address 0 and, if the spec has a heap, allocations at their real addresses.
//!
//! No pointer is followed on trust. Bytes are touched only after the table has said that they are live.

mod allocator;
mod arena;
mod dirty;
mod shadow;
mod table;

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use repair_store::{Memory, ReadError, Window};
use spec_lang::typed::Heap;

pub use self::allocator::Allocator;
use self::allocator::Global;
pub use self::arena::Arena;
pub use self::shadow::Comparing;
use self::shadow::Shadow;
use self::table::Table;
pub use self::table::{Allocation, Kind};
use crate::Error;

pub struct Space {
    arena: Arena,
    /// Every allocation in it is readable and writable.
    table: Table,
    region: Range<u64>,
    /// The words at [`Heap::ARENA`]. Under a heap the arena never moves.
    origin: [[u8; 8]; 2],
    /// The host's. The mutex only makes it `Sync`, and is never locked.
    allocator: Option<Mutex<Box<dyn Allocator>>>,
    /// Bytes that read differently because of the table, since this was last emptied.
    pub changed: Vec<Range<u64>>,
    /// Only if writes are to be found.
    pub shadow: Option<Box<Shadow>>,
}

fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl Space {
    pub fn new(arena: Arena, heaps: usize, allocator: Option<Box<dyn Allocator>>) -> Self {
        let region = 0..if heaps == 0 { arena.bytes().len() as u64 } else { Heap::END };
        let origin = [arena.bytes().as_ptr().addr(), arena.bytes().len()].map(|word| (word as u64).to_le_bytes());
        let allocator = allocator.map(Mutex::new);
        Self { arena, table: Table::new(heaps), region, origin, allocator, changed: Vec::new(), shadow: None }
    }

    #[inline]
    pub fn arena(&self) -> &[u8] {
        self.arena.bytes()
    }

    pub fn is_lent(&self) -> bool {
        self.arena.is_lent()
    }

    pub fn has_heap(&self) -> bool {
        self.table.has(Kind::BYTES)
    }

    pub fn resize(&mut self, len: usize) -> Result<(), Error> {
        if self.has_heap() {
            return Err(Error::Unsupported("the arena of a state with a heap cannot be resized"));
        }
        self.arena.resize(len)?;
        self.region.end = len as u64;
        self.shadow_arena();
        Ok(())
    }

    pub fn allocation(&self, address: u64) -> Option<&Allocation> {
        self.table.at(address)
    }

    /// The address and the size of each.
    pub fn allocations(&self) -> impl Iterator<Item = (u64, usize)> {
        self.table.all().map(|it| (it.start, it.size()))
    }

    /// How many bytes the arena or the allocation around an address has from there on.
    #[inline]
    pub fn room(&self, address: u64) -> usize {
        match (self.arena().len() as u64).checked_sub(address) {
            Some(room @ 1..) => room as usize,
            _ => self.table.around(address).map_or(0, |it| (it.end() - address) as usize),
        }
    }

    /// Where some bytes are in the arena; nowhere if they are in an allocation.
    #[inline]
    fn locate(&self, address: u64, len: usize) -> Result<Option<Range<usize>>, Error> {
        match (address as usize).checked_add(len) {
            Some(end) if end <= self.arena().len() => Ok(Some(address as usize..end)),
            _ if self.room(address) >= len.max(1) => Ok(None),
            _ => Err(Error::Outside { address, len }),
        }
    }

    #[inline]
    pub fn bytes(&self, address: u64, len: usize) -> Result<&[u8], Error> {
        Ok(match self.locate(address, len)? {
            Some(range) => &self.arena()[range],
            #[allow(unsafe_code)]
            // SAFETY: they lie in an allocation of the table, which cannot change while `self` is borrowed.
            None => unsafe { std::slice::from_raw_parts(pointer(address), len) },
        })
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> Result<&mut [u8], Error> {
        Ok(match self.locate(address, len)? {
            Some(range) => &mut self.arena.bytes_mut()[range],
            #[allow(unsafe_code)]
            // SAFETY: as in `bytes`, and every other reference to them borrows from `self`.
            None => unsafe { std::slice::from_raw_parts_mut(pointer(address), len) },
        })
    }

    /// # Safety
    ///
    /// The bytes must be initialised, readable and writable until they are removed.
    #[allow(unsafe_code)]
    pub unsafe fn insert(&mut self, new: Allocation) -> Result<(), Error> {
        if !self.table.has(new.kind()) {
            return Err(Error::Unsupported("the spec has no such heap"));
        } else if new.start < self.arena().len() as u64 {
            return Err(Error::BadAllocation { address: new.start, len: new.size() });
        }
        self.table.insert(new, &mut |range| self.changed.push(range)).map(|()| self.shadow_added(new))
    }

    pub fn remove(&mut self, address: u64) -> Option<Allocation> {
        self.table.remove(address, &mut |range| self.changed.push(range)).inspect(|&old| self.shadow_removed(old))
    }

    /// Adds an allocation of zeros.
    #[allow(unsafe_code)]
    pub fn allocate(&mut self, kind: Kind, record: &str, size: usize) -> Result<u64, Error> {
        Allocation::new(1, size, kind, true)?;
        let start = self.with_allocator(|it| it.allocate(record, size)).ok_or(Error::OutOfMemory)?;
        let address = start.as_ptr().expose_provenance() as u64;
        // SAFETY: the allocator has promised that they are writable and ours. If they do not go into the table,
        // nothing else knows of them.
        unsafe {
            start.write_bytes(0, size);
            let inserted = Allocation::new(address, size, kind, true).and_then(|new| self.insert(new));
            inserted.inspect_err(|_| self.with_allocator(|it| it.free(start, size)))?;
        }
        Ok(address)
    }

    /// Removes an allocation, and frees it if it came from the allocator.
    pub fn discard(&mut self, address: u64) {
        if let Some(old) = self.remove(address) {
            #[allow(unsafe_code)]
            // SAFETY: it has just been removed.
            unsafe {
                self.release(old);
            }
        }
    }

    /// Frees an allocation if it came from the allocator.
    ///
    /// # Safety
    ///
    /// It must have been removed from this space, and may be released only once.
    #[allow(unsafe_code)]
    pub unsafe fn release(&mut self, old: Allocation) {
        if let Some(start) = NonNull::new(pointer(old.start)).filter(|_| old.is_owned) {
            // SAFETY: it came from this allocator, and the table no longer leads to it.
            self.with_allocator(|it| unsafe { it.free(start, old.size()) });
        }
    }

    /// Makes the spares that are `wanted` live, and frees the others. Gives the addresses of those that it kept.
    pub fn settle_spares(&mut self, wanted: impl Fn(u64) -> bool) -> Vec<u64> {
        let (kept, others): (Vec<_>, Vec<_>) = self.table.take_spares().into_iter().partition(|&it| wanted(it));
        others.into_iter().for_each(|address| self.discard(address));
        for &address in &kept {
            let Some(old) = self.remove(address) else { continue };
            let live = Allocation::new(address, old.size(), old.kind().live(), true);
            let inserted = live.and_then(|live| self.table.insert(live, &mut |range| self.changed.push(range)));
            inserted.expect("it has just made room for itself");
            self.shadow_added(old);
        }
        kept
    }

    fn with_allocator<T>(&mut self, work: impl FnOnce(&mut dyn Allocator) -> T) -> T {
        match &mut self.allocator {
            Some(hosts) => work(&mut **hosts.get_mut().unwrap_or_else(PoisonError::into_inner)),
            None => work(&mut Global),
        }
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if self.allocator.is_some() {
            return;
        }
        let table = std::mem::replace(&mut self.table, Table::new(0));
        for &allocation in table.all() {
            #[allow(unsafe_code)]
            // SAFETY: the space has an empty table now, and the old one gives each allocation once.
            unsafe {
                self.release(allocation);
            }
        }
    }
}

impl Memory for Space {
    fn regions(&self) -> &[Range<u64>] {
        std::slice::from_ref(&self.region)
    }

    #[inline]
    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        Ok(if address < self.arena().len() as u64 {
            Some(Window::borrowed(0, self.arena()))
        } else if address >= self.region.end {
            None
        } else if (Heap::ARENA..Heap::ARENA + size_of_val(&self.origin) as u64).contains(&address) {
            Some(Window::borrowed(Heap::ARENA, self.origin.as_flattened()))
        } else if address >= Heap::ADDRESS_END {
            Some(self.table.window(address))
        } else if let Some(it) = self.table.around(address) {
            #[allow(unsafe_code)]
            // SAFETY: as in `bytes`.
            Some(Window::borrowed(it.start, unsafe { std::slice::from_raw_parts(pointer(it.start), it.size()) }))
        } else {
            Some(self.table.gap(address))
        })
    }

    fn held(&self) -> u64 {
        self.arena().len() as u64 + self.table.held
    }
}
