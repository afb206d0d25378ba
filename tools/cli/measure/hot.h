/* Which threads use the CPU, from two looks at their CPU times. */
#ifndef TOOLS_CLI_MEASURE_HOT_H
#define TOOLS_CLI_MEASURE_HOT_H

#include "tools/cli/cli.h"

#define HOT_COLUMNS "[\"name\", \"cpu_time\", \"carries\"]"

struct hot_thread {
	const char *token; /* for a carrier, that of its virtual thread */
	const char *name;  /* safe */
	int64_t cpu_time;
	bool is_carrier;
	double share; /* of one processor, since the earlier look */
};

/* Starts with only its arena set. */
struct hot_look {
	struct arena arena;
	int64_t time;
	struct hot_thread *threads; /* those with a CPU time, hottest first */
	size_t count;
	struct hot_entry *index;
};

/* From a reply of thread_get_info with HOT_COLUMNS. `earlier` may be empty. */
void hot_read(struct hot_look *look, const struct omis_reply *reply, const struct hot_look *earlier);
/* The first few with at least this share, as a list of targets. NULL if there are none. */
const char *hot_targets(struct hot_look *look, size_t most, double least);
void hot_free(struct hot_look *look);
/* Its name in quotes. For a carrier, that comes from its row of thread_get_backtrace, which may be NULL. */
const char *hot_label(struct arena *arena, const struct hot_thread *thread, const struct omis_row *stack);

#endif
