/* Why something failed, as a sentence for the user. */
#ifndef PROTOCOL_BASE_PROBLEM_H
#define PROTOCOL_BASE_PROBLEM_H

#include <stdbool.h>

struct problem {
	char text[768];
};

void problem_write(struct problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Evaluates to false, so that a failing function can end with `return problem_set(...)`. */
#define problem_set(...) (problem_write(__VA_ARGS__), problem_false())

static inline bool problem_false(void)
{
	return false;
}

#endif
