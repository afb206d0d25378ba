/* What a report is made from: tables over all the files, and a few figures of each. */
#ifndef TOOLS_JFR_FIGURES_H
#define TOOLS_JFR_FIGURES_H

#include "tools/jfr/files.h"
#include "tools/jfr/samples.h"

enum topic {
	TOPIC_GC,
	TOPIC_ALLOCATION,
	TOPIC_CPU,
	TOPIC_LOCKS,
	TOPIC_COMPILATION,
	TOPIC_CODE_CACHE,
	TOPIC_OPERATIONS,
	TOPIC_NONE,
};

enum tally {
	TALLY_PAUSES, /* `most` is the longest single pause */
	TALLY_CLASSES,
	TALLY_THREADS,
	TALLY_SITES,
	TALLY_METHODS,
	TALLY_LOCKS,
	TALLY_COMPILATIONS,
	TALLY_DEOPTIMIZATIONS,
	TALLY_CODE_HEAPS, /* at its fullest: `most` is used of `total`. `count` is how often it was full */
	TALLY_OPERATIONS,
	TALLY_END,
};

/* The greatest of some amounts, and whose it is. */
struct peak {
	double amount;
	char name[128];
};

/* Of one file. */
struct figures {
	const struct file *file;
	bool is_recorded[TOPIC_NONE]; /* it has such events, or says that they were on */
	int64_t paused, full_count, full_time, explicit_count, explicit_time;
	struct peak pause, operation, code_heap;
	int64_t heap_max, heap_after, heap_after_time; /* the last collection's */
	int64_t allocated, blocked, lost;
	int64_t code_full_count, compiled_count, compile_time;
	double jvm_load, machine_load; /* sums of load_count samples */
	int64_t load_count;
};

struct study {
	struct files files;
	struct figures *figures; /* one for each file */
	struct sums tallies[TALLY_END];
};

/* Reads the files that the command line names, and sorts the tallies. */
void figures_gather(struct study *study, struct cli *cli);
void figures_free(struct study *study);

/* For each second of the file's, or 0 if it has no duration. */
double figures_rate(const struct figures *figures, int64_t amount);
/* Of an amount that is not negative. */
int64_t figures_whole(double amount);

#endif
