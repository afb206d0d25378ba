#include "protocol/daemon/timer.h"

#include <event2/event.h>
#include <stdlib.h>

#include "protocol/limits.h"

struct timer {
	struct event *event;
	void (*callback)(void *data);
	void *data;
};

static void expire(evutil_socket_t fd, short what, void *data)
{
	struct timer *timer = data;

	(void)fd;
	(void)what;
	timer->callback(timer->data);
}

struct timer *timer_new(struct event_base *loop, void (*callback)(void *data), void *data)
{
	struct timer *timer = malloc(sizeof(*timer));

	if (!timer)
		return NULL;
	*timer = (struct timer){evtimer_new(loop, expire, timer), callback, data};
	if (timer->event)
		return timer;
	free(timer);
	return NULL;
}

void timer_start(struct timer *timer, int64_t delay)
{
	struct timeval wait = {0};

	if (delay > 0)
		wait = (struct timeval){delay / SECOND, delay % SECOND / MICROSECOND};
	evtimer_add(timer->event, &wait);
}

void timer_soon(struct timer *timer)
{
	event_active(timer->event, EV_TIMEOUT, 0);
}

void timer_stop(struct timer *timer)
{
	evtimer_del(timer->event);
}

void timer_free(struct timer *timer)
{
	if (timer)
		event_free(timer->event);
	free(timer);
}
