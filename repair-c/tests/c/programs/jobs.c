#include "suite.h"

#include "jobs.h"

static const char SPEC[] =
    "struct Job { id: u64le, next: ptr(Job), prev: u64le }"
    "struct Jobs { first: ptr(Job), last: u64le, count: u64le }"
    "root J: Jobs @ 0;"
    "heap jobs: Job;"
    "set queued: Job;"
    "rule for J.first != 0 => (Job @ J.first) in queued;"
    "rule for j in queued, defined(Job @ j.next) => (Job @ j.next) in queued;"
    "constraint linked_back: for j in queued => (if j.next == 0 { J.last } else { j.next.prev }) == address(j) + 8;"
    "repair linked_back mend \"follow the link back\" likely \"only one job has it\""
    "    { j.next = address(first(after in jobs, after.prev == address(j) + 8 => after)); };"
    "constraint placed: for j in jobs => j in queued;"
    "external count: J.count = size(jobs);"
    "asset \"job {j.id}\": for j in jobs => size 8 named (j.id);";

repair_state *jobs_open(struct jobs *jobs, size_t count)
{
    *jobs = (struct jobs){.count = 0};
    TAILQ_INIT(&jobs->queue);
    repair_spec *spec = compile(SPEC);
    repair_state *state;
    OK(repair_state_new(spec, jobs, sizeof *jobs, NULL, &state));
    repair_spec_free(spec);
    for (size_t id = 0; id < count; id++)
        jobs_add(state, jobs, id);
    OK(repair_read_in(state));
    EXPECT(repair_last_verdict(state)->report.clean);
    return state;
}

void jobs_add(repair_state *state, struct jobs *jobs, uint64_t id)
{
    void *memory;
    OK(repair_allocate(state, "Job", sizeof(struct job), &memory));
    struct job *job = memory;
    job->id = id;
    TAILQ_INSERT_TAIL(&jobs->queue, job, link);
    jobs->count++;
}

bool jobs_are_whole(const struct jobs *jobs, size_t count)
{
    struct job *const *link = &jobs->queue.tqh_first;
    size_t seen = 0;
    for (; *link != NULL && (*link)->link.tqe_prev == link; link = &(*link)->link.tqe_next)
        seen++;
    return *link == NULL && jobs->queue.tqh_last == link && seen == count && jobs->count == count;
}

void jobs_close(repair_state *state, struct jobs *jobs)
{
    repair_state_free(state);
    for (struct job *job = TAILQ_FIRST(&jobs->queue), *next; job != NULL; job = next) {
        next = TAILQ_NEXT(job, link);
        free(job);
    }
}
