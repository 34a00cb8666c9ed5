//! Allocations: those that the caller registers, and those that the state makes.

use std::ptr::NonNull;

use super::State;
use crate::space::Allocation;
use crate::{Error, Kind};

impl State {
    /// The kind of the spec's struct of this name, which must have a heap. The empty name gives [`Kind::BYTES`].
    pub fn kind(&self, record: &str) -> Result<Kind, Error> {
        match self.setup.spec.heaps.iter().position(|heap| heap.record == record) {
            Some(heap) => Ok(Kind::of_heap(heap)),
            None if record.is_empty() => Ok(Kind::BYTES),
            None => Err(Error::NoHeap(record.into())),
        }
    }

    /// The bytes of the live allocation of this kind that starts at an address.
    pub fn resolve(&self, address: u64, kind: Kind) -> Result<&[u8], Error> {
        let allocation = self.space.allocation(address).filter(|it| it.kind() == kind);
        self.space.bytes(address, allocation.ok_or(Error::BadPointer(address))?.size())
    }

    /// Makes memory of the caller part of the state. A rollback unregisters it, and leaves it to the caller to
    /// free. Its contents need no tracking until the transaction ends.
    ///
    /// # Safety
    ///
    /// What [`Arena::lent`](crate::Arena::lent) asks must hold of the `len` bytes at `start`, until they are
    /// unregistered and any transaction that did so has been committed, or the state is dropped.
    #[allow(unsafe_code)]
    pub unsafe fn register(&mut self, start: NonNull<u8>, len: usize, kind: Kind) -> Result<(), Error> {
        let address = start.as_ptr().expose_provenance() as u64;
        let arena = self.arena().as_ptr_range();
        if start.addr().get() < arena.end.addr() && arena.start.addr() < start.addr().get().saturating_add(len) {
            return Err(Error::BadAllocation { address, len });
        }
        self.fits(address, len, kind)?;
        // SAFETY: the caller's promise.
        unsafe { self.space.insert(Allocation::new(address, len, kind, false)?)? };
        self.added(address);
        Ok(())
    }

    /// Takes an allocation out of the state, and leaves it to the caller, who may free it once there is no open
    /// transaction. A rollback registers it again.
    pub fn unregister(&mut self, address: u64) -> Result<(), Error> {
        self.remove(address, false)
    }

    /// Allocates zeros, and gives their address. A rollback frees them.
    pub fn allocate(&mut self, len: usize, kind: Kind) -> Result<u64, Error> {
        self.fits(0, len, kind)?;
        let heap = kind.heap().and_then(|heap| self.setup.spec.heaps.get(heap));
        let address = self.space.allocate(kind, heap.map_or("", |heap| &heap.record), len)?;
        self.added(address);
        Ok(address)
    }

    /// Takes an allocation out of the state. If the state or a repair made it, it is freed at the commit.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        self.remove(address, true)
    }

    fn fits(&self, address: u64, len: usize, kind: Kind) -> Result<(), Error> {
        match kind.heap().and_then(|heap| *self.record_sizes.get(heap)?) {
            Some(size) if len < size => Err(Error::BadAllocation { address, len }),
            _ => Ok(()),
        }
    }

    fn added(&mut self, address: u64) {
        self.log.added(address);
        self.watch.note_table(&mut self.space);
    }

    fn remove(&mut self, address: u64, frees: bool) -> Result<(), Error> {
        self.log_leaving(address)?;
        self.log.remove(&mut self.space, address, frees)?;
        self.watch.note_table(&mut self.space);
        Ok(())
    }
}
