/* TCP with mutual TLS. */
#include "tests/harness/network.h"

TEST(one_request_collects_in_exactly_the_named_jvms_on_two_hosts)
{
	const char *nodes[] = {"a", "b"};
	const char *const *hosts[2];
	struct puppet *puppets[3];
	int64_t before[3];

	need_network();
	certify("pki", WORDS("ca"));
	ndu_start(WORDS("--listen", "0.0.0.0:7100", "--tls",
	                certify("pki", WORDS("ndu", "127.0.0.1", "192.0.2.1", "192.0.2.5"))));
	for (int i = 0; i < 2; i++) {
		hosts[i] = add_host(i);
		nlm_launch(hosts[i], nodes[i],
		           WORDS("--ndu", format("192.0.2.%d:7100", 4 * i + 1), "--tls",
		                 certify("pki", WORDS("node", nodes[i]))));
		node_await(nodes[i]);
	}
	const char *credentials = tool_credentials("pki", "control");
	struct omis *tool = tool_connect(LOOPBACK_NDU, credentials);

	/* Serial counts a forced collection once, and a large young space keeps others away. */
	for (int i = 0; i < 3; i++) {
		puppets[i] = puppet_launch(hosts[i % 2], nodes[i % 2], "app",
		                           WORDS("-XX:+UseSerialGC", "-Xms64m", "-Xmn48m"));
		puppet_await(puppets[i]);
		assert_string_equal(attach(tool, puppets[i]), format("j_%d", i + 1));
		before[i] = puppet_number(puppets[i], "collections");
	}
	const struct omis_reply *places = ask_ok(tool, ":jvm_get_info([j_1, j_2], [\"node\"])");
	struct watch *watch = watch_start(
		tool, "thread_has_started([]): print([$jvm, $name])\ngc_has_ended([]): print([$jvm, $node])");

	assert_string_not_equal(cell(places, 0, "node"), cell(places, 1, "node"));
	assert_int_equal(count_in(buffer_string(&watch->answers), "ok {matched=3}"), 2);
	const char *out = process_must(WORDS(built("bin/omis"), "--connect", LOOPBACK_NDU, "--tls", credentials,
	                                     "--json", ":jvm_run_gc([j_1,j_2])"));

	assert_int_equal(count_in(out, "\"status\":\"ok\""), 2);
	for (int i = 0; i < 3; i++) {
		assert_int_equal(puppet_number(puppets[i], "collections") - before[i], i < 2);
		puppet_tell(puppets[i], "start newcomer");
		watch_await(watch, format("values=[j_%d, newcomer]", i + 1));
	}
	watch_await(watch, "values=[j_1, n_1]");
	assert_lacks(watch_await(watch, "values=[j_2, n_2]"), "j_3, n_1");

	/* A large reply crosses many TLS records. */
	assert_true(omis_reply_count(ask_ok(tool, ":method_get_info([j_2])")) > 3000);

	/* A cut cable says nothing, so only the heartbeats can tell. */
	struct watch *leaving = watch_start(tool, "node_has_left([]): print([$name, $reason])");

	ask_ok(tool, ":thread_suspend(threads(\"worker-*\", [j_2]))");
	process_must(WORDS("ip", "link", "set", "to-host1", "down"));
	watch_await(leaving, "values=[b, ");
	puppet_tell(puppets[1], "moving");
	const struct omis_reply *reply = ask(tool, ":jvm_get_memory([j_1, j_2])");

	assert_row(reply, 0, OK, "j_1");
	assert_row(reply, 1, UNREACHABLE, "j_2 unreachable {} node b");
	process_must(WORDS("ip", "link", "set", "to-host1", "up"));
	node_await("b");
	ask_ok(tool, ":jvm_get_memory([j_1, j_2])");
}

static void start_loopback_cluster(void)
{
	need_network();
	certify("pki", WORDS("ca"));
	ndu_start(WORDS("--listen", LOOPBACK_NDU, "--tls", certify("pki", WORDS("ndu", "127.0.0.1"))));
}

