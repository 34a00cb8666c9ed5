//! The red-black tree, whose orders know their parents. Each case is written once, for a side and the other side.

use crate::{Book, Change};

/// Which child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The better orders.
    Left,
    /// The worse ones.
    Right,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

/// The link to a child. The top is the only child of slot 0.
pub fn link<const N: usize>(book: &Book<N>, slot: u32, side: Side) -> &u32 {
    match (slot, side) {
        (0, _) => &book.top,
        (_, Side::Left) => &book.at(slot).left,
        (_, Side::Right) => &book.at(slot).right,
    }
}

/// An order's parent, and which child of it the order is.
pub fn position<const N: usize>(book: &Book<N>, slot: u32) -> (u32, Side) {
    let parent = book.at(slot).parent;
    (parent, if book.at(parent).left == slot { Side::Left } else { Side::Right })
}

fn is_red<const N: usize>(book: &Book<N>, slot: u32) -> bool {
    slot != 0 && book.at(slot).red != 0
}

/// The best order from a slot down; 0 if there is none.
pub fn first<const N: usize>(book: &Book<N>, slot: u32) -> u32 {
    let path = std::iter::successors(Some(slot), |&slot| Some(book.at(slot).left));
    path.take(N).find(|&slot| book.at(slot).left == 0).expect("a path ends")
}

/// The next best order; 0 after the last.
pub fn after<const N: usize>(book: &Book<N>, slot: u32) -> u32 {
    if book.at(slot).right != 0 {
        return first(book, book.at(slot).right);
    }
    let path = std::iter::successors(Some(position(book, slot)), |&(parent, _)| Some(position(book, parent)));
    path.take(N).find(|&(parent, side)| parent == 0 || side == Side::Left).expect("a path ends").0
}

fn adopt<const N: usize>(book: &mut Change<N>, (parent, side): (u32, Side), child: u32) {
    book.set(|it| link(it, parent, side), child);
    if child != 0 {
        book.set(|it| &it.at(child).parent, parent);
    }
}

fn paint<const N: usize>(book: &mut Change<N>, slot: u32, red: bool) {
    if is_red(book, slot) != red {
        book.set(|it| &it.at(slot).red, red.into());
    }
}

/// Moves an order down to one side, and its child on the other side up.
pub fn rotate<const N: usize>(book: &mut Change<N>, slot: u32, side: Side) {
    let (above, riser) = (position(book, slot), *link(book, slot, side.other()));
    adopt(book, (slot, side.other()), *link(book, riser, side));
    adopt(book, above, riser);
    adopt(book, (riser, side), slot);
}

/// Hangs the order in a slot into the tree as a red leaf, which may have a red parent.
pub fn attach<const N: usize>(book: &mut Change<N>, slot: u32) {
    let key = |slot| (book.at(slot).price, book.at(slot).id);
    let down = |&(parent, side): &(u32, Side)| {
        let child = Some(*link(book, parent, side)).filter(|&child| child != 0)?;
        Some((child, if key(slot) < key(child) { Side::Left } else { Side::Right }))
    };
    let place = std::iter::successors(Some((0, Side::Left)), down).take(N).last().expect("a path starts");
    adopt(book, place, slot);
    paint(book, slot, true);
}

/// Adds the order in a slot.
pub fn insert<const N: usize>(book: &mut Change<N>, mut slot: u32) {
    attach(book, slot);
    while let (mut parent, side) = position(book, slot)
        && is_red(book, parent)
    {
        let (grandparent, parents_side) = position(book, parent);
        let uncle = *link(book, grandparent, parents_side.other());
        paint(book, grandparent, true);
        if is_red(book, uncle) {
            [parent, uncle].into_iter().for_each(|it| paint(book, it, false));
            slot = grandparent;
            continue;
        }
        if side != parents_side {
            rotate(book, parent, parents_side);
            parent = slot;
        }
        paint(book, parent, false);
        rotate(book, grandparent, parents_side.other());
        break;
    }
    paint(book, book.top, false);
}

/// Takes the order in a slot out. Gives the place under which the paths now lack a black order, if any do.
pub fn detach<const N: usize>(book: &mut Change<N>, slot: u32) -> Option<(u32, Side)> {
    let (order, above) = (*book.at(slot), position(book, slot));
    if order.left == 0 || order.right == 0 {
        adopt(book, above, order.left | order.right);
        return (order.red == 0).then_some(above);
    }
    let heir = first(book, order.right);
    let (was_red, mut gap) = (is_red(book, heir), (heir, Side::Right));
    if heir != order.right {
        gap = position(book, heir);
        adopt(book, gap, book.at(heir).right);
        adopt(book, (heir, Side::Right), order.right);
    }
    adopt(book, above, heir);
    adopt(book, (heir, Side::Left), order.left);
    paint(book, heir, order.red != 0);
    (!was_red).then_some(gap)
}

/// Takes the order in a slot out.
pub fn remove<const N: usize>(book: &mut Change<N>, slot: u32) {
    let mut gap = detach(book, slot);
    while let Some((parent, side)) = gap.take() {
        let (short, far) = (*link(book, parent, side), side.other());
        if parent == 0 || is_red(book, short) {
            return paint(book, short, false);
        }
        if is_red(book, *link(book, parent, far)) {
            paint(book, *link(book, parent, far), false);
            paint(book, parent, true);
            rotate(book, parent, side);
        }
        let mut sibling = *link(book, parent, far);
        if !is_red(book, *link(book, sibling, far)) {
            let near = *link(book, sibling, side);
            paint(book, sibling, true);
            if !is_red(book, near) {
                gap = Some(position(book, parent));
                continue;
            }
            rotate(book, sibling, far);
            sibling = near;
        }
        paint(book, sibling, is_red(book, parent));
        paint(book, parent, false);
        paint(book, *link(book, sibling, far), false);
        rotate(book, parent, side);
    }
}
