/* Steering JVMs: MBeans, loggers, flags, commands, heap dumps, and their start and end. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/harness/terminal.h"
#include "tests/harness/tool.h"

TEST(mbeans_are_read_set_and_called)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "Zoo till");
	const struct omis_reply *till = ask_ok(tool, ":mbean_get([j_1], \"shop:*\")");
	const struct omis_reply *all = ask_ok(tool, ":mbean_get([j_1], \"java.lang:*\")");

	row_with(till, "mbean=shop:type=Till, attribute=Limit, value=5, note=null");
	row_with(till, "attribute=Broken, value=null, note=it threw Zoo$Fault: out of order, caused by "
	               "java.lang.ArithmeticException: rust");
	row_with(all, "attribute=HeapMemoryUsage, value={committed=");
	row_with(all, "omis.name=cart");
	assert_row(ask(tool, ":mbean_set([j_1], \"shop:type=Till\", \"Limit\", 9)"), 0, OK, "value=9");
	assert_row(ask(tool, ":mbean_set([j_1], \"shop:type=Till\", \"Limit\", \"9\")"), 0, FAILED,
	           "does not fit the type int");
	assert_row(ask(tool, ":mbean_set([j_1], \"shop:type=Till\", \"Owner\", \"me\")"), 0, FAILED, "read-only");
	assert_row(ask(tool, ":mbean_invoke([j_1], \"shop:type=Till\", \"greet\", [\"ann\", 2])"), 0, OK,
	           "value=ann x2");
	assert_row(ask(tool, ":mbean_invoke([j_1], \"shop:type=Till\", \"great\")"), 0, FAILED, "greet");
	assert_row(ask(tool, ":mbean_get([j_1], \"shop:type=Safe\")"), 0, UNKNOWN_OBJECT, "no such MBean");
	assert_row(ask(tool, ":mbean_get([j_1], \"shop\")"), 0, FAILED, "no ObjectName");

	/* A bean that hangs costs one thread, and nothing else waits for it. */
	check_outcome(OMIS("--timeout", "300ms", ":mbean_invoke([j_1], \"shop:type=Till\", \"hang\")"), 1, "timeout",
	              "");
	check_outcome(OMIS("threads", "--name", "omis-errand-*"), 0, "Till.hang", "");
	ask_ok(tool, ":mbean_get([j_1], \"shop:*\", [\"Limit\"]) jvm_run_gc([j_1]); jvm_detach([j_1])");
}

TEST(an_attribute_that_contains_itself_is_cut_short)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "Gauges maze");
	assert_row(ask(tool, ":mbean_get([j_1], \"maze:*\")"), 0, OK, "=5 more}");
}

TEST(a_log_manager_that_comes_late_wins_whatever_was_asked_before)
{
	struct omis *tool;

	cluster_start();
	tool = tool_connect(NULL, NULL);
	for (int early = 0; early < 2; early++) {
		struct puppet *puppet = puppet_start("a", "cart", early ? WORDS(agent_option("a")) : NULL);
		const char *jvm = attach(tool, puppet);
		const struct omis_reply *beans = ask(tool, ":mbean_get([%s], \"java.*:*\")", jvm);

		if (jdk_version() == 8)
			assert_row(beans, 0, UNSUPPORTED, "LogManager");
		else
			row_with(beans, "attribute=ThreadCount");
		for (const char *const *name = WORDS("properties", "flags", "capabilities", "counts", "memory", "pools",
		                                     "managers", "footprint", "monitors", "histogram");
		     *name; name++)
			ask_ok(tool, ":jvm_get_%s([%s])", *name, jvm);
		ask_ok(tool,
		       "pool_has_been_collected([%s]): print([])\n:jvm_run_gc([%s]) jvm_run_command([%s], "
		       "\"VM.uptime\")",
		       jvm, jvm, jvm);
		ask_ok(tool, ":jvm_set_flag([%s], \"MinHeapFreeRatio\", 30) jvm_dump_heap([%s], \"%s\")", jvm, jvm,
		       scratch(""));
		assert_int_equal(omis_reply_count(ask(tool, ":logger_get([%s]) jvm_find_deadlocks([%s])", jvm, jvm)),
		                 0);
		assert_row(ask(tool, ":logger_set([%s], \"ROOT\", \"DEBUG\")", jvm), 0, UNKNOWN_OBJECT,
		           "no such logger");
		assert_string_equal(puppet_tell(puppet, "Logs install"), "Logs$Manager");
		ask_ok(tool, ":mbean_get([%s], \"java.util.logging:*\")", jvm);
	}
}

