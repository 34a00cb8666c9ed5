/* Requests that die. */
#define _DEFAULT_SOURCE
#include "suite.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jobs.h"

struct request {
    struct jobs jobs;
    repair_state *state;
    int tries;
    /* What it does after it has added a job. */
    int (*then)(struct request *);
};

static int add_then(repair_state *state, void *context)
{
    struct request *request = context;
    request->tries++;
    jobs_add(state, &request->jobs, 1000 + request->jobs.count);
    return request->then(request);
}

static repair_status serve(struct request *request, int (*then)(struct request *))
{
    request->tries = 0, request->then = then;
    return repair_serve(request->state, add_then, request);
}

static int walk(struct request *request)
{
    size_t seen = 0;
    for (const volatile struct job *job = TAILQ_FIRST(&request->jobs.queue); job != NULL; job = job->link.tqe_next)
        seen++;
    assert(seen == request->jobs.count);
    return 0;
}

static int fault(struct request *request)
{
    int *volatile nowhere = (int *)16;
    request->jobs.queue.tqh_first = NULL;
    return *nowhere;
}

static int overflow(struct request *request)
{
    volatile char frame[256];
    frame[0] = 1;
    return request->tries > 0 ? overflow(request) + frame[0] : 0;
}

static int miscount(struct request *request)
{
    request->jobs.count += request->tries > 0;
    return 0;
}

static int decline(struct request *request)
{
    return 6 + request->tries;
}

static void *overflow_twice(void *request)
{
    for (int round = 0; round < 2; round++)
        FAILS(serve(request, overflow), REPAIR_SET_ASIDE, "SIGSEGV");
    return NULL;
}

static int sent_signal(struct request *request)
{
    return kill(getpid(), SIGSEGV) + request->tries;
}

/* The library reads the name, so it is the library that faults. */
static int fault_in_the_library(struct request *request)
{
    void *memory;
    return (int)repair_allocate(request->state, (const char *)16, 8, &memory);
}

static void exit_with_9(int signal)
{
    _exit(signal == SIGSEGV ? 9 : 1);
}

/* How a child ends that serves a request, and then faults outside of one. */
static int fate(struct request *request, int (*then)(struct request *), int (*after)(struct request *))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        serve(request, then);
        _exit(after(request));
    }
    EXPECT(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void other_signals_go_where_they_went(struct request *request)
{
    EXPECT(fate(request, fault, decline) == 9);
    EXPECT(fate(request, fault, fault) == -SIGSEGV);
    EXPECT(fate(request, sent_signal, decline) == -SIGSEGV);
    EXPECT(fate(request, fault_in_the_library, decline) == -SIGSEGV);
    signal(SIGSEGV, exit_with_9);
    EXPECT(fate(request, walk, fault) == 9);
    signal(SIGSEGV, SIG_DFL);
}

void test_requests(void)
{
    struct request request;
    struct jobs *jobs = &request.jobs;
    request.state = jobs_open(jobs, 5);
    OK(repair_find_writes(request.state, 0));
    /* Before any request of this process has installed the handlers. */
    other_signals_go_where_they_went(&request);

    FAILS(repair_serve(request.state, NULL, NULL), REPAIR_BAD_ARGUMENT, "`request` is NULL");
    FAILS(repair_serve(NULL, add_then, NULL), REPAIR_BAD_ARGUMENT, "`state` is NULL");
    OK(serve(&request, walk));
    EXPECT(request.tries == 1 && jobs_are_whole(jobs, 6));
    FAILS(serve(&request, decline), REPAIR_DECLINED, "gave 7");
    EXPECT(request.tries == 1 && jobs_are_whole(jobs, 6));

    /* Earlier damage kills the first try, and the second finds it repaired. */
    struct job *second = TAILQ_NEXT(TAILQ_FIRST(&jobs->queue), link);
    second->link.tqe_next = (struct job *)0xBAD0;
    OK(serve(&request, walk));
    EXPECT(request.tries == 2 && jobs_are_whole(jobs, 7));

    int errors = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO);
    second->link.tqe_next = NULL;
    OK(serve(&request, walk));
    dup2(errors, STDERR_FILENO), close(errors), close(nowhere);
    EXPECT(request.tries == 2 && jobs_are_whole(jobs, 8));

    /* A request that is at fault itself. */
    FAILS(serve(&request, fault), REPAIR_SET_ASIDE, "after try 3: it died of SIGSEGV");
    FAILS(serve(&request, miscount), REPAIR_SET_ASIDE, "[count]");
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, overflow_twice, &request) == 0 && pthread_join(thread, NULL) == 0);
    EXPECT(jobs_are_whole(jobs, 8));
    OK(serve(&request, walk));
    jobs_close(request.state, jobs);
}
