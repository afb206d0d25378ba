#include "protocol/daemon/fdwait.h"

#include <event2/event.h>
#include <stdlib.h>

struct fdwait {
	struct event *event;
	void (*callback)(void *data);
	void *data;
};

static void on_ready(evutil_socket_t fd, short what, void *data)
{
	const struct fdwait *wait = data;

	(void)fd, (void)what;
	wait->callback(wait->data);
}

struct fdwait *fdwait_new(struct event_base *loop, int fd, enum fdwait_kind kind, void (*callback)(void *data),
                          void *data)
{
	struct fdwait *wait = malloc(sizeof(*wait));

	if (!wait)
		return NULL;
	*wait = (struct fdwait){
		event_new(loop, fd, kind == FDWAIT_READ ? EV_READ | EV_PERSIST : EV_WRITE, on_ready, wait), callback,
		data};
	if (wait->event)
		return wait;
	free(wait);
	return NULL;
}

bool fdwait_start(struct fdwait *wait)
{
	return event_add(wait->event, NULL) == 0;
}

void fdwait_soon(struct fdwait *wait)
{
	event_active(wait->event, EV_WRITE, 0);
}

void fdwait_stop(struct fdwait *wait)
{
	event_del(wait->event);
}

void fdwait_free(struct fdwait *wait)
{
	if (wait)
		event_free(wait->event);
	free(wait);
}
