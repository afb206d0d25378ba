/* The rows of a service with SERVICE_STACKS, which a daemon reads and sums, where it passes others on unread. */
#ifndef LANG_ROUTER_MERGE_H
#define LANG_ROUTER_MERGE_H

#include "lang/tally/stacks.h"

/* Keeps the stacks, and hands the other rows to the sink. A table that has grown large goes there too. */
void merge_take(struct stack_table *table, const struct call *call, struct token sender, const Wire__Rows *batch,
                answer_sink *sink, void *data);
/* Hands over the table, and empties it. */
void merge_flush(struct stack_table *table, const struct call *call, answer_sink *sink, void *data);

#endif
