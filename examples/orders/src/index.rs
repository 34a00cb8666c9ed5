//! The hash index, whose chains run from the latest order to the oldest.

use crate::{Book, Change};

/// The bucket of an id.
pub fn home<const N: usize>(id: u64) -> usize {
    (((id.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) * N as u64) >> 32) as usize
}

/// The link that leads to an id, or to where it would go.
fn link_to<const N: usize>(book: &Book<N>, id: u64) -> &u32 {
    let links = std::iter::successors(Some(&book.bucket[home::<N>(id)]), |&&slot| Some(&book.at(slot).next));
    // A chain that damage has closed into a loop must end in a panic, which can be recovered from.
    links.take(N).find(|&&slot| slot == 0 || book.at(slot).id <= id).expect("a chain ends")
}

/// The slot of an open order.
pub fn find<const N: usize>(book: &Book<N>, id: u64) -> Option<u32> {
    Some(*link_to(book, id)).filter(|&slot| slot != 0 && book.at(slot).id == id)
}

/// Adds the order in a slot.
pub fn insert<const N: usize>(book: &mut Change<N>, slot: u32) {
    let id = book.at(slot).id;
    let older = std::mem::replace(book.edit(|it| link_to(it, id)), slot);
    book.set(|it| &it.at(slot).next, older);
}

/// Takes the order in a slot out.
pub fn remove<const N: usize>(book: &mut Change<N>, slot: u32) {
    let (id, older) = (book.at(slot).id, book.at(slot).next);
    book.set(|it| link_to(it, id), older);
}
