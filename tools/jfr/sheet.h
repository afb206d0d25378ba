/* Values for people or for programs: a table, or with --json an object on a line for each row. */
#ifndef TOOLS_JFR_SHEET_H
#define TOOLS_JFR_SHEET_H

#include "tools/cli/output/table.h"

struct sheet {
	struct cli *cli;
	const char *service;
	const char *section;        /* a key of each object, or NULL */
	const char *const *columns; /* the list ends with NULL */
	struct table table;
};

/* A value for each column. */
void sheet_add(struct sheet *sheet, const struct value *cells);
void sheet_print(const struct sheet *sheet);

/* One object on one line, with times to the nanosecond and every digit of a decimal. */
void sheet_print_json(const struct value *record);

/* Made valid UTF-8, which the name of a file need not be. */
struct value sheet_text(struct arena *arena, const char *text);
const char *sheet_safe(struct arena *arena, const char *text);

#endif
