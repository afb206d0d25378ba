/* The command line, the shell and the demo, as a user sees them. */
#include <jansson.h>
#include <unistd.h>

#include "tests/harness/terminal.h"
#include "tests/harness/tool.h"

#define SCRIPT(name, text) write_file(name, text, sizeof(text) - 1)
#define PRIVATE(...) process_run(WORDS(built("bin/omis"), __VA_ARGS__))

TEST(exit_statuses_tell_what_happened)
{
	check_outcome(OMIS("ps"), 3, "", "cannot connect");
	cluster_start();
	struct puppet *puppet = puppet_start("a", "cart", NULL);

	check_outcome(OMIS("ps"), 0, "cart", "");
	check_outcome(OMIS("deadlocks"), 1, "", "no JVM is attached (1 running)");
	check_outcome(OMIS(":jvm_run_gc([j_1])"), 0, "OBJECT", "");
	check_outcome(OMIS(":jvm_run_gc([j_1,j_2])"), 1, "j_2: unknown_object", "");
	check_outcome(
		OMIS(":jvm_run_gc([j_1])", ":jvm_rungc([j_1])"), 2, "",
		"line 2, column 2: unknown service jvm_rungc\n  :jvm_rungc([j_1])\n   ^~~~~~~~~\nhint: did you mean "
		"jvm_run_gc?");
	check_outcome(OMIS("gc_has_ended([j_9]): print([])"), 1, "j_9: unknown_object", "");
	check_outcome(OMIS("atach"), 2, "", "unknown command");
	check_outcome(OMIS("attach"), 2, "", "--all");
	check_outcome(OMIS("ps", "--run"), 2, "", "--run does not go with ps; see `omis help ps`");
	check_outcome(OMIS("--timeout", "5", ":version()"), 2, "", "not a duration");
	check_outcome(OMIS("--for", "100ms", "gc_has_ended(jvms(\"typo\")): print([])"), 1, "", "never matched");
	check_outcome(OMIS("deadlocks"), 0, "No deadlock found in 1 JVM.", "");
	puppet_tell(puppet, "deadlock mm");
	check_outcome(OMIS("deadlocks", "j_1", "j_9"), 4, "\"mm-0\"", "j_9: unknown_object");
	check_outcome(OMIS("help", "thread_get_info"), 0, "lock_owner", "");
	check_outcome(OMIS("help", "nothing"), 2, "", "no help");
}

TEST(scripts_run_alike_however_they_were_saved)
{
	const char *expected = "a 250ms\nb 2\n";

	ndu_start(NULL);
	const char *scripts[] = {
		SCRIPT("clean", "# two lines\n:print([\"a\", $1]);\n  print([$2, n])\n"),
		SCRIPT("windows", "\xEF\xBB\xBF# two lines\r\n:print([\"a\", $1]);\r\n  print([$2, n])\r\n"),
		SCRIPT("unended", "# two lines\n:print([\"a\", $1]);\n  print([$2, n])"),
	};

	for (size_t i = 0; i < COUNT_OF(scripts); i++)
		check_outcome(OMIS("--bind", "n=2", "-f", scripts[i], "250ms", "b"), 0, expected, "");
	check_outcome(process_run(WORDS("sh", "-c", "OMIS_CONNECT=$0 \"$1\" --bind n=2 -f - 250ms b <\"$2\"",
	                                ndu_address(), built("bin/omis"), scripts[1])),
	              0, expected, "");
	check_outcome(OMIS(":print([1]);", "  :print([2])", "node_has_left(): print([])", "--for", "1ms"), 0, "1\n2\n",
	              "is active");
	check_outcome(OMIS("--json", "--bind", format("data=@%s", SCRIPT("bytes", "\0\xff!?")), ":print([data])"), 0,
	              "\"values\":[\"AP8hPw==\"]", "");
	check_outcome(OMIS("-f", SCRIPT("curly", ":print([\u201ca\u201d])")), 2, "",
	              "curly, line 1, column 9: \u201c is a curly quote");
	check_outcome(OMIS("-f", SCRIPT("wide", "\xFF\xFE:\0p\0")), 2, "", "UTF-16");
	check_outcome(OMIS("-f", scratch("missing")), 2, "", "No such file");
	check_outcome(OMIS("-f", "/dev/zero"), 2, "", "longer than the limit");
}

