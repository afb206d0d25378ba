/* Aggregations across the cluster, timers and user events. */
#include <signal.h>
#include <string.h>

#include "tests/harness/tool.h"

TEST(counts_are_exact_across_nodes_late_jvms_and_jvms_that_have_ended)
{
	struct omis *tool;
	struct puppet *first = start_attached(&tool, NULL);

	nlm_start("b", NULL);
	struct watch *watch = watch_start(tool, "thread_has_terminated(threads(\"churn-*\", jvms(\"cart\"))): "
	                                        "@ends[$jvm] = count() @ids = hist($id) @top = max($id)\n"
	                                        "jvm_has_terminated([]): @exits[$exit_code] = count()");
	struct puppet *second = puppet_start("b", "cart", NULL);

	attach(tool, second);
	puppet_tell(first, "churn 3000");
	puppet_tell(second, "churn 500");
	const struct omis_reply *reply;

	/* join() returns a moment before the thread's last event. */
	EVENTUALLY(strstr(rows_text(reply = ask(tool, ":agg_get()")), "count=3500"));
	row_with(reply, "name=ends, key=[j_1], value=3000,");
	row_with(reply, "name=ends, key=[j_2], value=500,");
	assert_int_equal(cell_number(reply, row_with(reply, "name=ids"), "max"),
	                 cell_number(reply, row_with(reply, "name=top"), "value"));
	assert_in_range(cell_number(reply, row_with(reply, "name=ids"), "p50"), 1200, 1320);
	assert_row(ask(tool, ":csr_get_info([r_1])"), 0, OK, "fired=3500, dropped=0");

	ask_ok(tool, ":agg_reset(@ends)");
	puppet_tell(second, "churn 40");
	puppet_tell(second, "moving");
	puppet_stop(second);
	EVENTUALLY(omis_reply_count(ask(tool, ":agg_get(@exits)")));
	puppet_tell(first, "churn 2");
	puppet_tell(first, "moving");
	reply = ask_ok(tool, ":csr_delete([]); agg_get(@ends, true); agg_get(@ends); agg_get(@ids)");
	assert_int_equal(omis_reply_count(reply), 5);
	assert_row(reply, 2, OK, "key=[j_2], value=40,");
	assert_row(reply, 3, OK, "key=[j_1], value=2,");
	assert_row(reply, 4, OK, "count=3542");
	assert_int_equal(watch->event_count, 0);
	assert_row(ask(tool_connect(NULL, NULL), ":agg_get(@ids)"), 0, UNKNOWN_OBJECT, "no aggregation @ids");
}

TEST(stacks_through_a_lambda_add_up_across_jvms)
{
	struct omis *tool;
	struct puppet *puppets[] = {start_attached(&tool, NULL), puppet_start("a", "cart", NULL)};

	attach(tool, puppets[1]);
	watch_start(tool, "method_has_exited(methods(\"Probed.step\")): @stacks[$stack] = count()\n"
	                  "method_has_exited(methods(\"Probed.lambda$*\")): @callers[$caller] = count()");
	for (size_t i = 0; i < COUNT_OF(puppets); i++)
		puppet_tell(puppets[i], "Probed count 1 3");
	const struct omis_reply *reply = ask_ok(tool, ":agg_get(@stacks) agg_get(@callers)");

	assert_int_equal(omis_reply_count(reply), 2);
	assert_row(reply, 0, OK, "class=Probed$$Lambda, ");
	assert_row(reply, 0, OK, "value=6,");
	assert_row(reply, 1, OK, "key=[Probed$$Lambda.run], value=2,");
}

