/*
 * The root's search for deadlocks. It asks every JVM for its waits, and joins them. Edges are read one by one
 * while the applications run, so a cycle may be an illusion. It is real if two later looks find every edge the
 * same and no thread of it moved: then all of them waited at once, and none could have let go.
 */
#ifndef LANG_ROUTER_SURVEY_H
#define LANG_ROUTER_SURVEY_H

#include "lang/graph/waits.h"
#include "lang/router/fanout.h"

struct survey;

/* It lives until the callback returns. */
struct findings {
	const struct waits *waits;  /* a thread's `cycle` is set only if that is confirmed */
	const struct waiter *chain; /* the longest, if it was asked for and there is no cycle */
	const struct tally *tally;  /* of the first look */
	bool whole;
};

struct survey_sink {
	answer_sink *failures; /* rows of what could not be examined */
	/* Always from the event loop, once the survey has left its owner's list. */
	void (*done)(void *data, const struct findings *findings);
	void *data;
};

/* Surveys the call's targets, with its role and timeout. False, with no callback, if memory is out. */
bool survey_start(struct router *router, const struct call *call, bool chain, struct survey_sink sink,
                  struct survey **list);
/* No callback follows. */
void survey_cancel_all(struct survey **list);

/* The rows of jvm_find_deadlocks. */
void survey_write(const struct findings *findings, struct answer *answer);

#endif