TEST(json_rows_have_the_envelope_and_plain_units)
{
	cluster_start();
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct process *tool = process_start(omis_command(
		WORDS("--json", "--count", "1", "gc_has_ended(jvms(\"cart\")): print([1.5s, 2KiB, null, $jvm])")));
	const char *event;
	const char *time;
	const char *request;

	EVENTUALLY(strchr(process_output(tool), '\n'));
	assert_string_equal(process_output(tool),
	                    "{\"service\":\"csr_define\",\"object\":\"r_1\",\"status\":\"ok\",\"matched\":1}\n");
	puppet_tell(puppet, "gc");
	puppet_tell(puppet, "gc");
	assert_int_equal(process_wait(tool), 0);
	const char *line = strchr(process_output(tool), '\n') + 1;
	json_t *row = json_loads(line, 0, NULL);

	assert_int_equal(json_unpack(row, "{s:s, s:s, s:s}", "event", &event, "time", &time, "request", &request), 0);
	assert_string_equal(event, "gc_has_ended");
	assert_string_equal(request, "r_1");
	assert_int_equal(process_run(WORDS("date", "-d", time)).status, 0);
	assert_contains(line, "\"values\":[1500000000,2048,null,\"j_1\"]");
	json_decref(row);
}

TEST(ctrl_c_shows_the_events_that_have_fired)
{
	cluster_start();
	struct omis *witness = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct process *tool =
		process_start(omis_command(WORDS("thread_has_started(jvms(\"cart\")): printf(\"saw %s\", [$name])")));

	EVENTUALLY(strstr(process_errors(tool), "is active"));
	process_freeze(tool);
	puppet_tell(puppet, "churn 500");
	ask_ok(witness, ":jvm_get_memory([], 1)");
	process_signal(tool, SIGINT);
	process_signal(tool, SIGCONT);
	assert_int_equal(process_wait(tool), 0);
	assert_int_equal(count_in(process_output(tool), "saw churn-"), 500);
}

TEST(a_jvms_text_arrives_whole_and_steers_no_terminal)
{
	static const char name[] = "\033[2J\"'\\\n\0 \u00e9\U0001F600\xe2\x80\x8f<b>";
	const char *request = ":thread_get_info(threads(\"?\\\\[2J*\", [j_1]))";

	cluster_start();
	struct puppet *puppet = puppet_start("a", "evil\033]0;x\007", NULL);

	puppet_tell(puppet, "odd");
	const struct outcome outcomes[] = {OMIS("ps"),
	                                   OMIS("attach", "evil*"),
	                                   OMIS("threads"),
	                                   OMIS("threads", "--format", "jstack"),
	                                   OMIS("gc"),
	                                   OMIS(request),
	                                   OMIS("--json", request),
	                                   OMIS(":jvm_get_info([]) thread_get_backtrace([])"),
	                                   OMIS("attach", "\033[31m")};

	for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
		const char *all = format("%s%s", outcomes[i].out, outcomes[i].err);

		assert_null(strpbrk(all, "\033\007"));
		assert_lacks(all, "\xe2\x80\x8f");
		assert_true(strstr(all, "\\x1b") || strstr(all, "\\u001B"));
	}
	json_t *row = json_loads(outcomes[6].out, JSON_ALLOW_NUL, NULL);

	assert_int_equal(json_string_length(json_object_get(row, "name")), sizeof(name) - 1);
	assert_memory_equal(json_string_value(json_object_get(row, "name")), name, sizeof(name) - 1);
	json_decref(row);
}

