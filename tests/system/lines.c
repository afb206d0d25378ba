/* Probes between lines, locals, steps and watched fields, as requests. */
#include <inttypes.h>

#include "protocol/base/file.h"
#include "tests/harness/marks.h"
#include "tests/harness/tool.h"

#define CLASSES "[classes(\"Ledger\"), classes(\"Ledger$*\")]"
#define JDWP "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"

static const char *at(const char *mark, const char *rest)
{
	return format("thread_has_reached_line(" CLASSES ", %d)%s\n", LEDGER(mark), rest);
}

static const char *debug_option(void)
{
	return format("%s,debug", agent_option("a"));
}

static void await_done(struct puppet *puppet, int64_t count)
{
	EVENTUALLY(puppet_number(puppet, "Ledger done") == count);
}

/* Gives the thread. */
static const char *stop_at(struct omis *tool, struct puppet *puppet, const char *mark, const char *command)
{
	struct watch *watch = watch_start(tool, at(mark, ": thread_suspend([$thread]); csr_disable([$request])"));

	puppet_tell(puppet, command);
	const char *thread = strstr(watch_await(watch, "csr_disable"), "t_");

	return format("%.*s", (int)strcspn(thread, " "), thread);
}

static const char *local(struct omis *tool, const char *thread, int frame, const char *path)
{
	return cell(ask_ok(tool, ":thread_get_locals([%s], %d, %s)", thread, frame, path), 0, "value");
}

TEST(a_line_gives_its_variables_in_loops_lambdas_and_inner_classes)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, WORDS("-Xverify:all"));
	const char *before = puppet_tell(puppet, "Ledger shapes 3");
	const char *hash = rows_text(ask_ok(tool, ":class_get_info([c_Ledger_j_1], [\"hash\"])"));
	const char *script = "";
	static const char *const logs[][2] = {
		{"head", " where $local.i > 0: print([\"head\", $local.i])"},
		{"body", " where $local.i == 2: print([\"body\", $local.total, $this.owner])"},
		{"lambda", ": print([\"lambda\", $local.item, $local.count])"},
		{"inner", ": print([\"inner\", $local.count, $local.total])"},
		{"long", ": print([\"long\", $line])"},
		{"finally", ": print([\"finally\", $depth > 3])"},
		{"kinds", ": print([$local])"},
	};

	for (size_t i = 0; i < COUNT_OF(logs); i++)
		script = format("%s%s", script, at(logs[i][0], logs[i][1]));
	struct watch *watch = watch_start(tool, script);

	assert_int_equal(count_in(buffer_string(&watch->answers), "matched=1"), COUNT_OF(logs));
	assert_string_equal(puppet_tell(puppet, "Ledger shapes 3"), before);
	puppet_tell(puppet, "Ledger kinds");
	assert_contains(watch_await(watch, "z="),
	                "{z=true, b=-2, c=x, s=-4, j=1099511627776, f=0.1, d=-2.25, array=[7, 8]}");
	for (const char *const *part =
	             WORDS("[head, 1]", "[head, 2]", "[body, [1], main]", "[lambda, 1, 3]", "[lambda, 2, 3]",
	                   "[inner, 3, [12]]", format("[long, %d]", LEDGER("long")), "[finally, true]");
	     *part; part++)
		assert_contains(buffer_string(&watch->events), *part);
	assert_int_equal(watch->event_count, 9);
	ask_ok(tool, ":csr_delete([])");
	EVENTUALLY(strcmp(rows_text(ask_ok(tool, ":class_get_info([c_Ledger_j_1], [\"hash\"])")), hash) == 0);
}

static void compile_without(const char *name, const char *debug_flag)
{
	const char *source = format("public class %s {\npublic static int run() {\nreturn twice(4);\n}\nstatic int "
	                            "twice(int n) {\nreturn 2 * n;\n}}\n",
	                            name);

	process_must(WORDS(jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1", debug_flag,
	                   write_file(format("%s.java", name), source, strlen(source))));
}

