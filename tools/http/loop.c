#include "tools/http/loop.h"

#include <signal.h>

#include "protocol/limits.h"
#include "tools/cli/cli.h"

struct timeval loop_time(int64_t duration)
{
	return duration < 0 ? (struct timeval){0}
	                    : (struct timeval){duration / SECOND, duration % SECOND / MICROSECOND};
}

void loop_after(struct event *event, int64_t delay)
{
	struct timeval time = loop_time(delay);

	event_add(event, &time);
}

static void on_signal(evutil_socket_t number, short what, void *loop)
{
	(void)number;
	(void)what;
	event_base_loopbreak(loop);
}

void loop_serve(struct event_base *loop, void (*ready)(void *data), void *data)
{
	struct event *interrupt = loop_must(evsignal_new(loop, SIGINT, on_signal, loop));
	struct event *termination = loop_must(evsignal_new(loop, SIGTERM, on_signal, loop));

	signal(SIGPIPE, SIG_IGN);
	event_add(interrupt, NULL);
	event_add(termination, NULL);
	ready(data);
	event_base_dispatch(loop);
	event_free(interrupt);
	event_free(termination);
}

void *loop_must(void *made)
{
	if (!made)
		cli_exit(EXIT_SOME_FAILED, "out of memory or file descriptors");
	return made;
}
