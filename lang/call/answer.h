/*
 * Writes one action's rows. A handler sets cells and then ends the row. The declaration gives each cell its
 * unit and its place; unchosen columns are left out and unset ones are null. Rows leave in batches.
 */
#ifndef LANG_CALL_ANSWER_H
#define LANG_CALL_ANSWER_H

#include "lang/call/call.h"
#include "protocol/limits.h"
#include "protocol/wire/codec.h"

/* The batch lives until this returns. It may change the batch's id. */
typedef void answer_sink(void *data, Wire__Rows *batch);

struct answer {
	struct arena arena; /* for the cells of the row being written; emptied when it ends */

	const char *name;
	const struct service *service;
	uint32_t action;
	uint64_t columns;
	uint64_t last_of;
	answer_sink *sink;
	void *data;
	struct value cells[LIMIT_COLUMNS];
	const char *undeclared;
	struct arena batch;
	Wire__Row **rows;
	size_t row_count;
	struct encoder encoder;
};

void answer_open(struct answer *answer, const struct call *call, answer_sink *sink, void *data);
/* For rows of no declared service: only answer_fail and answer_add may follow. */
void answer_open_named(struct answer *answer, const char *name, uint32_t action, answer_sink *sink, void *data);
/* Sends what is left. */
void answer_close(struct answer *answer);
/* The same, and says that this JVM has no more rows for the call. */
void answer_complete(struct answer *answer, uint64_t jvm);

bool answer_wants(const struct answer *answer, const char *column);
void answer_set(struct answer *answer, const char *column, struct value value);
/* In the declared unit. A negative number is the JVM's "unknown", and leaves null. */
void answer_number(struct answer *answer, const char *column, int64_t number);
/* Copies, as valid UTF-8. NULL leaves null. */
void answer_text(struct answer *answer, const char *column, const char *text);
void answer_token(struct answer *answer, const char *column, struct token token);

/* Each ends a row. A token of KIND_NONE gives a row with no object. */
void answer_row(struct answer *answer, struct token object);
void answer_fail(struct answer *answer, struct token object, enum status status, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
void answer_add(struct answer *answer, struct token object, enum status status, const char *error, struct value record);

#endif
