#include "jvmlm/java/loggers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

#define RETRY_TIME (1 * SECOND)

struct change {
	struct change *next;
	struct log_context context; /* a weak reference, so that an application can be undeployed */
	jobject kept;               /* a global one, or NULL */
	char *name;
	char *before;  /* NULL if it inherited */
	bool was_ours; /* `before` is a lasting level that a tool set, so the logger must stay alive */
	int64_t due;   /* 0 for never */
};

/* For the list. Errands alone take it, and run no Java code while they hold it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct change *changes;

static void forget(JNIEnv *jni, struct change *change)
{
	if (change->context.object)
		(*jni)->DeleteWeakGlobalRef(jni, change->context.object);
	if (change->kept)
		(*jni)->DeleteGlobalRef(jni, change->kept);
	free(change->name);
	free(change->before);
	free(change);
}

static struct change *find(JNIEnv *jni, struct log_context context, const char *name)
{
	struct change *change = changes;

	while (change &&
	       (strcmp(change->name, name) != 0 || !(*jni)->IsSameObject(jni, change->context.object, context.object)))
		change = change->next;
	return change;
}

static struct change *add(JNIEnv *jni, struct log_context context, const char *name)
{
	struct change *change;
	int count;

	LL_COUNT(changes, change, count);
	if (count >= LIMIT_LOGGER_CHANGES || !(change = malloc(sizeof(*change))))
		return NULL;
	*change = (struct change){
		changes, {context.framework, (*jni)->NewWeakGlobalRef(jni, context.object)}, .name = strdup(name)};
	if (!vm_failed(jni) && change->name)
		return changes = change;
	forget(jni, change);
	return NULL;
}

/* While an earlier change is to be undone, the level before that one is the one that returns. */
static bool note(JNIEnv *jni, struct log_context context, const char *name, const char *before, int64_t duration)
{
	pthread_mutex_lock(&lock);
	struct change *change = find(jni, context, name);

	change = change ? change : add(jni, context, name);
	if (change && !change->due) {
		change->was_ours = change->kept;
		free(change->before);
		change->before = before ? strdup(before) : NULL;
	}
	if (change)
		change->due = duration ? clock_steady() + duration : 0;
	pthread_mutex_unlock(&lock);
	return change;
}

static jobject write_level(struct java *java, struct log_context context, const char *name, const char *level)
{
	return frameworks[context.framework].write(java, context.object, logging_name(java, context, name),
	                                           level ? java_string_of(java, level) : NULL);
}

bool loggers_set(struct java *java, struct log_context context, const char *name, const char *level, const char *before,
                 int64_t duration)
{
	JNIEnv *jni = java->jni;

	if (!note(jni, context, name, before, duration))
		return false;
	jobject kept = write_level(java, context, name, level);

	pthread_mutex_lock(&lock);
	struct change *change = find(jni, context, name);

	if (change && kept && !change->kept)
		change->kept = (*jni)->NewGlobalRef(jni, kept);
	pthread_mutex_unlock(&lock);
	return true;
}

/* Takes one that is due off the list, and sets when the first of the rest is. */
static struct change *take_due(bool all, int64_t *next)
{
	struct change *taken = NULL;

	*next = 0;
	pthread_mutex_lock(&lock);
	for (struct change *change = changes; change; change = change->next) {
		change->due = all && change->due ? 1 : change->due;
		if (!taken && change->due && change->due <= clock_steady())
			taken = change;
		else if (change->due && (!*next || change->due < *next))
			*next = change->due;
	}
	if (taken)
		LL_DELETE(changes, taken);
	pthread_mutex_unlock(&lock);
	return taken;
}

static void put_back(struct change *change)
{
	pthread_mutex_lock(&lock);
	LL_APPEND(changes, change);
	pthread_mutex_unlock(&lock);
}

int64_t loggers_restore(JNIEnv *jni, bool all)
{
	struct problem ignored;
	struct java java;
	int64_t next;

	for (struct change *change; (change = take_due(all, &next));) {
		if (!java_enter(&java, jni, JAVA_APPLICATION, &ignored) || !vm_push_frame(jni)) {
			put_back(change);
			return clock_steady() + RETRY_TIME;
		}
		struct log_context context = {change->context.framework,
		                              (*jni)->NewLocalRef(jni, change->context.object)};
		bool must_stay =
			context.object && write_level(&java, context, change->name, change->before) && change->was_ours;

		java_leave(&java, &ignored);
		vm_pop_frame(jni);
		change->due = 0;
		if (must_stay)
			put_back(change);
		else
			forget(jni, change);
	}
	return next;
}
