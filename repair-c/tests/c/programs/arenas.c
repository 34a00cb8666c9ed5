/* Transactions, policies and events, on a few accounts and their total. */
#include "suite.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <syslog.h>
#include <unistd.h>

struct bank {
    uint32_t total;
    uint32_t balance[3];
};

static const struct bank OPENING = {60, {10, 20, 30}};
static repair_spec *spec;
static repair_state *state;
static struct bank bank;

static void reopen(repair_policies policies)
{
    repair_state_free(state);
    bank = OPENING;
    OK(repair_state_new(spec, &bank, sizeof bank, &(repair_setup){.policies = policies}, &state));
    OK(repair_read_in(state));
}

static const repair_verdict *verdict(void)
{
    return repair_last_verdict(state);
}

/* A deposit that forgets the total. */
static repair_status deposit_badly(void)
{
    OK(repair_begin(state));
    REPAIR_SET(state, bank.balance[0], bank.balance[0] + 1);
    return repair_commit(state);
}

static void transfer(struct bank *within)
{
    OK(repair_begin(state));
    REPAIR_SET(state, within->balance[2], within->balance[2] - 1);
    REPAIR_SET(state, within->balance[1], within->balance[1] + 1);
    OK(repair_commit(state));
}

static void a_commit_follows_its_policy(void)
{
    reopen((repair_policies){0});
    transfer(&bank);
    EXPECT(verdict()->report.clean && verdict()->plan == NULL && bank.balance[1] == 21);
    FAILS(deposit_badly(), REPAIR_VIOLATED, "the total is 60");
    EXPECT(bank.balance[0] == 10 && !verdict()->report.clean);
    EQUAL(verdict()->report.violations[0].field, "Bank.total");

    reopen((repair_policies){.on_commit = REPAIR_REPORT});
    OK(deposit_badly());
    EXPECT(bank.balance[0] == 11 && bank.total == 60 && !verdict()->report.clean && !verdict()->repaired);

    OK(repair_set_policies(state, &(repair_policies){.on_commit = REPAIR_SKIP}));
    OK(deposit_badly());
    EXPECT(verdict()->scope == REPAIR_UNCHECKED);

    OK(repair_set_policies(state, &(repair_policies){.on_commit = REPAIR_FIX}));
    OK(deposit_badly());
    EXPECT(bank.total == 63 && verdict()->repaired && verdict()->plan->grade == REPAIR_RECOMPUTE);

    repair_statistics statistics;
    OK(repair_get_statistics(state, &statistics));
    EXPECT(statistics.incremental_checks + statistics.full_checks >= 3);
}

static void an_open_transaction_can_be_taken_back(void)
{
    reopen((repair_policies){0});
    OK(repair_begin(state));
    REPAIR_SET(state, bank.total, 1);
    REPAIR_SET(state, bank, (struct bank){0});
    OK(repair_rollback(state));
    EXPECT(memcmp(&bank, &OPENING, sizeof bank) == 0);

    struct bank *wild = (struct bank *)0xBAD0;
    OK(repair_begin(state));
    REPAIR_SET(state, wild->total, 1);
    EXPECT(repair_commit(state) != REPAIR_OK);

    OK(repair_begin(state));
    REPAIR_SET(state, bank.balance[0], 0);
    bank.total = 7;
    OK(repair_recover(state));
    EXPECT(memcmp(&bank, &OPENING, sizeof bank) == 0 && verdict()->repaired);

    OK(repair_begin(state));
    REPAIR_SET(state, bank.total, 1);
    repair_state_free(state);
    state = NULL;
    EXPECT(bank.total == 60);
}

static void full_checks_find_wild_writes(void)
{
    reopen((repair_policies){.schedule_commits = 1});
    OK(repair_check_if_due(state));
    EXPECT(verdict()->scope == REPAIR_UNCHECKED);
    transfer(&bank);
    bank.total = 7;
    OK(repair_check(state));
    EXPECT(verdict()->scope == REPAIR_FULL && verdict()->report.total == 1 && bank.total == 7);
    FAILS(repair_before_writing(state), REPAIR_VIOLATED, "the total is 7");
    OK(repair_check_if_due(state));
    EXPECT(verdict()->repaired && bank.total == 60);

    reopen((repair_policies){.on_begin = REPAIR_ROLL_BACK});
    bank.total = 7;
    FAILS(repair_begin(state), REPAIR_VIOLATED, "the total is 7");
    OK(repair_fix(state, 0));
    transfer(&bank);
}

static bool share_out(void *context, void *arena, size_t size)
{
    struct bank *within = arena;
    ++*(int *)context;
    within->total = within->balance[0] + within->balance[1] + within->balance[2];
    return size == sizeof *within;
}

