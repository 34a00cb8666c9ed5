/* Fills a database through the real library, with every kind of page and node, over many transactions.
 *
 *     writer FILE SEED RECORDS TRANSACTIONS [OPTION]...
 *
 * An OPTION is `plain` (only the unnamed database), `writemap`, `custom` (a comparison of its own), `empty` (empty
 * duplicates), `crash` (die in a last transaction) or `stay` (keep it open until input ends), `8k` or `32k`
 * (the size of a page), or `leak` (empty the main database, which leaks the named ones). */
#define _POSIX_C_SOURCE 200809L

#include <lmdb.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct table {
    const char *name;
    unsigned flags;
} TABLES[] = {
    {"text", 0},
    {"numbers", MDB_INTEGERKEY},
    {"reversed", MDB_REVERSEKEY},
    {"tags", MDB_DUPSORT},
    {"suffixes", MDB_DUPSORT | MDB_REVERSEDUP},
    {"triples", MDB_DUPSORT | MDB_DUPFIXED},
    {"postings", MDB_DUPSORT | MDB_DUPFIXED | MDB_INTEGERDUP | MDB_INTEGERKEY},
    {"long keys", 0},
};
enum { COUNT = sizeof TABLES / sizeof *TABLES };

static uint64_t seed;
static unsigned records;
static char **options;

static void must(int code)
{
    if (code != 0 && code != MDB_NOTFOUND && code != MDB_KEYEXIST) {
        fprintf(stderr, "writer: %s\n", mdb_strerror(code));
        exit(EXIT_FAILURE);
    }
}

static bool has(const char *option)
{
    for (char **given = options; *given != NULL; given++)
        if (strcmp(*given, option) == 0)
            return true;
    return false;
}

/* The library takes the size of a new database's pages from the system, so this stands in for another machine. */
long sysconf(int name)
{
    return name != _SC_PAGESIZE ? -1 : has("32k") ? 32768 : has("8k") ? 8192 : 4096;
}

static unsigned below(unsigned bound)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(seed >> 33) % bound;
}

/* Small numbers are far more frequent, so some keys get thousands of duplicates, and many get a few. */
static unsigned skewed(unsigned bound)
{
    return below(1 + below(1 + below(1 + below(bound))));
}

static int backwards(const MDB_val *a, const MDB_val *b)
{
    int order = memcmp(b->mv_data, a->mv_data, a->mv_size < b->mv_size ? a->mv_size : b->mv_size);
    return order != 0 ? order : (int)b->mv_size - (int)a->mv_size;
}

static void change(MDB_txn *txn, MDB_dbi dbi, const struct table *table, bool deletes)
{
    static char name[512], text[40000];
    bool has_duplicates = table->flags & MDB_DUPSORT, is_long = table == &TABLES[COUNT - 1];
    size_t number = has_duplicates ? (below(2) ? below(2) : skewed(records / 4 + 1)) : below(records);
    uint32_t item = below(4 * records);
    int width = is_long ? 100 + (int)(number * 37 % 400) : (int)(number % 11);
    MDB_val key = {(size_t)snprintf(name, sizeof name, "%zu:%0*d", is_long ? number / 8 : number, width, 0), name};
    int len = snprintf(text, sizeof text, "%.*s%u", (int)(item % 23), "the value of a record, ", item);
    MDB_val value = {(size_t)len, text};
    if (table->flags & MDB_INTEGERKEY)
        key = (MDB_val){sizeof number, &number};
    if (table->flags & MDB_DUPFIXED)
        value = (MDB_val){(table->flags & MDB_INTEGERDUP) ? 4 : 3, &item};
    if (!has_duplicates && !is_long && below(4) == 0) {
        value.mv_size = below(16) == 0 ? 1900 + skewed(sizeof text - 1900) : skewed(2100);
        memset(text, 'a' + (int)(item % 26), value.mv_size);
    }
    if (table->flags == MDB_DUPSORT && has("empty") && below(4) == 0 && mdb_get(txn, dbi, &key, &(MDB_val){0}) != 0)
        value.mv_size = 0;
    if (!deletes) {
        must(mdb_put(txn, dbi, &key, &value, 0));
        return;
    }
    MDB_cursor *cursor;
    must(mdb_cursor_open(txn, dbi, &cursor));
    if (mdb_cursor_get(cursor, &key, &value, has_duplicates ? MDB_GET_BOTH_RANGE : MDB_SET_RANGE) == 0)
        must(mdb_cursor_del(cursor, has_duplicates && number > 1 && below(8) == 0 ? MDB_NODUPDATA : 0));
    mdb_cursor_close(cursor);
}

static void work(MDB_txn *txn, unsigned changes, unsigned deletions_in_eight)
{
    for (const struct table *table = TABLES; table < TABLES + (has("plain") ? 1 : COUNT); table++) {
        MDB_dbi dbi;
        must(mdb_dbi_open(txn, has("plain") ? NULL : table->name, table->flags | MDB_CREATE, &dbi));
        if (has("custom") && table == TABLES)
            must(mdb_set_compare(txn, dbi, backwards));
        for (unsigned n = 0; n < changes; n++)
            change(txn, dbi, table, below(8) < deletions_in_eight);
    }
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return EXIT_FAILURE;
    seed = strtoull(argv[2], NULL, 10), records = (unsigned)atoi(argv[3]), options = argv + 5;
    unsigned transactions = (unsigned)atoi(argv[4]);
    MDB_env *env;
    MDB_txn *txn, *reader = NULL;
    must(mdb_env_create(&env));
    must(mdb_env_set_maxdbs(env, 2 * COUNT));
    must(mdb_env_set_mapsize(env, has("writemap") ? 32 << 20 : (size_t)4 << 30));
    unsigned flags = MDB_NOSYNC | MDB_NOTLS | (has("writemap") ? MDB_WRITEMAP : 0);
    must(mdb_env_open(env, argv[1], flags | (argv[1][strlen(argv[1]) - 1] == '/' ? 0 : MDB_NOSUBDIR), 0600));
    for (unsigned round = 0; round < transactions; round++) {
        /* A reader keeps pages from being used again, which makes the free list long. */
        if (round == transactions / 4)
            must(mdb_txn_begin(env, NULL, MDB_RDONLY, &reader));
        if (round == transactions / 2)
            mdb_txn_abort(reader);
        must(mdb_txn_begin(env, NULL, 0, &txn));
        work(txn, 1 + 2 * records / transactions, round % 4 == 3 ? 7 : 1);
        if (round % 5 == 1 && !has("plain")) {
            MDB_dbi scratch;
            must(mdb_dbi_open(txn, "scratch", MDB_CREATE, &scratch));
            for (unsigned n = 0; n < records / 8; n++)
                change(txn, scratch, TABLES, false);
            must(mdb_drop(txn, scratch, (int)below(2)));
        }
        must(mdb_txn_commit(txn));
    }
    if (has("leak")) {
        MDB_dbi unnamed;
        must(mdb_txn_begin(env, NULL, 0, &txn));
        must(mdb_dbi_open(txn, NULL, 0, &unnamed));
        must(mdb_drop(txn, unnamed, 0));
        change(txn, unnamed, TABLES, false);
        must(mdb_txn_commit(txn));
    }
    if (has("crash")) {
        must(mdb_txn_begin(env, NULL, 0, &txn));
        work(txn, records, 2);
        _exit(EXIT_SUCCESS);
    }
    if (has("stay")) {
        puts("open");
        fflush(stdout);
        while (getchar() != EOF) {
        }
    }
    mdb_env_close(env);
    return EXIT_SUCCESS;
}
