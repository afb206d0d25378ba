/* The flame graph: the page that the build has embedded, with the profile in it as JSON. page/tree.js reads that. */
#include <inttypes.h>
#include <string.h>

#include "protocol/data/format.h"
#include "tools/profile/model.h"

#define PLACE "@PROFILE@"

extern const unsigned char stacks_page[];

/* With no < in it, nothing can end the script element. The text has no control character. */
static void add_text(struct buffer *out, const char *before, const char *text)
{
	buffer_printf(out, "%s\"", before);
	while (*text) {
		size_t plain = strcspn(text, "\"\\<>&");

		buffer_add(out, text, plain);
		text += plain;
		if (*text)
			buffer_printf(out, "\\u%04x", *text++);
	}
	buffer_add_char(out, '"');
}

static void add_about(struct stacks *stacks, struct buffer *out)
{
	add_text(out, "{\"title\":", stacks_title(stacks));
	add_text(out, ",\"summary\":", stacks_summary(stacks));
	add_text(out, ",\"noun\":", stacks->noun);
	add_text(out, ",\"unit\":", stacks_weight_type(stacks) == VALUE_SIZE ? "bytes" : "nanoseconds");
	buffer_add_string(out, ",\"began\":\"");
	if (stacks->began)
		format_time(out, stacks->began, 3);
	add_text(out, "\",\"groups\":[", stacks_group_name(stacks, GROUP_SUBJECT));
	if (stacks->baseline_count)
		add_text(out, ",", stacks_group_name(stacks, GROUP_BASELINE));
	buffer_add_string(out, "],\"notes\":[");
	for (size_t i = 0; i < stacks->note_count; i++)
		add_text(out, i ? "," : "", stacks_note_text(stacks, &stacks->notes[i]));
	buffer_add_string(out, "],\"gaps\":[");
	for (size_t i = 0; i < stacks->gap_count; i++)
		add_text(out, i ? "," : "", stacks->gaps[i]);
	buffer_add_string(out, "],\"sources\":[");
	for (size_t i = 0; i < stacks->source_count; i++) {
		add_text(out, i ? ",{\"label\":" : "{\"label\":", stacks->sources[i]->label);
		buffer_printf(out, ",\"group\":%d}", stacks->sources[i]->group);
	}
	buffer_add_char(out, ']');
}

static void add_frames(const struct stacks *stacks, struct buffer *out)
{
	buffer_add_string(out, ",\n\"names\":[");
	for (const struct location *location = stacks->locations; location; location = location->hh.next)
		add_text(out, location->index ? "," : "", location->name);
	buffer_add_string(out, "],\n\"origins\":\"");
	for (const struct location *location = stacks->locations; location; location = location->hh.next)
		buffer_add_char(out, (char)('0' + location->method->origin));
	buffer_add_char(out, '"');
}

/* Sorted stacks begin alike, so each has only what it does not share with the one before. */
static void add_stack(struct buffer *out, const struct stacks_stack *stack, const struct stacks_stack *before)
{
	size_t shared = 0;
	size_t sources = 0;

	while (before && shared < before->depth && shared < stack->depth &&
	       before->frames[shared] == stack->frames[shared])
		shared++;
	buffer_printf(out, "%s%zu,%zu", before ? ",\n" : "", shared, stack->depth - shared);
	for (size_t i = shared; i < stack->depth; i++)
		buffer_printf(out, ",%" PRIu32, stack->frames[i]->index);
	for (const struct count *count = stack->counts; count; count = count->next_of_stack)
		sources++;
	buffer_printf(out, ",%zu", sources);
	for (const struct count *count = stack->counts; count; count = count->next_of_stack)
		buffer_printf(out, ",%zu,%" PRId64 ",%" PRId64, count->of.source->index, count->amount.samples,
		              count->amount.weight);
}

void stacks_write_html(struct stacks *stacks, struct buffer *out)
{
	const char *page = (const char *)stacks_page;
	const char *place = strstr(page, PLACE);
	size_t count;
	struct stacks_stack **sorted = stacks_sorted(stacks, &count);

	buffer_add(out, page, (size_t)(place - page));
	add_about(stacks, out);
	add_frames(stacks, out);
	buffer_add_string(out, ",\n\"stacks\":[");
	for (size_t i = 0; i < count; i++)
		add_stack(out, sorted[i], i ? sorted[i - 1] : NULL);
	buffer_add_string(out, "]}");
	buffer_add_string(out, place + strlen(PLACE));
}
