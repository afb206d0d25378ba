/* How full the JVM's memory is, read with no allocation. */
#ifndef JVMLM_VM_HEAP_H
#define JVMLM_VM_HEAP_H

#include "jvmlm/vm/vm.h"

/* -1 where the JVM does not tell. */
struct heap_usage {
	int64_t used, committed, max;
};

struct heap_usage heap_read(JNIEnv *jni);

/* Whether an allocation by the agent might be the one that fails, and so ends or damages the application. */
bool heap_is_nearly_full(JNIEnv *jni);
/* Whether it would not be, after allocating this much. */
bool heap_has_room(JNIEnv *jni, int64_t bytes);
/* The same for loading classes. */
bool heap_metaspace_is_nearly_full(void);
/* And for running loaded code, whose counters and profiles the JVM keeps in metaspace. */
bool heap_metaspace_is_full(void);

/* 0 if there is none. */
int64_t heap_metaspace_limit(void);

#endif
