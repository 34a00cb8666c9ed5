#include "structures.h"

#define uthash_malloc(size) allocate_block(size)
#define uthash_free(pointer, size) release(pointer)
#include <uthash.h>

struct item {
    struct contents contents;
    UT_hash_handle hh;
};

static void start(void *head)
{
    *(struct item **)head = NULL;
}

/* The key is all 16 bytes, which takes the hash function through its loop and its tail. */
static void insert(void *head, void *element, void *near, unsigned choice)
{
    struct item **first = head, *item = element;
    (void)near, (void)choice;
    HASH_ADD(hh, *first, contents, sizeof item->contents, item);
}

static void delete(void *head, void *element)
{
    struct item **first = head, *item = element;
    HASH_DEL(*first, item);
}

static long count_chained(const UT_hash_table *table)
{
    long total = 0;
    for (unsigned b = 0; b < table->num_buckets; b++) {
        const UT_hash_handle *before = NULL;
        unsigned chained = 0;
        for (const UT_hash_handle *hh = table->buckets[b].hh_head; hh; before = hh, hh = hh->hh_next, chained++) {
            const char *element = (const char *)hh - offsetof(struct item, hh);
            if (!is_element(element) || hh->hh_prev != before || hh->key != element)
                return -1;
        }
        if (chained != table->buckets[b].count)
            return -1;
        total += chained;
    }
    return total;
}

static long count(void *head)
{
    struct item *first = *(struct item **)head, *last = NULL;
    if (!first || !is_element(first))
        return first ? -1 : 0;
    const UT_hash_table *table = first->hh.tbl;
    if (size_of_block(table) != sizeof *table || table->log2_num_buckets > 20 ||
        table->num_buckets != 1U << table->log2_num_buckets || table->hho != offsetof(struct item, hh) ||
        size_of_block(table->buckets) != table->num_buckets * sizeof(UT_hash_bucket) ||
        table->signature != HASH_SIGNATURE || count_chained(table) != table->num_items)
        return -1;
    long listed = 0;
    for (struct item *item = first, *found; item; last = item, item = item->hh.next, listed++) {
        if (!is_element(item) || item->hh.prev != last || item->hh.tbl != table)
            return -1;
        HASH_FIND(hh, first, &item->contents, sizeof item->contents, found);
        if (found != item)
            return -1;
    }
    return table->tail == &last->hh && listed == table->num_items ? listed : -1;
}

const struct structure UTHASH = {"uthash",
    "import \"std:uthash\"(items, Item, true, top, _.link, _.contents) as it;",
    "Handle", sizeof(struct item *), sizeof(UT_hash_handle), true, start, insert, delete, count};
