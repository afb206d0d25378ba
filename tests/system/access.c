/* Who may do what: roles, ceilings, grants, revocation and the audit log. */
#include <unistd.h>

#include "lang/catalogue/catalogue.h"
#include "tests/harness/network.h"

static struct process *start_ndu(const char *config)
{
	need_network();
	certify("pki", WORDS("ca"));
	return ndu_start(WORDS("--listen", LOOPBACK_NDU, "--tls", certify("pki", WORDS("ndu", "127.0.0.1")), "--config",
	                       write_file("ndu.conf", config, strlen(config))));
}

static const char *reconfigure(struct process *daemon, const char *file, const char *config)
{
	write_file(file, config, strlen(config));
	return daemon_reload(daemon);
}

/* Something of the right type, which names only things that are not there wherever it may. */
static const char *argument_for(const struct service *service, const struct parameter *parameter)
{
	static const char *const tokens[] = {[KIND_NODE] = "n_1",
	                                     [KIND_THREAD] = "t_1_j_1",
	                                     [KIND_CLASS] = "c_Puppet_j_1",
	                                     [KIND_OBJECT] = "o_1_j_1",
	                                     [KIND_REQUEST] = "r_1"};

	if (parameter->use == USE_TARGETS)
		return service->object == KIND_METHOD
		               ? "methods(\"Pulse.beat\", [j_1])"
		               : format("[%s]", service->object < COUNT_OF(tokens) && tokens[service->object]
		                                        ? tokens[service->object]
		                                        : "j_1");
	return parameter->use == USE_AMOUNT        ? "90%"
	       : parameter->type == VALUE_INT      ? format("%d", (int)parameter->least)
	       : parameter->type == VALUE_DURATION ? "1s"
	       : parameter->type == VALUE_LIST     ? "[\"x\"]"
	       : parameter->type == VALUE_BYTES    ? "bytes"
	       : parameter->type == VALUE_BOOL     ? "true"
	       : parameter->type == VALUE_TOKEN    ? "r_1"
	       : parameter->choices ? format("\"%.*s\"", (int)strcspn(parameter->choices, ","), parameter->choices)
	                            : "\"x\"";
}

static const char *call_of(const struct service *service)
{
	const char *arguments = "";

	for (size_t i = 0; i < service_parameter_count(service); i++)
		if (!service->parameters[i].optional || service->parameters[i].use == USE_TARGETS)
			arguments = format("%s%s%s", arguments, i ? ", " : "",
			                   argument_for(service, &service->parameters[i]));
	return format("%s(%s)", service->name, arguments);
}

static void check_denied(struct omis *tool, const char *request, const char *reason)
{
	const struct omis_reply *reply = ask(tool, "%s", request);
	size_t denied = 0;

	for (size_t i = 0; i < omis_reply_count(reply); i++) {
		const struct omis_row *row = row_at(reply, i);

		denied += omis_row_status(row) == OMIS_STATUS_DENIED && strstr(omis_row_error(row), reason);
		if (omis_row_status(row) == OMIS_STATUS_OK &&
		    !(strcmp(omis_row_service(row), "csr_define") == 0 && !cell_number(reply, i, "matched")))
			FAIL("%s ran:\n%s", request, rows_text(reply));
	}
	if (!denied)
		FAIL("%s was not denied with \"%s\":\n%s", request, reason, rows_text(reply));
}

/* Gives how many services and fields are above the role. */
static size_t walk(struct omis *tool, enum role role, const char *reason, bool only_of_nodes)
{
	const struct service *service;
	const struct column *field;
	size_t count = 0;

	omis_bind_bytes(tool, "bytes", "x", 1);
	for (size_t i = 0; (service = catalogue_at(i)); i++) {
		bool is_event = service_is(service, SERVICE_EVENT);

		if (only_of_nodes && service->place == PLACE_ROOT)
			continue;
		if (service->role > role) {
			check_denied(tool, format(is_event ? "%s: print([])" : ":%s", call_of(service)), reason);
			count++;
		}
		for (size_t k = 0; is_event && service->role <= role && (field = service_field(service, k)); k++) {
			if (field->role <= role)
				continue;
			check_denied(tool, format("%s: print([$%s])", call_of(service), field->name), reason);
			check_denied(tool, format("%s where $%s == null: print([])", call_of(service), field->name),
			             reason);
			count++;
		}
	}
	return count;
}

