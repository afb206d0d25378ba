/* What is wrong with a script, where, and what to do about it. */
#ifndef LANG_SYNTAX_DIAGNOSTIC_H
#define LANG_SYNTAX_DIAGNOSTIC_H

#include <stdint.h>

#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"

/* Byte offsets into the script. */
struct span {
	uint32_t start, end;
};

/* Starts zeroed. The first report wins. */
struct diagnostic {
	bool reported;
	bool incomplete; /* the script ends too early, and more text could mend it */
	struct span span;
	struct problem message;
	struct problem hint;
};

/* Returns false, for `return diagnostic_report(...)`. */
bool diagnostic_report(struct diagnostic *diagnostic, struct span span, const char *hint, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Both count from 1, and columns count characters. */
void diagnostic_position(const char *text, size_t offset, uint32_t *line, uint32_t *column);
/* The message, the line with a caret under it, and the hint: safe for a terminal, with no final newline. */
void diagnostic_render(const struct diagnostic *diagnostic, const char *text, size_t length, struct buffer *out);

/* Finds the valid name nearest to a wrong one: offer each candidate in turn. */
struct nearest {
	const char *wrong;
	const char *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

#endif
