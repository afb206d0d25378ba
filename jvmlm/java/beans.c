#include "jvmlm/java/beans.h"

#include "jvmlm/java/java.h"
#include "jvmlm/vm/heap.h"
#include "jvmlm/vm/thread.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

#define MANAGEMENT JAVA_MANAGEMENT
#define AMPLE_ROOM ((int64_t)(512 * MIB))
#define BYTES_PER_FRAME 80 /* a StackTraceElement, and its place in an array */

enum {
	STATE_BLOCKED = 2 /* Thread.State's ordinal; the two kinds of waiting follow */
};

struct member {
	const char *class_name;
	const char *name;
	const char *signature;
	jmethodID id;
};

enum {
	HEAP_USAGE,
	NONHEAP_USAGE,
	PENDING,
	USAGE_INIT,
	USAGE_USED,
	USAGE_COMMITTED,
	USAGE_MAX
};

static struct member memory_members[] = {
	[HEAP_USAGE] = {MANAGEMENT "MemoryMXBean", "getHeapMemoryUsage", "()L" MANAGEMENT "MemoryUsage;"},
	[NONHEAP_USAGE] = {MANAGEMENT "MemoryMXBean", "getNonHeapMemoryUsage", "()L" MANAGEMENT "MemoryUsage;"},
	[PENDING] = {MANAGEMENT "MemoryMXBean", "getObjectPendingFinalizationCount", "()I"},
	[USAGE_INIT] = {MANAGEMENT "MemoryUsage", "getInit", "()J"},
	[USAGE_USED] = {MANAGEMENT "MemoryUsage", "getUsed", "()J"},
	[USAGE_COMMITTED] = {MANAGEMENT "MemoryUsage", "getCommitted", "()J"},
	[USAGE_MAX] = {MANAGEMENT "MemoryUsage", "getMax", "()J"},
};

enum {
	INFO,
	INFO_WITH_LOCKS,
	ALLOCATED,
	BLOCKED_COUNT,
	BLOCKED_TIME,
	WAITED_COUNT,
	WAITED_TIME,
	STATE,
	ORDINAL,
	LOCK_NAME,
	LOCK_OWNER,
	STACK,
	MONITORS,
	MONITOR_CLASS,
	MONITOR_HASH,
	MONITOR_FRAME
};

static struct member thread_members[] = {
	[INFO] = {MANAGEMENT "ThreadMXBean", "getThreadInfo", "([JI)[L" MANAGEMENT "ThreadInfo;"},
	[INFO_WITH_LOCKS] = {MANAGEMENT "ThreadMXBean", "getThreadInfo", "([JZZ)[L" MANAGEMENT "ThreadInfo;"},
	[ALLOCATED] = {"sun/management/ThreadImpl", "getThreadAllocatedBytes", "([J)[J"},
	[BLOCKED_COUNT] = {MANAGEMENT "ThreadInfo", "getBlockedCount", "()J"},
	[BLOCKED_TIME] = {MANAGEMENT "ThreadInfo", "getBlockedTime", "()J"},
	[WAITED_COUNT] = {MANAGEMENT "ThreadInfo", "getWaitedCount", "()J"},
	[WAITED_TIME] = {MANAGEMENT "ThreadInfo", "getWaitedTime", "()J"},
	[STATE] = {MANAGEMENT "ThreadInfo", "getThreadState", "()Ljava/lang/Thread$State;"},
	[ORDINAL] = {"java/lang/Enum", "ordinal", "()I"},
	[LOCK_NAME] = {MANAGEMENT "ThreadInfo", "getLockName", "()Ljava/lang/String;"},
	[LOCK_OWNER] = {MANAGEMENT "ThreadInfo", "getLockOwnerId", "()J"},
	[STACK] = {MANAGEMENT "ThreadInfo", "getStackTrace", "()[Ljava/lang/StackTraceElement;"},
	[MONITORS] = {MANAGEMENT "ThreadInfo", "getLockedMonitors", "()[L" MANAGEMENT "MonitorInfo;"},
	[MONITOR_CLASS] = {MANAGEMENT "LockInfo", "getClassName", "()Ljava/lang/String;"},
	[MONITOR_HASH] = {MANAGEMENT "LockInfo", "getIdentityHashCode", "()I"},
	[MONITOR_FRAME] = {MANAGEMENT "MonitorInfo", "getLockedStackDepth", "()I"},
};

struct bean {
	const char *kind;
	enum java_use use;
	struct member *members;
	size_t member_count;
	_Atomic(jobject) object; /* set once it is loaded, during a visit */
	bool missing;
};

