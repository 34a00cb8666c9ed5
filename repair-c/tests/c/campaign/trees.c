#include "structures.h"

#include <bsd/sys/tree.h>

#define IMPORT(name) "import \"std:tree/" name "\"(items, Item, true, top, _.link, _.key) as it;"

struct splay_item {
    struct contents contents;
    SPLAY_ENTRY(splay_item) link;
};

struct rb_item {
    struct contents contents;
    RB_ENTRY(rb_item) link;
};

static int compare(const void *left, const void *right)
{
    const struct contents *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

SPLAY_HEAD(splay, splay_item);
RB_HEAD(rb, rb_item);
/* cppcheck reads no system header, and cannot parse these without it. */
#if RB_RED > 0
SPLAY_PROTOTYPE(splay, splay_item, link, compare)
SPLAY_GENERATE(splay, splay_item, link, compare)
RB_GENERATE(rb, rb_item, link, compare)
#endif

static void splay_start(void *head)
{
    SPLAY_INIT((struct splay *)head);
}

static void splay_insert(void *head, void *element, void *near, unsigned choice)
{
    (void)choice;
    if (near)
        SPLAY_FIND(splay, head, near);
    SPLAY_INSERT(splay, head, element);
}

static void splay_remove(void *head, void *element)
{
    SPLAY_REMOVE(splay, head, element);
}

static bool fits(const void *item, const void *low, const void *high)
{
    return is_element(item) && (!low || compare(low, item) < 0) && (!high || compare(item, high) < 0);
}

static long splay_size(const struct splay_item *item, const void *low, const void *high)
{
    if (!item || !fits(item, low, high))
        return item ? -1 : 0;
    long left = splay_size(SPLAY_LEFT(item, link), low, item), right = splay_size(SPLAY_RIGHT(item, link), item, high);
    return left < 0 || right < 0 ? -1 : left + right + 1;
}

static long splay_count(void *head)
{
    return splay_size(SPLAY_ROOT((struct splay *)head), NULL, NULL);
}

static void rb_start(void *head)
{
    RB_INIT((struct rb *)head);
}

static void rb_insert(void *head, void *element, void *near, unsigned choice)
{
    (void)near, (void)choice;
    RB_INSERT(rb, head, element);
}

static void rb_remove(void *head, void *element)
{
    RB_REMOVE(rb, head, element);
}

/* The black nodes on each path down from `item`, or -1. */
static int rb_height(const struct rb_item *item, const struct rb_item *parent, const void *low, const void *high,
                     long *count)
{
    if (!item)
        return 0;
    if (!fits(item, low, high) || RB_PARENT(item, link) != parent)
        return -1;
    bool is_black = RB_COLOR(item, link) == RB_BLACK;
    if (!is_black && (RB_COLOR(item, link) != RB_RED || !parent || RB_COLOR(parent, link) == RB_RED))
        return -1;
    ++*count;
    int left = rb_height(RB_LEFT(item, link), item, low, item, count);
    return left >= 0 && left == rb_height(RB_RIGHT(item, link), item, item, high, count) ? left + is_black : -1;
}

static long rb_count(void *head)
{
    long count = 0;
    return rb_height(RB_ROOT((struct rb *)head), NULL, NULL, NULL, &count) < 0 ? -1 : count;
}

const struct structure SPLAY = {"splay", IMPORT("splay"), "Entry", sizeof(struct splay),
    sizeof(struct splay_item) - sizeof(struct contents), true, splay_start, splay_insert, splay_remove, splay_count};
const struct structure RB = {"rb", IMPORT("rb"), "Entry", sizeof(struct rb),
    sizeof(struct rb_item) - sizeof(struct contents), true, rb_start, rb_insert, rb_remove, rb_count};
