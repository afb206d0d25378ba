#include "tests/harness/flight.h"

struct process *flight_start(const char *mode, const char *path, const char *const *options)
{
	/* JFR loses most samples of a compiled loop, and on JDK 8 and 21 of one that keeps asking to be compiled. */
	const char *const *java = WORDS(jdk_tool("java"), "-Xmx64m", "-XX:CompileCommand=exclude,Flight::spin",
	                                "-XX:-UseOnStackReplacement", format("-Djava.io.tmpdir=%s", scratch("")), "-cp",
	                                built("tests/workloads/jfr"));

	return process_start(join_words(join_words(java, options), WORDS("Flight", mode, path)));
}

const char *flight_record(const char *mode)
{
	const char *path = scratch(format("%s.jfr", mode));
	struct process *jvm = flight_start(mode, path, NULL);

	if (process_wait(jvm))
		FAIL("the workload failed:\n%s%s", process_output(jvm), process_errors(jvm));
	return path;
}
