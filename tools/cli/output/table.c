#include "tools/cli/output/table.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "protocol/base/text.h"
#include "protocol/data/format.h"

enum {
	GAP = 2,
	PADDED_MOST = 100, /* a wider cell pushes only its own line out */
};

struct table_column {
	const char *heading;
	size_t width, widest;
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

size_t text_width(const char *text)
{
	size_t width = 0;
	uint32_t point;

	for (size_t left = strlen(text), size; left && (size = text_decode(text, left, &point));
	     text += size, left -= size)
		width += point_width(point);
	return width;
}

size_t text_fit(const char *text, size_t width)
{
	size_t length = 0;
	uint32_t point;

	for (size_t left = strlen(text), size;
	     left && (size = text_decode(text + length, left, &point)) && point_width(point) <= width; left -= size) {
		width -= point_width(point);
		length += size;
	}
	return length;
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

void table_add_column(struct table *table, const char *heading)
{
	struct buffer safe = {0};

	text_add_safe(&safe, heading, strlen(heading));
	for (size_t i = 0; i < safe.length; i++)
		safe.data[i] = (char)toupper((unsigned char)safe.data[i]);
	heading = arena_string(table->arena, buffer_string(&safe));
	table->columns = cli_grow(table->arena, table->columns, table->column_count, sizeof(struct table_column));
	table->columns[table->column_count++] = (struct table_column){heading, text_width(heading)};
	buffer_free(&safe);
}

void table_open_with(struct table *table, struct arena *arena, const char *const *headings)
{
	table_open(table, arena);
	while (*headings)
		table_add_column(table, *headings++);
}

const char *amount_text(struct arena *arena, enum value_type type, int64_t number)
{
	struct value value = value_number(type, number);
	struct buffer text = {0};

	format_value(&text, &value);
	const char *kept = number < 0 ? "-" : arena_string(arena, buffer_string(&text));

	buffer_free(&text);
	return kept;
}

const char *share_text(struct arena *arena, double share)
{
	return share < 0 ? "-" : arena_printf(arena, "%.*f%%", share < 0.0995, 100 * share);
}

void table_add_text(struct table *table, const char *text)
{
	struct table_column *column = &table->columns[table->cell_count % table->column_count];
	size_t width = text_width(text);

	if (column->width < width && width <= PADDED_MOST)
		column->width = width;
	if (column->widest < width)
		column->widest = width;
	table->cells = cli_grow(table->arena, table->cells, table->cell_count, sizeof(char *));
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

void table_add_line(const struct table *table, size_t line, struct buffer *out)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];
		const char *text = line ? table->cells[(line - 1) * table->column_count + i] : column->heading;
		size_t padding = column->width > text_width(text) ? column->width - text_width(text) : 0;

		buffer_add_repeated(out, ' ', column->right ? padding : 0);
		buffer_add_string(out, text);
		buffer_add_repeated(out, ' ', i + 1 == table->column_count ? 0 : GAP + (column->right ? 0 : padding));
	}
}

void table_print(const struct table *table)
{
	struct buffer text = {0};

	for (size_t line = 0;
	     table->cell_count && table->column_count && line <= table->cell_count / table->column_count; line++) {
		buffer_clear(&text);
		table_add_line(table, line, &text);
		printf("%s%s%s\n", line ? "" : style(STYLE_BOLD), buffer_string(&text), line ? "" : style(STYLE_PLAIN));
	}
	buffer_free(&text);
}

bool table_fits(const struct table *table)
{
	struct winsize window;
	size_t width = 0;

	for (size_t i = 0; i < table->column_count; i++)
		width += MAX(table->columns[i].width, table->columns[i].widest) + (i ? GAP : 0);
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
