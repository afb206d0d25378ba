/*
 * What stands behind each event service: JVMTI events, or a worker's patrol, which runs after each collection and
 * twice a second. A source is on from its first trap to its last.
 */
#ifndef JVMLM_EVENTS_SOURCES_H
#define JVMLM_EVENTS_SOURCES_H

#include "jvmlm/events/cover.h"
#include "jvmlm/events/happening.h"
#include "jvmlm/vm/vm.h"
#include "lang/catalogue/service.h"

void sources_fill_callbacks(jvmtiEventCallbacks *callbacks);
bool sources_offer(const struct service *service);
/* Workers only. Turns on what the traps need, and off the rest. `added` has a new trap, or is NULL. False, with the
 * problem, if the JVM refused that one. */
bool sources_apply(JNIEnv *jni, const struct service *added, struct problem *problem);
bool sources_have_patrol(void);
/* Workers only. Returns the time until the next, or 0 if none is needed. */
int64_t sources_patrol(JNIEnv *jni);

/* When a source last looked through its weak references. Starts zeroed. */
struct sweep_clock {
	uint64_t pauses;
	int64_t last, pause_seen_at;
};

/* For a while after each pause, since a concurrent collector clears references after it, but not at every patrol. */
bool sources_is_sweep_due(struct sweep_clock *clock);

/* Switches and patrols never run at the same time as each other. */
typedef void source_switch(JNIEnv *jni, bool on);
typedef void source_patrol(JNIEnv *jni);

/* thread_events.c */
void JNICALL thread_events_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL thread_events_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL thread_events_contend(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor);
void JNICALL thread_events_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor);
source_switch thread_events_watch_contention;

/* gc_events.c */
void JNICALL gc_events_start(jvmtiEnv *jvmti);
void JNICALL gc_events_finish(jvmtiEnv *jvmti);
/* Pauses seen while the event was on. */
uint64_t gc_events_count(void);
/* -1 where the JVM does not tell. */
int64_t gc_events_full_count(void);

/* memory_events.c */
void JNICALL memory_events_exhaust(jvmtiEnv *jvmti, JNIEnv *jni, jint flags, const void *reserved, const char *message);
source_switch memory_events_watch_levels, memory_events_watch_objects;
source_patrol memory_events_check_levels, memory_events_check_objects;

/* pool_events.c */
source_switch pool_events_watch;
source_patrol pool_events_check;

/* class_events.c */
void JNICALL class_events_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
/* $class, $name and $loader. */
void class_events_add_fields(struct happening *happening, const struct class_facts *class);
/* For a JVM that was held at its start, in its first thread. */
void class_events_replay(JNIEnv *jni, jthread thread);
source_switch class_events_watch_loads, class_events_watch_unloads;
source_patrol class_events_check_unloads;

/* allocation_events.c */
void JNICALL allocation_events_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                                      jlong size);
/* Holds the JVM's sampler while a trap or a profile needs it, at the shortest interval that any has. False if it cannot
 * be had. */
bool allocation_events_adjust(struct problem *problem);

/* stall_events.c */
void stall_events_restart(void);
source_switch stall_events_watch;
source_patrol stall_events_check;

#endif
