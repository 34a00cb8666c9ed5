//! What all containers share: a length at each end. The module `std:rust/length` describes them.

use std::ops::Range;

use zerocopy::byteorder::{LE, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, KnownLayout};

use super::update::{Pen, SMALL};
use super::{Description, Place};

/// There is no room in a container. It gives back what was to be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the container is full")]
pub struct Full<T = ()>(pub T);

#[derive(Clone, Copy, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Head {
    pub stamp: U32<LE>,
    len: U32<LE>,
}

pub type Check = [u8; 8];

impl Head {
    #[inline]
    pub fn len(self, capacity: usize) -> usize {
        capacity.min(self.len.get() as usize)
    }

    #[inline]
    pub fn set_len(&mut self, pen: Pen, check: &mut Check, len: usize) {
        pen.edit(&mut self.len).set(len as u32);
        *pen.edit(check) = (len as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes();
    }
}

/// The size of a container whose entries and index take so many bytes, if it has no padding.
pub const fn unpadded(capacity: usize, contents: usize) -> usize {
    assert!(capacity > 0 && capacity < u32::MAX as usize, "a container has room for 1 to 2^32 - 2 entries");
    size_of::<Head>() + contents + size_of::<Check>()
}

/// An empty container as a value. A large one could be moved over another, whose old bytes nothing has kept.
pub fn empty<C: FromZeros>() -> C {
    const {
        assert!(
            size_of::<C>() <= SMALL,
            "a container of more than 4,096 bytes exists only in a store: use `clear`, `drain` or `extend` there"
        );
    }
    C::new_zeroed()
}

pub fn list_if_large<C>(start: usize, found: &mut Vec<Range<usize>>) {
    found.extend((size_of::<C>() > SMALL).then_some(start..start + size_of::<C>()));
}

#[track_caller]
pub fn overflow(capacity: usize) -> ! {
    panic!("the container is full: its capacity is {capacity}")
}

/// Declares a container. `fields` lie between its lengths, and start with entries of type `T`.
pub fn declare<T>(spec: &mut Description, name: &str, capacity: usize, fields: &str, views: &str) -> String {
    let raw = format!("raw: bytes[{}][{capacity}] @ {}", size_of::<T>(), size_of::<Head>());
    spec.declare("struct", name, &format!("stamp: u32le, len: u32le, {fields}, check: u64le, {raw}{views}"))
}

/// Gives the prefix of the names for this place.
pub fn constrain(spec: &mut Description, place: &Place, container: &str, capacity: usize) -> String {
    let prefix = spec.view(place);
    spec.import("length", &prefix, &format!(", {container}, {capacity}"), "");
    prefix
}
