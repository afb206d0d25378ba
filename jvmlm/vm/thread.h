/* Facts about threads that take no Java call and no pause. */
#ifndef JVMLM_VM_THREAD_H
#define JVMLM_VM_THREAD_H

#include <stdatomic.h>

#include "jvmlm/vm/vm.h"

struct thread_entry {
	int64_t id;
	jthread ref;
};

/* The live platform threads, in order of id, without the agent's own. */
struct thread_list {
	struct thread_entry *items;
	size_t count;
};

struct thread_facts {
	struct value name; /* always a string */
	struct value group;
	bool daemon;
	int priority;
};

jvmtiError thread_list_read(JNIEnv *jni, struct arena *arena, struct thread_list *list);
void thread_list_sort(struct thread_list *list);
const struct thread_entry *thread_list_find(const struct thread_list *list, int64_t id);

int64_t thread_id(JNIEnv *jni, jthread thread);
bool thread_is_virtual(JNIEnv *jni, jthread thread);
bool thread_is_blocked(jthread thread);
int64_t thread_current_id(JNIEnv *jni);
jvmtiError thread_read(JNIEnv *jni, jthread thread, struct arena *arena, struct thread_facts *facts);
/* JSR-174's switch. It holds for what tools are told, and not for what the agent measures for itself. */
extern atomic_bool thread_hides_cpu_time;
/* -1 if it is unknown. */
int64_t thread_cpu_time(jthread thread);
const char *thread_state_name(jint state);
/* How many of the calling thread's top frames its event keeps from the actions that run there. Otherwise 0. */
extern _Thread_local jint thread_hidden_frames;
/*
 * Several are taken in one pause, and one alone by a handshake, which stops no other. An event's own thread comes
 * without its hidden frames. Free them with vm_free.
 */
jvmtiError thread_take_stacks(const jthread *refs, size_t count, jint depth, jvmtiStackInfo **stacks);

/* "java.lang.Object@1b6d3586", as ThreadInfo writes it. */
struct value thread_lock_name(struct arena *arena, struct value class_name, jint hash);
struct value thread_name_lock(JNIEnv *jni, jobject lock, struct arena *arena);

#endif
