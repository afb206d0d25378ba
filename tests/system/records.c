/* Trace files: omis record and replay, and the library's calls for them. */
#include <sys/stat.h>
#include <time.h>

#include "tests/harness/tool.h"

/* With no daemon in reach. */
#define REPLAY(...) process_run(WORDS(built("bin/omis"), "replay", __VA_ARGS__))

static size_t size_of(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 ? (size_t)info.st_size : 0;
}

static void write_reply(const struct omis_reply *reply, void *trace)
{
	assert_int_equal(omis_trace_write(trace, reply), OMIS_OK);
}

static const char *time_of_day(int64_t from_now)
{
	time_t seconds = (clock_wall() + from_now) / SECOND;
	struct tm local;

	REQUIRE(localtime_r(&seconds, &local));
	return format("%02d:%02d", local.tm_hour, local.tm_min);
}

/* Up to this moment, in a zone whose summer time ends in half an hour, so that the same time of day comes again. */
static struct outcome replay_in_repeated_hour(const char *file)
{
	int64_t now = clock_wall();
	struct tm utc;

	REQUIRE(gmtime_r(&(time_t){now / SECOND}, &utc));
	int minutes = utc.tm_hour * 60 + utc.tm_min + 90;

	return process_run(WORDS(
		format("TZ=WIN0SUM,0/-48,%d/%d:%02d", utc.tm_yday, minutes / 60, minutes % 60), built("bin/omis"),
		"replay", file, "--until",
		format("%d:%02d:%02d.%09d", (utc.tm_hour + 1) % 24, utc.tm_min, utc.tm_sec, (int)(now % SECOND))));
}

TEST(a_replay_has_the_rows_that_a_live_tool_had)
{
	struct omis *tool;
	struct puppet *puppet = start_attached(&tool, NULL);
	const char *events =
		"thread_has_started(threads(\"odd*\")): print([$name, 1.5s]); thread_get_info([$thread], [\"name\"])";
	const char *file = scratch("trace");
	struct watch *live = watch_start(tool, events);
	struct process *recorder =
		process_start(omis_command(WORDS("record", "-o", file, "--count", "2", events,
	                                         "gc_has_ended([]): @gcs = count()", ":method_get_info([j_1], 1)")));

	EVENTUALLY(strstr(process_errors(recorder), "recording to"));
	check_outcome(OMIS("record", "-o", file, ":version()"), 2, "", "another program is recording");
	puppet_tell(puppet, "gc");
	puppet_tell(puppet, "start odd\033[2J");
	watch_await(live, "thread_get_info");
	puppet_tell(puppet, "start odd-2");
	assert_int_equal(process_wait(recorder), 0);
	assert_contains(process_errors(recorder), "2 events recorded");
	struct watch *kept = watch_replay(file);

	assert_int_equal(kept->code, OMIS_OK);
	assert_string_equal(buffer_string(&kept->events), watch_await(live, "name=odd-2"));
	assert_true(count_in(buffer_string(&kept->answers), "method_get_info") > 3000);
	assert_contains(buffer_string(&kept->answers), "agg_get - ok {name=gcs");

	assert_lacks(check_outcome(REPLAY(file, "--event", "thread_*"), 0, "odd-2 1.5s", ""), "\033");
	assert_lacks(check_outcome(REPLAY(file, "--event", "r_2", "--count", "1"), 0, "[2J", ""), "odd-2");
	assert_lacks(check_outcome(REPLAY(file, "--last", "1", "--jvm", "j_1", "--since", "1h"), 0, "odd-2", ""),
	             "[2J");
	check_outcome(REPLAY(file, "--jvm", "j_2"), 0, "", "");
	check_outcome(REPLAY(file, "--until", "2001-02-03 04:05"), 0, "", "");
	const char *first = strstr(REPLAY(file, "--json", "--event", "*", "--count", "1").out, "\"time\":\"");

	REQUIRE(first);
	first = format("%.*s", (int)strcspn(first + 8, "\""), first + 8);
	assert_lacks(check_outcome(REPLAY(file, "--event", "*", "--since", first, "--until",
	                                  format("%.*s999Z", (int)strlen(first) - 1, first)),
	                           0, "[2J", ""),
	             "odd-2");
	const char *earlier = time_of_day(-HOUR);
	const char *later = time_of_day(HOUR);

	check_outcome(REPLAY(file, "--since", strchr(first, 'T') + 1), 0, "[2J", "");
	check_outcome(REPLAY(file, "--since", earlier, "--until", later), 0, "odd-2", "");
	/* What is still to come today means yesterday. */
	check_outcome(REPLAY(file, "--since", later), 0, "odd-2", "");
	assert_lacks(check_outcome(REPLAY(file, "--until", later), 0, "", ""), "odd-2");
	assert_lacks(check_outcome(REPLAY(file, "--since", later, "--until", earlier), 0, "", ""), "odd-2");
	check_outcome(replay_in_repeated_hour(file), 0, "odd-2", "");
	check_outcome(REPLAY(file, "--since", "25:00"), 2, "", "--since takes a time");
	check_outcome(REPLAY(file, "--since", "yesterday"), 2, "", "--since takes a time");
	check_outcome(REPLAY(file, "-o", file), 2, "", "both read and written");
}

