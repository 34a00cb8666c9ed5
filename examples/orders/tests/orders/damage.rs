//! Books that have been in use, and twenty ways to damage one: ten stray writes, and ten bugs that nothing checked.

use fastrand::Rng;
use orders::tree::{self, Side};
use orders::{Book, Change, Order, index};
use repair_runtime::{Error, Loss, Setup, Store};

/// The lowest price, and how many levels there are.
const PRICES: (u32, u32) = (10_000, 5_000);

pub fn place_any<const N: usize>(book: &mut Change<N>, random: &mut Rng) -> u64 {
    let slot = allocate(book, random);
    index::insert(book, slot);
    tree::insert(book, slot);
    book.last_id
}

fn allocate<const N: usize>(book: &mut Change<N>, random: &mut Rng) -> u32 {
    orders::allocate(book, random.u32(..1000), PRICES.0 + random.u32(..PRICES.1), random.u32(1..500)).unwrap()
}

/// The slot of a random open order of some kind.
pub fn any<const N: usize>(book: &Book<N>, random: &mut Rng, is_wanted: impl Fn(&Order) -> bool) -> u32 {
    let mut slots = std::iter::repeat_with(|| random.u32(1..N as u32)).take(100 * N);
    slots.find(|&slot| book.at(slot).id != 0 && is_wanted(book.at(slot))).expect("there is such an order")
}

/// So many orders, after a tenth of them have been replaced. Neither the tree nor the free list follows the slots.
pub fn filled<const N: usize>(setup: Setup, len: usize, random: &mut Rng) -> Store<Book<N>> {
    let fill = |book: &mut Change<N>| {
        orders::rebuild(book)?;
        (0..N - 1).for_each(|_| _ = place_any(book, random));
        for round in 0..N - 1 - len + len / 10 {
            let id = book.at(any(book, random, |_| true)).id;
            orders::cancel(book, id).unwrap();
            (round < len / 10).then(|| place_any(book, random));
        }
        Ok(())
    };
    Store::new(setup, fill).unwrap()
}

/// What the users own: id, owner, price and quantity, by id.
fn terms<'a>(orders: impl Iterator<Item = &'a Order>) -> Vec<(u64, u32, u32, u32)> {
    let mut terms = Vec::from_iter(orders.filter(|it| it.id != 0).map(|it| (it.id, it.owner, it.price, it.quantity)));
    terms.sort_unstable();
    terms
}

/// Damages a book in one way, again if that broke nothing, and repairs it. `Ok` says whether the index and the tree
/// then both give exactly the orders that the slots held.
pub fn trial<const N: usize>(
    store: &mut Store<Book<N>>,
    kind: Kind<N>,
    random: &mut Rng,
    loss: Loss,
) -> Result<bool, Error> {
    store.policies().on_commit = None;
    while store.check()?.is_clean() {
        let mut book = store.begin()?;
        kind.1(&mut book, random);
        book.commit()?;
    }
    let held = terms(store.order.iter());
    store.repair(loss)?;
    let is_found = |it: &(u64, u32, u32, u32)| index::find(store, it.0).is_some();
    let is_sorted = store.orders().is_sorted_by_key(|it| (it.price, it.id));
    Ok(terms(store.orders()) == held && is_sorted && held.iter().all(is_found) && store.len == held.len() as u64)
}

pub type Kind<const N: usize> = (&'static str, fn(&mut Change<N>, &mut Rng));

/// A flipped bit, zero, another slot, or noise.
fn spoil<const N: usize>(link: &mut u32, random: &mut Rng) {
    *link = [*link ^ 1 << random.u32(..32), 0, random.u32(1..N as u32), random.u32(..)][random.usize(..4)];
}

fn edit_any<'b, const N: usize>(
    book: &'b mut Change<N>,
    random: &mut Rng,
    is_wanted: fn(&Order) -> bool,
) -> &'b mut Order {
    let slot = any(book, random, is_wanted);
    book.edit(|it| it.at(slot))
}

