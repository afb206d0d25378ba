/*
 * Speed and memory beside the peers. The two sides of a row run in turns, and their medians are compared,
 * since absolute times on a shared machine move by more than the targets do.
 */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/harness/flight.h"

enum {
	JVMS = 16,
	WARM_UP = 5,
	ROUNDS = 41,
	IDLE_JVMS = 5,
	BUSY_THREADS = 200,
	JMX_WARM_UP = 30,
	CROWD_POLLS = 10,
};

/* Commands that run together count as one sample. */
struct side {
	const char *const *commands[JVMS];
	size_t count;
	const char *const *filter; /* reads what the commands write */
	bool parallel;
	int status; /* that the filter, or else each command, must end with */
	/* In place of commands: a request on an open connection, or dumps of `count` JVMs by the JMX poller. */
	struct omis *tool;
	const char *request;
	struct puppet *poller;
	double samples[ROUNDS];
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

static double time_request(const struct side *side)
{
	int64_t start = clock_steady();
	struct omis_reply *reply;

	REQUIRE(omis_request(side->tool, side->request, &reply) == OMIS_OK);
	REQUIRE(omis_reply_count(reply) > BUSY_THREADS * side->count);
	for (size_t i = 0; i < omis_reply_count(reply); i++)
		REQUIRE(omis_row_status(omis_reply_row(reply, i)) == OMIS_STATUS_OK);
	omis_reply_free(reply);
	return (double)(clock_steady() - start) / (double)MILLISECOND;
}

static double time_commands(const struct side *side, int null)
{
	int64_t start = clock_steady();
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
	return (double)(clock_steady() - start) / (double)MILLISECOND;
}

/* In milliseconds. */
static double time_once(const struct side *side, int null)
{
	if (side->poller)
		return (double)puppet_number(side->poller, format("%zu", side->count)) / (double)MILLISECOND;
	return side->tool ? time_request(side) : time_commands(side, null);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, size_t count, double share)
{
	qsort(samples, count, sizeof(double), compare_doubles);
	return samples[(size_t)(share * (double)(count - 1))];
}

/* `target` is how many times faster omis must be. */
static bool compare(const char *work, struct side *peer, struct side *omis, double target)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	double ratios[ROUNDS];

	for (int round = -WARM_UP; round < ROUNDS; round++) {
		int at = round < 0 ? 0 : round;

		peer->samples[at] = time_once(peer, null);
		omis->samples[at] = time_once(omis, null);
		ratios[at] = peer->samples[at] / omis->samples[at];
	}
	close(null);
	double theirs = quantile(peer->samples, ROUNDS, 0.5);
	double ours = quantile(omis->samples, ROUNDS, 0.5);

	printf("%-32s peer %7.2f ms  omis %6.2f ms  %5.2fx as fast (quartiles %.2f-%.2f), target %.2fx: %s\n", work,
	       theirs, ours, theirs / ours, quantile(ratios, ROUNDS, 0.25), quantile(ratios, ROUNDS, 0.75), target,
	       theirs / ours >= target ? "met" : "MISSED");
	return theirs / ours >= target;
}

static const char *which(const char *program)
{
	const char *path = process_must(WORDS("sh", "-c", "command -v \"$0\"", program));

	return format("%.*s", (int)strcspn(path, "\n"), path);
}

static struct side jattach_each(struct puppet **puppets, size_t count, const char *const *words)
{
	struct side side = {.count = count};

	for (size_t i = 0; i < count; i++)
		side.commands[i] = join_words(WORDS(which("jattach"), format("%d", puppets[i]->pid)), words);
	return side;
}

static struct side omis_once(const char *word)
{
	return (struct side){{join_words(WORDS(built("bin/omis"), word), NULL)}, 1};
}

static struct puppet *poll_by_jmx(struct omis *tool, struct puppet **puppets, size_t count)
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

static bool measure_dumps(struct omis *tool, struct puppet **puppets)
{
	struct puppet *poller = poll_by_jmx(tool, puppets, JVMS);
	struct side peers[] = {{.count = 1, .poller = poller}, {.count = JVMS, .poller = poller}};
	struct side ours[] = {{.count = 1, .tool = tool, .request = ":thread_get_backtrace([j_1])"},
	                      {.count = JVMS, .tool = tool, .request = ":thread_get_backtrace([])"}};

	for (int i = 0; i < JMX_WARM_UP; i++)
		time_once(&peers[1], -1);
	bool met = compare("thread dump of 1 busy JVM", &peers[0], &ours[0], 4);

	met &= compare("thread dump of 16 busy JVMs", &peers[1], &ours[1], 4);
	process_signal(poller->process, SIGKILL);
	return met;
}

