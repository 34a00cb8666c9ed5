/* The structures of sys/queue.h, sys/tree.h and uthash.h behind one interface. All use their headers unchanged. */
#ifndef STRUCTURES_H
#define STRUCTURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every element starts like this, and its links follow. */
struct contents {
    int64_t key;
    char text[8];
};

struct structure {
    const char *name;
    /* Imports the module as `it`, for the heap `items` of `Item`, and the root `top`. */
    const char *import;
    const char *entry_type;
    size_t head_size, entry_size;
    bool has_keys;
    void (*start)(void *head);
    /* `near` is a member or NULL, and `choice` picks one of the ways to insert. */
    void (*insert)(void *head, void *element, void *near, unsigned choice);
    void (*remove)(void *head, void *element);
    /* The number of members, or -1 if an invariant is broken. It follows only pointers that pass `is_element`. */
    long (*count)(void *head);
};

extern const struct structure SLIST, STAILQ, LIST, TAILQ, CIRCLEQ, SPLAY, RB, UTHASH;

#define MOST_ELEMENTS 4096

bool is_element(const void *pointer);
/* The size of the untyped allocation that starts there, or 0. */
size_t size_of_block(const void *pointer);
void *allocate_block(size_t size);
void release(void *pointer);

#endif
