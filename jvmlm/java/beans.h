/*
 * The JVM's MemoryMXBean and ThreadMXBean, for what JVMTI cannot give after a late attach. Workers only. Each
 * function gives false, with the reason, when the call could harm the application.
 */
#ifndef JVMLM_JAVA_BEANS_H
#define JVMLM_JAVA_BEANS_H

#include "jvmlm/vm/vm.h"
#include "protocol/base/problem.h"

/* -1 stands for unknown, as in the beans themselves. */
struct bean_memory {
	int64_t heap_init;
	int64_t nonheap_init, nonheap_used, nonheap_committed, nonheap_max;
	int64_t pending_finalization;
};

struct bean_thread {
	bool is_blocked; /* on entering a monitor */
	bool is_in_wait; /* in Object.wait, or parked */
	int64_t allocated;
	int64_t blocked_count, blocked_time, waited_count, waited_time; /* times in milliseconds */
	struct value lock;
	int64_t lock_owner;
	struct value monitors; /* a list of records: lock, frame */
	int64_t depth;         /* of the stack that their frames count in */
};

bool beans_read_memory(JNIEnv *jni, struct bean_memory *memory, struct problem *reason);

/* Fills one entry for each id. With the threads' `refs` it also reads their monitors, which pauses the JVM. */
bool beans_read_threads(JNIEnv *jni, const jlong *ids, size_t count, const jthread *refs, struct arena *arena,
                        struct bean_thread *threads, struct problem *reason);

/* Loads the beans now if that is safe, since it is not once a thread is suspended. */
void beans_load_early(JNIEnv *jni);

#endif
