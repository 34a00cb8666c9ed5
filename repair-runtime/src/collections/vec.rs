//! A vector.

use std::fmt;
use std::mem::replace;
use std::ops::{Bound, Deref, DerefMut, Index, IndexMut, Range, RangeBounds};
use std::slice::{self, SliceIndex};

use zerocopy::{FromBytes, Immutable, KnownLayout};

use super::length::{self, Check, Full, Head};
use super::update::Pen;
use super::{Description, Element, Place};
use crate::{Layout, Shape};

/// A vector of at most `N` elements. It reads as a slice. Writing to it as one counts as writing every element, so
/// prefer an index.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Vec<T, const N: usize> {
    head: Head,
    items: [T; N],
    check: Check,
}

impl<T: Element, const N: usize> Vec<T, N> {
    /// An empty one. Only a vector of at most 4,096 bytes can be made as a value.
    pub fn new() -> Self {
        length::empty()
    }

    fn pen(&self) -> Pen {
        Pen::of(self, self.head.stamp.get())
    }

    fn edit(&mut self, range: Range<usize>) -> &mut [T] {
        self.pen().edit_all(&mut self.items[range])
    }

    fn set_len(&mut self, len: usize) {
        let pen = self.pen();
        self.head.set_len(pen, &mut self.check, len);
    }

    /// `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        &self.items[..self.head.len(N)]
    }

    /// An element or a range of them, to write to.
    pub fn get_mut<I: SliceIndex<[T]> + Clone>(&mut self, index: I) -> Option<&mut I::Output> {
        self.get(index.clone()).is_some().then(|| &mut self[index])
    }

    /// The first element, to write to.
    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    /// The last element, to write to.
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().checked_sub(1)?)
    }

    /// Adds an element at the end, if there is room.
    pub fn try_push(&mut self, value: T) -> Result<(), Full<T>> {
        let len = self.len();
        if len == N {
            return Err(Full(value));
        }
        self.edit(len..len + 1)[0] = value;
        self.set_len(len + 1);
        Ok(())
    }

    /// Adds an element at the end. Like all methods that add, it panics if there is no room.
    #[track_caller]
    pub fn push(&mut self, value: T) {
        if self.try_push(value).is_err() {
            length::overflow(N);
        }
    }

    /// Takes the last element.
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len().checked_sub(1)?;
        self.set_len(last);
        Some(replace(&mut self.edit(last..last + 1)[0], T::new_zeroed()))
    }

    /// Adds an element before the one at `index`.
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T) {
        assert!(index <= self.len(), "cannot insert at {index} in {} elements", self.len());
        self.push(value);
        self[index..].rotate_right(1);
    }

    /// Takes an element, and closes the gap.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> T {
        assert!(index < self.len(), "cannot remove element {index} of {}", self.len());
        self[index..].rotate_left(1);
        self.swap_remove(self.len() - 1)
    }

    /// Takes an element, and puts the last in its place.
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize) -> T {
        assert!(index < self.len(), "cannot remove element {index} of {}", self.len());
        let last = self.pop().expect("it has an element");
        if index < self.len() { replace(&mut self[index], last) } else { last }
    }

    /// Exchanges two elements.
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        for index in [a, b] {
            self.index_mut(index);
        }
        self.items.swap(a, b);
    }

    /// Keeps the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self[len..].fill_with(T::new_zeroed);
            self.set_len(len);
        }
    }

    /// Removes all elements.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Keeps the elements that pass a test, in their order.
    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if keeps(&self[index]) {
                if kept < index {
                    self.swap(kept, index);
                }
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Takes a range of elements, at once.
    #[track_caller]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> std::vec::IntoIter<T> {
        let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
        let taken = std::vec::Vec::from_iter(self[(start, end)].iter_mut().map(|it| replace(it, T::new_zeroed())));
        self[(start, Bound::Unbounded)].rotate_left(taken.len());
        self.set_len(self.len() - taken.len());
        taken.into_iter()
    }

    /// Adds copies of some elements.
    #[track_caller]
    pub fn extend_from_slice(&mut self, values: &[T])
    where
        T: Clone,
    {
        let (start, end) = (self.len(), self.len() + values.len());
        if end > N {
            length::overflow(N);
        }
        self.edit(start..end).clone_from_slice(values);
        self.set_len(end);
    }

    /// Cuts it, or adds copies of a value.
    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.truncate(len);
        self.extend(std::iter::repeat_n(value, len - self.len()));
    }
}

impl<T, const N: usize> Layout for Vec<T, N> {
    fn shape() -> Shape {
        Shape::Opaque(size_of::<Self>())
    }
}

#[allow(unsafe_code)]
// SAFETY: `NO_PADDING` adds up the fields.
unsafe impl<T: Element, const N: usize> Element for Vec<T, N> {
    const NO_PADDING: () = {
        let () = T::NO_PADDING;
        assert!(
            size_of::<Self>() == length::unpadded(N, N * size_of::<T>()),
            "elements may be aligned to 8 bytes at most"
        );
    };

    fn declare(spec: &mut Description) -> String {
        let items = T::declare_array(spec, N);
        length::declare::<T>(spec, "Vec", N, &format!("items: {items}"), "")
    }

    fn constrain(spec: &mut Description, place: &Place) {
        let name = Self::declare(spec);
        length::constrain(spec, place, &name, N);
        T::constrain(spec, &place.elements("items", N, true));
    }

    fn list_large(start: usize, found: &mut std::vec::Vec<Range<usize>>) {
        length::list_if_large::<Self>(start, found);
    }
}

impl<T: Element, const N: usize> Deref for Vec<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Element, const N: usize> DerefMut for Vec<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.edit(0..self.len())
    }
}

impl<T: Element, I: SliceIndex<[T]>, const N: usize> Index<I> for Vec<T, N> {
    type Output = I::Output;

    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.as_slice()[index]
    }
}

impl<T: Element, I: SliceIndex<[T]> + Clone, const N: usize> IndexMut<I> for Vec<T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        let (part, size, len) = (&self[index.clone()], size_of::<T>().max(1), self.len());
        let start = (std::ptr::from_ref(part).addr() - self.items.as_ptr().addr()) / size;
        self.edit(start..start + size_of_val(part) / size);
        &mut self.items[..len][index]
    }
}

impl<T: Element, const N: usize> Default for Vec<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Element + Clone, const N: usize> Clone for Vec<T, N> {
    fn clone(&self) -> Self {
        self.iter().cloned().collect()
    }
}

impl<T: Element, const N: usize> Extend<T> for Vec<T, N> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl<T: Element, const N: usize> FromIterator<T> for Vec<T, N> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut all = Self::new();
        all.extend(values);
        all
    }
}

impl<'a, T: Element, const N: usize> IntoIterator for &'a Vec<T, N> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Element, const N: usize> IntoIterator for &'a mut Vec<T, N> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: Element, const N: usize> AsRef<[T]> for Vec<T, N> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Element + PartialEq, S: AsRef<[T]> + ?Sized, const N: usize> PartialEq<S> for Vec<T, N> {
    fn eq(&self, other: &S) -> bool {
        self.as_slice() == other.as_ref()
    }
}

impl<T: Element + Eq, const N: usize> Eq for Vec<T, N> {}

impl<T: Element + fmt::Debug, const N: usize> fmt::Debug for Vec<T, N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(out)
    }
}