/* By a thread of the application that sleeps a millisecond at a time. The cores are shared, so this includes waiting
 * for one. */
static bool measure_pauses(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "crowd", WORDS("-Xmx1g", "-Xmn512m"));
	const char *jvm = attach(tool, puppet);
	double longest[2];

	puppet_tell(puppet, "Trouble crowd 15000");
	for (int polled = 0; polled < 2; polled++) {
		puppet_tell(puppet, "Trouble pause");
		for (int i = 0; i < CROWD_POLLS; i++) {
			int64_t next = clock_steady() + SECOND;

			if (polled)
				time_request(&(struct side){
					.count = 1,
					.tool = tool,
					.request = format(":thread_get_info([%s]); thread_get_backtrace([%s]); "
				                          "jvm_find_deadlocks([%s])",
				                          jvm, jvm, jvm)});
			poll(NULL, 0, clock_poll_timeout(next));
		}
		longest[polled] = (double)puppet_number(puppet, "Trouble pause") / (double)MILLISECOND;
	}
	printf("%-32s longest pause %.1f ms, and %.1f ms unpolled, target 100 ms: %s\n", "15,000 threads, polled",
	       longest[1], longest[0], longest[1] <= 100 ? "met" : "MISSED");
	puppet->may_end = true;
	process_signal(puppet->process, SIGKILL);
	process_wait(puppet->process);
	return longest[1] <= 100;
}

static void measure_heap_pauses(struct puppet *puppet)
{
	double longest[2];

	for (int holders = 0; holders < 2; holders++) {
		puppet_tell(puppet, "Trouble pause");
		REQUIRE((holders ? OMIS("heap", "j_1", "--holders", "java.lang.Object") : OMIS("heap", "j_1")).status ==
		        0);
		puppet_tell(puppet, "moving");
		longest[holders] = (double)puppet_number(puppet, "Trouble pause") / (double)MILLISECOND;
	}
	printf("%-32s longest pause %.0f ms for a histogram, and %.0f ms for --holders\n", "omis heap on a busy JVM",
	       longest[0], longest[1]);
}

static bool measure_speed(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppets[JVMS];

	for (int i = 0; i < JVMS; i++) {
		puppets[i] = puppet_start(i % 2 ? "b" : "a", "busy",
		                          WORDS("-Xmx512m", "-Dpause=1000", "-Djava.rmi.server.hostname=127.0.0.1"));
		puppet_tell(puppets[i], format("deep %d 24", BUSY_THREADS));
		puppet_tell(puppets[i], "objects 5000000");
		puppet_tell(puppets[i], "gc");
		attach(tool, puppets[i]);
	}
	struct side peers[] = {jattach_each(puppets, 1, WORDS("jcmd", "GC.heap_info")),
	                       jattach_each(puppets, JVMS, WORDS("jcmd", "GC.heap_info")),
	                       jattach_each(puppets, JVMS, WORDS("threaddump")),
	                       jattach_each(puppets, 1, WORDS("jcmd", "GC.class_histogram"))};
	struct side ours[] = {omis_once(":jvm_get_memory([j_1])"),
	                      omis_once(":jvm_get_memory([])"),
	                      omis_once("deadlocks"),
	                      {{join_words(WORDS(built("bin/omis"), "heap", "j_1"), NULL)}, 1}};

	peers[2].parallel = true;
	peers[2].filter = WORDS(which("grep"), "-c", "Found.*deadlock");
	peers[2].status = 1;
	bool met = compare("heap usage of 1 JVM", &peers[0], &ours[0], 1.0 / 3);

	met &= compare("heap usage of 16 JVMs", &peers[1], &ours[1], 3);
	met &= compare("deadlock check of 16 busy JVMs", &peers[2], &ours[2], 5);
	met &= compare("histogram of a busy JVM", &peers[3], &ours[3], 1 / 1.25);
	met &= measure_dumps(tool, puppets);
	measure_heap_pauses(puppets[0]);
	for (int i = 0; i < JVMS; i++)
		puppet_stop(puppets[i]);
	return met;
}

struct footprint {
	double megabytes, threads, classes;
};

static struct footprint footprint_of(struct omis *tool, const struct puppet *puppet)
{
	const struct omis_reply *classes =
		ask_ok(tool, ":jvm_get_counters(jvms(\"pid=%d\"), \"java.cls.*[lL]oadedClasses\")", puppet->pid);
	struct footprint footprint = {(double)process_figure(puppet->pid, "smaps_rollup", "Rss") * 1024 / 1e6,
	                              (double)process_figure(puppet->pid, "status", "Threads")};

