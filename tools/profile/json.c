/* A profile with --json: a row for the whole, one for each source, and one for each listed method. */
#include "tools/cli/output/json.h"

#include "protocol/base/text.h"
#include "tools/profile/ranking.h"

static void print_row(const char *service, json_t *columns)
{
	json_t *row = json_row(service, NULL);

	stacks_must(json_object_update_new(row, columns) == 0);
	json_print(row);
}

static json_t *known(int64_t number)
{
	return number ? json_integer(number) : json_null();
}

static void print_whole(struct stacks *stacks, const char *written)
{
	const struct amount *amounts = stacks->amounts;
	json_t *notes = json_array();
	json_t *gaps = json_array();
	struct buffer path = {0};

	if (written)
		text_add_valid(&path, written, strlen(written));
	for (size_t i = 0; i < stacks->note_count; i++)
		json_array_append_new(notes, json_string(stacks_note_text(stacks, &stacks->notes[i])));
	for (size_t i = 0; i < stacks->gap_count; i++)
		json_array_append_new(gaps, json_string(stacks->gaps[i]));
	print_row("profile", json_pack("{s:s, s:o, s:o, s:I, s:I, s:I, s:b, s:o, s:o, s:s?}", "kind",
	                               stacks_kind_name(stacks->kind), "duration", known(stacks->duration), "interval",
	                               known(stacks->interval), "samples",
	                               (json_int_t)amounts[GROUP_SUBJECT].samples + amounts[GROUP_BASELINE].samples,
	                               "failed", (json_int_t)stacks->failed, "value",
	                               (json_int_t)amounts[GROUP_SUBJECT].weight + amounts[GROUP_BASELINE].weight,
	                               "partial", stacks->gap_count > 0, "missing", gaps, "notes", notes, "file",
	                               written ? buffer_string(&path) : NULL));
	buffer_free(&path);
}

static void print_source(const struct stacks_source *source, const struct oddity *oddity)
{
	while (oddity->source && oddity->source != source)
		oddity++;
	print_row("profile_source",
	          json_pack("{s:s, s:s, s:b, s:I, s:I, s:I, s:s?}", "object", source->name, "label", source->label,
	                    "against", source->group == GROUP_BASELINE, "samples", (json_int_t)source->amount.samples,
	                    "failed", (json_int_t)source->failed, "value", (json_int_t)source->amount.weight,
	                    "stands_out_in", oddity->source ? oddity->entry->location->name : NULL));
}

static json_t *of_group(const struct ranking *ranking, const struct entry *entry, enum group group)
{
	return json_pack("{s:I, s:I, s:f, s:f}", "self", (json_int_t)entry->weights[MEASURE_SELF][group], "total",
	                 (json_int_t)entry->weights[MEASURE_TOTAL][group], "self_share",
	                 ranking_share(ranking, entry, MEASURE_SELF, group), "total_share",
	                 ranking_share(ranking, entry, MEASURE_TOTAL, group));
}

static void print_method(const struct ranking *ranking, const struct entry *entry)
{
	const struct stacks *stacks = ranking->stacks;
	json_t *columns = json_pack("{s:s, s:o}", entry->is_thing ? "what" : "method", entry->location->method->name,
	                            "line", known(stacks->by_line ? entry->location->line : 0));
	json_t *sources = json_object();

	for (size_t i = 0; i < stacks->source_count; i++)
		json_object_set_new(sources, stacks->sources[i]->name,
		                    json_pack("{s:f, s:f}", "self_share",
		                              ranking_share_in(entry, MEASURE_SELF, stacks->sources[i]), "total_share",
		                              ranking_share_in(entry, MEASURE_TOTAL, stacks->sources[i])));
	json_object_update_new(columns, of_group(ranking, entry, GROUP_SUBJECT));
	json_object_set_new(columns, "against",
	                    stacks->baseline_count ? of_group(ranking, entry, GROUP_BASELINE) : json_null());
	json_object_set_new(columns, "sources", sources);
	print_row(entry->is_thing ? "profile_thing" : "profile_method", columns);
}

static void print_new(const struct ranking *ranking, struct entry **top, bool *is_printed)
{
	for (; *top; top++) {
		if (!is_printed[*top - ranking->entries])
			print_method(ranking, *top);
		is_printed[*top - ranking->entries] = true;
	}
}

void stacks_print_json(struct stacks *stacks, const char *written)
{
	struct ranking ranking;

	ranking_open(&ranking, stacks);
	const struct oddity *oddities = ranking_oddities(&ranking);
	bool *is_printed = stacks_allocate(stacks, ranking.count, sizeof(bool));

	print_whole(stacks, written);
	for (size_t i = 0; i < stacks->source_count; i++)
		print_source(stacks->sources[i], oddities);
	print_new(&ranking, ranking_top(&ranking, MEASURE_SELF, LIST_METHODS), is_printed);
	print_new(&ranking, ranking_top(&ranking, MEASURE_TOTAL, LIST_METHODS), is_printed);
	print_new(&ranking, ranking_top(&ranking, MEASURE_SELF, LIST_THINGS), is_printed);
}
