/* What the services say, held to what the JVM and the JDK's tools say. */
#include <stdio.h>

#include "tests/harness/jstack.h"
#include "tests/harness/tool.h"

struct scene {
	struct omis *tool;
	struct puppet *puppet;
};

/* One attached JVM, j_1. */
static struct scene set_scene(const char *const *options)
{
	cluster_start();
	struct scene scene = {tool_connect(NULL, NULL), puppet_start("a", "app", options)};

	attach(scene.tool, scene.puppet);
	return scene;
}

static int64_t distance(int64_t a, int64_t b)
{
	return a > b ? a - b : b - a;
}

TEST(memory_agrees_with_the_jvms_own_bean)
{
	const char *collectors[] = {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"};

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(collectors); i++) {
		struct puppet *puppet = puppet_start("a", "app", WORDS(collectors[i], "-Xms96m", "-Xmx128m"));
		const char *jvm = attach(tool, puppet);

		puppet_tell(puppet, "objects 1000000");
		puppet_tell(puppet, "memory");
		const struct omis_reply *collected =
			ask_ok(tool, ":jvm_get_memory([%s]); jvm_run_gc([%s]); jvm_get_memory([%s])", jvm, jvm, jvm);
		char *own = (char *)puppet_tell(puppet, "memory");

		assert_true(cell_number(collected, 1, "after") > 16000000);
		assert_true(distance(cell_number(collected, 2, "heap_used"), strtoll(own, &own, 10)) <
		            (int64_t)(3 * MIB));
		assert_int_equal(cell_number(collected, 2, "heap_committed"), strtoll(own, &own, 10));
		assert_int_equal(cell_number(collected, 2, "heap_max"), strtoll(own, &own, 10));
		assert_int_equal(cell_number(collected, 2, "heap_init"), strtoll(own, &own, 10));
		assert_true(distance(cell_number(collected, 2, "nonheap_used"), strtoll(own, &own, 10)) < (int64_t)MIB);
	}
}

TEST(a_forced_collection_ignores_disable_explicit_gc_and_counters_agree_with_jstat)
{
	struct scene scene = set_scene(WORDS("-XX:+UseSerialGC", "-XX:+DisableExplicitGC", "-Xms64m", "-Xmn16m"));
	const char *name = "sun.gc.collector.1.invocations";

	struct watch *watch = watch_start(scene.tool, "gc_has_ended([]) where $pause > 0: print([$full])");

	puppet_tell(scene.puppet, "objects 1500000");
	watch_await(watch, "values=[false]");
	ask_ok(scene.tool, ":jvm_run_gc([j_1]); jvm_run_gc([t_1_j_1, j_1, n_1, c_Puppet_j_1])");
	assert_int_equal(cell_number(ask_ok(scene.tool, ":jvm_get_counters([j_1], \"%s\")", name), 0, "value"), 2);
	watch_await(watch, "values=[true]");
	assert_contains(process_must(WORDS(jdk_tool("jstat"), "-J-Djstat.showUnsupported=true", "-snap",
	                                   format("%d", scene.puppet->pid))),
	                format("%s=2\n", name));
}

TEST(stacks_states_and_kernel_ids_agree_with_jstack)
{
	const char *names[] = {"ml-0", "ml-1", "deep-0", "Finalizer"};
	struct scene scene = set_scene(NULL);

	puppet_tell(scene.puppet, "deadlock ml");
	puppet_tell(scene.puppet, "deep 1 40");
	const char *theirs = jstack_of(scene.puppet->pid);
	const char *ours = OMIS("threads", "--format", "jstack").out;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		REQUIRE(jstack_thread(ours, names[i]) && jstack_thread(theirs, names[i]));
		assert_string_equal(jstack_thread(ours, names[i]), jstack_thread(theirs, names[i]));
	}
	const char *waiting = strstr(ours, "- waiting to lock <");

	REQUIRE(waiting);
	assert_contains(ours, format("- locked %.20s", waiting + strlen("- waiting to lock ")));
	assert_contains(ours, "\"ml-1\":\n  waiting to lock monitor java.lang.Object@");
	assert_contains(ours, "Found 1 deadlock.");
	assert_contains(theirs, "Found 1 deadlock.");
	assert_contains(ours, "Locked ownable synchronizers:\n\t- <0x");
}