TEST(the_certificate_carries_the_role)
{
	start_loopback_cluster();
	nlm_start("a", NULL);
	struct omis *observer = tool_connect(LOOPBACK_NDU, tool_credentials("pki", "observe"));
	struct omis *owner = tool_connect(LOOPBACK_NDU, tool_credentials("pki", "modify"));
	struct puppet *puppet = puppet_start("a", "app", WORDS("-Ddb.password=hunter2"));

	assert_row(ask(observer, ":tool_get_info()"), 0, OK, "name=observe, role=observe");
	assert_row(ask(observer, ":jvm_get_memory(jvms(\"app\"))"), 0, NOT_ATTACHED, "control role");
	attach(owner, puppet);
	ask_ok(observer, ":jvm_get_memory(jvms(\"app\"))");
	const struct omis_reply *reply = ask(observer, ":print([1]); jvm_run_gc([j_1]) thread_suspend([j_1])");

	assert_int_equal(omis_reply_count(reply), 2);
	assert_row(reply, 0, DENIED, "jvm_run_gc needs the control role");
	assert_row(reply, 1, DENIED, "thread_suspend");
	assert_row(ask(observer, "thread_has_started([]): thread_suspend([$thread])"), 0, DENIED, "thread_suspend");
	assert_int_equal(omis_reply_count(ask(observer, ":csr_get_info([])")), 0);

	const char *look = ":jvm_get_info([j_1]) jvm_get_counters([j_1])";

	assert_lacks(rows_text(ask(observer, "%s", look)), "hunter2");
	assert_contains(rows_text(ask(observer, "%s", look)), "-Ddb.password=***");
	assert_contains(rows_text(ask(owner, "%s", look)), "-Ddb.password=hunter2");

	const char *request = omis_row_object(row_at(ask_ok(owner, "gc_has_ended([]): print([])"), 0));

	assert_row(ask(observer, ":csr_delete([%s])", request), 0, UNKNOWN_OBJECT, request);
}

TEST(secrets_and_the_applications_data_need_the_modify_role)
{
	start_loopback_cluster();
	nlm_start("a", NULL);
	struct omis *operator= tool_connect(LOOPBACK_NDU, tool_credentials("pki", "control"));
	struct omis *owner = tool_connect(LOOPBACK_NDU, tool_credentials("pki", "modify"));
	struct puppet *puppet = puppet_start(
		"a", "app",
		WORDS("-Ddb.password=hunter2", "-Ddb.url=pg://me:hunter2@db", "-XX:OnError=page --token hunter2"));
	const char *look = ":jvm_get_properties([j_1]) jvm_get_flags([j_1], \"OnError\") mbean_get([j_1], "
			   "\"java.lang:*\") mbean_get([j_1], \"shop:*\")";

	attach(operator, puppet);
	puppet_tell(puppet, "Zoo till");
	const struct omis_reply *masked = ask_ok(operator, "%s", look);

	assert_lacks(rows_text(masked), "hunter2");
	assert_lacks(rows_text(masked), "classified");
	assert_lacks(rows_text(masked), "out of order");
	row_with(masked, "name=db.password, value=***");
	row_with(masked, "attribute=Limit, value=5");
	row_with(masked, "attribute=Owner, value=null, note=only the modify role");
	assert_int_equal(count_in(rows_text(ask_ok(owner, "%s", look)), "hunter2"), 8);
	struct watch *high = watch_start(owner, "user_event_has_been_raised(): print([$name])");
	struct watch *low = watch_start(operator, "user_event_has_been_raised(): print([$name])");

	ask_ok(operator, ":user_event_raise(\"upward\")");
	ask_ok(owner, ":user_event_raise(\"downward\")");
	assert_contains(watch_await(low, "downward"), "upward");
	assert_lacks(watch_await(high, "downward"), "upward");
	assert_row(ask(operator, ":file_get([], \"%s\")",
	               cell(ask_ok(owner, ":jvm_dump_heap([j_1], \"%s\")", scratch("")), 0, "file")),
	           0, DENIED, "modify role");
}

