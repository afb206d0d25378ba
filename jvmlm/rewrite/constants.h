/* A class's constant pool, and what is added to its end. */
#ifndef JVMLM_REWRITE_CONSTANTS_H
#define JVMLM_REWRITE_CONSTANTS_H

#include "jvmlm/rewrite/bytes.h"
#include "protocol/base/arena.h"

enum tag {
	TAG_TEXT = 1,
	TAG_INTEGER = 3,
	TAG_LONG = 5,
	TAG_DOUBLE = 6,
	TAG_CLASS = 7,
	TAG_STRING = 8,
	TAG_FIELD = 9,
	TAG_METHOD = 10,
	TAG_INTERFACE_METHOD = 11,
	TAG_NAME_AND_TYPE = 12,
};

struct constants {
	struct arena *arena;
	const uint8_t **entries; /* NULL for index 0, and for the second half of a long or a double */
	uint32_t old_count;
	uint32_t count; /* it may pass what a class can hold, which the caller checks at the end */
	struct buffer added;
	struct pool_name *names;
};

bool constants_read(struct constants *pool, struct cursor *in);
/* A copy, or NULL if that entry is no text. */
const char *constants_text(const struct constants *pool, uint32_t index);

/* 0 if there is no such entry. */
uint32_t constants_tag(const struct constants *pool, uint32_t index);
/* The first or the second index in an entry, or 0 if it has none. */
uint32_t constants_link(const struct constants *pool, uint32_t index, size_t which);
/* Copies. Each is NULL unless the entry is a class, or a field or a method. */
const char *constants_class_name(const struct constants *pool, uint32_t index);
const char *constants_member_name(const struct constants *pool, uint32_t index);

/* Each gives the index. A text or a class is added only once. */
uint32_t constants_add_text(struct constants *pool, const char *text);
uint32_t constants_add_class(struct constants *pool, const char *text, size_t length);
uint32_t constants_add_integer(struct constants *pool, uint32_t number);
uint32_t constants_add_method(struct constants *pool, const char *class_name, const char *name, const char *descriptor);
uint32_t constants_add_field(struct constants *pool, const char *class_name, const char *name, const char *descriptor);
void constants_free(struct constants *pool);

#endif
