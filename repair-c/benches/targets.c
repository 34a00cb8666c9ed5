/* What checks cost on the cache, through the C interface. `make bench` runs it.
 *
 *     bench SPEC [ENTRIES COMMITS FAULTS] */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cache.h"
#include "measure.h"

enum { SMALL = 1000, CHECKS = 9, REPAIRS = 5 };

enum operation {
    FETCH,  /* Unlinks an entry from the middle of the list, and links it in at the front. */
    PUT,    /* Adds an entry, and evicts the oldest. */
    REMOVE, /* Unlinks an entry from the middle of the list and from the index. */
};
static const char *const OPERATIONS[] = {"Fetch", "Put", "Remove"};

static const char *verdict(bool is_met)
{
    return is_met ? "met" : "MISSED";
}

static repair_statistics statistics(const struct cache *cache)
{
    repair_statistics numbers;
    must(repair_get_statistics(cache->state, &numbers));
    return numbers;
}

static void put_alone(struct cache *cache, uint64_t key)
{
    must(repair_begin(cache->state));
    cache_put(cache, key, ~key);
    must(repair_commit(cache->state));
}

/* A full cache that has been in use: the order of its ring has nothing to do with that of its slots. */
static struct cache filled(const char *spec, uint32_t entries)
{
    struct cache cache = cache_new(spec, entries);
    uint64_t *keys = calloc(entries, sizeof *keys);
    require(keys != NULL, "there is memory");
    must(repair_set_policies(cache.state, &(repair_policies){.on_commit = REPAIR_SKIP}));
    for (uint32_t count = 0; count < entries; count++)
        put_alone(&cache, keys[count] = random_word());
    for (uint32_t left = entries; left > 0; left--) {
        uint32_t pick = below(left);
        put_alone(&cache, keys[pick]);
        keys[pick] = keys[left - 1];
    }
    free(keys);
    must(repair_set_policies(cache.state, &(repair_policies){0}));
    must(repair_read_in(cache.state));
    require(repair_last_verdict(cache.state)->report.clean, "a filled cache is clean");
    return cache;
}

/* Prints the times of whole transactions, and gives their median in microseconds. */
static double sample(struct cache *cache, enum operation operation, size_t commits)
{
    double *times = calloc(commits, sizeof *times), began = seconds(CLOCK_MONOTONIC);
    require(times != NULL, "there is memory");
    size_t count = 0, operations = 0;
    do {
        uint64_t key = operation == PUT ? random_word() : cache->slot[1 + below(cache->slots - 1)].key;
        uint64_t value = 0, before = statistics(cache).operations;
        double start = seconds(CLOCK_MONOTONIC);
        must(repair_begin(cache->state));
        if (operation == PUT)
            cache_put(cache, key, ~key);
        else if (operation == FETCH)
            require(cache_fetch(cache, key, &value) && value == ~key, "an entry keeps its value");
        else
            require(cache_remove(cache, key), "an entry can be found");
        must(repair_commit(cache->state));
        times[count++] = (seconds(CLOCK_MONOTONIC) - start) * 1e6;
        require(repair_last_verdict(cache->state)->report.clean, "a commit is checked");
        operations += statistics(cache).operations - before;
        if (operation == REMOVE)
            put_alone(cache, key);
    } while (count < commits && seconds(CLOCK_MONOTONIC) - began < PATIENCE);
    double median = quantile(times, count, 500);
    printf("%-8s%10u%12.2f%12.2f%12.1f%12zu%9zu\n", OPERATIONS[operation], cache->slots - 1, median,
           quantile(times, count, 999), quantile(times, count, 1000), operations / count, count);
    free(times);
    return median;
}

