#include "jvmlm/local/loop.h"

#include <poll.h>
#include <stdlib.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/fdwait.h"
#include "protocol/daemon/timer.h"
#include "protocol/limits.h"

struct timer {
	struct timer *prev, *next;
	struct timer *due_prev, *due_next;
	struct event_base *loop;
	void (*callback)(void *data);
	void *data;
	bool is_due;
	int64_t at;       /* 0 unless it waits for a time */
	bool is_watching; /* for `ready` */
	struct pollfd ready;
};

/* It adds nothing, so `add` makes both. */
struct fdwait {
	struct timer timer;
};

static void *add(struct event_base *loop, void (*callback)(void *data), void *data, struct pollfd ready)
{
	struct timer *timer = malloc(sizeof(*timer));

	if (timer) {
		*timer = (struct timer){.loop = loop, callback, data, .ready = ready};
		DL_APPEND(loop->timers, timer);
	}
	return timer;
}

struct timer *timer_new(struct event_base *loop, void (*callback)(void *data), void *data)
{
	return add(loop, callback, data, (struct pollfd){-1});
}

static void take_off(struct timer *timer)
{
	if (timer->is_due)
		DL_DELETE2(timer->loop->due, timer, due_prev, due_next);
	timer->is_due = false;
	timer->at = 0;
}

void timer_stop(struct timer *timer)
{
	take_off(timer);
	timer->is_watching = false;
}

void timer_start(struct timer *timer, int64_t delay)
{
	take_off(timer);
	timer->at = clock_steady() + (delay > 0 ? delay : 0);
}

void timer_soon(struct timer *timer)
{
	if (!timer->is_due)
		DL_APPEND2(timer->loop->due, timer, due_prev, due_next);
	timer->is_due = true;
}

void timer_free(struct timer *timer)
{
	if (!timer)
		return;
	take_off(timer);
	DL_DELETE(timer->loop->timers, timer);
	free(timer);
}

struct fdwait *fdwait_new(struct event_base *loop, int fd, enum fdwait_kind kind, void (*callback)(void *data),
                          void *data)
{
	return add(loop, callback, data, (struct pollfd){fd, kind == FDWAIT_READ ? POLLIN : POLLOUT});
}

bool fdwait_start(struct fdwait *wait)
{
	return wait->timer.is_watching = true;
}

void fdwait_soon(struct fdwait *wait)
{
	timer_soon(&wait->timer);
}

void fdwait_stop(struct fdwait *wait)
{
	timer_stop(&wait->timer);
}

void fdwait_free(struct fdwait *wait)
{
	timer_free((struct timer *)wait);
}

static void wait_for_more(struct event_base *loop)
{
	int64_t first = clock_steady() + HEARTBEAT_INTERVAL;

	buffer_clear(&loop->waits);
	for (const struct timer *timer = loop->timers; timer; timer = timer->next) {
		if (timer->is_watching)
			buffer_add(&loop->waits, &timer->ready, sizeof(timer->ready));
		if (timer->at && timer->at < first)
			first = timer->at;
	}
	struct pollfd *waits = (void *)loop->waits.data;
	size_t count = loop->waits.length / sizeof(*waits);
	size_t index = 0;

	poll(waits, count, clock_poll_timeout(first));
	int64_t now = clock_steady();

	for (struct timer *timer = loop->timers; timer; timer = timer->next)
		if (timer->is_watching ? index < count && waits[index++].revents : timer->at && timer->at <= now)
			timer_soon(timer);
}

void loop_turn(struct event_base *loop)
{
	if (!loop->due)
		wait_for_more(loop);
	while (loop->due) {
		struct timer *timer = loop->due;

		take_off(timer); // NOLINT(clang-analyzer-unix.Malloc): a timer that is freed leaves the list
		timer->is_watching &= timer->ready.events == POLLIN;
		timer->callback(timer->data);
	}
}