TEST(a_line_that_cannot_fire_says_why_and_one_that_is_not_loaded_waits)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	struct watch *early = watch_start(
		tool, format("%s%s", at("late", ": print([$local.number])"), at("first", ": print([$local.nope])")));

	assert_int_equal(count_in(buffer_string(&early->answers), "matched=0"), 2);
	puppet_tell(puppet, "Ledger shapes 1");
	watch_await(early, "waits for inner classes such as Ledger$");
	watch_await(early,
	            format("nope is not in scope at line %d; that line has this, memo, amount", LEDGER("first")));
	puppet_tell(puppet, "Ledger late 21");
	watch_await(early, "values=[21]");
	const struct omis_reply *reply = ask(tool, "%s", at("blank", ": print([])"));

	assert_row(reply, 0, FAILED,
	           format("has no code in Ledger; the nearest lines are %d and %d", LEDGER("first"), LEDGER("call")));
	assert_int_equal(omis_reply_count(reply), 1);
	assert_row(ask(tool, "%s", at("call", " where $local.fee > 1: print([])")), 0, FAILED,
	           "that line has this, memo, amount, tags");

	compile_without("Bare", "-g:none");
	compile_without("Plain", "-g:source,lines");
	puppet_tell(puppet, format("Probed define %s", scratch("Bare.class")));
	puppet_tell(puppet, format("Probed define %s", scratch("Plain.class")));
	assert_row(ask(tool, "thread_has_reached_line(classes(\"Bare\"), 6): print([])"), 0, FAILED,
	           "Bare has no line numbers; compile it with -g");
	assert_row(ask(tool, "thread_has_reached_line(classes(\"Plain\"), 6): print([$local.n])"), 0, FAILED,
	           "has no table of local variables; compile it with -g; that line has arg1");
	struct watch *plain = watch_start(tool, "thread_has_reached_line(classes(\"Plain\"), 6): print([$local])");

	assert_int_equal(puppet_number(puppet, "Probed call 1"), 8);
	watch_await(plain, "{arg1=4}");
}

/* Defines a class, with a name in it changed to one of the same length that Java would refuse. */
static void define_renamed(struct puppet *puppet, const char *class, const char *body, const char *from, const char *to)
{
	const char *source = format("public class %s { %s }\n", class, body);
	struct buffer bytes = {0};
	size_t length = strlen(from);

	process_must(WORDS(jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1", "-g",
	                   write_file(format("%s.java", class), source, strlen(source))));
	REQUIRE(file_read(scratch(format("%s.class", class)), &bytes, MIB));
	for (char *name; (name = memmem(bytes.data, bytes.length, from, length));)
		memcpy(name, to, length);
	puppet_tell(puppet, format("Probed define %s", write_file("renamed.class", bytes.data, bytes.length)));
	buffer_free(&bytes);
}

/* Clojure lets any variable have that name. */
TEST(a_number_that_is_called_this_is_not_taken_for_an_object)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);

	define_renamed(puppet, "Odd", "public static long run() {\nlong thiz = 8;\nreturn thiz; }", "thiz", "this");
	struct watch *watch = watch_start(
		tool, "thread_has_reached_line(classes(\"Odd\"), 3): thread_get_locals([$thread], 0, \"nope\")");

	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
	watch_await(watch, "no variable or field nope is in scope; the frame has this");
}

/* Kotlin names classes after functions, whose names may have brackets. */
TEST(a_bracket_in_the_name_of_an_arguments_class_does_not_begin_the_result)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	struct watch *watch =
		watch_start(tool, "thread_has_reached_line(classes(\"Odd*\"), 0) where $leaves: print([$local])");

	define_renamed(puppet, "Odd_L",
	               "public static int run() { return eight(null); }\nstatic int eight(Odd_L odd) { return 8; }",
	               "Odd_L", "Odd)L");
	assert_int_equal(puppet_number(puppet, "Probed call 0"), 8);
	watch_await(watch, "odd=null");
	assert_string_equal(cell(ask_ok(tool, ":method_invoke(methods(\"Odd*.eight\"), null, [null])"), 0, "value"),
	                    "8");
}

TEST(a_method_with_no_room_for_every_line_still_takes_a_breakpoint)
{
	enum {
		LINES = 400
	};
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, WORDS("-Xverify:all"));
	const char *source = "public class Tall { public static int run() {\nint sum = 0, a = 1, b = 2, c = 3;\n";

	for (int i = 0; i < LINES; i++)
		source = format("%ssum += a;\n", source);
	source = format("%sreturn sum; }}\n", source);
	process_must(WORDS(jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1", "-g",
	                   write_file("Tall.java", source, strlen(source))));
	puppet_tell(puppet, format("Probed define %s", scratch("Tall.class")));
	struct watch *watch = watch_start(
		tool, "thread_has_reached_line(classes(\"Tall\"), 13) where $local.sum < 0: thread_suspend([$thread])\n"
		      "thread_has_reached_line(classes(\"Tall\"), 23): print([$local.sum])\n"
		      "thread_has_reached_line(classes(\"Tall\"), 0): @lines = count()");

	assert_matches(buffer_string(&watch->answers), "*r_1 ok {matched=1}*r_2 ok {matched=1}*");
	assert_int_equal(puppet_number(puppet, "Probed call 0"), LINES);
	watch_await(watch, "values=[20]");
	assert_contains(buffer_string(&watch->answers), "no room for a probe at every line");
}

