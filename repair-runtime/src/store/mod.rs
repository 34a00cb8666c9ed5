//! Typed state for safe Rust.

mod pointer;
mod recovery;
mod transaction;

use std::io::Write;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub use self::pointer::Ptr;
pub use self::recovery::{Failure, SetAside, panic_message};
pub use self::transaction::Transaction;
use crate::mismatch::differ;
use crate::monitors::Source;
use crate::{
    Arena, Error, Layout, Loss, Moment, Policies, Scope, Setup, Shape, Sharing, Standing, State, Statistics, Verdict,
};

/// An arena is aligned to a page.
const MOST_PADDING: usize = 4096;

/// A type that can be read from damaged memory: every bit pattern is a value of it.
pub trait Stored: Layout + FromBytes + KnownLayout + Immutable {}

impl<T: Layout + FromBytes + KnownLayout + Immutable + ?Sized> Stored for T {}

/// A type that can be written too: it has no padding.
pub trait Plain: FromBytes + IntoBytes + KnownLayout + Immutable {}

impl<T: FromBytes + IntoBytes + KnownLayout + Immutable + ?Sized> Plain for T {}

/// A `T` under a spec. It can be read at any time, and written in a [`Transaction`]. Threads share it
/// under an `RwLock`.
pub struct Store<T: ?Sized> {
    state: State,
    opening: Verdict,
    latest: Option<Verdict>,
    root: PhantomData<fn() -> Box<T>>,
}

impl<T: Stored + ?Sized> Store<T> {
    /// New state in memory. `fill` starts from zeros, and is a transaction like any other.
    pub fn new(setup: Setup, fill: impl FnOnce(&mut Transaction<T>) -> Result<(), Error>) -> Result<Self, Error> {
        let setup = Self::typed(setup)?;
        let arena = Arena::zeroed(setup.root.as_ref().map_or(0, Shape::size))?;
        let opening = Verdict::empty(Moment::Commit, Scope::Skipped);
        let mut store = Self { state: State::new(setup, arena)?, opening, latest: None, root: PhantomData };
        store.opening = State::prepare(&mut store, Self::state, |store| {
            let mut transaction = store.begin()?;
            fill(&mut transaction)?;
            transaction.commit()
        })?;
        Ok(store)
    }

    /// Reads bytes in, under the policy for that.
    pub fn from_bytes(setup: Setup, bytes: &[u8]) -> Result<Self, Error> {
        let mut state = State::new(Self::typed(setup)?, Arena::copy_of(bytes)?)?;
        let opening = state.read_in()?;
        Ok(Self { state, opening, latest: None, root: PhantomData })
    }

    /// Reads a file or a shared segment in, under the policy for that. Commits and repairs then write to it.
    pub fn open(setup: Setup, path: impl AsRef<Path>, sharing: Sharing) -> Result<Self, Error> {
        let (state, opening) = State::open(Self::typed(setup)?, path.as_ref(), sharing)?;
        Ok(Self { state, opening, latest: None, root: PhantomData })
    }

    /// Like [`Store::open`]. If there is no such file, it is first made as by [`Store::new`], whole or not at all.
    pub fn open_or_create(
        setup: Setup,
        path: impl AsRef<Path>,
        sharing: Sharing,
        fill: impl FnOnce(&mut Transaction<T>) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if !path.as_ref().try_exists()? {
            Self::new(setup.bare(), fill)?.state.create(path.as_ref())?;
        }
        Self::open(setup, path, sharing)
    }

    fn typed(setup: Setup) -> Result<Setup, Error> {
        let is_named = |record: &String| setup.structs.iter().any(|it| it.name == *record);
        if let Some(heap) = setup.spec.heaps.iter().find(|heap| !is_named(&heap.record)) {
            return differ(&heap.record, "it has a heap, and `Setup::record` has not named its type");
        }
        // Padding may follow a slice at the end. Once the least size is right, every arena can be read as a `T`.
        let mut root = T::shape();
        let room = Arena::zeroed(root.size() + MOST_PADDING)?;
        match (
            (root.size()..room.bytes().len()).find(|&len| T::ref_from_prefix(&room.bytes()[..len]).is_ok()),
            &mut root,
        ) {
            (Some(least), Shape::Struct(it)) => it.size = least,
            (Some(least), other) if least == other.size() => {}
            _ => return differ("the root", "its type is larger than its layout says, or needs too wide an alignment"),
        }
        Ok(Setup { root: Some(root), ..setup })
    }

    /// What was found, and done, when the store was made or read in.
    pub fn opening(&self) -> &Verdict {
        &self.opening
    }

