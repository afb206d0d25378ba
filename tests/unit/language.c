/* The scanner, grammar, checker and evaluator, with no daemon. */
#include "lang/call/occurrence.h"
#include "lang/catalogue/catalogue.h"
#include "lang/check/check.h"
#include "lang/eval/template.h"
#include "lang/syntax/parse.h"
#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "tests/harness/test.h"
#include <stdio.h>

static struct buffer shown;
static struct script script;

static int clean_up(void **state)
{
	(void)state;
	buffer_free(&shown);
	arena_free(&script.arena);
	return 0;
}

/* The diagnostic, or "" if there is none. */
static const char *diagnose(const char *text, size_t length, bool check)
{
	struct diagnostic diagnostic = {0};
	/* What the catalogue's examples use. */
	const struct value names[] = {value_string("dump"),   value_string("/a.hprof"), value_string("order"),
	                              value_token("o_1_j_1"), value_string("patched"),  value_text(VALUE_BYTES, "", 0)};
	struct value bound = value_record(names, 3);

	clean_up(NULL);
	if (!parse_script(text, length, &script, &diagnostic) || (check && !check_script(&script, &bound, &diagnostic)))
		diagnostic_render(&diagnostic, script.text, script.length, &shown);
	return buffer_string(&shown);
}

static const char *complaint(const char *text)
{
	return diagnose(text, strlen(text), true);
}

static void add_shape(const struct action *action)
{
	bool nested = action->count > 1;

	if (action->name)
		buffer_printf(&shown, "%s%s%s", action->form == ACTION_AGGREGATE ? "@" : "", action->name,
		              action->at_event ? "!" : "");
	buffer_add_string(&shown, nested ? "(" : "");
	for (uint32_t i = 0; !action->name && i < action->count; i++) {
		buffer_add_string(&shown, !i ? "" : action->form == ACTION_SEQUENCE ? ";" : " ");
		add_shape(action->parts[i]);
	}
	buffer_add_string(&shown, nested ? ")" : "");
}

/* Requests apart by "|", as "event?:actions". "?" marks a predicate, and "!" an action that runs at the event. */
static const char *shape(const char *text, bool check)
{
	if (*diagnose(text, strlen(text), check))
		return buffer_string(&shown);
	for (const struct request *request = script.requests; request && request < script.requests + script.count;
	     request++) {
		buffer_printf(&shown, "%s%s%s:", request > script.requests ? "|" : "",
		              request->event ? request->event->name : "", request->where ? "?" : "");
		add_shape(request->actions);
	}
	return buffer_string(&shown);
}

