#include "tools/cli/output/json.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/data/format.h"
#include "tools/cli/cli.h"

static json_t *take_string(struct buffer *text)
{
	json_t *string = text->failed ? NULL : json_string(buffer_string(text));

	buffer_free(text);
	return string;
}

static json_t *of_time(int64_t time)
{
	struct buffer text = {0};

	format_time(&text, time, 6);
	return take_string(&text);
}

static json_t *of_bytes(const unsigned char *bytes, size_t length)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	struct buffer text = {0};

	for (size_t at = 0; at < length; at += 3) {
		unsigned group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < length ? bytes[at + i] : 0U);
		for (size_t i = 0; i < 4; i++)
			buffer_add(&text, at + i <= length ? &digits[group >> (18 - 6 * i) & 0x3F] : "=", 1);
	}
	return take_string(&text);
}

static void must(int result)
{
	if (result != 0)
		cli_exit(EXIT_SOME_FAILED, "out of memory; ask for less at once");
}

static json_t *of_value(const struct omis_value *value);

static json_t *add_items(json_t *container, const struct omis_value *value)
{
	for (size_t i = 0; i < omis_value_length(value); i++) {
		json_t *item = of_value(omis_value_item(value, i));

		must(json_is_object(container) ? json_object_set_new(container, omis_value_name(value, i), item)
		                               : json_array_append_new(container, item));
	}
	return container;
}

static json_t *of_value(const struct omis_value *value)
{
	switch (omis_value_type(value)) {
	case OMIS_BOOL:
		return json_boolean(omis_value_bool(value));
	case OMIS_INT:
	case OMIS_DURATION:
	case OMIS_SIZE:
		return json_integer(omis_value_int(value));
	case OMIS_REAL:
	case OMIS_SHARE:
		return json_real(omis_value_real(value));
	case OMIS_STRING:
	case OMIS_TOKEN:
		return json_stringn(omis_value_text(value), omis_value_length(value));
	case OMIS_BYTES:
		return of_bytes((const unsigned char *)omis_value_text(value), omis_value_length(value));
	case OMIS_LIST:
		return add_items(json_array(), value);
	case OMIS_RECORD:
		return add_items(json_object(), value);
	case OMIS_TIME:
		return of_time(omis_value_int(value));
	default:
		return json_null();
	}
}

json_t *json_of_row(const struct omis_row *row)
{
	json_t *columns = add_items(json_object(), omis_row_columns(row));
	json_t *object =
		json_pack("{s:s, s:s?, s:s, s:s*, s:s*, s:s*, s:o*}", "service", omis_row_service(row), "object",
	                  omis_row_object(row), "status", omis_status_name(omis_row_status(row)), "error",
	                  omis_row_error(row), "request", omis_row_request(row), "event", omis_row_event(row), "time",
	                  omis_row_request(row) || (omis_row_time(row) && omis_row_status(row) == OMIS_STATUS_DROPPED)
	                          ? of_time(omis_row_time(row))
	                          : NULL);

	/* A column can never stand in for the envelope. */
	must(json_object_update_missing(object, columns));
	json_decref(columns);
	return object;
}

json_t *json_row(const char *service, const char *object)
{
	return json_pack("{s:s, s:s?, s:s}", "service", service, "object", object, "status", "ok");
}

void json_print(json_t *object)
{
	char *line = json_dumps(object, JSON_DUMP_FLAGS);

	must(!line);
	puts(line);
	free(line);
	json_decref(object);
}

void json_print_row(const struct omis_row *row)
{
	json_print(json_of_row(row));
}
