//! Typed, tracked writes.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Plain, Ptr, Store, Stored, cast};
use crate::mismatch::differ;
use crate::monitors::Source;
use crate::{Error, Moment, Scope, State, Verdict};

/// The only way to write to a [`Store`]. It reads like the store, and is rolled back unless it is committed.
#[must_use = "a transaction is rolled back unless it is committed"]
pub struct Transaction<'s, T: Stored + ?Sized> {
    state: &'s mut State,
    opening: Verdict,
    root: PhantomData<fn() -> Box<T>>,
}

impl<'s, T: Stored + ?Sized> Transaction<'s, T> {
    pub(super) fn begin(store: &'s mut Store<T>, source: &Source) -> Result<Self, Error> {
        // One that was leaked is still open.
        if store.state.in_transaction() {
            store.state.rollback()?;
        }
        Ok(Self { opening: store.state.begin_at(source)?, state: &mut store.state, root: PhantomData })
    }

    /// For a rebuild, whose transaction is open already, and cannot be ended.
    pub(crate) fn within(state: &'s mut State) -> Self {
        Self { state, opening: Verdict::empty(Moment::Recovery, Scope::Skipped), root: PhantomData }
    }

    /// What was found, and done, before it began.
    pub fn opening(&self) -> &Verdict {
        &self.opening
    }

    /// A part of the root to write to, as in `edit(|root| &root.items[3])`. A commit costs what was edited.
    ///
    /// # Panics
    ///
    /// If the closure gives something that is not part of the state.
    #[inline]
    #[track_caller]
    pub fn edit<F: Plain + ?Sized>(&mut self, part: impl FnOnce(&T) -> &F) -> &mut F {
        let (address, len) = self.state.place(part(self));
        cast(self.state.write(address, len))
    }

    /// Writes one part of the root. See [`Transaction::edit`].
    #[inline]
    #[track_caller]
    pub fn set<F: Plain>(&mut self, part: impl FnOnce(&T) -> &F, value: F) {
        *self.edit(part) = value;
    }

    /// Tells the monitors that a part of the root is passed to an operation.
    #[inline]
    pub fn pass<F: Plain + ?Sized>(&mut self, operation: &str, part: impl FnOnce(&T) -> &F) {
        let (address, _) = self.state.place(part(self));
        self.state.pass(operation, address);
    }

    /// What a pointer leads to, if that is a live allocation of its type.
    pub fn get<N: Stored + ?Sized>(&self, pointer: Ptr<N>) -> Result<&N, Error> {
        self.state.get(pointer)
    }

    /// Like [`Transaction::get`], to write to.
    #[track_caller]
    pub fn get_mut<N: Stored + Plain + ?Sized>(&mut self, pointer: Ptr<N>) -> Result<&mut N, Error> {
        let (address, len) = self.state.place(self.get(pointer)?);
        Ok(cast(self.state.write(address, len)))
    }

    /// Puts a copy of a heap's record, or of some bytes, into a new allocation.
    pub fn allocate<N: Stored + Plain + ?Sized>(&mut self, value: &N) -> Result<Ptr<N>, Error> {
        let (state, bytes) = (&mut *self.state, value.as_bytes());
        let address = state.allocate(bytes.len(), state.kind(N::NAME)?)?;
        state.untracked(address, bytes.len())?.copy_from_slice(bytes);
        if !address.is_multiple_of(align_of_val(value) as u64) {
            state.free(address)?;
            return differ(N::NAME, "its type needs a wider alignment than the allocator gives");
        }
        Ok(Ptr::at(address))
    }

    /// Frees an allocation at the commit. From now on, pointers to it dangle.
    pub fn free<N: Stored + ?Sized>(&mut self, pointer: Ptr<N>) -> Result<(), Error> {
        self.get(pointer)?;
        self.state.free(pointer.address())
    }

    /// Makes a root that ends in a slice so many bytes long in all. New bytes are zeros.
    pub fn resize(&mut self, len: usize) -> Result<(), Error> {
        self.state.resize(len)
    }

    /// Puts a flush into a trace. A file needs none, since it gets all of a commit or nothing.
    pub fn barrier(&mut self) {
        // It is open for as long as this lives.
        let _ = self.state.barrier();
    }

    /// The same memory, by address.
    pub fn state(&self) -> &State {
        self.state
    }

    pub(crate) fn state_mut(&mut self) -> &mut State {
        self.state
    }

    /// Checks what was touched, and follows the policy. If this fails, the transaction has been rolled back.
    pub fn commit(self) -> Result<Verdict, Error> {
        self.state.commit()
    }

    /// Takes everything back, as dropping it does.
    pub fn rollback(self) {}
}

impl<T: Stored + ?Sized> Deref for Transaction<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.state.root()
    }
}

impl<T: Stored + ?Sized> Drop for Transaction<'_, T> {
    fn drop(&mut self) {
        // After a commit there is nothing to take back.
        let _ = self.state.rollback();
    }
}