TEST(a_deep_stack_says_that_it_is_cut_and_many_threads_come_whole)
{
	struct scene scene = set_scene(NULL);

	puppet_tell(scene.puppet, "deep 600 50");
	const struct omis_reply *all = ask_ok(scene.tool, ":thread_get_backtrace(threads(\"deep-*\"))");
	const struct omis_reply *cut = ask_ok(scene.tool, ":thread_get_backtrace(threads(\"deep-7\"), 3)");

	assert_int_equal(omis_reply_count(all), 600);
	assert_int_equal(count_in(rows_text(all), "method=descend"), 600 * 51);
	assert_lacks(rows_text(all), "truncated=true");
	assert_string_equal(cell(all, 599, "name"), "deep-599");
	assert_int_equal(omis_value_length(omis_row_get(row_at(cut, 0), "frames")), 3);
	assert_row(cut, 0, OK, "truncated=true");
}

TEST(deadlocks_of_monitors_locks_and_both_are_found)
{
	struct scene scene = set_scene(NULL);
	const char *rings[] = {"mm", "ll", "mlm"};
	size_t threads = 0;

	assert_int_equal(omis_reply_count(ask(scene.tool, ":jvm_find_deadlocks([])")), 0);
	for (size_t i = 0; i < COUNT_OF(rings); i++) {
		size_t size = strlen(rings[i]);

		puppet_tell(scene.puppet, format("deadlock %s", rings[i]));
		const struct omis_reply *reply;

		EVENTUALLY(omis_reply_count(reply = ask(scene.tool, ":jvm_find_deadlocks([])")) == threads + size);
		for (size_t k = 0; k < size; k++) {
			assert_string_equal(cell(reply, threads + k, "name"), format("%s-%zu", rings[i], k));
			assert_string_equal(cell(reply, threads + k, "cycle"), omis_row_object(row_at(reply, threads)));
			assert_string_equal(cell(reply, threads + k, "waits_for"),
			                    omis_row_object(row_at(reply, threads + (k + 1) % size)));
			assert_string_equal(cell(reply, threads + k, "via"),
			                    rings[i][(k + 1) % size] == 'm' ? "monitor" : "lock");
			assert_contains(cell(reply, threads + k, "frames"), "file=Puppet.java");
		}
		threads += size;
	}
	assert_contains(jstack_of(scene.puppet->pid), "Found 3 deadlocks");
}

TEST(contention_is_no_deadlock)
{
	struct scene scene = set_scene(NULL);

	puppet_tell(scene.puppet, "contend");
	EVENTUALLY(
		strstr(rows_text(ask_ok(scene.tool, ":thread_get_info(threads(\"contender-*\"))")), "lock_owner=t_"));
	for (int i = 0; i < 1000; i++)
		assert_string_equal(rows_text(ask(scene.tool, ":jvm_find_deadlocks([])")), "");
}

