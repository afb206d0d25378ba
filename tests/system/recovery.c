/* What comes back after a daemon has gone, and how tools share the daemons. */
#include <inttypes.h>

#include "tests/harness/tool.h"

#define BEATS "method_has_been_entered(methods(\"Pulse.beat\"))"

static void await_traps(struct omis *tool, size_t count)
{
	EVENTUALLY(count_in(rows_text(ask(tool, ":jvm_get_traps([j_1])")), "watches") == count);
}

/* A probe takes effect some time after it is listed. */
static int64_t beat_until_heard(struct puppet *puppet, struct watch *watch)
{
	size_t before = watch->event_count;
	int64_t last;

	EVENTUALLY(
		(last = puppet_number(puppet, "Pulse 1"), omis_dispatch(watch->tool, 10), watch->event_count > before));
	watch_await(watch, format("values=[%" PRId64 "]", last));
	return last;
}

TEST(conditional_requests_come_back_as_they_were_and_suspensions_do_not)
{
	struct process *ndu = ndu_start(NULL);

	nlm_start("a", NULL);
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	puppet_tell(puppet, "Pulse 0");
	attach(tool, puppet);
	struct watch *watch = watch_start(tool, "gc_has_started([]): print([])\n" BEATS ": print([$arg1])\n"
	                                        ":thread_suspend(threads(\"worker-*\"))\ngc_has_ended([]): print([])");
	const char *id = cell(ask_ok(tool, ":csr_delete([r_1]); csr_disable([r_3]); tool_get_info()"), 2, "id");

	daemon_kill(ndu);
	watch_await(watch, "r_2 dropped {count=null} the connection to the daemon was lost");
	puppet_tell(puppet, "moving");
	ndu_start(NULL);
	watch_await(watch, "csr_define r_3 ok");
	await_traps(tool, 1);
	assert_matches(rows_text(ask_ok(tool, ":csr_get_info([], [\"enabled\"])")),
	               "* r_2 ok {enabled=true}\n* r_3 ok {enabled=false}\n");
	assert_string_equal(cell(ask_ok(tool, ":tool_get_info()"), 0, "id"), id);
	int64_t last = beat_until_heard(puppet, watch);

	puppet_tell(puppet, "Pulse 1");
	assert_int_equal(count_in(watch_await(watch, format("values=[%" PRId64 "]", last + 1)),
	                          format("values=[%" PRId64 "]", last)),
	                 1);
	puppet_tell(puppet, "moving");
	assert_lacks(buffer_string(&watch->events), "r_1");
}

TEST(events_that_die_with_a_daemon_are_counted)
{
	ndu_start(NULL);
	struct process *nlm = nlm_start("a", NULL);
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	puppet_tell(puppet, "Pulse 0");
	attach(tool, puppet);
	struct watch *watch = watch_start(tool, BEATS ": print([$arg1])");

	puppet_tell(puppet, "Pulse 5");
	watch_await(watch, "values=[5]");
	process_freeze(nlm);
	puppet_tell(puppet, "Pulse 37");
	daemon_kill(nlm);
	nlm_start("a", NULL);
	watch_await(watch, "j_1 dropped {count=37}");
	assert_int_equal(watch->event_count, 5);
}

TEST(a_node_that_dies_fails_only_the_jvms_that_had_not_answered)
{
	ndu_start(NULL);
	struct process *nlm = nlm_start("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet_start("a", "quick", NULL));
	struct puppet *stopped = puppet_start("a", "stopped", NULL);

	attach(tool, stopped);
	process_freeze(stopped->process);
	struct watch *watch = watch_send(tool, ":jvm_get_counts([j_1, j_2])");

	/* These answers follow j_1's first one on the same links. */
	ask_ok(tool, ":jvm_get_counts([j_1]); jvm_get_counts([j_1])");
	daemon_kill(nlm);
	EVENTUALLY((omis_dispatch(tool, 10), watch->answered));
	process_signal(stopped->process, SIGCONT);
	assert_int_equal(count_in(buffer_string(&watch->answers), "jvm_get_counts j_1 "), 1);
	assert_contains(buffer_string(&watch->answers), "j_2 unreachable");
}

TEST(a_probe_that_a_stopped_jvm_could_not_confirm_still_takes_effect)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	puppet_tell(puppet, "Pulse 0");
	process_freeze(puppet->process);
	omis_set_timeout(tool, 200 * MILLISECOND);
	struct watch *watch = watch_start(tool, BEATS ": print([$arg1])");

	assert_contains(buffer_string(&watch->answers), "j_1 timeout");
	process_signal(puppet->process, SIGCONT);
	beat_until_heard(puppet, watch);
}

