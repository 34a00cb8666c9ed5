/* Harms each structure in every way, repairs it by its module, and counts the cases in which all entries are kept.
 *
 *     campaign ELEMENTS CASES SEED [STRUCTURE]
 *
 * It fails if a verdict differs from that of the structure's own walk. */
#define _DEFAULT_SOURCE
#include "structures.h"

#include <repair.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define WORDS (1 << 18)

/* All allocations are cut from one stretch, at the same address in every run, so that a seed gives one result. The
 * head lies at its start. Nothing is used twice. */
static uint64_t *memory, earlier[WORDS];
static size_t used;
static struct allocation {
    char *start;
    size_t size;
    struct contents contents;
} elements[MOST_ELEMENTS], blocks[8];
static size_t element_count, block_count;
static const struct structure *it;
static repair_state *state;
static uint64_t seed;

static void require(bool holds, const char *what)
{
    if (!holds) {
        printf("%s: %s: %s\n", it->name, what, repair_last_error());
        exit(EXIT_FAILURE);
    }
}

static void must(repair_status status)
{
    require(status == REPAIR_OK, "a call failed");
}

static uint64_t any(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed ^ seed >> 32) * 0x9E3779B97F4A7C15U;
}

static size_t below(size_t end)
{
    return (size_t)(any() >> 32) % end;
}

static struct allocation *find(struct allocation *all, size_t count, const void *pointer)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].start == pointer)
            return &all[i];
    return NULL;
}

bool is_element(const void *pointer)
{
    return find(elements, element_count, pointer);
}

size_t size_of_block(const void *pointer)
{
    const struct allocation *block = find(blocks, block_count, pointer);
    return block ? block->size : 0;
}

static char *allocate(struct allocation *entry, const char *type, size_t size)
{
    *entry = (struct allocation){.start = (char *)&memory[used], .size = size};
    used += size / 8 + 2;
    require(used <= WORDS, "out of room");
    must(repair_register(state, type, entry->start, size));
    return entry->start;
}

void *allocate_block(size_t size)
{
    return allocate(&blocks[block_count++], "", size);
}

void release(void *pointer)
{
    struct allocation *element = find(elements, element_count, pointer), *block = find(blocks, block_count, pointer);
    must(repair_unregister(state, pointer));
    if (element)
        *element = elements[--element_count];
    else if (block)
        *block = blocks[--block_count];
}

static void give_key(char *element, int64_t key)
{
    struct contents contents = {key, "payload"};
    find(elements, element_count, element)->contents = contents;
    memcpy(element, &contents, sizeof contents);
}

static char *new_element(void)
{
    char *element = allocate(&elements[element_count++], "Item", sizeof(struct contents) + it->entry_size);
    give_key(element, (int64_t)any());
    return element;
}

static char *member(void)
{
    return element_count ? elements[below(element_count)].start : NULL;
}

static char *entry_of(char *element)
{
    return element + sizeof(struct contents);
}

static void insert_one(void)
{
    char *near = member(), *element = new_element();
    it->insert(memory, element, near, (unsigned)below(12));
}

static void remove_one(void)
{
    char *element = member();
    it->remove(memory, element);
    release(element);
}

static bool is_whole(void)
{
    for (size_t i = 0; i < element_count; i++)
        if (memcmp(elements[i].start, &elements[i].contents, sizeof(struct contents)) != 0)
            return false;
    return it->count(memory) == (long)element_count;
}

/* Bugs: the header's own operation, with some of its writes taken back. */

static void forget(void (*operation)(void), bool is_one)
{
    static size_t changed[WORDS];
    size_t count = 0, end = used, old_blocks = block_count;
    memcpy(earlier, memory, 8 * (used + 16));
    operation();
    for (size_t at = 0; at < used && block_count == old_blocks && used - end < 16; at++)
        if ((at < end || at >= end + sizeof(struct contents) / 8) && memory[at] != earlier[at])
            changed[count++] = at;
    for (size_t i = 0, one = count ? below(count) : 0; i < count; i++)
        if (is_one ? i == one : below(2))
            memory[changed[i]] = earlier[changed[i]];
}

static void insertion_forgets_a_write(void)
{
    forget(insert_one, true);
}

static void removal_forgets_a_write(void)
{
    forget(remove_one, true);
}

static void insertion_stops_half_way(void)
{
    forget(insert_one, false);
}

static void removal_stops_half_way(void)
{
    forget(remove_one, false);
}

