/* One request over a large cluster, beside the same over a tenth of it. The daemons are real, and the JVMs are not. */
#include <stdio.h>
#include <unistd.h>

#include "protocol/net/address.h"
#include "tests/bench/bench.h"
#include "tests/harness/browser.h"

enum {
	NODES = 200,
	NODE_JVMS = 50,
	FRACTION = 10,
	WARM_UP = 5,
	ROUNDS = 41,
	TIMES_MOST = 12,
	NDU_MEGABYTES_MOST = 100,
	NLM_MEGABYTES_MOST = 15,
};

struct cluster {
	const char *name;
	size_t node_count;
	struct process *ndu;
	pid_t nlms[NODES];
	struct omis *tool;
};

struct question {
	const struct cluster *cluster;
	const char *request;
};

/* Its own pid is 1, in its namespace. */
static pid_t listener_of(const char *socket, struct process *starter)
{
	struct ucred peer;
	int fd;

	EVENTUALLY((fd = address_connect_unix(socket)) >= 0 || !process_is_running(starter));
	if (fd < 0)
		FAIL("a daemon did not start:\n%s", process_errors(starter));
	REQUIRE(address_peer(fd, &peer));
	close(fd);
	return peer.pid;
}

/* In a PID namespace, so that the NLM scans only its own processes, as it would on a host of its own. */
static pid_t start_node(const char *name, const char *ndu)
{
	const char *socket = format("%s/nlm.sock", nlm_home(name));
	const char *const *host = join_words(WORDS("unshare", "--pid", "--mount-proc", "--kill-child"),
	                                     geteuid() ? WORDS("--map-root-user") : NULL);

	return listener_of(
		socket, process_start(join_words(host, WORDS(built("tests/stand-in"), format("%d", NODE_JVMS), socket,
	                                                     scratch("libjvm.so"), built("bin/omis-nlm"), "--name",
	                                                     name, "--home", nlm_home(name), "--ndu", ndu))));
}

static size_t count_attached(const struct cluster *cluster)
{
	struct omis_reply *reply;

	REQUIRE(omis_request(cluster->tool, ":jvm_get_memory([], 0)", &reply) == OMIS_OK);
	size_t count = omis_reply_reached(reply);

	omis_reply_free(reply);
	return count;
}

static void start_cluster(struct cluster *cluster)
{
	const char *socket = scratch(format("%s/ndu.sock", cluster->name));
	const char *address = format("unix:%s", socket);

	cluster->ndu = process_start(WORDS(built("bin/omis-ndu"), "--home", scratch(cluster->name)));
	listener_of(socket, cluster->ndu);
	for (size_t i = 0; i < cluster->node_count; i++)
		cluster->nlms[i] = start_node(format("%s-%zu", cluster->name, i), address);
	cluster->tool = tool_connect(address, NULL);
	EVENTUALLY(count_attached(cluster) == cluster->node_count * NODE_JVMS);
}

static const char *name_each_jvm(const struct cluster *cluster)
{
	const struct omis_reply *jvms = ask_ok(cluster->tool, ":jvm_get_info([], 0)");
	struct buffer tokens = {0};

	for (size_t i = 0; i < omis_reply_count(jvms); i++)
		buffer_printf(&tokens, "%s%s", i ? ", " : "", omis_row_object(row_at(jvms, i)));
	const char *request = format(":jvm_get_memory([%s])", buffer_string(&tokens));

	buffer_free(&tokens);
	return request;
}

/* In milliseconds. Each JVM must have answered once, and with its own figure. */
static double time_request(void *question)
{
	const struct cluster *cluster = ((struct question *)question)->cluster;
	const char *request = ((struct question *)question)->request;
	int64_t start = clock_steady();
	struct omis_reply *reply;
	int64_t last = 0;

	REQUIRE(omis_request(cluster->tool, request, &reply) == OMIS_OK);
	double time = (double)(clock_steady() - start) / (double)MILLISECOND;

	REQUIRE(omis_reply_count(reply) == cluster->node_count * NODE_JVMS);
	for (size_t i = 0; i < omis_reply_count(reply); i++) {
		const struct omis_row *row = omis_reply_row(reply, i);

		if (omis_row_status(row) != OMIS_STATUS_OK)
			FAIL("%s", omis_row_error(row));
		const struct omis_value *used = omis_row_get(row, "heap_used");
		int64_t number = strtoll(omis_row_object(row) + strlen("j_"), NULL, 10);

		REQUIRE(number > last && (!used || omis_value_int(used) == number * (int64_t)MIB));
		last = number;
	}
	omis_reply_free(reply);
	return time;
}