	for (size_t i = 0; i < omis_reply_count(classes); i++)
		if (!strcasestr(cell(classes, i, "name"), "unloaded"))
			footprint.classes += (double)cell_number(classes, i, "value");
	return footprint;
}

enum burden {
	IDLE_AGENT,
	POLLED_AGENT,
	POLLED_JMX,
};

/* The median growth over fresh JVMs. The JVM's own attach listener, which both sides need, is started before. */
static struct footprint measure_growth(struct omis *tool, enum burden burden)
{
	double samples[3][IDLE_JVMS];

	for (int i = 0; i < IDLE_JVMS; i++) {
		struct puppet *puppet = puppet_start("a", "idle", WORDS("-Djava.rmi.server.hostname=127.0.0.1"));

		process_must(WORDS("jattach", format("%d", puppet->pid), "jcmd", "VM.uptime"));
		puppet_tell(puppet, "moving");
		struct footprint before = footprint_of(tool, puppet);

		if (burden == POLLED_JMX)
			poll_by_jmx(tool, &puppet, 1);
		else
			attach(tool, puppet);
		for (int poll = 0; burden == POLLED_AGENT && poll < 100; poll++)
			ask_ok(tool, ":jvm_get_memory([])");
		struct footprint after = footprint_of(tool, puppet);

		samples[0][i] = after.megabytes - before.megabytes;
		samples[1][i] = after.threads - before.threads;
		samples[2][i] = after.classes - before.classes;
		puppet_stop(puppet);
	}
	return (struct footprint){quantile(samples[0], IDLE_JVMS, 0.5), quantile(samples[1], IDLE_JVMS, 0.5),
	                          quantile(samples[2], IDLE_JVMS, 0.5)};
}

static bool measure_footprint(void)
{
	static const char *const names[] = {"idle agent", "agent polled for memory", "peer: JMX polled for memory"};
	struct omis *tool = tool_connect(NULL, NULL);
	bool met = false;

	for (enum burden burden = IDLE_AGENT; burden <= POLLED_JMX; burden++) {
		struct footprint growth = measure_growth(tool, burden);

		printf("%-32s %5.1f MB, %.0f threads, %.0f classes", names[burden], growth.megabytes, growth.threads,
		       growth.classes);
		if (burden == IDLE_AGENT) {
			met = growth.megabytes <= 2 && growth.threads <= 3 && growth.classes == 0;
			printf(", target 2 MB, 3 threads, 0 classes: %s", met ? "met" : "MISSED");
		}
		putchar('\n');
	}
	return met;
}

/* A small file shows the cost of starting, and a large one that of each event. */
static bool measure_jfr(void)
{
	static const char *const modes[] = {"planted", "bulk"};
	bool met = true;

	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		const char *path = flight_record(modes[i]);
		struct side peer = {{WORDS(which(jdk_tool("jfr")), "summary", path)}, 1};
		struct side omis = {{WORDS(built("bin/omis"), "jfr", "summary", path)}, 1};
		struct stat file;

		REQUIRE(stat(path, &file) == 0);
		met &= compare(format("JFR summary, %.1f MB", (double)file.st_size / 1e6), &peer, &omis, 3);
	}
	return met;
}

static const struct {
	const char *name;
	bool (*measure)(void);
} parts[] = {{"speed", measure_speed},         {"pauses", measure_pauses},
             {"footprint", measure_footprint}, {"events", measure_events},
             {"timing", measure_timed_probe},  {"scale", measure_scale},
             {"profile", measure_profile},     {"jfr", measure_jfr},
             {"debugging", measure_debugging}, {"web", measure_web}};

int main(int argc, char **argv)
{
	bool met = true;

	setvbuf(stdout, NULL, _IOLBF, 0);
	setenv("OMIS_TEST_UNCHECKED", "1", 1);
	world_open(NULL);
	cluster_start();
	nlm_start("b", NULL);
	setenv("OMIS_CONNECT", ndu_address(), 1);
	printf("JDK %d, %ld cores, an NDU and two NLMs\n", jdk_version(), sysconf(_SC_NPROCESSORS_ONLN));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (int k = 1; k < argc; k++)
			met &= strcmp(argv[k], parts[i].name) != 0 || parts[i].measure();
	return world_close(NULL) == 0 && met ? EXIT_SUCCESS : EXIT_FAILURE;
}
