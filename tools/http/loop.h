/* What the servers want of libevent. */
#ifndef TOOLS_HTTP_LOOP_H
#define TOOLS_HTTP_LOOP_H

#include <event2/event.h>
#include <stdint.h>

/* In nanoseconds. A negative time is none. */
struct timeval loop_time(int64_t duration);
/* Runs the event after the delay, or sooner if it has a descriptor. */
void loop_after(struct event *event, int64_t delay);
/* Until SIGINT or SIGTERM, with SIGPIPE ignored. `ready` is called once those are caught. */
void loop_serve(struct event_base *loop, void (*ready)(void *data), void *data);
/* Exits for NULL, which is how libevent says that memory or descriptors are out. */
void *loop_must(void *made);

#endif
