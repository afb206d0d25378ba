/* Numbers and strings in a run of bytes. A cursor remembers its first failure, and gives zeros from then on. */
#ifndef PROTOCOL_JFR_CURSOR_H
#define PROTOCOL_JFR_CURSOR_H

#include "protocol/jfr/jfr.h"

#define CURSOR_NUMBER_MOST 9 /* bytes */

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

struct cursor_text {
	enum jfr_encoding encoding;
	const uint8_t *bytes;
	size_t length;
	uint64_t count; /* or the key of a constant */
};

static inline uint64_t cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
	return 0;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* Seven bits a byte, lowest first. A ninth byte has eight. */
static inline uint64_t cursor_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (unsigned shift = 0; cursor->at < cursor->end; shift += 7) {
		uint64_t byte = *cursor->at++;

		if (byte < 0x80 || shift == 7 * (CURSOR_NUMBER_MOST - 1))
			return number | byte << shift;
		number |= (byte & 0x7F) << shift;
	}
	return cursor_fail(cursor);
}

/* Highest byte first. */
uint64_t cursor_fixed(struct cursor *cursor, size_t size);
/* Of things that each take a byte or more, which bounds every loop by the input. */
size_t cursor_count(struct cursor *cursor);
struct cursor_text cursor_text(struct cursor *cursor);
/* Passes over one value of the type, or over a field. Constants are not followed. */
void cursor_skip_value(struct cursor *cursor, const struct jfr_type *type, unsigned nesting);
void cursor_skip_field(struct cursor *cursor, const struct jfr_field *field, unsigned nesting);

/* As valid UTF-8 in the arena. A constant gives null. */
struct value cursor_text_value(const struct cursor_text *text, struct arena *arena);

#endif
