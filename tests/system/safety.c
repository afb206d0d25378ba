/* The application comes first: whatever dies, stalls or fills up, it runs on. */
#include <unistd.h>

#include "protocol/base/text.h"
#include "tests/harness/tool.h"

#define WORKERS "threads(\"worker-*\")"

struct scene {
	struct process *ndu, *nlm, *tool;
	struct puppet *puppets[2];
};

static size_t count_suspended(struct omis *tool)
{
	return count_in(rows_text(ask_ok(tool, ":thread_get_info([], [\"suspended\"])")), "suspended=true");
}

/* In each of two JVMs, a tool holds the workers by JVMTI, and a new thread at its start event. */
static struct scene hold_threads(void)
{
	struct scene scene = {ndu_start(NULL), nlm_start("a", NULL)};
	struct omis *witness = tool_connect(NULL, NULL);

	for (int i = 0; i < 2; i++)
		attach(witness, scene.puppets[i] = puppet_start("a", "app", i ? WORDS(agent_option("a")) : NULL));
	scene.tool =
		process_start(omis_command(WORDS("--json", ":thread_suspend(" WORKERS ")",
	                                         "thread_has_started(threads(\"late\")): thread_suspend([$thread])")));
	EVENTUALLY(strstr(process_output(scene.tool), "csr_define"));
	for (int i = 0; i < 2; i++)
		puppet_tell(scene.puppets[i], "start late");
	EVENTUALLY(count_suspended(witness) == 6);
	int64_t ticks = puppet_number(scene.puppets[0], "ticks");

	/* Time enough for a tick has passed once the other JVM's main thread has done some work. */
	puppet_tell(scene.puppets[1], "churn 300");
	assert_int_equal(puppet_number(scene.puppets[0], "ticks"), ticks);
	assert_string_equal(puppet_tell(scene.puppets[0], "ran late"), "false");
	tool_close(witness);
	return scene;
}

static void check_released(const struct scene *scene)
{
	for (int i = 0; i < 2; i++) {
		puppet_tell(scene->puppets[i], "moving");
		EVENTUALLY(strcmp(puppet_tell(scene->puppets[i], "ran late"), "true") == 0);
	}
}

static void check_nothing_is_suspended(void)
{
	node_await("a");
	assert_int_equal(count_suspended(tool_connect(NULL, NULL)), 0);
}

TEST(killing_the_tool_releases_its_threads)
{
	struct scene scene = hold_threads();

	process_signal(scene.tool, SIGKILL);
	check_released(&scene);
	check_nothing_is_suspended();
}

TEST(killing_the_ndu_releases_every_thread)
{
	struct scene scene = hold_threads();

	daemon_kill(scene.ndu);
	check_released(&scene);
	EVENTUALLY(strstr(process_output(scene.tool), "the connection to the daemon was lost"));
	ndu_start(NULL);
	check_nothing_is_suspended();
}

TEST(killing_the_nlm_releases_every_thread)
{
	struct scene scene = hold_threads();

	daemon_kill(scene.nlm);
	check_released(&scene);
	EVENTUALLY(strstr(process_output(scene.tool), "\"object\":\"n_1\",\"status\":\"dropped\""));
	nlm_start("a", NULL);
	check_nothing_is_suspended();
}

TEST(a_silent_ndu_releases_every_thread)
{
	struct scene scene = hold_threads();

	process_freeze(scene.ndu);
	check_released(&scene);
}

TEST(a_silent_nlm_releases_every_thread)
{
	struct scene scene = hold_threads();

	process_freeze(scene.nlm);
	check_released(&scene);
	process_signal(scene.nlm, SIGCONT);
	struct omis *tool = tool_connect(NULL, NULL);

	EVENTUALLY(count_in(rows_text(ask(tool, ":jvm_get_memory([], 0)")), " ok ") == 2);
}

TEST(a_thread_runs_when_its_last_holder_lets_go)
{
	cluster_start();
	struct omis *first = tool_connect(NULL, NULL);
	struct omis *second = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "app", NULL);

	attach(first, puppet);
	ask_ok(first, ":thread_suspend(" WORKERS "); thread_suspend(" WORKERS ")");
	ask_ok(second, ":thread_suspend(threads(\"worker-1\"))");
	const struct omis_reply *reply = ask_ok(first, ":thread_resume(" WORKERS ")");

	assert_row(reply, 0, OK, "suspended=true");
	assert_row(reply, 1, OK, "suspended=false");
	assert_int_equal(count_suspended(first), 1);
	tool_close(second);
	puppet_tell(puppet, "moving");
	assert_int_equal(count_suspended(first), 0);

	/* With every thread of the application stopped, the agent still answers. */
	ask_ok(first, ":thread_suspend([j_1]); thread_get_backtrace([j_1], 0, true) jvm_get_memory([j_1]); "
	              "thread_resume([j_1])");
	puppet_tell(puppet, "moving");
}

