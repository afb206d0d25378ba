/* The daemons: splitting and merging, tokens over restarts, and peers that misbehave. */
#include <sys/socket.h>
#include <unistd.h>

#include "lang/call/announce.h"
#include "protocol/base/file.h"
#include "protocol/net/address.h"
#include "protocol/wire/frame.h"
#include "tests/harness/tool.h"

static const char *objects(const struct omis_reply *reply)
{
	const char *list = "";

	for (size_t i = 0; i < omis_reply_count(reply); i++)
		list = format("%s%s%s", list, i ? " " : "",
		              omis_row_object(row_at(reply, i)) ? omis_row_object(row_at(reply, i)) : "-");
	return list;
}

TEST(targets_are_split_converted_and_merged_in_order)
{
	cluster_start();
	nlm_start("b", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet_start("b", "cart-1", NULL));
	attach(tool, puppet_start("a", "cart-2", NULL));
	token_of(tool, puppet_start("b", "gateway", NULL));
	const struct omis_reply *all = ask_ok(tool, ":jvm_get_memory([])");

	assert_string_equal(objects(all), "j_1 j_2");
	assert_int_equal(omis_reply_left_out(all), 1);
	assert_string_equal(
		objects(ask(tool, ":jvm_get_memory([j_99, j_2, j_1, j_2, n_7, j_99]) node_get_info([j_3, t_1_j_1])")),
		"n_7 j_1 j_2 j_99 n_2");
	assert_string_equal(objects(ask_ok(tool, ":jvm_get_info(nodes(\"b\"))")), "j_1 j_3");
	assert_string_equal(objects(ask_ok(tool, ":jvm_get_info(jvms(\"cart*\", nodes(\"a\")))")), "j_2");
	assert_string_equal(objects(ask_ok(tool, ":node_get_info(jvms(\"gate*\"))")), "n_2");
	assert_string_equal(objects(ask_ok(tool, ":jvm_get_info(threads(\"worker-?\"))")), "j_1 j_2");
	assert_row(ask(tool, ":print([jvms(\"cart*\"), nodes(\"*\")])"), 0, OK, "values=[[j_1, j_2], [n_1, n_2]]");

	/* Nothing never means everything. */
	assert_row(ask(tool, ":jvm_run_gc([jvms(\"cart-1\"), jvms(\"nope\")])"), 1, UNKNOWN_OBJECT,
	           "jvms(\"nope\") matches nothing");
	assert_row(ask(tool, ":thread_get_info(threads(\"main\", [jvms(\"cart-1\"), jvms(\"nope\")]))"), 1,
	           UNKNOWN_OBJECT, "threads(\"main\") in jvms(\"nope\")");
	assert_string_equal(objects(ask(tool, ":jvm_get_memory(nodes(\"nope\"))")), "-");
	omis_bind(tool, "none", "[]");
	assert_row(ask(tool, "gc_has_ended(none): print([])"), 0, OK, "matched=0");
	assert_string_equal(objects(ask(tool, ":jvm_run_gc(none) jvm_run_gc([[]]) thread_get_info(threads(\"*\", "
	                                      "none)) jvm_get_info(threads(\"nope\"))")),
	                    "- - - -");

	/* Naming attaches. */
	assert_string_equal(objects(ask_ok(tool, ":jvm_get_memory(jvms(\"*\"))")), "j_1 j_2 j_3");
}

TEST(a_call_too_large_to_pass_on_costs_no_node_its_link)
{
	struct buffer tokens = {0};

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);
	struct watch *watch = watch_start(tool, "node_has_left(): print([])");

	for (int i = 0; i < 35000; i++)
		buffer_printf(&tokens, "t_%d_j_1,", i);
	const char *list = format("%s", buffer_string(&tokens));

	buffer_free(&tokens);
	attach(tool, puppet_start("a", "app", NULL));
	assert_row(ask(tool, ":thread_get_info(threads(\"%01000d\", [%s j_1]))", 0, list), 0, FAILED, "too large");
	ask_ok(tool, ":jvm_get_memory([j_1])");
	assert_int_equal(watch->event_count, 0);
}