TEST(a_probe_that_comes_back_while_a_thread_is_suspended_waits_for_its_turn)
{
	struct process *ndu = ndu_start(NULL);

	nlm_start("a", NULL);
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct omis *near = tool_connect(nlm_address("a"), NULL);

	puppet_tell(puppet, "Pulse 0");
	attach(tool, puppet);
	struct watch *watch = watch_start(tool, BEATS ": print([$arg1])");
	struct watch *thrown = watch_start(tool, "exception_has_been_thrown([], \"Never\"): print([])");

	ask_ok(near, ":thread_suspend(threads(\"worker-1\"))");
	daemon_kill(ndu);
	ndu_start(NULL);
	watch_await(watch, "a thread is suspended");
	watch_await(thrown, "a thread is suspended");
	tool_close(near);
	watch_await(watch, "the probe is set now");
	watch_await(thrown, "the probe is set now");
	assert_int_equal(count_in(rows_text(ask_ok(tool, ":csr_get_info([])")), "matched=1"), 2);
	beat_until_heard(puppet, watch);
}

TEST(a_command_rides_out_a_restart_but_not_another_cluster)
{
	struct process *ndu = ndu_start(NULL);
	struct process *command = process_start(omis_command(WORDS("user_event_has_been_raised(): print([$name])")));

	EVENTUALLY(strstr(process_errors(command), "r_1 is active"));
	daemon_stop(ndu);
	ndu = ndu_start(NULL);
	EVENTUALLY(strstr(process_errors(command), "r_1 is set again"));
	OMIS(":user_event_raise(\"again\")");
	EVENTUALLY(strstr(process_output(command), "  again\n"));
	assert_contains(process_output(command),
	                "r_1: dropped: the connection to the daemon was lost (the NDU is stopping)");
	daemon_stop(ndu);
	process_must(WORDS("rm", scratch("ndu/ndu.state")));
	ndu_start(NULL);
	assert_int_equal(process_wait(command), 3);
	assert_contains(process_errors(command), "another cluster");
}

TEST(a_new_nlm_serves_an_agent_that_knows_fewer_services)
{
	ndu_start(NULL);
	struct process *nlm = nlm_start("a", WORDS("--agent", built("tests/workloads/libelder.so")));
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet);
	daemon_stop(nlm);
	nlm_start("a", NULL);
	struct watch *watch = watch_start(tool, "gc_has_ended([j_1]): print([$jvm])");
	const struct omis_reply *reply = ask(tool, ":jvm_run_gc([j_1]) jvm_get_traps([j_1]) "
	                                           "jvm_get_memory([j_1])");

	assert_row(reply, 0, OK, "jvm_run_gc");
	assert_row(reply, 1, UNSUPPORTED, "lacks jvm_get_traps");
	assert_row(reply, 2, OK, "heap_used");
	watch_await(watch, "values=[j_1]");
}

/* The JVM is stopped until all calls are at its door, and each collection has a number. */
TEST(a_tool_with_hundreds_of_calls_delays_another_by_few)
{
	struct omis *greedy;
	struct puppet *puppet = start_attached(&greedy, WORDS("-XX:+UseSerialGC"));
	struct omis *modest = tool_connect(NULL, NULL);
	struct watch *collections = watch_start(modest, "gc_has_ended([j_1]): print([])");

	process_freeze(puppet->process);
	for (int i = 0; i < 300; i++)
		watch_send(greedy, ":jvm_run_gc([j_1])");
	ask_ok(greedy, ":node_get_info([], 0)");
	struct watch *own = watch_send(modest, ":jvm_run_gc([j_1])");

	ask_ok(modest, ":node_get_info([], 0)");
	process_signal(puppet->process, SIGCONT);
	while (!own->answered)
		omis_dispatch(modest, -1);
	assert_contains(buffer_string(&own->answers), "j_1 ok");
	assert_in_range(collections->event_count, 1, 150);
}

