/* Reading Flight Recorder files: `omis jfr`, omis_jfr.h, and the reader on a live JVM. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <omis_jfr.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/jfr/jfr.h"
#include "tests/harness/chunk.h"
#include "tests/harness/flight.h"

/* Three chunks. The JVM runs once for all tests. */
static struct buffer varied;

static const char *varied_file(void)
{
	if (!varied.length)
		REQUIRE(file_read(flight_record("varied"), &varied, 64 * MIB));
	return write_file("varied.jfr", varied.data, varied.length);
}

/* Where the third chunk of that file begins. */
static size_t last_chunk(void)
{
	size_t offset = 0;

	for (int chunk = 0; chunk < 2; chunk++) {
		uint64_t size;

		memcpy(&size, varied.data + offset + 8, sizeof(size));
		offset += be64toh(size);
	}
	return offset;
}

static const char *patched_file(size_t offset, const char *bytes, size_t length)
{
	char *copy = memcpy(keep(varied.length), varied.data, varied.length);

	memcpy(copy + offset, bytes, length);
	return write_file("patched.jfr", copy, varied.length);
}

static const char *packed(const char *path)
{
	process_must(WORDS("gzip", "-1kf", path));
	return format("%s.gz", path);
}

TEST(counts_and_values_equal_the_jdks)
{
	const char *path = varied_file();

	assert_matches(check_outcome(JFR("summary", path), 0, "TYPE", ""),
	               "FILE*\n* 2.[01] * 3 *\ntest.Everything * 60 *");
	flight_compare(path, "64");
}

TEST(other_peoples_recordings_equal_the_jdks)
{
	const char *folder = getenv("OMIS_TEST_JFR_FILES") ? getenv("OMIS_TEST_JFR_FILES") : "../shared/jfr";
	char absolute[PATH_MAX]; /* the programs under test run in another folder */
	glob_t found = {0};

	if (!realpath(folder, absolute) || glob(format("%s/*.jfr", absolute), 0, NULL, &found) != 0) {
		print_message("skipped: there are no recordings in %s\n", folder);
		skip();
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (strstr(found.gl_pathv[i], "/parallel-gc_cpu.jfr"))
			check_outcome(JFR("summary", found.gl_pathv[i]), 1, "",
			              "is in the old Flight Recorder format 0.9");
		else
			flight_compare(found.gl_pathv[i], "1"); /* one file has 50 MB of JSON for each frame */
	}
	globfree(&found);
}

TEST(print_chooses_events_and_keeps_text_as_text)
{
	const char *path = varied_file();
	const char *text = check_outcome(JFR("print", "--event", "CPUInfo*,test.Every*", "--depth", "1", path), 0,
	                                 "  text =\n    | \\x1b[2J\"quoted\"\\\n    | \tsecond line\n", "");

	assert_lacks(text, "\033");
	assert_contains(text, "Z  jdk.CPUInformation\n");
	assert_int_equal(count_in(text, "Z  test.Everything\n"), 60);
	assert_int_equal(count_in(text, "\n    at "), 60);
	assert_matches(text, "*  type = java.lang.String\\[]\n  thread = main\n  unsigned = 4294967294\n  size = 2KiB\n"
	                     "  share = 3.12%\n  timeout = 3s\n  lag = -2us\n  deadline = 2023-11-14T22:13:20.125Z\n"
	                     "    at Flight.emit:*\n    ...\n*");
	assert_int_equal(count_in(JFR("print", "--json", "--count", "7", path, path).out, "\n"), 7);
	check_outcome(JFR("print", "--event", "Nothing", path), 1, "", "no type of event matches \"Nothing\"");
	check_outcome(JFR("summary", path, path, "--json"), 0, "\"type\":\"test.Everything\",\"count\":120,", "");
	check_outcome(JFR("summary"), 2, "", "name one or more");
	check_outcome(JFR("summary", "--depth", "1", path), 2, "",
	              "--depth does not go with jfr summary; see `omis help jfr`");
	check_outcome(JFR("sumary", path), 2, "", "has no \"sumary\"");
}