TEST(tokens_keep_their_meaning_when_daemons_die)
{
	struct process *ndu = ndu_start(NULL);
	struct process *nlm = nlm_start("a", NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct puppet *gone = puppet_start("a", "gone", NULL);

	token_of(tool, gone);
	struct puppet *kept = puppet_start("a", "kept", NULL);

	assert_string_equal(attach(tool, kept), "j_2");
	assert_string_equal(objects(ask_ok(tool, "gc_has_ended([]): print([])")), "r_1");
	daemon_kill(nlm);
	daemon_kill(ndu);
	puppet_stop(gone);
	struct puppet *fresh = puppet_start("a", "fresh", NULL);

	ndu_start(NULL);
	tool = tool_connect(NULL, NULL);
	assert_row(ask(tool, ":jvm_get_info([j_2])"), 0, UNREACHABLE, "node a");
	assert_row(ask(tool, ":jvm_get_info([])"), 0, UNREACHABLE, "n_1");
	nlm_start("a", NULL);
	assert_string_equal(objects(ask_ok(tool, ":jvm_get_memory([])")), "j_2");
	assert_string_equal(token_of(tool, kept), "j_2");
	assert_true(strtol(token_of(tool, fresh) + 2, NULL, 10) > 2);
	assert_row(ask(tool, ":jvm_get_info([j_1])"), 0, UNKNOWN_OBJECT, "j_1");
	assert_string_not_equal(objects(ask_ok(tool, "gc_has_ended([]): print([])")), "r_1");
}

TEST(nodes_join_and_leave_and_a_trap_follows_them)
{
	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct watch *watch = watch_start(tool, "node_has_joined(): print([\"joined\", $node, $name])\n"
	                                        "node_has_left(nodes(\"a\")): print([\"left\", $node, $reason])\n"
	                                        "thread_has_started(threads(\"probe-*\")): print([$name])");
	struct puppet *puppet = puppet_start("a", "app", WORDS(agent_option("a")));

	for (int round = 1; round <= 2; round++) {
		struct process *nlm = nlm_start("a", NULL);

		EVENTUALLY(cell_number(ask(tool, ":csr_get_info([r_3])"), 0, "matched") == round);
		puppet_tell(puppet, format("start probe-%d", round));
		assert_int_equal(count_in(watch_await(watch, format("probe-%d", round)), "values=[joined, n_1, a]"),
		                 round);
		daemon_stop(nlm);
		EVENTUALLY(strstr(rows_text(ask(tool, ":node_get_info([])")), "unreachable"));
		assert_row(ask(tool, ":jvm_get_memory([j_1])"), 0, UNREACHABLE, "node a");
	}
	/* One that leaves no JVM behind is missed by no answer. */
	daemon_stop(nlm_start("b", NULL));
	EVENTUALLY(omis_reply_count(ask(tool, ":node_get_info([])")) == 1);
	assert_int_equal(count_in(buffer_string(&watch->events), "values=[left, n_1, the NLM is stopping]"), 2);
	assert_int_equal(count_in(buffer_string(&watch->events), "probe-"), 2);
}

TEST(a_tool_can_talk_to_one_nlm_while_the_ndu_is_away)
{
	struct process *ndu = ndu_start(NULL);

	nlm_start("a", NULL);
	struct omis *direct = tool_connect(nlm_address("a"), NULL);

	assert_string_equal(attach(direct, puppet_start("a", "first", NULL)), "j_1");
	daemon_kill(ndu);
	struct puppet *second = puppet_start("a", "second", NULL);
	const char *jvm = attach(direct, second);
	struct watch *watch = watch_start(direct, "gc_has_ended([]): print([$jvm])");

	assert_row(ask(direct, ":version()"), 0, OK, "name=omis-nlm");
	puppet_tell(second, "gc");
	watch_await(watch, jvm);
	ndu_start(NULL);
	node_await("a");
	assert_string_equal(objects(ask_ok(tool_connect(NULL, NULL), ":jvm_get_memory([])")), format("j_1 %s", jvm));
}

TEST(a_node_from_another_cluster_gets_new_tokens)
{
	struct process *ndu = ndu_start(NULL);
	struct process *nlm = nlm_start("a", NULL);
	struct puppet *stranger = puppet_start("a", "stranger", NULL);

	assert_string_equal(attach(tool_connect(NULL, NULL), stranger), "j_1");
	daemon_stop(nlm);
	daemon_stop(ndu);
	REQUIRE(unlink(scratch("ndu/ndu.state")) == 0);
	ndu_start(NULL);
	nlm_start("b", NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	assert_string_equal(token_of(tool, puppet_start("b", "native", NULL)), "j_1");
	nlm_start("a", NULL);
	assert_row(ask(tool, ":thread_get_info(threads(\"Finalizer\"), 0)"), 0, OK, "_j_2 ok");
}

static bool is_closed_by_peer(int fd)
{
	char bytes[4096];
	struct pollfd wait = {fd, POLLIN};

	return poll(&wait, 1, 0) > 0 && read(fd, bytes, sizeof(bytes)) <= 0;
}

static void add_hello(struct buffer *out, Wire__Hello__Peer peer, uint32_t protocol,
                      bool (*offers)(const struct service *service))
{
	struct arena arena = ARENA(MIB);
	Wire__Hello hello;

	REQUIRE(announce(&hello, peer, offers, &arena));
	hello.protocol = protocol;
	hello.name = (char *)"stand-in";
	REQUIRE(frame_add(out, FRAME(HELLO, hello, &hello)));
	arena_free(&arena);
}

static int send_bytes(const char *socket, struct buffer *bytes)
{
	int fd = address_connect_unix(socket);

	REQUIRE(fd >= 0 && file_write_fd(fd, bytes->data, bytes->length));
	buffer_free(bytes);
	return fd;
}

TEST(garbage_closes_that_link_alone)
{
	const char *sockets[] = {scratch("ndu/ndu.sock"), format("%s/nlm.sock", nlm_home("a"))};
	uint64_t seed = 1;

	cluster_start();
	struct omis *tool = tool_connect(NULL, NULL);

	attach(tool, puppet_start("a", "app", NULL));
	for (int round = 0; round < 200; round++) {
		struct buffer bytes = {0};
		char length = (char)(1 + random_below(&seed, 100));

		if (round % 4 >= 2)
			add_hello(&bytes, WIRE__HELLO__PEER__TOOL, 1, NULL);
		buffer_add(&bytes, (char[]){0, 0, 0, length}, 4);
		while (length--)
			buffer_add_char(&bytes, (char)random_below(&seed, 256));
		buffer_add_string(&bytes, "GET / HTTP/1.1\r\n\r\n");
		int fd = send_bytes(sockets[round % 2], &bytes);

		EVENTUALLY(is_closed_by_peer(fd));
		close(fd);
	}
	ask_ok(tool, ":jvm_get_memory([j_1])");
}

static bool offers_no_gc(const struct service *service)
{
	return strcmp(service->name, "jvm_run_gc") != 0;
}

TEST(an_old_node_is_asked_only_for_what_it_announced)
{
	Wire__Inventory inventory = WIRE__INVENTORY__INIT;
	struct buffer bytes = {0};

	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	struct watch *watch = watch_start(tool, "node_has_joined(): print([$name])");

	add_hello(&bytes, WIRE__HELLO__PEER__NODE, 0, NULL);
	int too_old = send_bytes(scratch("ndu/ndu.sock"), &bytes);

	EVENTUALLY(is_closed_by_peer(too_old));
	close(too_old);
	add_hello(&bytes, WIRE__HELLO__PEER__NODE, 1, offers_no_gc);
	REQUIRE(frame_add(&bytes, FRAME(INVENTORY, inventory, &inventory)));
	int old = send_bytes(scratch("ndu/ndu.sock"), &bytes);

	watch_await(watch, "stand-in");
	assert_row(ask(tool, ":jvm_run_gc([])"), 0, UNSUPPORTED, "lacks jvm_run_gc");
	omis_set_timeout(tool, 200 * MILLISECOND);
	assert_row(ask(tool, ":jvm_get_memory([])"), 0, TIMEOUT, "node stand-in did not answer");
	close(old);
}

static void send_message(int fd, const Wire__Message *message)
{
	struct buffer bytes = {0};

	REQUIRE(frame_add(&bytes, message) && file_write_fd(fd, bytes.data, bytes.length));
	buffer_free(&bytes);
}

/* Reads on to the first call, and answers that so many JVMs have taken it. */
static void confirm_call(int fd, uint64_t reached)
{
	struct arena arena = ARENA(MIB);
	struct buffer bytes = {0};
	Wire__Done done = WIRE__DONE__INIT;
	Wire__Message *message = NULL;
	struct problem problem;

	for (char byte; !message || message->body_case != WIRE__MESSAGE__BODY_CALL;) {
		EVENTUALLY(read(fd, &byte, 1) == 1);
		buffer_add_char(&bytes, byte);
		REQUIRE(frame_take(&bytes, MIB, &arena, &message, &problem));
	}
	done.id = message->call->id;
	FRAME_SET(done, reached, reached);
	send_message(fd, FRAME(DONE, done, &done));
	buffer_free(&bytes);
	arena_free(&arena);
}

static void await_rule(struct omis *tool, int64_t matched, int64_t covered)
{
	const struct omis_reply *reply;

	EVENTUALLY(cell_number(reply = ask_ok(tool, ":rule_get_counts()"), 0, "matched") == matched);
	assert_int_equal(cell_number(reply, 0, "covered"), covered);
}

TEST(a_rule_covers_what_has_taken_it_on_an_old_node_that_keeps_no_count)
{
	Wire__Inventory inventory = WIRE__INVENTORY__INIT;
	Wire__Event match = WIRE__EVENT__INIT;
	Wire__Event count = WIRE__EVENT__INIT;
	struct buffer bytes = {0};

	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	ask_ok(tool, ":rule_add(\"gcs\", \"gc_has_ended([]): print([])\")");
	add_hello(&bytes, WIRE__HELLO__PEER__NODE, 1, NULL);
	REQUIRE(frame_add(&bytes, FRAME(INVENTORY, inventory, &inventory)));
	int old = send_bytes(scratch("ndu/ndu.sock"), &bytes);

	confirm_call(old, 2);
	await_rule(tool, 2, 2);
	match.request = count.request = 1;
	FRAME_SET(match, reached, 1);
	send_message(old, FRAME(EVENT, event, &match));
	await_rule(tool, 3, 3);
	/* Once a node has given a count, only its counts hold. */
	FRAME_SET(count, covered, 1);
	send_message(old, FRAME(EVENT, event, &count));
	send_message(old, FRAME(EVENT, event, &match));
	await_rule(tool, 4, 1);
	close(old);
}

TEST(a_daemon_refuses_a_taken_home_a_taken_name_and_damaged_state)
{
	const char *const *ndu = WORDS(built("bin/omis-ndu"), "--home", scratch("ndu"));
	struct process *first = ndu_start(NULL);

	assert_contains(process_run(ndu).err, format("(pid %d) already runs", first->pid));
	nlm_start("a", NULL);
	struct process *twin = nlm_launch(NULL, "b", WORDS("--ndu", ndu_address(), "--name", "a"));

	EVENTUALLY(strstr(process_errors(twin), "a node named a is already connected"));
	daemon_stop(first);
	write_file("ndu/ndu.state", "omis-state 2\n", strlen("omis-state 2\n"));
	assert_contains(process_run(ndu).err, "newer omis");
	write_file("ndu/ndu.state", "omis-state 1\n\xff", strlen("omis-state 1\n\xff"));
	assert_contains(process_run(ndu).err, "is damaged");
	assert_string_equal(read_file(scratch("ndu/ndu.state")), "omis-state 1\n\xff");
	assert_int_equal(process_run(join_words(ndu, WORDS("--bogus"))).status, 2);
}

TEST(an_unused_daemon_ends_if_told_to_and_a_long_home_works)
{
	const char *home = scratch(format("%0150d", 0));
	struct process *nlm = process_start(
		WORDS(built("bin/omis-nlm"), "--home", home, "--only", "no-such-jvm", "--idle-exit", "2s"));
	struct omis *tool = tool_new();

	EVENTUALLY(omis_connect(tool, format("unix:%s/nlm.sock", home)) == OMIS_OK);
	assert_string_equal(objects(ask_ok(tool, ":node_get_info([])")), "n_1");
	tool_close(tool);
	assert_int_equal(process_wait(nlm), 0);
	assert_contains(process_errors(nlm), "stopping: idle");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(targets_are_split_converted_and_merged_in_order),
		WORLD_TEST(a_call_too_large_to_pass_on_costs_no_node_its_link),
		WORLD_TEST(tokens_keep_their_meaning_when_daemons_die),
		WORLD_TEST(nodes_join_and_leave_and_a_trap_follows_them),
		WORLD_TEST(a_tool_can_talk_to_one_nlm_while_the_ndu_is_away),
		WORLD_TEST(a_node_from_another_cluster_gets_new_tokens),
		WORLD_TEST(garbage_closes_that_link_alone),
		WORLD_TEST(an_old_node_is_asked_only_for_what_it_announced),
		WORLD_TEST(a_rule_covers_what_has_taken_it_on_an_old_node_that_keeps_no_count),
		WORLD_TEST(a_daemon_refuses_a_taken_home_a_taken_name_and_damaged_state),
		WORLD_TEST(an_unused_daemon_ends_if_told_to_and_a_long_home_works),
	};

	return RUN_TESTS(tests);
}
