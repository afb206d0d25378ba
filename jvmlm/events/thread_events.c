/* These run in the application's own threads. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"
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

static void fire(const char *event, struct event_thread *thread, bool ending)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct token token = token_of_thread(connection_jvm(), (uint64_t)thread->id);
	struct value fields = value_record(NULL, 0);
	struct thread_facts facts = {.name = value_string("")};

	thread_read(thread->jni, thread->ref, &arena, &facts);
	if (!ending)
		remember(thread->id, &facts.group);
	else if (facts.group.type == VALUE_NULL && started.id == thread->id && *started.group)
		facts.group = value_string(started.group);
	thread->name = facts.name.text;
	value_add_field(&arena, &fields, "thread", value_token(token_format(&arena, &token)));
	/* Before its first method and after its last, a thread has no Java frame. */
	value_add_field(&arena, &fields, "stack", value_list(NULL, 0));
	value_add_field(&arena, &fields, "name", facts.name);
	value_add_field(&arena, &fields, "id", value_int(thread->id));
	value_add_field(&arena, &fields, "native_id", value_int(syscall(SYS_gettid)));
	value_add_field(&arena, &fields, "group", facts.group);
	value_add_field(&arena, &fields, "daemon", value_bool(facts.daemon));
	if (ending)
		value_add_field(&arena, &fields, "lifetime", lifetime(thread->id));
	traps_fire(event, fields, thread, &arena);
	arena_free(&arena);
}

/* The gate of every callback that may use JNI: not for our own threads, and a pending exception is kept. */
static void pass(const char *event, JNIEnv *jni, jthread ref, bool ending)
{
	if (workers_include_caller() || !ref)
		return;
	jthrowable pending = (*jni)->ExceptionOccurred(jni);

	(*jni)->ExceptionClear(jni);
	struct event_thread thread = {jni, ref, thread_id(jni, ref)};

	fire(event, &thread, ending);
	holds_wait(thread.id);
	if (pending)
		(*jni)->Throw(jni, pending);
}

void JNICALL thread_events_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	pass("thread_has_started", jni, thread, false);
}

void JNICALL thread_events_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	pass("thread_has_terminated", jni, thread, true);
}
