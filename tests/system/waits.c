/* Who waits for whom: deadlocks between JVMs and of virtual threads, chains, and monitors. */
#include <string.h>

#include "tests/harness/jstack.h"
#include "tests/harness/tool.h"

struct pair {
	struct puppet *jvms[2];
	struct omis *tool;
};

/* On two nodes, with no agent. The first has a monitor, and the second a java.util.concurrent lock. */
static struct pair start_pair(void)
{
	cluster_start();
	nlm_start("b", NULL);
	return (struct pair){{puppet_start("a", "left", NULL), puppet_start("b", "right", WORDS("-Dlock=l"))},
	                     tool_connect(NULL, NULL)};
}

static void hold_and_call(struct pair pair, const char *const *calls)
{
	for (int i = 0; i < 2; i++)
		puppet_tell(pair.jvms[i], "Peer hold");
	for (int i = 0; calls[i]; i++) {
		puppet_tell(pair.jvms[i], calls[i]);
		EVENTUALLY(puppet_number(pair.jvms[1 - i], "Peer arrived") == 1);
	}
}

static void check_one_cycle(struct pair pair, const char *handler)
{
	struct outcome found;

	for (int i = 0; i < 2; i++)
		assert_lacks(jstack_of(pair.jvms[i]->pid), "deadlock");
	EVENTUALLY((found = OMIS("deadlocks", "--yes", "left", "right")).status == 4);
	check_outcome(found, 4, "1 deadlock found in 2 JVMs.\n", "Netty");
	assert_contains(found.out, format("(left, pid %d on a)", pair.jvms[0]->pid));
	assert_contains(found.out, format("(right, pid %d on b)", pair.jvms[1]->pid));
	assert_int_equal(count_in(found.out, "\n  \"caller\" (t_"), 2);
	assert_int_equal(count_in(found.out, format("\n  \"%s", handler)), 2);
	assert_int_equal(count_in(found.out, "waits for an answer on 127.0.0.1:"), 2);
	assert_int_equal(count_in(found.out, "waits for the monitor java.lang.Object@"), 1);
	assert_int_equal(
		count_in(found.out, "waits for the lock java.util.concurrent.locks.ReentrantLock$NonfairSync@"), 1);
	assert_int_equal(count_in(found.out, "at Peer.handle(Peer.java:"), 2);
	assert_int_equal(count_in(found.out, "at Peer.follow(Peer.java:"), 2);
	assert_int_equal(count_in(OMIS("deadlocks", "--json").out, "\"cycle\":\"t_"), 4);
	assert_int_equal(
		count_in(watch_await(watch_start(pair.tool, "deadlock_has_formed([]): print($threads)"), "t_"), "t_"),
		4);
	check_outcome(OMIS("doctor", "--interval", "1ms"), 1, "in a cycle of 4 that wait for each other across JVMs",
	              "");
	/* Half of it is a chain. */
	check_outcome(OMIS("deadlocks", "left"), 0, "which no examined thread serves", "");
	check_outcome(OMIS("doctor", "--interval", "1ms", "left"), 1, "stuck call: ", "");
}

TEST(an_rmi_deadlock_across_nodes_is_one_cycle)
{
	struct pair pair = start_pair();

	puppets_link(pair.jvms);
	hold_and_call(pair, WORDS("Peer call", "Peer call"));
	check_one_cycle(pair, "RMI TCP Connection(");
}

TEST(a_deadlock_through_plain_sockets_is_one_cycle)
{
	struct pair pair = start_pair();

	hold_and_call(pair, WORDS(format("Peer dial %s", puppet_tell(pair.jvms[1], "Peer listen")),
	                          format("Peer dial %s", puppet_tell(pair.jvms[0], "Peer listen"))));
	check_one_cycle(pair, "handler\"");
}