TEST(wrong_certificates_are_refused_with_the_reason)
{
	start_loopback_cluster();
	certify("other", WORDS("ca"));
	const char *own = tool_credentials("pki", "modify");
	const char *foreign = read_file(tool_credentials("other", "modify"));
	const char *ca = read_file(scratch("pki/ca.pem"));
	const char *node = certify("pki", WORDS("node", "a", "127.0.0.1"));

	check_refused(LOOPBACK_NDU, scratch("other/tool-modify.pem"), "the peer's certificate is from another CA");
	/* This one trusts the NDU, which must still not trust it. */
	const char *mixed = format("%s%.*s", foreign, (int)(strstr(ca, "-----BEGIN PRIVATE") - ca), ca);

	check_refused(LOOPBACK_NDU, write_file("mixed.pem", mixed, strlen(mixed)),
	              "this side's certificate is from another CA");
	check_refused(LOOPBACK_NDU, node, "not a tool's");
	check_refused("localhost:7100", own, "hostname mismatch");

	struct process *as_tool = nlm_launch(NULL, "modify", WORDS("--ndu", LOOPBACK_NDU, "--tls", own));
	struct process *as_other = nlm_launch(NULL, "b", WORDS("--ndu", LOOPBACK_NDU, "--tls", node));

	EVENTUALLY(strstr(process_errors(as_tool), "not a node's"));
	EVENTUALLY(strstr(process_errors(as_other), "is for node a, not b"));
	assert_int_equal(omis_reply_count(ask(tool_connect(LOOPBACK_NDU, own), ":node_get_info([])")), 0);
}

TEST(a_node_finds_an_ndu_whose_name_has_moved)
{
	static const char hosts[] = "127.0.0.2 monitor.test\n";

	need_network();
	certify("pki", WORDS("ca"));
	ndu_start(WORDS("--listen", LOOPBACK_NDU, "--tls", certify("pki", WORDS("ndu", "monitor.test"))));
	const char *file = write_file("hosts", hosts, strlen(hosts));
	struct process *nlm =
		nlm_launch(WORDS("unshare", "--mount", "sh", "-c", "mount --bind $0 /etc/hosts && exec \"$@\"", file),
	                   "a", WORDS("--ndu", "monitor.test:7100", "--tls", certify("pki", WORDS("node", "a"))));

	EVENTUALLY(strstr(process_errors(nlm), "no link to the NDU"));
	assert_contains(process_errors(nlm), "Connection refused");
	/* In place, since the mount is of this very file. */
	process_must(WORDS("sh", "-c", "echo 127.0.0.1 monitor.test 1<>$0", file));
	node_await("a");
}

TEST(tcp_is_never_plain)
{
	need_network();
	struct outcome daemon =
		process_run(WORDS(built("bin/omis-ndu"), "--home", scratch("ndu"), "--listen", LOOPBACK_NDU));
	struct outcome tool = process_run(WORDS(built("bin/omis"), "--connect", LOOPBACK_NDU, "ps"));

	assert_int_equal(daemon.status, 1);
	assert_contains(daemon.err, "TCP is always TLS");
	assert_int_equal(tool.status, 2);
	assert_contains(tool.err, "TCP is always TLS");
}

TEST(cert_overwrites_nothing_and_keeps_keys_private)
{
	const char *ca = certify("pki", WORDS("ca"));
	const char *before = read_file(ca);
	const char *const *cert = WORDS(built("bin/omis"), "cert", "--dir", scratch("pki"));

	assert_contains(process_run(join_words(cert, WORDS("ca"))).err, "remove it first");
	assert_string_equal(read_file(ca), before);
	assert_string_equal(process_must(WORDS("stat", "-c", "%a", tool_credentials("pki", "observe"))), "600\n");
	assert_int_equal(count_in(read_file(scratch("pki/tool-observe.pem")), "BEGIN PRIVATE KEY"), 1);
	assert_int_equal(process_run(join_words(cert, WORDS("node", "../escape"))).status, 2);
	assert_int_equal(process_run(join_words(cert, WORDS("ndu", "a,URI:b"))).status, 2);
	assert_int_equal(process_run(join_words(cert, WORDS("tool", "x", "--role", "node"))).status, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(one_request_collects_in_exactly_the_named_jvms_on_two_hosts),
		WORLD_TEST(the_certificate_carries_the_role),
		WORLD_TEST(secrets_and_the_applications_data_need_the_modify_role),
		WORLD_TEST(wrong_certificates_are_refused_with_the_reason),
		WORLD_TEST(a_node_finds_an_ndu_whose_name_has_moved),
		WORLD_TEST(tcp_is_never_plain),
		WORLD_TEST(cert_overwrites_nothing_and_keeps_keys_private),
	};

	network_isolate();
	return RUN_TESTS(tests);
}