TEST(a_breakpoint_holds_one_thread_shows_its_frame_and_ends_with_its_tool)
{
	struct omis *other;
	struct puppet *puppet = start_attached(&other, NULL);
	struct omis *tool = tool_connect(NULL, NULL);

	puppet_tell(puppet, "Ledger post 0");
	struct watch *watch = watch_start(
		tool,
		at("check",
	           " where $local.amount > 50: thread_suspend([$thread]) thread_get_locals([$thread], 0, \"fee\")"));

	puppet_tell(puppet, "Ledger start 70");
	assert_contains(watch_await(watch, "name=fee"), "value=8");
	puppet_tell(puppet, "Ledger start 80");
	puppet_tell(puppet, "Ledger start 90");
	await_done(puppet, 2);
	assert_row(ask(tool, ":jvm_get_traps([])"), 0, OK, "fired=1, passed=2");
	const char *thread = omis_row_object(row_at(ask_ok(tool, ":thread_get_info(threads(\"clerk-70\"))"), 0));

	assert_row(ask(tool, ":thread_get_backtrace([%s], 1)", thread), 0, OK,
	           format("method=post, file=Ledger.java, line=%d", LEDGER("check")));
	ask_ok(tool, ":jvm_run_gc([j_1])");
	assert_matches(
		rows_text(ask_ok(other, ":thread_get_locals([%s])", thread)),
		"*name=this, type=Ledger,*name=memo, type=java.lang.String, value=rent*name=amount, type=int, value=70*"
		"name=tags, type=java.util.ArrayList, value=[[]a, rent]*name=fee*");
	assert_string_equal(local(tool, thread, 0, "\"tags.1\""), "rent");
	assert_string_equal(local(tool, thread, 0, "[\"limits\", \"day.max\"]"), "500");
	assert_string_equal(local(tool, thread, 0, "\"MAIN.owner.length\""), "4");
	assert_row(ask(tool, ":thread_get_locals([%s], 0, \"tags.2\")", thread), 0, FAILED, "an array of 2");
	assert_row(ask(tool, ":thread_get_locals([%s], 0, \"this.nope\")", thread), 0, FAILED,
	           "it has owner, limits, fees, balance");
	assert_row(ask(tool, ":thread_get_locals([%s], 0, \"nope\")", thread), 0, UNKNOWN_OBJECT,
	           "this, memo, amount, tags, fee");
	assert_row(ask(tool, ":thread_get_locals(threads(\"main\"))"), 0, FAILED, "suspend it first");
	for (const char *const *request = WORDS(":thread_get_locals([%s], 1)", ":thread_step([%s], \"over\")",
	                                        "thread_has_stepped([%s]): print([])",
	                                        "field_has_been_modified([%s], \"balance\"): print([])");
	     *request; request++)
		assert_row(ask(tool, *request, thread), 0, UNSUPPORTED, "`debug` option");

	assert_row(ask(other, ":jvm_arm_trap([], r_1, false)"), 0, OK, "found=false, held=[]");
	assert_row(ask(tool, ":jvm_arm_trap([], r_1, false); thread_resume([%s])", thread), 0, OK,
	           format("found=true, held=[%s]", thread));
	puppet_tell(puppet, "Ledger start 60");
	await_done(puppet, 4);
	watch = watch_start(tool, at("book", ": thread_suspend([$thread], 2)"));
	for (int i = 0; i < 3; i++)
		puppet_tell(puppet, "Ledger start 1");
	await_done(puppet, 5);
	EVENTUALLY((omis_dispatch(tool, 10), watch->event_count == 2));
	tool_close(tool);
	await_done(puppet, 7);
}

