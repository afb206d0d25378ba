/*
 * What the stacks of waiting threads refer to. Finding out pauses the JVM, so the result is kept for as long as
 * a thread stays where it is, and such pauses may take only a small share of the time.
 */
#ifndef JVMLM_WAITS_STACKS_H
#define JVMLM_WAITS_STACKS_H

#include "jvmlm/waits/look.h"

enum {
	STACK_SOCKETS_MOST = 16
};

struct stack_facts {
	bool has_moved;                  /* since the last look, or this is its first */
	bool is_known;                   /* its stack has been searched since it last moved */
	int sockets[STACK_SOCKETS_MOST]; /* that no running thread had too */
	size_t socket_count;
	jweak monitor; /* that it was last seen blocked on; may be stale */
};

/* One user at a time, from stacks_open to stacks_close. */
void stacks_open(struct look *look);
/* Once the look has each thread's progress: notes which have moved. */
void stacks_note_progress(const struct look *look);
void stacks_close(void);
/* NULL for a thread that does not wait. */
struct stack_facts *stacks_facts(const struct wait *wait);

/* Once for a look, it searches the stacks for sockets, and for the monitors that have no known owner. */
bool stacks_search(struct look *look, struct problem *reason);
/* Gives an owner to each thread that waits to enter this object's monitor. NULL is allowed. */
void stacks_try_monitor(struct look *look, jobject object);

#endif
