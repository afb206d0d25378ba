/* These run inside the pause, one at a time, where JNI and nearly all of JVMTI are forbidden. */
#include <pthread.h>

#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct perf_counter full_count; /* no data if it does not count exactly the full collections */

static int64_t started_at;
static int64_t full_count_at_start;

static void find_full_count(void)
{
	static const char *const full_collectors[] = {"MSC", "PSMarkSweep", "PSParallelCompact",
	                                              "G1 ", "Serial ",     "Parallel "};

	for (size_t i = 0; i < COUNT_OF(full_collectors); i++)
		if (perfdata_text_has(&vm.counters, "sun.gc.collector.1.name", full_collectors[i]) &&
		    !perfdata_find(&vm.counters, "sun.gc.collector.1.invocations", &full_count))
			full_count.data = NULL;
}

void JNICALL gc_events_start(jvmtiEnv *jvmti)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);

	(void)jvmti;
	started_at = clock_steady();
	pthread_once(&once, find_full_count);
	if (full_count.data)
		full_count_at_start = perfdata_number(&full_count);
	traps_fire("gc_has_started", value_record(NULL, 0), NULL, &arena);
	arena_free(&arena);
}

void JNICALL gc_events_finish(jvmtiEnv *jvmti)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct value fields = value_record(NULL, 0);

	(void)jvmti;
	value_add_field(&arena, &fields, "pause",
	                started_at ? value_number(VALUE_DURATION, clock_steady() - started_at) : VALUE_OF_NULL);
	value_add_field(&arena, &fields, "full",
	                started_at && full_count.data ? value_bool(perfdata_number(&full_count) != full_count_at_start)
	                                              : VALUE_OF_NULL);
	started_at = 0;
	traps_fire("gc_has_ended", fields, NULL, &arena);
	arena_free(&arena);
}