TEST(each_service_and_field_is_denied_below_its_role_by_the_ndu_and_by_a_ceiling)
{
	start_ndu("");
	struct process *nlm = nlm_start("a", WORDS("--config", write_file("nlm.conf", "", 0)));
	struct puppet *puppet = puppet_start("a", "cart", WORDS("-Ddb.password=hunter2"));
	struct omis *owner = tool_connect(NULL, NULL);

	attach(owner, puppet);
	for (enum role role = ROLE_CONTROL; role >= ROLE_OBSERVE; role--) {
		size_t count = walk(tool_connect(LOOPBACK_NDU, tool_credentials("pki", role_name(role))), role,
		                    "role, and this tool has", false);

		assert_in_range(count, role == ROLE_CONTROL ? 20 : 30, CATALOGUE_MOST);
		reconfigure(nlm, "nlm.conf", format("ceiling = %s", role_name(role)));
		EVENTUALLY(OMIS(":jvm_get_memory([j_1])").status == 0);
		assert_in_range(walk(owner, role, "its NLM's ceiling says so", true), count / 2, count);
		assert_int_equal(walk(tool_connect(nlm_address("a"), NULL), role, "role, and this ", false), count);
		assert_lacks(rows_text(ask_ok(owner, ":jvm_get_info([j_1]) jvm_get_properties([j_1])")), "hunter2");
		assert_int_equal(omis_reply_count(ask(owner, ":jvm_get_traps([j_1])")), 0);
	}
	puppet_start("a", "other", NULL);
	assert_row(ask(owner, ":jvm_get_memory(jvms(\"other\"))"), 0, NOT_ATTACHED, "control role");
	puppet_tell(puppet, "moving");
}

TEST(a_lowered_ceiling_ends_what_it_forbids_and_a_raised_one_brings_it_back)
{
	start_ndu("");
	struct process *nlm = nlm_start("a", WORDS("--config", write_file("nlm.conf", "", 0)));
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *owner = tool_connect(NULL, NULL);
	struct omis *operator= tool_connect(LOOPBACK_NDU, tool_credentials("pki", "control"));
	const char *rule =
		":rule_add(\"peek\", \"method_has_been_entered(methods(\\\"Pulse.beat\\\")): print([$arg2])\")";

	attach(owner, puppet);
	assert_row(ask(operator, "%s", rule), 0, DENIED, "the rule needs the modify role");
	ask_ok(owner, "%s", rule);
	for (const char *const *service = WORDS("get_info", "get_trace", "get_aggregations", "delete"); *service;
	     service++)
		assert_row(ask(operator, ":rule_%s(\"peek\")", *service), 0, DENIED,
		           "the rule peek needs the modify role");
	ask_ok(owner, ":thread_suspend(threads(\"worker-*\")); jvm_get_traps([j_1])");
	reconfigure(nlm, "nlm.conf", "ceiling = observe");
	puppet_tell(puppet, "moving");
	EVENTUALLY(strstr(OMIS("replay", "--rule", "peek").out, "ceiling"));
	assert_int_equal(omis_reply_count(ask(owner, ":jvm_get_traps([j_1])")), 0);
	assert_row(ask(operator, ":rule_get_info()"), 0, OK, "text=null");

	reconfigure(nlm, "nlm.conf", "ceiling = control");
	EVENTUALLY(strstr(rows_text(ask(owner, ":node_get_info([])")), "ceiling=control"));
	puppet_tell(puppet, "Pulse 0");
	assert_contains(OMIS("trace", "Pulse.beat", "j_1", "--for", "1ms").err, "a node's ceiling forbids");
	reconfigure(nlm, "nlm.conf", "");
	EVENTUALLY(strstr(rows_text(ask(owner, ":jvm_get_traps([j_1])")), "method_has_been_entered"));
}

