/* These run inside the pause, one at a time, where JNI and nearly all of JVMTI are forbidden. */
#include <pthread.h>
#include <stdatomic.h>

#include "jvmlm/events/happening.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct perf_counter full_count; /* no data if it does not count exactly the full collections */

static int64_t started_at;
static int64_t full_count_at_start;
static atomic_uint_least64_t finished;

static void find_full_count(void)
{
	static const char *const full_collectors[] = {"MSC", "PSMarkSweep", "PSParallelCompact",
	                                              "G1 ", "Serial ",     "Parallel "};

	for (size_t i = 0; i < COUNT_OF(full_collectors); i++)
		if (perfdata_text_has(&vm.counters, "sun.gc.collector.1.name", full_collectors[i]) &&
		    !perfdata_find(&vm.counters, "sun.gc.collector.1.invocations", &full_count))
			full_count.data = NULL;
}

int64_t gc_events_full_count(void)
{
	pthread_once(&once, find_full_count);
	return full_count.data ? perfdata_number(&full_count) : -1;
}

uint64_t gc_events_count(void)
{
	return finished;
}

void JNICALL gc_events_start(jvmtiEnv *jvmti)
{
	(void)jvmti;
	started_at = clock_steady();
	full_count_at_start = gc_events_full_count();
	happening_fire(&HAPPENING("gc_has_started"));
}

void JNICALL gc_events_finish(jvmtiEnv *jvmti)
{
	struct happening happening = HAPPENING("gc_has_ended");

	(void)jvmti;
	happening_add_number(&happening, "pause", VALUE_DURATION, started_at ? clock_steady() - started_at : -1);
	happening_add(&happening, "full",
	              started_at && full_count_at_start >= 0 ? value_bool(gc_events_full_count() != full_count_at_start)
	                                                     : VALUE_OF_NULL);
	started_at = 0;
	happening_fire(&happening);
	finished++;
	if (sources_have_patrol())
		workers_request_patrol();
}
