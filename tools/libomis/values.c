/* A struct omis_value is a struct value under another name. */
#include <string.h>

#include "protocol/data/format.h"
#include "tools/libomis/omis.h"

_Static_assert((int)OMIS_TIME == (int)VALUE_TIME && VALUE_TIME + 1 == VALUE_ANY, "the public types are the wire's");

static const struct value *inside(const struct omis_value *value)
{
	static const struct value null = {VALUE_NULL};

	return value ? (const struct value *)value : &null;
}

enum omis_type omis_value_type(const struct omis_value *value)
{
	return (enum omis_type)inside(value)->type;
}

bool omis_value_bool(const struct omis_value *value)
{
	return inside(value)->type == VALUE_BOOL && inside(value)->number;
}

int64_t omis_value_int(const struct omis_value *value)
{
	enum value_type type = inside(value)->type;

	return value_type_is_whole(type) && type != VALUE_BOOL ? inside(value)->number : 0;
}

double omis_value_real(const struct omis_value *value)
{
	return value_type_is_numeric(inside(value)->type) ? value_as_real(inside(value)) : 0;
}

const char *omis_value_text(const struct omis_value *value)
{
	return value_type_is_text(inside(value)->type) ? inside(value)->text : NULL;
}

size_t omis_value_length(const struct omis_value *value)
{
	return inside(value)->length;
}

const struct omis_value *omis_value_item(const struct omis_value *value, size_t index)
{
	const struct value *whole = inside(value);

	if (index >= whole->length || !value_item_count(whole))
		return NULL;
	return (const struct omis_value *)&whole->items[whole->type == VALUE_RECORD ? 2 * index + 1 : index];
}

const char *omis_value_name(const struct omis_value *record, size_t index)
{
	const struct value *whole = inside(record);

	return whole->type == VALUE_RECORD && index < whole->length ? whole->items[2 * index].text : NULL;
}

const struct omis_value *omis_value_get(const struct omis_value *record, const char *name)
{
	return (const struct omis_value *)value_field(inside(record), name);
}

char *omis_value_format(const struct omis_value *value)
{
	struct buffer text = {0};

	format_value(&text, inside(value));
	const char *line = buffer_string(&text);
	char *copy = text.failed ? NULL : strdup(line);

	buffer_free(&text);
	return copy;
}