TEST(classes_and_methods_agree_with_javap)
{
	struct scene scene = set_scene(NULL);
	/* A newer javap shows line tables only with the code, and in that JDK 8's writes raw NULs. */
	const char *with_lines = jdk_version() > 8 ? "-c" : "-l";
	const char *listing = process_must(
		WORDS(jdk_tool("javap"), "-p", "-s", "-l", with_lines, "-cp", built("tests/workloads"), "Puppet"));

	omis_bind(scene.tool, "class_id", "c_Puppet_j_1");
	const struct omis_reply *methods = ask_ok(scene.tool, ":method_get_info([class_id], 1)");

	assert_int_equal(omis_reply_count(methods), count_in(listing, "LineNumberTable"));
	for (size_t i = 0; i < omis_reply_count(methods); i++) {
		assert_contains(listing, format("descriptor: %s\n", cell(methods, i, "signature")));
		assert_contains(listing, format("line %d:", (int)omis_value_int(omis_value_item(
								    omis_row_get(row_at(methods, i), "lines"), 0))));
	}
	assert_row(ask(scene.tool, ":class_get_info(classes(\"java.util.ArrayList\"))"), 0, OK,
	           "loader=l_0_j_1, super=c_java/util/AbstractList_j_1, interfaces=[c_java/util/List_j_1, "
	           "c_java/util/RandomAccess_j_1");
	assert_row(ask(scene.tool, ":method_get_info(methods(\"Pup*.ma?n\"))"), 0, OK,
	           "name=main, signature=([Ljava/lang/String;)V, class=c_Puppet_j_1, modifiers=public static");
	assert_row(ask(scene.tool, ":class_get_info([class_id])"), 0, OK,
	           format("source=file:%s/, file=Puppet.java", built("tests/workloads")));
	assert_row(ask(scene.tool, ":class_get_info([c_not/Loaded_j_1])"), 0, UNKNOWN_OBJECT, "c_not/Loaded_j_1");

	/* The hash is the same in a replica, and differs between classes. */
	attach(scene.tool, puppet_start("a", "replica", NULL));
	const struct omis_reply *hashes =
		ask_ok(scene.tool, ":class_get_info([classes(\"Puppet\"), classes(\"java.lang.String\")])");

	assert_string_equal(cell(hashes, 0, "hash"), cell(hashes, 2, "hash"));
	assert_string_not_equal(cell(hashes, 0, "hash"), cell(hashes, 1, "hash"));
}

TEST(every_printed_token_can_be_pasted_back)
{
	const char *listings[][2] = {{"thread_get_info", "[j_1]"},
	                             {"class_get_info", "[j_1]"},
	                             {"method_get_info", "[classes(\"Puppet*\"), classes(\"java.lang.String\")]"}};
	struct scene scene = set_scene(NULL);

	puppet_tell(scene.puppet, "twins");
	for (size_t i = 0; i < COUNT_OF(listings); i++) {
		const struct omis_reply *all =
			ask_ok(scene.tool, ":%s(%s, [\"name\"])", listings[i][0], listings[i][1]);
		struct buffer tokens = {0};

		for (size_t k = 0; k < omis_reply_count(all); k++)
			buffer_printf(&tokens, "%s%s", k ? "," : "", omis_row_object(row_at(all, k)));
		const char *list = format("%s", buffer_string(&tokens));

		buffer_free(&tokens);
		assert_string_equal(rows_text(ask(scene.tool, ":%s([%s], [\"name\"])", listings[i][0], list)),
		                    rows_text(all));
	}

	/* The short form stands for the name in every loader, and a loader for its classes. */
	const struct omis_reply *twins = ask_ok(scene.tool, ":class_get_info([c_Puppet$Twin_j_1])");

	assert_int_equal(omis_reply_count(twins), 2);
	assert_string_not_equal(cell(twins, 0, "loader"), cell(twins, 1, "loader"));
	assert_row(ask(scene.tool, ":class_get_info([%s])", cell(twins, 1, "loader")), 0, OK,
	           omis_row_object(row_at(twins, 1)));
	assert_row(ask(scene.tool, ":class_get_info(methods(\"Puppet.main\"))"), 0, OK, "c_Puppet_j_1");
}

TEST(predicates_filter_and_actions_run_in_order_across_nodes)
{
	struct scene scene = set_scene(NULL);

	nlm_start("b", NULL);
	attach(scene.tool, puppet_start("b", "remote", NULL));
	struct watch *watch = watch_start(
		scene.tool,
		"thread_has_started([j_1]) where $name ~ \"job-*\" and $name != \"job-2\":\n"
		"  printf(\"%s in %s\", [$name, $group]) thread_get_info([$thread], [\"name\", \"native_id\"]);\n"
		"  jvm_get_memory(jvms(\"remote\"), 0); print([\"after\", $name])");

	puppet_tell(scene.puppet, "start other");
	puppet_tell(scene.puppet, "start job-2");
	puppet_tell(scene.puppet, "start job-3");
	const char *events = watch_await(watch, "after");
	const char *order[] = {"printf j_1 ok {text=job-3 in main}", "{name=job-3, native_id=", "jvm_get_memory j_2 ok",
	                       "values=[after, job-3]"};

	assert_int_equal(count_in(events, "\n"), COUNT_OF(order));
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		assert_contains(events, order[i]);
		events = strstr(events, order[i]);
	}
}

