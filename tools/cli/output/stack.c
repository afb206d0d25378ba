#include "tools/cli/output/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/data/typename.h"

static const char *field(const struct omis_value *frame, const char *name, const char *otherwise)
{
	const char *text = omis_value_text(omis_value_get(frame, name));

	return text ? text : otherwise;
}

void stack_add_frame(struct buffer *out, const struct omis_value *frame, bool portable)
{
	const char *class = field(frame, "class", "<unloaded>");
	const char *method = field(frame, "method", "<unknown>");
	const char *file = field(frame, "file", NULL);
	const struct omis_value *line = omis_value_get(frame, "line");

	text_add_safe(out, class, portable ? typename_portable_length(class) : strlen(class));
	buffer_add_char(out, '.');
	text_add_safe(out, method, strlen(method));
	if (omis_value_bool(omis_value_get(frame, "native")) || !file) {
		buffer_add_string(out, omis_value_bool(omis_value_get(frame, "native")) ? "(Native Method)"
		                                                                        : "(Unknown Source)");
		return;
	}
	buffer_add_char(out, '(');
	text_add_safe(out, file, strlen(file));
	if (omis_value_type(line) == OMIS_INT)
		buffer_printf(out, ":%" PRId64, omis_value_int(line));
	buffer_add_char(out, ')');
}

static void add_innermost(struct buffer *out, const struct omis_value *frames, size_t depth, bool portable)
{
	for (size_t i = 0; i < omis_value_length(frames) && i < depth; i++) {
		buffer_add_string(out, "    at ");
		stack_add_frame(out, omis_value_item(frames, i), portable);
		buffer_add_char(out, '\n');
	}
}

void stack_add_frames(struct buffer *out, const struct omis_value *frames, bool portable)
{
	add_innermost(out, frames, SIZE_MAX, portable);
}

static void add_row(struct buffer *out, const struct omis_row *row, size_t depth, bool portable)
{
	const struct omis_value *frames = omis_row_get(row, "frames");

	add_innermost(out, frames, depth, portable);
	if (!omis_value_length(frames))
		buffer_add_string(out, "    (no Java frames)\n");
	if (omis_value_length(frames) > depth || omis_value_bool(omis_row_get(row, "truncated")))
		buffer_add_string(out, "    ... (deeper frames left out)\n");
}

void stack_add(struct buffer *out, const struct omis_row *row, bool portable)
{
	add_row(out, row, SIZE_MAX, portable);
}

void stack_print_innermost(const struct omis_row *row, size_t depth)
{
	struct buffer text = {0};

	add_row(&text, row, depth, false);
	fputs(buffer_string(&text), stdout);
	buffer_free(&text);
}

void stack_print(const struct omis_row *row)
{
	stack_print_innermost(row, SIZE_MAX);
}

const char *stack_place(struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *frames = omis_row_get(row, "frames");
	const struct omis_value *chosen = omis_value_item(frames, 0);
	struct buffer text = {0};

	for (size_t i = omis_value_length(frames); i--;)
		if (!typename_is_of_jdk(field(omis_value_item(frames, i), "class", "java.")))
			chosen = omis_value_item(frames, i);
	if (chosen)
		stack_add_frame(&text, chosen, false);
	const char *place = chosen ? arena_string(arena, buffer_string(&text)) : "no Java frame";

	buffer_free(&text);
	return place;
}
