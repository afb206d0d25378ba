#include "nlm/services/create.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lang/router/fanout.h"
#include "nlm/services/files.h"
#include "nlm/services/services.h"
#include "protocol/base/file.h"
#include "protocol/daemon/timer.h"
#include "protocol/hotspot/load.h"

#define LOOK_INTERVAL (50 * MILLISECOND)
#define LOG_SUFFIX ".log"

enum {
	EXIT_NOT_RUN = 127,
	QUOTED_BYTES = 300,
};

struct creation {
	struct creation *next;
	struct nlm *nlm;
	struct deferral deferral;
	struct timer *look;
	struct process process; /* only its ids */
	char log[PATH_MAX];
};

static struct creation *find(const struct nlm *nlm, pid_t pid)
{
	struct creation *creation;

	LL_SEARCH_SCALAR(nlm->creations, creation, process.pid, pid);
	return creation;
}

bool creations_include(const struct nlm *nlm, pid_t pid)
{
	return find(nlm, pid);
}

static void forget(struct creation *creation)
{
	struct answer answer;

	if (fanout_reopen(&creation->deferral, &answer))
		fanout_settle(&creation->deferral, &answer);
	LL_DELETE(creation->nlm->creations, creation);
	timer_free(creation->look);
	free(creation);
}

void creations_close(struct nlm *nlm)
{
	while (nlm->creations)
		forget(nlm->creations);
}

void creations_welcome(struct jvm *jvm)
{
	struct creation *creation = find(jvm->nlm, jvm->process.pid);
	struct answer answer;

	if (!creation)
		return;
	if (fanout_reopen(&creation->deferral, &answer)) {
		answer_number(&answer, "pid", creation->process.pid);
		answer_text(&answer, "log", creation->log);
		answer_row(&answer, jvm->child.token);
		fanout_settle(&creation->deferral, &answer);
	}
	forget(creation);
}

static void report_early_end(struct creation *creation)
{
	struct buffer log = {0};
	struct answer answer;

	if (!fanout_reopen(&creation->deferral, &answer))
		return;
	file_read(creation->log, &log, LIMIT_PROC_FILE_BYTES);
	const char *said = buffer_string(&log);
	size_t length = strcspn(said, "\n");

	answer_fail(&answer, token_of_node(creation->nlm->router.node), STATUS_FAILED,
	            "the process ended before its JVM was up, saying \"%.*s\"; all its output is in %s",
	            length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, said, creation->log);
	fanout_settle(&creation->deferral, &answer);
	buffer_free(&log);
}

/* Once the roster has the process, it reaps it. */
static void on_look(void *data)
{
	struct creation *creation = data;
	struct jvm *listed;

	HASH_FIND(hh, creation->nlm->jvms, &creation->process.pid, sizeof(pid_t), listed);
	if (!listed && waitpid(creation->process.pid, NULL, WNOHANG) != 0)
		report_early_end(creation);
	else if (!listed || creation->deferral.fanout) {
		timer_start(creation->look, creation->deferral.fanout ? LOOK_INTERVAL : SECOND);
		return;
	}
	forget(creation);
}

static bool build_command(const struct node_call *node, char ***command, struct problem *problem)
{
	struct value words = call_argument(node->call, 1);
	struct arena *arena = &node->answer->arena;
	const char *home = node->nlm->daemon.home;

	if (!(*command = arena_array(arena, (size_t)words.length + 3, sizeof(char *))))
		return problem_set(problem, "the command is too long; put its arguments in an @file");
	for (size_t i = 0; i < words.length; i++) {
		if (words.items[i].type != VALUE_STRING || strlen(words.items[i].text) != words.items[i].length)
			return problem_set(problem, "word %zu of the command is no plain string; quote it", i + 1);
		(*command)[i ? i + 2 : 0] = (char *)words.items[i].text;
	}
	if (!words.length || strcmp(basename(**command), "java") != 0)
		return problem_set(problem, "the command must begin with java, or a path to it");
	if (strchr(home, ',') || strchr(node->nlm->agent_library, '='))
		return problem_set(problem,
		                   "-agentpath cannot take a home with a comma, or a library with \"=\"; move them");
	/* On a full heap it could not be started, and a heap dump needs it. */
	(*command)[2] = "-XX:+StartAttachListener";
	(*command)[1] =
		(char *)arena_printf(arena, "-agentpath:%s=" LOAD_OPTION_HOME "%s,%s", node->nlm->agent_library, home,
	                             call_argument(node->call, 2).number ? LOAD_OPTION_HOLD : LOAD_OPTION_AWAIT);
	return true;
}

static bool choose_user(const struct nlm *nlm, struct process *process, struct problem *problem)
{
	const char *name = settings_text(&nlm->daemon.live, SETTING_RUN_AS);
	const struct passwd *user = name ? getpwnam(name) : NULL;

	process->uid = user ? user->pw_uid : geteuid();
	process->gid = user && process->uid != geteuid() ? user->pw_gid : getegid();
	if (name)
		return user || problem_set(problem, "the NLM's --run-as names no user of this host; correct it");
	return process->uid != 0 ||
	       problem_set(problem, "this NLM runs as root; start it with --run-as to say whose the new JVMs are");
}

static _Noreturn void run_child(const struct creation *creation, char **command, int log)
{
	const struct process *as = &creation->process;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	if (setsid() >= 0 && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
	    dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
	    (as->uid == geteuid() ||
	     (initgroups(settings_text(&creation->nlm->daemon.live, SETTING_RUN_AS), as->gid) == 0 &&
	      setgid(as->gid) == 0 && setuid(as->uid) == 0)))
		execvp(command[0], command);
	dprintf(log, "cannot run %s: %s\n", command[0], strerror(errno));
	_exit(EXIT_NOT_RUN);
}

static bool start(struct creation *creation, char **command, struct problem *problem)
{
	struct nlm *nlm = creation->nlm;
	int log = file_join(creation->log, nlm->daemon.home, "jvm-XXXXXX" LOG_SUFFIX)
	                  ? mkostemps(creation->log, strlen(LOG_SUFFIX), O_CLOEXEC | O_APPEND)
	                  : -1;

	creation->process.pid = log >= 0 && creation->look ? fork() : -1;
	if (!creation->process.pid)
		run_child(creation, command, log);
	problem_write(problem, "the NLM cannot start a process: %s; check its limits and its home", strerror(errno));
	if (log >= 0)
		close(log);
	if (creation->process.pid < 0)
		return false;
	files_add_own(nlm, creation->log);
	timer_start(creation->look, LOOK_INTERVAL);
	return true;
}

void jvm_create(const struct node_call *node)
{
	struct token self = token_of_node(node->nlm->router.node);
	struct creation *creation = malloc(sizeof(*creation));
	struct problem problem;
	char **command;

	if (!creation) {
		answer_fail(node->answer, self, STATUS_FAILED, "the NLM is out of memory; try again");
		return;
	}
	*creation = (struct creation){node->nlm->creations, node->nlm,
	                              .look = timer_new(node->nlm->daemon.loop, on_look, creation)};
	node->nlm->creations = creation;
	bool allowed = choose_user(node->nlm, &creation->process, &problem);

	if (allowed && build_command(node, &command, &problem) && start(creation, command, &problem)) {
		fanout_defer(node->fanout, &creation->deferral,
		             "the node had not finished, and goes on; `omis ps` shows what comes of it");
		return;
	}
	answer_fail(node->answer, self, allowed ? STATUS_FAILED : STATUS_DENIED, "%s", problem.text);
	forget(creation);
}
