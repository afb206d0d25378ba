/* Recordings and streamed events. The JDK's own reader is the judge of each file. */
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "tests/harness/tool.h"

#define JFC                                                                                                            \
	"\xEF\xBB\xBF<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<configuration version=\"2.0\">\r\n"                \
	"<event name=\"shop.Order\"><setting name=\"enabled\">false</setting></event>\r\n"                             \
	"<event name=\"jdk.CPUInformation\"><setting name=\"enabled\">true</setting></event></configuration>\r\n"

static struct puppet *start_shop(const char *node, const char *const *options)
{
	return puppet_start(
		node, "shop",
		join_words(WORDS(format("%s:%s", class_path_with(WORDS(NULL)), built("tests/workloads/jfr"))),
	                   options));
}

static const char *values_in(struct puppet *puppet, const char *file, const char *type, const char *field)
{
	return puppet_tell(puppet, format("Orders read %s %s %s", file, type, field));
}

static const char *only_file(const char *pattern)
{
	glob_t found;

	REQUIRE(glob(scratch(pattern), 0, NULL, &found) == 0 && found.gl_pathc == 1);
	const char *path = format("%s", found.gl_pathv[0]);

	globfree(&found);
	return path;
}

TEST(recordings_are_started_listed_downloaded_and_stopped_on_two_nodes)
{
	cluster_start();
	nlm_start("b", NULL);
	struct puppet *first = start_shop("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, first);
	struct puppet *second = start_shop("b", NULL);

	attach(tool, second);
	check_outcome(OMIS("jfr", "list"), 0, "", "there is no recording");
	check_outcome(OMIS("jfr", "dump", "-o", scratch("")), 1, "", "it has no recording");
	puppet_tell(second, "Orders record");
	assert_matches(check_outcome(OMIS("jfr", "start", "--settings", "profile", "--max-age", "1h", "--max-size",
	                                  "20MiB", "--set", "jdk.JavaMonitorEnter#threshold=200ms"),
	                             0, "running", ""),
	               "*j_1*omis*20MiB*60min*j_2*omis*");
	assert_matches(OMIS("jfr", "list", "j_2").out, "*own*running*omis*running*");
	check_outcome(OMIS("jfr", "start", "j_1"), 1, "", "named omis already");
	puppet_tell(first, "Orders place 3");
	puppet_tell(first, "Orders queue brief 20");
	puppet_tell(first, "Orders queue long 250");
	puppet_tell(second, "Orders place 2");

	check_outcome(OMIS("jfr", "dump", "-o", scratch(""), "--directory", scratch("")), 0, "from j_2", "");
	check_outcome(OMIS("jfr", "dump", "j_1", "-o", scratch("incident/")), 0, scratch("incident/a-"), "");
	/* This Ctrl-C is pending from the start, and so is met by the first download. */
	struct outcome halted = process_run(join_words(
		WORDS("env", "--block-signal=INT", "bash", "-c", "kill -INT $$; exec env \"$@\"", "-"),
		omis_command(WORDS("jfr", "dump", "-o", scratch("halted"), "--directory", scratch("halted")))));

	assert_string_equal(check_outcome(halted, 1, "", "the dump of j_2: interrupted"), "");
	check_outcome(OMIS("jfr", "dump", "j_1", "-o", scratch("no/such")), 2, "", "give --output a directory");
	const char *file = only_file("a-shop-j_1-*.jfr");

	assert_string_equal(values_in(first, file, "shop.Order", "number"), "|1|2|3|");
	assert_string_equal(values_in(first, only_file("b-shop-j_2-*.jfr"), "shop.Order", "number"), "|1|2|");
	assert_matches(values_in(first, file, "jdk.JavaMonitorEnter", "eventThread"), "*\"long\"*");
	assert_lacks(values_in(first, file, "jdk.JavaMonitorEnter", "eventThread"), "\"brief\"");
	assert_contains(process_must(WORDS(jdk_tool("jfr"), "summary", file)), "jdk.CPUInformation");
	assert_lacks(process_must(WORDS("ls", scratch(""))), "omis-");

	puppet_tell(second, "Orders place 1");
	file = cell(ask_ok(tool, ":jfr_dump([j_2], \"own\", \"%s\")", scratch("")), 0, "file");
	assert_string_equal(values_in(first, file, "shop.Order", "number"), "|1|2|3|");
	assert_row(ask(tool, ":jfr_stop([j_1], null, \"/nowhere\")"), 0, FAILED, "name another directory");
	check_outcome(OMIS("jfr", "stop", "-o", scratch("")), 0, "from j_1", "");
	assert_matches(rows_text(ask(tool, ":jfr_get_info([])")), "jfr_get_info j_2 ok {name=own,*}\n");
	assert_int_equal(omis_reply_count(ask(tool, ":jfr_get_info([])")), 1);
}

TEST(a_users_settings_are_taken_and_wrong_ones_are_named)
{
	cluster_start();
	struct puppet *puppet = start_shop("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet);
	check_outcome(
		OMIS("jfr", "start", "--name", "mine, really", "--settings", write_file("my.jfc", JFC, strlen(JFC))), 0,
		"mine, really", "");
	puppet_tell(puppet, "Orders place 3");
	const char *file = cell(ask_ok(tool, ":jfr_stop([j_1], \"mine, really\", \"%s\")", scratch("")), 0, "file");

	assert_string_equal(values_in(puppet, file, "shop.Order", "number"), "|");
	assert_matches(values_in(puppet, file, "jdk.CPUInformation", "cores"), "|[1-9]*");
	assert_row(ask_ok(tool, ":jfr_start([j_1], \"name=5m, maxage=2d, maxsize=3MB\")"), 0, OK, "name=5m");
	assert_row(ask_ok(tool, ":jfr_get_info([j_1])"), 0, OK, "max_age=48h, max_size=3MiB");
	check_outcome(OMIS("jfr", "start", "--settings", write_file("bad.jfc", "<a", 2)), 1, "",
	              "cannot read this .jfc file");
	check_outcome(OMIS("jfr", "start", "--settings", "fast"), 1, "", "it has default and profile");
	check_outcome(OMIS("jfr", "start", "--settings", "absent.jfc"), 2, "", "cannot read absent.jfc");
	check_outcome(OMIS("jfr", "start", "--set", "threshold=1ms"), 2, "", "EVENT#KEY=VALUE");
	assert_row(ask(tool, ":jfr_start([j_1], \"/etc/passwd\")"), 0, FAILED, "contents of a .jfc file");
	assert_row(ask(tool, ":jfr_start([j_1], \"maxage=soon\")"), 0, FAILED, "a duration");
	assert_row(ask(tool, ":jfr_start([j_1], \"disk=true\")"), 0, FAILED, "no setting \"disk\"");
	assert_row(ask(tool, "jfr_event([j_1], \"CPULoad\", \"period=often\"): print([])"), 1, FAILED, "period");
	assert_int_equal(omis_reply_count(ask(tool, ":jfr_get_info([])")), 1);
	watch_await(watch_start(tool, "jfr_event([j_1], \"CPULoad\"): print([$machine])"), "it has $startTime");
	watch_await(watch_start(tool, "jfr_event([j_1], \"jdk.CPULode\"): print([])"), "no type of event jdk.CPULode");
}

TEST(below_modify_no_secret_leaves_in_a_file_or_an_event)
{
	ndu_start(NULL);
	nlm_start("a", WORDS("--ceiling", "control"));
	struct puppet *puppet =
		start_shop("a", WORDS("API_TOKEN=hunter2\xC3\xA9", "-Ddb.password=hunter2", "-Dcolour=green"));
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet);
	ask_ok(tool, ":jfr_start([j_1])");
	check_outcome(OMIS("jfr", "dump", "-o", scratch("")), 0, ".jfr", "");
	const char *file = only_file("a-shop-*.jfr");

	assert_int_equal(process_run(WORDS("grep", "-q", "hunter2", file)).status, 1);
	assert_contains(values_in(puppet, file, "jdk.InitialSystemProperty", "value"), "|green|");
	assert_contains(values_in(puppet, file, "jdk.InitialSystemProperty", "value"), "|*******|");
	assert_contains(values_in(puppet, file, "jdk.JVMInformation", "jvmArguments"), "-Ddb.password=***");
	struct watch *watch = watch_start(tool, "jfr_event([j_1], \"InitialSystemProperty\"): print([$key, $value])\n"
	                                        "jfr_event([j_1], \"JVMInformation\"): print([$fields])");

	watch_await(watch, "[db.password, ***]");
	watch_await(watch, "[colour, green]");
	assert_lacks(watch_await(watch, "jvmArguments"), "hunter2");
}

TEST(the_load_and_long_waits_for_a_monitor_stream_from_two_nodes)
{
	cluster_start();
	nlm_start("b", NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppets[2];

	/* One by one, since two nodes would race for the first token. */
	assert_string_equal(attach(tool, puppets[0] = start_shop("a", NULL)), "j_1");
	assert_string_equal(attach(tool, puppets[1] = start_shop("b", NULL)), "j_2");
	struct watch *load =
		watch_start(tool, "jfr_event([], \"jdk.CPULoad\", \"period=100ms\") where $machineTotal <= 100%: "
	                          "print([$jvm, $event_type]) @load[$jvm] = max($machineTotal)");
	struct watch *all = watch_start(tool, "jfr_event([], \"JavaMonitorEnter\", 1ms): print([$eventThread])");
	struct watch *waits = watch_start(
		tool, "jfr_event([], \"jdk.JavaMonitorEnter\", [\"threshold\", 150ms]) where $eventThread == \"long\" "
		      "or ($eventThread == \"brief\" and $duration < 150ms): "
		      "print([$jvm, $eventThread, $monitorClass, $duration >= 200ms, $thread, $stack]); "
		      "jvm_get_counts([$jvm])");

	for (int jvm = 1; jvm <= 2; jvm++) {
		const char *wanted = format(
			"*j_%d, long, java.lang.Object, true, t_*_j_%d, ?{class=Orders, method=enter,*", jvm, jvm);

		puppet_tell(puppets[jvm - 1], "Orders queue brief 20");
		/* The JVM loses the stack of a wait that spans the end of a chunk. */
		for (size_t count = 1; fnmatch(wanted, buffer_string(&waits->events), 0) != 0; count++) {
			REQUIRE(count < 12);
			puppet_tell(puppets[jvm - 1], "Orders queue long 200");
			EVENTUALLY(omis_dispatch(tool, 10) == OMIS_OK &&
			           count_in(buffer_string(&waits->events), format("jvm_get_counts j_%d", jvm)) ==
			                   count);
		}
		watch_await(load, format("[j_%d, jdk.CPULoad]", jvm));
	}
	watch_await(all, "[brief]");
	assert_lacks(buffer_string(&waits->events), "brief");
	assert_int_equal(omis_reply_count(ask_ok(tool, ":agg_get(@load)")), 2);
	assert_int_equal(omis_reply_count(ask_ok(tool, ":jfr_get_info([])")), 6);
	tool_close(tool);
	tool = tool_connect(NULL, NULL);
	EVENTUALLY(!omis_reply_count(ask(tool, ":jfr_get_info([])")));
}

TEST(an_applications_events_come_once_each_and_its_recording_is_left_alone)
{
	cluster_start();
	struct puppet *puppet = start_shop("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet);
	struct watch *watch =
		watch_start(tool, "jfr_event([j_1], \"shop.Order\"): print([$number]) @orders[$customer] = count()");
	int64_t last = 0;

	for (int round = 0; round < 4; round++) {
		puppet_tell(puppet, "Orders place 5000");
		puppet_tell(puppet, "Orders rotate");
		last = puppet_number(puppet, "Orders place 5000");
		if (round % 2)
			watch_await(watch, format("[%" PRId64 "]", last));
	}
	puppet_tell(puppet, "Orders record");
	const char *before = puppet_tell(puppet, "Orders own");

	puppet_tell(puppet, "Orders place 2");
	struct watch *late = watch_start(tool, "jfr_event([j_1], \"shop.Order\"): print([$number])");

	struct watch *slow =
		watch_start(tool, "jfr_event([j_1], \"shop.Order\", \"threshold=1h, stackTrace=false\"): print([])");

	last = puppet_number(puppet, "Orders place 2");
	watch_await(late, format("[%" PRId64 "]", last));
	watch_await(watch, format("[%" PRId64 "]", last));
	assert_int_equal(late->event_count, 2);
	assert_int_equal(slow->event_count, 0);
	assert_int_equal(watch->event_count, last);
	assert_lacks(buffer_string(&watch->events), "dropped");
	assert_int_equal(count_in(rows_text(ask_ok(tool, ":agg_get(@orders)")), format("value=%" PRId64, last / 2)), 2);
	assert_row(ask(tool, ":jfr_stop([j_1], \"omis r_1\")"), 0, FAILED, "serves a jfr_event request");

	ask_ok(tool, ":csr_delete([])");
	EVENTUALLY(omis_reply_count(ask(tool, ":jfr_get_info([])")) == 1);
	assert_string_equal(puppet_tell(puppet, "Orders own"), before);
	const char *file = cell(ask_ok(tool, ":jfr_dump([j_1], \"own\", \"%s\")", scratch("")), 0, "file");

	assert_string_equal(values_in(puppet, file, "shop.Order", "number"), "|40001|40002|40003|40004|");
	assert_lacks(values_in(puppet, file, "shop.Order", "stackTrace"), "|null|");
	/* The JVM then exits while it streams. */
	watch_start(tool, "jfr_event([j_1], \"CPULoad\", 10ms): print([])");
	puppet_stop(puppet);
}

TEST(a_recording_in_memory_is_not_robbed)
{
	cluster_start();
	struct puppet *puppet = start_shop("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet);
	puppet_tell(puppet, "Orders record memory");
	puppet_tell(puppet, "Orders place 2");
	assert_row(ask(tool, ":jfr_start([j_1])"), 0, UNSUPPORTED, "own is kept in memory");
	assert_contains(rows_text(ask(tool, "jfr_event([j_1], \"CPULoad\"): print([])")), "own is kept in memory");
	const char *file = cell(ask_ok(tool, ":jfr_dump([j_1], null, \"%s\")", scratch("")), 0, "file");

	assert_string_equal(values_in(puppet, file, "shop.Order", "number"), "|1|2|");
}

TEST(a_nearly_full_heap_still_gives_up_its_recording)
{
	cluster_start();
	struct puppet *puppet = start_shop("a", WORDS("-XX:+ExitOnOutOfMemoryError", "-XX:+UseSerialGC"));
	struct omis *tool = tool_connect(NULL, NULL);
	const struct omis_reply *reply;

	attach(tool, puppet);
	struct puppet *judge = start_shop("b", NULL);

	ask_ok(tool, ":jfr_start([j_1])");
	puppet_tell(puppet, "Orders place 2");
	puppet_tell(puppet, "Orders rotate");
	puppet_tell(puppet, "Orders place 1");
	puppet_tell(puppet, "fill");
	/* Before JDK 14, a live chunk has nothing to copy. */
	EVENTUALLY((reply = ask_ok(tool, ":jfr_dump([j_1], null, \"%s\")", scratch("")),
	            strstr(values_in(judge, cell(reply, 0, "file"), "shop.Order", "number"),
	                   jdk_version() < 14 ? "|1|2|" : "|1|2|3|")));
	assert_row(reply, 0, OK, "the heap is nearly full");
	assert_row(ask(tool, ":jfr_stop([j_1])"), 0, UNSUPPORTED, "the heap is nearly full");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(recordings_are_started_listed_downloaded_and_stopped_on_two_nodes),
		WORLD_TEST(a_users_settings_are_taken_and_wrong_ones_are_named),
		WORLD_TEST(below_modify_no_secret_leaves_in_a_file_or_an_event),
		WORLD_TEST(the_load_and_long_waits_for_a_monitor_stream_from_two_nodes),
		WORLD_TEST(an_applications_events_come_once_each_and_its_recording_is_left_alone),
		WORLD_TEST(a_recording_in_memory_is_not_robbed),
		WORLD_TEST(a_nearly_full_heap_still_gives_up_its_recording),
	};

	return RUN_TESTS(tests);
}
