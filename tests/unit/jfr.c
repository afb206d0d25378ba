/* The Flight Recorder reader, on chunks that are made for each case. */
#include "protocol/jfr/jfr.h"

#include "protocol/data/format.h"
#include "protocol/limits.h"
#include "tests/harness/chunk.h"
#include "tests/harness/test.h"

#define JFR_TEST(name) cmocka_unit_test_teardown(name, clear)
#define TEXT_TYPES CHUNK_JDK_TYPES "100 a.Text event text:18\n"

static struct chunk chunk;
static struct jfr_reader *reader;
static struct jfr_event event;
static struct value record;
static struct arena arena = {.limit = MIB};
static struct buffer text;
static size_t bytes_read;
static void (*after_header)(void);

static int clear(void **state)
{
	(void)state;
	jfr_close(reader);
	reader = NULL;
	buffer_free(&chunk.bytes);
	buffer_free(&text);
	arena_free(&arena);
	chunk = (struct chunk){0};
	return 0;
}

static ssize_t read_chunk(void *source, void *bytes, size_t length, uint64_t offset)
{
	size_t left = offset < chunk.bytes.length ? chunk.bytes.length - offset : 0;

	(void)source;
	length = length < left ? length : left;
	if (length)
		memcpy(bytes, chunk.bytes.data + offset, length);
	bytes_read += length;
	if (!offset && after_header)
		after_header();
	return (ssize_t)length;
}

static enum jfr_status open_with(struct jfr_options options)
{
	jfr_close(reader);
	options.read = read_chunk;
	REQUIRE((reader = jfr_open(&options)));
	bytes_read = 0;
	return jfr_next_chunk(reader);
}

static void finish(void)
{
	chunk_flush(&chunk, 0);
	assert_int_equal(open_with((struct jfr_options){0}), JFR_OK);
}

/* The event at hand for people, or else the error. */
static const char *show(const struct jfr_shape *shape)
{
	arena_reset(&arena);
	buffer_clear(&text);
	if (jfr_decode(reader, &event, shape, &arena, &record))
		return jfr_error(reader);
	format_value(&text, &record);
	return buffer_string(&text);
}

static const char *next(void)
{
	return jfr_next_event(reader, &event) ? jfr_error(reader) : show(NULL);
}

TEST(numbers_have_their_units_and_signs)
{
	chunk_declare(&chunk, CHUNK_JDK_TYPES
	              "100 a.Units event at:14@20=TICKS day:14@20 took:14@21=TICKS wait:13@21=SECONDS size:14@22=BYTES "
	              "bits:14@22=BITS share:16@23\n"
	              "101 a.Signs event b:11 ub:11@24 s:12 us:12@24 i:13 ui:13@24 l:14 f:16 d:17\n");
	chunk_add_event(&chunk, "100 2000001000 86400000 6000 120 2048 8 #3dcccccd");
	chunk_add_event(&chunk, "100 0 9223372036854775808 9223372036854775807 -1 0 0 #7f800000");
	chunk_add_event(&chunk, "101 #ff #ff 65535 65535 4294967295 4294967295 -2 #3dcccccd #7ff8000000000000");
	finish();
	assert_string_equal(next(), "{at=2023-11-14T22:13:21.000Z, day=1970-01-02T00:00:00.000Z, took=3us, wait=2min, "
	                            "size=2KiB, bits=8, share=10%}");
	assert_matches(next(), "{at=*, day=null, took=*, wait=-1s, size=0B, bits=0, share=null}");
	assert_int_equal(value_field(&record, "at")->number, CHUNK_START - 500);
	assert_int_equal(value_field(&record, "took")->number, INT64_MAX);
	assert_string_equal(next(), "{b=-1, ub=255, s=-1, us=65535, i=-1, ui=4294967295, l=-2, f=0.1, d=null}");
}

TEST(each_encoding_of_a_string_is_read_and_located)
{
	static const struct {
		const char *words, *shown, *stored;
		enum jfr_encoding encoding;
	} cases[] = {
		{"100 #00", "{text=null}", "", JFR_TEXT_NULL},
		{"100 #01", "{text=}", "", JFR_TEXT_EMPTY},
		{"100 #0207", "{text=pooled}", "pooled", JFR_TEXT_UTF8},
		{"100 #0208", "{text=null}", "", JFR_TEXT_NULL},
		{"100 'caf\xC3\xA9\xFF", "{text=caf\xC3\xA9\xEF\xBF\xBD}", "caf\xC3\xA9\xFF", JFR_TEXT_UTF8},
		{"100 #04 4 65 55357 56832 55357", "{text=A\xF0\x9F\x98\x80\xEF\xBF\xBD}",
	         "A\xBD\xB0\x03\x80\xBC\x03\xBD\xB0\x03", JFR_TEXT_CHARS},
		{"100 #05 2 #41e9", "{text=A\xC3\xA9}", "A\xE9", JFR_TEXT_LATIN1},
	};
	struct jfr_span span;

	chunk_declare(&chunk, TEXT_TYPES);
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		chunk_add_event(&chunk, cases[i].words);
	chunk_add_constants(&chunk, "1 18 1 7 'pooled");
	finish();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_string_equal(next(), cases[i].shown);
		assert_int_equal(jfr_locate(reader, &event, "text", &span), JFR_OK);
		assert_int_equal(span.encoding, cases[i].encoding);
		assert_int_equal(span.length, strlen(cases[i].stored));
		assert_memory_equal(chunk.bytes.data + span.offset, cases[i].stored, span.length);
		assert_int_equal(span.is_shared, strcmp(cases[i].stored, "pooled") == 0);
	}
	assert_int_equal(jfr_locate(reader, &event, "other", &span), JFR_END);
}