TEST(a_stopped_jvm_is_one_row_and_never_runs_what_timed_out)
{
	struct puppet *puppets[3];

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	for (int i = 0; i < 3; i++)
		attach(tool, puppets[i] = puppet_start("a", "app", NULL));
	ask_ok(tool, ":thread_suspend(" WORKERS "); thread_resume(" WORKERS ")");
	process_freeze(puppets[1]->process);
	omis_set_timeout(tool, 8 * SECOND);
	const struct omis_reply *reply =
		ask(tool, ":thread_suspend(threads(\"worker-1\")); thread_resume(threads(\"worker-1\", [j_1, j_3]))");

	assert_int_equal(omis_reply_count(reply), 5);
	assert_row(reply, 0, OK, "_j_1");
	assert_row(reply, 1, TIMEOUT, "j_2 timeout {} the JVM's process is stopped");
	assert_row(reply, 2, OK, "_j_3");
	assert_row(reply, 3, OK, "thread_resume");
	assert_row(reply, 4, OK, "thread_resume");
	process_signal(puppets[1]->process, SIGCONT);
	assert_int_equal(count_suspended(tool), 0);
	puppet_tell(puppets[1], "moving");
}

TEST(jdwp_starts_beside_the_agent_and_keeps_its_right_to_suspend)
{
	const char *jdwp = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0";

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	for (int i = 0; i < 2; i++) {
		struct puppet *puppet =
			puppet_start("a", "app", i ? WORDS(jdwp, agent_option("a")) : WORDS(agent_option("a"), jdwp));
		const char *jvm = attach(tool, puppet);

		/* JDWP earns warnings from -Xcheck:jni. */
		puppet->may_print = true;
		assert_row(ask(tool, ":thread_suspend(threads(\"worker-1\", [%s]))", jvm), 0, UNSUPPORTED, "JDWP");
		ask_ok(tool, ":thread_get_backtrace([%s])", jvm);
		puppet_tell(puppet, "moving");
	}
}

TEST(near_a_full_heap_the_agent_runs_no_java)
{
	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet =
		puppet_start("a", "app", WORDS("-XX:+UseSerialGC", "-Xmn8m", "-XX:+ExitOnOutOfMemoryError"));
	const char *classes = ":jvm_get_counters([j_1], \"java.cls.*oadedClasses\")";

	attach(tool, puppet);
	puppet_tell(puppet, "deadlock mm");
	puppet_tell(puppet, "deadlock ll");
	puppet_tell(puppet, "fill");
	const char *before = rows_text(ask_ok(tool, "%s", classes));
	const struct omis_reply *memory = ask_ok(tool, ":jvm_get_memory([j_1])");
	const struct omis_reply *deadlocks = ask(tool, ":jvm_find_deadlocks([j_1])");

	assert_true(cell_number(memory, 0, "heap_max") - cell_number(memory, 0, "heap_used") < (int64_t)(4 * MIB));
	assert_row(memory, 0, OK, "nonheap_used=null");
	assert_row(memory, 0, OK, "heap is nearly full");
	assert_row(ask_ok(tool, ":thread_get_info([j_1])"), 0, OK, "heap is nearly full");
	ask_ok(tool, ":thread_get_backtrace([j_1], 0, true) class_get_info(classes(\"Puppet\"))");
	assert_int_equal(omis_reply_count(deadlocks), 4);
	assert_row(deadlocks, 1, OK, "via=monitor");
	assert_row(deadlocks, 2, OK, "via=lock");
	assert_string_equal(rows_text(ask_ok(tool, "%s", classes)), before);
	puppet_tell(puppet, "moving");
}

static const char *thread_names(const struct puppet *puppet)
{
	return process_run(WORDS("sh", "-c", format("cat /proc/%d/task/*/comm", puppet->pid))).out;
}

