/* What `make install` leaves. tests/install.sh tries a whole installation, which takes minutes. */
#include <unistd.h>

#include "tests/harness/terminal.h"
#include "tests/harness/tool.h"

static struct outcome run_installer(const char *action, const char *destination, const char *prefix)
{
	return process_run(WORDS(format("DESTDIR=%s", destination), format("PREFIX=%s", prefix), "sh", "-c",
	                         "cd \"$0\" && tools/packaging/install.sh \"$@\"", checkout("."), action, built(".")));
}

TEST(an_installed_tree_works_where_it_is_put_and_goes_without_a_trace)
{
	const char *root = scratch("the root");
	const char *prefix = format("%s/opt/o&m is", root);
	const char *config = format("%s/etc/omis/omis.conf", prefix);

	check_outcome(run_installer("install", root, "here"), 2, "", "give an absolute path");
	check_outcome(run_installer("install", root, "/opt/o&m is"), 0, "", "");
	ndu_start(NULL);
	struct process *nlm = process_start(WORDS(format("%s/bin/omis-nlm", prefix), "--home", scratch("nlm"), "--name",
	                                          "a", "--only", "installed", "--ndu", ndu_address(), "--extension",
	                                          format("%s/lib/omis/extensions/native.so", prefix)));
	struct puppet *puppet = puppet_start("a", "installed", NULL);

	node_await("a");
	check_outcome(process_run(WORDS(format("%s/bin/omis", prefix), "--connect", ndu_address(),
	                                ":native_get_heap(jvms(\"installed\"))")),
	              0, "j_1", "");
	assert_contains(read_file(format("/proc/%d/maps", puppet->pid)), "/lib/omis/libjvmlm.so");
	check_outcome(process_run(WORDS(format("%s/bin/omis", prefix), "cert", "--help")), 0, "make the CA", "");
	assert_string_equal(
		process_must(WORDS(
			"sh", "-c",
			"for each in \"$0\"/omis \"$0\"/omis-*; do \"$each\" --version; done | cut -d ' ' -f 2 | uniq",
			format("%s/lib/omis", prefix))),
		format("%s\n", omis_version()));
	assert_contains(
		process_must(WORDS(format("PKG_CONFIG_PATH=%s/lib/pkgconfig", prefix), "pkg-config", "--libs", "omis")),
		"-L/opt/o\\&m\\ is/lib -lomis");
	assert_contains(read_file(format("%s/lib/systemd/system/omis-nlm.service", prefix)),
	                "ExecStart=/opt/o&m\\x20is/bin/omis-nlm ");
	assert_contains(read_file(format("%s/share/man/man7/omis-services.7", prefix)), "jvm_run_gc(jvms)");
	for (const char *const *daemon = WORDS("ndu", "nlm"); *daemon; daemon++)
		process_must(WORDS(format("%s/bin/omis-%s", prefix, *daemon), "--config", config, "--check"));

	/* An upgrade spares the agent that a JVM has mapped, and a changed config. */
	process_must(WORDS("sh", "-c", "echo 'label = zone=eu' >>\"$0\"", config));
	check_outcome(run_installer("install", root, "/opt/o&m is"), 0, "", "");
	process_must(omis_command(WORDS(":jvm_run_gc([j_1])")));
	process_signal(nlm, SIGTERM);
	assert_int_equal(process_wait(nlm), 0);
	check_outcome(run_installer("uninstall", root, "/opt/o&m is"), 0, "", "");
	assert_string_equal(process_must(WORDS("find", root, "!", "-type", "d")), format("%s\n", config));
	assert_contains(read_file(config), "zone=eu");
}

static void try_completion(const char *shell, const char *setup)
{
	terminal_open(format("env HOME=%s PATH=%s:/usr/bin:/bin OMIS_CONNECT=%s PS1=ready. %s", scratch(""),
	                     built("bin"), ndu_address(), shell),
	              200, 50);
	terminal_await("ready.");
	terminal_type(format("%s; echo loaded$?", setup), "Enter", "loaded0");
	terminal_type("omis thre", "Tab", "omis threads");
	terminal_type(" --vir", "Tab", "--virtual");
	terminal_type("ca", "Tab", "cart\\ \\$\\(touch\\ harm\\)");
	terminal_type("", "Enter", "Puppet.main");
	terminal_type("omis rules del", "Tab", "rules delete");
	terminal_type("sl", "Tab", "rules delete slow");
	terminal_type("", "C-u", "ready.");
	terminal_type("omis ':jvm_run_g", "Tab", "':jvm_run_gc");
	TMUX("kill-server");
	EVENTUALLY(process_run(WORDS("tmux", "-S", scratch("tmux"), "list-sessions")).status != 0);
	assert_int_equal(access(scratch("harm"), F_OK), -1);
}

TEST(bash_and_zsh_complete_commands_flags_and_live_names)
{
	check_outcome(process_run(WORDS(built("bin/omis"), "--complete", "threads", "")), 0, "", "");
	assert_int_equal(access(scratch("private"), F_OK), -1);
	cluster_start();
	puppet_start("a", "cart $(touch harm)", NULL);
	puppet_start("a", "cat\033[2J", NULL);
	process_must(omis_command(WORDS("rules", "add", "slow", "gc_has_ended([]): print([])")));
	try_completion("bash --norc", format(". %s", checkout("tools/packaging/completion.bash")));
	process_must(WORDS("cp", checkout("tools/packaging/completion.zsh"), scratch("_omis")));
	try_completion("zsh -f", "fpath+=(~); autoload compinit; compinit -u -D");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(an_installed_tree_works_where_it_is_put_and_goes_without_a_trace),
		WORLD_TEST(bash_and_zsh_complete_commands_flags_and_live_names),
	};

	return RUN_TESTS(tests);
}
