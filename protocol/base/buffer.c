#include "protocol/base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	CAPACITY_FIRST = 256,
	CAPACITY_KEPT = 512 * 1024,
};

char *buffer_reserve(struct buffer *buffer, size_t size)
{
	size_t consumed = buffer->memory ? (size_t)(buffer->data - buffer->memory) : 0;

	if (buffer->failed || size > SIZE_MAX / 4) {
		buffer->failed = true;
		return NULL;
	}
	if (buffer->memory && buffer->capacity - consumed - buffer->length >= size)
		return buffer->data + buffer->length;
	/* Moving only when half is consumed keeps a steadily drained queue linear. */
	if (buffer->memory && consumed >= buffer->length) {
		buffer->data = memmove(buffer->memory, buffer->data, buffer->length);
		consumed = 0;
	}
	size_t capacity = buffer->capacity ? buffer->capacity : CAPACITY_FIRST;

	while (capacity < consumed + buffer->length + size)
		capacity *= 2;
	char *memory = realloc(buffer->memory, capacity);

	if (!memory) {
		buffer->failed = true;
		return NULL;
	}
	buffer->memory = memory;
	buffer->capacity = capacity;
	buffer->data = memory + consumed;
	return buffer->data + buffer->length;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
	char *end = length ? buffer_reserve(buffer, length) : NULL;

	if (end) {
		memcpy(end, bytes, length);
		buffer->length += length;
	}
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_repeated(struct buffer *buffer, char byte, size_t count)
{
	char *end = buffer_reserve(buffer, count);

	if (end) {
		memset(end, byte, count);
		buffer->length += count;
	}
}

void buffer_add_char(struct buffer *buffer, char byte)
{
	buffer_add(buffer, &byte, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	int length = vsnprintf(NULL, 0, format, again);
	va_end(again);
	char *end = length < 0 ? NULL : buffer_reserve(buffer, (size_t)length + 1);

	if (end)
		buffer->length += (size_t)vsnprintf(end, (size_t)length + 1, format, args);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

const char *buffer_string(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return buffer->data;
}

void buffer_consume(struct buffer *buffer, size_t length)
{
	if (length < buffer->length) {
		buffer->data += length;
		buffer->length -= length;
	} else if (buffer->capacity > CAPACITY_KEPT) {
		buffer_free(buffer);
	} else {
		buffer_clear(buffer);
	}
}

void buffer_clear(struct buffer *buffer)
{
	buffer->data = buffer->memory;
	buffer->length = 0;
	buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->memory);
	*buffer = (struct buffer){0};
}
