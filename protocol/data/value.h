/* The values of requests, event fields and rows. A value borrows its text and items, usually from an arena. */
#ifndef PROTOCOL_DATA_VALUE_H
#define PROTOCOL_DATA_VALUE_H

#include <stdint.h>

#include "protocol/base/arena.h"

/* These numbers are on the wire and in omis.h: append only. */
enum value_type {
	VALUE_NULL,
	VALUE_BOOL,
	VALUE_INT,
	VALUE_REAL,
	VALUE_STRING,
	VALUE_BYTES,
	VALUE_TOKEN,
	VALUE_LIST,
	VALUE_RECORD,
	VALUE_DURATION, /* nanoseconds */
	VALUE_SIZE,     /* bytes */
	VALUE_SHARE,    /* 1.0 is 100% */
	VALUE_TIME,     /* nanoseconds since 1970 */
	VALUE_ANY,      /* only in declarations and in the checker */
};

struct value {
	enum value_type type;
	uint32_t length; /* bytes of text, items of a list, or fields of a record */
	union {
		int64_t number;
		double real;
		const char *text;          /* has a NUL after it, and may have some inside */
		const struct value *items; /* a record has a name and then a value for each field */
	};
};

#define VALUE_OF_NULL ((struct value){.type = VALUE_NULL})

struct value value_number(enum value_type type, int64_t number);
struct value value_real(enum value_type type, double real);
struct value value_bool(bool truth);
struct value value_int(int64_t number);
struct value value_text(enum value_type type, const char *text, size_t length);
/* These give null for a NULL pointer, so that an unknown or a failed allocation needs no branch. */
struct value value_string(const char *text);
struct value value_token(const char *text);
struct value value_list(const struct value *items, size_t count);
struct value value_record(const struct value *names_and_values, size_t field_count);

/* Copies into the arena as valid UTF-8; see text_add_valid. */
struct value value_string_repaired(struct arena *arena, const char *text, size_t length);

/* Appends to a list or record that began empty and grew only this way. Failure shows in the arena. */
void value_append(struct arena *arena, struct value *list, struct value item);
void value_add_field(struct arena *arena, struct value *record, const char *name, struct value item);

/* NULL if there is no such field, or this is no record. */
const struct value *value_field(const struct value *record, const char *name);

/* Held in `number`. */
static inline bool value_type_is_whole(enum value_type type)
{
	return type == VALUE_BOOL || type == VALUE_INT || type == VALUE_DURATION || type == VALUE_SIZE ||
	       type == VALUE_TIME;
}

/* Held in `real`. */
static inline bool value_type_is_real(enum value_type type)
{
	return type == VALUE_REAL || type == VALUE_SHARE;
}

/* Held in `text`. */
static inline bool value_type_is_text(enum value_type type)
{
	return type == VALUE_STRING || type == VALUE_BYTES || type == VALUE_TOKEN;
}

bool value_type_is_numeric(enum value_type type);
double value_as_real(const struct value *value);
/* How many entries `items` has. */
size_t value_item_count(const struct value *value);

bool value_equal(const struct value *a, const struct value *b);

const char *value_type_name(enum value_type type);
/* With its article, for messages: "an integer". */
const char *value_type_phrase(enum value_type type);

#endif
