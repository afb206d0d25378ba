/* One script from a tool: parsed and checked whole, then run request by request. */
#ifndef LANG_SESSION_SUBMISSION_H
#define LANG_SESSION_SUBMISSION_H

#include "lang/session/run.h"

struct submission {
	struct submission *prev, *next;
	struct tool *tool;
	uint64_t id;
	struct script script;
	struct value bindings;
	int64_t timeout;
	size_t position;            /* of the next request */
	const Wire__Watch **former; /* after a break: for each request, what it was, or NULL if it is not to run */
	size_t memory;
	bool answered;
	size_t users; /* watches and firings, which point into the tree */
	struct run run;
	struct timer *advance;
};

void submission_start(struct tool *tool, const Wire__Script *message);
/* Ends it with its conditional requests, and sends nothing more about it. */
void submission_cancel(struct tool *tool, uint64_t id);
void submission_cancel_all(struct tool *tool);

/* When the last user of an answered script goes, the tool is told that it has ended. */
void submission_use(struct submission *submission);
void submission_unuse(struct submission *submission);

#endif
