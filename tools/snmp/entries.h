/* Rows of the MIB's tables, with their indexes. Whatever cannot be added leaves a gap that says so. */
#ifndef TOOLS_SNMP_ENTRIES_H
#define TOOLS_SNMP_ENTRIES_H

#include "tools/snmp/netsnmp.h"

#include "tools/cli/cli.h"
#include "tools/snmp/bounds.h"
#include "tools/snmp/mib.h"

/* A number is in omis's own units: bytes or nanoseconds. */
struct cell {
	bool is_known;
	int64_t number;
	const char *text;
};

struct entry {
	enum table_id table;
	const oid *index;
	size_t index_length;
	struct cell cells[];
};

/* Starts with only its arena set. */
struct entries {
	struct arena arena;
	struct entry **items;
	size_t count;
	enum gap gap;
	char reason[BOUND_TEXT + 1];
};

struct index {
	oid parts[3 + BOUND_KEY];
	size_t length;
};

/* A JVM's number or a thread's id takes two parts: its billions, and the rest. */
void index_add_number(struct index *index, uint64_t number);
/* False if these two parts stand for none. */
bool index_read_number(const oid *parts, uint64_t *number);
void index_add_key(struct index *index, const char *name);

/* With controls escaped, and cut between two characters to end in "...". */
void text_for_snmp(char out[BOUND_TEXT + 1], const char *text, size_t length);

/* NULL if there is no room. The functions that fill an entry take that. */
struct entry *entries_add(struct entries *entries, enum table_id table, const struct index *index);
/* A column that the table lacks is an error. A negative number, or no text, is unknown. */
void entry_set_number(struct entry *entry, const char *column, int64_t number);
void entries_set_text(struct entries *entries, struct entry *entry, const char *column, const char *text);
/* Takes each column that the row has, and its note as a gap. */
void entries_fill(struct entries *entries, struct entry *entry, const struct omis_row *row);
const struct cell *entry_cell(const struct entry *entry, const char *column);

/* The first reason stays. */
void entries_note_gap(struct entries *entries, enum gap gap, const char *reason);
/* Puts them in the order of their indexes, and keeps one of each. */
void entries_sort(struct entries *entries);
/* The place of the first whose index is not below this one. */
size_t entries_seek(const struct entries *entries, const oid *index, size_t length);
const struct entry *entries_find(const struct entries *entries, const oid *index, size_t length);
void entries_clear(struct entries *entries);

#endif
