//! What a container can hold.

use std::ops::Range;

use zerocopy::byteorder::{LE, U32};

use super::{Description, Place};
use crate::{Layout, Shape, Stored};

/// A type that can lie in a store and can describe itself to a spec. [`stored`](macro@crate::stored) implements it.
///
/// # Safety
///
/// Unless evaluating [`Element::NO_PADDING`] fails, the type has no padding.
#[allow(unsafe_code)]
pub unsafe trait Element: Stored + Sized {
    /// Fails to compile if the type has padding.
    const NO_PADDING: () = ();
    /// The member of the spec's struct that a key is compared by; empty if it is compared whole.
    const KEY: &'static str = "";

    /// Declares the type in a spec, and gives its name there.
    fn declare(spec: &mut Description) -> String;

    /// The same for an array of it.
    fn declare_array(spec: &mut Description, len: usize) -> String {
        format!("{}[{len}]", Self::declare(spec))
    }

    /// Adds the constraints on the values at a place.
    fn constrain(_spec: &mut Description, _place: &Place) {}

    /// Lists the containers in a value at `start` that keep a record of their own writes, in ascending order.
    fn list_large(_start: usize, _found: &mut Vec<Range<usize>>) {}

    /// What a hash map knows a key by.
    fn key_bytes(&self) -> &[u8] {
        bytes_of(std::slice::from_ref(self))
    }
}

pub(super) fn bytes_of<T: Element>(values: &[T]) -> &[u8] {
    let () = T::NO_PADDING;
    #[allow(unsafe_code)]
    // SAFETY: without padding all the bytes are initialised, and an `Immutable` type has no cell to change them.
    unsafe {
        std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
    }
}

/// The value that an arena starts with.
pub(super) fn value_in<T: Element>(bytes: &mut [u8]) -> &mut T {
    let () = T::NO_PADDING;
    let start = bytes[..size_of::<T>()].as_mut_ptr().cast::<T>();
    assert!(start.is_aligned(), "an arena is aligned to a page");
    #[allow(unsafe_code)]
    // SAFETY: size and alignment are right, any bytes are a `FromBytes` type, and writing one leaves no padding.
    unsafe {
        &mut *start
    }
}

/// What a [`HashMap`](super::HashMap) can be asked for.
pub trait Hashable {
    /// The bytes that are hashed and compared.
    fn bytes(&self) -> &[u8];
}

impl<T: Element> Hashable for T {
    fn bytes(&self) -> &[u8] {
        self.key_bytes()
    }
}

impl Hashable for str {
    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// A key of a [`BTreeMap`](super::BTreeMap): its `Ord` is the order that a spec's `<` gives it.
pub trait Sortable: Element + Ord {}

impl<const N: usize> Sortable for [u8; N] {}

fn declare_number<T: Layout>() -> String {
    match T::shape() {
        Shape::Integer { size, signed, big_endian } => crate::mismatch::integer(size, signed, big_endian),
        other => format!("bytes[{}]", other.size()),
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        #[allow(unsafe_code)]
        // SAFETY: a number has no padding.
        unsafe impl Element for $type {
            fn declare(_: &mut Description) -> String {
                declare_number::<Self>()
            }
        }
    )*};
}

numbers!(u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, U32<LE>, ());

macro_rules! sortable {
    ($($type:ty),*) => {$(impl Sortable for $type {})*};
}

sortable!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

#[allow(unsafe_code)]
// SAFETY: a byte has no padding.
unsafe impl Element for u8 {
    fn declare(_: &mut Description) -> String {
        declare_number::<Self>()
    }

    fn declare_array(_: &mut Description, len: usize) -> String {
        format!("bytes[{len}]")
    }
}

#[allow(unsafe_code)]
// SAFETY: an array has no padding between its elements.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const NO_PADDING: () = T::NO_PADDING;

    fn declare(spec: &mut Description) -> String {
        T::declare_array(spec, N)
    }

    fn constrain(spec: &mut Description, place: &Place) {
        T::constrain(spec, &place.elements("", N, false));
    }

    fn list_large(start: usize, found: &mut Vec<Range<usize>>) {
        if size_of::<T>() > super::update::SMALL {
            (0..N).for_each(|index| T::list_large(start + index * size_of::<T>(), found));
        }
    }
}

impl Layout for () {
    fn shape() -> Shape {
        Shape::Opaque(0)
    }
}
