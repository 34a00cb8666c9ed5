#include "structures.h"

#include <sys/queue.h>

#define IMPORT(name) "import \"std:queue/" name "\"(items, Item, true, top, _.link) as it;"
#define DEFINE(KIND, name)                                                                                             \
    const struct structure KIND = {#name, IMPORT(#name), "Entry", sizeof(struct name),                                 \
        sizeof(struct name##_item) - sizeof(struct contents), false, name##_start, name##_insert, name##_remove,       \
        name##_count}
#define DECLARE(KIND, name)                                                                                            \
    struct name##_item {                                                                                               \
        struct contents contents;                                                                                      \
        KIND##_ENTRY(name##_item) link;                                                                                \
    };                                                                                                                 \
    KIND##_HEAD(name, name##_item);                                                                                    \
    static void name##_start(void *head)                                                                               \
    {                                                                                                                  \
        KIND##_INIT((struct name *)head);                                                                              \
    }

DECLARE(SLIST, slist)
DECLARE(STAILQ, stailq)
DECLARE(LIST, list)
DECLARE(TAILQ, tailq)
DECLARE(CIRCLEQ, circleq)

static void slist_insert(void *head, void *element, void *near, unsigned choice)
{
    struct slist_item *item = element, *other = near;
    if (other && choice % 4)
        SLIST_INSERT_AFTER(other, item, link);
    else
        SLIST_INSERT_HEAD((struct slist *)head, item, link);
}

static void slist_remove(void *head, void *element)
{
    SLIST_REMOVE((struct slist *)head, (struct slist_item *)element, slist_item, link);
}

static long slist_count(void *head)
{
    long count = 0;
    for (struct slist_item *item = SLIST_FIRST((struct slist *)head); item; item = SLIST_NEXT(item, link))
        if (!is_element(item) || ++count > MOST_ELEMENTS)
            return -1;
    return count;
}

static void stailq_insert(void *head, void *element, void *near, unsigned choice)
{
    struct stailq *queue = head;
    struct stailq_item *item = element, *other = near;
    if (other && choice % 3 == 0)
        STAILQ_INSERT_AFTER(queue, other, item, link);
    else if (choice % 3 == 1)
        STAILQ_INSERT_HEAD(queue, item, link);
    else
        STAILQ_INSERT_TAIL(queue, item, link);
}

static void stailq_remove(void *head, void *element)
{
    STAILQ_REMOVE((struct stailq *)head, (struct stailq_item *)element, stailq_item, link);
}

static long stailq_count(void *head)
{
    struct stailq *queue = head;
    struct stailq_item **link = &queue->stqh_first;
    long count = 0;
    for (; *link; link = &(*link)->link.stqe_next)
        if (!is_element(*link) || ++count > MOST_ELEMENTS)
            return -1;
    return queue->stqh_last == link ? count : -1;
}

static void list_insert(void *head, void *element, void *near, unsigned choice)
{
    struct list_item *item = element, *other = near;
    if (other && choice % 3 == 0)
        LIST_INSERT_AFTER(other, item, link);
    else if (other && choice % 3 == 1)
        LIST_INSERT_BEFORE(other, item, link);
    else
        LIST_INSERT_HEAD((struct list *)head, item, link);
}

static void list_remove(void *head, void *element)
{
    (void)head;
    LIST_REMOVE((struct list_item *)element, link);
}

static long list_count(void *head)
{
    long count = 0;
    for (struct list_item **link = &((struct list *)head)->lh_first; *link; link = &(*link)->link.le_next, count++)
        if (!is_element(*link) || (*link)->link.le_prev != link)
            return -1;
    return count;
}

static void tailq_insert(void *head, void *element, void *near, unsigned choice)
{
    struct tailq *queue = head;
    struct tailq_item *item = element, *other = near;
    if (other && choice % 4 == 0)
        TAILQ_INSERT_AFTER(queue, other, item, link);
    else if (other && choice % 4 == 1)
        TAILQ_INSERT_BEFORE(other, item, link);
    else if (choice % 4 == 2)
        TAILQ_INSERT_HEAD(queue, item, link);
    else
        TAILQ_INSERT_TAIL(queue, item, link);
}

static void tailq_remove(void *head, void *element)
{
    TAILQ_REMOVE((struct tailq *)head, (struct tailq_item *)element, link);
}

static long tailq_count(void *head)
{
    struct tailq *queue = head;
    struct tailq_item **link = &queue->tqh_first;
    long count = 0;
    for (; *link; link = &(*link)->link.tqe_next, count++)
        if (!is_element(*link) || (*link)->link.tqe_prev != link)
            return -1;
    return queue->tqh_last == link ? count : -1;
}

static void circleq_insert(void *head, void *element, void *near, unsigned choice)
{
    struct circleq *queue = head;
    struct circleq_item *item = element, *other = near;
    if (other && choice % 4 == 0)
        CIRCLEQ_INSERT_AFTER(queue, other, item, link);
    else if (other && choice % 4 == 1)
        CIRCLEQ_INSERT_BEFORE(queue, other, item, link);
    else if (choice % 4 == 2)
        CIRCLEQ_INSERT_HEAD(queue, item, link);
    else
        CIRCLEQ_INSERT_TAIL(queue, item, link);
}

static void circleq_remove(void *head, void *element)
{
    CIRCLEQ_REMOVE((struct circleq *)head, (struct circleq_item *)element, link);
}

static long circleq_count(void *head)
{
    const struct circleq *queue = head;
    const void *before = head;
    long count = 0;
    for (const struct circleq_item *item = queue->cqh_first; item != head; item = item->link.cqe_next, count++) {
        if (!is_element(item) || item->link.cqe_prev != before)
            return -1;
        before = item;
    }
    return queue->cqh_last == before ? count : -1;
}

DEFINE(SLIST, slist);
DEFINE(STAILQ, stailq);
DEFINE(LIST, list);
DEFINE(TAILQ, tailq);
DEFINE(CIRCLEQ, circleq);
