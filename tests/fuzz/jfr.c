/* A Flight Recorder file, read whole and followed as it grows. */
#include "protocol/jfr/jfr.h"

#include "protocol/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/harness/chunk.h"

#define FOLLOWED_STEPS 4

struct input {
	const uint8_t *bytes;
	size_t length;
};

static ssize_t read_input(void *source, void *bytes, size_t length, uint64_t offset)
{
	const struct input *input = source;

	PROMISE(offset <= INT64_MAX);
	if (offset >= input->length)
		return 0;
	length = length < input->length - offset ? length : input->length - offset;
	memcpy(bytes, input->bytes + offset, length);
	return (ssize_t)length;
}

static void check_value(const struct value *value, unsigned depth)
{
	PROMISE(depth < LIMIT_VALUE_DEPTH);
	PROMISE(value->type != VALUE_STRING ||
	        (text_is_valid(value->text, value->length) && !value->text[value->length]));
	for (size_t i = 0; i < value_item_count(value); i++) {
		PROMISE(value->type != VALUE_RECORD || i % 2 || value->items[i].type == VALUE_STRING);
		check_value(&value->items[i], depth + 1);
	}
}

static bool read_event(struct jfr_reader *reader, const struct jfr_event *event, size_t length)
{
	static const char *const some[] = {"text", "stackTrace", NULL};
	bool is_truncated;
	const struct jfr_shape shapes[] = {{0}, {NULL, 0, true, true}, {some, 1, true, false, &is_truncated}};
	struct jfr_span span;
	struct value record;
	bool is_read = true;

	PROMISE(event->offset + event->size <= length);
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct arena arena = ARENA(FUZZ_MEMORY / 16);
		bool is_decoded = jfr_decode(reader, event, &shapes[i], &arena, &record) == JFR_OK;

		PROMISE(record.type == (is_decoded ? VALUE_RECORD : VALUE_NULL));
		check_value(&record, 0);
		is_read &= is_decoded;
		arena_free(&arena);
	}
	if (jfr_locate(reader, event, "text", &span) == JFR_OK)
		PROMISE(span.offset + span.length <= length && span.encoding != JFR_TEXT_CONSTANT);
	return is_read;
}

static bool read_file(const uint8_t *bytes, size_t length, bool follow)
{
	struct input input = {bytes, follow ? 0 : length};
	struct jfr_reader *reader = jfr_open(&(struct jfr_options){
		.read = read_input, .source = &input, .memory = FUZZ_MEMORY, .follow = follow, .bookkeeping = follow});
	enum jfr_status status;
	struct jfr_event event;
	bool in_chunk = false;
	bool is_read = true;

	PROMISE(reader);
	for (;;) {
		status = in_chunk ? jfr_next_event(reader, &event) : jfr_next_chunk(reader);
		PROMISE(follow || status != JFR_WAIT);
		if (status == JFR_OK && in_chunk) {
			is_read &= read_event(reader, &event, length);
		} else if (status == JFR_OK || (status == JFR_END && in_chunk)) {
			in_chunk = !in_chunk;
			is_read &= !in_chunk || follow || jfr_check_chunk(reader) == JFR_OK;
		} else if (input.length < length) {
			input.length += length / FOLLOWED_STEPS + 1;
			input.length = input.length < length ? input.length : length;
		} else {
			break;
		}
	}
	PROMISE(status <= JFR_WAIT || *jfr_error(reader));
	jfr_close(reader);
	return is_read && status == JFR_END;
}

static bool run(const uint8_t *bytes, size_t length)
{
	read_file(bytes, length, true);
	return read_file(bytes, length, false);
}

static void sow(fuzz_sink *sink)
{
	struct chunk rich = {0};
	struct chunk small = {0};
	struct buffer two = {0};

	chunk_add_constants(&rich, CHUNK_JDK_CONSTANTS);
	chunk_add_event(&rich, "100 1200 40 1 1 2 #020a #01 #80 -2 -3 233 #3dcccccd #3fe0000000000000 2 5 6 1");
	chunk_add_event(&rich, "100 1300 0 1 1 1 #0402bdb00380bc03 #00 #01 2 3 65 #7fc00000 #0000000000000000 0 2");
	chunk_add_constants(&rich, "2 18 1 10 #0502e9ff 40 2 1 2 'one 2 1 'two");
	chunk_declare(
		&rich, CHUNK_JDK_TYPES
		"40 Link next:40* name:18\n"
		"100 a.Rich event startTime:14@20=TICKS duration:14@21=SECONDS thread:36* stackTrace:35* class:31* "
		"text:18 truth:10 tiny:11@24 short:12 size:13@22 letter:15 share:16@23 real:17 list:14[ link:40*\n");
	chunk_flush(&rich, 0);
	sink(rich.bytes.data, rich.bytes.length);
	chunk_declare(&small, "2 java.lang.String\n3 E event text:2\n");
	chunk_add_event(&small, "3 'plain");
	chunk_add_event(&small, "3 #0201");
	chunk_add_constants(&small, "1 2 1 1 'shared");
	chunk_flush(&small, 0);
	for (int i = 0; i < 2; i++) {
		buffer_add(&two, small.bytes.data, small.bytes.length);
		sink(two.data, two.length);
	}
	buffer_free(&rich.bytes);
	buffer_free(&small.bytes);
	buffer_free(&two);
}

/* Damage seldom makes these: a chunk that is not finished, and types and constants that contain themselves. */
static void recall(fuzz_sink *sink)
{
	struct chunk chunk = {0};

	chunk_declare(&chunk, "2 java.lang.String\n4 Self self:4\n5 Pair a:5* b:5*\n6 Empty\n"
	                      "7 E event text:2 pair:5*\n8 F event self:4\n9 G event many:6[\n");
	chunk_add_constants(&chunk, "2 2 1 1 #0201 5 4 1 2 2 2 3 3 3 4 4 4 1 1");
	chunk_add_event(&chunk, "7 #0201 1");
	chunk_add_event(&chunk, "8 0");
	chunk_add_event(&chunk, "9 2 0 0");
	chunk_add_event(&chunk, "99 0");
	chunk_flush(&chunk, 1);
	sink(chunk.bytes.data, chunk.bytes.length);
	buffer_free(&chunk.bytes);
}

const struct fuzz_target fuzz_jfr = {"jfr", run, sow, recall};
