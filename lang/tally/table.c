#include "lang/tally/table.h"

#include <string.h>

#include "protocol/limits.h"

enum {
	RESERVE_SHARE = 4, /* of the memory takes no new key, so that the old ones can grow their buckets */
	PACKED_ITEMS = 4,
};

const char *const tally_function_names[TALLY_FUNCTIONS] = {"count", "sum", "min", "max", "avg", "hist"};

enum tally_function tally_function_named(const char *name)
{
	enum tally_function function = 0;

	while (function < TALLY_FUNCTIONS && strcmp(tally_function_names[function], name) != 0)
		function++;
	return function;
}

bool sample_read(const struct value *arguments, struct sample *sample, struct problem *problem)
{
	const struct value *items = arguments->items;

	*sample = (struct sample){items[0].text, tally_function_named(items[1].text), items[2],
	                          arguments->length > 3 ? items[3] : VALUE_OF_NULL};
	if (sample->function == TALLY_FUNCTIONS)
		return problem_set(problem, "there is no function \"%.40s\"; use count, sum, min, max, avg or hist",
		                   items[1].text);
	return sample_check(sample, problem);
}

bool sample_check(const struct sample *sample, struct problem *problem)
{
	return sample->function == TALLY_COUNT || sample->value.type == VALUE_NULL ||
	       value_type_is_numeric(sample->value.type) ||
	       problem_set(problem, "%s() takes a number, not %s; use that as a key instead",
	                   tally_function_names[sample->function], value_type_phrase(sample->value.type));
}

/* Equal values give equal bytes, which the wire's encoding does not promise. */
static void spell(struct buffer *out, const struct value *value)
{
	buffer_add_char(out, (char)value->type);
	if (value_type_is_whole(value->type) || value_type_is_real(value->type)) {
		buffer_add(out, &value->number, sizeof(value->number));
		return;
	}
	buffer_add(out, &value->length, sizeof(value->length));
	if (value_type_is_text(value->type))
		buffer_add(out, value->text, value->length);
	for (size_t i = 0; value->items && i < value_item_count(value); i++)
		spell(out, &value->items[i]);
}

static struct tally_cell *make_cell(struct tally_table *table, const struct sample *sample)
{
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	struct tally_cell *cell = arena_alloc(&table->arena, sizeof(*cell));
	const char *bytes = arena_copy(&table->arena, table->scratch.data, table->scratch.length);
	ProtobufCBinaryData packed;
	bool ok = cell && bytes && codec_pack(&scratch, &sample->key, 1, &packed) &&
	          codec_unpack_one(&table->arena, packed, sample->key.type, &cell->key);

	arena_free(&scratch);
	if (!ok)
		return NULL;
	cell->name = bytes;
	cell->function = sample->function;
	HASH_ADD_KEYPTR(hh, table->cells, bytes, table->scratch.length, cell);
	return HASH_ADDED(cell) ? cell : NULL;
}

/* Past the limits, it gives the cell with no key. */
static struct tally_cell *find_cell(struct tally_table *table, const struct sample *sample)
{
	struct buffer *scratch = &table->scratch;
	struct tally_cell *cell = NULL;

	buffer_clear(scratch);
	buffer_add(scratch, sample->name, strlen(sample->name) + 1);
	buffer_add_char(scratch, (char)sample->function);
	spell(scratch, &sample->key);
	if (!scratch->failed)
		HASH_FIND(hh, table->cells, scratch->data, scratch->length, cell);
	if (cell)
		return cell;
	/* A key takes up to four times its spelling: once as that, and again as values. */
	bool has_room =
		HASH_COUNT(table->cells) < LIMIT_TALLY_KEYS &&
		table->arena.total + 4 * scratch->length < table->arena.limit - table->arena.limit / RESERVE_SHARE;

	if (!scratch->failed && (has_room || sample->key.type == VALUE_NULL))
		cell = make_cell(table, sample);
	table->arena.failed = false;
	return cell || sample->key.type == VALUE_NULL
	               ? cell
	               : find_cell(table, &(struct sample){sample->name, sample->function});
}

void tally_add_to(struct tally_table *table, struct tally_cell *cell, struct value number)
{
	if (cell->function == TALLY_COUNT || number.type != VALUE_NULL)
		summary_add(&cell->summary,
		            cell->function == TALLY_COUNT || cell->key.type == VALUE_NULL ? VALUE_OF_NULL : number,
		            cell->function == TALLY_HIST, &table->arena);
}

struct tally_cell *tally_add(struct tally_table *table, const struct sample *sample)
{
	struct tally_cell *cell =
		sample->function == TALLY_COUNT || sample->value.type != VALUE_NULL ? find_cell(table, sample) : NULL;

	if (cell)
		tally_add_to(table, cell, sample->value);
	return cell;
}

bool tally_pack(const struct tally_table *table, struct arena *arena, ProtobufCBinaryData *packed)
{
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	struct encoder encoder = {0};

	for (const struct tally_cell *cell = table->cells; cell; cell = cell->hh.next) {
		struct value items[PACKED_ITEMS] = {value_string(cell->name), value_int(cell->function), cell->key,
		                                    summary_export(&cell->summary, &scratch)};
		struct value list = value_list(items, PACKED_ITEMS);

		encoder_add(&encoder, &list);
		arena_reset(&scratch);
	}
	arena_free(&scratch);
	return encoder_finish(&encoder, arena, packed);
}

void tally_merge(struct tally_table *table, ProtobufCBinaryData packed, bool (*takes)(void *data, const char *name),
                 void *data)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	struct value lists;
	bool readable = codec_unpack(&arena, packed, &lists);

	for (size_t i = 0; readable && i < lists.length; i++) {
		const struct value *items = lists.items[i].items;

		if (lists.items[i].type != VALUE_LIST || lists.items[i].length < PACKED_ITEMS ||
		    items[0].type != VALUE_STRING || items[1].type != VALUE_INT ||
		    (uint64_t)items[1].number >= TALLY_FUNCTIONS ||
		    (items[2].type != VALUE_LIST && items[2].type != VALUE_NULL) || !takes(data, items[0].text))
			continue;
		struct tally_cell *cell = find_cell(
			table, &(struct sample){items[0].text, (enum tally_function)items[1].number, items[2]});

		if (cell)
			summary_merge(&cell->summary, &items[3], &table->arena);
	}
	arena_free(&arena);
}

void tally_adopt(struct tally_table *table, const struct tally_cell *other)
{
	struct tally_cell *cell = find_cell(table, &(struct sample){other->name, other->function, other->key});
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	struct value summary = summary_export(&other->summary, &scratch);

	if (cell)
		summary_merge(&cell->summary, &summary, &table->arena);
	arena_free(&scratch);
}

void tally_clear(struct tally_table *table)
{
	HASH_CLEAR(hh, table->cells);
	arena_free(&table->arena);
	buffer_free(&table->scratch);
}
