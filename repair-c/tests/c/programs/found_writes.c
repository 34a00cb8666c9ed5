/* Writes that nobody tracks: those of sys/queue.h, of the kernel, and of other threads and processes. */
#define _DEFAULT_SOURCE
#include "suite.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jobs.h"

/* It forgets the link back. */
#define BUGGY_REMOVE(job) (*(job)->link.tqe_prev = TAILQ_NEXT(job, link))

static void a_buggy_removal_is_rejected_and_undone(uint32_t flags, size_t count)
{
    struct jobs jobs;
    repair_state *state = jobs_open(&jobs, count);
    OK(repair_find_writes(state, flags));
    struct job *second = TAILQ_NEXT(TAILQ_FIRST(&jobs.queue), link), before = *second;

    OK(repair_begin(state));
    BUGGY_REMOVE(second);
    jobs.count--;
    OK(repair_unregister(state, second));
    memset(second, 0xDD, sizeof *second);
    FAILS(repair_commit(state), REPAIR_VIOLATED, "");
    EXPECT(memcmp(second, &before, sizeof before) == 0 && jobs_are_whole(&jobs, count));

    OK(repair_begin(state));
    TAILQ_REMOVE(&jobs.queue, second, link);
    jobs.count--;
    OK(repair_release(state, second));
    OK(repair_commit(state));
    EXPECT(repair_last_verdict(state)->report.clean && jobs_are_whole(&jobs, count - 1));

    /* Tracked and untracked writes to one place, and a record that comes and goes. */
    struct job *first = TAILQ_FIRST(&jobs.queue);
    OK(repair_begin(state));
    first->id = 100;
    REPAIR_SET(state, first->id, 101);
    first->id = 102;
    jobs_add(state, &jobs, 7);
    OK(repair_rollback(state));
    EXPECT(first->id == 0 && jobs_are_whole(&jobs, count - 1));

    /* A write between transactions stays, and the next commit checks it. */
    first->id = 5;
    OK(repair_begin(state));
    FAILS(repair_find_writes(state, flags), REPAIR_BAD_ARGUMENT, "transaction");
    OK(repair_commit(state));
    jobs.count++;
    OK(repair_begin(state));
    FAILS(repair_commit(state), REPAIR_VIOLATED, "[count]");
    EXPECT(first->id == 5 && jobs.count == count);
    jobs.count--;
    jobs_close(state, &jobs);
}

enum { WORDS = 1 << 18, SIZE = 8 * WORDS };
static const char EVEN[] = "root word: u64le[image_size() / 8] @ 0; constraint even: for w in word => w % 2 == 0;";

static repair_state *watch(uint64_t *words, size_t size)
{
    repair_spec *spec = compile(EVEN);
    repair_state *state;
    OK(repair_state_new(spec, words, size, NULL, &state));
    repair_spec_free(spec);
    OK(repair_find_writes(state, 0));
    return state;
}

