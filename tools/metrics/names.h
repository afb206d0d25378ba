/* The metrics of Prometheus's Java client that have more than one source here. */
#ifndef TOOLS_METRICS_NAMES_H
#define TOOLS_METRICS_NAMES_H

#include "tools/metrics/scrape.h"

enum figure {
	USED,
	COMMITTED,
	MOST,
	INITIAL,
	FIGURES,
};

enum count {
	THREADS_LIVE,
	THREADS_PEAK,
	THREADS_DAEMON,
	THREADS_STARTED,
	CLASSES_LOADED,
	CLASSES_TOTAL,
	CLASSES_UNLOADED,
	COMPILE_TIME,
	COUNTS,
};

extern const struct metric names_of_areas[FIGURES], names_of_pools[FIGURES], names_of_counts[COUNTS], name_of_start;

void names_add_collector(struct scrape *scrape, const struct jvm *jvm, const char *name, double count, double seconds);

#endif