    /// Opens a transaction, after a full check if one is due or the policy asks for one.
    #[track_caller]
    pub fn begin(&mut self) -> Result<Transaction<'_, T>, Error> {
        Transaction::begin(self, &Source::caller())
    }

    /// Runs `work` in a transaction, and commits it unless that fails. [`transaction`](macro@crate::transaction) calls this.
    #[track_caller]
    pub fn transact<R, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&mut Transaction<T>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.latest = None;
        let mut transaction = self.begin()?;
        let answer = work(&mut transaction)?;
        self.latest = Some(transaction.commit()?);
        Ok(answer)
    }

    /// The verdict on the latest [`Store::transact`], if that has been committed.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.latest.as_ref()
    }

    /// The verdict on each `always` of the spec.
    pub fn properties(&mut self) -> &[Standing] {
        self.state.properties()
    }

    /// Switches all monitors off, and gives their summaries.
    pub fn finish_monitors(&mut self) -> Result<Vec<String>, Error> {
        self.state.finish_monitors()
    }

    /// All the bytes.
    pub fn arena(&self) -> &[u8] {
        self.state.arena()
    }

    /// The same memory, by address.
    pub fn state(&mut self) -> &mut State {
        &mut self.state
    }

    /// What a pointer leads to, if that is a live allocation of its type.
    pub fn get<N: Stored + ?Sized>(&self, pointer: Ptr<N>) -> Result<&N, Error> {
        self.state.get(pointer)
    }

    /// Checks everything, and changes nothing.
    pub fn check(&mut self) -> Result<Verdict, Error> {
        self.state.check()
    }

    /// Makes the scheduled full check, if one is due. [`Store::begin`] does too; this is for idle moments.
    pub fn check_if_due(&mut self) -> Result<Verdict, Error> {
        self.state.check_if_due()
    }

    /// Checks everything, and repairs what is wrong.
    pub fn repair(&mut self, loss: Loss) -> Result<Verdict, Error> {
        self.state.repair(loss)
    }

    /// Writes the bytes out, under the policy for that.
    pub fn write_to(&mut self, out: impl Write) -> Result<Verdict, Error> {
        self.state.write_to(out)
    }

    /// Records a trace from now on. See [`State::record`].
    pub fn record(&mut self, out: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        self.state.record(out)
    }

    /// Ends the trace, and says whether all of it was written.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        self.state.stop_recording()
    }

    /// The policies, which may be changed at any time.
    pub fn policies(&mut self) -> &mut Policies {
        self.state.policies()
    }

    /// What checks have cost so far.
    pub fn statistics(&self) -> Statistics {
        self.state.statistics()
    }

    /// A part of the root to write to without tracking, as a stray pointer would. See [`State::untracked`].
    pub fn untracked<F: Plain + ?Sized>(&mut self, part: impl FnOnce(&T) -> &F) -> &mut F {
        let (address, len) = self.state.place(part(self));
        cast(self.state.untracked(address, len))
    }

    /// A record to write to without tracking, as a stray pointer would.
    pub fn untracked_at<N: Stored + Plain + ?Sized>(&mut self, pointer: Ptr<N>) -> Result<&mut N, Error> {
        let (address, len) = self.state.place(self.get(pointer)?);
        Ok(cast(self.state.untracked(address, len)))
    }
}

impl State {
    #[inline]
    fn root<T: Stored + ?Sized>(&self) -> &T {
        let Ok((root, _)) = T::ref_from_prefix(self.arena()) else {
            unreachable!("the arena is never too small for its type")
        };
        root
    }

    fn get<N: Stored + ?Sized>(&self, pointer: Ptr<N>) -> Result<&N, Error> {
        let bytes = self.resolve(pointer.address(), self.kind(N::NAME)?)?;
        N::ref_from_bytes(bytes).map_err(|_| Error::BadPointer(pointer.address()))
    }

    #[inline]
    fn place<F: Plain + ?Sized>(&self, part: &F) -> (u64, usize) {
        let bytes = part.as_bytes();
        (if bytes.is_empty() { 0 } else { self.address_of(bytes.as_ptr()) }, bytes.len())
    }
}

/// Bytes that a reference to an `F` has led to, as an `F` again.
#[inline]
#[track_caller]
fn cast<F: Plain + ?Sized>(bytes: Result<&mut [u8], Error>) -> &mut F {
    let part = bytes.ok().and_then(|bytes| F::mut_from_bytes(bytes).ok());
    part.expect("the closure must give a part of what it is given")
}

impl<T: Stored + ?Sized> Deref for Store<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.state.root()
    }
}
