/* One event, as its source reports it, and how the traps are fired for it. */
#ifndef JVMLM_EVENTS_HAPPENING_H
#define JVMLM_EVENTS_HAPPENING_H

#include "jvmlm/events/trap.h"
#include "jvmlm/vm/vm.h"

/* The thread that an event fires in. */
struct event_thread {
	JNIEnv *jni;
	jthread ref;
	int64_t id;
	const char *name;
	bool is_virtual;
	bool has_frames;
};

struct happening {
	const char *event;
	struct arena arena;                /* happening_fire frees it */
	struct value fields;               /* a record of its own */
	const struct event_thread *thread; /* NULL if it has none, or JNI is forbidden */
	/* Optional: whether a trap's arguments take it. */
	bool (*admits)(const struct happening *happening, struct trap *trap);
	/* Optional: fills the slots of what is too costly, or too private, to make for a trap that does not read it. */
	void (*load)(const struct happening *happening, const struct trap *trap, const struct reads *reads,
	             struct arena *arena, struct value *slots);
	/* Of an event that has SERVICE_LOADS: runs an action on its class. */
	void (*act_on_class)(const struct happening *happening, const struct call *call, struct answer *answer);
	/* Optional: comes before each action on its thread. */
	void (*expose)(const struct happening *happening);
	const void *data;
	int64_t time;  /* optional, of one that is learnt of later */
	int64_t began; /* optional; each trap of the event bears the time since then, whether or not it takes it */
	int64_t cost;
	struct value stack; /* once a trap has read it */
};

#define HAPPENING(name) ((struct happening){(name), ARENA(LIMIT_AGENT_EVENT_MEMORY), value_record(NULL, 0)})

void happening_add(struct happening *happening, const char *field, struct value value);
void happening_add_token(struct happening *happening, const char *field, struct token token);
/* A negative number is the JVM's "unknown". */
void happening_add_number(struct happening *happening, const char *field, enum value_type type, int64_t number);
/* For `admits`: whether the trap's second argument is left out, or is a glob that matches. */
bool happening_glob_takes(const struct trap *trap, const char *text);

/* Runs each trap's predicate and nearest actions in the calling thread, and queues the event. It never waits. */
void happening_fire(struct happening *happening);

#endif
