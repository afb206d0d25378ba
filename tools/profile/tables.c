/* A profile in the terminal. */
#include <inttypes.h>
#include <stdio.h>

#include "tools/cli/output/table.h"
#include "tools/profile/ranking.h"

enum {
	COLUMNS_MOST = 5, /* of sources; more are summed up by their least, median and most */
};

/* With a decimal at any size, so that a column lines up. A negative share is unknown. */
static const char *percent(struct arena *arena, double share)
{
	return share < 0 ? "-" : arena_printf(arena, "%.1f%%", 100 * share);
}

static void print_table(const struct stacks *stacks, enum listing listing, const struct table *table)
{
	const char *order = listing == LIST_METHODS        ? "self"
	                    : listing == LIST_CHAINS       ? "total, with each chain of calls as its last method"
	                    : stacks->kind == STACKS_ALLOC ? "what was allocated"
	                                                   : "what was waited for";

	if (table->cell_count)
		printf("\n%sBy %s%s%s\n", style(STYLE_BOLD), stacks->baseline_count ? "the difference in " : "", order,
		       style(STYLE_PLAIN));
	table_print(table);
}

static void print_summary(struct stacks *stacks)
{
	printf("%s%s%s: %s\n", style(STYLE_BOLD), stacks_title(stacks), style(STYLE_PLAIN), stacks_summary(stacks));
	for (size_t i = 0; i < stacks->gap_count; i++)
		printf("%sMissing:%s %s\n", style(STYLE_RED), style(STYLE_PLAIN), stacks->gaps[i]);
	for (size_t i = 0; i < stacks->note_count; i++)
		printf("Note: %s\n", stacks_note_text(stacks, &stacks->notes[i]));
}

static void print_sources(struct stacks *stacks)
{
	struct arena *arena = &stacks->arena;
	struct table table;

	table_open_with(&table, arena, (const char *[]){"samples", "failed", stacks_weight_name(stacks), NULL});
	table_add_column(&table, stacks->baseline_count ? "group" : "share");
	table_add_column(&table, stacks->noun);
	for (size_t i = 0; i < stacks->source_count; i++) {
		const struct stacks_source *source = stacks->sources[i];
		double share = stacks_share(source->amount.weight, stacks->amounts[source->group].weight);

		table_add_figure(&table, arena_printf(arena, "%" PRId64, source->amount.samples));
		table_add_figure(&table, arena_printf(arena, "%" PRId64, source->failed));
		table_add_figure(&table, amount_text(arena, stacks_weight_type(stacks), source->amount.weight));
		if (stacks->baseline_count)
			table_add_text(&table, source->group == GROUP_BASELINE ? "against" : "these");
		else
			table_add_figure(&table, percent(arena, share));
		table_add_text(&table, source->label);
	}
	putchar('\n');
	table_print(&table);
}

static void print_oddities(struct ranking *ranking)
{
	struct stacks *stacks = ranking->stacks;
	const struct oddity *oddity = ranking_oddities(ranking);

	fputs(oddity->source ? "\n" : "", stdout);
	for (; oddity->source; oddity++)
		printf("%s%s stands out:%s it has %s in %s, and the median %s has %s.\n", style(STYLE_RED),
		       oddity->source->name, style(STYLE_PLAIN), percent(&stacks->arena, oddity->share),
		       oddity->entry->location->name, stacks->noun, percent(&stacks->arena, oddity->usual));
}

static void add_source_columns(struct table *table, const struct stacks *stacks)
{
	static const char *const spread[] = {"least", "median", "most", "in"};

	if (stacks->source_count > COLUMNS_MOST)
		for (size_t i = 0; i < COUNT_OF(spread); i++)
			table_add_column(table, spread[i]);
	else if (stacks->source_count > 1)
		for (size_t i = 0; i < stacks->source_count; i++)
			table_add_column(table, stacks->sources[i]->name);
}

static void add_share_in(struct table *table, const struct entry *entry, enum measure measure,
                         const struct stacks_source *source)
{
	table_add_figure(table,
	                 percent(table->arena, source->amount.weight ? ranking_share_in(entry, measure, source) : -1));
}

static void add_source_cells(struct table *table, struct ranking *ranking, const struct entry *entry,
                             enum measure measure)
{
	struct stacks *stacks = ranking->stacks;
	size_t count;

	if (stacks->source_count > COLUMNS_MOST) {
		const struct stacks_source **spread = ranking_spread(ranking, entry, measure, &count);

		add_share_in(table, entry, measure, spread[0]);
		add_share_in(table, entry, measure, spread[count / 2]);
		add_share_in(table, entry, measure, spread[count - 1]);
		table_add_text(table, spread[count - 1]->name);
	} else if (stacks->source_count > 1) {
		for (size_t i = 0; i < stacks->source_count; i++)
			add_share_in(table, entry, measure, stacks->sources[i]);
	}
}

static void print_top(struct ranking *ranking, enum measure measure, enum listing listing)
{
	struct stacks *stacks = ranking->stacks;
	struct table table;

	table_open_with(&table, &stacks->arena, (const char *[]){"self", "total", NULL});
	add_source_columns(&table, stacks);
	table_add_column(&table, listing == LIST_THINGS ? "what" : "method");
	for (struct entry **top = ranking_top(ranking, measure, listing); *top; top++) {
		for (enum measure each = 0; each < MEASURE_END; each++)
			table_add_figure(&table,
			                 percent(&stacks->arena, ranking_share(ranking, *top, each, GROUP_SUBJECT)));
		add_source_cells(&table, ranking, *top, measure);
		table_add_text(&table, (*top)->location->name);
	}
	print_table(stacks, listing, &table);
}

static void print_changes(struct ranking *ranking, enum measure measure, enum listing listing)
{
	struct arena *arena = &ranking->stacks->arena;
	struct table table;

	table_open_with(
		&table, arena,
		(const char *[]){"points", "these", "against", listing == LIST_THINGS ? "what" : "method", NULL});
	for (struct entry **top = ranking_top(ranking, measure, listing); *top; top++) {
		double these = ranking_share(ranking, *top, measure, GROUP_SUBJECT);
		double against = ranking_share(ranking, *top, measure, GROUP_BASELINE);

		table_add_figure(&table, arena_printf(arena, "%+.1f", 100 * (these - against)));
		table_add_figure(&table, percent(arena, these));
		table_add_figure(&table, percent(arena, against));
		table_add_text(&table, (*top)->location->name);
	}
	print_table(ranking->stacks, listing, &table);
}

void stacks_print_tables(struct stacks *stacks)
{
	struct ranking ranking;

	print_summary(stacks);
	if (stacks->source_count > 1)
		print_sources(stacks);
	if (!stacks->amounts[GROUP_SUBJECT].weight && !stacks->amounts[GROUP_BASELINE].weight)
		return;
	ranking_open(&ranking, stacks);
	print_oddities(&ranking);
	for (enum listing listing = LIST_METHODS; listing <= LIST_THINGS; listing++)
		(stacks->baseline_count ? print_changes : print_top)(
			&ranking, listing == LIST_CHAINS ? MEASURE_TOTAL : MEASURE_SELF, listing);
}