static bool compare(const char *work, const struct cluster *clusters, const char *const *requests)
{
	struct race times =
		race_run(&(struct course){time_request, WARM_UP, ROUNDS}, &(struct question){&clusters[1], requests[1]},
	                 &(struct question){clusters, *requests});
	double ratio = times.first / times.second;

	printf("%-32s a tenth %6.2f ms  all %7.2f ms  %5.2fx the time (quartiles %.2f-%.2f), target %dx: %s\n", work,
	       times.second, times.first, ratio, times.low, times.high, TIMES_MOST,
	       ratio <= TIMES_MOST ? "met" : "MISSED");
	return ratio <= TIMES_MOST;
}

static bool check_peak(const char *who, const pid_t *pids, size_t count, int most)
{
	double peak = 0;

	for (size_t i = 0; i < count; i++) {
		double megabytes = (double)process_figure(pids[i], "status", "VmHWM") * 1024 / 1e6;

		peak = megabytes > peak ? megabytes : peak;
	}
	printf("%-32s %5.1f MB resident at its peak, target %d MB: %s\n", who, peak, most,
	       peak < most ? "met" : "MISSED");
	return peak < most;
}

bool measure_scale(void)
{
	struct cluster clusters[] = {{"tenth", NODES / FRACTION}, {"all", NODES}};

	write_file("libjvm.so", "", 1);
	for (size_t i = 0; i < COUNT_OF(clusters); i++)
		start_cluster(&clusters[i]);
	printf("two more NDUs, with %d and %d NLMs of %d stand-ins for JVMs each\n", NODES / FRACTION, NODES,
	       NODE_JVMS);
	bool met = compare("memory of every JVM", clusters, WORDS(":jvm_get_memory([])", ":jvm_get_memory([])"));

	met &= compare("the same, each by its token", clusters,
	               WORDS(name_each_jvm(&clusters[0]), name_each_jvm(&clusters[1])));
	met &= compare("list of every JVM", clusters, WORDS(":jvm_get_info([], 1)", ":jvm_get_info([], 1)"));
	met &= check_peak("the larger NDU", &clusters[1].ndu->pid, 1, NDU_MEGABYTES_MOST);
	met &= check_peak("the largest of its NLMs", clusters[1].nlms, NODES, NLM_MEGABYTES_MOST);
	return met;
}

/* In the page, until it has been laid out. */
static double time_in_page(const char *action)
{
	double times[ROUNDS];

	for (int i = 0; i < ROUNDS; i++)
		times[i] = strtod(browser_evaluate(format("((start, turn) => (%s, document.body.offsetHeight, "
		                                          "performance.now() - start))(performance.now(), %d)",
		                                          action, i)),
		                  NULL);
	return quantile(times, ROUNDS, 0.5);
}

static int64_t cpu_time(pid_t pid)
{
	return strtoll(read_file(format("/proc/%d/schedstat", pid)), NULL, 10);
}

bool measure_web(void)
{
	struct cluster cluster = {"web", NODES / FRACTION};
	double openings[WARM_UP];

	write_file("libjvm.so", "", 1);
	process_must(WORDS("install", "-D", built("tests/workloads/perfdata"), scratch("hsperfdata_all/1")));
	setenv("STAND_IN_COUNTERS", scratch("hsperfdata_all/1"), 1);
	start_cluster(&cluster);
	struct process *web =
		process_start(WORDS(built("bin/omis"), "web", "--connect", format("unix:%s", scratch("web/ndu.sock"))));

	EVENTUALLY(strchr(process_output(web), '\n'));
	browser_open(format("%.*s", (int)strcspn(process_output(web), "\n"), process_output(web)));
	browser_await("document.querySelector('.spark path').getAttribute('d').split('L').length > 2");
	int64_t began = clock_steady();
	int64_t used = cpu_time(web->pid);

	poll(NULL, 0, 30000);
	double share = (double)(cpu_time(web->pid) - used) / (double)(clock_steady() - began);

	for (int i = 0; i < WARM_UP; i++) {
		browser_reload();
		browser_await("count.textContent.includes('1,000 JVMs') && "
		              "document.querySelector('.spark path').getAttribute('d')");
		openings[i] = strtod(browser_evaluate("performance.now()"), NULL);
	}
	printf("omis web on %d NLMs of %d stand-ins for JVMs each\n", NODES / FRACTION, NODE_JVMS);
	printf("%-32s %6.0f ms\n", "opening the overview", quantile(openings, WARM_UP, 0.5));
	printf("%-32s %6.0f ms\n", "sorting it", time_in_page("document.getElementById('sort-name').click()"));
	printf("%-32s %6.0f ms\n", "filtering it",
	       time_in_page("((box) => (box.value = 'node=web-' + turn % 20, box.dispatchEvent(new "
	                    "Event('input'))))(document.querySelector('input'))"));
	printf("%-32s %6.1f%% of a processor, and %.0f MB at its peak\n", "omis web itself", 100 * share,
	       (double)process_figure(web->pid, "status", "VmHWM") * 1024 / 1e6);
	browser_abandon();
	return true;
}