TEST(what_is_no_recording_is_named)
{
	static const char old[80] = "FLR\0\0\0\0\x09";
	const char *good = varied_file();

	check_outcome(JFR("summary", write_file("\033a", "hello", 5)), 1, "",
	              "/\\x1ba is not a Flight Recorder file\n");
	check_outcome(JFR("print", write_file("b", "", 0)), 1, "", "/b is empty");
	check_outcome(JFR("report", packed(write_file("c", old, sizeof(old)))), 1, "",
	              "old Flight Recorder format 0.9");
	check_outcome(JFR("flame", scratch("d")), 1, "", "/d cannot be opened: No such file");
	check_outcome(JFR("summary", scratch("")), 1, "", "cannot be read at byte 0: Is a directory");
	check_outcome(JFR("summary", "/dev/zero", good), 1, "test.Everything", "is not a Flight Recorder file");
}

TEST(a_cut_or_damaged_file_gives_its_whole_chunks_and_the_place)
{
	const char *path = varied_file();
	size_t last = last_chunk();
	const char *whole = JFR("summary", "--json", write_file("two.jfr", varied.data, last)).out;
	const char *cut = write_file("cut.jfr", varied.data, varied.length - 1);

	assert_contains(whole, "\"type\":\"test.Everything\",\"count\":41,");
	check_outcome(JFR("summary", "--json", cut), 1, whole,
	              format("cut.jfr is cut short in chunk 3, which begins at byte %zu and should have %zu bytes",
	                     last, varied.length - last));
	check_outcome(JFR("report", cut), 1, "GC pauses", "is cut short in chunk 3");
	check_outcome(JFR("summary", "--json", write_file("cut.jfr", varied.data, last + 20)), 1, whole,
	              format("is cut short at byte %zu, in chunk 3: the file ends within the chunk's header", last));
	const char *zero = patched_file(last + CHUNK_HEADER_BYTES, "", 1);

	check_outcome(JFR("summary", "--json", zero), 1, whole,
	              format("is damaged at byte %zu, in chunk 3: an event has the size 0", last + CHUNK_HEADER_BYTES));
	assert_int_equal(count_in(check_outcome(JFR("print", "--event", "Everything", zero), 1, "main", "the size 0"),
	                          "Z  test"),
	                 41);
	check_outcome(JFR("summary", "--json", patched_file(last, "X", 1)), 1, whole, "no chunk begins there");
	check_outcome(JFR("summary", "--json", patched_file(last + 8, "\xFF", 1)), 1, whole,
	              "header contradicts itself");
	/* As a JVM that was killed leaves it. All that was flushed can be read. */
	check_outcome(JFR("summary", "--json", patched_file(last + 64, "\x05", 1)), 1,
	              JFR("summary", "--json", path).out, "in chunk 3: the JVM has not finished this chunk");
}

TEST(gzip_is_read_as_it_is)
{
	const char *path = varied_file();
	const char *gzip = packed(path);
	const char *whole = JFR("summary", "--json", path).out;
	struct buffer bytes = {0};

	assert_string_equal(check_outcome(JFR("summary", "--json", gzip), 0, "test.Everything", ""), whole);
	assert_string_equal(JFR("print", "--event", "test.*", gzip).out, JFR("print", "--event", "test.*", path).out);
	REQUIRE(file_read(gzip, &bytes, 64 * MIB));
	check_outcome(JFR("summary", "--json", write_file("cut.gz", bytes.data, bytes.length - 1000)), 1,
	              "\"type\":\"test.Everything\",\"count\":41,",
	              "is cut short: its gzip data ends after unpacking to ");
	bytes.data[bytes.length - 6] ^= 1;
	check_outcome(JFR("summary", write_file("bad.gz", bytes.data, bytes.length)), 1, "test.Everything",
	              "is damaged: its gzip data is wrong");
	buffer_free(&bytes);
}

