/* A queue of jobs from malloc, on sys/queue.h as it is: what it costs to find its writes, and to survive a fault. */
#define _DEFAULT_SOURCE

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "cache.h"
#include "measure.h"

struct job {
    uint64_t id;
    TAILQ_ENTRY(job) link;
};

struct queue {
    TAILQ_HEAD(job_list, job) list;
    struct job **all, *chosen;
    bool tracks;
};

static const char SPEC[] =
    "struct Job { id: u64le, next: ptr(Job), prev: u64le }"
    "struct Queue { first: ptr(Job), last: u64le }"
    "root Q: Queue @ 0;"
    "heap jobs: Job;"
    "constraint linked_back: for j in jobs => (if j.next == 0 { Q.last } else { j.next.prev }) == address(j) + 8;"
    "repair linked_back mend \"follow the link back\" likely \"only one job has it\""
    "    { j.next = address(first(after in jobs, after.prev == address(j) + 8 => after)); };"
    "constraint linked_to: for j in jobs, address(j) != Q.first => (Job @ j.prev - 8).next == address(j);"
    "asset \"job {j.id}\": for j in jobs => size 8 named (j.id);";

/* Moves a job from the middle to the end. */
static int defer(repair_state *state, void *context)
{
    struct queue *queue = context;
    struct job *job = queue->chosen, *next = TAILQ_NEXT(job, link);
    if (queue->tracks) {
        must(repair_track(state, job->link.tqe_prev, sizeof job));
        must(repair_track(state, &job->link, sizeof job->link));
        must(repair_track(state, &next->link.tqe_prev, sizeof job));
        must(repair_track(state, queue->list.tqh_last, sizeof job));
        must(repair_track(state, &queue->list.tqh_last, sizeof job));
    }
    TAILQ_REMOVE(&queue->list, job, link);
    TAILQ_INSERT_TAIL(&queue->list, job, link);
    return 0;
}

static void choose(struct queue *queue, uint32_t jobs)
{
    do
        queue->chosen = queue->all[below(jobs)];
    while (TAILQ_NEXT(queue->chosen, link) == NULL || queue->chosen == TAILQ_FIRST(&queue->list));
}

static void sample(const char *name, repair_state *state, struct queue *queue, uint32_t jobs, size_t commits)
{
    double *times = calloc(commits, sizeof *times);
    require(times != NULL, "there is memory");
    /* The first transaction checks and compares everything. */
    choose(queue, jobs);
    must(repair_serve(state, defer, queue));
    uint64_t before, after;
    must(repair_bytes_compared(state, &before));
    double began = seconds(CLOCK_MONOTONIC);
    size_t count = 0;
    do {
        choose(queue, jobs);
        double start = seconds(CLOCK_MONOTONIC);
        must(repair_serve(state, defer, queue));
        times[count++] = (seconds(CLOCK_MONOTONIC) - start) * 1e6;
    } while (count < commits && seconds(CLOCK_MONOTONIC) - began < PATIENCE / 5.0);
    must(repair_bytes_compared(state, &after));
    printf("%-16s%10u%12.1f%12.1f%16zu\n", name, jobs, quantile(times, count, 500), quantile(times, count, 990),
           (size_t)(after - before) / count);
    free(times);
}

static void time_size(uint32_t jobs, size_t commits)
{
    struct queue queue = {.all = calloc(jobs, sizeof(struct job *)), .tracks = true};
    require(queue.all != NULL, "there is memory");
    TAILQ_INIT(&queue.list);
    repair_spec *spec;
    repair_state *state;
    must(repair_spec_compile("queue.dsl", SPEC, &spec));
    must(repair_state_new(spec, &queue.list, sizeof queue.list, NULL, &state));
    repair_spec_free(spec);
    for (uint32_t id = 0; id < jobs; id++) {
        struct job *job = queue.all[id] = malloc(sizeof *job);
        require(job != NULL, "there is memory");
        job->id = id;
        TAILQ_INSERT_TAIL(&queue.list, job, link);
        must(repair_register(state, "Job", job, sizeof *job));
    }

    sample("Tracked by hand", state, &queue, jobs, commits);
    queue.tracks = false;
    must(repair_find_writes(state, REPAIR_COMPARE_ALL));
    sample("All compared", state, &queue, jobs, commits);
    must(repair_find_writes(state, 0));
    sample("Found", state, &queue, jobs, commits);

    choose(&queue, jobs);
    queue.chosen->link.tqe_next = (struct job *)0xBAD0;
    double start = busy_milliseconds();
    must(repair_serve(state, defer, &queue));
    printf("        A request that dies of a wild pointer, with the repair and its second try: %.1f ms\n",
           busy_milliseconds() - start);

    repair_state_free(state);
    for (uint32_t id = 0; id < jobs; id++)
        free(queue.all[id]);
    free(queue.all);
}

void time_queue(uint32_t jobs, size_t commits)
{
    puts("\nA checked request that moves a job in a TAILQ");
    puts("Its writes are        jobs   median µs      99% µs  bytes compared");
    time_size(1000, commits);
    if (jobs >= 100000)
        time_size(jobs / 10, commits);
    time_size(jobs, commits);
}
