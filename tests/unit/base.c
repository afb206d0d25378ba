/* Arenas, buffers and text. */
#include "protocol/base/arena.h"
#include "protocol/base/clock.h"
#include "protocol/base/text.h"
#include "protocol/data/secret.h"
#include "protocol/limits.h"
#include "protocol/net/address.h"
#include "tests/harness/test.h"

TEST(an_arena_stops_at_its_limit_and_remembers)
{
	struct arena arena = ARENA(64 * KIB);
	int *numbers = NULL;
	size_t count = 0;

	for (int *grown; (grown = arena_grow(&arena, numbers, count, sizeof(int))); count++)
		(numbers = grown)[count] = (int)count;
	assert_true(arena.failed && count >= 1024 && arena.total <= 64 * KIB);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(numbers[i], i);
	assert_null(arena_array(&arena, SIZE_MAX / 2, 4));
	assert_string_equal(arena_printf(&arena, "%100000s", "x"), "");
	arena_reset(&arena);
	assert_string_equal(arena_printf(&arena, "%d", 7), "7");
	assert_false(arena.failed);
	arena_free(&arena);
}

TEST(a_buffer_is_a_queue_that_stays_small)
{
	struct buffer buffer = {0};
	uint64_t seed = 7;
	unsigned char in = 0;
	unsigned char out = 0;

	for (int round = 0; round < 20000; round++) {
		for (uint32_t count = random_below(&seed, 100); count; count--)
			buffer_add_char(&buffer, (char)in++);
		size_t taken = random_below(&seed, (uint32_t)buffer.length + 1);

		for (size_t i = 0; i < taken; i++)
			assert_int_equal((unsigned char)buffer.data[i], out++);
		buffer_consume(&buffer, taken);
	}
	assert_true(buffer.capacity <= 4 * KIB);
	buffer_free(&buffer);
}

static void check_text(void (*add)(struct buffer *, const char *, size_t), const char *text, const char *expected,
                       size_t length)
{
	struct buffer out = {0};

	add(&out, text, strlen(text));
	assert_int_equal(out.length, length ? length : strlen(expected));
	assert_memory_equal(out.data, expected, out.length);
	buffer_free(&out);
}

TEST(text_is_repaired_and_made_harmless)
{
	check_text(text_add_valid, "a\xC0\x80z", "a\0z", 3);
	check_text(text_add_valid, "\xED\xA0\xBD\xED\xB8\x80", "\U0001F600", 0);
	check_text(text_add_valid, "\xED\xA0\xBDx\xFF\xE2\x82", "\uFFFDx\uFFFD\uFFFD\uFFFD", 0);
	check_text(text_add_safe, "\033[0m\n\xC2\x9B\xE2\x80\x8F\xFF\u00e9", "\\x1b[0m\\n\\u009b\\u200f\\xff\u00e9", 0);
	check_text(text_add_quoted, "a\"b\\c\t", "\"a\\\"b\\\\c\\t\"", 0);
	assert_true(text_matches("QuorumPeer[myid=1]", "QuorumPeer[myid=1]"));
	assert_true(text_matches("Sender[myid=*]*", "Sender[myid=1] x"));
	assert_true(text_matches("worker-[12]", "worker-2"));
	assert_true(text_matches("c?rt*", "cart/1"));
	assert_false(text_matches("cart", "cart-1"));
}

TEST(any_bytes_become_valid_and_safe)
{
	uint64_t seed = 3;

	for (int round = 0; round < 20000; round++) {
		struct buffer valid = {0};
		struct buffer safe = {0};
		char bytes[8];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (char)random_below(&seed, 256);
		text_add_valid(&valid, bytes, sizeof(bytes));
		text_add_safe(&safe, bytes, sizeof(bytes));
		assert_true(text_is_valid(valid.data, valid.length) && text_is_valid(safe.data, safe.length));
		for (size_t i = 0; i < safe.length; i++)
			assert_true((unsigned char)safe.data[i] >= ' ' && safe.data[i] != 0x7F);
		buffer_free(&valid);
		buffer_free(&safe);
	}
}

TEST(secrets_are_masked)
{
	static const char *const cases[][2] = {
		{"-Ddb.PassWord=a b", "-Ddb.PassWord=***"},
		{"-Durl=jdbc:x://h/db?user=u&password=p&ssl=1", "-Durl=jdbc:x://h/db?user=u&password=***"},
		{"-Dproxy=http://user:p@ss@host/", "-Dproxy=http://user:***"},
		{"Main --api-token abc --x", "Main --api-token ***"},
		{"-Dsite=http://host:8080/path", "-Dsite=http://host:8080/path"},
		{"a://h:1/ b://h:2,c://u:p@h", "a://h:1/ b://h:***"},
		{"-Xmx64m", "-Xmx64m"},
	};
	struct arena arena = ARENA(MIB);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(secret_mask(value_string(cases[i][0]), &arena).text, cases[i][1]);
	arena_free(&arena);
}

TEST(a_long_list_of_urls_is_searched_for_secrets_in_one_pass)
{
	struct arena arena = ARENA(MIB);
	struct buffer urls = {0};
	int64_t start = clock_steady();

	while (urls.length < LIMIT_PROC_FILE_BYTES)
		buffer_add_string(&urls, "tcp://h:1,");
	assert_int_equal(secret_mask(value_string(buffer_string(&urls)), &arena).length, urls.length);
	assert_in_range(clock_steady() - start, 0, 5 * SECOND);
	buffer_free(&urls);
	arena_free(&arena);
}

TEST(addresses_are_read)
{
	static const char *const wrong[] = {"", "host", "unix:", ":80", "host:0", "host:65536", "host:8x"};
	struct address address;
	struct problem problem;

	assert_true(address_parse("[::1]:7100", &address, &problem));
	assert_string_equal(address.place, "::1");
	assert_string_equal(address.port, "7100");
	assert_true(address_parse("unix:/a:b", &address, &problem) && address.is_unix);
	assert_string_equal(address.place, "/a:b");
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(address_parse(wrong[i], &address, &problem));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_arena_stops_at_its_limit_and_remembers),
		cmocka_unit_test(a_buffer_is_a_queue_that_stays_small),
		cmocka_unit_test(text_is_repaired_and_made_harmless),
		cmocka_unit_test(any_bytes_become_valid_and_safe),
		cmocka_unit_test(secrets_are_masked),
		cmocka_unit_test(a_long_list_of_urls_is_searched_for_secrets_in_one_pass),
		cmocka_unit_test(addresses_are_read),
	};

	return RUN_TESTS(tests);
}
