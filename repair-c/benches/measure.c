#define _POSIX_C_SOURCE 200809L

#include "measure.h"

#include <stdio.h>
#include <stdlib.h>

void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "not so: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

/* SplitMix64. */
uint64_t random_word(void)
{
    static uint64_t seed = 4;
    uint64_t word = seed += 0x9E3779B97F4A7C15;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
}

uint32_t below(uint32_t bound)
{
    return (uint32_t)(random_word() % bound);
}

double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double busy_milliseconds(void)
{
    return seconds(CLOCK_THREAD_CPUTIME_ID) * 1e3;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *times, size_t count, size_t thousandths)
{
    qsort(times, count, sizeof *times, ascending);
    return times[(count - 1) * thousandths / 1000];
}