TEST(a_stopped_jvm_makes_the_answer_partial_only_if_it_takes_part)
{
	struct omis *tool;
	struct puppet *cart = start_attached(&tool, NULL);
	struct puppet *other = puppet_start("a", "other", NULL);
	struct omis *local = tool_connect(nlm_address("a"), NULL);

	attach(tool, other);
	watch_start(local, "gc_has_ended(jvms(\"cart\")) where $full: @pauses = sum($pause)");
	puppet_tell(cart, "gc");
	process_freeze(other->process);
	assert_int_equal(omis_value_type(omis_row_get(row_at(ask_ok(local, ":agg_get(@pauses)"), 0), "value")),
	                 OMIS_DURATION);
	process_freeze(cart->process);
	REQUIRE(omis_set_timeout(local, 500 * MILLISECOND) == OMIS_OK);
	const struct omis_reply *reply = ask(local, ":agg_get(@pauses)");

	assert_row(reply, 0, TIMEOUT, "j_1 timeout {} its latest counts are missing");
	assert_row(reply, 1, OK, "count=1");
}

TEST(a_tool_may_aggregate_in_the_same_jvms_any_number_of_times)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	const char *targets = "j_1";

	for (int i = 0; i < LIMIT_TARGETS / 200; i++)
		targets = format("%s, j_%d", targets, i + 2);
	for (int round = 0; round <= 200; round++) {
		assert_contains(rows_text(ask(tool, "gc_has_ended([%s]): @gcs = count()", targets)), "matched=1");
		if (round < 200)
			ask_ok(tool, ":csr_delete([])");
	}
	puppet_tell(puppet, "gc");
	EVENTUALLY(strstr(rows_text(ask_ok(tool, ":agg_get(@gcs)")), "name=gcs"));
}

TEST(the_command_line_prints_aggregations_at_the_end)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	struct process *command =
		process_start(omis_command(WORDS("monitor_has_been_contended([]) where $waited > 15ms: @where[$stack] "
	                                         "= count() @waits[$name] = hist($waited) @n = count()")));

	EVENTUALLY(strstr(process_errors(command), "is active"));
	puppet_tell(puppet, "Trouble bump");
	process_signal(command, SIGINT);
	assert_int_equal(process_wait(command), 0);
	assert_matches(process_output(command),
	               "*1  count  @n\n\n@waits[[]bumper]  count 1, mean *ms, p50 *#\n\n@where[[]stack]  count 1\n    "
	               "at Puppet.runSynchronized(Puppet.java:*");
	check_outcome(OMIS("--count", "3", "--json",
	                   "timer_has_expired(10ms): print([]); jvm_get_counts([]); @beats = count()"),
	              0, "\"service\":\"agg_get\"", "");
}

TEST(a_timer_is_one_for_the_cluster_and_user_events_cannot_run_away)
{
	cluster_start();
	nlm_start("b", NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct omis *other = tool_connect(NULL, NULL);
	struct watch *timer =
		watch_start(tool, "timer_has_expired(10ms): csr_delete([$request]); user_event_raise(\"tick\", [7])");
	struct watch *echo =
		watch_start(tool, "user_event_has_been_raised(\"echo\"): user_event_raise($name, $values)");
	struct watch *heard = watch_start(other, "user_event_has_been_raised(\"e*\"): print([$name, $values, $depth])");

	watch_await(timer, "user_event_raise - ok");
	assert_int_equal(timer->event_count, 1);
	check_outcome(OMIS(":user_event_raise(\"echo\", [j_9])"), 0, "ok", "");
	watch_await(echo, "probably raises what it listens for");
	assert_lacks(watch_await(heard, "[echo, [j_9], 7]"), "tick");
	assert_int_equal(heard->event_count, LIMIT_RAISE_DEPTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(counts_are_exact_across_nodes_late_jvms_and_jvms_that_have_ended),
		WORLD_TEST(stacks_through_a_lambda_add_up_across_jvms),
		WORLD_TEST(a_stopped_jvm_makes_the_answer_partial_only_if_it_takes_part),
		WORLD_TEST(a_tool_may_aggregate_in_the_same_jvms_any_number_of_times),
		WORLD_TEST(the_command_line_prints_aggregations_at_the_end),
		WORLD_TEST(a_timer_is_one_for_the_cluster_and_user_events_cannot_run_away),
	};

	return RUN_TESTS(tests);
}
