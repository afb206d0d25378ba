#include "lang/eval/template.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "protocol/limits.h"

enum {
	PRECISION_DEFAULT = 6
};

struct verb {
	bool left;
	bool zeros;
	int width;
	int precision; /* -1 if not given */
	char letter;
};

static int read_count(const char **at)
{
	int count = 0;

	for (; **at >= '0' && **at <= '9'; (*at)++)
		if (count <= LIMIT_PRINTF_WIDTH)
			count = count * 10 + (**at - '0');
	return count;
}

/* *at follows the percent sign, and is left after the verb. */
static bool read_verb(const char **at, struct verb *verb, struct problem *problem)
{
	*verb = (struct verb){.precision = -1};
	for (; **at == '-' || **at == '0'; (*at)++)
		*(**at == '-' ? &verb->left : &verb->zeros) = true;
	verb->width = read_count(at);
	if (**at == '.') {
		(*at)++;
		verb->precision = read_count(at);
	}
	*at += strspn(*at, "l");
	verb->letter = **at;
	if (!verb->letter || !strchr("sdixfeg", verb->letter))
		return problem_set(problem, "the format has an unknown verb; use %%s, %%d, %%x, %%f, %%e, %%g or %%%%");
	(*at)++;
	return (verb->width <= LIMIT_PRINTF_WIDTH && verb->precision <= LIMIT_PRINTF_WIDTH) ||
	       problem_set(problem, "a width or precision may be %d at most", LIMIT_PRINTF_WIDTH);
}

static void cut_to_characters(struct buffer *text, size_t count)
{
	for (size_t i = 0; i < text->length; i++)
		if ((text->data[i] & 0xC0) != 0x80 && count-- == 0)
			text->length = i;
}

static bool convert(const struct verb *verb, const struct value *value, struct buffer *out, struct problem *problem)
{
	if (verb->letter == 's' || value->type == VALUE_NULL) {
		format_value(out, value);
		if (verb->letter == 's' && verb->precision >= 0)
			cut_to_characters(out, (size_t)verb->precision);
	} else if (!value_type_is_numeric(value->type)) {
		return problem_set(problem, "%%%c needs a number, not %s; %%s takes any value", verb->letter,
		                   value_type_phrase(value->type));
	} else if (strchr("feg", verb->letter)) {
		format_real(out, value_as_real(value), verb->letter,
		            verb->precision < 0 ? PRECISION_DEFAULT : verb->precision);
	} else if (value_type_is_real(value->type)) {
		format_real(out, value->real, 'f', 0);
	} else if (verb->letter == 'x') {
		buffer_printf(out, "%" PRIx64, (uint64_t)value->number);
	} else {
		buffer_printf(out, "%" PRId64, value->number);
	}
	return true;
}

static bool add_value(const struct verb *verb, const struct value *value, struct buffer *out, struct problem *problem)
{
	struct buffer text = {0};
	bool ok = convert(verb, value, &text, problem);
	size_t width = text_count_characters(text.data, text.length);
	size_t padding = (size_t)verb->width > width ? (size_t)verb->width - width : 0;
	bool zeros = verb->zeros && verb->letter != 's' && value->type != VALUE_NULL;

	if (zeros && text.length && text.data[0] == '-') {
		buffer_add_char(out, '-');
		buffer_consume(&text, 1);
	}
	buffer_add_repeated(out, zeros ? '0' : ' ', verb->left ? 0 : padding);
	buffer_add(out, text.data, text.length);
	buffer_add_repeated(out, ' ', verb->left ? padding : 0);
	out->failed |= text.failed;
	buffer_free(&text);
	return ok;
}

bool template_fill(const char *format, const struct value *list, struct buffer *out, struct problem *problem)
{
	size_t count = value_item_count(list);
	size_t used = 0;
	struct verb verb;

	for (const char *at = format; *at;) {
		if (*at != '%' || at[1] == '%') {
			buffer_add_char(out, *at);
			at += *at == '%' ? 2 : 1;
			continue;
		}
		at++;
		if (!read_verb(&at, &verb, problem) ||
		    (used < count && !add_value(&verb, &list->items[used], out, problem)))
			return false;
		if (out->failed || out->length > LIMIT_VALUE_BYTES)
			return problem_set(problem, "the text is too long; print less at once");
		used++;
	}
	return used == count || problem_set(problem, "the format takes %zu value%s, and the list has %zu", used,
	                                    used == 1 ? "" : "s", count);
}
