/* A real application, started with no agent, and omis with no configuration. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/harness/http.h"
#include "tests/harness/jstack.h"
#include "tests/harness/tool.h"

#define JARS "/usr/share/java/"
#define CLASS_PATH                                                                                                     \
	JARS "zookeeper.jar:" JARS "zookeeper-jute.jar:" JARS "slf4j-api.jar:" JARS "slf4j-simple.jar:" JARS           \
	     "metrics-core.jar:" JARS "snappy-java.jar"
#define MAIN_CLASS "org.apache.zookeeper.server.quorum.QuorumPeerMain"
#define RUN(...) process_run(WORDS(built("bin/omis"), __VA_ARGS__))

enum {
	SERVERS = 3,
	PORTS_EACH = 3,
};

static void choose_ports(int ports[SERVERS * PORTS_EACH])
{
	int sockets[SERVERS * PORTS_EACH];

	for (int i = 0; i < SERVERS * PORTS_EACH; i++)
		sockets[i] = http_listen(&ports[i]);
	for (int i = 0; i < SERVERS * PORTS_EACH; i++)
		close(sockets[i]);
}

static struct process *start_server(int index, const int *ports)
{
	const char *data = scratch(format("zk%d", index));
	const char *config =
		format("tickTime=2000\ninitLimit=20\nsyncLimit=20\ndataDir=%s\nadmin.enableServer=false\n", data);

	REQUIRE(mkdir(data, 0700) == 0);
	write_file(format("%s/myid", data), format("%d", index + 1), 1);
	for (int i = 0; i < SERVERS; i++, ports += PORTS_EACH)
		config = format("%sserver.%d=127.0.0.1:%d:%d;127.0.0.1:%d\n", config, i + 1, ports[0], ports[1],
		                ports[2]);
	return process_start(join_words(
		java_command("none", NULL, NULL),
		WORDS("-cp", CLASS_PATH, MAIN_CLASS, write_file(format("zk%d.cfg", index), config, strlen(config)))));
}

static bool is_serving(struct process *server)
{
	if (!process_is_running(server))
		FAIL("ZooKeeper ended:\n%s", process_errors(server));
	return strstr(process_errors(server), " - broadcast") != NULL;
}

/* A thread that moved between two dumps of jstack's own is left out of the comparison. */
static size_t compare_with_jstack(pid_t pid)
{
	const char *before = jstack_of(pid);
	const char *ours = RUN("threads", "--format", "jstack", format("%d", pid)).out;
	const char *after = jstack_of(pid);
	size_t compared = 0;

	for (const char *at = before; (at = strstr(at, "\n\"")); at++) {
		const char *name = format("%.*s", (int)strcspn(at + 2, "\""), at + 2);
		const char *theirs = jstack_thread(before, name);

		if (!theirs || !strstr(theirs, "\tat ") || !jstack_thread(after, name) ||
		    strcmp(theirs, jstack_thread(after, name)) != 0)
			continue;
		/* It may also have moved and come back, which a further look settles. */
		for (int look = 0;
		     look < 5 && jstack_thread(ours, name) && strcmp(jstack_thread(ours, name), theirs) != 0; look++)
			ours = RUN("threads", "--format", "jstack", format("%d", pid)).out;
		REQUIRE(jstack_thread(ours, name));
		assert_string_equal(jstack_thread(ours, name), theirs);
		compared++;
	}
	return compared;
}

TEST(the_everyday_jobs_work_on_an_ensemble)
{
	struct process *servers[SERVERS];
	const char *pids[SERVERS];
	int ports[SERVERS * PORTS_EACH];

	choose_ports(ports);
	for (int i = 0; i < SERVERS; i++) {
		servers[i] = start_server(i, ports);
		pids[i] = format("%d", servers[i]->pid);
	}
	for (int i = 0; i < SERVERS; i++)
		EVENTUALLY(is_serving(servers[i]));
	struct outcome attached = RUN("attach", pids[0], pids[1], pids[2]);

	assert_int_equal(attached.status, 0);
	assert_int_equal(count_in(attached.out, "attached  " MAIN_CLASS), SERVERS);
	assert_contains(RUN("ps", "QuorumPeerMain").out, pids[0]);
	assert_contains(RUN("--json", "ps", pids[2]).out, "zk2.cfg");
	struct outcome threads = RUN("threads");

	assert_int_equal(threads.status, 0);
	assert_contains(threads.out, " in 3 JVMs");
	assert_int_equal(count_in(threads.out, "QuorumPeerMain.runFromConfig"), 1);
	for (int i = 0; i < SERVERS; i++)
		assert_true(compare_with_jstack(servers[i]->pid) >= 15);
	struct outcome collected = RUN("gc", "--run");

	assert_int_equal(collected.status, 0);
	assert_int_equal(count_in(collected.out, MAIN_CLASS), SERVERS);
	struct outcome deadlocks = RUN("deadlocks");

	assert_int_equal(deadlocks.status, 0);
	assert_contains(deadlocks.out, "No deadlock found in 3 JVMs.\n");
	for (int i = 0; i < SERVERS; i++) {
		assert_contains(process_must(WORDS(jdk_tool("jstat"), "-gccause", pids[i])),
		                "JvmtiEnv ForceGarbageCollection");
		assert_true(is_serving(servers[i]));
		assert_string_equal(process_output(servers[i]), "");
	}
	for (int i = 0; i < SERVERS; i++) {
		process_signal(servers[i], SIGTERM);
		process_wait(servers[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {WORLD_TEST(the_everyday_jobs_work_on_an_ensemble)};

	return RUN_TESTS(tests);
}
