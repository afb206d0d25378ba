#include "protocol/data/format.h"

#include <inttypes.h>
#include <locale.h>
#include <time.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

void format_real(struct buffer *out, double real, char verb, int precision)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	locale_t before = uselocale(plain);

	buffer_printf(out, verb == 'f' ? "%.*f" : verb == 'e' ? "%.*e" : "%.*g", precision, real);
	uselocale(before);
	if (plain)
		freelocale(plain);
}

/* About three significant digits, with no exponent and no trailing zero. */
static void add_scaled(struct buffer *out, double amount, const char *unit)
{
	if (amount >= 100 || amount <= -100)
		format_real(out, amount, 'f', 0);
	else
		format_real(out, amount, 'g', 3);
	buffer_add_string(out, unit);
}

static uint64_t add_sign(struct buffer *out, int64_t number)
{
	if (number >= 0)
		return (uint64_t)number;
	buffer_add_char(out, '-');
	return -(uint64_t)number;
}

static void add_size(struct buffer *out, int64_t size)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	double amount = (double)add_sign(out, size);
	size_t unit = 0;

	for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		amount /= 1024;
	add_scaled(out, amount, units[unit]);
}

static void add_duration(struct buffer *out, int64_t duration)
{
	static const struct {
		uint64_t from;
		uint64_t length;
		const char *name;
	} units[] = {
		{72 * HOUR, 24 * HOUR, "d"},
		{2 * HOUR, HOUR, "h"},
		{2 * MINUTE, MINUTE, "min"},
		{SECOND, SECOND, "s"},
		{MILLISECOND, MILLISECOND, "ms"},
		{MICROSECOND, MICROSECOND, "us"},
		{1, 1, "ns"},
		{0, SECOND, "s"},
	};
	uint64_t amount = add_sign(out, duration);
	size_t unit = 0;

	while (amount < units[unit].from)
		unit++;
	add_scaled(out, (double)amount / (double)units[unit].length, units[unit].name);
}

void format_time(struct buffer *out, int64_t time, int decimals)
{
	int64_t fraction = time % SECOND;
	time_t seconds = time / SECOND - (fraction < 0);
	struct tm parts;

	if (fraction < 0)
		fraction += SECOND;
	for (int i = decimals; i < 9; i++)
		fraction /= 10;
	gmtime_r(&seconds, &parts);
	buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%0*" PRId64 "Z", parts.tm_year + 1900, parts.tm_mon + 1,
	              parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, decimals, fraction);
}

static void add_items(struct buffer *out, const struct value *value)
{
	bool record = value->type == VALUE_RECORD;

	buffer_add_char(out, record ? '{' : '[');
	for (size_t i = 0; i < value_item_count(value) && out->length <= LIMIT_VALUE_BYTES; i++) {
		if (i)
			buffer_add_string(out, record && i % 2 ? "=" : ", ");
		format_value(out, &value->items[i]);
	}
	buffer_add_char(out, record ? '}' : ']');
}

void format_value(struct buffer *out, const struct value *value)
{
	switch (value->type) {
	case VALUE_NULL:
	case VALUE_ANY:
		buffer_add_string(out, "null");
		break;
	case VALUE_BOOL:
		buffer_add_string(out, value->number ? "true" : "false");
		break;
	case VALUE_INT:
		buffer_printf(out, "%" PRId64, value->number);
		break;
	case VALUE_REAL:
		format_real(out, value->real, 'g', 12);
		break;
	case VALUE_STRING:
	case VALUE_TOKEN:
		text_add_safe(out, value->text, value->length);
		break;
	case VALUE_BYTES:
		buffer_printf(out, "<%" PRIu32 " bytes>", value->length);
		break;
	case VALUE_LIST:
	case VALUE_RECORD:
		add_items(out, value);
		break;
	case VALUE_DURATION:
		add_duration(out, value->number);
		break;
	case VALUE_SIZE:
		add_size(out, value->number);
		break;
	case VALUE_SHARE:
		add_scaled(out, value->real * 100, "%");
		break;
	case VALUE_TIME:
		format_time(out, value->number, 3);
		break;
	}
}
