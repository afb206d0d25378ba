/* Runs a site for one event. */
#ifndef LANG_CALL_OCCURRENCE_H
#define LANG_CALL_OCCURRENCE_H

#include <stdatomic.h>

#include "lang/call/answer.h"
#include "lang/call/site.h"

struct occurrence;

/* What the tier does for its events. All but `tally` are optional. */
struct occurrence_hooks {
	/* Takes what an action aggregates. */
	void (*tally)(const struct occurrence *occurrence, const struct site_action *action,
	              const struct sample *sample);
	/* True if it has added the number under a key that it remembers, which then need not be worked out. */
	bool (*tally_again)(const struct occurrence *occurrence, const struct site_action *action, struct value number);
	/* Fills the slots of the costly fields: first for the predicate, and if that holds, for the rest. */
	void (*load)(const struct occurrence *occurrence, const struct reads *reads, struct arena *arena,
	             struct value *slots);
	/* Runs an action that is not pure. */
	void (*act)(const struct occurrence *occurrence, const struct call *call, struct answer *answer);
	/* False if an expression that has failed is to get no row this time. */
	bool (*may_complain)(const struct occurrence *occurrence);
	/* Takes the cells of an event that has only one line to send. */
	void (*send_line)(const struct occurrence *occurrence, const struct site_action *action, int64_t time,
	                  const struct value *cells);
	/* For a request that suspends the thread, once its predicate holds. False lets the event pass. */
	bool (*may_hold)(const struct occurrence *occurrence);
};

/* One event, as its source reports it. */
struct occurrence {
	int64_t time;           /* 0 is now */
	struct value node, jvm; /* tokens, or null */
	struct value fields;    /* a record of those that cost nothing, or null */
	const struct occurrence_hooks *hooks;
	void *data;
	bool is_past_rate;              /* nothing that it sends will be taken */
	atomic_int_least64_t *fired_at; /* the trap's, where a cool-down applies */
};

enum occurrence_outcome {
	OCCURRENCE_IGNORED, /* the predicate did not hold */
	OCCURRENCE_FIRED,
	OCCURRENCE_TALLIED, /* it only aggregated, so there is nothing to send */
	OCCURRENCE_SENT,    /* as a line */
	OCCURRENCE_LOST,    /* out of memory, or past the rate: count it as dropped */
};

/* On OCCURRENCE_FIRED, `event` is ready to go up, and points into the arena. */
enum occurrence_outcome occurrence_run(const struct occurrence *occurrence, const struct site *site,
                                       struct arena *arena, Wire__Event *event);
/* True if the predicate is sure not to hold. It runs no action. */
bool occurrence_is_ignored(const struct occurrence *occurrence, const struct site *site, struct arena *arena);

#endif