TEST(a_probe_that_a_detach_cannot_remove_goes_once_the_heap_has_room)
{
	struct omis *tool;
	const char *log = scratch("redefined.log");

	if (jdk_version() < 9)
		skip();
	struct puppet *puppet = start_attached(
		&tool, WORDS("-XX:+UseSerialGC", "-Xmn8m", format("-Xlog:redefine+class+load:file=%s", log)));

	watch_start(tool, "method_has_been_entered(methods(\"Puppet.twin\")): print([])");
	puppet_tell(puppet, "Trouble keep 24");
	puppet_tell(puppet, "fill");
	ask_ok(tool, ":jvm_detach([j_1])");
	EVENTUALLY(!strstr(thread_names(puppet), "omis-io"));
	assert_int_equal(count_in(read_file(log), "name=Puppet,"), 1);
	puppet_tell(puppet, "Trouble release");
	puppet_tell(puppet, "gc");
	EVENTUALLY(count_in(read_file(log), "name=Puppet,") == 2);
	EVENTUALLY(!strstr(thread_names(puppet), "omis-"));
}

/* The JVM asks it whether a class may use the hook, and would ask again from the probe. */
TEST(a_probe_in_a_security_manager_does_not_recurse)
{
	static const char source[] = "public class Guard extends SecurityManager {\n"
				     "public void checkPermission(java.security.Permission any) {}\n"
				     "public void checkPackageAccess(String name) {}\n"
				     "public static int run() {\n"
				     "Guard guard = new Guard();\n"
				     "System.setSecurityManager(guard);\n"
				     "guard.checkPackageAccess(\"shop\");\n"
				     "return 8; }}\n";
	const char *request = "method_has_been_entered(methods(\"Guard.checkPackageAccess\")): print([$arg1])";
	struct omis *tool;

	if (jdk_version() >= 24)
		skip();
	struct puppet *puppet =
		start_attached(&tool, jdk_version() >= 17 ? WORDS("-Djava.security.manager=allow") : NULL);

	/* The JVM warns that security managers will go. */
	puppet->may_print = true;
	process_must(WORDS(jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1",
	                   write_file("Guard.java", source, strlen(source))));
	struct watch *watch = watch_start(tool, request);

	puppet_tell(puppet, format("Probed define %s", scratch("Guard.class")));
	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
	watch_await(watch, "once its class is loaded");
	watch = watch_start(tool, request);
	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
	watch_await(watch, "[shop]");
}

TEST(a_class_that_loads_under_a_security_manager_is_probed_only_with_its_leave)
{
	static const char source[] =
		"public class Guard extends SecurityManager {\n"
		"static class Rules { static void check(String name) {} }\n"
		"public static class Stranger { public static int run() { return 8; } }\n"
		"static volatile boolean hasRules, isStrict;\n"
		"public void checkPermission(java.security.Permission any) {}\n"
		"public void checkPackageAccess(String name) {\n"
		"if (isStrict && name.equals(\"java.omis\")) throw new SecurityException(name);\n"
		"if (hasRules) Rules.check(name); }\n"
		"public static Object obey(String[] words) {\n"
		"isStrict = words[0].equals(\"strict\");\n"
		"if (System.getSecurityManager() == null) System.setSecurityManager(new Guard());\n"
		"else hasRules = true;\n"
		"try { System.getSecurityManager().checkPackageAccess(words[0]); }\n"
		"catch (StackOverflowError e) { hasRules = false; return 0; }\n"
		"return 8; }}\n";
	struct omis *tool;

	if (jdk_version() >= 24)
		skip();
	process_must(WORDS(jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1",
	                   write_file("Guard.java", source, strlen(source))));
	struct puppet *puppet =
		start_attached(&tool, WORDS(format("-Djava.class.path=%s:%s", built("tests/workloads"), scratch("")),
	                                    jdk_version() >= 17 ? "-Djava.security.manager=allow" : NULL));

	puppet->may_print = true;
	assert_int_equal(puppet_number(puppet, "Guard first"), 8);
	/* From now on the agent trusts the loader, which the two protection domains share. */
	watch_start(tool, "method_has_been_entered(methods(\"Puppet.await\")): print([])");
	struct watch *watch = watch_start(tool, "method_has_been_entered(methods(\"*Rules.check\")): print([$arg1])");

	assert_int_equal(puppet_number(puppet, "Guard second"), 8);
	watch_await(watch, "half a second late");
	EVENTUALLY(puppet_number(puppet, "Guard shop") == 8 && omis_dispatch(tool, 10) == OMIS_OK &&
	           strstr(buffer_string(&watch->events), "[shop]"));

	watch = watch_start(tool, "method_has_been_entered(methods(\"*Stranger.run\")): print([])");
	puppet_tell(puppet, "Guard strict");
	puppet_tell(puppet, format("Probed define %s", scratch("Guard$Stranger.class")));
	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
	watch_await(watch, "the security manager does not let it");
	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
}