TEST(a_thread_stops_at_its_start_until_it_is_resumed)
{
	struct scene scene = set_scene(NULL);
	struct watch *watch = watch_start(
		scene.tool, "thread_has_started(threads(\"held\")): thread_suspend([$thread]); print([$name])");

	puppet_tell(scene.puppet, "start held");
	watch_await(watch, "values=[held]");
	assert_row(ask(scene.tool, ":thread_get_info(threads(\"held\"))"), 0, OK, "suspended=true");
	assert_contains(OMIS("threads", "--name", "held").out, "but SUSPENDED");
	assert_string_equal(puppet_tell(scene.puppet, "ran held"), "false");
	ask_ok(scene.tool, ":thread_resume(threads(\"held\"))");
	EVENTUALLY(strcmp(puppet_tell(scene.puppet, "ran held"), "true") == 0);
}

TEST(conditional_requests_are_disabled_enabled_and_deleted)
{
	struct scene scene = set_scene(NULL);
	struct watch *watch = watch_start(scene.tool, "thread_has_started([]): print([$name])  # all");

	ask_ok(scene.tool, ":csr_disable([r_1])");
	puppet_tell(scene.puppet, "churn 1");
	ask_ok(scene.tool, ":csr_enable([r_1])");
	puppet_tell(scene.puppet, "start seen");
	assert_lacks(watch_await(watch, "seen"), "churn");
	assert_row(ask(scene.tool, ":csr_get_info([r_1])"), 0, OK,
	           "{enabled=true, matched=1, fired=1, dropped=0, text=thread_has_started([]): print([$name])}");
	ask_ok(scene.tool, ":csr_delete([r_1])");
	EVENTUALLY((omis_dispatch(scene.tool, 0), watch->ended));

	struct watch *once = watch_start(scene.tool, "thread_has_started([]): print([$name]); csr_delete([$request])");

	puppet_tell(scene.puppet, "churn 20");
	EVENTUALLY((omis_dispatch(scene.tool, 0), once->ended));
	assert_int_equal(once->event_count, 1);
	assert_contains(
		buffer_string(&watch_start(scene.tool, "thread_has_terminated([t_9999_j_1]): print([])")->answers),
		"t_9999_j_1 unknown_object");
}

TEST(a_jvms_last_events_come_before_its_end)
{
	struct scene scene = set_scene(NULL);
	struct watch *watch = watch_start(scene.tool, "thread_has_terminated(threads(\"churn-*\")): print([$name])\n"
	                                              "jvm_has_terminated([]): print([\"gone\", $jvm, $name])");

	scene.puppet->may_end = true;
	REQUIRE(dprintf(scene.puppet->process->input, "churn 200\nexit 3\n") > 0);
	const char *events = watch_await(watch, "values=[gone, j_1, app]");

	assert_int_equal(count_in(events, "churn-"), 200);
	assert_lacks(strstr(events, "gone"), "churn-");
	assert_int_equal(process_wait(scene.puppet->process), 3);
	assert_row(ask(scene.tool, ":jvm_get_memory([j_1])"), 0, UNKNOWN_OBJECT, "has ended");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(memory_agrees_with_the_jvms_own_bean),
		WORLD_TEST(a_forced_collection_ignores_disable_explicit_gc_and_counters_agree_with_jstat),
		WORLD_TEST(stacks_states_and_kernel_ids_agree_with_jstack),
		WORLD_TEST(a_deep_stack_says_that_it_is_cut_and_many_threads_come_whole),
		WORLD_TEST(deadlocks_of_monitors_locks_and_both_are_found),
		WORLD_TEST(contention_is_no_deadlock),
		WORLD_TEST(classes_and_methods_agree_with_javap),
		WORLD_TEST(every_printed_token_can_be_pasted_back),
		WORLD_TEST(predicates_filter_and_actions_run_in_order_across_nodes),
		WORLD_TEST(a_thread_stops_at_its_start_until_it_is_resumed),
		WORLD_TEST(conditional_requests_are_disabled_enabled_and_deleted),
		WORLD_TEST(a_jvms_last_events_come_before_its_end),
	};

	return RUN_TESTS(tests);
}