/// Cancels an order, with only some of the steps.
fn cancel<const N: usize>(book: &mut Change<N>, slot: u32, steps: &[fn(&mut Change<N>, u32)]) {
    steps.iter().for_each(|step| step(book, slot));
}

pub fn kinds<const N: usize>() -> [Kind<N>; 20] {
    [
        ("stray write: a left child", |book, random| {
            spoil::<N>(&mut edit_any(book, random, |it| it.left != 0).left, random);
        }),
        ("stray write: a right child", |book, random| spoil::<N>(&mut edit_any(book, random, |_| true).right, random)),
        ("stray write: a parent", |book, random| spoil::<N>(&mut edit_any(book, random, |_| true).parent, random)),
        ("stray write: a colour", |book, random| edit_any(book, random, |_| true).red ^= 1),
        ("stray write: the top", |book, random| spoil::<N>(book.edit(|it| &it.top), random)),
        ("stray write: a bucket", |book, random| {
            let home = index::home::<N>(book.at(any(book, random, |_| true)).id);
            spoil::<N>(book.edit(|it| &it.bucket[home]), random);
        }),
        ("stray write: a link of a chain", |book, random| {
            spoil::<N>(&mut edit_any(book, random, |it| it.next != 0).next, random);
        }),
        ("stray write: the free list", |book, random| {
            let slot = (0..random.u8(..4)).fold(0, |slot, _| if slot == 0 { book.free } else { book.at(slot).next });
            spoil::<N>(book.edit(|it| if slot == 0 { &it.free } else { &it.at(slot).next }), random);
        }),
        ("stray write: zeros over all links of an order", |book, random| {
            let order = edit_any(book, random, |_| true);
            (order.next, order.parent, order.left, order.right, order.red) = Default::default();
        }),
        ("stray write: zeros over 16 buckets", |book, random| {
            let start = random.usize(..N - 16);
            book.edit(|it| &it.bucket[start..start + 16]).fill(0);
        }),
        ("bug: an order is not indexed", |book, random| {
            let slot = allocate(book, random);
            tree::insert(book, slot);
        }),
        ("bug: an order is not put into the tree", |book, random| {
            let slot = allocate(book, random);
            index::insert(book, slot);
        }),
        ("bug: an insertion does not rebalance", |book, random| {
            let slot = allocate(book, random);
            index::insert(book, slot);
            tree::attach(book, slot);
        }),
        ("bug: a rotation too many", |book, random| {
            let slot = any(book, random, |it| it.right != 0);
            tree::rotate(book, slot, Side::Left);
        }),
        ("bug: a new price, but the old place", |book, random| {
            edit_any(book, random, |_| true).price = PRICES.0 + random.u32(..PRICES.1);
        }),
        ("bug: a cancelled order stays in the index", |book, random| {
            cancel(book, any(book, random, |_| true), &[tree::remove, orders::release]);
        }),
        ("bug: a cancelled order stays in the tree", |book, random| {
            cancel(book, any(book, random, |_| true), &[index::remove, orders::release]);
        }),
        ("bug: a removal does not rebalance", |book, random| {
            let detach = |book: &mut Change<N>, slot| _ = tree::detach(book, slot);
            cancel(book, any(book, random, |_| true), &[index::remove, detach, orders::release]);
        }),
        ("bug: a slot is freed twice", |book, random| {
            cancel(book, any(book, random, |_| true), &[index::remove, tree::remove, orders::release, orders::release]);
        }),
        ("bug: a slot is leaked", |book, random| {
            let clear = |book: &mut Change<N>, slot| book.set(|it| it.at(slot), Order::default());
            cancel(book, any(book, random, |_| true), &[index::remove, tree::remove, clear]);
            *book.edit(|it| &it.len) -= 1;
        }),
    ]
}