TEST(a_shape_chooses_fields_and_their_forms)
{
	bool is_truncated = true;

	chunk_declare(&chunk, CHUNK_JDK_TYPES "100 a.E event thread:36* stackTrace:35* class:31* method:32*\n");
	chunk_add_constants(&chunk, CHUNK_JDK_CONSTANTS);
	chunk_add_event(&chunk, "100 1 1 2 1");
	finish();
	assert_matches(next(),
	               "{thread={osName=os, javaName=main, javaThreadId=1}, stackTrace={truncated=false, frames=*"
	               "method={type={name=a/B, modifiers=0}, name=run}}");
	assert_string_equal(show(&(struct jfr_shape){NULL, 0, true, true, &is_truncated}),
	                    "{thread=main, stackTrace=[{class=a.B, method=leaf, file=null, line=null, native=true}, "
	                    "{class=a.B, method=run, file=null, line=7, native=false}], class=byte[], method=a.B.run}");
	assert_false(is_truncated);
	assert_string_equal(show(&(struct jfr_shape){(const char *[]){"class", "none", "stackTrace", NULL}, 1, true,
	                                             false, &is_truncated}),
	                    "{stackTrace=[{class=a.B, method=leaf, file=null, line=null, native=true}], "
	                    "class={name=[B, modifiers=0}}");
	assert_true(is_truncated);
}

static void *want_text(const struct jfr_type *type, void *data)
{
	return strcmp(type->name, "a.Text") == 0 ? data : NULL;
}

TEST(unwanted_chunks_and_events_are_not_read)
{
	const struct jfr_type *types;
	size_t count;

	chunk_declare(&chunk, TEXT_TYPES "101 a.Large event text:18\n");
	buffer_printf(&text, "101 '%0*d", (int)MIB, 0);
	chunk_add_event(&chunk, buffer_string(&text));
	chunk_add_event(&chunk, "100 'wanted");
	chunk_flush(&chunk, 0);
	assert_int_equal(open_with((struct jfr_options){.filter = want_text, .data = &chunk}), JFR_OK);
	assert_int_equal(jfr_chunk(reader)->start, CHUNK_START);
	assert_int_equal(jfr_chunk(reader)->size, chunk.bytes.length);
	assert_int_equal(bytes_read, CHUNK_HEADER_BYTES + 1);
	assert_int_equal(jfr_types(reader, &types, &count), JFR_OK);
	assert_string_equal(types[count - 1].name, "a.Large");
	assert_string_equal(types[count - 1].fields[0].type->name, "java.lang.String");
	assert_string_equal(next(), "{text=wanted}");
	assert_ptr_equal(event.type->choice, &chunk);
	assert_true(bytes_read < 2 * JFR_WINDOW_BYTES);
	assert_int_equal(jfr_next_event(reader, &event), JFR_END);
	assert_int_equal(jfr_next_chunk(reader), JFR_END);
}

TEST(what_contains_itself_ends)
{
	struct buffer links = {0};

	chunk_declare(&chunk, "4 Self self:4\n5 Link next:5*\n6 Pair a:6* b:6*\n7 Empty\n100 L event link:5*\n"
	                      "101 P event pair:6*\n102 S event self:4\n103 M event many:7[\n");
	chunk_add_constants(&chunk, "1 5 2 1000 1001 1001 1000");
	buffer_printf(&links, "2 5 200");
	for (int i = 1; i <= 200; i++)
		buffer_printf(&links, " %d %d", i, i + 1);
	buffer_printf(&links, " 6 60");
	for (int i = 1; i <= 60; i++)
		buffer_printf(&links, " %d %d %d", i, i + 1, i + 1);
	chunk_add_constants(&chunk, buffer_string(&links));
	buffer_free(&links);
	chunk_add_event(&chunk, "100 1000");
	chunk_add_event(&chunk, "100 1");
	chunk_add_event(&chunk, "101 1");
	chunk_add_event(&chunk, "102 0");
	chunk_add_event(&chunk, "103 1 0");
	chunk_add_event(&chunk, "100 0");
	finish();
	assert_string_equal(next(), "{link={next={next=null}}}");
	assert_int_equal(count_in(next(), "next="), LIMIT_JFR_NESTING);
	assert_matches(next(), "has an event too large to read at byte *, in chunk 1");
	assert_matches(next(), "is damaged at byte *, in chunk 1: an event's fields do not fit its size");
	assert_matches(next(), "is damaged *");
	assert_string_equal(next(), "{link=null}");
}

