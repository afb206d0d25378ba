#include "tests/bench/sides.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WARM_UP = 5,
	ROUNDS = 41,
};

static pid_t spawn(const char *const *words, int input, int output)
{
	posix_spawn_file_actions_t files;
	pid_t pid;

	REQUIRE(words);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
	REQUIRE(posix_spawn(&pid, words[0], &files, NULL, (char *const *)words, environ) == 0);
	posix_spawn_file_actions_destroy(&files);
	return pid;
}

static void await_exit(pid_t pid, int expected)
{
	int status;

	REQUIRE(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

void run_request(const struct side *side)
{
	struct omis_reply *reply;

	REQUIRE(omis_request(side->tool, side->request, &reply) == OMIS_OK);
	if (omis_reply_count(reply) < side->rows)
		FAIL("%s gave %zu rows of %zu", side->request, omis_reply_count(reply), side->rows);
	for (size_t i = 0; i < omis_reply_count(reply); i++)
		REQUIRE(omis_row_status(omis_reply_row(reply, i)) == OMIS_STATUS_OK);
	omis_reply_free(reply);
}

void run_commands(const struct side *side)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2] = {null, null};
	pid_t pids[JVMS];

	REQUIRE(!side->filter || pipe2(ends, O_CLOEXEC) == 0);
	pid_t filter = side->filter ? spawn(side->filter, ends[0], null) : 0;

	for (size_t i = 0; i < side->count; i++) {
		pids[i] = spawn(side->commands[i], null, ends[1]);
		if (!side->parallel)
			await_exit(pids[i], 0);
	}
	for (size_t i = 0; side->parallel && i < side->count; i++)
		await_exit(pids[i], 0);
	if (filter) {
		close(ends[0]);
		close(ends[1]);
		await_exit(filter, side->status);
	}
	close(null);
}

double time_once(const struct side *side)
{
	int64_t start = clock_steady();

	if (side->poller)
		return (double)puppet_number(side->poller, side->request) / (double)MILLISECOND;
	for (int i = 0; i <= side->repeats; i++)
		side->run(side);
	return (double)(clock_steady() - start) / (double)MILLISECOND / (side->repeats + 1);
}

static double time_side(void *side)
{
	return time_once(side);
}

struct race race(const struct side *first, const struct side *second)
{
	return race_run(&(struct course){time_side, WARM_UP, ROUNDS}, (void *)first, (void *)second);
}

bool compare(const char *work, const struct side *peer, const struct side *omis, double target)
{
	struct race times = race(peer, omis);
	double ratio = times.first / times.second;

	printf("%-32s peer %8.3f ms  omis %7.3f ms  %5.2fx as fast (quartiles %.2f-%.2f), target %.2fx: %s\n", work,
	       times.first, times.second, ratio, times.low, times.high, target, ratio >= target ? "met" : "MISSED");
	return ratio >= target;
}

const char *which(const char *program)
{
	const char *path = process_must(WORDS("sh", "-c", "command -v \"$0\"", program));

	return format("%.*s", (int)strcspn(path, "\n"), path);
}

struct puppet *poll_by_jmx(struct omis *tool, struct puppet **puppets, size_t count)
{
	const char *const *words = join_words(java_command("none", NULL, WORDS("-Xmx2g")), WORDS("JmxPoller"));
	struct puppet *poller = keep(sizeof(*poller));

	for (size_t i = 0; i < count; i++) {
		process_must(WORDS("jattach", format("%d", puppets[i]->pid), "jcmd", "ManagementAgent.start_local"));
		words = join_words(words, WORDS(cell(ask_ok(tool,
		                                            ":jvm_get_counters(jvms(\"pid=%d\"), "
		                                            "\"sun.management.JMXConnectorServer.address\")",
		                                            puppets[i]->pid),
		                                     0, "value")));
	}
	poller->process = process_start(words);
	puppet_await(poller);
	return poller;
}
