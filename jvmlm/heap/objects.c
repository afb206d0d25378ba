#include "jvmlm/heap/objects.h"

#include <pthread.h>
#include <stdatomic.h>

#include "jvmlm/vm/classes.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

#define MARKS (INT64_MAX >> MARK_SEES_HOOK << MARK_SEES_HOOK)
#define WRITE_PATIENCE (100 * MILLISECOND)

enum {
	FIRST_SWEEP = 64
};

/* JVMTI finds an object by its tag only by searching all tags, so a weak reference leads back. */
struct known_object {
	uint64_t number;
	UT_hash_handle hh;
	jweak ref;
	int64_t size;
	char class_name[];
};

/* Held across calls into the JVM, so no application thread may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_object *table;
static unsigned next_sweep = FIRST_SWEEP;
static _Atomic(objects_mourner *) on_freed;
static atomic_int_least64_t last_number;

/*
 * JVMTI has no atomic change of a tag. The holder of this lock may be a thread that is suspended in its call, so a
 * writer that has waited too long goes on without it, and so do all others until the holder is back.
 */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_writer_stuck;

/* Whether it has got the lock. */
static bool begin_write(void)
{
	if (pthread_mutex_trylock(&writing) == 0)
		return true;
	int64_t end = clock_wall() + (is_writer_stuck ? 0 : WRITE_PATIENCE);
	bool is_locked = pthread_mutex_timedlock(&writing, &(struct timespec){end / SECOND, end % SECOND}) == 0;

	is_writer_stuck = !is_locked;
	return is_locked;
}

static void end_write(bool is_locked)
{
	if (!is_locked)
		return;
	is_writer_stuck = false;
	pthread_mutex_unlock(&writing);
}

int64_t objects_number(jobject object)
{
	jlong tag = 0;
	jvmtiError error = (*vm.jvmti)->GetTag(vm.jvmti, object, &tag);

	if (!error && !(tag & ~MARKS)) {
		bool is_locked = begin_write();

		if (!(error = (*vm.jvmti)->GetTag(vm.jvmti, object, &tag)) && !(tag & ~MARKS))
			error = (*vm.jvmti)->SetTag(vm.jvmti, object, tag |= ++last_number);
		end_write(is_locked);
	}
	return error ? -1 : tag & ~MARKS;
}

bool objects_mark(jobject object, enum object_mark mark, bool on)
{
	bool is_locked = begin_write();
	jlong tag = 0;

	(*vm.jvmti)->GetTag(vm.jvmti, object, &tag);
	bool was_on = tag >> mark & 1;

	if (on != was_on)
		(*vm.jvmti)->SetTag(vm.jvmti, object, tag ^ INT64_C(1) << mark);
	end_write(is_locked);
	return was_on;
}

bool objects_has_mark(jobject object, enum object_mark mark)
{
	jlong tag = 0;

	(*vm.jvmti)->GetTag(vm.jvmti, object, &tag);
	return tag >> mark & 1;
}

static void sweep_locked(JNIEnv *jni)
{
	objects_mourner *mourner = on_freed;

	for (struct known_object *known = table, *next; known; known = next) {
		next = known->hh.next;
		if (!(*jni)->IsSameObject(jni, known->ref, NULL))
			continue;
		if (mourner)
			mourner(known->number, known->class_name, known->size);
		(*jni)->DeleteWeakGlobalRef(jni, known->ref);
		HASH_DEL(table,
		         known); // NOLINT(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference): uthash
		free(known);
	}
	next_sweep = 2 * HASH_COUNT(table) + FIRST_SWEEP;
}

void objects_sweep(JNIEnv *jni)
{
	pthread_mutex_lock(&lock);
	sweep_locked(jni);
	pthread_mutex_unlock(&lock);
}

void objects_on_freed(objects_mourner *mourner)
{
	on_freed = mourner;
}

static bool enlist(JNIEnv *jni, uint64_t number, jobject object)
{
	struct arena arena = ARENA(LIMIT_VALUE_BYTES);
	const char *name = classes_name_of_object(jni, object, &arena);
	struct known_object *known = malloc(sizeof(*known) + strlen(name) + 1);

	if (known) {
		*known = (struct known_object){number, .ref = (*jni)->NewWeakGlobalRef(jni, object), .size = -1};
		memcpy(known->class_name, name, strlen(name) + 1);
		(*vm.jvmti)->GetObjectSize(vm.jvmti, object, &known->size);
	}
	arena_free(&arena);
	if (vm_failed(jni) || !known || !known->ref) {
		free(known);
		return false;
	}
	HASH_ADD(hh, table, number, sizeof(number), known);
	if (HASH_ADDED(known))
		return true;
	(*jni)->DeleteWeakGlobalRef(jni, known->ref);
	free(known);
	return false;
}

struct token objects_token(JNIEnv *jni, uint64_t jvm, jobject object)
{
	struct known_object *known;

	if (!object)
		return (struct token){0};
	pthread_mutex_lock(&lock);
	/* Each time at the limit would be quadratic, so a full table is swept once for so many attempts. */
	if (HASH_COUNT(table) >= next_sweep ||
	    (HASH_COUNT(table) >= LIMIT_OBJECT_TOKENS && ++last_number % LIMIT_INSTANCES == 0))
		sweep_locked(jni);
	int64_t number = objects_number(object);

	HASH_FIND(hh, table, &number, sizeof(number), known);
	bool ok = number > 0 &&
	          (known || (HASH_COUNT(table) < LIMIT_OBJECT_TOKENS && enlist(jni, (uint64_t)number, object)));

	pthread_mutex_unlock(&lock);
	return ok ? (struct token){.kind = KIND_OBJECT, .number = (uint64_t)number, .jvm = jvm} : (struct token){0};
}

jobject objects_find(JNIEnv *jni, uint64_t number)
{
	struct known_object *known;

	pthread_mutex_lock(&lock);
	HASH_FIND(hh, table, &number, sizeof(number), known);
	jobject object = known ? (*jni)->NewLocalRef(jni, known->ref) : NULL;

	pthread_mutex_unlock(&lock);
	return object;
}
