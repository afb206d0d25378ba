/*
 * After a late attach, JVMTI does not say which monitor a thread is blocked on. The ThreadMXBean does, for platform
 * threads. JDK 25 has snapshots for virtual ones. Anywhere else, and on a full heap, the stacks are searched.
 */
#include "jvmlm/java/beans.h"
#include "jvmlm/java/java.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/heap.h"
#include "jvmlm/waits/stacks.h"
#include "protocol/base/containers.h"

#define SNAPSHOT "jdk/internal/vm/ThreadSnapshot"

enum {
	FIRST_JDK_WITHOUT_PINNING = 24,
	FIRST_JDK_WITH_SNAPSHOTS = 25,
	SNAPSHOTS_MOST = 10000,
};

struct held_monitor {
	jint hash;
	UT_hash_handle hh;
	jobject object;
	int64_t owner;
};

static size_t count_ownerless(const struct look *look, bool virtual_too)
{
	size_t count = 0;

	for (size_t i = 0; i < look->count; i++)
		count += look->items[i].via == VIA_MONITOR && !look->items[i].owner &&
		         (virtual_too || !look->items[i].is_virtual);
	return count;
}

static bool ask_bean(struct look *look, struct problem *reason)
{
	size_t count = count_ownerless(look, false);
	jlong *ids = arena_array(look->arena, count, sizeof(*ids));
	struct bean_thread *bean = arena_array(look->arena, count, sizeof(*bean));

	if (!count || !ids || !bean)
		return true;
	for (size_t i = 0, at = 0; i < look->count; i++)
		if (look->items[i].via == VIA_MONITOR && !look->items[i].is_virtual)
			ids[at++] = look->items[i].id;
	if (!beans_read_threads(look->jni, ids, count, NULL, look->arena, bean, reason))
		return false;
	for (struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		if (wait->via != VIA_MONITOR || wait->is_virtual)
			continue;
		/* It may have got the monitor, or gone on to another kind of wait, just as it was asked about. */
		if (bean->is_blocked && bean->lock_owner > 0 && bean->lock_owner != wait->id) {
			wait->owner = look_rider_of(look, bean->lock_owner);
			wait->progress = bean->blocked_count + bean->waited_count;
			wait->lock = bean->lock;
		}
		bean++;
	}
	return true;
}

static jint hash_of(jobject object)
{
	jint hash = 0;

	(*vm.jvmti)->GetObjectHashCode(vm.jvmti, object, &hash);
	return hash;
}

/* A snapshot has, from one instant, what the thread holds and what it is blocked on. */
static void take_snapshot(struct look *look, struct java *java, jclass class, struct wait *wait,
                          struct held_monitor **held)
{
	JNIEnv *jni = look->jni;
	jobject snapshot = java_call_static(java, class, "of", "(Ljava/lang/Thread;)L" SNAPSHOT ";", wait->ref).l;
	jobjectArray locks = fields_object(jni, snapshot, "locks");
	jobjectArray stack = fields_object(jni, snapshot, "stackTrace");

	/* blockedOn() throws for one that has moved on, and leaves out one that comes back from Object.wait. */
	if (wait->via == VIA_MONITOR && !wait->owner &&
	    (fields_number(jni, snapshot, "threadStatus") & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER)) {
		wait->blocker = fields_object(jni, fields_object(jni, snapshot, "blocker"), "obj");
		if (!wait->blocker)
			look_note_gap(look, "some virtual threads blocked on monitors",
			              "the JVM does not tell on which");
		wait->progress = java_length(java, stack);
	}
	for (jsize i = 0; i < java_length(java, locks); i++) {
		jobject object = java_call(java, java_item(java, locks, i), "lockObject", "()" JAVA_OBJECT).l;
		struct held_monitor *monitor = object ? arena_alloc(look->arena, sizeof(*monitor)) : NULL;

		if (!monitor || (wait->blocker && (*jni)->IsSameObject(jni, object, wait->blocker)))
			continue;
		*monitor = (struct held_monitor){hash_of(object), .object = object, .owner = wait->id};
		HASH_ADD(hh, *held, hash, sizeof(jint), monitor);
	}
	vm_drop(jni, stack);
	vm_drop(jni, snapshot);
}

/* Only a thread that waits itself can be an owner in a cycle. */
static bool ask_snapshots(struct look *look, struct problem *reason)
{
	struct held_monitor *held = NULL;
	struct java java;
	bool has_room = true;

	if (vm.release < FIRST_JDK_WITH_SNAPSHOTS || look->waiting > SNAPSHOTS_MOST)
		return problem_set(reason, "that needs JDK %d, and at most %d waiting threads",
		                   FIRST_JDK_WITH_SNAPSHOTS, SNAPSHOTS_MOST);
	if (!java_enter(&java, look->jni, JAVA_OTHER, reason))
		return false;
	jclass class = java_class(&java, SNAPSHOT);

	for (size_t i = 0; i < look->count && !*look->cancelled; i++)
		if (look->items[i].via && (has_room = has_room && !heap_is_nearly_full(look->jni)))
			take_snapshot(look, &java, class, &look->items[i], &held);
	for (struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		jint hash = wait->via == VIA_MONITOR && wait->blocker ? hash_of(wait->blocker) : 0;
		struct held_monitor *monitor;

		HASH_FIND(hh, held, &hash, sizeof(hash), monitor);
		if (monitor && wait->blocker && (*look->jni)->IsSameObject(look->jni, monitor->object, wait->blocker))
			wait->owner = monitor->owner;
	}
	HASH_CLEAR(hh, held);
	return java_leave(&java, reason) == STATUS_OK && (has_room || problem_set(reason, "the heap is nearly full"));
}

static void search_stacks(struct look *look, const char *why)
{
	struct problem reason;

	for (const struct wait *wait = look->items; wait < look->items + look->count; wait++)
		if (wait->via == VIA_MONITOR && !wait->owner && stacks_facts(wait))
			stacks_try_monitor(look, (*look->jni)->NewLocalRef(look->jni, stacks_facts(wait)->monitor));
	if (count_ownerless(look, true) && !stacks_search(look, &reason))
		look_note_gap(look, "threads blocked on monitors", reason.text);
	for (const struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		const struct stack_facts *facts = wait->via == VIA_MONITOR && !wait->owner ? stacks_facts(wait) : NULL;

		/* One that has just come and gone is no gap. */
		if (facts && facts->is_known && thread_is_blocked(wait->ref))
			look_note_gap(look, "some threads blocked on monitors",
			              arena_printf(look->arena, "%s, and their stacks do not show the monitor", why));
	}
}

void monitors_find_owners(struct look *look)
{
	struct problem reason = {"they are virtual"};
	bool answered = ask_bean(look, &reason);

	/* The owner of a lone waiter's monitor is in no cycle. */
	if (look->waiting < 2 || !count_ownerless(look, true))
		return;
	if (look->has_virtual && vm.release >= FIRST_JDK_WITHOUT_PINNING) {
		if (!ask_snapshots(look, &reason))
			look_note_gap(look, "the monitors of virtual threads", reason.text);
	} else if (!answered || count_ownerless(look, true) > count_ownerless(look, false)) {
		search_stacks(look, reason.text);
	}
}