TEST(a_chain_is_shown_until_its_cycle_forms)
{
	struct pair pair = start_pair();
	struct watch *watch =
		watch_start(pair.tool, "deadlock_has_formed(jvms(\"*t\")): thread_get_info($threads, [\"name\"])");
	struct outcome found;

	puppets_link(pair.jvms);
	hold_and_call(pair, WORDS("Peer call"));
	EVENTUALLY(count_in((found = OMIS("deadlocks")).out, "\n  \"") == 3);
	check_outcome(found, 0, "The longest chain of waits is in j_", "not examined");
	assert_contains(found.out, "waits for no other thread");
	assert_contains(found.out, "No deadlock found in 2 JVMs.\n");
	ask_ok(pair.tool, ":version()");
	assert_int_equal(watch->event_count, 0);
	puppet_tell(pair.jvms[1], "Peer call");
	assert_int_equal(count_in(watch_await(watch, "RMI TCP"), "name=caller"), 2);
}

TEST(a_cycle_fires_when_a_thread_goes_from_one_wait_straight_into_another)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "deadlock ll");
	puppet_tell(puppet, "Trouble relay");
	struct watch *watch = watch_start(tool, "deadlock_has_formed([]): thread_get_info($threads, [\"name\"])");

	/* By then the agent has told of all four waits. */
	watch_await(watch, "name=ll-1");
	puppet_tell(puppet, "");
	watch_await(watch, "name=second");
	assert_int_equal(watch->event_count, 2);
}

TEST(a_thousand_checks_of_contended_rmi_find_none)
{
	struct pair pair = start_pair();
	const char *request = ":";
	size_t partial = 0;
	size_t crossings = 0;

	puppets_link(pair.jvms);
	for (int i = 0; i < 2; i++) {
		attach(pair.tool, pair.jvms[i]);
		puppet_tell(pair.jvms[i], "Peer hammer");
	}
	for (int i = 0; i < 20; i++)
		request = format("%s jvm_find_deadlocks([], true)", request);
	for (int round = 0; round < 50; round++) {
		const char *rows = rows_text(ask(pair.tool, "%s", request));

		assert_lacks(rows, "cycle=t_");
		partial += count_in(rows, "\n") - count_in(rows, " ok {");
		crossings += count_in(rows, "via=call");
	}
	/* The checks saw the calls, and nearly all were whole. */
	assert_true(crossings > 0);
	assert_in_range(partial, 0, 50);
	int64_t arrived = puppet_number(pair.jvms[0], "Peer arrived");

	EVENTUALLY(puppet_number(pair.jvms[0], "Peer arrived") > arrived);
}

TEST(virtual_threads_are_listed_dumped_and_found_in_deadlocks)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, WORDS("-Djdk.virtualThreadScheduler.parallelism=3"));

	if (jdk_version() < 21) {
		check_outcome(OMIS("threads", "--virtual", "--name", "main"), 0, "1 thread in 1 JVM", "");
		return;
	}
	/* Its token is good although virtual threads cannot be listed for the first time while one is suspended. */
	struct watch *watch = watch_start(tool, "monitor_has_been_contended(virtual_threads(\"*\")): "
	                                        "thread_suspend([$thread]); thread_resume([$thread])");

	puppet_tell(puppet, "Trouble bump virtual");
	assert_matches(watch_await(watch, "thread_resume"), "*thread_resume t_* ok *");
	ask_ok(tool, ":csr_delete([])");
	puppet_tell(puppet, "Trouble virtual l");
	puppet_tell(puppet, "Trouble virtual m");
	const struct omis_reply *listed = ask_ok(tool, ":thread_get_info(virtual_threads(\"virtual-*\"))");
	const char *found = check_outcome(OMIS("deadlocks"), 4, "2 deadlocks found in 1 JVM.\n", "");

	assert_int_equal(count_in(rows_text(listed), "virtual=true"), 4);
	assert_lacks(rows_text(ask_ok(tool, ":thread_get_info([])")), "virtual=true");
	assert_row(ask(tool, ":thread_get_backtrace([%s])", omis_row_object(row_at(listed, 0))), 0, OK, "Trouble.java");
	check_outcome(OMIS("threads", "--virtual"), 0, "\"virtual-l*\"", "");
	for (const char *const *name = WORDS("l0", "l1", "m0", "m1"); *name; name++)
		assert_contains(found, format("\n  \"virtual-%s\"", *name));

	puppet_tell(puppet, "Trouble virtual spin");
	EVENTUALLY(strstr(OMIS("threads", "--hot", "--count", "1", "--interval", "100ms").out,
	                  "virtual \"virtual-spinner\" on"));
	puppet_stop(puppet);

	puppet = puppet_start("a", "rewaiter", WORDS("-Djdk.virtualThreadScheduler.parallelism=3"));
	puppet_tell(puppet, "Trouble rewait");
	struct outcome outcome = OMIS("deadlocks", "rewaiter");

	assert_true(outcome.status == 4 || (jdk_version() < 25 && strstr(outcome.err, "were not examined")));

	puppet = puppet_start("a", "untracked", WORDS("-Djdk.trackAllThreads=false"));
	puppet_tell(puppet, "Trouble virtual l");
	check_outcome(OMIS("deadlocks", "untracked"), 1, "but the check was not complete",
	              "virtual threads were not examined");
}