static void time_commits(struct cache *small, struct cache *large, size_t commits)
{
    puts("A checked commit, from begin to verdict"
         " (target: median at most 10 µs, and at most 3 times the small cache's)");
    puts("           entries   median µs    99.9% µs     most µs  operations  samples");
    uint64_t full_checks = statistics(large).full_checks;
    for (enum operation operation = FETCH; operation <= REMOVE; operation++) {
        double few = sample(small, operation, commits), many = sample(large, operation, commits);
        printf("        %.2f times the small cache: %s\n", many / few, verdict(many <= 10 && many <= 3 * few));
    }
    double entries = (double)*large->len;
    printf("Commits that fell back to a full check: %zu\n", (size_t)(statistics(large).full_checks - full_checks));
    printf("Memory per entry: %.1f bytes of the cache itself, and %.1f kept for checks\n\n",
           (double)large->size / entries, (double)statistics(large).kept_bytes / entries);
}

static double time_full_check(const struct cache *cache)
{
    double ours[CHECKS], by_hand[CHECKS];
    for (int round = 0; round < CHECKS; round++) {
        double start = busy_milliseconds();
        must(repair_check(cache->state));
        ours[round] = busy_milliseconds() - start;
        const repair_verdict *found = repair_last_verdict(cache->state);
        require(found->report.clean && found->scope == REPAIR_FULL, "the spec holds");
        start = busy_milliseconds();
        require(cache_is_valid(cache), "the invariant holds");
        by_hand[round] = busy_milliseconds() - start;
    }
    double full = quantile(ours, CHECKS, 500), hand = quantile(by_hand, CHECKS, 500);
    printf("A full check of %u entries, on one thread (target: within 3 times a hand-written one)\n", cache->slots - 1);
    printf("%.1f ms, against %.1f ms: %.2f times: %s\n\n", full, hand, full / hand, verdict(full <= 3 * hand));
    return full;
}

/* Stray writes over links of every kind: some lead to another slot, and some nowhere. */
static void scatter_faults(const struct cache *cache, uint32_t faults)
{
    uint32_t slots = cache->slots;
    for (uint32_t fault = 0; fault < faults; fault++) {
        uint32_t at = below(slots);
        uint32_t *links[] = {&cache->slot[at].next, &cache->slot[at].prev, &cache->slot[at].chain, &cache->bucket[at]};
        uint32_t *link = links[below(4)];
        *link = below(2) ? (*link % slots + 1 + below(slots - 1)) % slots : slots + below(UINT32_MAX - slots);
    }
}

static void time_repair(const struct cache *cache, double full, uint32_t faults)
{
    uint64_t *keys = calloc(cache->slots, sizeof *keys);
    require(keys != NULL, "there is memory");
    for (uint32_t at = 1; at < cache->slots; at++)
        keys[at] = cache->slot[at].key;
    double times[REPAIRS];
    for (int round = 0; round < REPAIRS; round++) {
        scatter_faults(cache, faults);
        double start = busy_milliseconds();
        must(repair_fix(cache->state, REPAIR_ALLOW_LOSS));
        times[round] = busy_milliseconds() - start;
        require(repair_last_verdict(cache->state)->repaired && cache_is_valid(cache), "the repair mends the cache");
        for (uint32_t at = 1; at < cache->slots; at++) {
            const struct slot *slot = &cache->slot[at];
            require(slot->used && slot->key == keys[at] && slot->value == ~keys[at], "no entry is lost");
        }
    }
    free(keys);
    double taken = quantile(times, REPAIRS, 500);
    printf("Repair of %u scattered faults, with no entry lost (target: under 20 full checks)\n", faults);
    printf("%.0f ms: %.1f full checks: %s\n", taken, taken / full, verdict(taken < 20 * full));
}

int main(int argc, char **argv)
{
    uint32_t sizes[] = {1000000, 20000, 1000};
    require(argc == 2 || argc == 5, "the arguments are SPEC [ENTRIES COMMITS FAULTS]");
    for (int index = 2; index < argc; index++) {
        require(atoi(argv[index]) > 0, "sizes are positive");
        sizes[index - 2] = (uint32_t)atoi(argv[index]);
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct cache small = filled(argv[1], SMALL), large = filled(argv[1], sizes[0]);
    time_commits(&small, &large, sizes[1]);
    time_repair(&large, time_full_check(&large), sizes[2]);
    cache_free(&small);
    cache_free(&large);
    time_queue(sizes[0], sizes[1]);
    return EXIT_SUCCESS;
}
