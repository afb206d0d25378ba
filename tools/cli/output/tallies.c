#include "tools/cli/output/tallies.h"

#include <stdio.h>
#include <string.h>

#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

enum {
	BAR_WIDTH = 40
};

static bool is_stack(const struct omis_value *value)
{
	return omis_value_get(omis_value_item(value, 0), "method");
}

static bool has_stack(const struct omis_row *row)
{
	const struct omis_value *key = omis_row_get(row, "key");
	bool any = false;

	for (size_t i = 0; i < omis_value_length(key); i++)
		any |= is_stack(omis_value_item(key, i));
	return any;
}

/* "@name[a, b]", where a stack is only hinted at. */
static const char *name_row(struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *key = omis_row_get(row, "key");
	const char *text = arena_printf(arena, "@%s", column_text(arena, row, "name"));

	for (size_t i = 0; i < omis_value_length(key); i++)
		text = arena_printf(arena, "%s%s%s%s", text, i ? ", " : "[",
		                    is_stack(omis_value_item(key, i)) ? "stack"
		                                                      : value_safe_text(arena, omis_value_item(key, i)),
		                    i + 1 == omis_value_length(key) ? "]" : "");
	return text;
}

static void print_bars(struct arena *arena, const struct omis_value *buckets)
{
	double most = 1;

	for (size_t i = 0; i < omis_value_length(buckets); i++) {
		double count = omis_value_real(omis_value_get(omis_value_item(buckets, i), "count"));

		most = count > most ? count : most;
	}
	for (size_t i = 0; i < omis_value_length(buckets); i++) {
		const struct omis_value *bucket = omis_value_item(buckets, i);
		const struct omis_value *count = omis_value_get(bucket, "count");

		printf("  %9s .. %-9s %10s ", value_safe_text(arena, omis_value_get(bucket, "from")),
		       value_safe_text(arena, omis_value_get(bucket, "to")), value_safe_text(arena, count));
		for (int k = 0; k < BAR_WIDTH && k * most < omis_value_real(count) * BAR_WIDTH; k++)
			putchar('#');
		putchar('\n');
	}
}

static void print_block(struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *key = omis_row_get(row, "key");
	const struct omis_value *buckets = omis_row_get(row, "buckets");
	struct buffer frames = {0};

	printf("%s%s%s  ", style(STYLE_BOLD), name_row(arena, row), style(STYLE_PLAIN));
	if (omis_value_length(buckets))
		printf("count %s, mean %s, p50 %s, p99 %s, max %s\n", column_text(arena, row, "count"),
		       column_text(arena, row, "value"), column_text(arena, row, "p50"), column_text(arena, row, "p99"),
		       column_text(arena, row, "max"));
	else
		printf("%s %s\n", column_text(arena, row, "function"), column_text(arena, row, "value"));
	for (size_t i = 0; i < omis_value_length(key); i++)
		if (is_stack(omis_value_item(key, i)))
			stack_add_frames(&frames, omis_value_item(key, i), false);
	fputs(buffer_string(&frames), stdout);
	buffer_free(&frames);
	print_bars(arena, buckets);
}

/* Prints it, and starts it again. */
static void end_table(struct table *table, bool *any)
{
	fputs(*any && table->cell_count ? "\n" : "", stdout);
	*any |= table->cell_count > 0;
	table_print(table);
	table_open_with(table, table->arena, (const char *const[]){"value", "of", "aggregation", NULL});
}

void tallies_print(struct arena *arena, const struct omis_reply *reply, size_t first, size_t end)
{
	struct table table = {arena};
	bool any = false;

	end_table(&table, &any);
	for (size_t i = first; i < end; i++) {
		const struct omis_row *row = omis_reply_row(reply, i);

		if (omis_row_status(row) != OMIS_STATUS_OK)
			continue;
		if (has_stack(row) || omis_value_length(omis_row_get(row, "buckets"))) {
			end_table(&table, &any);
			fputs(any ? "\n" : "", stdout);
			print_block(arena, row);
			any = true;
		} else {
			table_add_value(&table, omis_row_get(row, "value"));
			table_add_value(&table, omis_row_get(row, "function"));
			table_add_text(&table, name_row(arena, row));
		}
	}
	end_table(&table, &any);
}
