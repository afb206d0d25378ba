/* The conditional requests that are set in this JVM. Nothing here enters the JVM but an action of traps_fire. */
#ifndef JVMLM_EVENTS_TRAPS_H
#define JVMLM_EVENTS_TRAPS_H

#include "jvmlm/vm/vm.h"
#include "lang/call/call.h"

/* The thread that an event fires in. */
struct event_thread {
	JNIEnv *jni;
	jthread ref;
	int64_t id;
	const char *name;
};

/* Replaces a trap of the same request. */
enum status traps_add(const Wire__Call *message, struct problem *problem);
void traps_remove(uint64_t request);
void traps_remove_all(void);
bool traps_watch(const char *event);

/*
 * Runs each trap's predicate and nearest actions in the calling thread, and queues the event. It never waits.
 * `fields` is a record to which $jvm is added. `thread` is NULL where JNI is forbidden.
 */
void traps_fire(const char *event, struct value fields, const struct event_thread *thread, struct arena *arena);

/* Sends the counts of drops that no later event has carried. */
void traps_report_drops(void);

#endif
