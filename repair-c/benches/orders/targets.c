/* What checks cost on the order book, through the C interface, and durable commits beside LMDB's.
 * `make bench-orders` runs it.
 *
 *     orders SPEC FOLDER [ORDERS COMMITS] */
#define _DEFAULT_SOURCE

#include <endian.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "book.h"

enum { LOWEST_PRICE = 10000, LEVELS = 5000, DURABLE_SHARE = 20 };

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "not so: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void must(repair_status status)
{
    require(status == REPAIR_OK, repair_last_error());
}

static void lmdb_must(int status)
{
    require(status == MDB_SUCCESS, mdb_strerror(status));
}

static uint32_t below(uint32_t bound)
{
    return (uint32_t)lrand48() % bound;
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void show(const char *name, double *times, size_t count)
{
    double sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += times[index];
    qsort(times, count, sizeof *times, ascending);
    printf("  %-46s median %8.1f µs, mean %8.1f, 99%% %8.1f, most %9.1f\n", name, times[count / 2],
           sum / (double)count, times[(count - 1) * 99 / 100], times[count - 1]);
}

static uint64_t place_any(const struct book *book)
{
    return book_place(book, below(1000), LOWEST_PRICE + below(LEVELS), 1 + below(499));
}

/* The ids of the open orders, shuffled. Picking one later would bring its slot into the processor's cache. */
static uint64_t *open_ids(const struct book *book)
{
    uint64_t *ids = calloc(book->slots, sizeof *ids);
    require(ids != NULL, "there is memory");
    for (uint32_t slot = 1, count = 0; slot < book->slots; slot++) {
        if (book->order[slot].id != 0) {
            uint32_t place = below(count + 1);
            ids[count++] = ids[place];
            ids[place] = book->order[slot].id;
        }
    }
    return ids;
}

/* After a tenth of the orders have been replaced, neither the tree nor the free list follows the slots. */
static void fill(const struct book *book, uint32_t orders)
{
    book_format(book);
    while (book->head->free != 0)
        place_any(book);
    uint64_t *ids = open_ids(book);
    for (uint32_t turn = 0; book->head->len > orders; turn++) {
        book_cancel(book, ids[turn]);
        if (turn < orders / 10)
            place_any(book);
    }
    free(ids);
}

/* Cancels `count` orders and places as many, in turns. The times of the first come first. */
static void sample(const struct book *book, double *times, size_t count)
{
    uint64_t *ids = open_ids(book), len = book->head->len;
    for (size_t turn = 0; turn < 2 * count; turn++) {
        double start = microseconds();
        must(repair_begin(book->state));
        if (turn % 2 == 0)
            book_cancel(book, ids[turn / 2 % len]);
        else
            ids[turn / 2 % len] = place_any(book);
        must(repair_commit(book->state));
        times[turn % 2 * count + turn / 2] = microseconds() - start;
    }
    free(ids);
}

/* An insertion that forgets the new order's parent, and the clean commit that pays for taking it back. */
static void sample_rejections(const struct book *book, double *times, size_t count)
{
    for (size_t turn = 0; turn < count; turn++) {
        struct order *order = &book->order[book->head->free];
        must(repair_begin(book->state));
        place_any(book);
        order->parent = book->slots - 1 - order->parent;
        double start = microseconds();
        require(repair_commit(book->state) == REPAIR_VIOLATED, "the bug is caught");
        must(repair_begin(book->state));
        must(repair_commit(book->state));
        times[turn] = microseconds() - start;
    }
}

/* The same book in LMDB: the terms by id, and the ids in the order of price and age. */
struct peer {
    MDB_env *environment;
    MDB_dbi orders, ranks;
};

static void peer_change(const struct peer *peer, MDB_txn *transaction, struct order order, bool adds)
{
    uint64_t id = htobe64(order.id), rank = htobe64((uint64_t)order.price << 40 | order.id);
    uint32_t terms[] = {order.owner, order.price, order.quantity};
    MDB_val by_id = {sizeof id, &id}, by_rank = {sizeof rank, &rank}, value = {sizeof terms, terms}, none = {0, &id};
    if (adds) {
        lmdb_must(mdb_put(transaction, peer->orders, &by_id, &value, 0));
        lmdb_must(mdb_put(transaction, peer->ranks, &by_rank, &none, 0));
    } else {
        lmdb_must(mdb_del(transaction, peer->orders, &by_id, NULL));
        lmdb_must(mdb_del(transaction, peer->ranks, &by_rank, NULL));
    }
}

static void sample_peer(const struct book *book, double *times, size_t count)
{
    struct peer peer;
    MDB_txn *transaction;
    lmdb_must(mdb_env_create(&peer.environment));
    lmdb_must(mdb_env_set_maxdbs(peer.environment, 2));
    lmdb_must(mdb_env_set_mapsize(peer.environment, (size_t)1 << 30));
    lmdb_must(mdb_env_open(peer.environment, "lmdb", MDB_NOSUBDIR | MDB_NOLOCK, 0600));
    unlink("lmdb");
    lmdb_must(mdb_txn_begin(peer.environment, NULL, 0, &transaction));
    lmdb_must(mdb_dbi_open(transaction, "orders", MDB_CREATE, &peer.orders));
    lmdb_must(mdb_dbi_open(transaction, "ranks", MDB_CREATE, &peer.ranks));
    for (uint32_t slot = 1; slot < book->slots; slot++)
        if (book->order[slot].id != 0)
            peer_change(&peer, transaction, book->order[slot], true);
    lmdb_must(mdb_txn_commit(transaction));

    for (size_t turn = 0, slot = 0; turn < 2 * count; turn++) {
        for (bool is_new = turn % 2 == 0; is_new; is_new = book->order[slot].id == 0)
            slot = below(book->slots);
        double start = microseconds();
        lmdb_must(mdb_txn_begin(peer.environment, NULL, 0, &transaction));
        peer_change(&peer, transaction, book->order[slot], turn % 2 == 1);
        lmdb_must(mdb_txn_commit(transaction));
        times[turn] = microseconds() - start;
    }
    mdb_env_close(peer.environment);
}

static void time_commits(const repair_spec *spec, struct book *book, double *times, size_t commits)
{
    must(repair_state_new(spec, book->head, book_size(book->slots), NULL, &book->state));
    must(repair_read_in(book->state));
    puts("A checked commit, from begin to verdict (target: a median of 10 µs, and 100 µs if it is rejected)");
    sample(book, times, commits);
    show("cancel an order", times, commits);
    show("place an order", times + commits, commits);
    sample_rejections(book, times, commits / DURABLE_SHARE);
    show("a rejected commit, and the clean one after it", times, commits / DURABLE_SHARE);
    repair_state_free(book->state);
    book->state = NULL;
}

static void time_file(const repair_spec *spec, const struct book *bytes, double *times, size_t commits)
{
    size_t size = book_size(bytes->slots);
    FILE *file = fopen("book", "wbx");
    require(file != NULL && fwrite(bytes->head, size, 1, file) == 1 && fclose(file) == 0, "the file is written");
    repair_state *state;
    repair_statistics numbers;
    double start = microseconds();
    must(repair_state_open(spec, "book", 0, NULL, &state));
    printf("Opening %zu orders takes %.2f s (target: 1 s)\n", (size_t)bytes->head->len, (microseconds() - start) / 1e6);
    must(repair_get_statistics(state, &numbers));
    printf("Checks keep %.1f times the state (target: 3 times)\n", (double)numbers.kept_bytes / (double)size);

    puts("A commit that waits for the disk (target: no slower than LMDB)");
    sample_peer(bytes, times, commits);
    show("LMDB, with a table by id and one by price", times, 2 * commits);
    struct book book = book_at(repair_arena(state, NULL), bytes->slots, state);
    /* The first has to sync the whole file. */
    sample(&book, times, 1);
    sample(&book, times, commits);
    show("this book", times, 2 * commits);
    repair_state_free(state);
    unlink("book");
}

int main(int argc, char **argv)
{
    require(argc == 3 || argc == 5, "the arguments are SPEC FOLDER [ORDERS COMMITS]");
    uint32_t orders = argc == 5 ? (uint32_t)atoi(argv[3]) : 1000000, slots = orders + orders / 20;
    size_t commits = argc == 5 ? (size_t)atoi(argv[4]) : 20000;
    require(orders >= 100 && commits >= DURABLE_SHARE, "there are at least 100 orders and 20 commits");
    repair_spec *spec;
    must(repair_spec_load(argv[1], &spec));
    require(chdir(argv[2]) == 0, "the folder exists");
    setvbuf(stdout, NULL, _IOLBF, 0);

    void *arena = calloc(1, book_size(slots));
    double *times = calloc(2 * commits, sizeof *times);
    require(arena != NULL && times != NULL, "there is memory");
    struct book book = book_at(arena, slots, NULL);
    fill(&book, orders);
    time_commits(spec, &book, times, commits);
    time_file(spec, &book, times, commits / DURABLE_SHARE);
    free(times);
    free(arena);
    repair_spec_free(spec);
    return EXIT_SUCCESS;
}
