#include "protocol/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* Each allocation is a chunk of just its size, so that ASan sees an overrun. */
	CHUNK_FIRST = 0,
	CHUNK_LARGEST = 0,
	ALIGNMENT = 1,
#else
	CHUNK_FIRST = 2000,
	CHUNK_LARGEST = 64000,
	ALIGNMENT = alignof(max_align_t),
#endif
	GROW_FIRST = 4,
	FORMATTED_ONCE = 256, /* a longer text is formatted again, once its size is known */
};

struct arena_chunk {
	struct arena_chunk *next;
	size_t size;
	alignas(max_align_t) char bytes[];
};

static void *fail(struct arena *arena)
{
	arena->failed = true;
	return NULL;
}

void *arena_take(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = arena->chunks;

	if (size > arena->limit)
		return fail(arena);
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (!chunk || !CHUNK_LARGEST || chunk->size - arena->used < size) {
		size_t room = chunk ? 2 * chunk->size : CHUNK_FIRST;

		if (room > CHUNK_LARGEST)
			room = CHUNK_LARGEST;
		if (room < size)
			room = size;
		if (room > arena->limit - arena->total || !(chunk = malloc(sizeof(*chunk) + room)))
			return fail(arena);
		chunk->next = arena->chunks;
		chunk->size = room;
		arena->chunks = chunk;
		arena->total += room;
		arena->used = 0;
	}
	arena->used += size;
	return chunk->bytes + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory = arena_take(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? fail(arena) : arena_alloc(arena, total);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
	/* The capacity is always a power of two, so it need not be stored. */
	bool full = count == 0 || (count >= GROW_FIRST && (count & (count - 1)) == 0);

	if (!full)
		return items;
	void *larger = arena_array(arena, count ? 2 * count : GROW_FIRST, size);

	if (larger && count)
		memcpy(larger, items, count * size);
	return larger;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
	char *copy = arena_take(arena, length + 1);

	if (!copy)
		return NULL;
	if (length)
		memcpy(copy, bytes, length);
	copy[length] = '\0';
	return copy;
}

const char *arena_string(struct arena *arena, const char *text)
{
	const char *copy = arena_copy(arena, text, strlen(text));

	return copy ? copy : "";
}

const char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char brief[FORMATTED_ONCE];
	va_list again;

	va_copy(again, args);
	int length = vsnprintf(brief, sizeof(brief), format, again);
	va_end(again);
	char *text = length < 0 ? NULL : arena_take(arena, (size_t)length + 1);

	if (!text)
		return "";
	if ((size_t)length < sizeof(brief))
		return memcpy(text, brief, (size_t)length + 1);
	vsnprintf(text, (size_t)length + 1, format, args);
	return text;
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void arena_reset(struct arena *arena)
{
	struct arena_chunk *kept = arena->chunks;

	if (!kept || kept->size > CHUNK_LARGEST) {
		arena_free(arena);
		return;
	}
	arena->chunks = kept->next;
	arena_free(arena);
	kept->next = NULL;
	arena->chunks = kept;
	arena->total = kept->size;
}

void arena_free(struct arena *arena)
{
	for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	*arena = ARENA(arena->limit);
}
