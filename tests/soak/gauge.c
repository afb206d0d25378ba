/*
 * Preloaded into a process, it tells whoever connects to the socket OMIS_GAUGE how many bytes malloc has given out.
 * Resident memory would hide a small leak for hours.
 */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/net/address.h"

static int listener;

static void *serve(void *unused)
{
	/* glibc interrupts every thread when one calls setgroups, as the NLM does for another user's JVM. */
	while (TEMP_FAILURE_RETRY(poll(&(struct pollfd){listener, POLLIN}, 1, -1)) > 0) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		struct mallinfo2 heap = mallinfo2();
		size_t used = heap.uordblks + heap.hblkhd;

		send(fd, &used, sizeof(used), MSG_NOSIGNAL);
		close(fd);
	}
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	const char *path = getenv("OMIS_GAUGE");
	pthread_t thread;
	sigset_t all;
	sigset_t old;

	if (!path || (listener = address_bind_unix(path)) < 0 || listen(listener, 1) != 0)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_create(&thread, NULL, serve, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}
