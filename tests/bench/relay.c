/* A small request, beside the least that its three hops can cost. */
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/sides.h"

enum {
	HOPS = 3,
	MESSAGE = 100,
	BATCH = 500,
};

/* Passes on what either end sends, until one closes. With one end, it answers. */
static void relay(int near, int far)
{
	int waiter = epoll_create1(0);
	struct epoll_event event;
	char bytes[MESSAGE];

	epoll_ctl(waiter, EPOLL_CTL_ADD, near, &(struct epoll_event){EPOLLIN, {.fd = near}});
	epoll_ctl(waiter, EPOLL_CTL_ADD, far, &(struct epoll_event){EPOLLIN, {.fd = far}});
	while (epoll_wait(waiter, &event, 1, -1) == 1 && read(event.data.fd, bytes, MESSAGE) == MESSAGE &&
	       write(event.data.fd == near ? far : near, bytes, MESSAGE) == MESSAGE)
		continue;
	_exit(0);
}

/* Gives the near end of a chain of relays, which ends when that is closed. */
static int start_relays(void)
{
	int far = -1;

	for (int hop = 0; hop < HOPS; hop++) {
		int ends[2];

		REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
		if (fork() == 0) {
			close(ends[0]);
			relay(ends[1], far < 0 ? ends[1] : far);
		}
		close(ends[1]);
		if (far >= 0)
			close(far);
		far = ends[0];
	}
	return far;
}

static void run_relay(const struct side *side)
{
	char bytes[MESSAGE] = "";

	REQUIRE(write(side->fd, bytes, MESSAGE) == MESSAGE && read(side->fd, bytes, MESSAGE) == MESSAGE);
}

bool measure_relay(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "idle", WORDS("-Dpause=1000"));
	struct side omis = {run_request, BATCH - 1, .tool = tool,
	                    format(":jvm_get_memory([%s], 1)", attach(tool, puppet)), 1};
	struct side peer = {run_relay, BATCH - 1, .fd = start_relays()};
	bool met = compare("small request, on one core", &peer, &omis, 1 / 2.5);

	close(peer.fd);
	puppet_stop(puppet);
	return met;
}