TEST(jobs_ask_before_attaching_several_and_explain_themselves)
{
	const char *jobs[] = {"ps", "attach", "detach", "gc", "threads", "deadlocks"};
	struct puppet *puppets[3];

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		check_outcome(OMIS(jobs[i], "--explain", "4711", "j_2", "ca\"rt*"), 0,
		              "[jvms(\"pid=4711\"), j_2, jvms(\"ca\\\"rt*\")]", "");
	cluster_start();
	for (int i = 0; i < 3; i++)
		token_of(tool_connect(NULL, NULL), puppets[i] = puppet_start("a", i < 2 ? "cart" : "gateway",
		                                                             WORDS("-XX:+UseSerialGC", "-Xmn40m")));
	check_outcome(OMIS("threads", "cart*"), 2, "", "would attach 2 JVMs; add --yes");
	assert_lacks(check_outcome(OMIS("ps"), 0, "gateway", ""), "yes");
	check_outcome(OMIS("attach", "--yes", "cart*"), 0, "j_2", "");
	check_outcome(OMIS("threads", "--name", "Finalizer"), 0, "2 threads WAITING in j_1, j_2: \"Finalizer\"",
	              "1 unattached JVM was left out");
	check_outcome(OMIS("gc", "--run"), 0, "j_2", "1 unattached JVM was left out");
	check_outcome(OMIS("gc", "--run", "n_1", "j_3"), 0, "gateway", "");
	for (int i = 0; i < 3; i++)
		assert_int_equal(puppet_number(puppets[i], "collections"), i < 2 ? 2 : 1);
	check_outcome(OMIS("gc", "gateway"), 0, " 1  ", "");
	check_outcome(OMIS("detach"), 0, "j_3", "");
	assert_lacks(check_outcome(OMIS("ps"), 0, "gateway", ""), "yes");
}

static pid_t private_pid(int index)
{
	char *at = (char *)read_file(scratch("private/private.pids"));
	long pid = strtol(at, &at, 10);

	return (pid_t)(index ? strtol(at, NULL, 10) : pid);
}

static bool has_ended(pid_t pid)
{
	return !*read_file(format("/proc/%d/cmdline", pid));
}

TEST(private_daemons_start_once_come_back_and_go_down)
{
	const char *pid = format("%d", puppet_start("a", "cart", NULL)->pid);
	struct process *racers[4];

	for (size_t i = 0; i < COUNT_OF(racers); i++)
		racers[i] = process_start(WORDS(built("bin/omis"), "attach", pid));
	for (size_t i = 0; i < COUNT_OF(racers); i++)
		assert_int_equal(process_wait(racers[i]), 0);
	const char *token = format("%.4s", strchr(process_output(racers[0]), '\n') + 1);

	assert_int_equal(count_in(read_file(scratch("private/daemons.log")), "listening on"), 2);
	for (int i = 0; i < 2; i++) {
		pid_t daemon = private_pid(i);

		REQUIRE(daemon > 0 && kill(daemon, SIGKILL) == 0);
		EVENTUALLY(has_ended(daemon));
		check_outcome(PRIVATE(":jvm_get_memory([])"), 0, token, "");
	}
	pid_t daemons[] = {private_pid(0), private_pid(1)};

	check_outcome(PRIVATE("down"), 0, "", "");
	EVENTUALLY(has_ended(daemons[0]) && has_ended(daemons[1]));
	check_outcome(PRIVATE("down"), 0, "", "no private daemons");
	check_outcome(PRIVATE("deadlocks"), 0, "in 1 JVM", "");
}

static void open_shell(const char *command)
{
	terminal_open(command, 150, 200);
	terminal_await("omis>");
}

