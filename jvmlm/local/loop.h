/* The hub's event loop. It supplies timer.h and fdwait.h in place of libevent, which a JVM's host may lack. */
#ifndef JVMLM_LOCAL_LOOP_H
#define JVMLM_LOCAL_LOOP_H

#include "protocol/base/buffer.h"

/* Starts zeroed. */
struct event_base {
	struct timer *timers;
	struct timer *due;
	struct buffer waits;
};

/* Waits until something is due, and runs it. */
void loop_turn(struct event_base *loop);

#endif
