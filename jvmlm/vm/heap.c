#include "jvmlm/vm/heap.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/limits.h"

/*
 * A heap is out of memory well before "used" reaches "max": a survivor space, or the tail of each region, stays
 * empty. The parallel collector's survivor space can be an eighth of the heap.
 */
enum {
	MARGIN_SHARE = 16,
	MARGIN_SHARE_PARALLEL = 6,
};
#define MARGIN_LEAST ((int64_t)(6 * MIB))
#define METASPACE_MARGIN ((int64_t)(6 * MIB))
#define METASPACE_OPTION "-XX:MaxMetaspaceSize="

static int64_t ask_runtime(JNIEnv *jni, jmethodID method)
{
	jlong answer = (*jni)->CallLongMethod(jni, vm.runtime, method);

	return vm_failed(jni) ? -1 : answer;
}

struct heap_usage heap_read(JNIEnv *jni)
{
	struct heap_usage usage = {.committed = ask_runtime(jni, vm.total_memory),
	                           .max = ask_runtime(jni, vm.max_memory)};
	int64_t unused = ask_runtime(jni, vm.free_memory);
	int64_t committed = ask_runtime(jni, vm.total_memory);

	/* The heap was resized between the reads. */
	if (committed != usage.committed) {
		usage.committed = committed;
		unused = ask_runtime(jni, vm.free_memory);
	}
	usage.used = unused < 0 || committed < unused ? -1 : committed - unused;
	return usage;
}

static bool may_be_parallel(void)
{
	struct perf_counter counter;

	return !perfdata_find(&vm.counters, "sun.gc.policy.name", &counter)
	               ? !vm.counters.bytes
	               : memmem(counter.data, counter.size, "ParScav", strlen("ParScav")) != NULL;
}

bool heap_is_nearly_full(JNIEnv *jni)
{
	struct heap_usage usage = heap_read(jni);
	int64_t room = usage.max - usage.used;

	if (usage.used < 0 || room < MARGIN_LEAST || room < usage.max / MARGIN_SHARE)
		return true;
	return room < usage.max / MARGIN_SHARE_PARALLEL && may_be_parallel();
}

/* The last one given, or 0. */
static int64_t metaspace_limit(const char *options)
{
	int64_t limit = 0;
	char *unit;

	for (const char *at = options; (at = strstr(at, METASPACE_OPTION)); at = unit) {
		limit = strtoll(at + strlen(METASPACE_OPTION), &unit, 10);
		const char *power = *unit ? strchr("kmgt", *unit | 0x20) : NULL;

		for (const char *letter = power; letter && limit < INT64_MAX / 1024;
		     letter = *letter == 'k' ? NULL : letter - 1)
			limit *= 1024;
	}
	return limit;
}

bool heap_metaspace_is_nearly_full(void)
{
	struct arena arena = ARENA(LIMIT_PROC_FILE_BYTES);
	struct value options = perfdata_get(&vm.counters, "java.rt.vmArgs", &arena);
	struct value committed = perfdata_get(&vm.counters, "sun.gc.metaspace.capacity", &arena);
	int64_t limit = options.type == VALUE_STRING ? metaspace_limit(options.text) : 0;

	arena_free(&arena);
	return limit > 0 && committed.type == VALUE_SIZE && limit - committed.number < METASPACE_MARGIN;
}
