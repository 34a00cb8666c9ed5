//! Containers that live in a [`Store`](crate::Store), and bring their constraints with them.
//!
//! They have the names and the methods of the standard ones, and a capacity as their last parameter. A struct of them
//! is marked [`stored`](macro@crate::stored), opened with [`Setup::of`](crate::Setup::of), and changed through
//! `&mut` in [`Store::update`](crate::Store::update).

mod description;
mod element;
mod entry;
mod hashed;
mod length;
mod map;
mod ordered;
mod scalars;
mod string;
mod update;
mod vec;

pub use self::description::{Description, Place, spec_text};
pub use self::element::{Element, Hashable, Sortable};
pub use self::entry::{Entry, OccupiedEntry, VacantEntry};
pub use self::hashed::Hashed;
pub use self::length::Full;
pub use self::map::{Find, Index, Iter, Map};
pub use self::ordered::Ordered;
pub use self::scalars::{Bool, Enum, Variants};
pub use self::string::String;
pub use self::vec::Vec;

/// A hash map of at most `N` entries. Keys are equal if their bytes are.
pub type HashMap<K, V, const N: usize> = Map<K, V, Hashed<N>, N>;

/// A map of at most `N` entries, in the order of their keys.
pub type BTreeMap<K, V, const N: usize> = Map<K, V, Ordered<N>, N>;
