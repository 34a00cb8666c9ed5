/* An ordinary LMDB program, which knows nothing of `repair`.
 *
 *     ledger FOLDER
 *
 * On its first run it opens a thousand accounts. On every run it adds up their balances. */
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void must(int code)
{
    if (code != MDB_SUCCESS) {
        fprintf(stderr, "ledger: %s\n", mdb_strerror(code));
        exit(EXIT_FAILURE);
    }
}

static void open_accounts(MDB_txn *txn, MDB_dbi accounts)
{
    for (int number = 0; number < 1000; number++) {
        char name[16];
        int balance = 100, len = snprintf(name, sizeof name, "account %03d", number);
        must(mdb_put(txn, accounts, &(MDB_val){(size_t)len, name}, &(MDB_val){sizeof balance, &balance}, 0));
    }
}

static void report(MDB_txn *txn, MDB_dbi accounts)
{
    MDB_cursor *cursor;
    MDB_val name, value;
    int count = 0, total = 0, code;
    must(mdb_cursor_open(txn, accounts, &cursor));
    while ((code = mdb_cursor_get(cursor, &name, &value, MDB_NEXT)) != MDB_NOTFOUND) {
        int balance;
        must(code);
        memcpy(&balance, value.mv_data, sizeof balance);
        count++, total += balance;
    }
    printf("%d accounts hold %d\n", count, total);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: ledger FOLDER\n", stderr);
        return EXIT_FAILURE;
    }
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi accounts;
    MDB_stat size;
    must(mdb_env_create(&env));
    must(mdb_env_open(env, argv[1], 0, 0600));
    must(mdb_txn_begin(env, NULL, 0, &txn));
    must(mdb_dbi_open(txn, NULL, 0, &accounts));
    must(mdb_stat(txn, accounts, &size));
    if (size.ms_entries == 0)
        open_accounts(txn, accounts);
    report(txn, accounts);
    must(mdb_txn_commit(txn));
    mdb_env_close(env);
    return EXIT_SUCCESS;
}
