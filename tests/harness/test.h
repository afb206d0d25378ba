/* CMocka, with the few checks that every test here wants. */
#ifndef TESTS_HARNESS_TEST_H
#define TESTS_HARNESS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <fnmatch.h>

#include "protocol/base/containers.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* CMocka's failures jump away, but do not say so to the compiler or the analyser. */
#define FAIL(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())
#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("does not hold: %s", #condition))

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)

static inline void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
	if (text && (strstr(text, part) != NULL) == wanted)
		return;
	print_error("expected %s\"%s\" in:\n%.4000s\n", wanted ? "" : "no ", part, text ? text : "(null)");
	_fail(file, line);
}

#define assert_matches(text, glob) check_matches(text, glob, __FILE__, __LINE__)

static inline void check_matches(const char *text, const char *glob, const char *file, int line)
{
	if (fnmatch(glob, text, 0) == 0)
		return;
	print_error("expected %s in:\n%.4000s\n", glob, text);
	_fail(file, line);
}

static inline size_t count_in(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text += strlen(part))
		count++;
	return count;
}

static inline int64_t number_after(const char *text, const char *part)
{
	const char *found = strstr(text, part);

	if (!found)
		FAIL("expected \"%s\" in:\n%.4000s", part, text);
	return strtoll(found + strlen(part), NULL, 10);
}

#define RUN_TESTS(tests) (cmocka_set_test_filter(getenv("OMIS_TEST_FILTER")), cmocka_run_group_tests(tests, NULL, NULL))

/* xorshift, for property tests that are the same on every run. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (uint32_t)(*seed >> 16) % bound;
}

#endif
