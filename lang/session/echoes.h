/*
 * Finds a request that triggers itself, such as one that answers each collection with a collection. No event says what
 * caused it, so an echo is any that comes while the request's heavy actions run, or just after.
 */
#ifndef LANG_SESSION_ECHOES_H
#define LANG_SESSION_ECHOES_H

#include "lang/session/submission.h"

/* Starts zeroed. */
struct echoes {
	struct echo *origins; /* a count for each JVM, so that forty may fire at once */
	size_t running;       /* events whose actions are */
	int64_t ended_at;
};

/* Notes an event whose actions are about to run. */
bool echoes_have_run_away(struct echoes *echoes, const struct request *request, const Wire__Event *event);
/* The row for a request that has been disabled for that. */
void echoes_explain(const struct request *request, uint64_t number, answer_sink *sink, void *data);
void echoes_forget(struct echoes *echoes);

#endif
