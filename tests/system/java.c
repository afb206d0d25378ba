/* The Java API. Most of its tests are in tests/junit. */
#include <sys/stat.h>

#include "tests/harness/tool.h"

static const char *class_path(void)
{
	return format("%s:%s:%s", class_path_with(WORDS("junit4", "hamcrest")), built("tests/junit"),
	              built("lib/omis.jar"));
}

TEST(the_junit_tests_pass_with_no_daemon_and_no_agent)
{
	mkdir(scratch("tmp"), 0700);
	struct outcome outcome = process_run(
		join_words(java_command("a", NULL,
	                                WORDS(class_path(), "-XX:+DisableExplicitGC",
	                                      format("-Djava.io.tmpdir=%s", scratch("tmp")), "-Xcheck:jni",
	                                      jdk_version() >= 24 ? "--enable-native-access=ALL-UNNAMED" : NULL)),
	                   WORDS("org.junit.runner.JUnitCore", "OmisTest")));

	check_outcome(outcome, 0, "OK (10 tests)", "");
	assert_lacks(outcome.out, "at omis.");
	assert_string_equal(outcome.err, "");
	assert_string_equal(process_must(WORDS("ls", "-A", scratch("tmp"))), "");
}

TEST(a_jvm_that_uses_it_can_still_be_attached_and_probed)
{
	static const char probe[] = "method_has_exited(methods(\"Mirror.work\")): @sum = sum($return)";

	cluster_start();
	struct puppet *puppet = puppet_start(
		"a", "app", WORDS(class_path(), jdk_version() >= 24 ? "--enable-native-access=ALL-UNNAMED" : NULL));
	struct omis *tool = tool_connect(NULL, NULL);

	assert_contains(puppet_tell(puppet, format("Mirror %s", probe)), "matched=1");
	assert_row(ask(tool, ":jvm_get_info([])"), 0, OK, "attached=false");
	attach(tool, puppet);
	ask_ok(tool, "%s", probe);
	puppet_tell(puppet, "Mirror work 4");
	assert_int_equal(cell_number(ask_ok(tool, ":agg_get(@sum)"), 0, "value"), 5);
	ask_ok(tool, ":jvm_detach([j_1])");
	puppet_tell(puppet, "Mirror work 9");
	assert_contains(puppet_tell(puppet, "Mirror :agg_get(@sum)"), "value=15");
}

TEST(with_no_place_for_its_library_it_says_what_to_do)
{
	struct puppet *stuck = puppet_start("a", NULL, WORDS(class_path(), "-Djava.io.tmpdir=/proc"));
	struct puppet *told = puppet_start("a", NULL,
	                                   WORDS(class_path(), "-Djava.io.tmpdir=/proc",
	                                         format("-Domis.library=%s", built("lib/libomis-java.so"))));

	told->may_print = jdk_version() >= 24;
	for (int i = 0; i < 2; i++)
		assert_contains(puppet_tell(stuck, "Mirror :version()"),
		                "or -Domis.library set to the path of libomis-java.so");
	assert_contains(puppet_tell(told, "Mirror :version()"), "name=omis.jar");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(the_junit_tests_pass_with_no_daemon_and_no_agent),
		WORLD_TEST(a_jvm_that_uses_it_can_still_be_attached_and_probed),
		WORLD_TEST(with_no_place_for_its_library_it_says_what_to_do),
	};

	return RUN_TESTS(tests);
}
