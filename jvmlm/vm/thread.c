#include "jvmlm/vm/thread.h"

#include <stdlib.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/work/workers.h"

atomic_bool thread_hides_cpu_time;
_Thread_local jint thread_hidden_frames;

static int compare_ids(const void *left, const void *right)
{
	int64_t a = ((const struct thread_entry *)left)->id;
	int64_t b = ((const struct thread_entry *)right)->id;

	return (a > b) - (a < b);
}

jvmtiError thread_list_read(JNIEnv *jni, struct arena *arena, struct thread_list *list)
{
	jthread *threads = NULL;
	jint count = 0;
	jvmtiError error = (*vm.jvmti)->GetAllThreads(vm.jvmti, &count, &threads);

	*list = (struct thread_list){0};
	if (error)
		return error;
	list->items = arena_array(arena, (size_t)count, sizeof(struct thread_entry));
	for (jint i = 0; list->items && i < count; i++) {
		int64_t id = thread_id(jni, threads[i]);

		/* A native thread that is attaching has no id yet. */
		if (id > 0 && !workers_include(id))
			list->items[list->count++] = (struct thread_entry){id, threads[i]};
	}
	vm_free(threads);
	if (!list->items)
		return JVMTI_ERROR_OUT_OF_MEMORY;
	thread_list_sort(list);
	return JVMTI_ERROR_NONE;
}

void thread_list_sort(struct thread_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(struct thread_entry), compare_ids);
}

bool thread_is_virtual(JNIEnv *jni, jthread thread)
{
	return vm.virtual_thread_class && (*jni)->IsInstanceOf(jni, thread, vm.virtual_thread_class);
}

const struct thread_entry *thread_list_find(const struct thread_list *list, int64_t id)
{
	struct thread_entry key = {.id = id};

	return list->count ? bsearch(&key, list->items, list->count, sizeof(key), compare_ids) : NULL;
}

/* The field, since getId() can be overridden by the application. */
int64_t thread_id(JNIEnv *jni, jthread thread)
{
	return (*jni)->GetLongField(jni, thread, vm.thread_id);
}

int64_t thread_current_id(JNIEnv *jni)
{
	jthread self = NULL;

	(*vm.jvmti)->GetCurrentThread(vm.jvmti, &self);
	int64_t id = self ? thread_id(jni, self) : 0;

	vm_drop(jni, self);
	return id;
}

jvmtiError thread_read(JNIEnv *jni, jthread thread, struct arena *arena, struct thread_facts *facts)
{
	jvmtiThreadGroupInfo group = {0};
	jvmtiThreadInfo info = {0};
	jvmtiError error = (*vm.jvmti)->GetThreadInfo(vm.jvmti, thread, &info);

	if (error)
		return error;
	if (info.thread_group)
		(*vm.jvmti)->GetThreadGroupInfo(vm.jvmti, info.thread_group, &group);
	*facts = (struct thread_facts){vm_take_string(arena, info.name), vm_take_string(arena, group.name),
	                               info.is_daemon, info.priority};
	if (facts->name.type != VALUE_STRING)
		facts->name = value_string("");
	vm_drop(jni, info.thread_group);
	vm_drop(jni, info.context_class_loader);
	vm_drop(jni, group.parent);
	return JVMTI_ERROR_NONE;
}

int64_t thread_cpu_time(jthread thread)
{
	jlong time;

	return (*vm.jvmti)->GetThreadCpuTime(vm.jvmti, thread, &time) == JVMTI_ERROR_NONE ? time : -1;
}

bool thread_is_blocked(jthread thread)
{
	jint state = 0;

	(*vm.jvmti)->GetThreadState(vm.jvmti, thread, &state);
	return state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER;
}

const char *thread_state_name(jint state)
{
	switch (state & JVMTI_JAVA_LANG_THREAD_STATE_MASK) {
	case JVMTI_JAVA_LANG_THREAD_STATE_NEW:
		return "NEW";
	case JVMTI_JAVA_LANG_THREAD_STATE_TERMINATED:
		return "TERMINATED";
	case JVMTI_JAVA_LANG_THREAD_STATE_BLOCKED:
		return "BLOCKED";
	case JVMTI_JAVA_LANG_THREAD_STATE_WAITING:
		return "WAITING";
	case JVMTI_JAVA_LANG_THREAD_STATE_TIMED_WAITING:
		return "TIMED_WAITING";
	default:
		return "RUNNABLE";
	}
}

struct value thread_name_lock(JNIEnv *jni, jobject lock, struct arena *arena)
{
	jint hash = 0;

	(*vm.jvmti)->GetObjectHashCode(vm.jvmti, lock, &hash);
	return thread_lock_name(arena, value_string(classes_name_of_object(jni, lock, arena)), hash);
}

struct value thread_lock_name(struct arena *arena, struct value class_name, jint hash)
{
	if (class_name.type != VALUE_STRING)
		return VALUE_OF_NULL;
	return value_string(arena_printf(arena, "%s@%x", class_name.text, (unsigned)hash));
}

jvmtiError thread_take_stacks(const jthread *refs, size_t count, jint depth, jvmtiStackInfo **stacks)
{
	if (count != 1)
		return (*vm.jvmti)->GetThreadListStackTraces(vm.jvmti, (jint)count, refs, depth, stacks);
	jlong size = (jlong)(sizeof(jvmtiStackInfo) + (size_t)depth * sizeof(jvmtiFrameInfo));
	jvmtiError error = (*vm.jvmti)->Allocate(vm.jvmti, size, (unsigned char **)stacks);

	if (error)
		return error;
	jvmtiStackInfo *stack = *stacks;

	*stack = (jvmtiStackInfo){.frame_buffer = (jvmtiFrameInfo *)(stack + 1)};
	error = (*vm.jvmti)->GetStackTrace(vm.jvmti, refs[0], thread_hidden_frames, depth, stack->frame_buffer,
	                                   &stack->frame_count);
	/* A thread that has ended has no frames, and nor has one whose frames are all hidden. */
	if (!error || error == JVMTI_ERROR_THREAD_NOT_ALIVE ||
	    (thread_hidden_frames && error == JVMTI_ERROR_ILLEGAL_ARGUMENT))
		error = (*vm.jvmti)->GetThreadState(vm.jvmti, refs[0], &stack->state);
	return error;
}
