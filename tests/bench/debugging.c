/* What being ready to debug costs code that meets no breakpoint. */
#include <stdio.h>

#include "tests/bench/bench.h"
#include "tests/harness/marks.h"

enum {
	WARM_UP = 5,
	ROUNDS = 15,
};

enum side {
	PLAIN,
	ASLEEP,
	OPTION,
	JDWP,
	SIDES
};

static void compare(struct puppet *const *jvms, const char *work, int count)
{
	static const char *const names[SIDES] = {"plain", "sleeping probes", "debug option", "JDWP"};
	double samples[SIDES][ROUNDS];

	for (int round = -WARM_UP; round < ROUNDS; round++)
		for (int side = 0; side < SIDES; side++)
			samples[side][round < 0 ? 0 : round] =
				(double)puppet_number(jvms[side], format("Ledger %s %d", work, count)) / count;
	printf("%-8s", work);
	for (int side = 0; side < SIDES; side++)
		printf("  %s %.1f ns", names[side], quantile(samples[side], ROUNDS, 0.5));
	putchar('\n');
}

bool measure_debugging(void)
{
	struct puppet *jvms[SIDES] = {
		puppet_start("a", "plain", NULL), puppet_start("a", "asleep", NULL),
		puppet_start("a", "option", WORDS(format("%s,debug", agent_option("a")))),
		puppet_start(
			"a", "jdwp",
			WORDS("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"))};

	jvms[JDWP]->may_print = true;
	puppet_tell(jvms[ASLEEP], "Ledger done");
	assert_row(ask(tool_connect(NULL, NULL),
	               "thread_has_reached_line(classes(\"Ledger\", jvms(\"asleep\")), %d): thread_suspend([$thread])",
	               LEDGER("kinds")),
	           0, OK, "matched=1");
	compare(jvms, "spin", 20000000);
	compare(jvms, "tally", 3000000);
	compare(jvms, "refuse", 30000);
	for (int side = 0; side < SIDES; side++)
		puppet_stop(jvms[side]);
	return true;
}
