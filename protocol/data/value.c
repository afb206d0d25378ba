#include "protocol/data/value.h"

#include <string.h>

#include "protocol/base/text.h"

static const struct {
	const char *name;
	const char *phrase;
} types[] = {
	[VALUE_NULL] = {"null", "null"},         [VALUE_BOOL] = {"boolean", "a boolean"},
	[VALUE_INT] = {"integer", "an integer"}, [VALUE_REAL] = {"decimal", "a decimal"},
	[VALUE_STRING] = {"string", "a string"}, [VALUE_BYTES] = {"bytes", "bytes"},
	[VALUE_TOKEN] = {"token", "a token"},    [VALUE_LIST] = {"list", "a list"},
	[VALUE_RECORD] = {"record", "a record"}, [VALUE_DURATION] = {"duration", "a duration"},
	[VALUE_SIZE] = {"size", "a size"},       [VALUE_SHARE] = {"share", "a share"},
	[VALUE_TIME] = {"time", "a time"},       [VALUE_ANY] = {"any", "any value"},
};

struct value value_number(enum value_type type, int64_t number)
{
	return (struct value){.type = type, .number = number};
}

struct value value_real(enum value_type type, double real)
{
	return (struct value){.type = type, .real = real};
}

struct value value_bool(bool truth)
{
	return value_number(VALUE_BOOL, truth);
}

struct value value_int(int64_t number)
{
	return value_number(VALUE_INT, number);
}

struct value value_text(enum value_type type, const char *text, size_t length)
{
	return text ? (struct value){.type = type, .length = (uint32_t)length, .text = text} : VALUE_OF_NULL;
}

struct value value_string(const char *text)
{
	return value_text(VALUE_STRING, text, text ? strlen(text) : 0);
}

struct value value_token(const char *text)
{
	return value_text(VALUE_TOKEN, text, text ? strlen(text) : 0);
}

struct value value_list(const struct value *items, size_t count)
{
	if (count && !items)
		return VALUE_OF_NULL;
	return (struct value){.type = VALUE_LIST, .length = (uint32_t)count, .items = items};
}

struct value value_record(const struct value *names_and_values, size_t field_count)
{
	if (field_count && !names_and_values)
		return VALUE_OF_NULL;
	return (struct value){.type = VALUE_RECORD, .length = (uint32_t)field_count, .items = names_and_values};
}

struct value value_string_repaired(struct arena *arena, const char *text, size_t length)
{
	if (text_is_valid(text, length))
		return value_text(VALUE_STRING, arena_copy(arena, text, length), length);
	struct buffer valid = {0};

	text_add_valid(&valid, text, length);
	arena->failed |= valid.failed;
	struct value value = value_text(VALUE_STRING, arena_copy(arena, valid.data, valid.length), valid.length);

	buffer_free(&valid);
	return value;
}

void value_append(struct arena *arena, struct value *list, struct value item)
{
	struct value *items = arena_grow(arena, (void *)list->items, list->length, sizeof(*items));

	if (items) {
		items[list->length++] = item;
		list->items = items;
	}
}

void value_add_field(struct arena *arena, struct value *record, const char *name, struct value item)
{
	struct value *items = arena_grow(arena, (void *)record->items, record->length, 2 * sizeof(*items));

	if (items) {
		items[value_item_count(record)] = value_string(name);
		items[value_item_count(record) + 1] = item;
		record->items = items;
		record->length++;
	}
}

const struct value *value_field(const struct value *record, const char *name)
{
	if (!record || record->type != VALUE_RECORD)
		return NULL;
	for (size_t i = 0; i < value_item_count(record); i += 2)
		if (strcmp(record->items[i].text, name) == 0)
			return &record->items[i + 1];
	return NULL;
}

bool value_type_is_numeric(enum value_type type)
{
	return type != VALUE_BOOL && (value_type_is_whole(type) || value_type_is_real(type));
}

double value_as_real(const struct value *value)
{
	if (value_type_is_real(value->type))
		return value->real;
	return value_type_is_whole(value->type) ? (double)value->number : 0;
}

size_t value_item_count(const struct value *value)
{
	if (value->type == VALUE_RECORD)
		return 2 * (size_t)value->length;
	return value->type == VALUE_LIST ? value->length : 0;
}

bool value_equal(const struct value *a, const struct value *b)
{
	if (value_type_is_numeric(a->type) && value_type_is_numeric(b->type)) {
		if (value_type_is_whole(a->type) && value_type_is_whole(b->type))
			return a->number == b->number;
		return value_as_real(a) == value_as_real(b);
	}
	if (a->type != b->type || a->length != b->length)
		return false;
	if (a->type == VALUE_BOOL)
		return a->number == b->number;
	if (value_type_is_text(a->type))
		return memcmp(a->text, b->text, a->length) == 0;
	for (size_t i = 0; i < value_item_count(a); i++)
		if (!value_equal(&a->items[i], &b->items[i]))
			return false;
	return true;
}

const char *value_type_name(enum value_type type)
{
	return types[type].name;
}

const char *value_type_phrase(enum value_type type)
{
	return types[type].phrase;
}