TEST(a_greedy_tool_meets_its_limits_and_others_do_not)
{
	const char *script = "node_has_left([]): print([big])";
	struct omis_reply *reply;
	int accepted = 0;

	ndu_start(NULL);
	struct omis *greedy = tool_connect(NULL, NULL);
	struct omis *other = tool_connect(NULL, NULL);

	omis_bind_string(greedy, "big", "");
	omis_bind_bytes(greedy, "bulk", keep(15 * MIB), 15 * MIB);
	for (; omis_request(greedy, script, &reply) == OMIS_OK && accepted < 40; accepted++)
		omis_reply_free(reply);
	assert_in_range(accepted, 8, LIMIT_TOOL_MEMORY / (15 * MIB));
	assert_contains(omis_error(greedy), "the scripts of one tool may take");
	ask_ok(other, "node_has_left([]): print([])");

	for (int i = 2; i < LIMIT_PEER_TOOLS; i++)
		tool_connect(NULL, NULL);
	check_outcome(OMIS(":version()"), 3, "", "connections already");
	tool_close(greedy);
	EVENTUALLY(OMIS(":version()").status == 0);
}

static void count_answer(const struct omis_reply *reply, void *data)
{
	int *count = data;

	for (size_t i = 0; omis_reply_kind(reply) == OMIS_REPLY_ANSWER && i < omis_reply_count(reply); i++) {
		REQUIRE(omis_row_status(omis_reply_row(reply, i)) == OMIS_STATUS_OK);
		++*count;
	}
}

TEST(answers_that_the_ndu_cannot_take_wait_in_the_jvm_and_all_arrive)
{
	enum {
		CALLS = 1000,
		LENGTH = 120000
	};
	static const char script[] = ":jvm_get_properties([j_1], \"bulk\") jvm_get_properties([j_1], \"bulk\")";
	struct process *ndu = ndu_start(NULL);
	struct process *nlm = nlm_start("a", NULL);
	struct puppet *puppet = puppet_start("a", "cart", WORDS(format("-Dbulk=%0*d", LENGTH, 0)));
	struct omis *tool = tool_connect(NULL, NULL);
	struct omis *near = tool_connect(nlm_address("a"), NULL);
	int answers = 0;

	attach(tool, puppet);
	process_freeze(puppet->process);
	for (int i = 0; i < CALLS; i++)
		REQUIRE(omis_send(tool, script, strlen(script), count_answer, &answers, NULL) == OMIS_OK);
	ask_ok(tool, ":node_get_info([], 0)");
	process_freeze(ndu);
	process_signal(puppet->process, SIGCONT);
	EVENTUALLY(process_figure(nlm->pid, "status", "VmRSS") * KIB > LIMIT_UPLINK_BACKLOG);
	omis_set_timeout(near, 500 * MILLISECOND);
	EVENTUALLY(omis_row_status(row_at(ask(near, ":jvm_get_counts([j_1])"), 0)) == OMIS_STATUS_TIMEOUT);
	omis_set_timeout(near, PATIENCE);
	ask_ok(near, ":node_get_info([], 0)");
	if (!is_sanitized())
		assert_true(process_figure(nlm->pid, "status", "VmHWM") * KIB < 3 * LIMIT_UPLINK_BACKLOG);
	process_signal(ndu, SIGCONT);
	EVENTUALLY(omis_dispatch(tool, 10) == OMIS_OK && answers == 2 * CALLS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(conditional_requests_come_back_as_they_were_and_suspensions_do_not),
		WORLD_TEST(events_that_die_with_a_daemon_are_counted),
		WORLD_TEST(a_node_that_dies_fails_only_the_jvms_that_had_not_answered),
		WORLD_TEST(a_probe_that_a_stopped_jvm_could_not_confirm_still_takes_effect),
		WORLD_TEST(a_probe_that_comes_back_while_a_thread_is_suspended_waits_for_its_turn),
		WORLD_TEST(a_command_rides_out_a_restart_but_not_another_cluster),
		WORLD_TEST(a_new_nlm_serves_an_agent_that_knows_fewer_services),
		WORLD_TEST(a_tool_with_hundreds_of_calls_delays_another_by_few),
		WORLD_TEST(a_greedy_tool_meets_its_limits_and_others_do_not),
		WORLD_TEST(answers_that_the_ndu_cannot_take_wait_in_the_jvm_and_all_arrive),
	};

	return RUN_TESTS(tests);
}
