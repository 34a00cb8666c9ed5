//! The untyped core on memory that the caller owns, as a C program uses it.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use memmap2::MmapMut;
use repair_runtime::{Allocator, Arena, Error, Grade, Kind, Loss, Policies, State};
use zerocopy::IntoBytes;

use crate::bank::{bank, setup, setup_of};

/// Every one of four owners needs a box of its own.
const BOXES: &str = r#"
    struct Box { size: u64le }
    root owner: ptr(Box)[4] @ 0;
    heap boxes: Box;
    constraint owned: for i in 0..4 => owner[i] != 0
        mend "give it a new box" { let b = take boxes; b.size = 10 + i; owner[i] = address(b); };"#;

/// Hands out so many words at a time, and knows which are out.
struct Words(Arc<Mutex<BTreeSet<usize>>>, usize);

// SAFETY: each word is a box of its own.
unsafe impl Allocator for Words {
    fn allocate(&mut self, record: &str, size: usize) -> Option<NonNull<u8>> {
        assert_eq!((record, size), ("Box", 8));
        let mut out = self.0.lock().unwrap();
        let word = (out.len() < self.1).then(|| NonNull::from(Box::leak(Box::new(u64::MAX))).cast::<u8>())?;
        out.insert(word.addr().get());
        Some(word)
    }

    unsafe fn free(&mut self, start: NonNull<u8>, _: usize) {
        assert!(self.0.lock().unwrap().remove(&start.addr().get()));
        // SAFETY: `allocate` leaked it.
        drop(unsafe { Box::from_raw(start.cast::<u64>().as_ptr()) });
    }
}

fn word(state: &State, address: u64) -> u64 {
    u64::from_le_bytes(state.bytes(address, 8).unwrap().try_into().unwrap())
}

#[test]
fn a_repair_allocates_what_it_needs_and_keeps_no_more() {
    for (most, succeeds) in [(100, true), (4, true), (3, false)] {
        let (out, mut setup) = (Arc::default(), setup_of(BOXES));
        setup.allocator = Some(Box::new(Words(Arc::clone(&out), most)));
        let mut state = State::new(setup, Arena::zeroed(32).unwrap()).unwrap();
        match state.repair(Loss::Refuse) {
            Ok(verdict) => {
                assert!(succeeds && verdict.repair.unwrap().grade() == Grade::Rescue);
                assert_eq!([0, 8, 16, 24].map(|owner| word(&state, word(&state, owner))), [10, 11, 12, 13]);
                assert!(state.check().unwrap().is_clean());
            }
            Err(error) => assert!(!succeeds && matches!(error, Error::NotRepairable(_)) && state.arena() == [0; 32]),
        }
        assert_eq!(out.lock().unwrap().len(), if succeeds { 4 } else { 0 });
    }
}

#[test]
fn registered_memory_follows_the_transaction() {
    let mut memory = [7_u64; 4];
    let (start, mut state) =
        (NonNull::from(&mut memory).cast::<u8>(), State::new(setup_of(BOXES), Arena::zeroed(32).unwrap()).unwrap());
    let (address, kind) = (start.addr().get() as u64, state.kind("Box").unwrap());
    // SAFETY: all of these lie in `memory`, which outlives the state.
    let register = |state: &mut State, offset, len, kind| unsafe { state.register(start.add(offset), len, kind) };
    assert!(matches!(state.kind("Crate"), Err(Error::NoHeap(_))));
    register(&mut state, 8, 8, kind).unwrap();
    for (offset, len, kind) in
        [(8, 8, kind), (1, 8, kind), (15, 8, kind), (0, 32, Kind::BYTES), (16, 7, kind), (0, 0, Kind::BYTES)]
    {
        assert!(matches!(register(&mut state, offset, len, kind), Err(Error::BadAllocation { .. })));
    }
    assert!(matches!(state.write(address + 8, 8), Err(Error::NoTransaction)));

    state.begin().unwrap();
    register(&mut state, 16, 8, kind).unwrap();
    assert!(matches!(state.write(address + 12, 8), Err(Error::Outside { .. })));
    state.write(address + 8, 8).unwrap().fill(1);
    state.unregister(address + 8).unwrap();
    assert!(matches!(state.unregister(address + 8), Err(Error::BadPointer(_))));
    assert!(matches!(state.begin(), Err(Error::InTransaction)));
    state.rollback().unwrap();
    assert!(state.resolve(address + 16, kind).is_err());
    assert_eq!(word(&state, address + 8), 7);
}

#[test]
fn a_repair_of_the_caller_s_mapping_is_journalled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bank");
    let healthy = bank(Policies::default()).as_bytes().to_vec();
    fs::write(&path, &healthy).unwrap();
    // SAFETY: nothing else knows of the file.
    let mut mapping =
        unsafe { MmapMut::map_mut(&File::options().read(true).write(true).open(&path).unwrap()) }.unwrap();
    mapping[8] ^= 1;
    // SAFETY: the mapping outlives the state, and is not used meanwhile.
    let arena = unsafe { Arena::lent(NonNull::from(&mut mapping[..]).cast(), healthy.len()) };
    let mut state = State::new(setup(), arena).unwrap();
    state.maps(&path).unwrap();
    assert!(state.read_in().unwrap().repair.is_some());
    assert!(state.arena() == healthy && folder.path().join("bank.1.undo").exists());

    state.begin().unwrap();
    state.write(8, 8).unwrap().fill(3);
    assert!(matches!(state.resize(9000), Err(Error::Unsupported(_))));
    drop(state);
    assert_eq!(fs::read(&path).unwrap(), healthy);
}
