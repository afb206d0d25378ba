/* What a probe costs the method, and how fast its events reach a tool. */
#include <stdio.h>

#include "protocol/base/file.h"
#include "tests/bench/bench.h"
#include "tests/harness/marks.h"

#define STEP "methods(\"Probed.step\", jvms(\"probed\"))"
#define LISTENING "at address: "

enum {
	WARM_UP = 3,
	ROUNDS = 15,
	PROBED_CALLS = 3000000,
	CALLERS = 8,
	STOPPED_CALLS = 500,
	PEER_EVENTS = 50000,
	OWN_EVENTS = 1000000,
};

/* A JVM that calls one small method in a loop. */
struct side {
	struct puppet *jvm;
	int calls, threads; /* the calls are of all threads */
	struct puppet *debugger;
	struct omis *tool; /* that gets its events */
	int64_t events, dropped;
};

static void say(const struct puppet *puppet, const char *line)
{
	REQUIRE(file_write_fd(puppet->process->input, line, strlen(line)));
}

static void count_event(const struct omis_reply *reply, void *data)
{
	struct side *side = data;

	if (omis_reply_kind(reply) == OMIS_REPLY_EVENT)
		REQUIRE(omis_value_int(omis_value_item(omis_row_get(omis_reply_row(reply, 0), "values"), 0)) >=
		        side->events++);
	else
		side->dropped += omis_value_int(omis_row_get(omis_reply_row(reply, 0), "count"));
}

/* Nanoseconds for each call: until the loop has ended, and any events have arrived. */
static double time_calls(void *runner)
{
	struct side *side = runner;
	int64_t start = clock_steady();
	int64_t dropped = side->dropped;

	if (side->debugger)
		say(side->debugger, format("%d\n", side->calls));
	say(side->jvm, format("Probed count %d %d\n", side->threads, side->calls / side->threads));
	for (side->events = 0; side->tool && side->events + side->dropped - dropped < side->calls;)
		REQUIRE(omis_dispatch(side->tool, -1) == OMIS_OK);
	if (side->debugger)
		puppet_await(side->debugger);
	int64_t delivered = clock_steady() - start;
	int64_t looped = strtoll(puppet_await(side->jvm), NULL, 10);

	return (double)(side->tool || side->debugger ? delivered : looped) / side->calls;
}

static bool compare(const char *work, struct side *peer, struct side *omis, double target)
{
	struct race times = race_run(&(struct course){time_calls, WARM_UP, ROUNDS}, peer, omis);
	bool met = times.first / times.second >= target && !omis->dropped;

	printf("%-32s peer %7.0f ns  omis %6.0f ns  %5.2fx as fast (quartiles %.2f-%.2f)%s, target %.2fx: %s\n", work,
	       times.first, times.second, times.first / times.second, times.low, times.high,
	       omis->tool ? format(", %ld dropped", (long)omis->dropped) : "", target, met ? "met" : "MISSED");
	return met;
}

static struct side start_side(const char *name, int calls, const char *const *options)
{
	struct puppet *jvm = puppet_start("a", name, join_words(WORDS("-Dpause=1000"), options));

	jvm->may_print = true;
	puppet_tell(jvm, "Probed count 1 1");
	return (struct side){jvm, calls, 1};
}

static struct side start_debugged(int calls, const char *is_conditional)
{
	struct side side = start_side(
		"debugged", calls, WORDS("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"));
	const char *port = strstr(process_output(side.jvm->process), LISTENING);

	REQUIRE(port);
	side.debugger = keep(sizeof(*side.debugger));
	side.debugger->process =
		process_start(WORDS(jdk_tool("java"), "-cp", built("tests/debugger"), "Debugger",
	                            format("%ld", strtol(port + strlen(LISTENING), NULL, 10)), is_conditional));
	puppet_await(side.debugger);
	return side;
}

static void stop_side(const struct side *side)
{
	if (side->debugger)
		process_close_input(side->debugger->process);
	puppet_stop(side->jvm);
}

/* The loop does nothing but call the probe, so it would soon be past the usual limits. */
static struct omis *probe(const char *request)
{
	struct omis *tool = tool_connect(NULL, NULL);

	ask_ok(tool, ":tool_set_limits(100000000, 1min)\n%s", request);
	return tool;
}

bool measure_timed_probe(void)
{
	struct side peer = start_side(
		"timed", PROBED_CALLS,
		WORDS(format("-XX:StartFlightRecording:method-timing=Probed::step,filename=%s", scratch("timed.jfr"))));
	struct side omis = start_side("probed", PROBED_CALLS, NULL);
	struct omis *tool = probe("method_has_exited(" STEP "): @time[$jvm] = hist($elapsed)");
	bool met = compare("timed probe into hist", &peer, &omis, 1);
	int64_t calls = (int64_t)2 * (WARM_UP + ROUNDS) * PROBED_CALLS;

	peer.threads = omis.threads = CALLERS;
	met &= compare("the same from 8 threads", &peer, &omis, 1);
	REQUIRE(cell_number(ask_ok(tool, ":agg_get(@time)"), 0, "count") == calls);
	stop_side(&peer);
	stop_side(&omis);
	assert_contains(
		process_must(WORDS(jdk_tool("jfr"), "print", "--events", "jdk.MethodTiming", scratch("timed.jfr"))),
		format("invocations = %ld", (long)calls + 1));
	return met;
}

bool measure_events(void)
{
	struct side peer = start_debugged(STOPPED_CALLS, "true");
	struct side omis = start_side("probed", PROBED_CALLS, NULL);
	struct omis *tool = probe("method_has_been_entered(" STEP ") where $arg1 < 0: thread_suspend([$thread])");
	bool met = compare("false predicate on an int", &peer, &omis, 5000);

	ask_ok(tool, ":csr_delete([])");
	tool = probe(format("thread_has_reached_line(classes(\"Probed\", jvms(\"probed\")), %d) where $local.number < "
	                    "0: thread_suspend([$thread])",
	                    mark_line("Probed", "step")));
	met &= compare("the same at a line", &peer, &omis, 5000);
	ask_ok(tool, ":csr_delete([])");
	stop_side(&peer);
	peer = start_debugged(PEER_EVENTS, "false");
	omis.calls = OWN_EVENTS;
	omis.tool = probe("method_has_been_entered(" STEP "): print([$arg1])");
	omis_on_event(omis.tool, count_event, &omis);
	met &= compare("an event delivered to a tool", &peer, &omis, 3);
	tool_close(omis.tool);
	stop_side(&peer);
	stop_side(&omis);
	return met;
}
