/* A queue of jobs on sys/queue.h as it is. */
#ifndef JOBS_H
#define JOBS_H

#include <repair.h>
#include <sys/queue.h>

struct job {
    uint64_t id;
    TAILQ_ENTRY(job) link;
};

struct jobs {
    TAILQ_HEAD(job_queue, job) queue;
    uint64_t count;
};

/* Gives a state with so many jobs, numbered from 0. */
repair_state *jobs_open(struct jobs *jobs, size_t count);
void jobs_add(repair_state *state, struct jobs *jobs, uint64_t id);
bool jobs_are_whole(const struct jobs *jobs, size_t count);
void jobs_close(repair_state *state, struct jobs *jobs);

#endif
