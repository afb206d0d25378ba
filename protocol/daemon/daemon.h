/* What both daemons do to start, run and stop: a home, a lock, sockets, signals and an event loop. */
#ifndef PROTOCOL_DAEMON_DAEMON_H
#define PROTOCOL_DAEMON_DAEMON_H

#include "protocol/daemon/listener.h"
#include "protocol/daemon/options.h"

struct daemon {
	const char *kind; /* "ndu" or "nlm", which names its files */

	/* Flags */
	const char *home_flag;
	const char *state_flag;
	const char *tls_file;
	struct option_list listen;
	int64_t idle_exit;

	char home[PATH_MAX]; /* absolute */
	char state_file[PATH_MAX];
	struct event_base *loop;
	struct tls *tls;
	struct listener *listener;

	struct event *signals[2];
	struct timer *idle_timer;
	bool (*is_busy)(void *data);
	void *data;
	int64_t busy_at;
	int lock_fd;
};

void daemon_parse_flags(struct daemon *daemon, int argc, char **argv, const char *summary,
                        const struct option_spec *own);

/* Makes and locks the home, and prepares the loop. Follow it with daemon_close even if it fails. */
bool daemon_open(struct daemon *daemon, struct problem *problem);

/* Listens in the home and on each --listen address. */
bool daemon_listen(struct daemon *daemon, listener_greeter *greet, void *data, struct problem *problem);

/* Returns at SIGTERM or SIGINT, or when `is_busy` has been false for --idle-exit. */
void daemon_run(struct daemon *daemon, bool (*is_busy)(void *data), void *data);

void daemon_close(struct daemon *daemon);

#endif
