#include "jvmlm/rewrite/constants.h"

#include <string.h>

#include "protocol/base/containers.h"

struct pool_name {
	UT_hash_handle hh;
	uint32_t text, class;
};

bool constants_read(struct constants *pool, struct cursor *in)
{
	/* By tag. A text has its length first. */
	static const uint8_t sizes[] = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

	pool->count = pool->old_count = cursor_number(in, 2);
	pool->entries = arena_array(pool->arena, pool->count, sizeof(uint8_t *));
	for (uint32_t i = 1; pool->entries && i < pool->count && !in->failed; i++) {
		pool->entries[i] = in->at;
		uint32_t tag = cursor_number(in, 1);

		if (tag >= COUNT_OF(sizes) || !sizes[tag])
			return false;
		cursor_take(in, tag == TAG_TEXT ? cursor_number(in, 2) : sizes[tag]);
		/* It takes two places, and the second must not be where a constant will be added. */
		if ((tag == TAG_LONG || tag == TAG_DOUBLE) && ++i == pool->count)
			return false;
	}
	return pool->entries && pool->count && !in->failed;
}

const char *constants_text(const struct constants *pool, uint32_t index)
{
	const uint8_t *entry = index < pool->old_count ? pool->entries[index] : NULL;

	return entry && *entry == TAG_TEXT ? arena_copy(pool->arena, entry + 3, (size_t)entry[1] << 8 | entry[2])
	                                   : NULL;
}

uint32_t constants_tag(const struct constants *pool, uint32_t index)
{
	return index < pool->old_count && pool->entries[index] ? *pool->entries[index] : 0;
}

uint32_t constants_link(const struct constants *pool, uint32_t index, size_t which)
{
	uint32_t tag = constants_tag(pool, index);

	if (tag < (which ? TAG_FIELD : TAG_CLASS) || tag > TAG_NAME_AND_TYPE)
		return 0;
	return cursor_number(&(struct cursor){pool->entries[index] + 1 + 2 * which, 2}, 2);
}

const char *constants_class_name(const struct constants *pool, uint32_t index)
{
	return constants_tag(pool, index) == TAG_CLASS ? constants_text(pool, constants_link(pool, index, 0)) : NULL;
}

const char *constants_member_name(const struct constants *pool, uint32_t index)
{
	uint32_t both = constants_link(pool, index, 1);

	return constants_tag(pool, both) == TAG_NAME_AND_TYPE ? constants_text(pool, constants_link(pool, both, 0))
	                                                      : NULL;
}

static uint32_t add(struct constants *pool, enum tag tag, uint32_t contents, size_t size)
{
	bytes_put(&pool->added, tag, 1);
	bytes_put(&pool->added, contents, size);
	return pool->count++;
}

/* The text must last as long as the pool. */
static struct pool_name *add_name(struct constants *pool, const char *text, size_t length)
{
	struct pool_name *name;

	HASH_FIND(hh, pool->names, text, length, name);
	if (name || !(name = arena_alloc(pool->arena, sizeof(*name))))
		return name;
	name->text = add(pool, TAG_TEXT, (uint32_t)length, 2);
	buffer_add(&pool->added, text, length);
	HASH_ADD_KEYPTR(hh, pool->names, text, length, name);
	return name;
}

uint32_t constants_add_text(struct constants *pool, const char *text)
{
	const struct pool_name *name = add_name(pool, text, strlen(text));

	return name ? name->text : 0;
}

uint32_t constants_add_class(struct constants *pool, const char *text, size_t length)
{
	struct pool_name *name = add_name(pool, text, length);

	if (name && !name->class)
		name->class = add(pool, TAG_CLASS, name->text, 2);
	return name ? name->class : 0;
}

uint32_t constants_add_integer(struct constants *pool, uint32_t number)
{
	return add(pool, TAG_INTEGER, number, 4);
}

static uint32_t add_member(struct constants *pool, enum tag tag, const char *class_name, const char *name,
                           const char *descriptor)
{
	uint32_t class = constants_add_class(pool, class_name, strlen(class_name));
	uint32_t name_index = constants_add_text(pool, name);
	uint32_t type_index = constants_add_text(pool, descriptor);
	uint32_t both = add(pool, TAG_NAME_AND_TYPE, name_index << 16 | type_index, 4);

	return add(pool, tag, class << 16 | both, 4);
}

uint32_t constants_add_method(struct constants *pool, const char *class_name, const char *name, const char *descriptor)
{
	return add_member(pool, TAG_METHOD, class_name, name, descriptor);
}

uint32_t constants_add_field(struct constants *pool, const char *class_name, const char *name, const char *descriptor)
{
	return add_member(pool, TAG_FIELD, class_name, name, descriptor);
}

void constants_free(struct constants *pool)
{
	HASH_CLEAR(hh, pool->names);
	buffer_free(&pool->added);
}
