/* A callback that the event loop runs later. */
#ifndef PROTOCOL_DAEMON_TIMER_H
#define PROTOCOL_DAEMON_TIMER_H

#include <stdint.h>

struct event_base;
struct timer;

/* NULL if memory is out. The callback may free its timer. */
struct timer *timer_new(struct event_base *loop, void (*callback)(void *data), void *data);
/* Runs once after the delay, in place of any earlier setting. */
void timer_start(struct timer *timer, int64_t delay);
/* Runs once the current callback has returned, before the loop waits again. */
void timer_soon(struct timer *timer);
void timer_stop(struct timer *timer);
void timer_free(struct timer *timer);

#endif
