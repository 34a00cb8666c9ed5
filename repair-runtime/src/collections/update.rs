//! Tracked writes through a plain `&mut`.
//!
//! An update keeps a copy of the root's small parts, and puts a stamp into each large container. The stamp leads that
//! container's methods to a list of notes on this thread, where they keep the old bytes of what they write. Afterwards
//! all is taken back, and what has changed is written again as the transaction's own.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU16, Ordering};

use super::Element;
use super::element::{bytes_of, value_in};
use crate::{Error, State, Store, Transaction};

/// A container of at most so many bytes is copied whole, and so may be moved and replaced like any value.
pub const SMALL: usize = 4096;
const STAMP: usize = size_of::<u32>();
/// Changes are looked for in pieces of this size.
const WORD: usize = 4;

#[derive(Default)]
struct Notes {
    places: Vec<Range<usize>>,
    /// The bytes of those places, end to end.
    bytes: Vec<u8>,
}

static THREADS: AtomicU16 = AtomicU16::new(0);

thread_local! {
    /// The high half of this thread's stamps. The low half counts in `OPEN`, from 1.
    static THREAD: u32 = u32::from(THREADS.fetch_add(1, Ordering::Relaxed)) << 16;
    /// For each large container of the updates that are under way.
    static OPEN: RefCell<Vec<Notes>> = const { RefCell::new(Vec::new()) };
}

fn index_of(stamp: u32) -> Option<usize> {
    THREAD.with(|&thread| stamp & !0xFFFF == thread).then_some(stamp as usize & 0xFFFF)?.checked_sub(1)
}

