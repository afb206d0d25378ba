#include "tools/jfr/sheet.h"

#include <float.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/data/format.h"

static void must(bool is_done)
{
	if (!is_done)
		cli_exit(EXIT_SOME_FAILED, "out of memory; ask for less at once");
}

/* jansson takes one precision for a whole text, and the greater one turns 0.1 into 0.10000000000000001. */
static json_t *of_real(double real, int *digits)
{
	char text[32];

	snprintf(text, sizeof(text), "%.*g", DBL_DIG, real);
	if (strtod(text, NULL) != real)
		*digits = DBL_DECIMAL_DIG;
	return json_real(real);
}

static json_t *of_time(int64_t time)
{
	struct buffer text = {0};

	format_time(&text, time, 9);
	json_t *string = json_string(buffer_string(&text));

	buffer_free(&text);
	return string;
}

static json_t *of_value(const struct value *value, int *digits)
{
	json_t *whole;

	switch (value->type) {
	case VALUE_BOOL:
		return json_boolean(value->number);
	case VALUE_TIME:
		return of_time(value->number);
	case VALUE_STRING:
		return json_stringn(value->text, value->length);
	case VALUE_LIST:
		whole = json_array();
		for (size_t i = 0; i < value->length; i++)
			must(json_array_append_new(whole, of_value(&value->items[i], digits)) == 0);
		return whole;
	case VALUE_RECORD:
		whole = json_object();
		for (size_t i = 0; i < value_item_count(value); i += 2)
			must(json_object_set_new(whole, value->items[i].text, of_value(&value->items[i + 1], digits)) ==
			     0);
		return whole;
	default:
		if (value_type_is_real(value->type))
			return of_real(value->real, digits);
		return value_type_is_whole(value->type) ? json_integer(value->number) : json_null();
	}
}

void sheet_print_json(const struct value *record)
{
	int digits = DBL_DIG;
	json_t *object = of_value(record, &digits);
	/* Escaping all but ASCII also keeps C1 controls and direction marks from a terminal. */
	char *line = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits));

	must(line);
	puts(line);
	free(line);
	json_decref(object);
}

static void print_row(const struct sheet *sheet, const struct value *cells)
{
	struct arena *arena = &sheet->cli->arena;
	struct value row = value_record(NULL, 0);

	value_add_field(arena, &row, "service", value_string(sheet->service));
	value_add_field(arena, &row, "object", VALUE_OF_NULL);
	value_add_field(arena, &row, "status", value_string("ok"));
	if (sheet->section)
		value_add_field(arena, &row, "section", value_string(sheet->section));
	for (size_t i = 0; sheet->columns[i]; i++)
		value_add_field(arena, &row, sheet->columns[i], cells[i]);
	must(!arena->failed);
	sheet_print_json(&row);
}

void sheet_add(struct sheet *sheet, const struct value *cells)
{
	if (sheet->cli->flags[FLAG_JSON]) {
		print_row(sheet, cells);
		return;
	}
	if (!sheet->table.arena)
		table_open_with(&sheet->table, &sheet->cli->arena, sheet->columns);
	for (size_t i = 0; i < sheet->table.column_count; i++) {
		if (cells[i].type == VALUE_SHARE)
			table_add_figure(&sheet->table, share_text(sheet->table.arena, cells[i].real));
		else
			table_add_value(&sheet->table, (const struct omis_value *)&cells[i]);
	}
}

void sheet_print(const struct sheet *sheet)
{
	table_print(&sheet->table);
}

struct value sheet_text(struct arena *arena, const char *text)
{
	return value_string_repaired(arena, text, strlen(text));
}

const char *sheet_safe(struct arena *arena, const char *text)
{
	struct value value = value_string(text);

	return value_safe_text(arena, (const struct omis_value *)&value);
}