TEST(a_thread_that_is_stopped_in_a_class_initialiser_keeps_the_agent_from_loading)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	struct watch *watch = watch_start(tool, at("made", ": thread_suspend([$thread])"));

	REQUIRE(file_write_fd(puppet->process->input, "Ledger done\n", strlen("Ledger done\n")));
	watch_await(watch, "thread_suspend");
	assert_string_equal(local(tool, omis_row_object(row_at(ask_ok(tool, ":thread_get_info(threads(\"main\"))"), 0)),
	                          0, "\"owner\""),
	                    "main");
	assert_row(ask(tool, "%s", at("book", ": print([])")), 0, UNSUPPORTED, "a thread is suspended");
	ask_ok(tool, ":thread_resume(threads(\"main\"))");
	puppet_await(puppet);
}

/* Gives "method:line" of where it arrives. */
static const char *step(struct watch *steps, const char *thread, const char *how)
{
	size_t before = steps->event_count;

	buffer_clear(&steps->events);
	ask_ok(steps->tool, ":thread_step([%s], \"%s\")", thread, how);
	EVENTUALLY((omis_dispatch(steps->tool, 10), steps->event_count > before));
	const char *text = strstr(buffer_string(&steps->events), "text=") + strlen("text=");

	return format("%.*s", (int)strcspn(text, "}"), text);
}

#define STEPS "thread_has_stepped([]): printf(\"%s:%d\", [$name, $line])"

static void assert_step(struct watch *steps, const char *thread, const char *how, const char *method, const char *mark)
{
	assert_string_equal(step(steps, thread, how), format("%s:%d", method, LEDGER(mark)));
}

static struct puppet *start_debuggable(struct omis **tool, const char *other_agent)
{
	cluster_start();
	struct puppet *puppet = puppet_start("a", "app", WORDS(debug_option(), other_agent));

	*tool = tool_connect(NULL, NULL);
	attach(*tool, puppet);
	puppet_tell(puppet, "Ledger post 0");
	return puppet;
}

TEST(with_the_option_threads_step_frames_are_read_and_fields_are_watched)
{
	struct omis *tool;
	struct puppet *puppet = start_debuggable(&tool, NULL);
	struct watch *steps = watch_start(tool, STEPS);
	const char *thread = stop_at(tool, puppet, "first", "Ledger start -30");

	assert_string_equal(local(tool, thread, 1, "\"amount\""), "-30");
	assert_step(steps, thread, "into", "Ledger.post", "call");
	assert_step(steps, thread, "into", "Ledger$Flat.on", "fee");
	assert_string_equal(local(tool, thread, 1, "\"tags.0\""), "a");
	assert_step(steps, thread, "over", "Ledger$Flat.on", "feeResult");
	assert_string_equal(local(tool, thread, 0, "\"fee\""), "-3");
	assert_step(steps, thread, "out", "Ledger.post", "call");
	assert_step(steps, thread, "over", "Ledger.post", "check");
	assert_step(steps, thread, "over", "Ledger.work", "caught");
	assert_row(ask(tool, ":thread_step([%s], \"over\", 99)", thread), 0, FAILED, "no frame 99");
	assert_row(ask(tool, ":thread_step(threads(\"main\"), \"over\")"), 0, FAILED, "suspend it first");
	ask_ok(tool, ":thread_resume([%s])", thread);
	await_done(puppet, 1);
	if (jdk_version() >= 21) {
		thread = stop_at(tool, puppet, "call", "Ledger virtual 40");
		assert_step(steps, thread, "over", "Ledger.post", "check");
		assert_string_equal(local(tool, thread, 1, "\"amount\""), "40");
		ask_ok(tool, ":thread_resume([%s])", thread);
		await_done(puppet, 2);
	}
	assert_row(ask(tool, "field_has_been_modified(classes(\"Ledger\"), \"nope\"): print([])"), 0, FAILED,
	           "balance");
	int64_t balance = puppet_number(puppet, "Ledger balance");
	struct watch *writes =
		watch_start(tool, "field_has_been_modified(classes(\"Ledger\"), \"balance\") where $value > $old + 10: "
	                          "print([$this.owner, $old, $value, $line])\n"
	                          "field_has_been_modified(classes(\"Webshop\"), \"port\"): print([])\n"
	                          "field_has_been_modified(classes(\"Peer\"), \"LOCK\"): print([$name, $this, $old])");

	puppet_tell(puppet, "Ledger post 2");
	puppet_tell(puppet, "Ledger post 100");
	puppet_tell(puppet, "Peer arrived");
	assert_contains(watch_await(writes, "[LOCK, null, null]"),
	                format("[main, %" PRId64 ", %" PRId64 ", %d]", balance + 1, balance + 90, LEDGER("book")));
	assert_int_equal(writes->event_count, 2);
	/* At an exception, frames are counted from the one that makes it. */
	struct watch *made = watch_start(
		tool, "exception_has_been_thrown([], \"IllegalArgumentException\"): thread_get_locals([$thread], 0)");

	puppet_tell(puppet, "Ledger start -7");
	watch_await(made, "name=amount, type=int, value=-7");

	/* A step that is under way ends with its tool. */
	ask_ok(tool, ":thread_suspend(threads(\"main\")); thread_step(threads(\"main\"), \"out\")");
	tool_close(tool);
	tool = tool_connect(NULL, NULL);
	EVENTUALLY(!omis_reply_count(ask(tool, ":jvm_get_traps([])")));
	puppet_tell(puppet, "moving");
}

