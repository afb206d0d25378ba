/* Memory that is freed all at once. An arena remembers its first failure, so that callers may check once. */
#ifndef PROTOCOL_BASE_ARENA_H
#define PROTOCOL_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct arena {
	struct arena_chunk *chunks;
	size_t used; /* of the newest chunk */
	size_t total;
	size_t limit;
	bool failed;
};

#define ARENA(most) ((struct arena){.limit = (most)})

/* These three return NULL past the limit. Only arena_take leaves the memory uncleared. */
void *arena_take(struct arena *arena, size_t size);
void *arena_alloc(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t size);

/* Returns an array with room for one more. `items` must have been grown by this function alone, from NULL. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Copies end in NUL. Past the limit, arena_copy gives NULL and the others give "". */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
const char *arena_string(struct arena *arena, const char *text);
const char *arena_printf(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *arena_vprintf(struct arena *arena, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* Both leave the arena empty and usable. Resetting keeps one small chunk for the next round. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