static void never_inserted(void)
{
    new_element();
}

static void freed_but_not_removed(void)
{
    release(member());
}

static void removed_but_not_freed(void)
{
    it->remove(memory, member());
}

static void inserted_twice(void)
{
    char *element = member();
    give_key(element, (int64_t)any());
    it->insert(memory, element, member(), (unsigned)below(12));
}

/* Where a removal looks for its element first, a second one does no harm. There an element is removed with the links
 * that it had earlier. */
static void removed_twice(void)
{
    char *element = member();
    memcpy(earlier, memory, 8 * used);
    size_t end = used;
    it->remove(memory, element);
    release(element);
    for (size_t more = element_count / 4; more; more--)
        insert_one();
    if (it == &LIST || it == &TAILQ || it == &CIRCLEQ || it == &RB || it == &UTHASH) {
        it->remove(memory, element);
        return;
    }
    char *other = member();
    size_t at = (size_t)((uint64_t *)(void *)entry_of(other) - memory);
    if (at < end)
        memcpy(entry_of(other), &earlier[at], it->entry_size);
    it->remove(memory, other);
    release(other);
}

static void links_copied(void)
{
    char *to = member();
    memmove(entry_of(to), entry_of(member()), it->entry_size);
}

static void moved_by_realloc(void)
{
    char *old = member(), *moved = new_element();
    give_key(moved, find(elements, element_count, old)->contents.key);
    memcpy(entry_of(moved), entry_of(old), it->entry_size);
    release(old);
}

static void head_initialised_again(void)
{
    it->start(memory);
}

static void links_cleared(void)
{
    memset(entry_of(member()), 0, it->entry_size);
}

static void key_changed_in_place(void)
{
    give_key(member(), (int64_t)any());
}

/* Stray writes, to any word that the structure keeps for itself. */

static uint64_t *link_word(void)
{
    size_t each = it->entry_size / 8, words = it->head_size / 8 + element_count * each;
    for (size_t i = 0; i < block_count; i++)
        words += blocks[i].size / 8;
    size_t at = below(words);
    for (size_t i = 0; i < block_count; at -= blocks[i++].size / 8)
        if (at < blocks[i].size / 8)
            return (uint64_t *)(void *)blocks[i].start + at;
    if (at >= element_count * each)
        return memory + (at - element_count * each);
    return (uint64_t *)(void *)entry_of(elements[at / each].start) + at % each;
}

static void bit_flipped(void)
{
    uint64_t *word = link_word();
    *word ^= UINT64_C(1) << below(below(2) ? 16 : 64);
}

static void word_cleared(void)
{
    *link_word() = 0;
}

static void wild_word(void)
{
    uint64_t *word = link_word();
    *word = any();
}

static void another_link(void)
{
    uint64_t *word = link_word();
    *word = *link_word();
}

static void text_overrun(void)
{
    char *entry = entry_of(member());
    memset(entry, 'A', 1 + below(it->entry_size));
}

static void head_overwritten(void)
{
    size_t at = below(it->head_size / 8);
    memory[at] = below(2) ? any() : *link_word();
}

static void five_stray_writes(void)
{
    static void (*const kinds[])(void) = {bit_flipped, word_cleared, wild_word, another_link};
    for (int i = 0; i < 5; i++)
        kinds[below(COUNT(kinds))]();
}

#define KIND(harm) {#harm, harm}
static const struct kind {
    const char *name;
    void (*harm)(void);
} KINDS[] = {
    KIND(insertion_forgets_a_write), KIND(removal_forgets_a_write), KIND(insertion_stops_half_way),
    KIND(removal_stops_half_way), KIND(never_inserted), KIND(freed_but_not_removed), KIND(removed_but_not_freed),
    KIND(inserted_twice), KIND(removed_twice), KIND(links_copied), KIND(moved_by_realloc),
    KIND(head_initialised_again), KIND(links_cleared), KIND(bit_flipped), KIND(word_cleared), KIND(wild_word),
    KIND(another_link), KIND(text_overrun), KIND(head_overwritten), KIND(five_stray_writes),
    KIND(key_changed_in_place), /* only where there are keys */
};

/* The exit status of a case. A bug that kills the program by itself, or does no harm, makes no case. */
enum outcome { NO_CASE = 10, KEPT, KEPT_WITH_CONSENT, NOT_KEPT };

static void give_up(int signal)
{
    (void)signal;
    _exit(NO_CASE);
}

