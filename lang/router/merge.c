#include "lang/router/merge.h"

#include <string.h>

void merge_flush(struct stack_table *table, const struct call *call, answer_sink *sink, void *data)
{
	struct answer answer;

	if (!table->stacks)
		return;
	answer_open(&answer, call, sink, data);
	stacks_write(table, &answer);
	answer_close(&answer);
	stacks_free(table);
}

/* False if the row is unsound. */
static bool take_row(struct stack_table *table, struct token sender, const Wire__Row *row, const struct value *cells,
                     struct answer *others)
{
	const struct value *frames = value_field(cells, "frames");
	struct token object = {0};

	if (cells->type != VALUE_RECORD || (*row->object && !token_parse(row->object, strlen(row->object), &object)))
		return false;
	if (row->status == STATUS_OK && frames && frames->length)
		return stacks_merge(table, cells, sender.jvm);
	answer_add(others, object, (enum status)row->status, row->error, *cells);
	return true;
}

void merge_take(struct stack_table *table, const struct call *call, struct token sender, const Wire__Rows *batch,
                answer_sink *sink, void *data)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	struct answer others;
	struct value cells;
	bool is_whole = codec_unpack(&arena, batch->cells, &cells) && cells.length == batch->n_rows;

	answer_open(&others, call, sink, data);
	for (size_t i = 0; is_whole && i < batch->n_rows; i++)
		is_whole = take_row(table, sender, batch->rows[i], &cells.items[i], &others);
	if (!is_whole)
		answer_fail(&others, sender, STATUS_FAILED,
		            "some of its stacks are lost, since they were malformed or memory ran out; profile again");
	answer_close(&others);
	arena_free(&arena);
	if (table->arena.total > LIMIT_MERGED_STACKS)
		merge_flush(table, call, sink, data);
}
