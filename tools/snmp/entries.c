#include "tools/snmp/entries.h"

#include "protocol/base/text.h"
#include "protocol/data/token.h"

#define CUT_MARK "..."
#define NO_ROOM "there are more rows than omis snmp keeps; ask with `omis` itself"

void index_add_number(struct index *index, uint64_t number)
{
	uint64_t billions = number / TOKEN_NODE_RANGE;

	index->parts[index->length++] = billions < UINT32_MAX ? billions : UINT32_MAX;
	index->parts[index->length++] = number % TOKEN_NODE_RANGE;
}

bool index_read_number(const oid *parts, uint64_t *number)
{
	*number = parts[0] * TOKEN_NODE_RANGE + parts[1];
	return parts[0] <= UINT32_MAX && parts[1] < TOKEN_NODE_RANGE;
}

/* How many bytes of a longer text fit. */
static size_t whole_characters(const char *text, size_t most)
{
	while (most && (text[most] & 0xC0) == 0x80)
		most--;
	return most;
}

void index_add_key(struct index *index, const char *name)
{
	char safe[BOUND_TEXT + 1];

	text_for_snmp(safe, name, strlen(name));
	size_t length = strlen(safe) > BOUND_KEY ? whole_characters(safe, BOUND_KEY) : strlen(safe);

	index->parts[index->length++] = length;
	for (size_t i = 0; i < length; i++)
		index->parts[index->length++] = (unsigned char)safe[i];
}

void text_for_snmp(char out[BOUND_TEXT + 1], const char *text, size_t length)
{
	/* Escapes only lengthen it, so the rest would be cut anyway. */
	size_t enough = (size_t)2 * BOUND_TEXT;
	struct buffer safe = {0};

	text_add_safe(&safe, text, length < enough ? length : enough);
	const char *all = buffer_string(&safe);
	bool is_long = safe.length > BOUND_TEXT;

	snprintf(out, BOUND_TEXT + 1, "%.*s%s",
	         (int)(is_long ? whole_characters(all, BOUND_TEXT - strlen(CUT_MARK)) : safe.length), all,
	         is_long ? CUT_MARK : "");
	buffer_free(&safe);
}

void entries_note_gap(struct entries *entries, enum gap gap, const char *reason)
{
	if (entries->gap)
		return;
	entries->gap = gap;
	text_for_snmp(entries->reason, reason, reason ? strlen(reason) : 0);
}

struct entry *entries_add(struct entries *entries, enum table_id table, const struct index *index)
{
	struct arena *arena = &entries->arena;
	struct entry *entry = arena_alloc(arena, sizeof(*entry) + mib_tables[table].count * sizeof(struct cell));
	oid *parts = arena_array(arena, index->length, sizeof(oid));
	struct entry **items = entry && parts ? arena_grow(arena, entries->items, entries->count, sizeof(entry)) : NULL;

	if (!items) {
		entries_note_gap(entries, GAP_INCOMPLETE, NO_ROOM);
		return NULL;
	}
	entry->table = table;
	entry->index = memcpy(parts, index->parts, index->length * sizeof(oid));
	entry->index_length = index->length;
	entries->items = items;
	return items[entries->count++] = entry;
}

const struct cell *entry_cell(const struct entry *entry, const char *column)
{
	return &entry->cells[mib_place(entry->table, column)];
}

void entry_set_number(struct entry *entry, const char *column, int64_t number)
{
	if (entry)
		entry->cells[mib_place(entry->table, column)] = (struct cell){number >= 0, number};
}

static struct cell text_cell(struct entries *entries, const char *text, size_t length)
{
	char safe[BOUND_TEXT + 1];

	text_for_snmp(safe, text, length);
	const char *kept = arena_copy(&entries->arena, safe, strlen(safe));

	if (!kept)
		entries_note_gap(entries, GAP_INCOMPLETE, NO_ROOM);
	return (struct cell){kept != NULL, .text = kept};
}

void entries_set_text(struct entries *entries, struct entry *entry, const char *column, const char *text)
{
	if (entry && text)
		entry->cells[mib_place(entry->table, column)] = text_cell(entries, text, strlen(text));
}

static struct cell list_cell(struct entries *entries, const struct omis_value *list)
{
	struct buffer joined = {0};

	for (size_t i = 0; i < omis_value_length(list); i++) {
		const struct omis_value *item = omis_value_item(list, i);

		if (omis_value_text(item))
			buffer_printf(&joined, "%s%s", i ? ", " : "", omis_value_text(item));
	}
	const char *text = buffer_string(&joined);
	struct cell cell = text_cell(entries, text, joined.length);

	buffer_free(&joined);
	return cell;
}

/* The type comes from a JVM, and may be any. */
static struct cell cell_of(struct entries *entries, const struct mib_column *column, const struct omis_value *value)
{
	enum omis_type type = omis_value_type(value);
	const char *text = omis_value_text(value);

	if (column->syntax == SYNTAX_TEXT && type == OMIS_LIST)
		return list_cell(entries, value);
	if (column->syntax == SYNTAX_TEXT)
		return text ? text_cell(entries, text, omis_value_length(value)) : (struct cell){0};
	if (column->syntax == SYNTAX_TRUTH)
		return (struct cell){type == OMIS_BOOL, omis_value_bool(value)};
	for (int i = 0; text && column->labels && column->labels[i]; i++)
		if (strcmp(column->labels[i], text) == 0)
			return (struct cell){true, i + 1};
	bool is_number = type == OMIS_INT || type == OMIS_SIZE || type == OMIS_DURATION;

	return (struct cell){is_number && !column->labels && omis_value_int(value) >= 0, omis_value_int(value)};
}

void entries_fill(struct entries *entries, struct entry *entry, const struct omis_row *row)
{
	const char *note = omis_value_text(omis_row_get(row, "note"));

	if (note)
		entries_note_gap(entries, GAP_INCOMPLETE, note);
	for (size_t i = 0; entry && i < mib_tables[entry->table].count; i++) {
		const struct mib_column *column = &mib_tables[entry->table].columns[i];
		const struct omis_value *value = omis_row_get(row, column->name);

		if (omis_value_type(value) != OMIS_NULL)
			entry->cells[i] = cell_of(entries, column, value);
	}
}

static int compare_to(const struct entry *entry, const oid *index, size_t length)
{
	return snmp_oid_compare(entry->index, entry->index_length, index, length);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *other = *(struct entry *const *)b;

	return compare_to(*(struct entry *const *)a, other->index, other->index_length);
}

void entries_sort(struct entries *entries)
{
	size_t kept = 0;

	if (entries->count)
		qsort(entries->items, entries->count, sizeof(struct entry *), compare_entries);
	for (size_t i = 0; i < entries->count; i++)
		if (!kept || compare_entries(&entries->items[kept - 1], &entries->items[i]) != 0)
			entries->items[kept++] = entries->items[i];
	if (kept < entries->count)
		entries_note_gap(entries, GAP_INCOMPLETE, "several rows have the same index, and only one is shown");
	entries->count = kept;
}

size_t entries_seek(const struct entries *entries, const oid *index, size_t length)
{
	size_t low = 0;

	for (size_t high = entries->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_to(entries->items[middle], index, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct entry *entries_find(const struct entries *entries, const oid *index, size_t length)
{
	size_t at = entries_seek(entries, index, length);

	return at < entries->count && compare_to(entries->items[at], index, length) == 0 ? entries->items[at] : NULL;
}

void entries_clear(struct entries *entries)
{
	arena_free(&entries->arena);
	*entries = (struct entries){entries->arena};
}
