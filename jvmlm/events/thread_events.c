/* These run in the application's own threads. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmlm/events/gate.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"
#include "protocol/base/text.h"
#include "protocol/hotspot/task.h"
#include "protocol/limits.h"

enum {
	GROUP_NAME_KEPT = 128
};

/* A native thread can be one Java thread after another, so the id says whose these are. */
static _Thread_local struct {
	int64_t id;
	int64_t time;
	char group[GROUP_NAME_KEPT]; /* before JDK 21 a thread has left its group by its end event */
} started;

static atomic_int_least64_t contention_watched_since = INT64_MAX;

static struct value lifetime(int64_t id)
{
	struct task_stat stat;

	if (started.id == id)
		return value_number(VALUE_DURATION, clock_since_boot() - started.time);
	if (task_read_stat("/proc/thread-self/stat", &stat))
		return value_number(VALUE_DURATION, clock_since_boot() - task_ticks_to_time(stat.start_ticks));
	return VALUE_OF_NULL;
}

static void remember(int64_t id, const struct value *group)
{
	bool fits = group->type == VALUE_STRING && group->length < GROUP_NAME_KEPT;

	started.id = id;
	started.time = clock_since_boot();
	memcpy(started.group, fits ? group->text : "", fits ? group->length + 1 : 1);
}

static void add_facts(struct happening *happening, const struct thread_facts *facts, struct value group)
{
	happening_add(happening, "name", facts->name);
	happening_add(happening, "id", value_int(happening->thread->id));
	happening_add(happening, "native_id", value_int(syscall(SYS_gettid)));
	happening_add(happening, "group", group);
	happening_add(happening, "daemon", value_bool(facts->daemon));
}

static void on_start(struct happening *happening, const struct thread_facts *facts, void *unused)
{
	(void)unused;
	remember(happening->thread->id, &facts->group);
	add_facts(happening, facts, facts->group);
	happening_fire(happening);
}

static void on_end(struct happening *happening, const struct thread_facts *facts, void *unused)
{
	bool remembered = facts->group.type == VALUE_NULL && started.id == happening->thread->id && *started.group;

	(void)unused;
	add_facts(happening, facts, remembered ? value_string(started.group) : facts->group);
	happening_add(happening, "lifetime", lifetime(happening->thread->id));
	happening_fire(happening);
}

/* Before its first method and after its last, a thread has no Java frame. */
void JNICALL thread_events_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	if (!workers_include_caller())
		gate_pass("thread_has_started", jni, thread, false, on_start, NULL);
}

void JNICALL thread_events_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	if (!workers_include_caller())
		gate_pass("thread_has_terminated", jni, thread, false, on_end, NULL);
}

/* The start is kept in JVMTI's storage, since a virtual thread may get the monitor on another carrier. */
void JNICALL thread_events_contend(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
	(void)jni, (void)thread, (void)monitor;
	(*jvmti)->SetThreadLocalStorage(jvmti, NULL,
	                                (void *)(intptr_t)clock_steady()); // NOLINT(performance-no-int-to-ptr)
}

struct contention {
	jobject monitor;
	int64_t waited;
};

static bool admits_class(const struct happening *happening, struct trap *trap)
{
	return happening_glob_takes(trap, happening->data);
}

static void on_contended(struct happening *happening, const struct thread_facts *facts, void *data)
{
	const struct contention *contention = data;
	JNIEnv *jni = happening->thread->jni;

	happening->admits = admits_class;
	happening->data = classes_name_of_object(jni, contention->monitor, &happening->arena);
	happening_add(happening, "class", value_string(happening->data));
	happening_add(happening, "lock", thread_name_lock(jni, contention->monitor, &happening->arena));
	happening_add(happening, "name", facts->name);
	happening_add_number(happening, "waited", VALUE_DURATION, contention->waited);
	happening_fire(happening);
}

/* A wait that began before the event was turned on has no known length, and is left out. */
void JNICALL thread_events_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
	void *start = NULL;

	(*jvmti)->GetThreadLocalStorage(jvmti, NULL, &start);
	(*jvmti)->SetThreadLocalStorage(jvmti, NULL, NULL);
	if ((intptr_t)start > contention_watched_since && !workers_include_caller())
		gate_pass("monitor_has_been_contended", jni, thread, true, on_contended,
		          &(struct contention){monitor, clock_steady() - (intptr_t)start});
}

void thread_events_watch_contention(JNIEnv *jni, bool on)
{
	(void)jni;
	contention_watched_since = on ? clock_steady() : INT64_MAX;
}
