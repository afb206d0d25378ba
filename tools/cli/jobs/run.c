/* omis run. The JVM is this program's own child, so it has the user's terminal, directory and environment. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/hotspot/load.h"
#include "protocol/limits.h"
#include "protocol/net/home.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/script.h"
#include "tools/cli/wait.h"

#define MATCH_INTERVAL (500 * MILLISECOND)
#define MATCH_PATIENCE (2 * SECOND) /* for the JVM to load its first classes */

enum {
	ADDED_WORDS = 3,
	EXIT_NOT_RUN = 127,
	EXIT_SIGNALLED = 128,
	LOOK_MS = 10,
};

struct child {
	pid_t pid;
	bool is_reaped, has_ended, is_adrift;
	int status;
	const char **unmatched; /* the tokens of conditional requests */
	size_t unmatched_count;
	int64_t look_at, warn_at; /* at those; the second is 0 once that is done */
};

static bool has_nlm(const char *home)
{
	char path[PATH_MAX];

	return home && file_join(path, home, HOME_NLM_SOCKET) && access(path, F_OK) == 0;
}

static const char *find_home(struct cli *cli)
{
	const char *address = cli_configured_address(cli);
	const char *socket = address ? text_after(address, "unix:") : NULL;
	const char *slash = socket ? strrchr(socket, '/') : NULL;
	char sockets[PATH_MAX];
	char state[PATH_MAX];
	const char *homes[] = {cli->flags[FLAG_HOME],
	                       slash ? arena_copy(&cli->arena, socket, (size_t)(slash - socket)) : NULL,
	                       home_of_user(sockets, state) ? sockets : NULL, home_default()};

	for (size_t i = 0; i < (cli->flags[FLAG_HOME] ? 1 : sizeof(homes) / sizeof(*homes)); i++)
		if (has_nlm(homes[i]) && realpath(homes[i], state))
			return arena_string(&cli->arena, state);
	cli_exit(EXIT_NO_CONNECTION, "no NLM is found on this machine; give its home with --home");
}

static pid_t launch(struct cli *cli, char **command, int count, const char *label)
{
	char **words = arena_array(&cli->arena, (size_t)count + ADDED_WORDS + 1, sizeof(char *));
	const char *home = find_home(cli);
	char agent[PATH_MAX];

	if (!words || !file_find_library(agent, LOAD_LIBRARY_NAME))
		cli_exit(EXIT_USAGE, "the agent " LOAD_LIBRARY_NAME " is missing; build or install it");
	if (strchr(home, ',') || strchr(agent, '='))
		cli_exit(EXIT_USAGE, "-agentpath cannot take a home with a comma, or a library with \"=\"; move them");
	words[0] = command[0];
	words[1] = (char *)arena_printf(&cli->arena, "-agentpath:%s=" LOAD_OPTION_HOME "%s," LOAD_OPTION_HOLD, agent,
	                                home);
	words[2] = "-XX:+StartAttachListener";
	words[3] = (char *)arena_printf(&cli->arena, "-Domis.label.%s", label);
	memcpy(words + 1 + ADDED_WORDS, command + 1, (size_t)(count - 1) * sizeof(char *));
	pid_t pid = fork();

	if (!pid) {
		execvp(*words, words);
		cli_note("cannot run %s: %s", *words, strerror(errno));
		_Exit(EXIT_NOT_RUN);
	}
	if (pid < 0)
		cli_exit(EXIT_SOME_FAILED, "cannot start a process: %s", strerror(errno));
	return pid;
}

static bool reap(struct child *child, int options)
{
	int status;

	if (!child->is_reaped && waitpid(child->pid, &status, options) == child->pid) {
		child->is_reaped = true;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
	}
	return child->is_reaped;
}

/* A JVM that ends first has said why. */
static void bind_target(struct cli *cli, struct child *child, const char *label)
{
	const char *request = arena_printf(&cli->arena, ":jvm_get_info(jvms(\"%s\"), [\"attached\"])", label);

	for (int64_t deadline = clock_steady() + DEADLINE_DEFAULT; clock_steady() < deadline;
	     omis_dispatch(cli->omis, LOOK_MS)) {
		struct omis_reply *reply = job_send(cli, request);
		const struct omis_row *row = job_next(reply, "jvm_get_info", &(size_t){0});
		bool is_there = omis_value_bool(omis_row_get(row, "attached"));

		if (is_there)
			cli_must(cli, omis_bind(cli->omis, "target", omis_row_object(row)));
		omis_reply_free(reply);
		if (is_there)
			return;
		if (reap(child, WNOHANG))
			_Exit(child->status ? child->status : EXIT_SOME_FAILED);
	}
	kill(child->pid, SIGKILL);
	cli_exit(EXIT_NO_CONNECTION, "the new JVM never joined this cluster, and was ended before its main class; "
	                             "check --home, and the NLM's --only");
}

/* Its last events come before the news of its end. */
static void on_end(const struct omis_reply *reply, void *data)
{
	struct child *child = data;

	child->is_adrift |= omis_reply_kind(reply) == OMIS_REPLY_NOTICE;
	child->has_ended |= omis_reply_kind(reply) == OMIS_REPLY_EVENT || omis_reply_kind(reply) == OMIS_REPLY_END;
}