TEST(logger_levels_are_set_and_return_in_three_frameworks)
{
	struct omis *tool;
	struct puppet *puppet =
		start_attached(&tool, WORDS(class_path_with(WORDS("slf4j-api", "logback-core", "logback-classic",
	                                                          "log4j-api", "log4j-core"))));

	/* Log4j remarks on its missing configuration. */
	puppet->may_print = true;
	assert_string_equal(puppet_tell(puppet, "Logs debug"), "false false false");
	const struct omis_reply *loggers = ask_ok(tool, ":logger_get([j_1], \"com.shop.Cart\")");

	assert_row(loggers, 0, OK, "level=INFO, inherited=true, framework=jul");
	assert_row(loggers, 1, OK, "level=DEBUG, inherited=true, framework=logback");
	assert_row(loggers, 2, OK, "level=ERROR, inherited=true, framework=log4j");
	assert_int_equal(omis_reply_count(ask_ok(tool, ":logger_set([j_1], \"com.shop\", \"trace\")")), 3);
	puppet_tell(puppet, "gc");
	assert_string_equal(puppet_tell(puppet, "Logs debug"), "true true true");

	/* The level from before the first of two comes back, with the tool gone. */
	check_outcome(OMIS(":logger_set([j_1], \"com.shop\", \"OFF\", 1h)"), 0, "FINEST", "");
	assert_string_equal(puppet_tell(puppet, "Logs debug"), "false false false");
	check_outcome(OMIS(":logger_set([j_1], \"com.shop\", \"WARN\", 100ms)"), 0, "WARNING", "");
	EVENTUALLY(strcmp(puppet_tell(puppet, "Logs debug"), "true true true") == 0);
	ask_ok(tool, ":logger_set([j_1], \"com.shop\", \"INHERIT\")");
	assert_string_equal(puppet_tell(puppet, "Logs debug"), "false false false");
	ask_ok(tool, ":logger_set([j_1], \"ROOT\", \"ALL\", 1h)");
	assert_string_equal(puppet_tell(puppet, "Logs debug"), "true true true");
	assert_row(ask(tool, ":logger_set([j_1], \"com.shop\", \"LOUD\")"), 0, FAILED, "no level");
	assert_row(ask(tool, ":logger_set([j_1], \"com.sho\", \"INFO\")"), 0, UNKNOWN_OBJECT, "logger_get");
	ask_ok(tool, ":jvm_detach([j_1])");
	EVENTUALLY(strcmp(puppet_tell(puppet, "Logs debug"), "false false false") == 0);
}

TEST(commands_and_flags_work_with_and_without_the_attach_listener)
{
	struct omis *tool;

	start_attached(&tool, NULL);
	struct puppet *early = puppet_start("a", "early", WORDS(agent_option("a"), "-XX:+DisableAttachMechanism"));

	puppet_tell(early, "Zoo stock");
	EVENTUALLY(OMIS(":jvm_get_counts(jvms(\"early\"))").status == 0);
	assert_int_equal(count_in(check_outcome(OMIS("cmd", "VM.version"), 0, "j_2 (early, pid ", ""), "\nJDK "), 2);
	check_outcome(OMIS("cmd", "cart", "help", "VM.uptime"), 0, "Print VM uptime", "");
	check_outcome(OMIS(":jvm_run_command([j_1], \"help\")"), 0, "\nVM.uptime\n", "");
	check_outcome(OMIS(":jvm_run_command([], \"VM.set_flag MaxHeapFreeRatio 90\")"), 1, "VM.set_flag refuses []",
	              "");
	check_outcome(OMIS(":jvm_run_command([], \"help GC.heap_dump\")"), 0, "HPROF", "");
	check_outcome(OMIS(":jvm_set_monitoring([], \"contension\", true)"), 2, "", "contention, cpu_time");
	check_outcome(OMIS("cmd", "cart", "VM.flags", "-all", "--json"), 0, "UseSerialGC", "");
	check_outcome(OMIS("cmd", "cart"), 2, "", "takes a jcmd command");
	assert_int_equal(count_in(OMIS("cmd", "VM.nonsense").err, "Unknown diagnostic command"), 2);
	ask_ok(tool, ":jvm_set_flag([j_1, j_2], \"HeapDumpOnOutOfMemoryError\", true) jvm_set_flag([j_1, j_2], "
	             "\"MaxHeapFreeRatio\", 99)");
	assert_int_equal(
		count_in(rows_text(ask_ok(tool, ":jvm_get_flags([], \"HeapDumpOnOut*\")")), "value=true, changed=true"),
		2);
	assert_int_equal(count_in(rows_text(ask(tool, ":jvm_set_flag([j_1, j_2], \"MaxHeapSize\", 1GiB)")), "failed"),
	                 2);
	row_with(ask_ok(tool, ":jvm_get_histogram([j_2])"), "class=Zoo$Order, instances=3");
}

