#include "protocol/daemon/daemon.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/daemon/log.h"
#include "protocol/daemon/timer.h"
#include "protocol/net/home.h"

void daemon_parse_flags(struct daemon *daemon, int argc, char **argv, const char *summary,
                        const struct option_spec *own)
{
	const struct option_spec common[] = {
		{"home", "DIR", OPTION_TEXT, &daemon->home_flag,
	         "its socket and lock (default: OMIS_HOME, or " HOME_SYSTEM ")"},
		{"state", "DIR", OPTION_TEXT, &daemon->state_flag, "what it keeps across restarts (default: the home)"},
		{"listen", "ADDRESS", OPTION_LIST, &daemon->listen, "listen here as well as in the home; may repeat"},
		{"tls", "FILE", OPTION_TEXT, &daemon->tls_file, "credentials from `omis cert`, which TCP needs"},
		{"idle-exit", "DURATION", OPTION_DURATION, &daemon->idle_exit, "end after this long unused"},
		{0},
	};

	options_parse(argc, argv, summary, own, common);
}

/* Whoever can write in the directory can stand in for the daemon. */
static bool claim_directory(const char *path, char absolute[PATH_MAX], struct problem *problem)
{
	struct stat info;

	if (!file_make_directory(path) || !realpath(path, absolute) || stat(absolute, &info) != 0)
		return problem_set(problem, "cannot use the directory %.500s: %s; choose another with --home", path,
		                   strerror(errno));
	if (info.st_uid != geteuid() || (info.st_mode & S_IWOTH))
		return problem_set(problem, "other users can write in %.500s; use a directory of your own", path);
	return true;
}

static bool own_file(const struct daemon *daemon, char path[PATH_MAX], const char *directory, const char *extension)
{
	char name[16];

	snprintf(name, sizeof(name), "%s.%s", daemon->kind, extension);
	return file_join(path, directory, name);
}

/* A POSIX record lock, because F_GETLK then tells `omis down` the holder's pid. */
static bool lock_home(struct daemon *daemon, struct problem *problem)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	char path[PATH_MAX];

	if (!own_file(daemon, path, daemon->home, "lock") ||
	    (daemon->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0)
		return problem_set(problem, "cannot open %.500s: %s", path, strerror(errno));
	if (fcntl(daemon->lock_fd, F_SETLK, &lock) == 0)
		return true;
	fcntl(daemon->lock_fd, F_GETLK, &lock);
	return problem_set(problem, "omis-%s (pid %d) already runs in %.500s; stop it, or choose another --home",
	                   daemon->kind, lock.l_pid, daemon->home);
}

static void on_signal(evutil_socket_t signal, short what, void *loop)
{
	(void)what;
	log_line("stopping: %s", strsignal(signal));
	event_base_loopbreak(loop);
}

static void on_idle_check(void *data)
{
	struct daemon *daemon = data;

	if (daemon->is_busy(daemon->data))
		daemon->busy_at = clock_steady();
	if (clock_steady() - daemon->busy_at > daemon->idle_exit) {
		log_line("stopping: idle");
		event_base_loopbreak(daemon->loop);
	}
	timer_start(daemon->idle_timer, daemon->idle_exit / 10);
}

static bool make_loop(struct daemon *daemon)
{
	static const int stop_signals[] = {SIGTERM, SIGINT};

	daemon->loop = event_base_new();
	if (!daemon->loop)
		return false;
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		daemon->signals[i] = evsignal_new(daemon->loop, stop_signals[i], on_signal, daemon->loop);
		if (!daemon->signals[i] || evsignal_add(daemon->signals[i], NULL) != 0)
			return false;
	}
	daemon->idle_timer = timer_new(daemon->loop, on_idle_check, daemon);
	return daemon->idle_timer != NULL;
}

bool daemon_open(struct daemon *daemon, struct problem *problem)
{
	char state_directory[PATH_MAX];
	struct rlimit files;

	daemon->lock_fd = -1;
	signal(SIGPIPE, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (!claim_directory(daemon->home_flag ? daemon->home_flag : home_default(), daemon->home, problem) ||
	    !claim_directory(daemon->state_flag ? daemon->state_flag : daemon->home, state_directory, problem) ||
	    !lock_home(daemon, problem))
		return false;
	if (!own_file(daemon, daemon->state_file, state_directory, "state"))
		return problem_set(problem, "the path of the state directory is too long");
	if (daemon->tls_file && !(daemon->tls = tls_new(daemon->tls_file, problem)))
		return false;
	return make_loop(daemon) || problem_set(problem, "cannot make an event loop: %s", strerror(errno));
}

bool daemon_listen(struct daemon *daemon, listener_greeter *greet, void *data, struct problem *problem)
{
	char address[PATH_MAX + 32];

	daemon->listener = listener_new(daemon->loop, daemon->tls, greet, data);
	if (!daemon->listener)
		return problem_set(problem, "out of memory");
	for (size_t i = 0; i < daemon->listen.count; i++) {
		if (!listener_add(daemon->listener, daemon->listen.items[i], problem))
			return false;
		log_line("listening on %s", daemon->listen.items[i]);
	}
	snprintf(address, sizeof(address), "unix:%s/%s.sock", daemon->home, daemon->kind);
	if (!listener_add(daemon->listener, address, problem))
		return false;
	log_line("listening on %s", address);
	return true;
}

void daemon_run(struct daemon *daemon, bool (*is_busy)(void *data), void *data)
{
	daemon->is_busy = is_busy;
	daemon->data = data;
	daemon->busy_at = clock_steady();
	if (daemon->idle_exit)
		timer_soon(daemon->idle_timer);
	event_base_dispatch(daemon->loop);
}

void daemon_close(struct daemon *daemon)
{
	listener_free(daemon->listener);
	timer_free(daemon->idle_timer);
	for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
		if (daemon->signals[i])
			event_free(daemon->signals[i]);
	if (daemon->loop)
		event_base_free(daemon->loop);
	tls_free(daemon->tls);
	if (daemon->lock_fd >= 0)
		close(daemon->lock_fd);
}
