#include "lang/session/pairs.h"

#include <stdlib.h>
#include <string.h>

/* One side. */
struct pair {
	const char *call;
	bool is_callee;
	struct token object;
	const struct value *cells;
};

void pairs_add(struct pairs *pairs, const Wire__Rows *batch, struct answer *answer)
{
	struct value cells;
	bool readable = codec_unpack(pairs->arena, batch->cells, &cells) && cells.length == batch->n_rows;

	for (size_t i = 0; i < batch->n_rows; i++) {
		const Wire__Row *row = batch->rows[i];
		const char *object = arena_string(pairs->arena, row->object);
		const struct value *call = readable ? value_field(&cells.items[i], "call") : NULL;
		const struct value *callee = readable ? value_field(&cells.items[i], "callee") : NULL;
		struct pair *items = arena_grow(pairs->arena, pairs->items, pairs->count, sizeof(*items));
		struct token token = token_of_text(object);

		pairs->items = items ? items : pairs->items;
		if (row->status != STATUS_OK)
			answer_fail(answer, token, status_from_wire(row->status), "%s", row->error ? row->error : "");
		else if (items && call && callee && call->type == VALUE_STRING)
			items[pairs->count++] =
				(struct pair){call->text, callee->type != VALUE_NULL, token, &cells.items[i]};
		else
			answer_fail(answer, token, STATUS_FAILED,
			            "the row arrived damaged, or there are too many; ask fewer JVMs");
	}
}

static int compare_sides(const void *left, const void *right)
{
	const struct pair *a = left;
	const struct pair *b = right;
	int order = strcmp(a->call, b->call);

	return order ? order : a->is_callee - b->is_callee;
}

static void set_cells(const struct pair *side, struct answer *answer)
{
	for (const struct column *column = answer->service->columns; column->name; column++) {
		const struct value *cell = value_field(side->cells, column->name);

		if (cell && cell->type != VALUE_NULL)
			answer_set(answer, column->name, *cell);
	}
}

/* The caller knows the time better, and the callee the method. */
void pairs_write(struct pairs *pairs, struct answer *answer)
{
	if (pairs->count)
		qsort(pairs->items, pairs->count, sizeof(struct pair), compare_sides);
	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair *side = &pairs->items[i];
		const struct pair *other = i + 1 < pairs->count && side[1].is_callee != side->is_callee &&
		                                           strcmp(side[1].call, side->call) == 0
		                                   ? &pairs->items[++i]
		                                   : side;
		const struct value *method = value_field(other->cells, "method");

		set_cells(other, answer);
		set_cells(side, answer);
		if (method && method->type == VALUE_STRING)
			answer_set(answer, "method", *method);
		answer_row(answer, side->object);
	}
}
