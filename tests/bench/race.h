/*
 * Two things that are timed in turns, and compared by their medians, since absolute times on a shared machine move by
 * more than the targets do.
 */
#ifndef TESTS_BENCH_RACE_H
#define TESTS_BENCH_RACE_H

#include <stddef.h>

struct race {
	double first, second; /* the medians */
	double low, high;     /* the quartiles of each pair's first over its second */
};

struct course {
	double (*time)(void *runner);
	int warm_up, rounds;
};

struct race race_run(const struct course *course, void *first, void *second);
/* It sorts the samples. */
double quantile(double *samples, size_t count, double share);

#endif
