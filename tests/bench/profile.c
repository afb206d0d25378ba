/* What a CPU profile costs an application, beside Flight Recorder's `profile` settings. Both sample every 10 ms. */
#include <stdio.h>
#include <time.h>

#include "tests/bench/bench.h"

enum {
	PLAIN,
	PROFILED,
	RECORDED,
	SIDES,
	WARM_UP = 8,
	ROUNDS = 61,
};

/* Of all its threads, for a fixed amount of work. */
static double time_work(struct puppet *puppet)
{
	struct timespec before;
	struct timespec after;
	clockid_t clock;

	REQUIRE(clock_getcpuclockid(puppet->pid, &clock) == 0 && clock_gettime(clock, &before) == 0);
	puppet_tell(puppet, "Busy work 150000");
	REQUIRE(clock_gettime(clock, &after) == 0);
	return (double)((after.tv_sec - before.tv_sec) * SECOND + after.tv_nsec - before.tv_nsec);
}

static double report(const char *name, double *ratios)
{
	double median = quantile(ratios, ROUNDS, 0.5);

	printf("%-32s %+5.1f%% CPU time (quartiles %+.1f to %+.1f)\n", name, 100 * (median - 1),
	       100 * (quantile(ratios, ROUNDS, 0.25) - 1), 100 * (quantile(ratios, ROUNDS, 0.75) - 1));
	return median;
}

bool measure_profile(void)
{
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppets[SIDES];
	const char *jvms[SIDES];
	double ratios[SIDES][ROUNDS];

	for (int side = 0; side < SIDES; side++) {
		puppets[side] =
			puppet_start("a", "busy", WORDS("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-Dpause=1000"));
		puppet_tell(puppets[side], "deep 200 30");
		jvms[side] = attach(tool, puppets[side]);
	}
	ask_ok(tool, ":profile_start([%s], \"cpu\", 10ms); jfr_start([%s], \"profile\")", jvms[PROFILED],
	       jvms[RECORDED]);
	for (int round = -WARM_UP; round < ROUNDS; round++) {
		double times[SIDES];

		for (int i = 0; i < SIDES; i++) {
			int side = (i + round + WARM_UP) % SIDES;

			times[side] = time_work(puppets[side]);
		}
		for (int side = PROFILED; round >= 0 && side < SIDES; side++)
			ratios[side][round] = times[side] / times[PLAIN];
	}
	assert_contains(rows_text(ask_ok(tool, ":profile_stop([%s])", jvms[PROFILED])), "method=sixty");
	double own = report("CPU profile at 10 ms", ratios[PROFILED]);
	double peer = report("JFR's profile settings", ratios[RECORDED]);

	printf("%-32s no more than JFR: %s\n", "its target", own <= peer ? "met" : "MISSED");
	for (int side = 0; side < SIDES; side++)
		puppet_stop(puppets[side]);
	return own <= peer;
}
