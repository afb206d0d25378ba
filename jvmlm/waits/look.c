#include "jvmlm/waits/look.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jvmlm/java/virtual.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/layout.h"
#include "protocol/data/token.h"

#define OWNABLE "Ljava/util/concurrent/locks/AbstractOwnableSynchronizer;"
#define PARKED (JVMTI_THREAD_STATE_PARKED | JVMTI_THREAD_STATE_WAITING_INDEFINITELY)

enum {
	QUEUE_STEPS_MOST = 100000
};

static struct {
	_Atomic(jclass) class; /* a global reference, set last */
	_Atomic(jfieldID) owner;
} ownable;

void look_note_gap(struct look *look, const char *what, const char *reason)
{
	if (!*look->gap.text)
		problem_write(&look->gap, "%s were not examined: %.600s", what, reason);
}

static int compare_waits(const void *left, const void *right)
{
	int64_t a = ((const struct wait *)left)->id;
	int64_t b = ((const struct wait *)right)->id;

	return (a > b) - (a < b);
}

struct wait *look_find(const struct look *look, int64_t id)
{
	return look->count ? bsearch(&(struct wait){id}, look->items, look->count, sizeof(struct wait), compare_waits)
	                   : NULL;
}

int64_t look_rider_of(const struct look *look, int64_t id)
{
	const struct wait *wait = look_find(look, id);

	return wait && wait->rider ? wait->rider : id;
}

/* Found from a lock that is in use, so that no class is loaded for it. */
static bool is_ownable(struct look *look, jobject blocker)
{
	JNIEnv *jni = look->jni;
	jclass class = ownable.class ? NULL : (*jni)->GetObjectClass(jni, blocker);

	if (class && classes_extends(jni, class, (const char *[]){OWNABLE, NULL})) {
		struct field_list fields = fields_of(jni, class, look->arena);
		const struct field *owner = NULL;

		/* The last, since a subclass may have one of that name. A list that is cut short lacks it. */
		for (size_t i = 0; i < fields.count && !look->arena->failed; i++)
			if (strcmp(fields.items[i].name, "exclusiveOwnerThread") == 0)
				owner = &fields.items[i];
		if (owner) {
			ownable.owner = owner->id;
			ownable.class = (*jni)->NewGlobalRef(jni, owner->class);
		}
	}
	vm_drop(jni, class);
	return ownable.class && (*jni)->IsInstanceOf(jni, blocker, ownable.class);
}

static jint state_of(jthread thread)
{
	jint state = 0;

	(*vm.jvmti)->GetThreadState(vm.jvmti, thread, &state);
	return state;
}

/* JVMTI looks for the thread among all, which is quadratic in a crowd. The field has its bits for one that waits. */
static jint quick_state_of(JNIEnv *jni, jthread thread)
{
	jint state = vm.thread_status ? (*jni)->GetIntField(jni, thread, vm.thread_status) : 0;

	return state & JVMTI_THREAD_STATE_WAITING ? state : state_of(thread);
}

/* A thread that waits uses no CPU time, so that is its measure of progress. */
static void read_lock(struct look *look, struct wait *wait)
{
	JNIEnv *jni = look->jni;
	jobject blocker = (*jni)->GetObjectField(jni, wait->ref, vm.park_blocker);

	if (!blocker || !is_ownable(look, blocker)) {
		vm_drop(jni, blocker);
		return;
	}
	int64_t progress = wait->is_virtual ? -1 : thread_cpu_time(wait->ref);
	jthread owner = (*jni)->GetObjectField(jni, blocker, ownable.owner);

	if (owner && (state_of(wait->ref) & PARKED) == PARKED &&
	    (wait->is_virtual || thread_cpu_time(wait->ref) == progress)) {
		wait->via = VIA_LOCK;
		wait->owner = thread_id(jni, owner);
		wait->blocker = blocker;
		wait->progress = progress;
	}
	vm_drop(jni, owner);
}

static void read_system_call(struct look *look, struct wait *wait, int memory)
{
	int64_t progress = thread_cpu_time(wait->ref);

	wait->io = system_call_read(layout_native_id(look->jni, memory, wait->ref), memory, &wait->fd);
	if (wait->io == IO_UNKNOWN && (state_of(wait->ref) & JVMTI_THREAD_STATE_ALIVE))
		look_note_gap(look, "calls to other JVMs", "/proc does not show this JVM's system calls");
	if (wait->io != IO_READ && wait->io != IO_WRITE)
		return;
	calls_read(look, wait);
	wait->progress = progress;
}

