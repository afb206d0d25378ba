/* omis jfr summary */
#include <stdio.h>

#include "protocol/limits.h"
#include "tools/jfr/files.h"
#include "tools/jfr/sheet.h"
#include "tools/jfr/subcommands.h"
#include "tools/jfr/sums.h"

static void *find_sum(const struct jfr_type *type, void *data)
{
	return sums_find(data, type->name);
}

static enum jfr_status count_events(struct jfr_reader *reader, size_t file, void *data)
{
	struct jfr_event event;
	enum jfr_status status;

	(void)file, (void)data;
	while ((status = jfr_next_event(reader, &event)) == JFR_OK) {
		struct sum *sum = event.type->choice;

		sum->count++;
		sum->total += (int64_t)event.size;
	}
	return status;
}

static void print_files(struct cli *cli, const struct files *files)
{
	static const char *const columns[] = {"file", "format", "chunks", "size", "start", "duration", NULL};
	struct sheet sheet = {cli, .columns = columns};

	for (const struct file *file = files->list; file < files->list + files->count; file++)
		if (file->chunks)
			sheet_add(&sheet,
			          (struct value[]){
					  sheet_text(&cli->arena, file->path),
					  value_string(arena_printf(&cli->arena, "%u.%u", file->major, file->minor)),
					  value_int((int64_t)file->chunks),
					  value_number(VALUE_SIZE, file->size),
					  value_number(VALUE_TIME, file->start),
					  value_number(VALUE_DURATION, file->duration),
				  });
	sheet_print(&sheet);
	putchar('\n');
}

void summary_run(struct cli *cli)
{
	static const char *const columns[] = {"type", "count", "size", NULL};
	int64_t left = cli->flags[FLAG_COUNT] ? cli_number(cli, FLAG_COUNT, LIMIT_JFR_KEYS) : INT64_MAX;
	struct sums types = {0};
	struct files files = {cli, {.filter = find_sum, .data = &types, .bookkeeping = true}, count_events};
	struct sheet sheet = {cli, "jfr_summary", .columns = columns};

	files_read(&files);
	if (files.read_count && !cli->flags[FLAG_JSON])
		print_files(cli, &files);
	sums_sort_by_count(&types);
	for (const struct sum *sum = types.first; sum && sum->count && left--; sum = sum->hh.next)
		sheet_add(&sheet, (struct value[]){value_string(sum->name), value_int(sum->count),
		                                   value_number(VALUE_SIZE, sum->total)});
	sheet_print(&sheet);
	sums_free(&types);
	files_complain(&files);
}
