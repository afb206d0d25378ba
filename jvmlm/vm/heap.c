#include "jvmlm/vm/heap.h"

#include <pthread.h>

#include "jvmlm/vm/layout.h"
#include "protocol/base/containers.h"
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
#define METASPACE_LAST_MARGIN ((int64_t)(512 * KIB))
#define METASPACE_FIRST_COLLECTION ((int64_t)(21 * MIB)) /* by default, growing past this causes one */
#define METASPACE_UNLIMITED ((size_t)1 << 60)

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

static void find_metaspace_limit(void)
{
	size_t limit;

	known_metaspace_limit =
		layout_size_flag("MaxMetaspaceSize", &limit) && limit < METASPACE_UNLIMITED ? (int64_t)limit : 0;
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

bool heap_metaspace_is_full(void)
{
	int64_t limit = heap_metaspace_limit();

	return limit > 0 &&
	       limit - perfdata_number_of(&vm.counters, "sun.gc.metaspace.capacity") < METASPACE_LAST_MARGIN;
}
