//! Pointers that are safe to keep in memory that may be damaged.

use std::fmt;
use std::marker::PhantomData;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::{Layout, Shape};

/// The real address of an allocation, or null. Any number is harmless: it is followed only through the store.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(transparent)]
pub struct Ptr<T: ?Sized>(u64, PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Ptr<T> {
    /// Points nowhere.
    pub const NULL: Self = Self::at(0);

    /// A pointer with this address.
    pub const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The address.
    pub const fn address(self) -> u64 {
        self.0
    }

    /// Whether it points nowhere.
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl<T: Layout + ?Sized> Layout for Ptr<T> {
    fn shape() -> Shape {
        Shape::Pointer(T::NAME.into())
    }
}

// Deriving these would ask the same of `T`.
impl<T: ?Sized> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Ptr<T> {}

impl<T: ?Sized> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for Ptr<T> {}

impl<T: ?Sized> fmt::Debug for Ptr<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Ptr({:#x})", self.0)
    }
}
