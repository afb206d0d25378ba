/* flight_compare */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <time.h>

#include "protocol/base/buffer.h"
#include "protocol/base/text.h"
#include "tests/harness/flight.h"

/* `jfr` counts all ticks from the first chunk's start, and omis from each chunk's own, which JDK 8 and 11 round. */
#define LATER_CHUNK_SLACK (50 * MILLISECOND)

static json_t *parse(const char *text, size_t length)
{
	json_error_t error;
	json_t *json = json_loadb(text, length, JSON_ALLOW_NUL, &error);

	if (!json)
		FAIL("%s, near: %.200s", error.text, text + (error.position > 100 ? error.position - 100 : 0));
	return json;
}

/* Newer tools print an unsigned long as such, which jansson refuses and omis gives as Java's long. */
static json_t *parse_oracle(const char *text)
{
	struct buffer mended = {0};

	/* Not with strstr, for which ASan measures all of a text at each call. */
	for (const char *at = text; (at = strchr(at, '"')); at++) {
		char *end;
		uint64_t number =
			at[1] == ':' && at[2] == ' ' && isdigit((unsigned char)at[3]) ? strtoull(at + 3, &end, 10) : 0;

		if (number > INT64_MAX) {
			buffer_add(&mended, text, (size_t)(at + 3 - text));
			buffer_printf(&mended, "%" PRId64, (int64_t)number);
			text = end;
		}
	}
	buffer_add_string(&mended, text);
	json_t *json = parse(mended.data, mended.length);

	buffer_free(&mended);
	return json;
}

/* Nanoseconds of "12", "12.5" or "-0.25" seconds. */
static int64_t read_seconds(const char *text, char **end)
{
	int64_t whole = strtoll(text, end, 10);
	int64_t fraction = 0;

	if (**end == '.') {
		++*end;
		for (int64_t unit = SECOND / 10; isdigit((unsigned char)**end); unit /= 10)
			fraction += (*(*end)++ - '0') * unit;
	}
	return whole * SECOND + (*text == '-' ? -fraction : fraction);
}

/* In UTC, where the tools run. Java leaves out seconds that are 0. */
static bool read_time(const char *text, int64_t *time)
{
	struct tm parts = {0};
	char *rest = strptime(text, "%Y-%m-%dT%H:%M", &parts);

	if (!rest || parts.tm_year > 300)
		return false;
	*time = timegm(&parts) * SECOND + (*rest == ':' ? read_seconds(rest + 1, &rest) : 0);
	if (*rest == '+' || *rest == '-')
		*time -= (*rest == '-' ? -1 : 1) *
		         (strtol(rest + 1, NULL, 10) * HOUR + strtol(rest + 4, NULL, 10) * MINUTE);
	return true;
}

/* Such as "PT1H2M3.5S". One of centuries stands for "for ever", or if negative for "not set". */
static bool is_duration(const char *text, const json_t *ours)
{
	int64_t sum = 0;
	char *at = (char *)text_after(text, "PT");

	if (at && llabs(strtoll(at, NULL, 10)) >= INT64_MAX / HOUR)
		return *at == '-' ? json_is_null(ours) || json_integer_value(ours) == INT64_MIN
		                  : json_integer_value(ours) == INT64_MAX;
	for (; at && *at; at++) {
		int64_t amount = read_seconds(at, &at);

		sum += amount * (*at == 'H' ? 3600 : *at == 'M' ? 60 : 1);
	}
	return at && json_is_integer(ours) && sum == json_integer_value(ours);
}

static bool is_same_text(const json_t *ours, const json_t *theirs, int64_t slack)
{
	const char *text = json_string_value(theirs);
	int64_t our_time;
	int64_t their_time;

	if (json_equal(ours, theirs) || is_duration(text, ours))
		return true;
	if (text_starts_with(text, "-999999999-"))
		return json_is_null(ours);
	return json_is_string(ours) && read_time(json_string_value(ours), &our_time) && read_time(text, &their_time) &&
	       llabs(our_time - their_time) <= slack;
}

/* Older tools print a narrow unsigned number with a sign. */
static bool is_same_integer(int64_t ours, int64_t theirs)
{
	return ours == theirs || (theirs < 0 && jdk_version() < 21 &&
	                          (ours == (uint8_t)theirs || ours == (uint16_t)theirs || ours == (uint32_t)theirs));
}