static uint64_t *mapped(void *at, int flags)
{
    void *words = mmap(at, SIZE, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    EXPECT(words != MAP_FAILED);
    return words;
}

/* The word has been made odd. A clean commit follows, so that no full check becomes due. */
static void expect_undone(repair_state *state, const uint64_t *word)
{
    EXPECT(*word % 2 == 1);
    FAILS(repair_commit(state), REPAIR_VIOLATED, "[even]");
    EXPECT(*word == 0);
    OK(repair_begin(state));
    OK(repair_commit(state));
}

static void *increment(void *word)
{
    ++*(uint64_t *)word;
    return NULL;
}

/* Asks for a userfaultfd in the asynchronous mode. */
static bool kernel_reports_writes(void)
{
    uint64_t request[] = {0xAA, 1 << 15, 0};
    int faults = (int)syscall(SYS_userfaultfd, 1);
    bool does = faults >= 0 && ioctl(faults, _IOWR(0xAA, 0x3F, uint64_t[3]), request) == 0;
    return close(faults) == 0 && does;
}

static void any_writer_is_seen(void)
{
    uint64_t *words = mapped(NULL, MAP_PRIVATE);
    repair_state *state = watch(words, SIZE);
    int ends[2], status;
    OK(repair_begin(state));
    EXPECT(pipe(ends) == 0 && write(ends[1], "\1", 1) == 1 && read(ends[0], words + 9000, 1) == 1);
    expect_undone(state, words + 9000);
    EXPECT(close(ends[0]) == 0 && close(ends[1]) == 0);

    uint64_t before, after;
    OK(repair_bytes_compared(state, &before));
    pthread_t thread;
    OK(repair_begin(state));
    EXPECT(pthread_create(&thread, NULL, increment, words + WORDS - 1) == 0 && pthread_join(thread, NULL) == 0);
    expect_undone(state, words + WORDS - 1);
    OK(repair_bytes_compared(state, &after));
    EXPECT(kernel_reports_writes() ? after - before < SIZE / 8 : after - before > SIZE);

    /* More stretches than the kernel reports at once. */
    OK(repair_begin(state));
    for (size_t at = 0; at < WORDS; at += 1024)
        words[at] = 1;
    expect_undone(state, words + WORDS - 1024);

    /* A child has its own memory, and must not use up what the parent is to hear. */
    OK(repair_begin(state));
    words[3] = 1;
    pid_t child = fork();
    if (child == 0) {
        words[30000] = 1;
        expect_undone(state, words + 30000);
        _exit(EXIT_SUCCESS);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    expect_undone(state, words + 3);

    OK(repair_begin(state));
    mapped(words, MAP_PRIVATE | MAP_FIXED)[5000] = 1;
    expect_undone(state, words + 5000);

    /* Two states in the same pages. */
    repair_state *other = watch(words, SIZE);
    OK(repair_begin(state));
    words[700] = 1;
    OK(repair_begin(other));
    OK(repair_rollback(other));
    expect_undone(state, words + 700);
    repair_state_free(other);
    repair_state_free(state);

    state = watch(mapped(words, MAP_SHARED | MAP_FIXED), SIZE);
    OK(repair_begin(state));
    if ((child = fork()) == 0)
        _exit(increment(words + 40000) != NULL);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    expect_undone(state, words + 40000);
    repair_state_free(state);
    EXPECT(munmap(words, SIZE) == 0);
}

static void found_writes_reach_a_file(void)
{
    uint64_t words[4] = {0};
    write_file("found", words, 16);
    repair_spec *spec = compile(EVEN);
    repair_state *state;
    OK(repair_state_open(spec, "found", REPAIR_NO_SYNC, NULL, &state));
    repair_spec_free(spec);
    FAILS(repair_find_writes(state, 1), REPAIR_BAD_ARGUMENT, "flags");
    OK(repair_find_writes(state, 0));

    OK(repair_begin(state));
    ((uint64_t *)repair_arena(state, NULL))[0] = 2;
    OK(repair_resize(state, 32));
    ((uint64_t *)repair_arena(state, NULL))[3] = 4;
    OK(repair_commit(state));

    OK(repair_begin(state));
    ((uint64_t *)repair_arena(state, NULL))[3] = 6;
    OK(repair_resize(state, 8));
    OK(repair_resize(state, SIZE));
    ((uint64_t *)repair_arena(state, NULL))[WORDS - 1] = 1;
    FAILS(repair_commit(state), REPAIR_VIOLATED, "[even]");
    size_t size;
    EXPECT(((uint64_t *)repair_arena(state, &size))[3] == 4 && size == 32);
    repair_state_free(state);
    EXPECT(read_file("found", words, sizeof words) == 32 && words[0] == 2 && words[3] == 4);
}

void test_found_writes(void)
{
    a_buggy_removal_is_rejected_and_undone(0, 5);
    a_buggy_removal_is_rejected_and_undone(REPAIR_COMPARE_ALL, 5);
    if (is_under_valgrind())
        return;
    a_buggy_removal_is_rejected_and_undone(0, 20000);
    any_writer_is_seen();
    found_writes_reach_a_file();
}
