#include "protocol/jfr/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t saturate(double real)
{
	return real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

static int64_t nanoseconds_of(const struct jfr_reader *reader, int64_t number, int64_t scale)
{
	int64_t product;

	if (!scale)
		return saturate((double)number / reader->ticks_per_nanosecond);
	return __builtin_mul_overflow(number, scale, &product) ? saturate((double)number * (double)scale) : product;
}

static struct value of_whole(const struct jfr_reader *reader, int64_t number, const struct jfr_field *field)
{
	if (field->unit == VALUE_SHARE)
		return value_real(VALUE_SHARE, (double)number);
	if (!field->unit)
		return value_int(number);
	/* The least long means "not set", and the greatest "for ever". */
	if (number == INT64_MIN && field->unit != VALUE_SIZE)
		return VALUE_OF_NULL;
	if (field->unit == VALUE_SIZE || number == INT64_MAX)
		return value_number(field->unit, number);
	if (field->unit == VALUE_DURATION || field->scale)
		return value_number(field->unit, nanoseconds_of(reader, number, field->scale));
	int64_t since_start = nanoseconds_of(reader, (int64_t)((uint64_t)number - reader->start_ticks), 0);

	return __builtin_add_overflow(reader->chunk.start, since_start, &number) ? VALUE_OF_NULL
	                                                                         : value_number(VALUE_TIME, number);
}

/* 0.1f is to be 0.1, as Java prints it, and not 0.10000000149. Both conversions use the same locale. */
static double widen(float real)
{
	char text[32];

	for (int digits = FLT_DIG; isfinite(real) && digits <= FLT_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtof(text, NULL) == real)
			return strtod(text, NULL);
	}
	return real;
}

static struct value read_real(struct cursor *cursor, enum jfr_kind kind, const struct jfr_field *field)
{
	uint64_t bits = cursor_fixed(cursor, kind == JFR_FLOAT ? sizeof(float) : sizeof(double));
	uint32_t narrow_bits = (uint32_t)bits;
	float narrow;
	double real;

	memcpy(&narrow, &narrow_bits, sizeof(narrow));
	memcpy(&real, &bits, sizeof(real));
	if (kind == JFR_FLOAT)
		real = widen(narrow);
	return isfinite(real) ? value_real(field->unit == VALUE_SHARE ? VALUE_SHARE : VALUE_REAL, real) : VALUE_OF_NULL;
}

struct value number_read(const struct jfr_reader *reader, struct cursor *cursor, enum jfr_kind kind,
                         const struct jfr_field *field)
{
	if (kind == JFR_FLOAT || kind == JFR_DOUBLE)
		return read_real(cursor, kind, field);
	uint64_t bits = kind == JFR_BYTE ? cursor_fixed(cursor, 1) : cursor_number(cursor);
	unsigned spare = kind == JFR_BYTE ? 56 : kind == JFR_SHORT ? 48 : kind == JFR_INT ? 32 : 0;

	bits <<= spare;
	return of_whole(reader, field->is_unsigned ? (int64_t)(bits >> spare) : (int64_t)bits >> spare, field);
}
