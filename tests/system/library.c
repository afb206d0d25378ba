/* libomis, as a program that links it sees it. */
#include "tests/harness/tool.h"

struct retry {
	struct omis *tool;
	int ends;
	int answers;
	enum omis_code nested;
};

TEST(the_example_program_works)
{
	cluster_start();
	puppet_start("a", "cart", NULL);
	const char *const *example = WORDS(format("OMIS_CONNECT=%s", ndu_address()), built("bin/omis-example-heap"));

	assert_contains(process_must(join_words(example, WORDS("ca*"))), "j_1 uses ");
	assert_contains(process_run(join_words(example, WORDS("\"), x"))).err, "matches nothing");
}

TEST(values_keep_their_types)
{
	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	omis_bind(tool, "literal", "[j_1, -2]");
	omis_bind(tool, "word", "cart*");
	omis_bind_string(tool, "text", "42");
	omis_bind_bytes(tool, "1", "a\0\xff", 3);
	const struct omis_value *values = omis_row_get(
		row_at(ask(tool, ":print([true, 7, 1.5, 2ms, 3k, 50%%, null, literal, word, text, $1])"), 0), "values");
	const enum omis_type types[] = {OMIS_BOOL, OMIS_INT,  OMIS_REAL,   OMIS_DURATION, OMIS_SIZE, OMIS_SHARE,
	                                OMIS_NULL, OMIS_LIST, OMIS_STRING, OMIS_STRING,   OMIS_BYTES};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		assert_int_equal(omis_value_type(omis_value_item(values, i)), types[i]);
	assert_int_equal(omis_value_int(omis_value_item(values, 3)), 2000000);
	assert_true(omis_value_real(omis_value_item(values, 5)) == 0.5);
	assert_string_equal(omis_value_text(omis_value_item(omis_value_item(values, 7), 0)), "j_1");
	assert_memory_equal(omis_value_text(omis_value_item(values, 10)), "a\0\xff", 3);
	assert_null(omis_value_item(values, 11));
	assert_null(omis_value_text(omis_value_item(values, 1)));
	assert_int_equal(omis_value_int(omis_value_get(values, "missing")), 0);
}

TEST(errors_are_values)
{
	struct omis *tool = tool_new();
	struct omis_reply *reply;

	assert_int_equal(omis_request(tool, ":version()", &reply), OMIS_ERROR_CONNECTION);
	assert_int_equal(omis_connect(tool, "nonsense"), OMIS_ERROR_USAGE);
	assert_int_equal(omis_connect(tool, ndu_address()), OMIS_ERROR_ABSENT);
	assert_int_equal(omis_bind(tool, "two words", "1"), OMIS_ERROR_USAGE);
	assert_int_equal(omis_bind_bytes(tool, "big", keep(LIMIT_BINDING_BYTES), LIMIT_BINDING_BYTES),
	                 OMIS_ERROR_USAGE);
	struct process *ndu = ndu_start(NULL);

	assert_int_equal(omis_connect(tool, ndu_address()), OMIS_OK);
	assert_int_equal(omis_request(tool, ":print([1])\n:prnt([1])", &reply), OMIS_ERROR_REJECTED);
	assert_null(reply);
	assert_contains(omis_error(tool), "line 2, column 2");
	assert_int_equal(omis_check(tool, ":print([1,", 10), OMIS_ERROR_INCOMPLETE);
	assert_int_equal(omis_check(tool, "node_has_left(): print([])", 26), OMIS_OK);
	assert_int_equal(omis_reply_count(ask(tool, ":csr_get_info([])")), 0);

	process_freeze(ndu);
	omis_set_timeout(tool, MILLISECOND);
	assert_int_equal(omis_request(tool, ":version()", &reply), OMIS_ERROR_CONNECTION);
	assert_contains(omis_error(tool), "stopped answering");
}

static void on_retry(const struct omis_reply *reply, void *data)
{
	struct retry *retry = data;
	struct omis_reply *nested;

	retry->answers += omis_reply_kind(reply) == OMIS_REPLY_ANSWER;
	retry->nested = omis_request(retry->tool, ":version()", &nested);
	if (omis_reply_code(reply) == OMIS_ERROR_CONNECTION && retry->ends++ < 5 &&
	    omis_connect(retry->tool, ndu_address()) == OMIS_OK)
		omis_send(retry->tool, ":version()", strlen(":version()"), on_retry, retry, NULL);
}