/* -Xcheck:jni counts the worker's references as the callback's, and would complain on the application's output. */
TEST(classes_that_a_worker_loads_are_events_like_any_other)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "Trouble crowd 50");
	struct watch *watch =
		watch_start(tool, "class_loaded_class(classes(\"*.ThreadInfo\"), [], []): print([$name])");

	ask_ok(tool, ":thread_get_info([j_1])");
	watch_await(watch, "java.lang.management.ThreadInfo");
}

TEST(a_jvm_with_a_full_heap_is_not_attached)
{
	const char *collectors[] = {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"};

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(collectors); i++) {
		struct puppet *puppet = puppet_start("a", "app", WORDS(collectors[i], "-XX:-UseGCOverheadLimit"));

		puppet_tell(puppet, "exhaust");
		assert_row(ask(tool, ":jvm_get_memory(jvms(\"pid=%d\"))", puppet->pid), 0, FAILED, "heap is full");
		assert_int_equal(access(format("/tmp/.java_pid%d", puppet->pid), F_OK), -1);
		puppet_tell(puppet, "");
		puppet_tell(puppet, "gc");
		attach(tool, puppet);
		puppet_stop(puppet);
	}
}

TEST(under_a_tight_metaspace_limit_the_agent_loads_no_class)
{
	const char *const *tight[] = {WORDS("-XX:MaxMetaspaceSize=16m"),
	                              WORDS("JAVA_TOOL_OPTIONS=-XX:MaxMetaspaceSize=1G -XX:-UsePerfData")};

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(tight); i++)
		assert_row(ask(tool, ":jvm_get_memory([%s])", attach(tool, puppet_start("a", "app", tight[i]))), 0, OK,
		           "note=metaspace");
	assert_row(ask(tool, ":jvm_get_memory([%s])",
	               attach(tool, puppet_start("a", "app", WORDS("-XX:MaxMetaspaceSize=128m")))),
	           0, OK, "note=null");
}

/* The collection waits for the suspended thread, and so does whatever allocates after it. */
TEST(a_thread_that_holds_up_the_collector_is_still_released)
{
	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "app", WORDS("-XX:+UseSerialGC", "-Xmn4m"));
	const char *flood = ":jvm_run_gc([j_1])";

	attach(tool, puppet);
	puppet_tell(puppet, "deep 200 1");
	puppet_tell(puppet, "compress");
	EVENTUALLY(strstr(
		rows_text(ask_ok(tool,
	                         ":thread_resume(threads(\"compressor\")); thread_suspend(threads(\"compressor\")); "
	                         "thread_get_backtrace(threads(\"compressor\"), 1)")),
		"method=deflateBytes"));
	for (int i = 0; i < 300; i++)
		flood = format("%s thread_get_info([j_1], 4)", flood);
	omis_set_timeout(tool, 3 * SECOND);
	ask(tool, "%s", flood);
	tool_close(tool);
	puppet_tell(puppet, "gc");
	check_nothing_is_suspended();
}

TEST(an_idle_agent_has_loaded_no_class)
{
	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "app", NULL);
	const char *classes = ":jvm_get_counters(jvms(\"app\"), \"java.cls.*oadedClasses\")";

	/* The JVM's own attach listener may load some. */
	puppet_tell(puppet, "moving");
	process_must(WORDS(jdk_tool("jcmd"), format("%d", puppet->pid), "VM.uptime"));
	const char *before = rows_text(ask_ok(tool, "%s", classes));

	attach(tool, puppet);
	ask_ok(tool, ":jvm_get_memory([], 1) thread_get_backtrace([]) thread_get_info([], 3) jvm_find_deadlocks([])");
	assert_string_equal(rows_text(ask_ok(tool, "%s", classes)), before);
}