static struct bean memory_bean = {"Memory", JAVA_MEMORY, memory_members, COUNT_OF(memory_members)};
static struct bean thread_bean = {"Thread", JAVA_THREADS, thread_members, COUNT_OF(thread_members)};

static void load(struct java *java, struct bean *bean)
{
	JNIEnv *jni = java->jni;
	jobject object = java_bean(java, bean->kind);

	for (struct member *member = bean->members; member < bean->members + bean->member_count; member++) {
		jclass class = java_class(java, member->class_name);

		member->id = class ? (*jni)->GetMethodID(jni, class, member->name, member->signature) : NULL;
		java_check(java);
	}
	bean->object = java_check(java) ? (*jni)->NewGlobalRef(jni, object) : NULL;
	bean->missing = !bean->object;
}

static bool enter(struct java *java, JNIEnv *jni, struct bean *bean, struct problem *reason)
{
	if (!java_enter(java, jni, bean->use, reason))
		return false;
	if (!bean->object && !bean->missing)
		load(java, bean);
	if (bean->object)
		return true;
	java_leave(java, reason);
	return problem_set(reason, "the JVM has no usable java.management module");
}

static jobject get_object(JNIEnv *jni, jobject object, const struct member *getter)
{
	jobject result = object ? (*jni)->CallObjectMethod(jni, object, getter->id) : NULL;

	return vm_failed(jni) ? NULL : result;
}

static int64_t get_number(JNIEnv *jni, jobject object, const struct member *getter)
{
	if (!object)
		return -1;
	int64_t result = getter->signature[2] == 'I' ? (*jni)->CallIntMethod(jni, object, getter->id)
	                                             : (*jni)->CallLongMethod(jni, object, getter->id);

	return vm_failed(jni) ? -1 : result;
}

static struct value get_string(JNIEnv *jni, jobject object, const struct member *getter, struct arena *arena)
{
	return vm_read_string(jni, get_object(jni, object, getter), arena);
}

bool beans_read_memory(JNIEnv *jni, struct bean_memory *memory, struct problem *reason)
{
	const struct member *members = memory_members;
	struct java java;

	if (!enter(&java, jni, &memory_bean, reason))
		return false;
	jobject heap = get_object(jni, memory_bean.object, &members[HEAP_USAGE]);
	jobject nonheap = get_object(jni, memory_bean.object, &members[NONHEAP_USAGE]);

	*memory = (struct bean_memory){
		.heap_init = get_number(jni, heap, &members[USAGE_INIT]),
		.nonheap_init = get_number(jni, nonheap, &members[USAGE_INIT]),
		.nonheap_used = get_number(jni, nonheap, &members[USAGE_USED]),
		.nonheap_committed = get_number(jni, nonheap, &members[USAGE_COMMITTED]),
		.nonheap_max = get_number(jni, nonheap, &members[USAGE_MAX]),
		.pending_finalization = get_number(jni, memory_bean.object, &members[PENDING]),
	};
	java_leave(&java, reason);
	return (heap && nonheap) || problem_set(reason, "the MemoryMXBean threw an exception");
}

static void read_monitors(JNIEnv *jni, jobject info, struct arena *arena, struct bean_thread *thread)
{
	const struct member *members = thread_members;
	jobjectArray stack = get_object(jni, info, &members[STACK]);
	jobjectArray monitors = get_object(jni, info, &members[MONITORS]);

	if (!stack || !monitors)
		return;
	thread->depth = (*jni)->GetArrayLength(jni, stack);
	thread->monitors = value_list(NULL, 0);
	for (jsize i = 0; i < (*jni)->GetArrayLength(jni, monitors); i++) {
		jobject monitor = (*jni)->GetObjectArrayElement(jni, monitors, i);
		struct value class_name = get_string(jni, monitor, &members[MONITOR_CLASS], arena);
		int64_t frame = get_number(jni, monitor, &members[MONITOR_FRAME]);
		struct value record = value_record(NULL, 0);

		value_add_field(
			arena, &record, "lock",
			thread_lock_name(arena, class_name, (jint)get_number(jni, monitor, &members[MONITOR_HASH])));
		value_add_field(arena, &record, "frame", frame < 0 ? VALUE_OF_NULL : value_int(frame));
		value_append(arena, &thread->monitors, record);
	}
}

static struct bean_thread read_thread(JNIEnv *jni, jobject info, struct arena *arena)
{
	const struct member *members = thread_members;
	int64_t state = get_number(jni, get_object(jni, info, &members[STATE]), &members[ORDINAL]);

