#include "book.h"

#define AT(slot) (book->order[slot])
#define SET(place, value) \
    do { \
        if (book->state != NULL) \
            repair_track(book->state, &(place), sizeof(place)); \
        (place) = (value); \
    } while (0)

/* A link of the tree: the child of a slot on one side. The top is the only child of slot 0. */
struct position {
    uint32_t parent;
    enum side side;
};

size_t book_size(uint32_t slots)
{
    return sizeof(struct head) + (size_t)slots * (sizeof(struct order) + sizeof(uint32_t));
}

struct book book_at(void *arena, uint32_t slots, repair_state *state)
{
    struct head *head = arena;
    struct order *order = (void *)(head + 1);
    return (struct book){slots, head, order, (void *)(order + slots), state};
}

void book_format(const struct book *book)
{
    for (uint32_t slot = book->slots - 1; slot > 0; slot--) {
        SET(AT(slot).next, book->head->free);
        SET(book->head->free, slot);
    }
}

/* The link in the index that leads to an id, or to where it would go. */
static uint32_t *link_to(const struct book *book, uint64_t id)
{
    uint32_t *link = &book->bucket[(id * 0x9E3779B97F4A7C15 >> 32) * book->slots >> 32];
    while (*link != 0 && AT(*link).id > id)
        link = &AT(*link).next;
    return link;
}

static uint32_t *link_at(const struct book *book, struct position place)
{
    return place.parent == 0 ? &book->head->top : &AT(place.parent).child[place.side];
}

static struct position position_of(const struct book *book, uint32_t slot)
{
    uint32_t parent = AT(slot).parent;
    return (struct position){parent, AT(parent).child[LEFT] == slot ? LEFT : RIGHT};
}

static bool is_red(const struct book *book, uint32_t slot)
{
    return slot != 0 && AT(slot).red != 0;
}

static void paint(const struct book *book, uint32_t slot, bool red)
{
    if (is_red(book, slot) != red)
        SET(AT(slot).red, red);
}

static void adopt(const struct book *book, struct position place, uint32_t child)
{
    SET(*link_at(book, place), child);
    if (child != 0)
        SET(AT(child).parent, place.parent);
}

/* Moves an order down to one side, and its child on the other side up. */
static void rotate(const struct book *book, uint32_t slot, enum side side)
{
    struct position above = position_of(book, slot);
    uint32_t riser = AT(slot).child[!side];
    adopt(book, (struct position){slot, !side}, AT(riser).child[side]);
    adopt(book, above, riser);
    adopt(book, (struct position){riser, side}, slot);
}

static void tree_insert(const struct book *book, uint32_t slot)
{
    struct position place = {0, LEFT};
    /* It is the latest, so it goes after all others of its price. */
    for (uint32_t child; (child = *link_at(book, place)) != 0;)
        place = (struct position){child, AT(slot).price < AT(child).price ? LEFT : RIGHT};
    adopt(book, place, slot);
    paint(book, slot, true);
    while (is_red(book, place.parent)) {
        struct position above = position_of(book, place.parent);
        uint32_t uncle = AT(above.parent).child[!above.side], parent = place.parent;
        paint(book, above.parent, true);
        if (is_red(book, uncle)) {
            paint(book, parent, false);
            paint(book, uncle, false);
            slot = above.parent;
            place = position_of(book, slot);
            continue;
        }
        if (place.side != above.side) {
            rotate(book, parent, above.side);
            parent = slot;
        }
        paint(book, parent, false);
        rotate(book, above.parent, !above.side);
        break;
    }
    paint(book, book->head->top, false);
}

/* The paths under `gap` lack a black order. */
static void rebalance(const struct book *book, struct position gap)
{
    while (gap.parent != 0 && !is_red(book, *link_at(book, gap))) {
        uint32_t parent = gap.parent;
        enum side far = !gap.side;
        if (is_red(book, AT(parent).child[far])) {
            paint(book, AT(parent).child[far], false);
            paint(book, parent, true);
            rotate(book, parent, gap.side);
        }
        uint32_t sibling = AT(parent).child[far];
        if (!is_red(book, AT(sibling).child[far])) {
            uint32_t near = AT(sibling).child[gap.side];
            paint(book, sibling, true);
            if (!is_red(book, near)) {
                gap = position_of(book, parent);
                continue;
            }
            rotate(book, sibling, far);
            sibling = near;
        }
        paint(book, sibling, is_red(book, parent));
        paint(book, parent, false);
        paint(book, AT(sibling).child[far], false);
        rotate(book, parent, gap.side);
        return;
    }
    paint(book, *link_at(book, gap), false);
}

static void tree_remove(const struct book *book, uint32_t slot)
{
    const struct order order = AT(slot);
    struct position above = position_of(book, slot), gap = above;
    bool was_red = order.red != 0;
    if (order.child[LEFT] == 0 || order.child[RIGHT] == 0) {
        adopt(book, above, order.child[LEFT] | order.child[RIGHT]);
    } else {
        uint32_t heir = order.child[RIGHT];
        while (AT(heir).child[LEFT] != 0)
            heir = AT(heir).child[LEFT];
        was_red = is_red(book, heir);
        gap = (struct position){heir, RIGHT};
        if (heir != order.child[RIGHT]) {
            gap = position_of(book, heir);
            adopt(book, gap, AT(heir).child[RIGHT]);
            adopt(book, (struct position){heir, RIGHT}, order.child[RIGHT]);
        }
        adopt(book, above, heir);
        adopt(book, (struct position){heir, LEFT}, order.child[LEFT]);
        paint(book, heir, order.red != 0);
    }
    if (!was_red)
        rebalance(book, gap);
}

uint64_t book_place(const struct book *book, uint32_t owner, uint32_t price, uint32_t quantity)
{
    struct head head = *book->head;
    uint32_t slot = head.free, *link = link_to(book, head.last_id + 1);
    SET(*book->head, ((struct head){head.last_id + 1, head.len + 1, head.top, AT(slot).next}));
    SET(AT(slot), ((struct order){head.last_id + 1, owner, price, quantity, *link, 0, {0, 0}, 0}));
    SET(*link, slot);
    tree_insert(book, slot);
    return head.last_id + 1;
}

void book_cancel(const struct book *book, uint64_t id)
{
    uint32_t *link = link_to(book, id), slot = *link;
    SET(*link, AT(slot).next);
    tree_remove(book, slot);
    SET(AT(slot), ((struct order){.next = book->head->free}));
    SET(book->head->free, slot);
    SET(book->head->len, book->head->len - 1);
}