/* In KiB, once it has read the file and waits for a pipe. It then reads the recording through that. */
static int64_t peak_memory(const char *command, const char *path)
{
	const char *pipe = scratch("pipe");
	int fd;

	unlink(pipe);
	REQUIRE(mkfifo(pipe, 0600) == 0);
	struct process *tool = process_start(WORDS(
		format("ASAN_OPTIONS=%s:quarantine_size_mb=0", getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : ""),
		built("bin/omis-jfr"), command, path, pipe));

	EVENTUALLY((fd = open(pipe, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0);
	int64_t peak = process_figure(tool->pid, "status", "VmHWM");

	REQUIRE(fcntl(fd, F_SETFL, 0) == 0 && file_write_fd(fd, varied.data, varied.length) && close(fd) == 0);
	assert_int_equal(process_wait(tool), 0);
	return peak;
}

static const char *repeated(const char *path, int times)
{
	const char *copy = format("%s.%d", path, times);

	process_must(WORDS("sh", "-c", "for i in $(seq \"$2\"); do cat \"$0\"; done >\"$1\"", path, copy,
	                   format("%d", times)));
	return copy;
}

TEST(memory_does_not_grow_with_the_chunks)
{
	const char *const paths[] = {varied_file(), packed(scratch("varied.jfr"))};

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		int64_t few = peak_memory("report", repeated(paths[i], 5));

		/* Each chunk has over 100 KiB of metadata and constants, so keeping them would show. */
		assert_in_range(peak_memory("report", repeated(paths[i], 60)), 1, few + 2048);
	}
}

TEST(a_program_iterates_a_files_events)
{
	const char *path = varied_file();
	struct omis_jfr *jfr = omis_jfr_open(packed(write_file("cut.jfr", varied.data, varied.length - 1)));
	const struct omis_value *fields;
	int64_t count = 0;

	assert_int_equal(omis_jfr_fields(jfr, OMIS_JFR_BRIEF, &fields), OMIS_JFR_ERROR_USAGE);
	assert_int_equal(omis_jfr_select(jfr, "Everything"), OMIS_JFR_OK);
	for (; omis_jfr_next(jfr) == OMIS_JFR_OK; count++) {
		assert_string_equal(omis_jfr_type(jfr), "test.Everything");
		assert_int_equal(omis_jfr_fields(jfr, OMIS_JFR_WHOLE, &fields), OMIS_JFR_OK);
		assert_string_equal(omis_value_text(omis_value_get(omis_value_get(fields, "eventThread"), "javaName")),
		                    "main");
		assert_int_equal(omis_jfr_fields(jfr, OMIS_JFR_BRIEF, &fields), OMIS_JFR_OK);
		assert_string_equal(omis_value_text(omis_value_get(fields, "eventThread")), "main");
		assert_int_equal(omis_value_type(omis_value_get(fields, "size")), OMIS_SIZE);
		assert_int_equal(omis_value_int(omis_value_get(fields, "size")), 1024 * count);
	}
	assert_int_equal(count, 41);
	assert_int_equal(omis_jfr_next(jfr), OMIS_JFR_ERROR_CUT);
	assert_contains(omis_jfr_error(jfr), "cut.jfr.gz is cut short in chunk 3");
	assert_null(omis_jfr_type(jfr));
	assert_int_equal(omis_jfr_select(jfr, "*"), OMIS_JFR_ERROR_USAGE);
	omis_jfr_close(jfr);
	check_outcome(process_run(WORDS(built("bin/omis-example-pauses"), path)), 0, " ms  System.gc()\n", "");
	check_outcome(process_run(WORDS(built("bin/omis-example-pauses"), scratch("none"))), 1, "", "cannot be opened");
}

static void *want_tests(const struct jfr_type *type, void *data)
{
	return strncmp(type->name, "test.", 5) == 0 ? data : NULL;
}

TEST(a_string_can_be_overwritten_in_place)
{
	const char *path = varied_file();
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct jfr_reader *reader = jfr_open(&(struct jfr_options){fd, .filter = want_tests, .data = &fd});
	struct jfr_event event;
	struct jfr_span span;

	while (jfr_next_chunk(reader) == JFR_OK) {
		while (jfr_next_event(reader, &event) == JFR_OK) {
			assert_int_equal(jfr_locate(reader, &event, "text", &span), JFR_OK);
			if (span.length == span.count)
				REQUIRE(pwrite(fd, memset(keep(span.length), '*', span.length), span.length,
				               (off_t)span.offset) >= 0);
		}
	}
	jfr_close(reader);
	close(fd);
	const char *text = process_must(WORDS(jdk_tool("jfr"), "print", "--events", "test.Everything", path));

	assert_int_equal(count_in(text, "text = \"*****\""), 10);
	assert_lacks(text, "pool of strings");
}

struct follower {
	struct jfr_reader *reader;
	int64_t beats;
	bool is_seen[3000];
	const char *late;
};

static enum jfr_status follow(struct follower *follower)
{
	struct arena arena = ARENA(MIB);
	struct jfr_event event;
	enum jfr_status status;
	struct value record;

	while ((status = jfr_next_event(follower->reader, &event)) == JFR_OK) {
		REQUIRE(jfr_decode(follower->reader, &event, &(struct jfr_shape){.frames = true}, &arena, &record) ==
		        JFR_OK);
		const struct value *stack = value_field(&record, "stackTrace");
		const struct value *number = value_field(&record, "number");

		if (number) {
			REQUIRE((uint64_t)number->number < COUNT_OF(follower->is_seen) &&
			        !follower->is_seen[number->number]);
			follower->is_seen[number->number] = true;
			follower->beats++;
		} else {
			follower->late = format("%s in %s", value_field(&record, "text")->text,
			                        stack->length ? value_field(stack->items, "method")->text : "no stack");
		}
		arena_free(&arena);
	}
	if (status > JFR_WAIT)
		FAIL("the live chunk %s", jfr_error(follower->reader));
	return status;
}

TEST(a_live_chunk_is_followed_to_its_end)
{
	static const char line[] = "a text that is long enough for the pool\n";
	glob_t found;

	if (jdk_version() < 14)
		skip();
	struct process *jvm =
		flight_start("live", scratch("live.jfr"),
	                     WORDS(format("-XX:FlightRecorderOptions=repository=%s", scratch("repository"))));

	EVENTUALLY(strstr(process_output(jvm), "= ready"));
	REQUIRE(glob(scratch("repository/*/*.jfr"), 0, NULL, &found) == 0 && found.gl_pathc == 1);
	int fd = open(*found.gl_pathv, O_RDONLY | O_CLOEXEC);
	struct follower follower = {
		jfr_open(&(struct jfr_options){fd, .filter = want_tests, .data = &fd, .follow = true})};

	globfree(&found);
	EVENTUALLY(jfr_next_chunk(follower.reader) == JFR_OK);
	EVENTUALLY(follow(&follower) == JFR_WAIT && follower.beats == 1000);
	REQUIRE(file_write_fd(jvm->input, line, strlen(line)));
	EVENTUALLY(follow(&follower) == JFR_WAIT && follower.late);
	assert_string_equal(follower.late, "a text that is long enough for the pool in live");
	assert_false(jfr_chunk(follower.reader)->is_finished);
	REQUIRE(file_write_fd(jvm->input, "end\n", 4));
	process_close_input(jvm);
	EVENTUALLY(follow(&follower) == JFR_END);
	assert_int_equal(follower.beats, 3000);
	assert_string_equal(follower.late, "end in live");
	assert_int_equal(process_wait(jvm), 0);
	jfr_close(follower.reader);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(counts_and_values_equal_the_jdks),
		WORLD_TEST(other_peoples_recordings_equal_the_jdks),
		WORLD_TEST(print_chooses_events_and_keeps_text_as_text),
		WORLD_TEST(what_is_no_recording_is_named),
		WORLD_TEST(a_cut_or_damaged_file_gives_its_whole_chunks_and_the_place),
		WORLD_TEST(gzip_is_read_as_it_is),
		WORLD_TEST(memory_does_not_grow_with_the_chunks),
		WORLD_TEST(a_program_iterates_a_files_events),
		WORLD_TEST(a_string_can_be_overwritten_in_place),
		WORLD_TEST(a_live_chunk_is_followed_to_its_end),
	};
	int failed = RUN_TESTS(tests);

	buffer_free(&varied);
	return failed;
}
