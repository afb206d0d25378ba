/* The JVM's memory pools. Workers only. */
#ifndef JVMLM_JAVA_POOLS_H
#define JVMLM_JAVA_POOLS_H

#include "jvmlm/java/java.h"

#define POOL_USAGE "()L" JAVA_MANAGEMENT "MemoryUsage;"

/* -1 stands for unknown, as in the beans. */
struct usage {
	int64_t init, used, committed, max;
};

struct pool {
	const char *name;
	bool heap;
	bool young; /* full before each collection */
	struct usage usage;
	int64_t peak, collected, threshold;
	struct value managers;
};

struct pools {
	struct pool *items;
	size_t count;
	bool estimated; /* from perf counters, or from the heap's total */
	struct problem reason;
};

/* From the beans if that is safe. Otherwise an estimate, which allocates nothing in the JVM. */
void pools_read(JNIEnv *jni, struct arena *arena, struct pools *pools);
/* Reads a MemoryUsage, during a visit. */
struct usage pools_usage(struct java *java, jobject usage);

/* A size, or a share of the pool's max, in bytes. -1 for a share of no limit. */
int64_t pools_threshold(struct value threshold, int64_t max);

#endif
