//! One side of an order book: a hash index by id, a red-black tree by price and age, and a free list.
//!
//! `orders.dsl` says what must hold of them, and nothing about how to repair them.

#![forbid(unsafe_code)]

pub mod index;
pub mod tree;

use repair_runtime::{Error, Layout, Setup, Spec, Transaction};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// An order, or a free slot. Links are the numbers of slots, and 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Order {
    /// Counted from 1, in the order of arrival; 0 in a free slot.
    pub id: u64,
    /// Whose it is.
    pub owner: u32,
    /// In ticks.
    pub price: u32,
    /// What is left to trade.
    pub quantity: u32,
    /// The next older order of the same bucket, or the next free slot.
    pub next: u32,
    /// The order above it in the tree.
    pub parent: u32,
    /// The orders that are served before it.
    pub left: u32,
    /// Those that are served after it.
    pub right: u32,
    /// 1 if it is red, and 0 if it is black.
    pub red: u32,
}

/// Offers to sell, with room for `N - 1`. `N` is even.
#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Book<const N: usize> {
    /// The id of the latest order.
    pub last_id: u64,
    /// How many are open.
    pub len: u64,
    /// The top of the tree.
    pub top: u32,
    /// The first free slot.
    pub free: u32,
    /// The slots.
    pub order: [Order; N],
    /// The latest order of each chain.
    pub bucket: [u32; N],
}

/// A change to a book.
pub type Change<'s, const N: usize> = Transaction<'s, Book<N>>;

/// The highest price.
pub const MOST_TICKS: u32 = (1 << 22) - 1;

/// The spec, with the default policies.
pub fn setup() -> Result<Setup, Error> {
    Ok(Setup::new(&Spec::compile("orders.dsl", include_str!("../orders.dsl"))?))
}

/// The same, with [`rebuild`] for the damage that leaves too few links to go by.
pub fn setup_with_rebuild<const N: usize>() -> Result<Setup, Error> {
    let links = "bucket chain found top children sorted listed colour balanced recycled onward ends";
    Ok(setup()?.rebuild(&Vec::from_iter(links.split(' ')), rebuild::<N>))
}

impl<const N: usize> Book<N> {
    /// The slot with this number.
    pub fn at(&self, slot: u32) -> &Order {
        &self.order[slot as usize]
    }

    /// The open orders, the cheapest first, and the oldest first at each price.
    pub fn orders(&self) -> impl Iterator<Item = &Order> {
        let slots = std::iter::successors(Some(tree::first(self, self.top)), |&slot| Some(tree::after(self, slot)));
        slots.take_while(|&slot| slot != 0).take(N).map(|slot| self.at(slot))
    }
}

/// Links all slots afresh, from the orders in them. On zeros, that makes an empty book.
pub fn rebuild<const N: usize>(book: &mut Change<N>) -> Result<(), Error> {
    let (mut open, mut free) = (Vec::new(), 0);
    for (slot, order) in book.edit(|it| &it.order).iter_mut().enumerate().skip(1).rev() {
        let Order { id, owner, price, quantity, .. } = *order;
        *order = Order { id, owner, price, quantity, ..Order::default() };
        match id {
            0 => order.next = std::mem::replace(&mut free, slot as u32),
            _ => open.push((id, slot as u32)),
        }
    }
    book.edit(|it| &it.bucket).fill(0);
    book.set(|it| &it.free, free);
    book.set(|it| &it.top, 0);
    open.sort_unstable();
    for (_, slot) in open {
        index::insert(book, slot);
        tree::insert(book, slot);
    }
    Ok(())
}

/// Puts an order into a free slot, and gives the slot. It is in neither structure yet.
pub fn allocate<const N: usize>(book: &mut Change<N>, owner: u32, price: u32, quantity: u32) -> Option<u32> {
    let (slot, id) = (Some(book.free).filter(|&slot| slot != 0)?, book.last_id + 1);
    let next = book.at(slot).next;
    book.set(|it| &it.free, next);
    book.set(|it| it.at(slot), Order { id, owner, price, quantity, ..Order::default() });
    book.set(|it| &it.last_id, id);
    *book.edit(|it| &it.len) += 1;
    Some(slot)
}

/// Frees the slot of an order that is in neither structure any more.
pub fn release<const N: usize>(book: &mut Change<N>, slot: u32) {
    let next = book.free;
    book.set(|it| it.at(slot), Order { next, ..Order::default() });
    book.set(|it| &it.free, slot);
    *book.edit(|it| &it.len) -= 1;
}

/// Opens an order, and gives its id, unless the book is full.
pub fn place<const N: usize>(book: &mut Change<N>, owner: u32, price: u32, quantity: u32) -> Option<u64> {
    let slot = allocate(book, owner, price, quantity)?;
    index::insert(book, slot);
    tree::insert(book, slot);
    Some(book.last_id)
}

/// Closes an order, and gives it.
pub fn cancel<const N: usize>(book: &mut Change<N>, id: u64) -> Option<Order> {
    let slot = index::find(book, id)?;
    let order = *book.at(slot);
    index::remove(book, slot);
    tree::remove(book, slot);
    release(book, slot);
    Some(order)
}

/// Buys up to `quantity` from the best orders. Gives the id, the price and the quantity of each trade.
pub fn buy<const N: usize>(book: &mut Change<N>, mut quantity: u32) -> Vec<(u64, u32, u32)> {
    let mut trades = Vec::new();
    while let (slot @ 1.., 1..) = (tree::first(book, book.top), quantity) {
        let best = *book.at(slot);
        let traded = best.quantity.min(quantity);
        match best.quantity - traded {
            0 => _ = cancel(book, best.id).expect("the index has every order"),
            left => book.set(|it| &it.at(slot).quantity, left),
        }
        quantity -= traded;
        trades.push((best.id, best.price, traded));
    }
    trades
}
