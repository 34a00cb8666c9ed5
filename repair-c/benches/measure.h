/* What the benchmarks share. */
#ifndef MEASURE_H
#define MEASURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* Commits that are far too slow are sampled only for this many seconds. */
enum { PATIENCE = 10 };

void require(bool holds, const char *what);
uint64_t random_word(void);
uint32_t below(uint32_t bound);
double seconds(clockid_t clock);
/* This thread's time on a processor, which other programs disturb less than the clock. */
double busy_milliseconds(void);
double quantile(double *times, size_t count, size_t thousandths);

/* The benchmark of writes that are found, and of requests that die. */
void time_queue(uint32_t jobs, size_t commits);

#endif
