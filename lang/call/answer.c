#include "lang/call/answer.h"

#include <string.h>

#define TOO_LARGE "the row is too large to send; ask for less at once"

void answer_open_named(struct answer *answer, const char *name, uint32_t action, answer_sink *sink, void *data)
{
	*answer = (struct answer){
		.arena = ARENA(LIMIT_SCRIPT_MEMORY),
		.batch = ARENA(LIMIT_SCRIPT_MEMORY),
		.name = name,
		.action = action,
		.sink = sink,
		.data = data,
	};
}

void answer_open(struct answer *answer, const struct call *call, answer_sink *sink, void *data)
{
	answer_open_named(answer, call->service->name, call->action, sink, data);
	answer->service = call->service;
	answer->columns = call->columns;
}

static bool pack_failures(struct answer *answer, ProtobufCBinaryData *cells)
{
	struct value nothing = value_record(NULL, 0);

	for (size_t i = 0; i < answer->row_count; i++) {
		answer->rows[i]->status = STATUS_FAILED;
		answer->rows[i]->error = (char *)TOO_LARGE;
		encoder_add(&answer->encoder, &nothing);
	}
	return encoder_finish(&answer->encoder, &answer->batch, cells);
}

static void flush(struct answer *answer)
{
	Wire__Rows batch = WIRE__ROWS__INIT;

	if (!answer->row_count)
		return;
	batch.service = (char *)answer->name;
	batch.action = answer->action;
	batch.rows = answer->rows;
	batch.n_rows = answer->row_count;
	batch.has_last_of = answer->last_of != 0;
	batch.last_of = answer->last_of;
	/* With no memory even for that, the batch goes with no cells, which the tool reports as damaged. */
	if (!encoder_finish(&answer->encoder, &answer->batch, &batch.cells) && !pack_failures(answer, &batch.cells))
		batch.cells = (ProtobufCBinaryData){0};
	answer->sink(answer->data, &batch);
	answer->rows = NULL;
	answer->row_count = 0;
	arena_reset(&answer->batch);
}

void answer_close(struct answer *answer)
{
	flush(answer);
	arena_free(&answer->arena);
	arena_free(&answer->batch);
}

void answer_complete(struct answer *answer, uint64_t jvm)
{
	answer->last_of = jvm;
	answer_close(answer);
}

bool answer_wants(const struct answer *answer, const char *column)
{
	int index = service_column_index(answer->service, column);

	return index >= 0 && (answer->columns >> index & 1);
}

void answer_set(struct answer *answer, const char *column, struct value value)
{
	int index = service_column_index(answer->service, column);

	if (index < 0)
		answer->undeclared = column;
	else
		answer->cells[index] = value;
}

void answer_number(struct answer *answer, const char *column, int64_t number)
{
	int index = service_column_index(answer->service, column);

	if (index < 0)
		answer->undeclared = column;
	else if (number >= 0)
		answer->cells[index] = value_number(answer->service->columns[index].type, number);
}

void answer_text(struct answer *answer, const char *column, const char *text)
{
	answer_set(answer, column, text ? value_string_repaired(&answer->arena, text, strlen(text)) : VALUE_OF_NULL);
}

void answer_token(struct answer *answer, const char *column, struct token token)
{
	answer_set(answer, column, token.kind ? value_token(token_format(&answer->arena, &token)) : VALUE_OF_NULL);
}

void answer_add(struct answer *answer, struct token object, enum status status, const char *error, struct value record)
{
	Wire__Row *row = arena_take(&answer->batch, sizeof(*row));
	Wire__Row **rows = arena_grow(&answer->batch, answer->rows, answer->row_count, sizeof(Wire__Row *));

	if (row && rows) {
		wire__row__init(row);
		row->object = (char *)token_format(&answer->batch, &object);
		row->status = status;
		row->error = error ? (char *)arena_string(&answer->batch, error) : NULL;
		rows[answer->row_count++] = row;
		answer->rows = rows;
		encoder_add(&answer->encoder, &record);
	} else {
		answer->encoder.overflowed = true;
	}
	memset(answer->cells, 0, sizeof(answer->cells));
	answer->undeclared = NULL;
	arena_reset(&answer->arena);
	if (encoder_size(&answer->encoder) + answer->batch.total > ROW_BATCH_BYTES || answer->encoder.overflowed)
		flush(answer);
}

void answer_row(struct answer *answer, struct token object)
{
	const struct column *columns = answer->service->columns;
	struct value fields[2 * LIMIT_COLUMNS];
	size_t count = 0;

	if (answer->undeclared) {
		answer_fail(answer, object, STATUS_FAILED, "%s set the undeclared column %s; please report this bug",
		            answer->name, answer->undeclared);
		return;
	}
	if (answer->arena.failed) {
		answer_fail(answer, object, STATUS_FAILED, TOO_LARGE);
		return;
	}
	for (size_t i = 0; columns && columns[i].name; i++) {
		if (answer->columns >> i & 1) {
			fields[2 * count] = value_string(columns[i].name);
			fields[2 * count++ + 1] = answer->cells[i];
		}
	}
	answer_add(answer, object, STATUS_OK, NULL, value_record(fields, count));
}

void answer_fail(struct answer *answer, struct token object, enum status status, const char *format, ...)
{
	struct buffer error = {0};
	va_list args;

	va_start(args, format);
	buffer_vprintf(&error, format, args);
	va_end(args);
	answer_add(answer, object, status, buffer_string(&error), value_record(NULL, 0));
	buffer_free(&error);
}
