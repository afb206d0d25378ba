/* Runs one part of the benchmarks, in a cluster of its own. With no argument, it lists the parts. */
#include <sched.h>
#include <stdio.h>

#include "tests/bench/bench.h"

static const struct part {
	const char *name;
	bool (*measure)(void);
	bool is_on_one_core;
} parts[] = {{"speed", measure_speed},
             {"relay", measure_relay, true},
             {"pauses", measure_pauses},
             {"polling", measure_polling},
             {"footprint", measure_footprint},
             {"events", measure_events},
             {"timing", measure_timed_probe},
             {"scale", measure_scale},
             {"growth", measure_growth},
             {"profile", measure_profile},
             {"jfr", measure_jfr},
             {"debugging", measure_debugging},
             {"web", measure_web}};

static bool run_part(const struct part *part)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	CPU_SET(sched_getcpu(), &cores);
	REQUIRE(!part->is_on_one_core || sched_setaffinity(0, sizeof(cores), &cores) == 0);
	REQUIRE(sched_getaffinity(0, sizeof(cores), &cores) == 0);
	setenv("OMIS_TEST_UNCHECKED", "1", 1);
	world_open(NULL);
	cluster_start();
	nlm_start("b", NULL);
	setenv("OMIS_CONNECT", ndu_address(), 1);
	printf("%s: JDK %d, an NDU and two NLMs, cores: %d\n", part->name, jdk_version(), CPU_COUNT(&cores));
	bool met = part->measure();

	return world_close(NULL) == 0 && met;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc == 2 && i < COUNT_OF(parts); i++)
		if (strcmp(argv[1], parts[i].name) == 0)
			return run_part(&parts[i]) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (argc > 1)
		fprintf(stderr, "unknown part %s; these are the parts:\n", argv[1]);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		fprintf(argc > 1 ? stderr : stdout, "%s\n", parts[i].name);
	return argc > 1 ? EXIT_FAILURE : EXIT_SUCCESS;
}