static void a_rebuild_comes_first_and_a_deadline_ends_a_repair(void)
{
    static int calls;
    FAILS(repair_spec_rebuild(spec, (const char *[]){"totl"}, 1, share_out, &calls), REPAIR_BAD_SPEC, "totl");
    OK(repair_spec_rebuild(spec, (const char *[]){"total"}, 1, share_out, &calls));
    reopen((repair_policies){0});
    bank.total = 7;
    OK(repair_fix(state, 0));
    EXPECT(calls == 1 && bank.total == 60 && verdict()->repaired);

    OK(repair_spec_set_deadline(spec, 0));
    reopen((repair_policies){0});
    bank.total = 7;
    FAILS(repair_fix(state, 0), REPAIR_NOT_REPAIRABLE, "deadline");
    EXPECT(bank.total == 7);
    OK(repair_spec_set_deadline(spec, REPAIR_NO_DEADLINE));
}

static void listen_and_meddle(void *context, int priority, const char *line)
{
    *(int *)context += priority == LOG_WARNING && strstr(line, "the total is 60") != NULL;
    FAILS(repair_rollback(state), REPAIR_BAD_ARGUMENT, "has not returned yet");
}

static void events_reach_a_listener(void)
{
    int heard = 0;
    reopen((repair_policies){0});
    repair_listen(listen_and_meddle, &heard);
    transfer(&bank);
    EXPECT(heard == 0);
    FAILS(deposit_badly(), REPAIR_VIOLATED, "the total is 60");
    EXPECT(heard > 0);
    heard = 0;
    repair_listen(NULL, NULL);
    EXPECT(deposit_badly() == REPAIR_VIOLATED && heard == 0);
}

static void types_are_compared_with_the_spec(void)
{
    struct padded {
        uint8_t total;
        uint32_t balance[3];
    };
    struct open {
        uint32_t total;
        uint32_t balance[];
    };
    const repair_field exact[] = {REPAIR_FIELD(struct bank, total), REPAIR_FIELD(struct bank, balance)};
    const repair_field flexible[] = {REPAIR_FIELD(struct open, total), REPAIR_FLEXIBLE(struct open, balance)};
    const repair_field narrow[] = {REPAIR_FIELD(struct padded, total), REPAIR_FIELD(struct padded, balance)};
    const repair_type types[] = {
        REPAIR_TYPE("Bank", struct bank, exact),
        REPAIR_TYPE("Bank", struct open, flexible),
        REPAIR_TYPE("Bank", struct padded, narrow),
    };
    repair_state *other;
    for (int index = 0; index < 2; index++) {
        OK(repair_state_new(spec, &bank, sizeof bank, &(repair_setup){.root = &types[index]}, &other));
        repair_state_free(other);
    }
    const char *words = "Bank.total: the size is 4 in the spec, and 1 in the program";
    repair_setup as_root = {.root = &types[2]}, by_name = {.types = types, .type_count = 3};
    FAILS(repair_state_new(spec, &bank, sizeof bank, &as_root, &other), REPAIR_BAD_SPEC, words);
    FAILS(repair_state_new(spec, &bank, sizeof bank, &by_name, &other), REPAIR_BAD_SPEC, words);
}

static void a_shared_mapping_is_repaired_under_a_journal(void)
{
    write_file("mapped", &OPENING, sizeof OPENING);
    int file = open("mapped", O_RDWR);
    struct bank *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(shared != MAP_FAILED && close(file) == 0);
    shared->total = 7;
    repair_state_free(state);
    OK(repair_state_new(spec, shared, sizeof *shared, NULL, &state));
    OK(repair_state_maps(state, "mapped"));
    OK(repair_read_in(state));
    EXPECT(shared->total == 60 && verdict()->repaired && repair_arena(state, NULL) == shared);
    transfer(shared);
    repair_state_free(state);
    state = NULL;
    munmap(shared, sizeof *shared);
}

static void commits_reach_a_file(void)
{
    struct bank stored = {7, {10, 20, 30}};
    uint32_t words[8];
    size_t size;
    write_file("stored", &stored, sizeof stored);
    OK(repair_state_open(spec, "stored", REPAIR_NO_SYNC, NULL, &state));
    EXPECT(verdict()->repaired);
    transfer(repair_arena(state, &size));
    EXPECT(size == sizeof stored);
    OK(repair_begin(state));
    OK(repair_resize(state, size + 4));
    OK(repair_commit(state));
    EXPECT(read_file("stored", words, sizeof words) == size + 4 && words[0] == 60 && words[2] == 21);
    repair_state *second;
    FAILS(repair_state_open(spec, "stored", 0, NULL, &second), REPAIR_IN_USE, "locked");
    repair_state_free(state);
    state = NULL;
}

void test_arenas(void)
{
    spec = compile("struct Bank { total: u32le, balance: u32le[3] } root B: Bank @ 0;"
                   "external total \"the total is {B.total}\": B.total = sum(b in B.balance => b);");
    a_commit_follows_its_policy();
    an_open_transaction_can_be_taken_back();
    full_checks_find_wild_writes();
    events_reach_a_listener();
    types_are_compared_with_the_spec();
    a_shared_mapping_is_repaired_under_a_journal();
    commits_reach_a_file();
    a_rebuild_comes_first_and_a_deadline_ends_a_repair();
    repair_spec_free(spec);
}
