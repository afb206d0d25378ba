/* What can be told of each JVM with no agent, from two looks at its process and its perf counters. */
#ifndef TOOLS_CLI_MEASURE_VITALS_H
#define TOOLS_CLI_MEASURE_VITALS_H

#include "tools/cli/cli.h"

/* Negative where the JVM does not tell. Text is safe. */
struct vital {
	const char *jvm, *name, *node;
	int64_t pid;
	bool attached, stopped;
	bool collecting; /* at this moment */
	int64_t cpu_time, gc_time, heap_used, heap_max, threads, safepoint_sync;
	/* Since the earlier look */
	double cpu_share, gc_share;
	bool has_reached_safepoint;
};

/* Starts with only its arena set. */
struct vitals {
	struct arena arena;
	int64_t time;
	struct vital *items; /* in order of token */
	size_t count;
};

/* `columns` are further ones for jvm_get_info, each after a comma. */
const char *vitals_request(struct arena *arena, const char *targets, const char *columns);
/* `earlier` may be empty. It passes over further counters. */
void vitals_read(struct vitals *vitals, const struct omis_reply *reply, const struct vitals *earlier);
struct vital *vitals_find(const struct vitals *vitals, const char *jvm);
void vitals_free(struct vitals *vitals);

#endif
