/* The class rewriter on damaged and unusual files. OMIS_FUZZ_ROUNDS makes the fuzzing longer. */
#include <glob.h>

#include "jvmlm/rewrite/members.h"
#include "jvmlm/rewrite/rewrite.h"
#include "protocol/base/file.h"
#include "tests/harness/classfile.h"
#include "tests/harness/process.h"

static struct rewrite_choice wanted;
static const char *last_refusal;

static bool choose(void *data, const struct rewrite_method *method, struct rewrite_choice *choice)
{
	(void)data, (void)method;
	*choice = wanted;
	return true;
}

static void refuse(void *data, uint32_t id, const char *reason)
{
	(void)data, (void)id;
	last_refusal = reason;
}

static uint32_t number(void *data, const char *class_name, const char *name)
{
	(void)data;
	return (uint32_t)(strlen(class_name) + strlen(name)) % HOOK_CALLEES;
}

static const struct rewriter rewriter = {choose, refuse, number, .keeps_compilable = true};

/* "" if it was probed. */
static const char *verdict(uint32_t version, struct made_method method)
{
	struct buffer file = {0};
	struct buffer out = {0};

	classfile_make("Odd", version, (struct made_method[]){method, {0}}, &file);
	wanted = (struct rewrite_choice){.exits = true};
	last_refusal = "";
	assert_null(rewrite_class((const uint8_t *)file.data, file.length, &rewriter, &out));
	assert_int_equal(out.length > 0, !*last_refusal);
	buffer_free(&file);
	buffer_free(&out);
	return last_refusal;
}

TEST(what_cannot_be_probed_safely_is_refused_with_its_reason)
{
	static uint8_t long_code[40000] = {0x03, 0x99, 0x7F, 0xFE}; /* iconst_0, ifeq to 32,767 */
	struct cursor one = CODE(0x04, 0xAC);

	assert_string_equal(verdict(REWRITE_NEWEST_VERSION, (struct made_method){"run", one}), "");
	assert_contains(verdict(REWRITE_NEWEST_VERSION + 1, (struct made_method){"run", one}), "upgrade omis");
	assert_contains(verdict(52, (struct made_method){"run", CODE(0xA7, 0, 1, 0xAC)}), "malformed");
	assert_contains(verdict(52, (struct made_method){"finalize", CODE(0xB1)}), "an empty finalize()");
	memcpy(long_code + 100, one.at, 2);
	memcpy(long_code + sizeof(long_code) - 2, one.at, 2);
	assert_contains(verdict(49, (struct made_method){"run", {long_code, sizeof(long_code)}}),
	                "jumps would pass 32 KiB");
	assert_contains(verdict(49, (struct made_method){"run", {long_code + sizeof(long_code) - 7995, 7995}}),
	                "too long for the JVM to compile");

	assert_string_equal(verdict(49, (struct made_method){"<init>", CODE(0x2A, 0xB7, CLASSFILE_SUPER, 0xB1)}), "");
	/* Two calls of super(), a jump over it, and `this` overwritten before it. */
	for (const struct cursor *code =
	             (struct cursor[]){
			     CODE(0x2A, 0x03, 0x99, 0, 7, 0xB7, CLASSFILE_SUPER, 0xB1, 0xB7, CLASSFILE_SUPER, 0xB1),
			     CODE(0x03, 0x99, 0, 8, 0x2A, 0xB7, CLASSFILE_SUPER, 0xB1, 0x01, 0xBF),
			     CODE(0x2A, 0x03, 0x3B, 0xB7, CLASSFILE_SUPER, 0xB1),
			     {0}};
	     code->at; code++)
		assert_contains(verdict(49, (struct made_method){"<init>", *code}), "no single, plain call of super()");
}

static void damage(struct buffer *file, uint64_t *seed)
{
	static const uint8_t edges[] = {0, 1, 0x7F, 0x80, 0xFF, 0xAA, 0xAB, 0xC4, 0xB7};

	for (uint32_t left = 1 + random_below(seed, 4); left--;) {
		/* The code comes after the pool. */
		size_t at = file->length - 1 - random_below(seed, (uint32_t)file->length / (1 + random_below(seed, 3)));

		file->data[at] = (char)(random_below(seed, 2) ? random_below(seed, 256)
		                                              : edges[random_below(seed, sizeof(edges))]);
	}
	if (!random_below(seed, 10))
		file->length = random_below(seed, (uint32_t)file->length);
}

static bool is_sound(const uint8_t *bytes, size_t length)
{
	struct arena arena = ARENA(LIMIT_CLASS_BYTES);
	const char *name = rewrite_read_name(bytes, length, &arena);
	bool sound = !rewrite_check(bytes, length, name ? name : "", REWRITE_NEWEST_VERSION, &arena);

	arena_free(&arena);
	return sound;
}

static bool name_none(void *data, const char *name, const char *descriptor, struct buffer *contents)
{
	(void)data, (void)name, (void)descriptor;
	buffer_add(contents, "\1\0\0\0\0", 5);
	return true;
}

/* In memory of just its size, so that a sanitizer sees any overrun. */
static bool rewrites_soundly(const struct buffer *file)
{
	uint8_t *bytes = malloc(file->length + !file->length);
	struct arena arena = ARENA(LIMIT_CLASS_BYTES);
	struct buffer mended = {0};
	struct buffer out = {0};

	REQUIRE(bytes);
	memcpy(bytes, file->data, file->length);
	bool was_sound = is_sound(bytes, file->length);
	const char *refusal = rewrite_class(bytes, file->length, &rewriter, &out);

	REQUIRE(!refusal || !out.length);
	REQUIRE(!was_sound || !out.length ||
	        !members_compare((struct cursor){bytes, file->length},
	                         (struct cursor){(const uint8_t *)out.data, out.length}, &arena));
	members_mend_parameters((struct cursor){bytes, file->length}, name_none, NULL, &mended);
	REQUIRE(!was_sound || !mended.length || is_sound((const uint8_t *)mended.data, mended.length));
	buffer_free(&mended);
	arena_free(&arena);
	REQUIRE(!was_sound || !out.length || is_sound((const uint8_t *)out.data, out.length));
	buffer_free(&out);
	free(bytes);
	return was_sound;
}

TEST(damaged_files_are_refused_and_sound_ones_stay_sound)
{
	const char *asked = getenv("OMIS_FUZZ_ROUNDS");
	long rounds = asked ? strtol(asked, NULL, 10) : 20000;
	char pattern[PATH_MAX];
	uint64_t seed = 4;
	long sound = 0;
	glob_t files;

	REQUIRE(file_beside_program(pattern, "../workloads/P*.class") && glob(pattern, 0, NULL, &files) == 0);
	for (long round = 0; round < rounds; round++) {
		struct buffer file = {0};

		REQUIRE(file_read(files.gl_pathv[(size_t)round % files.gl_pathc], &file, MIB));
		wanted = (struct rewrite_choice){random_below(&seed, 1000), random_below(&seed, 2),
		                                 random_below(&seed, 2), random_below(&seed, 2),
		                                 random_below(&seed, 512)};
		if ((size_t)round >= files.gl_pathc)
			damage(&file, &seed);
		bool is_whole = rewrites_soundly(&file);

		REQUIRE(is_whole || (size_t)round >= files.gl_pathc);
		sound += is_whole;
		buffer_free(&file);
	}
	assert_in_range(sound, rounds / 20, rounds - rounds / 2);
	globfree(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_cannot_be_probed_safely_is_refused_with_its_reason),
		cmocka_unit_test(damaged_files_are_refused_and_sound_ones_stay_sound),
	};

	return RUN_TESTS(tests);
}
