/* A chunk's constants. They stay as the file has them, with an index, and are decoded each time they are used. */
#include <stdlib.h>

#include "protocol/jfr/reader.h"

#define SLOTS_FIRST 256

static struct constant *slot_of(const struct jfr_reader *reader, uint64_t type, uint64_t key)
{
	const struct pools *pools = &reader->pools;
	size_t at = reader_hash(reader, key + (reader_hash(reader, type) << 24));

	for (;; at++) {
		struct constant *slot = &pools->slots[at & (pools->capacity - 1)];

		if (!slot->bytes || (slot->key == key && slot->type == type))
			return slot;
	}
}

const struct constant *pools_find(const struct jfr_reader *reader, uint64_t type, uint64_t key)
{
	const struct constant *slot = reader->pools.slots ? slot_of(reader, type, key) : NULL;

	return slot && slot->bytes ? slot : NULL;
}

/* The index and the arena share one bound. */
static bool grow(struct jfr_reader *reader)
{
	struct pools *pools = &reader->pools;
	struct constant *old = pools->slots;
	size_t old_capacity = pools->capacity;
	size_t capacity = old ? 2 * old_capacity : SLOTS_FIRST;
	size_t size = capacity * sizeof(*old);
	struct constant *slots = size <= reader->options.memory - pools->arena.total ? calloc(1, size) : NULL;

	if (!slots)
		return false;
	pools->slots = slots;
	pools->capacity = capacity;
	pools->arena.limit = reader->options.memory - size;
	for (size_t i = 0; old && i < old_capacity; i++)
		if (old[i].bytes)
			*slot_of(reader, old[i].type, old[i].key) = old[i];
	free(old);
	return true;
}

static bool add(struct jfr_reader *reader, const struct constant *constant)
{
	struct pools *pools = &reader->pools;

	if (4 * pools->count >= 3 * pools->capacity && !grow(reader))
		return false;
	struct constant *slot = slot_of(reader, constant->type, constant->key);

	pools->count += !slot->bytes;
	*slot = *constant;
	return true;
}

/* `step` leads to the checkpoint before, and is 0 in the first. */
static enum jfr_status index_checkpoint(struct jfr_reader *reader, struct cursor cursor, uint64_t offset,
                                        uint64_t *step)
{
	const uint8_t *start = cursor.at;

	/* Its size, type, time and duration. */
	for (int i = 0; i < 4; i++)
		cursor_number(&cursor);
	*step = cursor_number(&cursor);
	cursor_fixed(&cursor, 1); /* why it was written */
	for (size_t pools = cursor_count(&cursor); pools && !cursor.failed; pools--) {
		const struct jfr_type *type = metadata_find(reader, cursor_number(&cursor));

		if (!type)
			return reader_damaged(reader, offset, "there are constants of a type that is not declared");
		for (size_t left = cursor_count(&cursor); left && !cursor.failed; left--) {
			struct constant constant = {type->id, cursor_number(&cursor)};

			constant.bytes = cursor.at;
			constant.offset = offset + (uint64_t)(cursor.at - start);
			cursor_skip_value(&cursor, type, 0);
			constant.length = (size_t)(cursor.at - constant.bytes);
			if (!add(reader, &constant))
				return reader_too_large(reader, offset, "constants");
		}
	}
	return cursor.failed || cursor_left(&cursor)
	               ? reader_damaged(reader, offset, "the constants do not fit their size")
	               : JFR_OK;
}

/* From the newest back. Of two constants with one key the older stays, as in the JDK's reader. */
static enum jfr_status read_chain(struct jfr_reader *reader)
{
	struct pools *pools = &reader->pools;
	uint64_t end = reader->chunk.size;
	uint64_t step = 1;

	for (uint64_t position = reader->pools_position; step && position != pools->position; position += step) {
		struct cursor record;
		enum jfr_status status = reader_copy(reader, RECORD_CHECKPOINT, position, end, &pools->arena, &record);

		if (status || (status = index_checkpoint(reader, record, reader->chunk.offset + position, &step)))
			return status;
		end = position;
	}
	pools->position = reader->pools_position;
	return JFR_OK;
}

enum jfr_status pools_update(struct jfr_reader *reader)
{
	struct pools *pools = &reader->pools;

	if (pools->status)
		reader->problem = pools->problem;
	else if (pools->position != reader->pools_position && (pools->status = read_chain(reader)))
		pools->problem = reader->problem;
	return pools->status;
}

void pools_forget(struct pools *pools)
{
	size_t limit = pools->arena.limit + pools->capacity * sizeof(*pools->slots);

	arena_free(&pools->arena);
	free(pools->slots);
	*pools = (struct pools){ARENA(limit)};
}
