#include "jvmlm/java/virtual.h"

#include "jvmlm/java/java.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/heap.h"
#include "protocol/limits.h"

#define STREAM "()Ljava/util/stream/Stream;"

enum {
	BYTES_PER_THREAD = 24 /* of the application's heap, while a stream becomes an array */
};

bool virtual_in_use(void)
{
	return vm_is_initialised(vm.virtual_thread_class);
}

static bool add_threads(struct java *java, jobject container, struct arena *arena, struct thread_list *list,
                        struct problem *reason)
{
	JNIEnv *jni = java->jni;
	int64_t count = java_call(java, container, "threadCount", "()J").j;

	if (list->count + (uint64_t)count > LIMIT_VIRTUAL_THREADS)
		return problem_set(reason, "there are more than %d", LIMIT_VIRTUAL_THREADS);
	if (!heap_has_room(jni, count * BYTES_PER_THREAD))
		return problem_set(reason, "the heap has no room for a list of them");
	jobjectArray threads = java_array(java, java_call(java, container, "threads", STREAM).l);

	for (jsize i = 0; i < java_length(java, threads); i++) {
		jthread thread = java_item(java, threads, i);

		if (!thread_is_virtual(jni, thread)) {
			vm_drop(jni, thread);
			continue;
		}
		struct thread_entry *items = arena_grow(arena, list->items, list->count, sizeof(*items));

		if (!items)
			return problem_set(reason, "the agent is out of memory");
		items[list->count++] = (struct thread_entry){thread_id(jni, thread), thread};
		list->items = items;
	}
	vm_drop(jni, threads);
	return true;
}

/* Every container but the root is in one registry. Asking each for its children would search it each time. */
static bool add_all(struct java *java, struct arena *arena, struct thread_list *list, struct problem *reason)
{
	JNIEnv *jni = java->jni;
	jclass containers = java_class(java, "jdk/internal/vm/ThreadContainers");
	jobjectArray registry = java_array(java, fields_static(jni, containers, "CONTAINER_REGISTRY").l);
	bool ok = add_threads(java, fields_static(jni, containers, "ROOT_CONTAINER").l, arena, list, reason);

	for (jsize i = 0; ok && i < java_length(java, registry); i++)
		ok = add_threads(java, java_call(java, java_item(java, registry, i), "get", "()" JAVA_OBJECT).l, arena,
		                 list, reason);
	return ok && (fields_static(jni, containers, "TRACK_ALL_THREADS").j ||
	              problem_set(reason, "the JVM does not track them all; it needs -Djdk.trackAllThreads=true"));
}

bool virtual_list(JNIEnv *jni, struct arena *arena, struct thread_list *list, struct problem *reason)
{
	struct java java;

	*list = (struct thread_list){0};
	if (!virtual_in_use())
		return true;
	if (!java_enter(&java, jni, JAVA_VIRTUAL, reason))
		return false;
	bool whole = add_all(&java, arena, list, reason);

	thread_list_sort(list);
	return java_leave(&java, reason) == STATUS_OK && whole;
}

/* JVMTI tells only an agent that takes the events of virtual threads, which slows each of their switches. */
jthread virtual_rider(JNIEnv *jni, jthread carrier)
{
	if (!virtual_in_use() || !classes_extends(jni, (*jni)->GetObjectClass(jni, carrier),
	                                          (const char *[]){"Ljdk/internal/misc/CarrierThread;", NULL}))
		return NULL;
	jthread rider =
		fields_object(jni, fields_object(jni, fields_object(jni, carrier, "cont"), "target"), "val$vthread");

	return rider && thread_is_virtual(jni, rider) ? rider : NULL;
}
