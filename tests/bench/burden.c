/* What the agent takes from an application: memory, pauses and time. */
#include <glob.h>
#include <math.h>
#include <stdio.h>

#include "tests/bench/sides.h"

enum {
	IDLE_JVMS = 5,
	CROWD = 15000,
	CROWD_POLLS = 10,
	SHOP_WARM_UP = 150,
	SHOP_PAIRS = 600,
	SPELLS_A_SECOND = 10,
};

/* By a thread of the application that sleeps a millisecond at a time. The cores are shared, so this includes waiting
 * for one. */
bool measure_pauses(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "crowd", WORDS("-Xmx1g", "-Xmn512m"));
	const char *jvm = attach(tool, puppet);
	double longest[2];

	puppet_tell(puppet, format("Trouble crowd %d", CROWD));
	for (int polled = 0; polled < 2; polled++) {
		puppet_tell(puppet, "Trouble pause");
		for (int i = 0; i < CROWD_POLLS; i++) {
			int64_t next = clock_steady() + SECOND;

			if (polled)
				run_request(&(struct side){
					.rows = CROWD,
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
static struct footprint measure_burden(struct omis *tool, enum burden burden)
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

bool measure_footprint(void)
{
	static const char *const names[] = {"idle agent", "agent polled for memory", "peer: JMX polled for memory"};
	struct omis *tool = tool_connect(NULL, NULL);
	bool met = false;

	for (enum burden burden = IDLE_AGENT; burden <= POLLED_JMX; burden++) {
		struct footprint growth = measure_burden(tool, burden);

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

/* In nanoseconds. */
static double agent_cpu_time(pid_t pid)
{
	glob_t tasks;
	double sum = 0;

	REQUIRE(glob(format("/proc/%d/task/*", pid), 0, NULL, &tasks) == 0);
	for (size_t i = 0; i < tasks.gl_pathc; i++)
		if (strstr(read_file(format("%s/comm", tasks.gl_pathv[i])), "omis-"))
			sum += strtod(read_file(format("%s/schedstat", tasks.gl_pathv[i])), NULL);
	globfree(&tasks);
	REQUIRE(sum > 0);
	return sum;
}

/* At safepoints and on the way to them, less the collections, in nanoseconds. The NLM reads these from outside. */
static double paused_time(struct omis *tool)
{
	const struct omis_reply *times = ask_ok(
		tool,
		":jvm_get_counters([], \"sun.rt.safepoint*Time\") jvm_get_counters([], \"sun.gc.collector.?.time\")");
	double sum = 0;

	for (size_t i = 0; i < omis_reply_count(times); i++)
		sum += (double)cell_number(times, i, "value") * (strstr(cell(times, i, "name"), "safepoint") ? 1 : -1);
	return sum;
}

struct spell {
	double served, paused; /* requests a second, and a share of the time */
};

static struct spell watch_spell(struct omis *tool, struct puppet *shop, bool is_polled)
{
	double paused = paused_time(tool);
	int64_t served = puppet_number(shop, "Webshop paid");
	int64_t start = clock_steady();

	if (is_polled)
		ask_ok(tool, ":jvm_get_memory([]) jvm_get_pools([]) jvm_get_managers([]) jvm_get_counts([]) "
		             "thread_get_info([])");
	poll(NULL, 0, clock_poll_timeout(start + SECOND / SPELLS_A_SECOND));
	served = puppet_number(shop, "Webshop paid") - served;
	double elapsed = (double)(clock_steady() - start);

	REQUIRE(served > 0);
	return (struct spell){(double)served * SECOND / elapsed, (paused_time(tool) - paused) / elapsed};
}

/*
 * An idle agent has no event enabled, so the same JVM's unpolled spells are the baseline. Throughput drifts by 20% from
 * one second to the next, so a poll's cost is taken from a short spell, and spread over a second.
 */
bool measure_polling(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *shop = puppet_start("a", "shop", WORDS(class_path_with(TOMCAT), "-Xms512m", "-Xmx512m"));
	const char *port = puppet_tell(shop, format("Webshop start %s", scratch("tomcat")));
	struct process *load =
		process_start(WORDS("wrk", "-t1", "-c8", "-d1h", format("http://127.0.0.1:%s/pay?order=1", port)));
	double cpu = 0;
	double paused = 0;
	double served = 0;
	double loss = 0;
	double squares = 0;

	attach(tool, shop);
	for (int i = 0; i < SHOP_WARM_UP; i++)
		watch_spell(tool, shop, true);
	cpu -= agent_cpu_time(shop->pid);
	for (int pair = 0; pair < SHOP_PAIRS; pair++) {
		struct spell spells[2];

		for (int i = pair; i < pair + 2; i++)
			spells[i % 2] = watch_spell(tool, shop, i % 2);
		double lost = (spells[0].served - spells[1].served) / SPELLS_A_SECOND;

		paused += (spells[1].paused - spells[0].paused) / SPELLS_A_SECOND / SHOP_PAIRS;
		served += spells[0].served / SHOP_PAIRS;
		loss += lost / SHOP_PAIRS;
		squares += lost * lost / SHOP_PAIRS;
	}
	cpu = (cpu + agent_cpu_time(shop->pid)) / SHOP_PAIRS / SECOND;
	double error = 2 * sqrt((squares - loss * loss) / (SHOP_PAIRS - 1)) / served;

	loss /= served;
	printf("%-32s %.2f%% of a core in the agent, %+.3f%% paused, target 1%%: %s\n", "Tomcat, polled each second",
	       100 * cpu, 100 * paused, cpu + paused < 0.01 ? "met" : "MISSED");
	printf("%-32s %+.2f%% (two standard errors %.2f) of %.0f a second, target 1%%: %s\n", "its loss of throughput",
	       100 * loss, 100 * error, served,
	       loss + error < 0.01   ? "met"
	       : loss - error < 0.01 ? "within the error"
	                             : "MISSED");
	process_signal(load, SIGKILL);
	shop->may_end = true;
	process_signal(shop->process, SIGKILL);
	process_wait(shop->process);
	return cpu + paused < 0.01 && loss - error < 0.01;
}