TEST(work_and_memory_are_bounded)
{
	/* The brief form of a thread takes no memory for the field that it passes over. */
	chunk_declare(&chunk, "2 java.lang.String\n3 java.lang.Thread padding:2\n100 E event threads:3[*\n");
	buffer_printf(&text, "1 3 1 1 '%0*d", (int)MIB, 0);
	chunk_add_constants(&chunk, buffer_string(&text));
	buffer_clear(&text);
	buffer_printf(&text, "100 %zu", LIMIT_JFR_EVENT_WORK / MIB);
	for (size_t i = 0; i < LIMIT_JFR_EVENT_WORK / MIB; i++)
		buffer_add_string(&text, " 1");
	chunk_add_event(&chunk, buffer_string(&text));
	finish();
	assert_int_equal(jfr_next_event(reader, &event), JFR_OK);
	assert_matches(show(&(struct jfr_shape){.names = true}), "has an event too large *");
	assert_int_equal(open_with((struct jfr_options){.memory = MIB / 2}), JFR_OK);
	assert_matches(next(), "has constants too large *");
	assert_int_equal(open_with((struct jfr_options){.memory = 100}), JFR_OK);
	assert_matches(next(), "has metadata too large *");
}

TEST(a_chain_of_checkpoints_cannot_loop)
{
	chunk_declare(&chunk, TEXT_TYPES);
	chunk_add_event(&chunk, "100 #0207");
	/* The first leads on to the second, which leads back to it. */
	chunk.pools = chunk_add_event(&chunk, "1 0 0 10 #00 0");
	chunk_add_constants(&chunk, "0");
	finish();
	assert_matches(next(), "is damaged at byte *: the constants are not where they should be");
}

static void flush_meanwhile(void)
{
	after_header = NULL;
	chunk_flush(&chunk, 9);
}

TEST(a_live_chunk_is_followed_flush_by_flush)
{
	assert_int_equal(open_with((struct jfr_options){.follow = true}), JFR_WAIT);
	chunk_flush(&chunk, 1);
	assert_int_equal(jfr_next_chunk(reader), JFR_OK);
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk_declare(&chunk, TEXT_TYPES);
	chunk_add_event(&chunk, "100 #0207");
	chunk_add_constants(&chunk, "1 18 1 7 'first");
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk_flush(&chunk, 0xFF);
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk_flush(&chunk, 2);
	after_header = flush_meanwhile;
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	assert_string_equal(next(), "{text=first}");
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	assert_int_equal(jfr_next_chunk(reader), JFR_WAIT);

	size_t old_size = chunk.bytes.length;

	bytes_read = 0;
	chunk_add_event(&chunk, "100 #0208");
	chunk_add_event(&chunk, "100 #0207");
	chunk_add_event(&chunk, "101 5");
	chunk_add_event(&chunk, "102 6");
	chunk_add_event(&chunk, "100 'last");
	chunk_add_constants(&chunk, "1 18 1 8 'second");
	chunk_flush(&chunk, 10);
	assert_string_equal(next(), "{text=second}");
	assert_string_equal(next(), "{text=first}");
	assert_true(bytes_read < old_size / 4);

	/* One type is declared a flush late, and the other never. */
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk_declare(&chunk, TEXT_TYPES "101 a.Late event number:13\n");
	chunk_flush(&chunk, 11);
	assert_string_equal(next(), "{number=5}");
	assert_string_equal(next(), "{text=last}");
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk_flush(&chunk, 0);
	assert_int_equal(jfr_next_event(reader, &event), JFR_END);
	assert_true(jfr_chunk(reader)->is_finished);
}

TEST(a_live_chunk_that_shrinks_is_an_error)
{
	chunk_declare(&chunk, TEXT_TYPES);
	chunk_flush(&chunk, 1);
	assert_int_equal(open_with((struct jfr_options){.follow = true}), JFR_OK);
	assert_int_equal(jfr_next_event(reader, &event), JFR_WAIT);
	chunk.bytes.length /= 2;
	assert_int_equal(jfr_next_event(reader, &event), JFR_CUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JFR_TEST(numbers_have_their_units_and_signs),
		JFR_TEST(each_encoding_of_a_string_is_read_and_located),
		JFR_TEST(a_shape_chooses_fields_and_their_forms),
		JFR_TEST(unwanted_chunks_and_events_are_not_read),
		JFR_TEST(what_contains_itself_ends),
		JFR_TEST(work_and_memory_are_bounded),
		JFR_TEST(a_chain_of_checkpoints_cannot_loop),
		JFR_TEST(a_live_chunk_is_followed_flush_by_flush),
		JFR_TEST(a_live_chunk_that_shrinks_is_an_error),
	};

	return RUN_TESTS(tests);
}
