/* The conditional requests that are set in this JVM. Nothing here enters the JVM but an action of traps_fire. */
#ifndef JVMLM_EVENTS_TRAPS_H
#define JVMLM_EVENTS_TRAPS_H

#include "jvmlm/vm/vm.h"
#include "lang/call/call.h"
#include "protocol/limits.h"

/* The thread that an event fires in. */
struct event_thread {
	JNIEnv *jni;
	jthread ref;
	int64_t id;
	const char *name;
	bool is_virtual;
	bool has_frames;
};

/* One event, as its source reports it. */
struct happening {
	const char *event;
	struct arena arena;                /* traps_fire frees it */
	struct value fields;               /* a record, to which $jvm, $thread and $stack are added */
	const struct event_thread *thread; /* NULL if it has none, or JNI is forbidden */
	/* Optional: whether a trap's arguments take it. `memory` is the trap's own, for a source on patrol. */
	bool (*admits)(const struct happening *happening, const struct call *trap, uint64_t *memory);
	const void *data;
};

#define HAPPENING(name) ((struct happening){(name), ARENA(LIMIT_AGENT_EVENT_MEMORY), value_record(NULL, 0)})

void happening_add(struct happening *happening, const char *field, struct value value);
void happening_add_token(struct happening *happening, const char *field, struct token token);
/* A negative number is the JVM's "unknown". */
void happening_add_number(struct happening *happening, const char *field, enum value_type type, int64_t number);

/* Replaces a trap of the same request. */
enum status traps_add(const Wire__Call *message, struct problem *problem);
void traps_remove(uint64_t request);
void traps_remove_all(void);
bool traps_watch(const char *event);

/* Runs each trap's predicate and nearest actions in the calling thread, and queues the event. It never waits. */
void traps_fire(struct happening *happening);
/* For events that a source knows it has missed. */
void traps_drop(const char *event, uint64_t count);
/* Has the root of each such trap look for deadlocks. False if that could not be sent. */
bool traps_raise_suspicion(const char *event);

/* Sends the counts of drops that no later event has carried. */
void traps_report_drops(void);
/* Queues what they have aggregated. Removing a trap does so too. */
void traps_send_tallies(void);

#endif