static const char *openssl(const char *const *words)
{
	return process_must(join_words(WORDS("openssl"), words));
}

TEST(a_revoked_or_expired_certificate_is_refused_and_told_which)
{
	struct process *ndu = start_ndu("");
	const char *laptop = certify("pki", WORDS("tool", "laptop", "--role", "control"));
	const char *pager = certify("pki", WORDS("tool", "pager", "--role", "control"));
	const char *serial = openssl(WORDS("x509", "-noout", "-serial", "-in", pager));
	struct watch *watch = watch_start(tool_connect(LOOPBACK_NDU, laptop), "node_has_joined([]): print([$name])");
	struct process *nlm =
		nlm_launch(NULL, "a", WORDS("--ndu", LOOPBACK_NDU, "--tls", certify("pki", WORDS("node", "a"))));

	watch_await(watch, "values=[a]");
	reconfigure(ndu, "ndu.conf", format("revoke = Laptop\nrevoke = a\nrevoke = %s", serial));
	EVENTUALLY((omis_dispatch(watch->tool, 10), watch->ended));
	assert_contains(omis_error(watch->tool), "the certificate of laptop has been revoked");
	check_refused(LOOPBACK_NDU, pager, "the certificate of pager has been revoked");
	EVENTUALLY(strstr(process_errors(nlm), "the certificate of a has been revoked"));
	assert_row(ask(tool_connect(LOOPBACK_NDU, tool_credentials("pki", "observe")), ":node_get_info([])"), 0,
	           UNREACHABLE, "n_1");

	const char *ca = scratch("pki/ca.pem");
	const char *good = tool_credentials("pki", "modify");

	openssl(WORDS("req", "-new", "-key", good, "-subj", "/OU=modify/CN=old", "-out", scratch("old.csr")));
	const char *expired = format(
		"%s%s%s",
		openssl(WORDS("x509", "-req", "-in", scratch("old.csr"), "-CA", ca, "-CAkey", ca, "-days", "-1")),
		openssl(WORDS("pkey", "-in", good)), openssl(WORDS("x509", "-in", ca)));

	check_refused(LOOPBACK_NDU, write_file("expired.pem", expired, strlen(expired)),
	              "this side's certificate has expired");
}

/* The build may be in a directory that only root can enter. */
static struct outcome as_stranger(const char *groups, const char *request)
{
	if (access(scratch("omis"), F_OK) != 0) {
		process_must(WORDS("cp", built("bin/omis"), scratch("omis")));
		process_must(WORDS("chmod", "755", scratch(""), scratch("ndu"), scratch("omis")));
	}
	return process_run(WORDS("ASAN_OPTIONS=detect_leaks=0", "setpriv", "--reuid=61001", "--regid=61001",
	                         format("--groups=%s", groups), scratch("omis"), "--connect", ndu_address(), request));
}

TEST(on_a_unix_socket_a_group_has_what_it_is_granted)
{
	start_ndu("grant = 61002 = observe\ngrant = 61003=Control\n");
	if (process_run(WORDS("setpriv", "--reuid=61001", "true")).status) {
		print_message("skipped: only root can act as another user\n");
		skip();
	}
	check_outcome(as_stranger("61009", ":version()"), 3, "", "uid 61001 may not use this daemon");
	check_outcome(as_stranger("61009,61002", ":tool_get_info()"), 0, "observe", "");
	check_outcome(as_stranger("61002,61003", ":tool_get_info()"), 0, "control", "");
}

