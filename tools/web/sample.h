/* What one look says of one JVM. */
#ifndef TOOLS_WEB_SAMPLE_H
#define TOOLS_WEB_SAMPLE_H

#include "tools/cli/measure/vitals.h"

/* page/cluster.js has the same order. The first five are the overview's. */
enum figure {
	FIGURE_HEAP,
	FIGURE_CPU,
	FIGURE_GC,
	FIGURE_THREADS,
	FIGURE_HEAP_MAX,
	FIGURE_EDEN,
	FIGURE_SURVIVORS,
	FIGURE_OLD,
	FIGURE_METASPACE,
	FIGURE_CODE,
	FIGURE_ALLOCATION, /* bytes a second */
	FIGURE_PAUSE,      /* the mean since the last look, for each collector */
	FIGURE_CLASSES = FIGURE_PAUSE + 3,
	FIGURE_COMPILING,
	FIGURE_END,
};

enum {
	SAMPLE_COLLECTORS = FIGURE_CLASSES - FIGURE_PAUSE
};

/* Counters beyond the vitals. They start zeroed. */
struct counters {
	bool exist, is_zgc, is_shenandoah;
	int64_t eden, eden_size, survivors, old, metaspace, classes, compile_time;
	int64_t pauses[SAMPLE_COLLECTORS], pause_time[SAMPLE_COLLECTORS];
};

/* The actions that give them, to follow a request of vitals. */
extern const char sample_actions[];

void sample_add_counter(struct counters *counters, const char *name, const struct omis_value *value);
/* What is unknown is NaN. `before` has no counters at the first look. */
void sample_work_out(const struct vital *vital, const struct counters *now, const struct counters *before,
                     int64_t elapsed, float figures[FIGURE_END]);

#endif
