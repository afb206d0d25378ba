#include "tools/http/session.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "protocol/limits.h"
#include "tools/http/loop.h"

#define DIAL_TIME (5 * SECOND)

struct session {
	struct event_base *loop;
	struct omis *omis; /* the thread's, while it dials */
	const char *address;
	session_callback *on_dialled;
	void *data;
	struct event *traffic, *bell;
	pthread_t thread;
	bool is_dialling, is_dispatching;
	enum omis_code code;
};

static void on_traffic(evutil_socket_t fd, short what, void *data);

/* The descriptor, and what it waits for, may differ after any call. */
static void watch(struct session *session)
{
	int timeout = omis_poll_timeout(session->omis);
	struct timeval time = loop_time(timeout * MILLISECOND);

	if (session->is_dispatching)
		return;
	event_del(session->traffic);
	if (omis_fd(session->omis) < 0)
		return;
	event_assign(session->traffic, session->loop, omis_fd(session->omis),
	             EV_READ | (omis_poll_events(session->omis) & POLLOUT ? EV_WRITE : 0), on_traffic, session);
	event_add(session->traffic, timeout < 0 ? NULL : &time);
}

/* The event is not persistent, so the loop has let go of the descriptor before the library can close it. */
static void on_traffic(evutil_socket_t fd, short what, void *data)
{
	struct session *session = data;

	(void)fd;
	(void)what;
	session->is_dispatching = true;
	omis_dispatch(session->omis, 0);
	session->is_dispatching = false;
	watch(session);
}

static void *dial(void *data)
{
	struct session *session = data;

	omis_set_timeout(session->omis, DIAL_TIME);
	session->code = omis_connect(session->omis, session->address);
	eventfd_write(event_get_fd(session->bell), 1);
	return NULL;
}

static void on_bell(evutil_socket_t fd, short what, void *data)
{
	struct session *session = data;

	(void)what;
	eventfd_read(fd, &(eventfd_t){0});
	pthread_join(session->thread, NULL);
	session->is_dialling = false;
	watch(session);
	session->on_dialled(session->code, session->data);
}

struct session *session_new(struct event_base *loop, struct omis *omis, const char *address,
                            session_callback *on_dialled, void *data)
{
	struct session *session = loop_must(malloc(sizeof(*session)));
	int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	*session = (struct session){loop, omis, address, on_dialled, data};
	session->traffic = loop_must(evtimer_new(loop, on_traffic, session));
	session->bell = loop_must(bell < 0 ? NULL : event_new(loop, bell, EV_READ, on_bell, session));
	omis_set_reconnect(omis, 0);
	watch(session);
	return session;
}

void session_free(struct session *session)
{
	int bell = event_get_fd(session->bell);

	if (session->is_dialling)
		pthread_join(session->thread, NULL);
	event_free(session->traffic);
	event_free(session->bell);
	close(bell);
	free(session);
}

bool session_is_connected(const struct session *session)
{
	return !session->is_dialling && omis_fd(session->omis) >= 0;
}

bool session_is_dialling(const struct session *session)
{
	return session->is_dialling;
}

/* The library still works on the handle during a dispatch, so no callback of its own may dial. */
void session_dial(struct session *session)
{
	if (session->is_dialling || session->is_dispatching || session_is_connected(session))
		return;
	session->is_dialling = true;
	event_add(session->bell, NULL);
	loop_must(pthread_create(&session->thread, NULL, dial, session) == 0 ? session : NULL);
}

/* A stopped daemon reads nothing, and scripts must not pile up for it. */
static bool is_stuck(const struct session *session)
{
	return session->is_dialling || (session_is_connected(session) && (omis_poll_events(session->omis) & POLLOUT));
}

enum omis_code session_send(struct session *session, const char *script, int64_t timeout, omis_callback *callback,
                            void *data, uint64_t *id)
{
	if (is_stuck(session))
		return OMIS_ERROR_CONNECTION;
	omis_set_timeout(session->omis, timeout > MILLISECOND ? timeout : MILLISECOND);
	enum omis_code code = omis_send(session->omis, script, strlen(script), callback, data, id);

	watch(session);
	return code;
}

void session_cancel(struct session *session, uint64_t id)
{
	if (session->is_dialling)
		return;
	omis_cancel(session->omis, id);
	watch(session);
}

const char *session_error(const struct session *session)
{
	return is_stuck(session) ? "the daemon does not read from the connection; check that it runs"
	                         : omis_error(session->omis);
}
