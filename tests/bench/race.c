#include "tests/bench/race.h"

#include <stdlib.h>

#include "tests/harness/tool.h"

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, size_t count, double share)
{
	qsort(samples, count, sizeof(double), compare_doubles);
	return samples[(size_t)(share * (double)(count - 1))];
}

struct race race_run(const struct course *course, void *first, void *second)
{
	size_t rounds = (size_t)course->rounds;
	double *firsts = keep(3 * rounds * sizeof(double));
	double *seconds = firsts + rounds;
	double *ratios = seconds + rounds;

	for (int round = -course->warm_up; round < course->rounds; round++) {
		int at = round < 0 ? 0 : round;

		firsts[at] = course->time(first);
		seconds[at] = course->time(second);
		ratios[at] = firsts[at] / seconds[at];
	}
	return (struct race){quantile(firsts, rounds, 0.5), quantile(seconds, rounds, 0.5),
	                     quantile(ratios, rounds, 0.25), quantile(ratios, rounds, 0.75)};
}
