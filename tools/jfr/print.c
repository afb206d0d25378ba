/* omis jfr print */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "protocol/limits.h"
#include "tools/jfr/files.h"
#include "tools/jfr/samples.h"
#include "tools/jfr/sheet.h"
#include "tools/jfr/subcommands.h"
#include "tools/libomis/recording.h"

#define DEPTH_DEFAULT 5

struct entry {
	int64_t end;
	struct jfr_event event;
};

struct printer {
	struct cli *cli;
	struct jfr_shape shape;
	int64_t left;
	bool has_matched, is_truncated;
	struct entry *entries; /* room for LIMIT_JFR_SORTED_EVENTS, of which the system backs what is used */
	size_t count;
	struct arena arena;
	struct buffer text;
};

static void *select_type(const struct jfr_type *type, void *data)
{
	struct printer *printer = data;
	const char *globs = printer->cli->flags[FLAG_EVENT];

	if (globs && !recording_type_matches(globs, type->name))
		return NULL;
	printer->has_matched = true;
	return printer;
}

static void add_stack(struct printer *printer, const struct value *frames)
{
	for (size_t i = 0; i < frames->length; i++) {
		const char *place = samples_frame_text(&printer->arena, &frames->items[i], true);

		buffer_add_string(&printer->text, "    at ");
		text_add_safe(&printer->text, place, strlen(place));
		buffer_add_char(&printer->text, '\n');
	}
	if (printer->is_truncated)
		buffer_add_string(&printer->text, "    ...\n");
}

/* Each line is indented, so that none can pose as an event or a field. */
static void add_lines(struct buffer *out, const struct value *string)
{
	const char *end = string->text + string->length;

	for (const char *line = string->text, *stop; line < end; line = stop + 1) {
		stop = memchr(line, '\n', (size_t)(end - line));
		stop = stop ? stop : end;
		size_t tabs = strspn(line, "\t");

		buffer_add_string(out, "\n    | ");
		buffer_add_repeated(out, '\t', tabs);
		text_add_safe(out, line + tabs, (size_t)(stop - line) - tabs);
	}
}

static void print_text(struct printer *printer, const char *type, const struct value *record)
{
	const struct value *start = value_field(record, "startTime");
	const struct value *stack = value_field(record, "stackTrace");
	struct buffer *out = &printer->text;

	buffer_clear(out);
	if (start) {
		format_value(out, start);
		buffer_add_string(out, "  ");
	}
	buffer_add_string(out, style(STYLE_BOLD));
	text_add_safe(out, type, strlen(type));
	buffer_printf(out, "%s\n", style(STYLE_PLAIN));
	for (size_t i = 0; i < value_item_count(record); i += 2) {
		const struct value *value = &record->items[i + 1];

		if (value == start || (value == stack && (stack->type == VALUE_LIST || stack->type == VALUE_NULL)))
			continue;
		buffer_add_string(out, "  ");
		format_value(out, &record->items[i]);
		buffer_add_string(out, " =");
		if (value->type == VALUE_STRING && memchr(value->text, '\n', value->length)) {
			add_lines(out, value);
		} else {
			buffer_add_char(out, ' ');
			format_value(out, value);
		}
		buffer_add_char(out, '\n');
	}
	if (stack && stack->type == VALUE_LIST)
		add_stack(printer, stack);
	fputs(buffer_string(out), stdout);
}

static enum jfr_status print_event(struct printer *printer, struct jfr_reader *reader, size_t file,
                                   const struct jfr_event *event)
{
	struct value record;

	arena_reset(&printer->arena);
	enum jfr_status status = jfr_decode(reader, event, &printer->shape, &printer->arena, &record);

	if (status)
		return status;
	if (printer->cli->flags[FLAG_JSON]) {
		const struct value fields[] = {
			value_string("type"),   value_string(event->type->name),
			value_string("file"),   sheet_text(&printer->arena, printer->cli->words[file]),
			value_string("values"), record,
		};
		struct value line = value_record(fields, COUNT_OF(fields) / 2);

		sheet_print_json(&line);
	} else {
		print_text(printer, event->type->name, &record);
	}
	printer->left--;
	return JFR_OK;
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first;
	const struct entry *b = second;

	if (a->end != b->end)
		return a->end < b->end ? -1 : 1;
	return (a->event.offset > b->event.offset) - (a->event.offset < b->event.offset);
}

/* Each thread's events come in runs, so the file's order is of little use to a reader. */
static enum jfr_status sort_events(struct printer *printer, struct jfr_reader *reader)
{
	static const char *const fields[] = {"startTime", "duration", NULL};
	enum jfr_status status = JFR_OK;
	struct value times;

	for (printer->count = 0; printer->count < LIMIT_JFR_SORTED_EVENTS; printer->count++) {
		struct entry *entry = &printer->entries[printer->count];

		arena_reset(&printer->arena);
		if ((status = jfr_next_event(reader, &entry->event)) ||
		    (status = jfr_decode(reader, &entry->event, &(struct jfr_shape){fields}, &printer->arena, &times)))
			break;
		entry->end = capped_sum(field_number(&times, "startTime"), field_number(&times, "duration"));
	}
	qsort(printer->entries, printer->count, sizeof(*printer->entries), compare_entries);
	return status;
}

static enum jfr_status print_chunk(struct jfr_reader *reader, size_t file, void *data)
{
	struct printer *printer = data;
	enum jfr_status status = JFR_OK;

	while (!status && printer->left && !ferror(stdout)) {
		status = sort_events(printer, reader);
		for (size_t i = 0; i < printer->count && printer->left; i++) {
			enum jfr_status failure = print_event(printer, reader, file, &printer->entries[i].event);

			if (failure)
				return failure;
		}
	}
	return printer->left ? status : JFR_OK;
}

void print_run(struct cli *cli)
{
	bool is_brief = !cli->flags[FLAG_JSON];
	size_t depth = cli->flags[FLAG_DEPTH] ? (size_t)cli_number(cli, FLAG_DEPTH, LIMIT_STACK_DEPTH) : DEPTH_DEFAULT;
	struct printer printer = {
		cli,
		{.depth = depth, .frames = is_brief, .names = is_brief, .truncated = &printer.is_truncated},
		cli->flags[FLAG_COUNT] ? cli_number(cli, FLAG_COUNT, INT64_MAX) : INT64_MAX,
		.entries = malloc(LIMIT_JFR_SORTED_EVENTS * sizeof(struct entry)),
		.arena = ARENA(LIMIT_JFR_EVENT_MEMORY),
	};
	struct files files = {cli, {.filter = select_type, .data = &printer}, print_chunk};

	if (!printer.entries)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	files_read(&files);
	if (files.read_count && !printer.has_matched && cli->flags[FLAG_EVENT]) {
		cli_note("no type of event matches \"%s\"; `omis jfr summary` lists them", cli->flags[FLAG_EVENT]);
		cli_raise_status(cli, EXIT_SOME_FAILED);
	}
	free(printer.entries);
	arena_free(&printer.arena);
	buffer_free(&printer.text);
	files_complain(&files);
}
