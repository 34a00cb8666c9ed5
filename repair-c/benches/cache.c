#define _DEFAULT_SOURCE

#include "cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void must(repair_status status)
{
    if (status != REPAIR_OK) {
        fprintf(stderr, "%s\n", repair_last_error());
        exit(EXIT_FAILURE);
    }
}

static uint64_t hash(uint64_t key)
{
    uint64_t mixed = (key ^ key >> 32) * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9;
}

static uint64_t hash_for_spec(void *context, const repair_argument *arguments)
{
    (void)context;
    return hash(arguments[0].number);
}

static uint32_t home(const struct cache *cache, uint64_t key)
{
    return (uint32_t)((hash(key) >> 32) * cache->slots >> 32);
}

struct cache cache_new(const char *spec_path, uint32_t entries)
{
    struct cache cache = {.slots = entries + 1};
    cache.size = sizeof *cache.len + cache.slots * (sizeof *cache.slot + sizeof *cache.bucket);
    cache.len = mmap(NULL, cache.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cache.len == MAP_FAILED)
        abort();
    madvise(cache.len, cache.size, MADV_HUGEPAGE); /* As the Rust cache's arena has. */
    cache.slot = (struct slot *)(cache.len + 1);
    cache.bucket = (uint32_t *)(cache.slot + cache.slots);
    for (uint32_t at = 0; at < cache.slots; at++)
        cache.slot[at] = (struct slot){.prev = (at + entries) % cache.slots, .next = (at + 1) % cache.slots};

    static const repair_field fields[] = {
        REPAIR_FIELD(struct slot, key),  REPAIR_FIELD(struct slot, value), REPAIR_FIELD(struct slot, prev),
        REPAIR_FIELD(struct slot, next), REPAIR_FIELD(struct slot, chain), REPAIR_FIELD(struct slot, used),
    };
    static const repair_type slot = REPAIR_TYPE("Slot", struct slot, fields);
    repair_spec *spec;
    must(repair_spec_load(spec_path, &spec));
    must(repair_spec_define(spec, "hash", 1, hash_for_spec, NULL));
    must(repair_state_new(spec, cache.len, cache.size, &(repair_setup){.types = &slot, .type_count = 1}, &cache.state));
    repair_spec_free(spec);
    return cache;
}

void cache_free(struct cache *cache)
{
    repair_state_free(cache->state);
    munmap(cache->len, cache->size);
}

/* The link in the index that leads to a key, or to where it would go. */
static uint32_t *link_to(const struct cache *cache, uint64_t key)
{
    uint32_t *link = &cache->bucket[home(cache, key)];
    while (*link != 0 && cache->slot[*link].key < key)
        link = &cache->slot[*link].chain;
    return link;
}

static uint32_t find(const struct cache *cache, uint64_t key)
{
    uint32_t at = *link_to(cache, key);
    return cache->slot[at].key == key ? at : 0;
}

static void join(struct cache *cache, uint32_t from, uint32_t to)
{
    REPAIR_SET(cache->state, cache->slot[from].next, to);
    REPAIR_SET(cache->state, cache->slot[to].prev, from);
}

static void move_after(struct cache *cache, uint32_t at, uint32_t before)
{
    uint32_t prev = cache->slot[at].prev, next = cache->slot[at].next, after = cache->slot[before].next;
    if (before != at && before != prev) {
        join(cache, prev, next);
        join(cache, before, at);
        join(cache, at, after);
    }
}

static void vacate(struct cache *cache, uint32_t at)
{
    struct slot *slot = &cache->slot[at];
    uint32_t *link = link_to(cache, slot->key);
    REPAIR_SET(cache->state, *link, slot->chain);
    REPAIR_SET(cache->state, *slot, ((struct slot){.prev = slot->prev, .next = slot->next}));
    REPAIR_SET(cache->state, *cache->len, *cache->len - 1);
}

bool cache_fetch(struct cache *cache, uint64_t key, uint64_t *value)
{
    uint32_t at = find(cache, key);
    if (at != 0) {
        move_after(cache, at, 0);
        *value = cache->slot[at].value;
    }
    return at != 0;
}

bool cache_remove(struct cache *cache, uint64_t key)
{
    uint32_t at = find(cache, key);
    if (at != 0) {
        vacate(cache, at);
        move_after(cache, at, cache->slot[0].prev);
    }
    return at != 0;
}

void cache_put(struct cache *cache, uint64_t key, uint64_t value)
{
    uint32_t at = find(cache, key);
    if (at == 0) {
        at = cache->slot[0].prev;
        struct slot *slot = &cache->slot[at];
        if (slot->used)
            vacate(cache, at);
        uint32_t *link = link_to(cache, key);
        REPAIR_SET(cache->state, *slot, ((struct slot){key, value, slot->prev, slot->next, *link, 1}));
        REPAIR_SET(cache->state, *link, at);
        REPAIR_SET(cache->state, *cache->len, *cache->len + 1);
    } else {
        REPAIR_SET(cache->state, cache->slot[at].value, value);
    }
    move_after(cache, at, 0);
}

/* With every link answered, a walk that first comes back after all its steps has seen every slot. */
static bool ring_is_whole(const struct cache *cache)
{
    for (uint32_t at = 0, steps = 1; steps <= cache->slots; steps++) {
        uint32_t next = cache->slot[at].next;
        if (next >= cache->slots || cache->slot[next].prev != at || (next == 0) != (steps == cache->slots))
            return false;
        at = next;
    }
    return true;
}

/* Whether the count of used slots is right, and all others are empty. */
static bool slots_add_up(const struct cache *cache)
{
    uint64_t count = 0;
    for (uint32_t at = 0; at < cache->slots; at++) {
        const struct slot *slot = &cache->slot[at];
        if (at != 0 && slot->used)
            count++;
        else if (slot->key | slot->value | slot->chain | slot->used)
            return false;
    }
    return count == *cache->len;
}

/* Each entry of the index is used, in its bucket and in order. So none is counted twice. */
static bool index_adds_up(const struct cache *cache)
{
    uint64_t count = 0;
    for (uint32_t bucket = 0; bucket < cache->slots; bucket++) {
        const struct slot *last = NULL;
        for (uint32_t at = cache->bucket[bucket]; at != 0; at = last->chain, count++) {
            if (at >= cache->slots)
                return false;
            const struct slot *slot = &cache->slot[at];
            if (!slot->used || home(cache, slot->key) != bucket || (last != NULL && last->key >= slot->key))
                return false;
            last = slot;
        }
    }
    return count == *cache->len;
}

bool cache_is_valid(const struct cache *cache)
{
    return ring_is_whole(cache) && slots_add_up(cache) && index_adds_up(cache);
}