TEST(the_audit_log_has_who_asked_for_what_or_it_does_not_run)
{
	const char *file = scratch("audit.log");
	struct process *ndu = start_ndu(format("audit = %s", file));
	struct omis *observer = tool_connect(LOOPBACK_NDU, tool_credentials("pki", "observe"));
	struct omis *owner = tool_connect(NULL, NULL);

	ask_ok(owner, ":version()");
	assert_string_equal(read_file(file), "");
	omis_bind(owner, "which", "two\nlines");
	ask(owner, ":jvm_run_command([j_7], which)");
	ask(observer, ":jvm_run_gc([j_8])");
	assert_int_equal(count_in(read_file(file), "\n"), 2);
	assert_matches(read_file(file),
	               format("*Z audit=1 who=\"uid %d\" pid=%d role=modify needs=modify verdict=allowed "
	                      "request=\":jvm_run_command(?j_7?, which)\" bound.which=\"two*lines\"\n*who=\"observe\" "
	                      "serial=* role=observe needs=control verdict=denied request=\":jvm_run_gc(?j_8?)\"\n",
	                      geteuid(), getpid()));

	for (int i = 0; i < 30; i++)
		ask(observer, ":jvm_run_gc([j_9])");
	assert_int_equal(count_in(read_file(file), "[j_9]"), 30);

	process_must(WORDS("mv", file, scratch("rotated")));
	daemon_reload(ndu);
	process_limit_files(ndu, 10);
	assert_row(ask(owner, ":tool_set_limits(5)"), 0, FAILED, "cannot write its audit file");
	ask_ok(owner, ":version()");
	process_limit_files(ndu, -1);
	ask_ok(owner, ":tool_set_limits(6)");
	assert_matches(read_file(file), "??????????\n*tool_set_limits(6)*\n");

	reconfigure(ndu, "ndu.conf", "");
	for (int i = 0; i < 300; i++)
		ask_ok(owner, ":tool_set_limits(7)");
	assert_int_equal(count_in(process_errors(ndu), "tool_set_limits(7)"), 300);
}

TEST(an_observer_cannot_fill_a_jvm_or_keep_a_rule_out)
{
	start_ndu("");
	nlm_start("a", NULL);
	struct puppet *puppet = puppet_start("a", "cart", NULL);
	struct omis *observer = tool_connect(LOOPBACK_NDU, tool_credentials("pki", "observe"));
	int taken = 0;

	attach(tool_connect(NULL, NULL), puppet);
	omis_bind_string(observer, "big", format("%1000000d", 0));
	while (taken < 50 && !strstr(rows_text(ask(observer, "gc_has_ended([j_1]): print([big])")), "no room"))
		taken++;
	assert_in_range(taken, 1, LIMIT_AGENT_TRAP_MEMORY / 4 / MIB);
	omis_bind_string(observer, "big", "");
	while (taken < LIMIT_AGENT_TRAPS &&
	       !strstr(rows_text(ask(observer, "gc_has_ended([j_1]): print([])")), "no room"))
		taken++;
	assert_in_range(taken, 1, LIMIT_AGENT_TRAPS / 4);
	check_outcome(OMIS("rules", "add", "kept", "gc_has_ended([j_1]): print([])"), 0, "matched 1", "");
}

TEST(a_tool_can_take_a_lower_role_and_never_a_higher)
{
	cluster_start();
	nlm_start("b", WORDS("--ceiling", "observe"));
	puppet_start("a", "app", NULL);
	check_outcome(OMIS("--role", "observe", "attach", "app"), 1, "", "needs the control role");
	check_outcome(OMIS("--role", "control", ":tool_get_info()"), 0, "control", "");
	check_outcome(OMIS("--role", "boss", "ps"), 2, "", "write observe, control or modify");
	check_outcome(OMIS("--connect", nlm_address("b"), "--role", "modify", ":tool_get_info()"), 0, "observe", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_tool_can_take_a_lower_role_and_never_a_higher),
		WORLD_TEST(each_service_and_field_is_denied_below_its_role_by_the_ndu_and_by_a_ceiling),
		WORLD_TEST(a_lowered_ceiling_ends_what_it_forbids_and_a_raised_one_brings_it_back),
		WORLD_TEST(a_revoked_or_expired_certificate_is_refused_and_told_which),
		WORLD_TEST(an_observer_cannot_fill_a_jvm_or_keep_a_rule_out),
		WORLD_TEST(on_a_unix_socket_a_group_has_what_it_is_granted),
		WORLD_TEST(the_audit_log_has_who_asked_for_what_or_it_does_not_run),
	};

	network_isolate();
	return RUN_TESTS(tests);
}