static bool is_same(const json_t *ours, json_t *theirs, int64_t slack)
{
	const char *key;
	json_t *item;
	size_t i;

	switch (json_typeof(theirs)) {
	case JSON_OBJECT:
		json_object_foreach(theirs, key, item)
		{
			if (!json_object_get(ours, key) || !is_same(json_object_get(ours, key), item, slack))
				return false;
		}
		return json_object_size(ours) == json_object_size(theirs);
	case JSON_ARRAY:
		for (i = 0; i < json_array_size(theirs) && i < json_array_size(ours); i++)
			if (!is_same(json_array_get(ours, i), json_array_get(theirs, i), slack))
				return false;
		return json_is_array(ours) && json_array_size(ours) == json_array_size(theirs);
	case JSON_STRING:
		return is_same_text(ours, theirs, slack);
	case JSON_INTEGER:
		return json_is_integer(ours) && is_same_integer(json_integer_value(ours), json_integer_value(theirs));
	case JSON_REAL:
		/* Before JDK 19, Java printed some floats with a digit more than they need. */
		return json_is_real(ours) &&
		       (json_real_value(ours) == json_real_value(theirs) ||
		        (jdk_version() < 21 && (float)json_real_value(ours) == (float)json_real_value(theirs)));
	default:
		return json_equal(ours, theirs);
	}
}

/* The orders differ a little, so each event takes the first of its type that is equal and left. */
static void take_match(json_t *by_type, json_t *event, int64_t slack)
{
	json_t *left = json_object_get(by_type, json_string_value(json_object_get(event, "type")));

	for (size_t i = 0; i < json_array_size(left); i++) {
		if (is_same(json_object_get(event, "values"), json_array_get(left, i), slack)) {
			json_array_remove(left, i);
			return;
		}
	}
	fprintf(stderr, "omis: %s\njfr:  %s\n", json_dumps(event, 0), json_dumps(json_array_get(left, 0), 0));
	FAIL("jfr has no such event");
}

static void compare_values(const char *ours, const char *theirs, int64_t slack)
{
	json_t *oracle = parse_oracle(theirs);
	json_t *events = json_object_get(json_object_get(oracle, "recording"), "events");
	json_t *by_type = json_object();
	size_t count = 0;

	assert_true(json_array_size(events) > 0);
	for (size_t i = 0; i < json_array_size(events); i++) {
		const char *type = json_string_value(json_object_get(json_array_get(events, i), "type"));

		if (!json_object_get(by_type, type))
			json_object_set_new(by_type, type, json_array());
		json_array_append(json_object_get(by_type, type), json_object_get(json_array_get(events, i), "values"));
	}
	for (const char *end; (end = strchr(ours, '\n')); ours = end + 1, count++) {
		json_t *event = parse(ours, (size_t)(end - ours));

		take_match(by_type, event, slack);
		json_decref(event);
	}
	assert_int_equal(count, json_array_size(events));
	json_decref(by_type);
	json_decref(oracle);
}

static void compare_counts(const char *ours, const char *theirs)
{
	const char *line = strstr(theirs, "=\n");
	size_t rows = 0;

	REQUIRE(line);
	for (line += 2; *line == ' '; line = strchr(line, '\n') + 1) {
		const char *name = format("%.*s", (int)strcspn(line + 1, " "), line + 1);
		char *end;
		long count = strtol(line + 1 + strlen(name), &end, 10);

		if (!count)
			continue;
		assert_contains(ours, format("\"type\":\"%s\",\"count\":%ld,\"size\":%ld}\n",
		                             strcmp(name, "jdk.CheckPoint") == 0 ? "jdk.Checkpoint" : name, count,
		                             strtol(end, NULL, 10)));
		rows++;
	}
	assert_true(rows > 2);
	assert_int_equal(count_in(ours, "\n"), rows);
}

void flight_compare(const char *path, const char *depth)
{
	const char *const *jfr = WORDS(jdk_tool("jfr"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC");
	struct process *printer =
		process_start(join_words(jfr, WORDS("print", "--json", "--stack-depth", depth, path)));
	const char *summary = process_must(join_words(jfr, WORDS("summary", path)));
	const char *events = process_must(WORDS(built("bin/omis"), "jfr", "print", "--json", "--depth", depth, path));

	compare_counts(process_must(WORDS(built("bin/omis"), "jfr", "summary", "--json", path)), summary);
	if (process_wait(printer))
		FAIL("jfr print failed: %s", process_errors(printer));
	compare_values(events, process_output(printer), strstr(summary, "Chunks: 1\n") ? 0 : LATER_CHUNK_SLACK);
}