static size_t count_files(const char *directory)
{
	return count_in(process_must(WORDS("ls", "-A", directory)), "\n");
}

TEST(a_heap_dump_is_downloaded_whole_and_only_such_files_are_given)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, WORDS("-Domis.name=../cart one"));
	const char *remote = scratch("remote");
	const char *local = scratch("local");

	process_must(WORDS("mkdir", remote, local));
	puppet_tell(puppet, "Trouble keep 20");
	check_outcome(OMIS("heap", "--dump", "j_1", "--directory", remote, "-o", local, "--keep"), 0,
	              "/local/a-.._cart_one-j_1-", "stays on the node");
	process_must(WORDS("sh", "-c",
	                   "cmp remote/* local/* && head -c 12 local/* | grep -q 'JAVA PROFILE' && test $(cat local/* "
	                   "| wc -c) -gt 20000000 && rm remote/* local/*"));
	terminal_open(format("OMIS_CONNECT=%s script -qc '%s heap --dump j_1 --directory %s -o %s' %s", ndu_address(),
	                     built("bin/omis"), remote, local, scratch("typescript")),
	              80, 24);
	terminal_await("ended with 0");
	assert_contains(read_file(scratch("typescript")), "downloading j_1 [####");
	assert_int_equal(count_files(remote), 0);
	assert_int_equal(count_files(local), 1);

	const char *file = cell(ask_ok(tool, ":jvm_dump_heap([j_1], \"%s\")", remote), 0, "file");

	assert_string_equal(
		omis_value_text(omis_row_get(row_at(ask_ok(tool, ":file_get([], \"%s\", 5, 7)", file), 0), "bytes")),
		"PROFILE");
	assert_row(ask(tool, ":file_get([], \"%s\")", write_file("other", "x", 1)), 0, UNKNOWN_OBJECT,
	           "no service has written");
	REQUIRE(rename(scratch("other"), file) == 0);
	assert_row(ask(tool, ":file_get([], \"%s\")", file), 0, UNKNOWN_OBJECT, "replaced");
	assert_row(ask(tool, ":file_delete([], \"%s\")", file), 0, UNKNOWN_OBJECT, "replaced");
}

TEST(a_dump_with_no_room_leaves_no_file)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	const char *remote = scratch("remote");

	process_must(WORDS("mkdir", remote));
	puppet_tell(puppet, "Trouble keep 20");
	assert_row(ask(tool, ":jvm_dump_heap([j_1], \"/proc\")"), 0, FAILED, "has 0 MiB free");
	assert_row(ask(tool, ":jvm_dump_heap([j_1], \"%s\")", scratch("missing")), 0, FAILED, "No such file");
	/* To the writer, a limit on the size of files is a disk that fills. */
	check_outcome(process_run(join_words(
			      WORDS("prlimit", "--fsize=4000000", "env"),
			      omis_command(WORDS("heap", "--dump", "j_1", "-o", remote, "--directory", scratch(""))))),
	              1, "", "It stays on its node");
	REQUIRE(prlimit(puppet->pid, RLIMIT_FSIZE, &(struct rlimit){4 * MIB, 4 * MIB}, NULL) == 0);
	assert_row(ask(tool, ":jvm_dump_heap([j_1], \"%s\")", remote), 0, FAILED, "its file was removed");
	assert_int_equal(count_files(remote), 0);
}

static const char *create_request(const char *const *rest, bool hold)
{
	const char *words = format("\"%s\"", jdk_tool("java"));

	for (; *rest; rest++)
		words = format("%s, \"%s\"", words, *rest);
	return format(":jvm_create(nodes(\"b\"), [%s], %s)", words, hold ? "true" : "false");
}