/* A held JVM has loaded next to nothing, so it is no news yet that a request has no match. */
static void show(struct cli *cli, const struct omis_reply *reply, void *data)
{
	const struct omis_row *row = job_next(reply, "csr_define", &(size_t){0});
	struct child *child = data;

	if (omis_reply_kind(reply) != OMIS_REPLY_ANSWER || omis_reply_count(reply) != 1 || !row ||
	    omis_value_int(omis_row_get(row, "matched"))) {
		rows_print(cli, reply);
		return;
	}
	job_report(cli, reply, "csr_define");
	fflush(stdout);
	child->unmatched = cli_grow(&cli->arena, child->unmatched, child->unmatched_count, sizeof(char *));
	child->unmatched[child->unmatched_count++] = arena_string(&cli->arena, omis_row_object(row));
}

static void let_go(struct cli *cli, void *data)
{
	static const char script[] = "jvm_has_terminated([target]): print([])\n:jvm_continue([target])";
	struct child *child = data;

	cli_must(cli, omis_send(cli->omis, script, strlen(script), on_end, child, NULL));
	child->look_at = clock_steady() + MATCH_INTERVAL;
	child->warn_at = clock_steady() + MATCH_PATIENCE;
}

/* False once it has matched, or has been deleted. */
static bool is_unmatched(const struct omis_row *row, bool warns)
{
	int64_t matched = omis_value_int(omis_row_get(row, "matched"));
	const char *text = omis_value_text(omis_row_get(row, "text"));

	if (!row || omis_value_int(omis_row_get(row, "fired")))
		return false;
	if (matched)
		cli_note("%s is active (matched %" PRId64 ")", omis_row_object(row), matched);
	else if (warns)
		cli_note("%s matches nothing yet, though the JVM runs; a pattern must match a whole name, package and "
		         "all:\n  %s",
		         omis_row_object(row), text ? text : "");
	return !matched;
}

static void look_at_matches(struct cli *cli, struct child *child)
{
	bool warns = child->warn_at && clock_steady() >= child->warn_at;
	struct omis_reply *reply = NULL;
	size_t kept = 0;

	if (omis_request(cli->omis, ":csr_get_info([])", &reply) == OMIS_OK) {
		for (size_t i = 0; i < child->unmatched_count; i++)
			if (is_unmatched(job_find(reply, "csr_get_info", child->unmatched[i]), warns))
				child->unmatched[kept++] = child->unmatched[i];
		child->unmatched_count = kept;
		child->warn_at = warns ? 0 : child->warn_at;
	}
	child->look_at = clock_steady() + MATCH_INTERVAL;
	omis_reply_free(reply);
}

/* If the daemon has gone away, no news of the end may ever come. */
static bool tick(struct cli *cli, void *data)
{
	struct child *child = data;

	if (child->unmatched_count && !child->is_adrift && clock_steady() >= child->look_at)
		look_at_matches(cli, child);
	return child->has_ended || (child->is_adrift && reap(child, WNOHANG));
}

static void wake(int number)
{
	(void)number;
}

/* A terminal's Ctrl-C reaches the JVM itself. */
static void await_exit(struct cli *cli, struct child *child)
{
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = wake}, NULL);
	while (!reap(child, WNOHANG)) {
		if (wait_take_termination())
			kill(child->pid, SIGTERM);
		wait_once(cli, -1, clock_steady() + 100 * MILLISECOND);
	}
}

void job_run(struct cli *cli)
{
	const char *label = arena_printf(&cli->arena, "run=%d-%" PRIx64, getpid(), (uint64_t)clock_wall());
	int all = cli->word_count;
	struct buffer text = {0};
	struct child child = {0};

	for (cli->word_count = 0; cli->word_count < all && strcmp(basename(cli->words[cli->word_count]), "java") != 0;)
		cli->word_count++;
	if (cli->word_count == all)
		cli_exit(EXIT_USAGE, "run takes a command that begins with java, or a path to it: omis run -f SCRIPT "
		                     "-- java -jar app.jar");
	script_read(cli, &text);
	if (!cli->flags[FLAG_EXPLAIN]) {
		/* Nothing starts unless the flags and the script are right. */
		cli_duration(cli, FLAG_FOR);
		cli_number(cli, FLAG_COUNT, INT64_MAX);
		cli_must(cli, omis_bind(cli->omis, "target", "j_1"));
		script_check(cli, &text);
		child.pid = launch(cli, cli->words + cli->word_count, all - cli->word_count, label);
		bind_target(cli, &child, label);
	}
	if (cli->flags[FLAG_EXPLAIN] && !text.length)
		cli_note("there is no request; give some before --, or with -f");
	script_follow(cli, &text, &(struct follower){show, let_go, tick, .data = &child});
	buffer_free(&text);
	if (child.pid)
		await_exit(cli, &child);
	if (child.status)
		cli->status = (enum exit_status)child.status;
}
