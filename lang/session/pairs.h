/* Joins the two sides of each remote call, which different JVMs report. */
#ifndef LANG_SESSION_PAIRS_H
#define LANG_SESSION_PAIRS_H

#include "lang/call/answer.h"

/* Starts with only its arena set. */
struct pairs {
	struct arena *arena;
	struct pair *items;
	size_t count;
};

/* Keeps the ok rows, and writes the others at once. */
void pairs_add(struct pairs *pairs, const Wire__Rows *batch, struct answer *answer);
void pairs_write(struct pairs *pairs, struct answer *answer);

#endif
