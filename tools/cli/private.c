#include "tools/cli/private.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/limits.h"
#include "protocol/net/home.h"

/* It lists the pids that were started here, which tells them from daemons that someone runs by hand. */
#define PID_FILE "private.pids"
#define PATIENCE (10 * SECOND)
#define LOG_KEPT (1 * MIB)

enum {
	NDU,
	NLM,
	DAEMONS,
	POLL_MILLISECONDS = 2,
};

static const char *const kinds[] = {"ndu", "nlm"};

struct pair {
	struct cli *cli;
	char home[PATH_MAX];
	char state[PATH_MAX];
	pid_t pids[DAEMONS]; /* of whoever holds each lock */
	bool is_private;
};

static const char *in_home(struct pair *pair, const char *name, const char *extension)
{
	return arena_printf(&pair->cli->arena, "%s/%s%s", pair->home, name, extension);
}

static const char *log_path(struct pair *pair)
{
	return arena_printf(&pair->cli->arena, "%s/daemons.log", pair->state);
}

static pid_t lock_holder(struct pair *pair, int daemon)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	int fd = open(in_home(pair, kinds[daemon], ".lock"), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	close(fd);
	return held && lock.l_pid > 0 ? lock.l_pid : 0;
}

static void survey(struct pair *pair)
{
	struct buffer file = {0};

	file_read(in_home(pair, PID_FILE, ""), &file, KIB);
	char *at = (char *)buffer_string(&file);

	pair->is_private = false;
	for (int daemon = NDU; daemon < DAEMONS; daemon++) {
		pair->pids[daemon] = lock_holder(pair, daemon);
		pair->is_private |= strtol(at, &at, 10) == pair->pids[daemon] && pair->pids[daemon];
	}
	buffer_free(&file);
}

static pid_t spawn(struct pair *pair, int daemon)
{
	char program[PATH_MAX] = "";
	const char *argv[] = {program, "--home", pair->home, "--state", pair->state, "--idle-exit",
	                      daemon == NDU ? "1h" : "1min", daemon == NDU ? NULL : "--ndu",
	                      arena_printf(&pair->cli->arena, "unix:%s", in_home(pair, HOME_NDU_SOCKET, "")),
	                      /* Only its own user can reach it. */
	                      geteuid() ? NULL : "--run-as", "root", NULL};
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	struct stat log;
	sigset_t none;
	pid_t pid;

	if (stat(log_path(pair), &log) == 0 && (size_t)log.st_size > LOG_KEPT)
		rename(log_path(pair), arena_printf(&pair->cli->arena, "%s.old", log_path(pair)));
	file_beside_program(program, daemon == NDU ? "omis-ndu" : "omis-nlm");
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log_path(pair), O_WRONLY | O_CREAT | O_APPEND, 0600);
	posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	posix_spawn_file_actions_addchdir_np(&files, "/");
	int error = posix_spawn(&pid, program, &files, &attributes, (char **)argv, environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	if (error)
		cli_exit(EXIT_NO_CONNECTION, "cannot start %s: %s; build it, or use --connect", program,
		         strerror(error));
	return pid;
}

static _Noreturn void give_up(struct pair *pair)
{
	struct buffer log = {0};

	file_read(log_path(pair), &log, 2 * LOG_KEPT);
	log.length -= log.length > 0;
	const char *last = strrchr(buffer_string(&log), '\n');

	cli_exit(EXIT_NO_CONNECTION, "the private daemons did not start. %s ends with:\n%s", log_path(pair),
	         last ? last + 1 : buffer_string(&log));
}

static void pause_or_give_up(struct pair *pair, int64_t deadline)
{
	if (clock_steady() > deadline || waitpid(-1, NULL, WNOHANG) > 0)
		give_up(pair);
	poll(NULL, 0, POLL_MILLISECONDS);
}

static bool node_has_joined(struct cli *cli)
{
	struct omis_reply *reply;

	cli_must(cli, omis_request(cli->omis, ":node_get_info([], 0)", &reply));
	bool joined = false;

	for (size_t i = 0; i < omis_reply_count(reply); i++)
		joined |= omis_row_status(omis_reply_row(reply, i)) == OMIS_STATUS_OK;
	omis_reply_free(reply);
	return joined;
}

