/* One look at what each thread of this JVM waits for. Workers only. */
#ifndef JVMLM_WAITS_LOOK_H
#define JVMLM_WAITS_LOOK_H

#include <stdatomic.h>

#include "jvmlm/vm/system_call.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/waits/sockets.h"
#include "protocol/base/problem.h"

enum via {
	VIA_NONE,
	VIA_MONITOR,
	VIA_LOCK,
	VIA_CALL,
};

struct wait {
	int64_t id;
	jthread ref;
	bool is_virtual;
	bool is_running;
	enum via via;
	int64_t rider;    /* of a carrier: the virtual thread on it */
	jthread carrier;  /* of a virtual thread that is mounted */
	int64_t owner;    /* of its lock; 0 if that is unknown */
	int64_t progress; /* -1 if that is unknown */
	jobject blocker;  /* of a lock, and of a monitor where it is known */
	struct value lock;
	enum io io;
	int fd;
	struct value serves; /* null, or a list of connections */
};

struct look {
	JNIEnv *jni;
	struct arena *arena;
	const atomic_bool *cancelled;
	struct wait *items; /* in order of id: every platform thread, and the virtual ones that wait or are mounted */
	size_t count;
	size_t waiting;
	bool has_virtual;
	bool has_searched;  /* the stacks */
	unsigned probes;    /* of monitors */
	struct problem gap; /* what was not examined, and why; empty if all was */
};

/* With no Java call and no pause: platform threads only, and no monitor has its owner yet. */
jvmtiError look_at_states(struct look *look);
/* Adds the virtual threads. `named` is a list of thread tokens to keep, whether they wait or not. */
void look_at_virtual(struct look *look, struct value named);
/* NULL if it has no entry. */
struct wait *look_find(const struct look *look, int64_t id);
/* The virtual thread on this carrier, or else the same id. */
int64_t look_rider_of(const struct look *look, int64_t id);
/* The first gap stays. */
void look_note_gap(struct look *look, const char *what, const char *reason);

/* monitors.c: finds the owner of each monitor that a thread is blocked on. */
void monitors_find_owners(struct look *look);

/* calls.c */
/* Sets `lock` and `via` for a thread whose system call is on a TCP socket. */
void calls_read(struct look *look, struct wait *wait);
/* The socket that a thread of RMI serves, or -1. */
int calls_rmi_socket(struct look *look, struct socket_finder *finder, jthread thread, struct arena *scratch);
/* Sets `serves` for RMI's handlers, and for the threads that hold the other ends of the wanted connections. */
void calls_find_servers(struct look *look, struct value wanted);

#endif
