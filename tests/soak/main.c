/* soak MINUTES [PACE]: a round of load every PACE milliseconds, and then whether anything has grown. */
#include <stdio.h>

#include "tests/soak/round.h"
#include "tests/soak/subject.h"

#define PACE_DEFAULT (2 * SECOND)
/* HotSpot keeps the path and the options of each load of an agent, for good. */
#define LOAD_RECORD 192
/* It also keeps two slots of the loader's handle list for each retransformation of a class. */
#define RETRANSFORM_RECORD 18
/* In a round, by -Xlog:redefine+class+load. A JVM that rejoins also gets the standing probes again. */
#define STEADY_RETRANSFORMS 9
#define REJOINING_RETRANSFORMS 12

/* It stays for the whole soak. */
#define STANDING_SCRIPT                                                                                                \
	"jvm_has_terminated([]): print([$name])\n"                                                                     \
	"method_has_exited(methods(\"Restless.sell\")): @time[$name] = hist($elapsed)\n"                               \
	"thread_has_started([]): print([$name])\n"                                                                     \
	"timer_has_expired(1s): agg_get(@time, true)"

/* Its files are small, so that they turn over. */
static const char rule[] = "thread_has_started(jvms(\"steady\")): jvm_get_memory([$jvm], 1)\n"
			   "method_has_exited(methods(\"Restless.sell\")): @time[$name] = hist($elapsed)\n"
			   "timer_has_expired(1s): agg_get(@time, true)";

enum {
	NDU,
	NLM,
	STEADY,    /* a JVM that stays attached */
	REJOINING, /* one that is detached and attached in each round */
	SUBJECTS
};

struct counts {
	unsigned events, endings;
};

static int64_t duration, pace;
static struct subject subjects[SUBJECTS] = {{"ndu"}, {"nlm"}, {"steady"}, {"rejoining"}};

static void start_daemons(void)
{
	subjects[NDU].pid = ndu_launch(subject_environment(&subjects[NDU]), NULL)->pid;
	subjects[NLM].pid = nlm_launch(subject_environment(&subjects[NLM]), "a", WORDS("--ndu", ndu_address()))->pid;
	node_await("a");
}

static void start_jvm(struct subject *subject)
{
	/* The heap is resident from the start, and a collection leaves no garbage in it. */
	struct puppet *puppet =
		round_start_jvm(subject->name, join_words(subject_environment(subject),
	                                                  WORDS("-Xms64m", "-XX:+AlwaysPreTouch",
	                                                        "-XX:MarkSweepAlwaysCompactCount=1", "-XX:-UseTLAB")));

	subject->pid = puppet->pid;
	subject->jvm = format("%s", attach(tool_connect(NULL, NULL), puppet));
}

static void count_events(const struct omis_reply *reply, void *data)
{
	struct counts *counts = data;

	REQUIRE(omis_reply_kind(reply) != OMIS_REPLY_END);
	if (omis_reply_kind(reply) != OMIS_REPLY_EVENT || !omis_reply_count(reply))
		return;
	counts->events++;
	counts->endings += strcmp(omis_row_event(row_at(reply, 0)), "jvm_has_terminated") == 0;
}

static struct omis *start_standing_tool(struct counts *counts)
{
	struct omis *tool = omis_new();

	REQUIRE(tool && omis_set_timeout(tool, PATIENCE) == OMIS_OK && omis_connect(tool, ndu_address()) == OMIS_OK);
	omis_on_event(tool, count_events, counts);
	ask_ok(tool, STANDING_SCRIPT);
	return tool;
}

TEST(nothing_grows_while_jvms_and_tools_come_and_go)
{
	start_daemons();
	start_jvm(&subjects[STEADY]);
	start_jvm(&subjects[REJOINING]);
	struct counts counts = {0};
	struct omis *tool = start_standing_tool(&counts);

	process_must(omis_command(WORDS("rules", "add", "kept", "--size", "64KiB", rule)));
	int64_t end = clock_steady() + duration;
	unsigned rounds = 0;
	bool is_flat = true;

	while (clock_steady() < end) {
		int64_t next = clock_steady() + pace;

		round_run(++rounds);
		EVENTUALLY(omis_dispatch(tool, 0) == OMIS_OK && counts.endings == rounds);
		while (clock_steady() < next)
			REQUIRE(omis_dispatch(tool, clock_poll_timeout(next)) == OMIS_OK);
		for (int i = 0; i < SUBJECTS; i++)
			subject_read(&subjects[i], tool);
	}
	assert_true(cell_number(ask_ok(tool, ":rule_get_info(\"kept\")"), 0, "fired") >= rounds);
	/* Half of the rounds lie between the two quarters that are compared. */
	int64_t between = rounds / 2;

	subjects[STEADY].due_gain = between * STEADY_RETRANSFORMS * RETRANSFORM_RECORD;
	subjects[REJOINING].due_gain = between * (REJOINING_RETRANSFORMS * RETRANSFORM_RECORD + LOAD_RECORD);
	omis_free(tool);
	printf("JDK %d, %u rounds, %u events to the tool that stayed. The least reading of each quarter:\n",
	       jdk_version(), rounds, counts.events);
	for (int i = 0; i < SUBJECTS; i++)
		is_flat &= subject_judge(&subjects[i]);
	assert_true(is_flat);
}

/* 0 unless it is a whole number of the unit, and a day at most. */
static int64_t read_time(const char *word, int64_t unit)
{
	char *end;
	long long count = strtoll(word, &end, 10);

	return !*end && count > 0 && count <= LIMIT_DEADLINE / unit ? count * unit : 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {WORLD_TEST(nothing_grows_while_jvms_and_tools_come_and_go)};

	duration = argc > 1 ? read_time(argv[1], MINUTE) : 0;
	pace = argc > 2 ? read_time(argv[2], MILLISECOND) : PACE_DEFAULT;
	if (!duration || !pace) {
		fprintf(stderr, "MINUTES, and PACE in milliseconds, are whole numbers from 1 up to a day\n");
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
