/* The one evaluator, for the NDU, the NLM and the agent. It takes no lock and calls nothing outside. */
#ifndef LANG_EVAL_EVAL_H
#define LANG_EVAL_EVAL_H

#include "lang/syntax/tree.h"

/* An object that is read both whole and by a path is a record of the path's fields, with a first one of this name. */
#define EVAL_WHOLE "@whole"

struct scope {
	struct arena *arena;         /* for results */
	const struct value *fields;  /* the event's record, or NULL */
	const struct value *lookups; /* what the action's selectors turned out to be */
	const struct value *slots;   /* at a site, in place of the record: each $field has its place in `lookup` */
};

bool eval(const struct expr *expr, const struct scope *scope, struct value *result, struct problem *problem);

#endif
