#include "tools/web/encode.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"

#define EXACT_MOST (INT64_C(1) << 53) /* JavaScript rounds larger ones */

json_t *encode_text(const char *text)
{
	struct buffer valid = {0};

	if (!text)
		return json_null();
	text_add_valid(&valid, text, strlen(text));
	json_t *string = json_stringn(buffer_string(&valid), valid.length);

	buffer_free(&valid);
	return string;
}

static json_t *of_real(double real)
{
	return isfinite(real) ? json_real(real)
	                      : json_string(isnan(real) ? "NaN"
	                                    : real > 0  ? "Infinity"
	                                                : "-Infinity");
}

/* A record is a list of pairs, so that its order stays and no name means anything to JavaScript. */
static json_t *of_items(const struct omis_value *value)
{
	json_t *items = json_array();

	for (size_t i = 0; i < omis_value_length(value); i++) {
		json_t *item = encode_value(omis_value_item(value, i));

		json_array_append_new(items, omis_value_type(value) == OMIS_LIST
		                                     ? item
		                                     : json_pack("[so]", omis_value_name(value, i), item));
	}
	return items;
}

json_t *encode_value(const struct omis_value *value)
{
	json_int_t number = omis_value_int(value);

	switch (omis_value_type(value)) {
	case OMIS_BOOL:
		return json_boolean(omis_value_bool(value));
	case OMIS_INT:
		return number > EXACT_MOST || number < -EXACT_MOST ? json_sprintf("%" PRId64, (int64_t)number)
		                                                   : json_integer(number);
	case OMIS_REAL:
		return of_real(omis_value_real(value));
	case OMIS_STRING:
		return json_stringn(omis_value_text(value), omis_value_length(value));
	case OMIS_TOKEN:
		return json_pack("{ss}", "token", omis_value_text(value));
	case OMIS_BYTES:
		return json_sprintf("(%zu bytes)", omis_value_length(value));
	case OMIS_LIST:
		return of_items(value);
	case OMIS_RECORD:
		return json_pack("{so}", "record", of_items(value));
	case OMIS_DURATION:
		return json_pack("{sssI}", "unit", "duration", "number", number);
	case OMIS_SIZE:
		return json_pack("{sssI}", "unit", "size", "number", number);
	case OMIS_SHARE:
		return isfinite(omis_value_real(value))
		               ? json_pack("{sssf}", "unit", "share", "number", omis_value_real(value))
		               : json_null();
	case OMIS_TIME:
		return json_pack("{sssI}", "unit", "time", "number", number / MILLISECOND);
	default:
		return json_null();
	}
}

static int add_text(const char *text, size_t length, void *out)
{
	buffer_add(out, text, length);
	return 0;
}

void encode_take(struct buffer *out, json_t *json)
{
	if (json)
		json_dump_callback(json, add_text, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	else
		buffer_add_string(out, "null");
	json_decref(json);
}

void encode_row(struct buffer *out, const struct omis_row *row)
{
	encode_take(out, json_pack("{ss ss? ss ss? sI so}", "service", omis_row_service(row), "object",
	                           omis_row_object(row), "status", omis_status_name(omis_row_status(row)), "error",
	                           omis_row_error(row), "time", (json_int_t)(omis_row_time(row) / MILLISECOND),
	                           "columns", of_items(omis_row_columns(row))));
}

void encode_reply(struct buffer *out, const struct omis_reply *reply)
{
	size_t end = out->length + LIMIT_WEB_MESSAGE;
	size_t count = 0;

	buffer_add_string(out, "\"rows\":[");
	for (; count < omis_reply_count(reply) && out->length < end; count++) {
		buffer_add_repeated(out, ',', count > 0);
		encode_row(out, omis_reply_row(reply, count));
	}
	buffer_printf(out, "],\"omitted\":%zu,\"leftOut\":%" PRIu64, omis_reply_count(reply) - count,
	              omis_reply_left_out(reply));
}