TEST(the_shell_completes_continues_and_shows_events_while_typing)
{
	cluster_start();
	struct puppet *puppet = puppet_start("a", "cart", NULL);

	open_shell(format("exec 2>&1; OMIS_CONNECT=%s %s", ndu_address(), built("bin/omis")));
	terminal_type(":jvm_run_g", "Tab", ":jvm_run_gc(");
	terminal_type("[j_", "Tab", "[j_1");
	terminal_type("])", "Enter", "ELAPSED");
	terminal_type("thread_has_started([]):", "Enter", "...>");
	terminal_type("print([\"n\u00e9w\", $nam", "Tab", "$name");
	terminal_type("])", "Enter", "r_1 is active");
	terminal_type(":print([6 * ", "Space", "omis> :print([6 *");
	puppet_tell(puppet, "start arrival");
	EVENTUALLY(strstr(TMUX("capture-pane", "-p"), "n\u00e9w arrival\nomis> :print([6 *"));
	terminal_type("7])", "Enter", "\n42\n");
	terminal_type("half", "Space", "omis> half");
	terminal_type("", "C-c", "\nomis> \n");
	puppet_tell(puppet, "start second");
	terminal_await("n\u00e9w second");
	terminal_type("", "C-c", "conditional requests have ended");
	terminal_type(":print([\"one\"])\\;", "Enter", "one\"]);\n ...>");
	terminal_type("print([\"two\"])", "Enter", "\none\ntwo\n");
	TMUX("set-buffer", ":print([\"pasted\"])\n\tprint([40 + 3])\n");
	TMUX("paste-buffer");
	terminal_await("\npasted\n43\n");
	terminal_type("omis ps 'ca*'", "Enter", "yes       cart\nomis>");
	terminal_type("deadlocks --dep", "Tab", "deadlocks --depth");
	terminal_type(" 1 ca", "Tab", "--depth 1 cart");
	terminal_type("", "Enter", "No deadlock found");
	terminal_await("NAT\nomis>");
	terminal_type("hea", "Tab", "omis> heap");
	terminal_type("| grep cart", "Enter", "the system's shell\nomis>");
	terminal_type("thraeds", "Enter", "nor a request; type help\nomis>");
	terminal_type(":print([10 - 3", "C-Left", "10 - 3");
	terminal_type("2", "C-Right", "10 - 23");
	terminal_type("])", "Enter", "\n-13\n");
	terminal_type(":nonsense()", "Enter", "hint: did you mean");
	terminal_type("help gc_has_ended", "Enter", "pause");
	terminal_type("", "Up", "omis> help gc_has_ended\n\n");
	terminal_type("", "C-c", "omis>");
	terminal_type("quit", "Enter", "ended with 0");
	assert_contains(read_file(scratch("private/history")), "jvm_run_gc");
}

TEST(a_command_in_the_shell_has_its_flags_and_hands_none_to_java)
{
	cluster_start();
	const char *java = SCRIPT("java", "#!/bin/sh\necho \"java has $# words\"\n");

	process_must(WORDS("chmod", "+x", java));
	open_shell(format("exec 2>&1; %s --connect %s --role control --timeout 9s", built("bin/omis"), ndu_address()));
	terminal_type(format("run --home %s -- %s Main", nlm_home("a"), java), "Enter", "java has 4 words\nomis>");
	terminal_type("jfr summary /dev/null", "Enter", "Flight Recorder file\nomis>");
	terminal_type("omis --role modify --json ':tool_get_info()'", "Enter", "\"role\":\"control\"");
}

TEST(the_demo_tours_leaves_the_user_in_the_shell_and_cleans_up)
{
	const char *demo = checkout("tools/demo/demo.sh");

	if (is_sanitized()) {
		print_message("skipped: the demo's JVMs cannot load a sanitized agent\n");
		skip();
	}
	process_must(WORDS("mkdir", scratch("tmp")));
	open_shell(format("TMPDIR=%s %s %s", scratch("tmp"), demo, built(".")));
	assert_contains(TMUX("capture-pane", "-p", "-S", "-"), "Deadlock in j_3");
	terminal_type(":jvm_get_info([], [\"name\", \"node_name\"])", "Enter", "j_3     gateway  beta");
	terminal_type("unfinished", "Space", "unfinished");
	terminal_type("", "C-c", "\nomis> \n");
	terminal_type(":print([6 * 7]) node_get_info([], 0)", "Enter", "n_2     ok");
	terminal_type("", "C-d", "ended with 0");
	assert_string_equal(process_must(WORDS("ls", "-A", scratch("tmp"))), "");
	assert_string_equal(
		process_run(WORDS("sh", "-c", "grep -ls \"$0/omis-dem[o]\" /proc/[0-9]*/cmdline", scratch("tmp"))).out,
		"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(exit_statuses_tell_what_happened),
		WORLD_TEST(scripts_run_alike_however_they_were_saved),
		WORLD_TEST(json_rows_have_the_envelope_and_plain_units),
		WORLD_TEST(ctrl_c_shows_the_events_that_have_fired),
		WORLD_TEST(a_jvms_text_arrives_whole_and_steers_no_terminal),
		WORLD_TEST(jobs_ask_before_attaching_several_and_explain_themselves),
		WORLD_TEST(private_daemons_start_once_come_back_and_go_down),
		WORLD_TEST(the_shell_completes_continues_and_shows_events_while_typing),
		WORLD_TEST(a_command_in_the_shell_has_its_flags_and_hands_none_to_java),
		WORLD_TEST(the_demo_tours_leaves_the_user_in_the_shell_and_cleans_up),
	};

	return RUN_TESTS(tests);
}
