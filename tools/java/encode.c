#include "tools/java/encode.h"

#include <string.h>

static void add_count(struct buffer *out, size_t count)
{
	buffer_add(out, &(int32_t){(int32_t)count}, sizeof(int32_t));
}

static void add_number(struct buffer *out, int64_t number)
{
	buffer_add(out, &number, sizeof(number));
}

/* NULL is a length of -1. */
static void add_text(struct buffer *out, const char *text)
{
	add_count(out, text ? strlen(text) : SIZE_MAX);
	buffer_add_string(out, text ? text : "");
}

static void add_value(struct buffer *out, const struct omis_value *value)
{
	enum omis_type type = omis_value_type(value);
	size_t length = omis_value_length(value);

	buffer_add_char(out, (char)type);
	if (type == OMIS_LIST || type == OMIS_RECORD) {
		add_count(out, length);
		for (size_t i = 0; i < length; i++) {
			if (type == OMIS_RECORD)
				add_text(out, omis_value_name(value, i));
			add_value(out, omis_value_item(value, i));
		}
	} else if (omis_value_text(value)) {
		add_count(out, length);
		buffer_add(out, omis_value_text(value), length);
	} else if (type == OMIS_REAL || type == OMIS_SHARE) {
		buffer_add(out, &(double){omis_value_real(value)}, sizeof(double));
	} else if (type != OMIS_NULL) {
		add_number(out, type == OMIS_BOOL ? omis_value_bool(value) : omis_value_int(value));
	}
}

static void add_head(struct buffer *out, const struct omis_row *row, enum omis_status status, const char *error)
{
	add_text(out, omis_row_service(row));
	add_text(out, omis_row_object(row));
	add_text(out, omis_status_name(status));
	add_text(out, error);
	add_text(out, omis_row_request(row));
	add_text(out, omis_row_event(row));
	add_number(out, omis_row_time(row));
}

void encode_reply(struct buffer *out, const struct omis_reply *reply)
{
	const struct omis_row *row;

	add_count(out, omis_reply_count(reply));
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		add_head(out, row, omis_row_status(row), omis_row_error(row));
		add_value(out, omis_row_columns(row));
	}
}

void encode_gap(struct buffer *out, const char *error, int64_t count)
{
	add_count(out, 1);
	add_head(out, NULL, OMIS_STATUS_DROPPED, error);
	buffer_add_char(out, OMIS_RECORD);
	add_count(out, 1);
	add_text(out, "count");
	buffer_add_char(out, OMIS_INT);
	add_number(out, count);
}
