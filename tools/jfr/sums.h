/* Counts and totals by name. Past LIMIT_JFR_KEYS names, further ones are summed as "(others)". */
#ifndef TOOLS_JFR_SUMS_H
#define TOOLS_JFR_SUMS_H

#include <stdint.h>

#include "protocol/base/containers.h"

struct sum {
	UT_hash_handle hh;
	int64_t count, total, most;
	char name[];
};

/* It starts zeroed. */
struct sums {
	struct sum *first; /* the next is hh.next */
	int64_t count, total;
};

/* Makes it if it is new, and exits if memory is out. NULL is "(unknown)", and a long name is cut. */
struct sum *sums_find(struct sums *sums, const char *name);
void sums_add(struct sums *sums, const char *name, int64_t amount);
/* The greatest first, and equals by name. */
void sums_sort_by_total(struct sums *sums);
void sums_sort_by_count(struct sums *sums);
void sums_free(struct sums *sums);

#endif
