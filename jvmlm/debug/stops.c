#include "jvmlm/debug/stops.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/limits.h"

struct stop {
	int64_t id;
	UT_hash_handle hh;
	atomic_uint references; /* the table's, and one for each reader */
	struct passed passed;
	jobject objects[LIMIT_LINE_LOCALS]; /* global references */
	jlong numbers[LIMIT_LINE_LOCALS];
};

/* For the table. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stop *stops;
static atomic_uint stop_count;

static void release(JNIEnv *jni, struct stop *stop)
{
	if (!stop || --stop->references)
		return;
	for (size_t i = 0; i < LIMIT_LINE_LOCALS; i++)
		if (stop->objects[i])
			(*jni)->DeleteGlobalRef(jni, stop->objects[i]);
	free(stop);
}

static struct stop *borrow(int64_t id)
{
	struct stop *stop;

	pthread_mutex_lock(&lock);
	HASH_FIND(hh, stops, &id, sizeof(id), stop);
	if (stop)
		stop->references++;
	pthread_mutex_unlock(&lock);
	return stop;
}

void stops_enter(JNIEnv *jni, int64_t id, const struct passed *passed)
{
	struct stop *stop = borrow(id);

	if (stop || !(stop = malloc(sizeof(*stop)))) {
		release(jni, stop);
		return;
	}
	*stop = (struct stop){id, .references = 1,
	                      .passed = {passed->points, passed->point, stop->objects, stop->numbers}};
	memcpy(stop->numbers, passed->numbers, passed->point->numbers * sizeof(jlong));
	for (size_t i = 0; i < passed->point->objects; i++)
		stop->objects[i] = passed->objects[i] ? (*jni)->NewGlobalRef(jni, passed->objects[i]) : NULL;
	pthread_mutex_lock(&lock);
	HASH_ADD(hh, stops, id, sizeof(id), stop);
	bool is_added = HASH_ADDED(stop);

	stop_count = HASH_COUNT(stops);
	pthread_mutex_unlock(&lock);
	if (!is_added)
		release(jni, stop);
}

void stops_leave(JNIEnv *jni, int64_t id)
{
	struct stop *stop;

	if (!stop_count)
		return;
	pthread_mutex_lock(&lock);
	HASH_FIND(hh, stops, &id, sizeof(id), stop);
	if (stop)
		HASH_DEL(stops, stop);
	stop_count = HASH_COUNT(stops);
	pthread_mutex_unlock(&lock);
	release(jni, stop);
}

bool stops_any(void)
{
	return stop_count;
}

bool stops_read(JNIEnv *jni, int64_t id, struct arena *arena, struct locals *locals)
{
	struct stop *stop = borrow(id);

	if (!stop)
		return false;
	*locals = locals_of_point(&stop->passed, arena);
	for (struct local *local = locals->items; local && local < locals->items + locals->count; local++)
		if (strchr("L[", *local->descriptor) && local->value.l)
			local->value.l = (*jni)->NewLocalRef(jni, local->value.l);
	release(jni, stop);
	return true;
}
