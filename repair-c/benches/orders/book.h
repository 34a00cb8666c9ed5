/* The order book of examples/orders, in C. Links are the numbers of slots, and 0 is none. */
#ifndef BOOK_H
#define BOOK_H

#include <repair.h>

enum side { LEFT, RIGHT };

struct order {
    uint64_t id;
    uint32_t owner, price, quantity, next, parent, child[2], red;
};

struct head {
    uint64_t last_id, len;
    uint32_t top, free;
};

/* `head`, `order` and `bucket` lie one after another in the arena. Without a state, no write is tracked. */
struct book {
    uint32_t slots;
    struct head *head;
    struct order *order;
    uint32_t *bucket;
    repair_state *state;
};

size_t book_size(uint32_t slots);
struct book book_at(void *arena, uint32_t slots, repair_state *state);
/* Makes zeros an empty book. */
void book_format(const struct book *book);

/* Gives the new order's id. There must be a free slot. */
uint64_t book_place(const struct book *book, uint32_t owner, uint32_t price, uint32_t quantity);
/* The order must be open. */
void book_cancel(const struct book *book, uint64_t id);

#endif