TEST(stacks_and_classes_are_read_while_loaders_and_threads_come_and_go)
{
	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "app", NULL);
	const char *unloaded = ":jvm_get_counters([j_1], \"java.cls.unloadedClasses\")";
	bool seen = false;

	attach(tool, puppet);
	puppet_tell(puppet, "reload");
	REQUIRE(write(puppet->process->input, "churn 3000\n", strlen("churn 3000\n")) > 0);
	EVENTUALLY((seen |= strstr(rows_text(ask_ok(tool, ":thread_get_backtrace([]) thread_get_info([])")),
	                           "Puppet$Twin") != NULL,
	            ask(tool, ":class_get_info(classes(\"Puppet$Twin\")) method_get_info(classes(\"Puppet$Twin\"))"),
	            seen && cell_number(ask_ok(tool, "%s", unloaded), 0, "value") > 300));
	puppet_await(puppet);
}

TEST(a_tool_that_stops_reading_loses_counted_events_and_stalls_nothing)
{
	const int64_t fired = 6000;

	cluster_start();
	struct omis *slow = tool_connect(NULL, NULL);
	struct omis *other = tool_connect(NULL, NULL);
	struct puppet *puppet = puppet_start("a", "app", NULL);

	attach(other, puppet);
	omis_bind_string(slow, "padding", format("%04000d", 0));
	struct watch *watch = watch_start(slow, "thread_has_started(threads(\"churn-*\")): print([padding])");

	puppet_tell(puppet, format("churn %d", (int)fired));
	ask_ok(other, ":jvm_get_memory([])");
	for (int64_t deadline = clock_steady() + PATIENCE;
	     (int64_t)watch->event_count + watch->dropped < fired && clock_steady() < deadline;)
		omis_dispatch(slow, clock_poll_timeout(deadline));
	assert_int_equal((int64_t)watch->event_count + watch->dropped, fired);
	assert_true(watch->dropped > 0);
	const struct omis_reply *info = ask_ok(slow, ":csr_get_info([])");

	assert_int_equal(cell_number(info, 0, "fired"), fired);
	assert_int_equal(cell_number(info, 0, "dropped"), watch->dropped);
}

TEST(the_agent_needs_only_libc_and_exports_only_its_entry_points)
{
	const char *agent = built("lib/libjvmlm.so");
	const char *needs = process_must(WORDS("objdump", "-p", agent));

	assert_string_equal(process_must(WORDS("nm", "-D", "--defined-only", "--just-symbols", agent)),
	                    "Agent_OnAttach\nAgent_OnLoad\n");
	assert_contains(needs, "NEEDED");
	for (const char *line = needs; (line = strstr(line, "NEEDED")); line++) {
		const char *name = line + strlen("NEEDED");

		name += strspn(name, " ");
		if (!text_starts_with(name, "ld-linux"))
			assert_contains(" libc libpthread libdl libasan libubsan ",
			                format(" %.*s ", (int)strcspn(name, "."), name));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(killing_the_tool_releases_its_threads),
		WORLD_TEST(killing_the_ndu_releases_every_thread),
		WORLD_TEST(killing_the_nlm_releases_every_thread),
		WORLD_TEST(a_silent_ndu_releases_every_thread),
		WORLD_TEST(a_silent_nlm_releases_every_thread),
		WORLD_TEST(a_thread_runs_when_its_last_holder_lets_go),
		WORLD_TEST(a_stopped_jvm_is_one_row_and_never_runs_what_timed_out),
		WORLD_TEST(jdwp_starts_beside_the_agent_and_keeps_its_right_to_suspend),
		WORLD_TEST(near_a_full_heap_the_agent_runs_no_java),
		WORLD_TEST(a_probe_that_a_detach_cannot_remove_goes_once_the_heap_has_room),
		WORLD_TEST(a_probe_in_a_security_manager_does_not_recurse),
		WORLD_TEST(a_class_that_loads_under_a_security_manager_is_probed_only_with_its_leave),
		WORLD_TEST(classes_that_a_worker_loads_are_events_like_any_other),
		WORLD_TEST(a_jvm_with_a_full_heap_is_not_attached),
		WORLD_TEST(under_a_tight_metaspace_limit_the_agent_loads_no_class),
		WORLD_TEST(a_thread_that_holds_up_the_collector_is_still_released),
		WORLD_TEST(an_idle_agent_has_loaded_no_class),
		WORLD_TEST(stacks_and_classes_are_read_while_loaders_and_threads_come_and_go),
		WORLD_TEST(a_tool_that_stops_reading_loses_counted_events_and_stalls_nothing),
		WORLD_TEST(the_agent_needs_only_libc_and_exports_only_its_entry_points),
	};

	return RUN_TESTS(tests);
}