TEST(line_ends_mean_what_the_rules_say)
{
	static const char *const cases[][2] = {
		{"", ""},
		{"# only a comment", ""},
		{":a() b(); c();", ":((a b);c)"},
		{":a()\n:b()", ":a|:b"},
		{"\xEF\xBB\xBF:a()\r\n\r\n:b()\r\n", ":a|:b"},
		{":a()\n  b()", ":(a b)"},
		{":a() # why\n# more\n\tb()", ":(a b)"},
		{":a();\nb()", ":(a;b)"},
		{":a(1,\n2\n)\ne(): b()", ":a|e:b"},
		{"e():\na()\nf() where\n$x >\n1 and\n$y: b()", "e:a|f?:b"},
		{"e()\n  where $x\n  : a()", "e?:a"},
		{":{ a()\nb() c()\n{ d() }\n} e()", ":((a;(b c);d) e)"},
		{"  :a()\n  :b()\n\n  e(): c()", ":a|:b|e:c"},
		{":a(\"#\") # )", ":a"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(shape(cases[i][0], false), cases[i][1]);
}

TEST(the_whole_grammar_is_read)
{
	static const char *const cases[][2] = {
		{":method_get_info([class_id], 1)", ":method_get_info"},
		{"jvm_loaded_hook([j_13],\"java.lang.Thread\"):\nclass_exchange([$class],newData)\n"
	         "class_loaded_class([c_java/lang/Thread_j_13],[],[]):\nprint([\"Class\",$class,\"loaded.OK.\"])",
	         "jvm_loaded_hook:class_exchange|class_loaded_class:print"},
		{"method_has_exited(methods(\"a.B.c\")) where $arg1.items.not.$0 > 100: @slow[$jvm] = hist($elapsed) "
	         "@n = count()",
	         "method_has_exited?:(@slow @n)"},
		{"memory_is_low([], 90%): agg_get(@slow); csr_disable([$request])",
	         "memory_is_low:(agg_get;csr_disable)"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(shape(cases[i][0], false), cases[i][1]);
}

TEST(an_action_runs_at_the_event_only_if_all_before_it_do)
{
	assert_string_equal(
		shape("thread_has_started(): thread_suspend([$thread]) jvm_run_gc([$jvm]) print([]); print([])", true),
		"thread_has_started:((thread_suspend! jvm_run_gc print!);print)");
	assert_string_equal(shape("thread_has_started(): print([]); thread_get_info($thread); print([jvms(\"*\")]); "
	                          "thread_suspend([$jvm])",
	                          true),
	                    "thread_has_started:(print!;thread_get_info!;print;thread_suspend)");
	assert_string_equal(shape(":print([])", true), ":print");
}

static const char *value_of(const char *text)
{
	struct problem problem;
	struct value value;

	clean_up(NULL);
	script.arena = ARENA(MIB);
	const struct expr *expr = parse_expression(&script.arena, text, strlen(text));

	if (!expr)
		return "no expression";
	if (eval(expr, &(struct scope){.arena = &script.arena}, &value, &problem))
		format_value(&shown, &value);
	else
		buffer_add_string(&shown, problem.text);
	return buffer_string(&shown);
}

TEST(expressions_have_their_values)
{
	static const char *const cases[][2] = {
		{"1 + 2 * 3 - -4", "11"},
		{"(1 + 2) * 3 % 5", "4"},
		{"7 / 2", "3"},
		{"7 / 2.0", "3.5"},
		{"1e3", "1000"},
		{"0x10", "16"},
		{"1.5s + 500ms", "2s"},
		{"90min", "90min"},
		{"1h / 30min", "2"},
		{"2 * 1.5k", "3KiB"},
		{"1G == 1024MiB", "true"},
		{"80%", "80%"},
		{"80%3", "2"},
		{"80 % 3", "2"},
		{"80%(7)", "3"},
		{"50% * 1GiB", "512MiB"},
		{"[12.5%,1]", "[12.5%, 1]"},
		{"not 1 < 2 or 2 <= 2 and 3 != 3", "false"},
		{"\"ab\" < \"b\"", "true"},
		{"\"a\" + \"b\" ~ \"a?\"", "true"},
		{"\"\\x41\\101\\u00e9\\n\\\"\"", "AA\u00e9\\n\""},
		{"j_01 == j_1", "true"},
		{"[1, [2]] == [1, [2.0]]", "true"},
		{"c_java/util/Map$Entry_j_13", "c_java/util/Map$Entry_j_13"},
		{"t_1_j_2 ~ \"*_j_2\"", "true"},
		{"null + 1", "null"},
		{"null > 1", "null"},
		{"not null", "null"},
		{"null == null", "true"},
		{"null or true", "true"},
		{"null and true", "null"},
		{"false and 1 / 0 > 1", "false"},
		{"1 % 0", "division by zero"},
		{"9223372036854775807 + 1", "the result of '+' does not fit in 64 bits"},
		{"(-9223372036854775807 - 1) / -1", "the result of '/' does not fit in 64 bits"},
		{"1s * 1e30", "the result of '*' does not fit in 64 bits"},
		{"1s + 1k", "'+' cannot take a duration and a size"},
		{"1 < 2 < 3", "no expression"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(value_of(cases[i][0]), cases[i][1]);
}

TEST(formats_are_filled)
{
	struct value values[] = {value_number(VALUE_DURATION, 250 * MILLISECOND),
	                         value_int(-42),
	                         value_real(VALUE_REAL, 2.0 / 3),
	                         value_string("\033\u00e9tat"),
	                         VALUE_OF_NULL,
	                         value_int(255)};
	struct value list = value_list(values, COUNT_OF(values));
	struct problem problem;

	buffer_clear(&shown);
	assert_true(template_fill("%-7s|%05d|%6.2f|%.6s|%d|%lx%%", &list, &shown, &problem));
	assert_string_equal(buffer_string(&shown), "250ms  |-0042|  0.67|\\x1b\u00e9t|null|ff%");
	assert_false(template_fill("%n", &list, &shown, &problem));
	assert_false(template_fill("%99999999999d", &list, &shown, &problem));
	assert_false(template_fill("%", &list, &shown, &problem));
}

TEST(a_diagnostic_has_a_place_a_caret_and_a_hint)
{
	assert_string_equal(complaint(":print([])\r\n\t:print([\"\u00e9\", $pause])"),
	                    "line 2, column 15: there is no event here to give $pause\n"
	                    "   :print([\"\u00e9\", $pause])\n"
	                    "                ^~~~~~\n"
	                    "hint: fields can be read after an event, in `where` and in the actions");
	assert_string_equal(complaint("gc_has_ended([]) where $paws > 1ms: print([])"),
	                    "line 1, column 24: gc_has_ended has no field $paws\n"
	                    "  gc_has_ended([]) where $paws > 1ms: print([])\n"
	                    "                         ^~~~~\n"
	                    "hint: did you mean $pause? It has $time $node $request $jvm $pause $full");
	assert_string_equal(complaint(":print([1,\n"), "line 1, column 11: expected a value, but the request ends\n"
	                                               "  :print([1,\n"
	                                               "            ^\n"
	                                               "hint: the [ at line 1, column 8 is still open");
}

TEST(each_mistake_is_named)
{
	static const char *const cases[][2] = {
		{"jvm_run_gc([j_1])", "put ':' in front"},
		{":run_gc([])", "did you mean jvm_run_gc?"},
		{":gc_has_ended([])", "is an event, so it goes before"},
		{"jvm_run_gc([]): print([])", "is an action, so it goes after"},
		{":jvm_run_gc()", "needs its jvms"},
		{":version(1)", "takes 0 arguments"},
		{":jvm_run_gc([\"j_1\"])", "not a string"},
		{":jvm_run_gc([r_1])", "not conditional requests"},
		{":csr_delete([j_1])", "not JVMs"},
		{":jvm_run_gc(jvm(\"a\"))", "did you mean jvms()?"},
		{":jvm_run_gc(jvms(cart*))", "belongs in double quotes"},
		{":jvm_run_gc(jvms(\"a\", threads(\"b\")))", "cannot look in threads"},
		{":jvm_run_gc([cart])", "nothing is bound to cart"},
		{":print([$1])", "no argument $1"},
		{":thread_suspend([])", "refuses []"},
		{":thread_suspend([n_1])", "takes threads and JVMs, not nodes"},
		{"gc_has_ended(): thread_suspend([$node])", "not nodes"},
		{":thread_get_backtrace([], -1)", "must be from 0 to"},
		{":thread_get_backtrace([], 1s)", "must be an integer, not a duration"},
		{":thread_get_info([], [\"stat\"])", "did you mean \"state\"?"},
		{"gc_has_ended() where $pause: print([])", "needs a condition"},
		{"gc_has_ended() where $pause > 1MiB: print([])", "a duration and a size"},
		{"gc_has_ended() where $pause = 1s: print([])", "write =="},
		{"gc_has_ended() where $full && true: print([])", "write `and`"},
		{"gc_has_ended() where $pause.x > 1: print([])", "has no field .x"},
		{"gc_has_ended() where jvms(\"a\") == []: print([])", "cannot stand in `where`"},
		{"gc_has_ended(): @n = count($pause)", "count takes no argument"},
		{"gc_has_ended(): @n = sum()", "sum takes one number"},
		{"gc_has_ended(): @n = median($pause)", "unknown function median"},
		{"gc_has_ended(): @n = hist($jvm)", "takes a number, not a token"},
		{"gc_has_ended() where @n > 3: print([])", "@n has no value here"},
		{"thread_has_started(): agg_add($name, \"count\", [])", "must be written out"},
		{"timer_has_expired(1ms): print([])", "from 10ms to 24h"},
		{":printf(\"%d %d\", [1])", "takes 2 values, and the list has 1"},
		{":printf(\"%d\", [\"a\"])", "needs a number"},
		{":print([5sec])", "unknown unit \"sec\""},
		{":print([99999999999999999999])", "too large"},
		{":print([\u201ca\u201d])", "curly quote"},
		{":print([\"a\u201d])", "curly quote"},
		{":print(['a'])", "double quotes"},
		{":print([1,\xC2\xA0 2])", "non-breaking space"},
		{":print([\"\\q\"])", "unknown escape"},
		{":print([\"caf\xe9\"])", "not UTF-8"},
		{":print([c__l_1_j_1])", "token has no name"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(complaint(cases[i][0]), cases[i][1]);
}

static const char *complaint_about_run(const char *start, const char *repeated, size_t count, const char *end)
{
	struct buffer text = {0};

	buffer_add_string(&text, start);
	while (count--)
		buffer_add_string(&text, repeated);
	buffer_add_string(&text, end);
	const char *result = complaint(buffer_string(&text));

	buffer_free(&text);
	assert_true(strlen(result) < 600);
	return result;
}

TEST(limits_are_met_with_a_short_message)
{
	assert_string_equal(complaint_about_run(":print([1", "+1", LIMIT_NESTING - 3, "])"), "");
	assert_contains(complaint_about_run(":print([1", "+1", 100000, "])"), "nests more than");
	assert_contains(complaint_about_run(":print(", "[", 100000, ""), "nests more than");
	assert_contains(complaint_about_run(":", "{", 100000, ""), "nests more than");
	assert_contains(complaint_about_run(":print([", "-", 100000, "1])"), "nests more than");
	assert_contains(complaint_about_run(":", "version() ", LIMIT_ACTIONS + 1, ""), "actions at most");
	assert_contains(complaint_about_run(":jvm_run_gc([j_1", ",j_1", LIMIT_TARGETS, "])"), "objects at most");
	assert_contains(complaint_about_run(":jvm_run_gc(jvms(\"", "*", LIMIT_GLOB_BYTES + 1, "\"))"), "bytes at most");
	assert_contains(complaint_about_run("#", "x", LIMIT_SCRIPT_BYTES, ""), "longer than the limit");
	assert_contains(diagnose(":\0", 2, true), "NUL");
}

TEST(mangled_examples_pass_or_get_a_safe_diagnostic)
{
	const struct service *service;
	uint64_t seed = 17;

	for (size_t i = 0; (service = catalogue_at(i)); i++) {
		assert_true(i < CATALOGUE_MOST && service_column_count(service) <= LIMIT_COLUMNS);
		assert_string_equal(complaint(service->example), "");
		for (int round = 0; round < 500; round++) {
			char text[256];
			size_t length = strlen(service->example);

			REQUIRE(length < sizeof(text));
			memcpy(text, service->example, length);
			text[random_below(&seed, (uint32_t)length)] = (char)random_below(&seed, 256);
			text[random_below(&seed, (uint32_t)length)] =
				service->example[random_below(&seed, (uint32_t)length)];
			const char *result = diagnose(text, length, true);

			assert_true(!*result || (text_starts_with(result, "line ") && count_in(result, "\n") == 3));
			assert_true(text_is_valid(result, strlen(result)) && !strchr(result, '\033'));
		}
	}
}

/* With each larger allowance another allocation is the first to fail, and the event is whole or counted as lost. */
TEST(a_packed_trap_fires_whole_or_not_at_all)
{
	struct call call = {.service = catalogue_find("gc_has_ended"), .role = ROLE_OBSERVE, .request = 4};
	struct value fields[] = {value_string("pause"), value_number(VALUE_DURATION, 2 * SECOND)};
	struct occurrence occurrence = {1, value_token("n_1"), .fields = value_record(fields, 1),
	                                &(struct occurrence_hooks){0}};
	struct problem problem;
	struct site site;
	Wire__Event event;
	int outcomes[OCCURRENCE_LOST + 1] = {0};

	assert_string_equal(
		complaint(
			"gc_has_ended() where $pause > 1s: print([$request]) print([$pause * 2]); jvm_run_gc([$node])"),
		"");
	REQUIRE(site_pack(script.requests, (struct site_limits){0}, &script.arena, &call.trap) &&
	        site_unpack(&call, &script.arena, &site, &problem) == STATUS_OK);
	for (size_t allowance = 0; allowance < 20000; allowance += 100) {
		struct arena arena = ARENA(allowance);
		enum occurrence_outcome outcome = occurrence_run(&occurrence, &site, &arena, &event);

		assert_true(outcome != OCCURRENCE_FIRED ||
		            (event.n_rows == 2 && event.rows[1]->rows[0]->status == STATUS_OK && event.has_fields));
		outcomes[outcome]++;
		arena_free(&arena);
	}
	assert_true(outcomes[OCCURRENCE_FIRED] && outcomes[OCCURRENCE_LOST] && !outcomes[OCCURRENCE_IGNORED]);
	fields[1].number = SECOND;
	assert_int_equal(occurrence_run(&occurrence, &site, &script.arena, &event), OCCURRENCE_IGNORED);
	call.trap.len /= 2;
	assert_int_equal(site_unpack(&call, &script.arena, &site, &problem), STATUS_UNSUPPORTED);
}

TEST(a_field_of_the_application_needs_the_modify_role)
{
	struct call call = {.service = catalogue_find("method_has_exited"), .role = ROLE_CONTROL, .request = 4};
	const struct service *service;
	struct problem problem;
	struct site site;

	for (const char *const *use = (const char *[]){"where $arg1.id > 1: print([])", ": @a[$this] = count()",
	                                               ": print([]); jvm_run_gc([$jvm]) print($args)",
	                                               ": print([$return])", ": print([$thrown, $stack])", NULL};
	     *use; use++) {
		char text[200];

		snprintf(text, sizeof(text), "method_has_exited([]) %s", *use);
		assert_string_equal(complaint(text), "");
		REQUIRE(site_pack(script.requests, (struct site_limits){0}, &script.arena, &call.trap));
		assert_int_equal(site_unpack(&call, &script.arena, &site, &problem),
		                 use[1] ? STATUS_DENIED : STATUS_OK);
	}
	for (size_t i = 0; (service = catalogue_at(i)); i++)
		assert_true(!service_is(service, SERVICE_EVENT) || !service_field(service, EVENT_FIELDS_MOST));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(line_ends_mean_what_the_rules_say, clean_up),
		cmocka_unit_test_teardown(the_whole_grammar_is_read, clean_up),
		cmocka_unit_test_teardown(an_action_runs_at_the_event_only_if_all_before_it_do, clean_up),
		cmocka_unit_test_teardown(expressions_have_their_values, clean_up),
		cmocka_unit_test_teardown(formats_are_filled, clean_up),
		cmocka_unit_test_teardown(a_diagnostic_has_a_place_a_caret_and_a_hint, clean_up),
		cmocka_unit_test_teardown(each_mistake_is_named, clean_up),
		cmocka_unit_test_teardown(limits_are_met_with_a_short_message, clean_up),
		cmocka_unit_test_teardown(mangled_examples_pass_or_get_a_safe_diagnostic, clean_up),
		cmocka_unit_test_teardown(a_packed_trap_fires_whole_or_not_at_all, clean_up),
		cmocka_unit_test_teardown(a_field_of_the_application_needs_the_modify_role, clean_up),
	};

	return RUN_TESTS(tests);
}
