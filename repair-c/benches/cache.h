/* The LRU cache of examples/cache, in C: a doubly linked ring of slots, with a hash index. */
#ifndef CACHE_H
#define CACHE_H

#include <repair.h>

struct slot {
    uint64_t key, value;
    uint32_t prev, next, chain, used;
};

/* `len`, `slot` and `bucket` lie one after another in the arena. Slot 0 anchors the ring. */
struct cache {
    uint32_t slots;
    size_t size;
    uint64_t *len;
    struct slot *slot;
    uint32_t *bucket;
    repair_state *state;
};

/* Ends the program unless the call succeeded. */
void must(repair_status status);

struct cache cache_new(const char *spec_path, uint32_t entries);
void cache_free(struct cache *cache);

/* Each of these needs an open transaction. The first two give whether the key was there. */
bool cache_fetch(struct cache *cache, uint64_t key, uint64_t *value);
bool cache_remove(struct cache *cache, uint64_t key);
void cache_put(struct cache *cache, uint64_t key, uint64_t value);

/* The invariant as a careful programmer would write it. It checks what the spec does, and trusts no index. */
bool cache_is_valid(const struct cache *cache);

#endif