TEST(it_fits_a_loop_of_the_callers_and_survives_a_lost_daemon)
{
	const char *script = ":version()\nnode_has_left(): print([])";
	struct process *ndu = ndu_start(NULL);
	struct retry retry = {tool_connect(NULL, NULL)};

	assert_int_equal(omis_set_reconnect(retry.tool, 0), OMIS_OK);
	assert_int_equal(omis_send(retry.tool, script, strlen(script), on_retry, &retry, NULL), OMIS_OK);
	while (retry.answers < 2) {
		struct pollfd wait = {omis_fd(retry.tool), omis_poll_events(retry.tool)};

		poll(&wait, 1, omis_poll_timeout(retry.tool));
		assert_int_equal(omis_dispatch(retry.tool, 0), OMIS_OK);
	}
	assert_int_equal(retry.nested, OMIS_ERROR_USAGE);
	assert_int_equal(omis_poll_timeout(retry.tool), -1);
	daemon_kill(ndu);
	ndu_start(NULL);

	/* With the default action, a SIGPIPE would end this program. */
	signal(SIGPIPE, SIG_DFL);
	assert_int_equal(omis_send(retry.tool, "", 0, on_retry, &retry, NULL), OMIS_OK);
	EVENTUALLY((omis_dispatch(retry.tool, 0), retry.answers == 3));
	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(retry.ends, 2);
}

static void count_event(const struct omis_reply *reply, void *count)
{
	*(size_t *)count += omis_reply_kind(reply) == OMIS_REPLY_EVENT &&
	                    strcmp(omis_row_event(omis_reply_row(reply, 0)), "node_has_joined") == 0;
}

TEST(cancel_ends_a_script_and_a_blocking_request_has_events_too)
{
	size_t events = 0;

	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct watch *cancelled = watch_start(tool, "node_has_joined(): print([1])");

	omis_cancel(tool, cancelled->id);
	omis_on_event(tool, count_event, &events);
	assert_row(ask(tool, "node_has_joined(): print([2])\n:tool_get_info()"), 1, OK, "requests=[r_2]");
	nlm_start("a", NULL);
	EVENTUALLY((omis_dispatch(tool, 0), events == 1));
	assert_int_equal(cancelled->event_count, 0);
}

TEST(the_headers_both_libraries_and_the_manual_agree)
{
	const char *header = format("%s%s", read_file(built("include/omis.h")), read_file(built("include/omis_jfr.h")));
	const char *shared = process_must(WORDS("nm", "-D", "--defined-only", "--just-symbols",
	                                        "--without-symbol-versions", built("lib/libomis.so")));
	const char *archive =
		process_must(WORDS("nm", "-g", "--defined-only", "--just-symbols", built("lib/libomis.a")));
	const char *index = strstr(read_file(checkout("docs/library.md")), "## All functions");
	size_t declared = 0;

	for (const char *at = header; (at = strstr(at, "omis_")); at++) {
		const char *name = format("%.*s", (int)strspn(at, "abcdefghijklmnopqrstuvwxyz_"), at);

		if (at[strlen(name)] != '(' || strstr(name, "_callback") || strncmp(at - 5, "then ", 5) == 0)
			continue;
		assert_contains(shared, format("%s\n", name));
		assert_contains(archive, format("%s\n", name));
		assert_contains(index, format("`%s`", name));
		declared++;
	}
	assert_int_equal(count_in(shared, "\n"), declared + count_in(shared, "OMIS_"));
	assert_int_equal(count_in(index, "`omis_"), declared);
	assert_int_equal(count_in(read_file(checkout("tools/libomis/exports.map")), "\tomis_"), declared);
	assert_contains(process_must(WORDS("objdump", "-p", built("lib/libomis.so"))), " libomis.so.0\n");
	assert_lacks(archive, "arena_");
	assert_lacks(header, "protobuf");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(the_example_program_works),
		WORLD_TEST(values_keep_their_types),
		WORLD_TEST(errors_are_values),
		WORLD_TEST(it_fits_a_loop_of_the_callers_and_survives_a_lost_daemon),
		WORLD_TEST(cancel_ends_a_script_and_a_blocking_request_has_events_too),
		WORLD_TEST(the_headers_both_libraries_and_the_manual_agree),
	};

	return RUN_TESTS(tests);
}