static const char *thread_named(struct omis *tool, const char *name)
{
	return omis_row_object(row_at(ask_ok(tool, ":thread_get_info(threads(\"%s\"), 0)", name), 0));
}

TEST(monitors_show_their_owners_and_both_kinds_of_waiter)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	struct watch *watch = watch_start(
		tool,
		"monitor_has_been_contended([], \"java.lang.Object\") where $waited > 15ms: print([$name, $class])");

	puppet_tell(puppet, "Trouble convoy 2");
	row_with(ask_ok(tool, ":jvm_get_monitors([j_1])"),
	         format("owner=%s, entry_count=2, waiting_to_enter=[%s, %s], waiting_to_be_notified=[%s]",
	                thread_named(tool, "holder"), thread_named(tool, "queued-0"), thread_named(tool, "queued-1"),
	                thread_named(tool, "listener")));
	puppet_tell(puppet, "Trouble bump");
	watch_await(watch, "[bumper, java.lang.Object]");
	assert_row(ask(tool, ":thread_get_info(threads(\"main\"), [\"in_io\"]) thread_get_info(threads(\"holder\"), "
	                     "[\"in_io\"])"),
	           1, OK, "in_io=false");
	EVENTUALLY(strstr(rows_text(ask(tool, ":thread_get_info(threads(\"main\"), [\"in_io\"])")), "in_io=true"));
	puppet_tell(puppet, "Trouble idle");
	ask_ok(tool, ":thread_interrupt(threads(\"idle-1\"))");
	EVENTUALLY(strstr(rows_text(ask(tool, ":thread_get_info([], [\"name\"])")), "interrupted"));
}

TEST(a_field_of_a_locks_subclass_is_not_taken_for_its_owner)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "Trouble namesake");
	row_with(ask_ok(tool, ":jvm_get_waits([j_1])"), format("waits_for=%s", thread_named(tool, "main")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(an_rmi_deadlock_across_nodes_is_one_cycle),
		WORLD_TEST(a_deadlock_through_plain_sockets_is_one_cycle),
		WORLD_TEST(a_chain_is_shown_until_its_cycle_forms),
		WORLD_TEST(a_cycle_fires_when_a_thread_goes_from_one_wait_straight_into_another),
		WORLD_TEST(a_thousand_checks_of_contended_rmi_find_none),
		WORLD_TEST(virtual_threads_are_listed_dumped_and_found_in_deadlocks),
		WORLD_TEST(monitors_show_their_owners_and_both_kinds_of_waiter),
		WORLD_TEST(a_field_of_a_locks_subclass_is_not_taken_for_its_owner),
	};

	return RUN_TESTS(tests);
}
