#include "jvmlm/vm/heap.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/file.h"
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
#define METASPACE_FIRST_COLLECTION ((int64_t)(21 * MIB)) /* by default, growing past this causes one */
#define OPTIONS_COUNTER_CUT 1000
#define METASPACE_OPTION "-XX:MaxMetaspaceSize="

static int64_t known_metaspace_limit;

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
	return !vm.counters.bytes || perfdata_text_has(&vm.counters, "sun.gc.policy.name", "ParScav");
}

bool heap_has_room(JNIEnv *jni, int64_t bytes)
{
	struct heap_usage usage = heap_read(jni);
	int64_t room = usage.max - usage.used - bytes;

	if (usage.used < 0 || room < MARGIN_LEAST || room < usage.max / MARGIN_SHARE)
		return false;
	return room >= usage.max / MARGIN_SHARE_PARALLEL || !may_be_parallel();
}

bool heap_is_nearly_full(JNIEnv *jni)
{
	return !heap_has_room(jni, 0);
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

/* The counter has all options, but is cut at 1 KiB and may be missing. */
static void find_metaspace_limit(void)
{
	static const char *const files[] = {"/proc/self/environ", "/proc/self/cmdline"};
	struct buffer options = {0};
	struct perf_counter counter;

	for (size_t i = 0; i < COUNT_OF(files); i++)
		file_read(files[i], &options, LIMIT_PROC_FILE_BYTES);
	if (perfdata_find(&vm.counters, "java.rt.vmArgs", &counter) &&
	    strnlen(counter.data, counter.size) < OPTIONS_COUNTER_CUT)
		buffer_add(&options, counter.data, counter.size);
	for (size_t i = 0; i < options.length; i++)
		if (!options.data[i])
			options.data[i] = ' ';
	known_metaspace_limit = metaspace_limit(buffer_string(&options));
	buffer_free(&options);
}

int64_t heap_metaspace_limit(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_metaspace_limit);
	return known_metaspace_limit;
}

/* The JVM updates its own figure only at a collection, so the size of the loaded classes backs it up. */
bool heap_metaspace_is_nearly_full(void)
{
	int64_t limit = heap_metaspace_limit();
	int64_t committed = perfdata_number_of(&vm.counters, "sun.gc.metaspace.capacity");
	int64_t classes = perfdata_number_of(&vm.counters, "sun.cls.loadedBytes") -
	                  perfdata_number_of(&vm.counters, "sun.cls.unloadedBytes");

	if (committed < METASPACE_FIRST_COLLECTION)
		committed = METASPACE_FIRST_COLLECTION;
	if (committed < 2 * classes)
		committed = 2 * classes;
	return limit > 0 && (!vm.counters.bytes || limit - committed < METASPACE_MARGIN);
}
