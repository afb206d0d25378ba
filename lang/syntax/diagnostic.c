#include "lang/syntax/diagnostic.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/text.h"

enum {
	CONTEXT_BYTES = 70, /* shown on each side of the caret */
	NAME_COMPARED = 63,
};

bool diagnostic_report(struct diagnostic *diagnostic, struct span span, const char *hint, const char *format, ...)
{
	va_list args;

	if (diagnostic->reported)
		return false;
	diagnostic->reported = true;
	diagnostic->span = span;
	problem_write(&diagnostic->hint, "%s", hint);
	va_start(args, format);
	vsnprintf(diagnostic->message.text, sizeof(diagnostic->message.text), format, args);
	va_end(args);
	return false;
}

static bool is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

static size_t line_start(const char *text, size_t offset)
{
	while (offset && !is_line_end(text[offset - 1]))
		offset--;
	return offset;
}

void diagnostic_position(const char *text, size_t offset, uint32_t *line, uint32_t *column)
{
	size_t start = line_start(text, offset);

	*line = 1;
	for (size_t i = 0; i < start; i++)
		*line += text[i] == '\n' || (text[i] == '\r' && (i + 1 == start || text[i + 1] != '\n'));
	*column = 1 + (uint32_t)text_count_characters(text + start, offset - start);
}

/* Returns how many characters that took. */
static size_t add_excerpt(struct buffer *out, const char *text, size_t from, size_t to)
{
	size_t before = out->length;

	while (from < to) {
		const char *tab = memchr(text + from, '\t', to - from);
		size_t length = tab ? (size_t)(tab - text) - from : to - from;

		text_add_safe(out, text + from, length);
		buffer_add_string(out, tab ? " " : "");
		from += length + (tab != NULL);
	}
	return out->length > before ? text_count_characters(out->data + before, out->length - before) : 0;
}

static void add_source(const struct span *span, const char *text, size_t length, struct buffer *out)
{
	size_t first = line_start(text, span->start);
	size_t from = span->start - first > CONTEXT_BYTES ? span->start - CONTEXT_BYTES : first;
	size_t to = span->start;

	while (from < span->start && (text[from] & 0xC0) == 0x80)
		from++;
	while (to < length && !is_line_end(text[to]) && (to - span->start < CONTEXT_BYTES || (text[to] & 0xC0) == 0x80))
		to++;
	size_t end = span->end < to ? span->end : to;
	const char *lead = from > first ? "  ..." : "  ";

	buffer_printf(out, "\n%s", lead);
	size_t indent = strlen(lead) + add_excerpt(out, text, from, span->start);
	size_t width = add_excerpt(out, text, span->start, end);

	add_excerpt(out, text, end, to);
	buffer_add_string(out, to < length && !is_line_end(text[to]) ? "...\n" : "\n");
	buffer_add_repeated(out, ' ', indent);
	buffer_add_char(out, '^');
	buffer_add_repeated(out, '~', width ? width - 1 : 0);
}

void diagnostic_render(const struct diagnostic *diagnostic, const char *text, size_t length, struct buffer *out)
{
	uint32_t line;
	uint32_t column;

	diagnostic_position(text, diagnostic->span.start, &line, &column);
	buffer_printf(out, "line %u, column %u: ", line, column);
	text_add_safe(out, diagnostic->message.text, strlen(diagnostic->message.text));
	add_source(&diagnostic->span, text, length, out);
	buffer_add_string(out, "\nhint: ");
	text_add_safe(out, diagnostic->hint.text, strlen(diagnostic->hint.text));
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[NAME_COMPARED + 1];
	size_t length = strnlen(b, NAME_COMPARED);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < NAME_COMPARED; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
			size_t inserted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = replaced < inserted ? replaced : inserted;
		}
	}
	return row[length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	size_t distance = 2 * edit_distance(nearest->wrong, candidate);

	/* "run_gc" is nearer to "jvm_run_gc" than four edits suggest. */
	if (strlen(nearest->wrong) > 3 && strstr(candidate, nearest->wrong))
		distance /= 4;
	if (!nearest->best || distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
