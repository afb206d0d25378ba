/* Big-endian numbers, as class files have them. A cursor remembers its first overrun, and then gives 0. */
#ifndef JVMLM_REWRITE_BYTES_H
#define JVMLM_REWRITE_BYTES_H

#include <stdint.h>

#include "protocol/base/buffer.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

/* The next so many bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, size_t size)
{
	struct cursor part = {cursor->at, size};

	if (size > cursor->left) {
		*cursor = (struct cursor){cursor->at, 0, true};
		return *cursor;
	}
	cursor->at += size;
	cursor->left -= size;
	return part;
}

static inline uint32_t cursor_number(struct cursor *cursor, size_t size)
{
	struct cursor part = cursor_take(cursor, size);
	uint32_t number = 0;

	for (size_t i = 0; i < part.left; i++)
		number = number << 8 | part.at[i];
	return number;
}

static inline void bytes_put(struct buffer *out, uint32_t number, size_t size)
{
	while (size--)
		buffer_add_char(out, (char)(number >> 8 * size));
}

/* Overwrites what bytes_put wrote at this offset. */
static inline void bytes_patch(struct buffer *out, size_t offset, uint32_t number, size_t size)
{
	for (size_t i = 0; offset + size <= out->length && i < size; i++)
		out->data[offset + i] = (char)(number >> 8 * (size - 1 - i));
}

static inline void bytes_copy(struct buffer *out, struct cursor *in, size_t size)
{
	struct cursor part = cursor_take(in, size);

	buffer_add(out, part.at, part.left);
}

#endif
