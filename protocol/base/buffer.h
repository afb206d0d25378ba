/* A growing run of bytes. It starts zeroed, and remembers its first failure so that callers may check once. */
#ifndef PROTOCOL_BASE_BUFFER_H
#define PROTOCOL_BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct buffer {
	char *data; /* the first unconsumed byte */
	size_t length;
	char *memory;
	size_t capacity;
	bool failed;
};

/* Makes room for `size` more bytes and returns where they go, or NULL. The caller adds to `length`. */
char *buffer_reserve(struct buffer *buffer, size_t size);
/* How many bytes fit with no growth. */
static inline size_t buffer_room(const struct buffer *buffer)
{
	return buffer->memory ? buffer->capacity - (size_t)(buffer->data - buffer->memory) - buffer->length : 0;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_string(struct buffer *buffer, const char *text);
void buffer_add_repeated(struct buffer *buffer, char byte, size_t count);
void buffer_add_char(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* The contents with a NUL after them, valid until the next change. Never NULL. */
const char *buffer_string(struct buffer *buffer);

/* Drops bytes from the front. A large buffer gives its memory back once it is empty. */
void buffer_consume(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