	return (struct bean_thread){
		.is_blocked = state == STATE_BLOCKED,
		.is_in_wait = state > STATE_BLOCKED,
		.allocated = -1,
		.blocked_count = get_number(jni, info, &members[BLOCKED_COUNT]),
		.blocked_time = get_number(jni, info, &members[BLOCKED_TIME]),
		.waited_count = get_number(jni, info, &members[WAITED_COUNT]),
		.waited_time = get_number(jni, info, &members[WAITED_TIME]),
		.lock = get_string(jni, info, &members[LOCK_NAME], arena),
		.lock_owner = get_number(jni, info, &members[LOCK_OWNER]),
	};
}

static bool read_threads(JNIEnv *jni, const jlong *ids, jsize count, bool monitors, struct arena *arena,
                         struct bean_thread *threads)
{
	jlongArray array = (*jni)->NewLongArray(jni, count);

	if (vm_failed(jni))
		return false;
	(*jni)->SetLongArrayRegion(jni, array, 0, count, ids);
	jobjectArray infos =
		monitors ? (*jni)->CallObjectMethod(jni, thread_bean.object, thread_members[INFO_WITH_LOCKS].id, array,
	                                            JNI_TRUE, JNI_FALSE)
			 : (*jni)->CallObjectMethod(jni, thread_bean.object, thread_members[INFO].id, array, 0);

	if (vm_failed(jni) || !infos)
		return false;
	jlongArray allocated = (*jni)->CallObjectMethod(jni, thread_bean.object, thread_members[ALLOCATED].id, array);

	if (vm_failed(jni))
		allocated = NULL;
	for (jsize i = 0; i < count; i++) {
		jobject info = (*jni)->GetObjectArrayElement(jni, infos, i);

		threads[i] = read_thread(jni, info, arena);
		if (monitors)
			read_monitors(jni, info, arena, &threads[i]);
		if (allocated)
			(*jni)->GetLongArrayRegion(jni, allocated, i, 1, &threads[i].allocated);
	}
	return true;
}

/* Counting one thread's frames is a pause of its own before JDK 16, so that is done only for very deep ones. */
static bool has_room_for_stacks(JNIEnv *jni, const jthread *threads, size_t count)
{
	jvmtiStackInfo *stacks = NULL;
	int64_t frames = 0;

	/* A full heap is refused later, with a better reason. */
	if (heap_has_room(jni, AMPLE_ROOM) || heap_is_nearly_full(jni))
		return true;
	if (count > 1)
		(*vm.jvmti)->GetThreadListStackTraces(vm.jvmti, (jint)count, threads, LIMIT_STACK_DEPTH, &stacks);
	for (size_t i = 0; i < count; i++) {
		jint depth = stacks ? stacks[i].frame_count : LIMIT_STACK_DEPTH;

		if (depth == LIMIT_STACK_DEPTH)
			(*vm.jvmti)->GetFrameCount(vm.jvmti, threads[i], &depth);
		frames += depth;
	}
	vm_free(stacks);
	return heap_has_room(jni, frames * BYTES_PER_FRAME);
}

bool beans_read_threads(JNIEnv *jni, const jlong *ids, size_t count, const jthread *refs, struct arena *arena,
                        struct bean_thread *threads, struct problem *reason)
{
	/* With monitors the bean copies whole stacks to the heap, so few are asked for between looks at its room. */
	const size_t most = refs ? 8 : 256;
	struct java java;
	bool ok = true;

	for (size_t at = 0; ok && at < count; at += most) {
		size_t taken = count - at < most ? count - at : most;

		if (refs && !has_room_for_stacks(jni, refs + at, taken))
			return problem_set(reason,
			                   "the heap has too little room for copies of stacks as deep as these");
		if (!enter(&java, jni, &thread_bean, reason))
			return false;
		ok = vm_push_frame(jni);
		if (ok) {
			ok = read_threads(jni, ids + at, (jsize)taken, refs, arena, threads + at);
			vm_pop_frame(jni);
		}
		java_leave(&java, reason);
	}
	return ok || problem_set(reason, "the ThreadMXBean threw an exception");
}

void beans_load_early(JNIEnv *jni)
{
	struct bean *beans[] = {&memory_bean, &thread_bean};
	struct problem ignored;
	struct java java;

	for (size_t i = 0; i < COUNT_OF(beans); i++)
		if (!beans[i]->object && enter(&java, jni, beans[i], &ignored))
			java_leave(&java, &ignored);
}
