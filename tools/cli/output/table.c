#include "tools/cli/output/table.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "protocol/base/text.h"

enum {
	GAP = 2
};

struct table_column {
	const char *heading;
	size_t width;
	bool right;
};

const char *style(enum style style)
{
	static const char *const codes[] = {"\033[0m", "\033[1m", "\033[31m"};
	static int colour = -1;

	if (colour < 0) {
		const char *refusal = getenv("NO_COLOR");
		const char *terminal = getenv("TERM");

		colour = isatty(STDOUT_FILENO) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
	}
	return colour ? codes[style] : "";
}

/* The text is UTF-8 whatever the locale is. Loading one is left until some text needs it. */
static size_t point_width(uint32_t point)
{
	static locale_t unicode;

	if (point < 0x80 || (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
		return 1;
	locale_t before = uselocale(unicode);
	int width = wcwidth((wchar_t)point);

	uselocale(before);
	return width < 0 ? 1 : (size_t)width;
}

static size_t text_width(const char *text)
{
	size_t width = 0;
	uint32_t point;

	for (size_t left = strlen(text), size; left && (size = text_decode(text, left, &point));
	     text += size, left -= size)
		width += point_width(point);
	return width;
}

const char *value_safe_text(struct arena *arena, const struct omis_value *value)
{
	char *text = omis_value_format(value);
	const char *kept = arena_string(arena, text ? text : "");

	if (!text || arena->failed)
		cli_exit(EXIT_SOME_FAILED, "out of memory; ask for less at once, or use --json");
	free(text);
	return kept;
}

const char *column_text(struct arena *arena, const struct omis_row *row, const char *column)
{
	const struct omis_value *value = omis_row_get(row, column);

	return omis_value_type(value) == OMIS_NULL ? "-" : value_safe_text(arena, value);
}

void table_open(struct table *table, struct arena *arena)
{
	*table = (struct table){.arena = arena};
}

static void *grow(struct table *table, void *items, size_t count, size_t size)
{
	items = arena_grow(table->arena, items, count, size);
	if (!items)
		cli_exit(EXIT_SOME_FAILED, "out of memory; ask for less at once, or use --json");
	return items;
}

void table_add_column(struct table *table, const char *heading)
{
	struct buffer safe = {0};

	text_add_safe(&safe, heading, strlen(heading));
	for (size_t i = 0; i < safe.length; i++)
		safe.data[i] = (char)toupper((unsigned char)safe.data[i]);
	heading = arena_string(table->arena, buffer_string(&safe));
	table->columns = grow(table, table->columns, table->column_count, sizeof(struct table_column));
	table->columns[table->column_count++] = (struct table_column){heading, text_width(heading)};
	buffer_free(&safe);
}

void table_add_text(struct table *table, const char *text)
{
	struct table_column *column = &table->columns[table->cell_count % table->column_count];
	size_t width = text_width(text);

	if (column->width < width)
		column->width = width;
	table->cells = grow(table, table->cells, table->cell_count, sizeof(char *));
	table->cells[table->cell_count++] = text;
}

void table_add_figure(struct table *table, const char *text)
{
	table->columns[table->cell_count % table->column_count].right = true;
	table_add_text(table, text);
}

void table_add_value(struct table *table, const struct omis_value *value)
{
	enum omis_type type = omis_value_type(value);

	if (type == OMIS_NULL)
		table_add_text(table, "-");
	else if (type == OMIS_INT || type == OMIS_REAL || type == OMIS_DURATION || type == OMIS_SIZE ||
	         type == OMIS_SHARE)
		table_add_figure(table, value_safe_text(table->arena, value));
	else
		table_add_text(table, value_safe_text(table->arena, value));
}

static void print_cell(const struct table *table, size_t index, const char *text)
{
	const struct table_column *column = &table->columns[index];
	int padding = (int)(column->width - text_width(text));
	bool last = index + 1 == table->column_count;

	printf("%*s%s%*s", column->right ? padding : 0, "", text, last ? 0 : GAP + (column->right ? 0 : padding), "");
}

void table_print(const struct table *table)
{
	if (!table->cell_count || !table->column_count)
		return;
	fputs(style(STYLE_BOLD), stdout);
	for (size_t i = 0; i < table->column_count; i++)
		print_cell(table, i, table->columns[i].heading);
	puts(style(STYLE_PLAIN));
	for (size_t i = 0; i < table->cell_count; i++) {
		print_cell(table, i % table->column_count, table->cells[i]);
		if ((i + 1) % table->column_count == 0)
			putchar('\n');
	}
}

bool table_fits(const struct table *table)
{
	struct winsize window;
	size_t width = 0;

	for (size_t i = 0; i < table->column_count; i++)
		width += table->columns[i].width + (i ? GAP : 0);
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || !window.ws_col || width <= window.ws_col;
}

void table_print_records(const struct table *table)
{
	size_t width = 0;

	for (size_t i = 0; i < table->column_count; i++)
		if (width < strlen(table->columns[i].heading))
			width = strlen(table->columns[i].heading);
	for (size_t i = 0; table->column_count && i < table->cell_count; i++)
		printf("%s%s%-*s%s%s\n", i && i % table->column_count == 0 ? "\n" : "", style(STYLE_BOLD),
		       (int)width + GAP, table->columns[i % table->column_count].heading, style(STYLE_PLAIN),
		       table->cells[i]);
}