static void make_directory(char path[PATH_MAX])
{
	char absolute[PATH_MAX];

	if (!file_make_directory(path) || !realpath(path, absolute))
		cli_exit(EXIT_NO_CONNECTION, "cannot make %s: %s; set OMIS_HOME to a directory of your own", path,
		         strerror(errno));
	memcpy(path, absolute, strlen(absolute) + 1);
}

/* Under a lock, so that commands run at the same moment start one pair between them. */
static void start(struct pair *pair)
{
	struct cli *cli = pair->cli;
	enum omis_code code;

	make_directory(pair->home);
	make_directory(pair->state);
	int guard = open(pair->home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(guard, LOCK_EX);
	survey(pair);
	int64_t deadline = clock_steady() + PATIENCE;
	const char *address = arena_printf(&cli->arena, "unix:%s", in_home(pair, HOME_NDU_SOCKET, ""));
	bool starting = !pair->pids[NDU] || !pair->pids[NLM];

	if (!pair->pids[NDU])
		pair->pids[NDU] = spawn(pair, NDU);
	while ((code = omis_connect(cli->omis, address)) == OMIS_ERROR_ABSENT)
		pause_or_give_up(pair, deadline);
	cli_must(cli, code);
	if (!pair->pids[NLM])
		pair->pids[NLM] = spawn(pair, NLM);
	const char *pids = arena_printf(&cli->arena, "%d %d\n", pair->pids[NDU], pair->pids[NLM]);

	if (starting)
		file_replace(in_home(pair, PID_FILE, ""), pids, strlen(pids), false);
	while (!node_has_joined(cli))
		pause_or_give_up(pair, deadline);
	close(guard);
}

/* Whether another command is starting them right now. */
static bool is_being_started(const struct pair *pair)
{
	int guard = open(pair->home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool busy = guard >= 0 && flock(guard, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;

	if (guard >= 0)
		close(guard);
	return busy;
}

void private_connect(struct cli *cli)
{
	struct pair pair = {cli};
	bool has_home = home_of_user(pair.home, pair.state);

	if (has_home)
		survey(&pair);
	bool needs_start =
		has_home && ((pair.is_private && (!pair.pids[NDU] || !pair.pids[NLM])) || is_being_started(&pair));
	enum omis_code code = needs_start ? OMIS_ERROR_ABSENT : omis_connect(cli->omis, NULL);

	if (code == OMIS_ERROR_ABSENT && !has_home)
		cli_exit(EXIT_NO_CONNECTION,
		         "there is no place for private daemons; set OMIS_HOME or HOME, or use --connect");
	/* They would take the JVMs from a system NLM that is only restarting. */
	if (code == OMIS_ERROR_ABSENT && !needs_start && strcmp(home_default(), HOME_SYSTEM) == 0 &&
	    access(HOME_SYSTEM, F_OK) == 0)
		cli_note("no daemon listens in " HOME_SYSTEM
		         ", so private ones start; they are used until `omis down`");
	if (code == OMIS_ERROR_ABSENT)
		start(&pair);
	else
		cli_must(cli, code);
}

void private_down(struct cli *cli)
{
	struct pair pair = {cli};
	int64_t deadline = clock_steady() + PATIENCE;

	if (cli->word_count)
		cli_exit(EXIT_USAGE, "down takes no JVMs; `omis detach` does");
	if (home_of_user(pair.home, pair.state))
		survey(&pair);
	if (!pair.is_private) {
		cli_note(pair.pids[NDU] || pair.pids[NLM]
		                 ? "the daemons here were started by hand, so they are left running"
		                 : "no private daemons are running");
		return;
	}
	for (int daemon = NLM; daemon >= NDU; daemon--) {
		if (pair.pids[daemon])
			kill(pair.pids[daemon], SIGTERM);
		while (pair.pids[daemon] && lock_holder(&pair, daemon) == pair.pids[daemon]) {
			if (clock_steady() > deadline)
				cli_exit(EXIT_SOME_FAILED, "omis-%s (pid %d) does not stop; end it with kill -KILL",
				         kinds[daemon], pair.pids[daemon]);
			poll(NULL, 0, POLL_MILLISECONDS);
		}
	}
	unlink(in_home(&pair, PID_FILE, ""));
}
