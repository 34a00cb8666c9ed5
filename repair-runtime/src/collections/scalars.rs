//! Bools and enums. Damage can put any bits anywhere, and Rust's own may hold only some.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Not;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Description, Element, Place};
use crate::{Layout, Shape};

/// A `bool`, in one byte whose bits are all alike. If it is damaged, it reads as most of them say.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    /// Its value.
    pub fn get(self) -> bool {
        self.0.count_ones() > 4
    }

    /// Gives it another.
    pub fn set(&mut self, value: bool) {
        *self = value.into();
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(if value { u8::MAX } else { 0 })
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.get()
    }
}

impl Not for Bool {
    type Output = bool;

    fn not(self) -> bool {
        !self.get()
    }
}

impl<B: Into<Self> + Copy> PartialEq<B> for Bool {
    fn eq(&self, &other: &B) -> bool {
        self.get() == other.into().get()
    }
}

impl Eq for Bool {}

impl fmt::Debug for Bool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(out)
    }
}

impl Layout for Bool {
    fn shape() -> Shape {
        Shape::Opaque(size_of::<Self>())
    }
}

#[allow(unsafe_code)]
// SAFETY: it is `IntoBytes`.
unsafe impl Element for Bool {
    fn declare(spec: &mut Description) -> String {
        spec.declare("struct", "Bool", "bits: u8, value = count(k in 0..8, bits >> k & 1 == 1) > 4")
    }

    fn constrain(spec: &mut Description, place: &Place) {
        let prefix = spec.view(place);
        spec.import("bool", &prefix, "", "");
    }
}

/// An enum without fields, of 1 to 256 variants. [`stored`](macro@crate::stored) implements it.
pub trait Variants: Sized {
    /// The name of the enum.
    const NAME: &'static str;
    /// The names of its variants.
    const NAMES: &'static [&'static str];

    /// The position of this one among them.
    fn number(&self) -> u8;

    /// The variant at a position; the first, if there is none.
    fn from_number(number: u8) -> Self;
}

/// An enum, as four copies of its variant's position. If it is damaged, it reads as most of them say.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(transparent)]
pub struct Enum<E>([u8; 4], PhantomData<fn() -> E>);

impl<E: Variants> Enum<E> {
    /// Its value.
    pub fn get(self) -> E {
        let [a, b, c, d] = self.0;
        E::from_number(if a == b || c != d { a } else { c })
    }

    /// Gives it another.
    pub fn set(&mut self, value: E) {
        *self = value.into();
    }
}

impl<E: Variants> From<E> for Enum<E> {
    fn from(value: E) -> Self {
        Self([value.number(); 4], PhantomData)
    }
}

// Deriving these would ask the same of `E`.
impl<E> Clone for Enum<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Enum<E> {}

impl<E: Variants + Default> Default for Enum<E> {
    fn default() -> Self {
        E::default().into()
    }
}

impl<E: Variants> PartialEq for Enum<E> {
    fn eq(&self, other: &Self) -> bool {
        *self == other.get()
    }
}

impl<E: Variants> PartialEq<E> for Enum<E> {
    fn eq(&self, other: &E) -> bool {
        self.get().number() == other.number()
    }
}

impl<E: Variants> Eq for Enum<E> {}

impl<E: Variants> fmt::Debug for Enum<E> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(E::NAMES[usize::from(self.get().number())])
    }
}

impl<E> Layout for Enum<E> {
    fn shape() -> Shape {
        Shape::Opaque(size_of::<Self>())
    }
}

#[allow(unsafe_code)]
// SAFETY: it is `IntoBytes`.
unsafe impl<E: Variants> Element for Enum<E> {
    fn declare(spec: &mut Description) -> String {
        let variants = spec.declare("enum", E::NAME, &E::NAMES.join(", "));
        spec.declare("struct", "Enum", &format!("copies: bytes[4], all: u32le @ 0, value: u8 @ 0 enum {variants}"))
    }

    fn constrain(spec: &mut Description, place: &Place) {
        let prefix = spec.view(place);
        spec.import("enum", &prefix, &format!(", {}", E::NAMES.len()), "");
    }
}