static enum outcome run_case(const struct kind *kind)
{
    signal(SIGSEGV, give_up), signal(SIGVTALRM, give_up);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    kind->harm();
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    signal(SIGSEGV, SIG_DFL);
    if (is_whole())
        return NO_CASE;
    repair_status status = repair_fix(state, 0);
    bool asks = status == REPAIR_WOULD_LOSE;
    if (asks)
        status = repair_fix(state, REPAIR_ALLOW_LOSS);
    require(status != REPAIR_OK || repair_last_verdict(state)->repaired, "damage has passed the check");
    return status != REPAIR_OK || !is_whole() ? NOT_KEPT : asks ? KEPT_WITH_CONSENT : KEPT;
}

static enum outcome outcome_of(const struct kind *kind)
{
    for (int tries = 0; tries < 1000; tries++) {
        int status;
        seed = any();
        fflush(stdout);
        pid_t child = fork();
        if (child == 0)
            _exit((int)run_case(kind));
        require(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) >= NO_CASE, kind->name);
        if (WEXITSTATUS(status) != NO_CASE)
            return (enum outcome)WEXITSTATUS(status);
    }
    require(false, "a kind of damage does no harm");
    return NO_CASE;
}

/* What the header does must pass every commit. Bytes that are tracked and do not change cost no check. */
static void commit(void (*operation)(void))
{
    must(repair_begin(state));
    must(repair_track(state, memory, it->head_size));
    for (size_t i = 0; i < element_count; i++)
        must(repair_track(state, elements[i].start, elements[i].size));
    for (size_t i = 0; i < block_count; i++)
        must(repair_track(state, blocks[i].start, blocks[i].size));
    operation();
    must(repair_commit(state));
    require(is_whole(), "a healthy structure fails its own walk");
}

static void build(size_t size)
{
    char text[512];
    repair_spec *spec;
    snprintf(text, sizeof text,
             "struct Item { contents: bytes[16], key: i64le @ 0, link: it::%s @ 16 }"
             "root top: it::Head @ 0; heap items: Item; %s",
             it->entry_type, it->import);
    must(repair_spec_compile("campaign.dsl", text, &spec));
    memset(memory, 0, 8 * WORDS);
    used = 8, element_count = block_count = 0;
    it->start(memory);
    must(repair_state_new(spec, memory, it->head_size, NULL, &state));
    repair_spec_free(spec);
    for (int i = 0; i < 6; i++)
        commit(i < 3 ? insert_one : remove_one);
    while (element_count < size)
        commit(element_count && below(4) == 0 ? remove_one : insert_one);
    must(repair_check(state));
    require(repair_last_verdict(state)->report.clean, "a healthy structure fails the check");
}

static void run_campaign(size_t size, int cases)
{
    int total = 0, kept = 0, unasked = 0;
    build(size);
    for (size_t k = 0; k < COUNT(KINDS) - !it->has_keys; k++) {
        int lost = 0;
        for (int i = 0; i < cases; i++, total++) {
            enum outcome outcome = outcome_of(&KINDS[k]);
            lost += outcome == NOT_KEPT, kept += outcome != NOT_KEPT, unasked += outcome == KEPT;
        }
        if (lost)
            printf("  %s: %d of %d not kept\n", KINDS[k].name, lost, cases);
    }
    printf("%s: %d cases, all entries kept in %d, without consent in %d\n", it->name, total, kept, unasked);
    repair_state_free(state);
}

int main(int count, char **arguments)
{
    const struct structure *all[] = {&SLIST, &STAILQ, &LIST, &TAILQ, &CIRCLEQ, &SPLAY, &RB, &UTHASH};
    size_t size = count < 4 ? 0 : strtoul(arguments[1], NULL, 10);
    if (size < 8 || size > MOST_ELEMENTS / 2) {
        fprintf(stderr, "usage: campaign ELEMENTS CASES SEED [STRUCTURE], with 8 to %d elements\n", MOST_ELEMENTS / 2);
        return EXIT_FAILURE;
    }
    memory = mmap((void *)0x3A5C71230000, 8 * WORDS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return EXIT_FAILURE;
    for (size_t i = 0; i < COUNT(all); i++) {
        it = all[i], seed = strtoull(arguments[3], NULL, 10);
        if (count == 4 || strcmp(arguments[4], it->name) == 0)
            run_campaign(size, atoi(arguments[2]));
    }
}
