/* Finds the processes that have libjvm mapped, at the cost of one stat call for each of the others. */
#ifndef NLM_DISCOVERY_SCAN_H
#define NLM_DISCOVERY_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct scan {
	struct suspect *suspects;
	uint64_t round;
};

enum scan_verdict {
	SCAN_NO_JVM,
	SCAN_JVM,
};

/* Calls `examine` for each process that may have become a JVM since it was last examined. */
void scan_run(struct scan *scan, enum scan_verdict (*examine)(void *data, pid_t pid), void *data);
/* The JVM has ended, so its pid deserves a fresh look. */
void scan_forget(struct scan *scan, pid_t pid);
void scan_free(struct scan *scan);

#endif