TEST(a_created_jvm_waits_until_it_is_told_and_gives_its_exit_code)
{
	cluster_start();
	nlm_start_for_children("b");
	struct omis *tool = tool_connect(NULL, NULL);
	struct watch *ends = watch_start(tool, "jvm_has_terminated([]): print([$jvm, $exit_code])");
	const struct omis_reply *made =
		ask_ok(tool, "%s", create_request(WORDS("-cp", built("tests/workloads"), "Puppet"), true));
	struct watch *loads = watch_start(tool, "class_loaded_class([c_java/lang/Thread_j_1, c_Puppet_j_1],[],[]): "
	                                        "print([\"Class\",$class,\"loaded.OK.\"])");

	assert_row(made, 0, OK, " j_1 ");
	assert_row(ask(tool, ":class_get_info([c_Puppet_j_1])"), 0, UNKNOWN_OBJECT, "");
	assert_row(ask(tool, ":jvm_continue([j_1])"), 0, OK, "held=true");
	assert_contains(watch_await(loads, "c_Puppet_j_1, loaded.OK."), "c_java/lang/Thread_j_1, loaded.OK.");
	watch_await(ends, "[j_1, 0]");
	assert_string_equal(
		omis_value_text(omis_row_get(
			row_at(ask_ok(tool, ":file_get(nodes(\"b\"), \"%s\")", cell(made, 0, "log")), 0), "bytes")),
		"= ready\n");
	EVENTUALLY(access(format("/proc/%s", cell(made, 0, "pid")), F_OK) != 0);

	watch_await(ends,
	            format("[%s, 1]",
	                   omis_row_object(row_at(ask_ok(tool, "%s", create_request(WORDS("Missing"), false)), 0))));
	assert_row(ask(tool, "%s", create_request(WORDS("-XX:+Nonsense"), false)), 0, FAILED, "Unrecognized VM option");
	assert_row(ask(tool, ":jvm_create(nodes(\"b\"), [\"/missing/java\"])"), 0, FAILED, "cannot run /missing/java");
	assert_row(ask(tool, ":jvm_create(nodes(\"b\"), [\"sh\"])"), 0, FAILED, "must begin with java");
	if (geteuid() == 0)
		assert_row(ask(tool, ":jvm_create(nodes(\"a\"), [\"java\"])"), 0, DENIED, "--run-as");
}

TEST(an_end_tells_its_exit_code_and_crash_file)
{
	struct omis *tool;
	struct puppet *leaver = start_attached(&tool, NULL);
	struct puppet *crasher = puppet_start("a", "crasher", WORDS("-XX:ErrorFile=crash-%p.log"));
	struct puppet *victim = puppet_start("a", "victim", NULL);
	struct watch *ends = watch_start(tool, "jvm_has_terminated([]): print([$name, $exit_code, $crash_file])");
	struct watch *exhausted = watch_start(tool, "jvm_has_exhausted([j_1]): print([$resource, $message])");
	const char *file = scratch(format("crash-%d.log", crasher->pid));

	leaver->may_end = leaver->may_print = crasher->may_end = crasher->may_print = victim->may_end = true;
	puppet_tell(leaver, "Trouble overreach");
	watch_await(exhausted, "[heap, Java heap space]");
	REQUIRE(dprintf(leaver->process->input, "exit 7\n") > 0);
	watch_await(ends, "[cart, 7, null]");
	assert_row(ask(tool, ":jvm_kill(jvms(\"victim\"), \"GENTLY\")"), 0, FAILED, "no signal");
	assert_int_equal(OMIS(":jvm_kill([])").status, 2);
	assert_int_equal(OMIS(":jvm_kill([n_1])").status, 2);
	ask_ok(tool, ":jvm_kill(jvms(\"victim\"), \"KILL\")");
	watch_await(ends, "[victim, 137, null]");
	REQUIRE(prlimit(crasher->pid, RLIMIT_CORE, &(struct rlimit){0}, NULL) == 0);
	ask_ok(tool, ":jvm_kill(jvms(\"crasher\"), \"SIGSEGV\")");
	watch_await(ends, file);
	assert_contains(omis_value_text(omis_row_get(row_at(ask_ok(tool, ":file_get([], \"%s\")", file), 0), "bytes")),
	                "SIGSEGV");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(mbeans_are_read_set_and_called),
		WORLD_TEST(an_attribute_that_contains_itself_is_cut_short),
		WORLD_TEST(a_log_manager_that_comes_late_wins_whatever_was_asked_before),
		WORLD_TEST(logger_levels_are_set_and_return_in_three_frameworks),
		WORLD_TEST(commands_and_flags_work_with_and_without_the_attach_listener),
		WORLD_TEST(a_heap_dump_is_downloaded_whole_and_only_such_files_are_given),
		WORLD_TEST(a_dump_with_no_room_leaves_no_file),
		WORLD_TEST(a_created_jvm_waits_until_it_is_told_and_gives_its_exit_code),
		WORLD_TEST(an_end_tells_its_exit_code_and_crash_file),
	};

	return RUN_TESTS(tests);
}
