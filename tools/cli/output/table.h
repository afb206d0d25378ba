/* Aligned tables, and values as terminal-safe text. All memory is the arena's. */
#ifndef TOOLS_CLI_OUTPUT_TABLE_H
#define TOOLS_CLI_OUTPUT_TABLE_H

#include "protocol/base/buffer.h"
#include "protocol/data/value.h"
#include "tools/cli/cli.h"

struct table {
	struct arena *arena;
	struct table_column *columns;
	size_t column_count;
	const char **cells; /* row by row */
	size_t cell_count;
};

void table_open(struct table *table, struct arena *arena);
/* The list ends with NULL. */
void table_open_with(struct table *table, struct arena *arena, const char *const *headings);
void table_add_column(struct table *table, const char *heading);
/* Null shows as "-", and numbers align to the right. */
void table_add_value(struct table *table, const struct omis_value *value);
/* The text must be safe already, and outlive the table. */
void table_add_text(struct table *table, const char *text);
void table_add_figure(struct table *table, const char *text);

/* Line 0 is the headings. */
void table_add_line(const struct table *table, size_t line, struct buffer *out);
/* A table with no rows prints nothing. */
void table_print(const struct table *table);
/* Whether its lines fit the terminal. Output that is no terminal has no width. */
bool table_fits(const struct table *table);
/* A line for each cell, with its heading in front. */
void table_print_records(const struct table *table);

const char *value_safe_text(struct arena *arena, const struct omis_value *value);
const char *column_text(struct arena *arena, const struct omis_row *row, const char *column);

/* These two give "-" for a negative number. */
const char *amount_text(struct arena *arena, enum value_type type, int64_t number);
const char *share_text(struct arena *arena, double share);
/* In a terminal's cells. */
size_t text_width(const char *text);
/* How many of its bytes fit. */
size_t text_fit(const char *text, size_t width);

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_RED,
};

/* Empty unless the output is a terminal that wants colour. */
const char *style(enum style style);

#endif