static const char *tell_jdb(struct process *jdb, const char *command, size_t stops)
{
	const char *last = "";

	REQUIRE(file_write_fd(jdb->input, command, strlen(command)));
	EVENTUALLY(count_in(process_output(jdb), " bci=") == stops && strstr(last = process_output(jdb), "main[1]") &&
	           fnmatch("*main[[]1] ", last, 0) == 0);
	while (strstr(last + 1, " line="))
		last = strstr(last + 1, " line=");
	return last + strlen(" line=");
}

TEST(steps_go_where_jdbs_do)
{
	struct omis *tool;
	struct puppet *puppet = start_debuggable(&tool, NULL);
	struct watch *steps = watch_start(tool, STEPS);
	const char *thread = stop_at(tool, puppet, "shapes", "Ledger draw 2");
	struct process *jdb = process_start(
		WORDS(jdk_tool("jdb"), "-J-XX:TieredStopAtLevel=1", "-classpath", built("tests/workloads"), "Ledger"));
	size_t stops = 1;

	for (long line = strtol(tell_jdb(jdb, format("stop at Ledger:%d\nrun\n", LEDGER("shapes")), stops), NULL, 10);
	     line != LEDGER("shaped");) {
		line = strtol(tell_jdb(jdb, "next\n", ++stops), NULL, 10);
		/* jdb passes over the line of the catch clause itself. */
		if (line == LEDGER("clause") + 1)
			assert_step(steps, thread, "over", "Ledger.shapes", "clause");
		assert_string_equal(step(steps, thread, "over"), format("Ledger.shapes:%ld", line));
	}
	REQUIRE(stops > 15);
	REQUIRE(file_write_fd(jdb->input, "cont\n", strlen("cont\n")));
	process_wait(jdb);
}

TEST(jdwp_starts_beside_the_option_in_either_order)
{
	struct omis *tool;
	struct puppet *first = start_debuggable(&tool, JDWP);
	struct puppet *second = puppet_start("a", "app", WORDS(JDWP, debug_option()));

	/* JDWP earns warnings from -Xcheck:jni. */
	first->may_print = second->may_print = true;
	const char *thread = stop_at(tool, first, "call", "Ledger start 5");

	assert_row(ask(tool, ":thread_suspend([%s])", thread), 0, UNSUPPORTED, "JDWP");
	assert_step(watch_start(tool, STEPS), thread, "over", "Ledger.post", "check");
	assert_row(ask(tool, "field_has_been_modified(classes(\"Ledger\", [%s]), \"balance\"): print([])",
	               attach(tool, second)),
	           0, UNSUPPORTED, "JDWP");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_line_gives_its_variables_in_loops_lambdas_and_inner_classes),
		WORLD_TEST(a_line_that_cannot_fire_says_why_and_one_that_is_not_loaded_waits),
		WORLD_TEST(a_number_that_is_called_this_is_not_taken_for_an_object),
		WORLD_TEST(a_bracket_in_the_name_of_an_arguments_class_does_not_begin_the_result),
		WORLD_TEST(a_method_with_no_room_for_every_line_still_takes_a_breakpoint),
		WORLD_TEST(a_breakpoint_holds_one_thread_shows_its_frame_and_ends_with_its_tool),
		WORLD_TEST(a_thread_that_is_stopped_in_a_class_initialiser_keeps_the_agent_from_loading),
		WORLD_TEST(with_the_option_threads_step_frames_are_read_and_fields_are_watched),
		WORLD_TEST(steps_go_where_jdbs_do),
		WORLD_TEST(jdwp_starts_beside_the_option_in_either_order),
	};

	return RUN_TESTS(tests);
}
