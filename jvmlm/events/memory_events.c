/* Memory that runs low or out, and objects that are freed. */
#include <string.h>

#include "jvmlm/events/happening.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/heap/objects.h"
#include "jvmlm/java/pools.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/vm/classes.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"

#define DEFAULT_SHARE 0.9
#define TROUGH_TIME (1 * SECOND)

enum {
	POOLS_MOST = 64, /* a trap remembers a bit for each */
	POOL_NAME_LONGEST = 64,
};

/* In the thread that failed to allocate, so with no JNI call. */
void JNICALL memory_events_exhaust(jvmtiEnv *jvmti, JNIEnv *jni, jint flags, const void *reserved, const char *message)
{
	struct happening happening = HAPPENING("jvm_has_exhausted");

	(void)jvmti, (void)jni, (void)reserved;
	message = message ? message : "";
	happening_add(&happening, "resource",
	              value_string(flags & JVMTI_RESOURCE_EXHAUSTED_THREADS                         ? "threads"
	                           : flags & JVMTI_RESOURCE_EXHAUSTED_JAVA_HEAP                     ? "heap"
	                           : strstr(message, "Metaspace") || strstr(message, "class space") ? "metaspace"
	                                                                                            : "memory"));
	happening_add(&happening, "message", value_string_repaired(&happening.arena, message, strlen(message)));
	happening_fire(&happening);
}

static struct level {
	char name[POOL_NAME_LONGEST];
	int64_t threshold; /* the last that the beans gave */
} levels[POOLS_MOST];

/* What stands in for "after collection" while the beans cannot be asked. */
static struct {
	int64_t full_count;
	uint64_t pauses;
	int64_t since, least;
} trough;

struct reading {
	const struct pool *pool;
	struct level *level;
	int64_t used;
};

static struct level *level_of(const char *name)
{
	struct level *level = levels;

	while (level < levels + POOLS_MOST - 1 && *level->name &&
	       strncmp(level->name, name, POOL_NAME_LONGEST - 1) != 0)
		level++;
	if (!*level->name)
		strncat(level->name, name, POOL_NAME_LONGEST - 1);
	return level;
}

static bool admits_crossing(const struct happening *happening, struct trap *trap)
{
	uint64_t *is_low = &trap->memory;
	const struct reading *reading = happening->data;
	struct value threshold = call_argument(&trap->call, 1);
	struct value glob = call_argument(&trap->call, 2);
	uint64_t bit = UINT64_C(1) << (reading->level - levels);
	bool was_low = *is_low & bit;

	if (glob.type == VALUE_STRING ? !text_matches(glob.text, reading->pool->name) : reading->pool->young)
		return false;
	if (threshold.type == VALUE_NULL)
		threshold = reading->level->threshold > 0 ? value_int(reading->level->threshold)
		                                          : value_real(VALUE_SHARE, DEFAULT_SHARE);
	int64_t bytes = pools_threshold(threshold, reading->pool->usage.max);

	*is_low = bytes >= 0 && reading->used >= bytes ? *is_low | bit : *is_low & ~bit;
	return (*is_low & bit) && !was_low;
}

/* After a full collection. Where none is told, the least of a second in which the collector was at work. -1 until then.
 */
static int64_t estimate_collected(int64_t used)
{
	int64_t full_count = gc_events_full_count();

	if (full_count >= 0)
		return full_count != trough.full_count ? used : -1;
	if (!trough.since || used < trough.least)
		trough.least = used;
	trough.since = trough.since ? trough.since : clock_steady();
	if (clock_steady() - trough.since < TROUGH_TIME || gc_events_count() == trough.pauses)
		return -1;
	trough.since = 0;
	trough.pauses = gc_events_count();
	return trough.least;
}

static void judge(const struct pool *pool, bool estimated)
{
	struct happening happening = HAPPENING("memory_is_low");
	struct reading reading = {pool, level_of(pool->name),
	                          pool->collected >= 0 ? pool->collected : pool->usage.used};

	if (!estimated)
		reading.level->threshold = pool->threshold;
	else if (pool->heap && (reading.used = estimate_collected(pool->usage.used)) < 0)
		return;
	happening.admits = admits_crossing;
	happening.data = &reading;
	happening_add(&happening, "pool", value_string(pool->name));
	happening_add(&happening, "heap", value_bool(pool->heap));
	happening_add_number(&happening, "used", VALUE_SIZE, reading.used);
	happening_add_number(&happening, "max", VALUE_SIZE, pool->usage.max);
	happening_fire(&happening);
}

void memory_events_check_levels(JNIEnv *jni)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	int64_t full_count = gc_events_full_count();
	uint64_t pauses = gc_events_count();
	struct pools pools;

	pools_read(jni, &arena, &pools);
	for (size_t i = 0; i < pools.count; i++)
		judge(&pools.items[i], pools.estimated);
	trough.full_count = full_count;
	if (!pools.estimated) {
		trough.since = 0;
		trough.pauses = pauses;
	}
	arena_free(&arena);
}

/* A trap that is set on a full heap takes the old pool as it is, if that has ever been collected. */
void memory_events_watch_levels(JNIEnv *jni, bool on)
{
	(void)jni, (void)on;
	memset(&trough, 0, sizeof(trough));
}

struct loss {
	uint64_t number;
	const char *class_name;
};

static bool admits_object(const struct happening *happening, struct trap *trap)
{
	const struct loss *loss = happening->data;
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	bool any = false;

	for (const struct target *target = trap->call.targets.items;
	     !any && target < trap->call.targets.items + trap->call.targets.count; target++) {
		if (target->token.kind == KIND_CLASS)
			any = strcmp(classes_java_name(&arena, token_unescaped_name(&arena, &target->token)),
			             loss->class_name) == 0;
		else
			any = !kind_is_inside_jvm(target->token.kind) ||
			      ((target->token.kind == KIND_OBJECT || target->token.kind == KIND_LOADER) &&
			       target->token.number == loss->number);
	}
	arena_free(&arena);
	return any;
}

static void on_freed(uint64_t number, const char *class_name, int64_t size)
{
	struct happening happening = HAPPENING("object_has_been_freed");
	struct loss loss = {number, class_name};

	happening.admits = admits_object;
	happening.data = &loss;
	happening_add_token(&happening, "object",
	                    (struct token){KIND_OBJECT, .number = number, .jvm = connection_jvm()});
	happening_add(&happening, "class", value_string(class_name));
	happening_add_number(&happening, "size", VALUE_SIZE, size);
	happening_fire(&happening);
}

/* What was freed before the first trap is no event. */
void memory_events_watch_objects(JNIEnv *jni, bool on)
{
	objects_on_freed(NULL);
	objects_sweep(jni);
	objects_on_freed(on ? on_freed : NULL);
}

void memory_events_check_objects(JNIEnv *jni)
{
	static struct sweep_clock clock;

	if (sources_is_sweep_due(&clock))
		objects_sweep(jni);
}