impl Notes {
    fn add(&mut self, start: usize, bytes: &[u8]) {
        self.places.push(start..start + bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    /// Gives `memory` its old bytes, and keeps the new ones in their place.
    fn take_back(&mut self, memory: &mut [u8]) {
        let mut rest = self.bytes.as_mut_slice();
        for place in self.places.iter().rev() {
            let kept;
            (rest, kept) = rest.split_at_mut(rest.len() - place.len());
            kept.swap_with_slice(&mut memory[place.clone()]);
        }
    }

    #[track_caller]
    fn write_again(&self, state: &mut State, start: usize) {
        let mut rest = self.bytes.as_slice();
        for place in &self.places {
            let new;
            (new, rest) = rest.split_at(place.len());
            write_changes(state, start + place.start, new);
        }
    }
}

/// A commit costs what was written, and a trace shows it, so bytes that stay are left out.
#[track_caller]
fn write_changes(state: &mut State, mut at: usize, mut new: &[u8]) {
    while state.arena()[at..][..new.len()] != *new {
        let mut words =
            state.arena()[at..][..new.len()].chunks(WORD).zip(new.chunks(WORD)).map(|(old, new)| old == new);
        let start = WORD * words.by_ref().take_while(|&is_same| is_same).count();
        let end = new.len().min(start + WORD * (1 + words.take_while(|&is_same| !is_same).count()));
        let bytes = state.write((at + start) as u64, end - start).expect("it lies in the arena of an open transaction");
        bytes.copy_from_slice(&new[start..end]);
        (at, new) = (at + end, &new[end..]);
    }
}

/// What a container writes to itself with.
#[derive(Clone, Copy)]
pub struct Pen {
    /// 0 if someone else has kept the container's old bytes.
    stamp: u32,
    start: usize,
}

impl Pen {
    /// The container starts with its stamp.
    #[inline]
    pub fn of<C>(container: &C, stamp: u32) -> Self {
        Self { stamp: if size_of::<C>() > SMALL { stamp } else { 0 }, start: std::ptr::from_ref(container).addr() }
    }

    #[inline]
    pub fn edit<T: Element>(self, part: &mut T) -> &mut T {
        &mut self.edit_all(std::slice::from_mut(part))[0]
    }

    #[inline]
    pub fn edit_all<T: Element>(self, parts: &mut [T]) -> &mut [T] {
        if self.stamp != 0 && size_of_val(parts) > 0 {
            self.note(bytes_of(parts));
        }
        parts
    }

    fn note(self, bytes: &[u8]) {
        OPEN.with_borrow_mut(|open| {
            let notes = index_of(self.stamp).and_then(|index| open.get_mut(index));
            let notes =
                notes.expect("the container is damaged, or is changed on another thread than that of its update");
            notes.add(bytes.as_ptr().addr() - self.start, bytes);
        });
    }
}

/// The large containers of a root, while they bear their stamps.
struct Stamped {
    places: Vec<Range<usize>>,
    /// Where their notes start in `OPEN`.
    first: usize,
    /// All that lies between them, and the bytes under the stamps.
    rest: Notes,
}

impl Stamped {
    fn new<T: Element>(arena: &mut [u8]) -> Self {
        let (mut places, mut rest, mut done) = (Vec::new(), Notes::default(), 0);
        T::list_large(0, &mut places);
        let first = OPEN.with_borrow(Vec::len);
        assert!(first + places.len() <= 0xFFFF, "a state may have 65,535 large containers");
        OPEN.with_borrow_mut(|open| open.resize_with(first + places.len(), Notes::default));
        for (place, number) in places.iter().zip(first as u32 + 1..) {
            rest.add(done, &arena[done..place.start + STAMP]);
            arena[place.start..][..STAMP].copy_from_slice(&THREAD.with(|thread| thread | number).to_le_bytes());
            done = place.end;
        }
        rest.add(done, &arena[done..size_of::<T>()]);
        Self { places, first, rest }
    }

    /// Makes the changes tracked writes. Returns whether every container was still there.
    #[track_caller]
    fn finish(mut self, state: &mut State) -> bool {
        let (mut notes, arena) = (OPEN.with_borrow_mut(|open| open.split_off(self.first)), state.arena_mut());
        // `mem::swap` may have given a container the place of another.
        let origins = Vec::from_iter(self.places.iter().map(|place| {
            let stamp = arena[place.start..].first_chunk_mut().map(|stamp| u32::from_le_bytes(std::mem::take(stamp)));
            let origin = index_of(stamp?)?.checked_sub(self.first)?;
            self.places.get(origin).filter(|it| it.len() == place.len()).map(|_| origin)
        }));
        let moved = || self.places.iter().zip(&origins).enumerate().filter(|(index, it)| *it.1 != Some(*index));
        let swapped =
            Vec::from_iter(moved().map(|(_, (place, origin))| (place, origin, arena[place.clone()].to_vec())));
        for (_, origin, bytes) in &swapped {
            origin.iter().for_each(|&origin| arena[self.places[origin].clone()].copy_from_slice(bytes));
        }
        for (index, place) in self.places.iter().enumerate().filter(|(index, _)| origins.contains(&Some(*index))) {
            notes[index].take_back(&mut arena[place.clone()]);
        }
        self.rest.take_back(arena);
        self.rest.write_again(state, 0);
        for (index, place) in self.places.iter().enumerate().filter(|(index, _)| origins[*index] == Some(*index)) {
            notes[index].write_again(state, place.start);
        }
        for (place, _, bytes) in &swapped {
            write_changes(state, place.start, bytes);
        }
        origins.iter().all(Option::is_some)
    }
}

impl<T: Element> Transaction<'_, T> {
    /// Gives `work` the whole root to change. A commit costs what has changed, as after [`Transaction::edit`].
    ///
    /// # Panics
    ///
    /// If a container of more than 4,096 bytes is changed on another thread, or is written over with one that was made
    /// from raw bytes. No rollback brings that one back.
    #[track_caller]
    pub fn update<R>(&mut self, work: impl FnOnce(&mut T) -> R) -> R {
        let state = self.state_mut();
        let stamped = Stamped::new::<T>(state.arena_mut());
        let answer = panic::catch_unwind(AssertUnwindSafe(|| work(value_in(state.arena_mut()))));
        let is_tracked = stamped.finish(state);
        let answer = answer.unwrap_or_else(|payload| panic::resume_unwind(payload));
        assert!(is_tracked, "a large container was written over; `clear` it and `extend` it instead");
        answer
    }
}

impl<T: Element> Store<T> {
    /// Runs [`Transaction::update`] as a transaction of its own. If `work` panics or the commit fails, nothing changes.
    #[track_caller]
    pub fn update<R>(&mut self, work: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
        let mut transaction = self.begin()?;
        let answer = transaction.update(work);
        transaction.commit().map(|_| answer)
    }
}
