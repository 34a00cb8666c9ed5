//! A string.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{AddAssign, Deref, Range};

use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::length::{self, Full};
use super::{Description, Element, Place, Sortable, Vec};
use crate::{Layout, Shape};

/// A string of at most `N` bytes. It reads as a `str`; if it is damaged, as the part that is still UTF-8.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(transparent)]
pub struct String<const N: usize>(Vec<u8, N>);

impl<const N: usize> String<N> {
    /// An empty one. Only a string of at most 4,096 bytes in all can be made as a value.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_else(|_| self.0.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
    }

    /// Adds text at the end, if there is room for all of it.
    pub fn try_push_str(&mut self, text: &str) -> Result<(), Full> {
        (self.0.len() + text.len() <= N).then(|| self.push_str(text)).ok_or(Full(()))
    }

    /// Adds text at the end. Like all methods that add, it panics if there is no room.
    #[track_caller]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Adds a character at the end.
    #[track_caller]
    pub fn push(&mut self, character: char) {
        self.push_str(character.encode_utf8(&mut [0; 4]));
    }

    /// Takes the last character.
    pub fn pop(&mut self) -> Option<char> {
        let (at, character) = self.char_indices().next_back()?;
        self.0.truncate(at);
        Some(character)
    }

    /// Adds text before the byte at `at`, where a character must start.
    #[track_caller]
    pub fn insert_str(&mut self, at: usize, text: &str) {
        assert!(self.is_char_boundary(at), "no character starts at byte {at}");
        self.push_str(text);
        self.0[at..].rotate_right(text.len());
    }

    /// Adds a character before the byte at `at`.
    #[track_caller]
    pub fn insert(&mut self, at: usize, character: char) {
        self.insert_str(at, character.encode_utf8(&mut [0; 4]));
    }

    /// Takes the character that starts at a byte.
    #[track_caller]
    pub fn remove(&mut self, at: usize) -> char {
        let character = self[at..].chars().next().expect("there is no character at the end of a string");
        self.0.drain(at..at + character.len_utf8());
        character
    }

    /// Keeps the first `len` bytes, after which a character must start.
    #[track_caller]
    pub fn truncate(&mut self, len: usize) {
        assert!(len >= self.len() || self.is_char_boundary(len), "no character starts at byte {len}");
        self.0.truncate(len);
    }

    /// Removes all text.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<const N: usize> Layout for String<N> {
    fn shape() -> Shape {
        Shape::Opaque(size_of::<Self>())
    }
}

#[allow(unsafe_code)]
// SAFETY: it is laid out as its vector.
unsafe impl<const N: usize> Element for String<N> {
    const NO_PADDING: () = Vec::<u8, N>::NO_PADDING;
    const KEY: &'static str = ".text";

    fn declare(spec: &mut Description) -> std::string::String {
        length::declare::<u8>(spec, "String", N, &format!("items: bytes[{N}]"), ", text = items[0..len]")
    }

    fn constrain(spec: &mut Description, place: &Place) {
        let name = Self::declare(spec);
        let prefix = length::constrain(spec, place, &name, N);
        spec.import("string", &prefix, &format!(", {name}"), "::text");
    }

    fn list_large(start: usize, found: &mut std::vec::Vec<Range<usize>>) {
        length::list_if_large::<Self>(start, found);
    }

    fn key_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> Sortable for String<N> {}

impl<const N: usize> Deref for String<N> {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<const N: usize> Borrow<str> for String<N> {
    fn borrow(&self) -> &str {
        self
    }
}

impl<const N: usize> AsRef<str> for String<N> {
    fn as_ref(&self) -> &str {
        self
    }
}

impl<const N: usize> Default for String<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Clone for String<N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Panics if the text is too long. `parse` gives an error.
impl<const N: usize> From<&str> for String<N> {
    #[track_caller]
    fn from(text: &str) -> Self {
        let mut string = Self::new();
        string.push_str(text);
        string
    }
}

impl<const N: usize> std::str::FromStr for String<N> {
    type Err = Full;

    fn from_str(text: &str) -> Result<Self, Full> {
        let mut string = Self::new();
        string.try_push_str(text).map(|()| string)
    }
}

impl<const N: usize> AddAssign<&str> for String<N> {
    #[track_caller]
    fn add_assign(&mut self, text: &str) {
        self.push_str(text);
    }
}

impl<const N: usize> fmt::Write for String<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.try_push_str(text).map_err(|_| fmt::Error)
    }
}

impl<S: AsRef<str> + ?Sized, const N: usize> PartialEq<S> for String<N> {
    fn eq(&self, other: &S) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl<const N: usize> Eq for String<N> {}

impl<const N: usize> PartialOrd for String<N> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const N: usize> Ord for String<N> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key_bytes().cmp(other.key_bytes())
    }
}

impl<const N: usize> Hash for String<N> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl<const N: usize> fmt::Display for String<N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), out)
    }
}

impl<const N: usize> fmt::Debug for String<N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), out)
    }
}