TEST(a_file_cut_anywhere_gives_its_whole_records_and_says_where_it_ends)
{
	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	const char *file = scratch("trace");
	struct omis_trace *trace;
	size_t ends[4];

	for (int i = 0; i < 4; i++) {
		assert_int_equal(omis_trace_open(tool, file, &trace), OMIS_OK);
		if (i)
			write_reply(ask_ok(tool, ":print([%d, \"text\"])", i), trace);
		assert_int_equal(omis_trace_close(trace), OMIS_OK);
		ends[i] = size_of(file);
	}
	char *bytes = (char *)read_file(file);

	for (size_t length = ends[0], whole = 0; length <= ends[3]; length++) {
		struct watch *cut = watch_replay(write_file("cut", bytes, length));

		whole += whole < 3 && length == ends[whole + 1];
		assert_int_equal(count_in(buffer_string(&cut->answers), "text"), whole);
		assert_int_equal(cut->code, length == ends[whole] ? OMIS_OK : OMIS_ERROR_TRUNCATED);
		if (cut->code)
			assert_contains(omis_error(cut->tool),
			                format("is cut short at byte %zu, after %zu whole", ends[whole], whole));
	}
	check_outcome(REPLAY(write_file("cut", bytes, ends[3] - 1)), 1, "2 text", "is cut short at byte");
	check_outcome(OMIS("record", "-o", scratch("cut"), ":version()"), 2, "", "record to another file");
	bytes[ends[2] - 12] ^= 1;
	assert_lacks(check_outcome(REPLAY(write_file("hurt", bytes, ends[3])), 1, "1 text", "is damaged at byte"),
	             "2 text");
	check_outcome(REPLAY(write_file("new", "omis-trace 2\n", 13)), 2, "", "newer omis");
	check_outcome(OMIS("record", "-o", write_file("notes", "my notes\n", 9), ":version()"), 2, "",
	              "is no trace file");
	assert_string_equal(read_file(scratch("notes")), "my notes\n");
}

TEST(a_full_disk_ends_a_recording_with_its_earlier_records_whole)
{
	ndu_start(NULL);
	struct omis *tool = tool_connect(NULL, NULL);
	const char *file = scratch("trace");
	struct process *recorder = process_start(
		omis_command(WORDS("record", "-o", file, "user_event_has_been_raised(): print($values)")));

	EVENTUALLY(strstr(process_errors(recorder), "recording to"));
	process_limit_files(recorder, 4000);
	ask_ok(tool, ":user_event_raise(\"a\", [\"small\"])");
	EVENTUALLY(strstr(REPLAY(file).out, "small"));
	ask_ok(tool, ":user_event_raise(\"a\", [\"%9000d\"])", 0);
	assert_int_equal(process_wait(recorder), 1);
	assert_contains(process_errors(recorder), "its earlier records are whole");
	check_outcome(REPLAY(file), 0, "small", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_replay_has_the_rows_that_a_live_tool_had),
		WORLD_TEST(a_file_cut_anywhere_gives_its_whole_records_and_says_where_it_ends),
		WORLD_TEST(a_full_disk_ends_a_recording_with_its_earlier_records_whole),
	};

	return RUN_TESTS(tests);
}
