#include "protocol/data/unit.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/limits.h"

static const struct unit {
	const char *name;
	enum value_type type;
	int64_t factor;
} units[] = {
	{"", VALUE_INT, 1},
	{"%", VALUE_SHARE, 1},
	{"ns", VALUE_DURATION, 1},
	{"us", VALUE_DURATION, MICROSECOND},
	{"ms", VALUE_DURATION, MILLISECOND},
	{"s", VALUE_DURATION, SECOND},
	{"min", VALUE_DURATION, MINUTE},
	{"h", VALUE_DURATION, HOUR},
	{"d", VALUE_DURATION, 24 * HOUR},
	{"B", VALUE_SIZE, 1},
	{"KiB", VALUE_SIZE, INT64_C(1) << 10},
	{"k", VALUE_SIZE, INT64_C(1) << 10},
	{"MiB", VALUE_SIZE, INT64_C(1) << 20},
	{"M", VALUE_SIZE, INT64_C(1) << 20},
	{"GiB", VALUE_SIZE, INT64_C(1) << 30},
	{"G", VALUE_SIZE, INT64_C(1) << 30},
	{"TiB", VALUE_SIZE, INT64_C(1) << 40},
};

static double read_real(const char *text, char **end)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	double real = plain ? strtod_l(text, end, plain) : strtod(text, end);

	if (plain)
		freelocale(plain);
	return real;
}

bool unit_parse(const char *text, size_t length, struct value *value, struct problem *problem)
{
	char copy[80];
	char *whole_end;
	char *end;

	if (length >= sizeof(copy))
		return problem_set(problem, "this number is too long");
	memcpy(copy, text, length);
	copy[length] = '\0';
	if (copy[0] < '0' || copy[0] > '9')
		return problem_set(problem, "\"%s\" is not a number", copy);
	double real = read_real(copy, &end);

	errno = 0;
	int64_t whole = strtoll(copy, &whole_end, copy[0] == '0' && (copy[1] == 'x' || copy[1] == 'X') ? 16 : 10);
	bool overflow = errno == ERANGE;
	const struct unit *unit = units;

	while (unit < units + COUNT_OF(units) && strcmp(unit->name, end) != 0)
		unit++;
	if (unit == units + COUNT_OF(units))
		return problem_set(problem, "unknown unit \"%s\"", end);

	if (unit->type == VALUE_SHARE || (unit->type == VALUE_INT && end != whole_end)) {
		*value = unit->type == VALUE_SHARE ? value_real(VALUE_SHARE, real / 100) : value_real(VALUE_REAL, real);
		overflow = !isfinite(real);
	} else if (end == whole_end) {
		overflow |= __builtin_mul_overflow(whole, unit->factor, &whole);
		*value = value_number(unit->type, whole);
	} else {
		real = real * (double)unit->factor + 0.5;
		overflow = !(real < 0x1p63);
		*value = value_number(unit->type, overflow ? 0 : (int64_t)real);
	}
	return !overflow || problem_set(problem, "%s is too large", copy);
}

bool unit_parse_duration(const char *text, int64_t *duration, struct problem *problem)
{
	struct value value;

	if (!unit_parse(text, strlen(text), &value, problem) || value.type != VALUE_DURATION || value.number <= 0)
		return problem_set(problem, "\"%.80s\" is not a duration; write it like 500ms, 30s, 5min or 2h", text);
	*duration = value.number;
	return true;
}
