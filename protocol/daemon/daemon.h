/* What both daemons do to start, run and stop: a home, a lock, sockets, signals and an event loop. */
#ifndef PROTOCOL_DAEMON_DAEMON_H
#define PROTOCOL_DAEMON_DAEMON_H

#include "protocol/daemon/audit.h"
#include "protocol/daemon/listener.h"
#include "protocol/daemon/settings.h"

struct daemon {
	const char *kind; /* "ndu" or "nlm", which names its files */

	struct settings flags;
	struct settings first; /* with the config as it was at the start: for what does not reload */
	struct settings live;  /* what it points to goes at the next reload */
	struct audit audit;

	char home[PATH_MAX]; /* absolute */
	char state_directory[PATH_MAX], state_file[PATH_MAX];
	struct event_base *loop;
	struct tls *tls;
	struct listener *listener;

	struct event *signals[3];
	void (*on_reload)(void *data, const struct settings *old);
	struct timer *idle_timer;
	bool (*is_busy)(void *data);
	void *data;
	int64_t busy_at;
	int lock_fd;
};

/* Reads the flags and the config. Exits for --help, --version, --check and a fault in either. */
void daemon_configure(struct daemon *daemon, int argc, char **argv, const char *summary);

/* Makes and locks the home, and prepares the loop. Follow it with daemon_close even if it fails. */
bool daemon_open(struct daemon *daemon, struct problem *problem);

/* Listens in the home and on each --listen address. */
bool daemon_listen(struct daemon *daemon, listener_greeter *greet, void *data, struct problem *problem);

/* Returns at SIGTERM or SIGINT, or when `is_busy` has been false for --idle-exit. A SIGHUP with a good config leads to
 * `on_reload`. */
void daemon_run(struct daemon *daemon, bool (*is_busy)(void *data),
                void (*on_reload)(void *data, const struct settings *old), void *data);

void daemon_close(struct daemon *daemon);

#endif
