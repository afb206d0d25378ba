/* The daemons' config files, labels, attach policy and logs. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/harness/tool.h"

static const char *write_config(const char *text)
{
	return write_file("omis.conf", text, strlen(text));
}

static void check_fault(const char *daemon, const char *text, const char *message)
{
	check_outcome(process_run(WORDS(built(daemon), "--check", "--config", write_config(text))), 2, "",
	              format("omis.conf, %s", message));
}

TEST(a_fault_names_the_file_the_line_and_the_key)
{
	check_fault("bin/omis-nlm", "# a comment\r\n\r\ncieling = observe\r\n",
	            "line 3, cieling: there is no such key");
	check_fault("bin/omis-nlm", "[nlm]\nceiling = root", "line 2, ceiling: \"root\" is no role");
	check_fault("bin/omis-nlm", "name = a\nname = b", "line 2, name: it is given twice");
	check_fault("bin/omis-nlm", "label = zone", "line 1, label: write KEY=VALUE");
	check_fault("bin/omis-nlm", "ndu =", "line 1, ndu: it needs a value");
	check_fault("bin/omis-ndu", "ceiling = observe", "line 1, ceiling: only the NLM has it");
	check_fault("bin/omis-ndu", "grant = no-such-group=observe", "line 1, grant: this host has no group");
	check_fault("bin/omis-ndu", "revoke = alice, bob", "line 1, revoke: write one name or one serial");
	check_fault("bin/omis-nlm", "never-attach = jvms(\"db*\")",
	            "line 1, never-attach: write only what jvms() takes");
	check_fault("bin/omis-nlm", "run-as = no-such-user", "line 1, run-as: this host has no user");
	check_fault("bin/omis-ndu", "version = 2", "line 1, version: this omis reads version 1");
	check_fault("bin/omis-ndu", "\nlisten", "line 2: write KEY = VALUE");
	check_fault("bin/omis-ndu", format("audit = %9000d", 1), "line 1: a line may have");
	process_must(WORDS("chmod", "666", write_config("")));
	check_outcome(process_run(WORDS(built("bin/omis-ndu"), "--config", scratch("omis.conf"))), 2, "",
	              "other users can write");
}

TEST(a_config_reads_the_same_however_it_was_saved_and_a_bad_reload_changes_nothing)
{
	const char *const saved[] = {
		"[ndu]\naudit = /no/such/place\n[nlm]\nlabel = zone=eu\nnever-attach = vault*\n",
		"\xEF\xBB\xBF[NLM]\r\n  Label = zone=eu ; where\r\nNEVER_ATTACH: \"vault*\"",
	};

	ndu_start(NULL);
	struct process *nlm = nlm_start("a", WORDS("--config", write_config("")));
	struct omis *tool = tool_connect(NULL, NULL);

	puppet_start("a", "vault", NULL);
	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		write_config("");
		daemon_reload(nlm);
		assert_row(ask(tool, ":jvm_get_info(jvms(\"zone=eu\"))"), 0, UNKNOWN_OBJECT, "matches nothing");
		write_config(saved[i]);
		assert_contains(daemon_reload(nlm), "read again");
		assert_row(ask(tool, ":jvm_get_info(jvms(\"zone=eu\"), [\"labels\"])"), 0, OK, "zone=eu");
		assert_row(ask(tool, ":jvm_attach([j_1])"), 0, DENIED, "never-attach");
	}
	write_config("label = zone=us\nattach = *\nceiling = top");
	assert_contains(daemon_reload(nlm), "omis.conf, line 3, ceiling");
	assert_row(ask(tool, ":jvm_get_info(jvms(\"zone=eu\"), [\"attached\"])"), 0, OK, "attached=false");
	write_config("attach = vault\nlisten = unix:/tmp/unused");
	assert_contains(daemon_reload(nlm), "listen has changed, which takes a restart");
	EVENTUALLY(strstr(rows_text(ask(tool, ":jvm_get_info([j_1], [\"attached\"])")), "attached=true"));
}

TEST(under_journald_a_line_has_its_priority_and_no_time)
{
	const char *log = write_file("journal", "", 0);
	struct stat info;

	REQUIRE(stat(log, &info) == 0);
	process_run(WORDS(format("JOURNAL_STREAM=%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino), "sh", "-c",
	                  "exec \"$0\" --config missing 2>>\"$1\"", built("bin/omis-ndu"), log));
	assert_matches(read_file(log), "<4>cannot read the config missing: *\n");
}

TEST(systemd_hears_that_a_daemon_is_ready_once_it_listens)
{
	struct sockaddr_un place = {AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char heard[16] = "";

	snprintf(place.sun_path, sizeof(place.sun_path), "%s", scratch("notify"));
	REQUIRE(bind(fd, (struct sockaddr *)&place, sizeof(place)) == 0);
	struct process *ndu = process_start(
		WORDS(format("NOTIFY_SOCKET=%s", place.sun_path), built("bin/omis-ndu"), "--home", scratch("ready")));

	EVENTUALLY(recv(fd, heard, sizeof(heard) - 1, 0) > 0);
	close(fd);
	assert_string_equal(heard, "READY=1");
	ask_ok(tool_connect(format("unix:%s", scratch("ready/ndu.sock")), NULL), ":tool_get_info()");
	process_signal(ndu, SIGTERM);
	assert_int_equal(process_wait(ndu), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_fault_names_the_file_the_line_and_the_key),
		WORLD_TEST(a_config_reads_the_same_however_it_was_saved_and_a_bad_reload_changes_nothing),
		WORLD_TEST(under_journald_a_line_has_its_priority_and_no_time),
		WORLD_TEST(systemd_hears_that_a_daemon_is_ready_once_it_listens),
	};

	return RUN_TESTS(tests);
}
