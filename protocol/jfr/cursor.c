#include "protocol/jfr/cursor.h"

#include "protocol/base/text.h"
#include "protocol/limits.h"

uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	uint64_t number = 0;

	if (cursor_left(cursor) < size)
		return cursor_fail(cursor);
	while (size--)
		number = number << 8 | *cursor->at++;
	return number;
}

size_t cursor_count(struct cursor *cursor)
{
	uint64_t count = cursor_number(cursor);

	return count > cursor_left(cursor) ? cursor_fail(cursor) : count;
}

struct cursor_text cursor_text(struct cursor *cursor)
{
	struct cursor_text text = {(enum jfr_encoding)cursor_fixed(cursor, 1)};

	if (text.encoding > JFR_TEXT_LATIN1)
		cursor_fail(cursor);
	else if (text.encoding == JFR_TEXT_CONSTANT)
		text.count = cursor_number(cursor);
	else if (text.encoding > JFR_TEXT_CONSTANT)
		text.count = cursor_count(cursor);
	text.bytes = cursor->at;
	if (text.encoding == JFR_TEXT_UTF8 || text.encoding == JFR_TEXT_LATIN1)
		cursor->at += text.count;
	for (uint64_t i = 0; text.encoding == JFR_TEXT_CHARS && i < text.count; i++)
		cursor_number(cursor);
	text.length = (size_t)(cursor->at - text.bytes);
	return cursor->failed ? (struct cursor_text){JFR_TEXT_NULL, cursor->end} : text;
}

void cursor_skip_value(struct cursor *cursor, const struct jfr_type *type, unsigned nesting)
{
	switch (type->kind) {
	case JFR_STRUCT:
		/* One with no fields would take no bytes, and so could be repeated without end. */
		if (!type->field_count || nesting >= LIMIT_JFR_NESTING)
			cursor_fail(cursor);
		for (size_t i = 0; i < type->field_count && !cursor->failed; i++)
			cursor_skip_field(cursor, &type->fields[i], nesting + 1);
		break;
	case JFR_BOOLEAN:
	case JFR_BYTE:
		cursor_fixed(cursor, 1);
		break;
	case JFR_FLOAT:
	case JFR_DOUBLE:
		cursor_fixed(cursor, type->kind == JFR_FLOAT ? sizeof(float) : sizeof(double));
		break;
	case JFR_STRING:
		cursor_text(cursor);
		break;
	default:
		cursor_number(cursor);
	}
}

void cursor_skip_field(struct cursor *cursor, const struct jfr_field *field, unsigned nesting)
{
	for (size_t left = field->is_array ? cursor_count(cursor) : 1; left && !cursor->failed; left--) {
		if (field->is_constant)
			cursor_number(cursor);
		else
			cursor_skip_value(cursor, field->type, nesting);
	}
}

static void add_chars(struct buffer *out, struct cursor units)
{
	while (cursor_left(&units)) {
		uint32_t point = (uint16_t)cursor_number(&units);
		struct cursor after = units;
		uint32_t low = point >> 10 == 0xD800 >> 10 ? (uint16_t)cursor_number(&after) : 0;

		if (low >> 10 == 0xDC00 >> 10) {
			point = 0x10000 + ((point & 0x3FF) << 10) + (low & 0x3FF);
			units = after;
		}
		text_add_point(out, point);
	}
}

struct value cursor_text_value(const struct cursor_text *text, struct arena *arena)
{
	struct buffer wide = {0};
	uint8_t bits = 0;

	if (text->encoding == JFR_TEXT_NULL || text->encoding == JFR_TEXT_CONSTANT)
		return VALUE_OF_NULL;
	for (size_t i = 0; i < text->length; i++)
		bits |= text->bytes[i];
	/* A text that the arena will refuse is not converted first. */
	if (bits < 0x80 || text->count > arena->limit)
		return value_text(VALUE_STRING, arena_copy(arena, text->bytes, text->length), text->length);
	if (text->encoding == JFR_TEXT_UTF8)
		return value_string_repaired(arena, (const char *)text->bytes, text->length);
	if (text->encoding == JFR_TEXT_CHARS)
		add_chars(&wide, (struct cursor){text->bytes, text->bytes + text->length});
	for (size_t i = 0; text->encoding == JFR_TEXT_LATIN1 && i < text->length; i++)
		text_add_point(&wide, text->bytes[i]);
	struct value value = value_text(VALUE_STRING, arena_copy(arena, wide.data, wide.length), wide.length);

	arena->failed |= wide.failed;
	buffer_free(&wide);
	return value;
}