/* `memory` is opened at the first need. */
static struct wait read_wait(struct look *look, const struct thread_entry *thread, bool is_virtual, int *memory)
{
	jint state = quick_state_of(look->jni, thread->ref);
	struct wait wait = {thread->id,     thread->ref,  is_virtual, (state & JVMTI_THREAD_STATE_RUNNABLE) != 0,
	                    .progress = -1, .io = IO_NONE};

	if (state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) {
		wait.via = VIA_MONITOR;
	} else if ((state & PARKED) == PARKED) {
		read_lock(look, &wait);
	} else if (!is_virtual && wait.is_running && (state & JVMTI_THREAD_STATE_IN_NATIVE)) {
		*memory = *memory < 0 ? layout_open() : *memory;
		read_system_call(look, &wait, *memory);
	}
	look->waiting += wait.via != VIA_NONE;
	return wait;
}

static void add(struct look *look, struct wait wait)
{
	struct wait *items = arena_grow(look->arena, look->items, look->count, sizeof(wait));

	if (items) {
		items[look->count++] = wait;
		look->items = items;
	}
}

jvmtiError look_at_states(struct look *look)
{
	struct thread_list threads;
	jvmtiError error = thread_list_read(look->jni, look->arena, &threads);
	int memory = -1;

	for (size_t i = 0; i < threads.count; i++)
		add(look, read_wait(look, &threads.items[i], false, &memory));
	if (memory >= 0)
		close(memory);
	return error;
}

/* A virtual thread has no CPU time of its own, but each wait for a lock has a new node in the lock's queue. */
static int64_t queue_node_hash(JNIEnv *jni, const struct wait *wait)
{
	jobject node = fields_object(jni, wait->blocker, "tail");
	jint hash = 0;

	for (int steps = 0; node && steps < QUEUE_STEPS_MOST; steps++) {
		jobject waiter = fields_object(jni, node, "waiter");
		jobject previous = fields_object(jni, node, "prev");

		if ((*jni)->IsSameObject(jni, waiter, wait->ref))
			return (*vm.jvmti)->GetObjectHashCode(vm.jvmti, node, &hash) == JVMTI_ERROR_NONE
			               ? (int64_t)(uint32_t)hash
			               : -1;
		vm_drop(jni, waiter);
		vm_drop(jni, node);
		node = previous;
	}
	return -1;
}

static void find_riders(struct look *look)
{
	JNIEnv *jni = look->jni;
	struct field_list fields = fields_of(jni, vm.virtual_thread_class, look->arena);
	const struct field *field = fields_find(&fields, "carrierThread");

	for (struct wait *wait = look->items; field && wait < look->items + look->count; wait++) {
		jthread thread = wait->is_virtual ? field_read(jni, wait->ref, field).l : NULL;
		struct wait *carrier = thread ? look_find(look, thread_id(jni, thread)) : NULL;

		if (carrier) {
			carrier->rider = wait->id;
			wait->carrier = carrier->ref;
		}
		vm_drop(jni, thread);
	}
}

void look_at_virtual(struct look *look, struct value named)
{
	struct thread_list threads;
	struct problem reason;
	struct token token;
	int memory = -1;

	if (!virtual_list(look->jni, look->arena, &threads, &reason))
		look_note_gap(look, "virtual threads", reason.text);
	look->has_virtual = threads.count;
	bool *is_named = arena_array(look->arena, threads.count, sizeof(bool));

	for (size_t i = 0; is_named && i < value_item_count(&named); i++) {
		const struct value *item = &named.items[i];
		const struct thread_entry *thread =
			item->type == VALUE_TOKEN && token_parse(item->text, item->length, &token)
				? thread_list_find(&threads, (int64_t)token.number)
				: NULL;

		if (thread)
			is_named[thread - threads.items] = true;
	}
	for (size_t i = 0; is_named && i < threads.count && !*look->cancelled; i++) {
		struct wait wait = read_wait(look, &threads.items[i], true, &memory);

		if (wait.via == VIA_LOCK && is_named[i])
			wait.progress = queue_node_hash(look->jni, &wait);
		if (wait.via || is_named[i] || wait.is_running)
			add(look, wait);
	}
	if (!look->has_virtual || !look->count)
		return;
	qsort(look->items, look->count, sizeof(struct wait), compare_waits);
	find_riders(look);
}
