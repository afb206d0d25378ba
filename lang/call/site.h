/* The part of a conditional request that runs where its event fires: the predicate, and the nearest actions. */
#ifndef LANG_CALL_SITE_H
#define LANG_CALL_SITE_H

#include "lang/call/answer.h"
#include "lang/tally/table.h"

struct site_action {
	const struct service *service;
	uint32_t index;
	struct expr *arguments;
};

/* Never changes once unpacked, so several threads may fire it at once. */
struct site {
	const struct call *call;
	struct expr *where;
	struct site_action *actions;
	size_t action_count;
	bool forward;
	char **reads;
	size_t read_count;
};

/* One event, as its source reports it. */
struct occurrence {
	int64_t time;
	uint64_t node;
	struct value fields; /* a record of all but $time, $node and $request */
	/* Runs an action that is not pure. NULL where the event has no thread. */
	void (*act)(void *data, const struct call *call, struct answer *answer);
	void *data;
	/* Takes what the actions aggregate. */
	void (*tally)(void *data, const struct sample *sample);
};

bool site_pack(const struct request *request, struct arena *arena, ProtobufCBinaryData *packed);
/* Reads call->trap. The site borrows the call. */
enum status site_unpack(const struct call *call, struct arena *arena, struct site *site, struct problem *problem);

/* Whether the request uses this $field anywhere. */
bool site_reads(const struct site *site, const char *field);

enum site_outcome {
	SITE_IGNORED, /* the predicate did not hold */
	SITE_FIRED,
	SITE_TALLIED, /* it only aggregated, so there is nothing to send */
	SITE_LOST,    /* out of memory: count it as dropped */
};

/* On SITE_FIRED, `event` is ready to go up, and points into the arena. */
enum site_outcome site_fire(const struct site *site, const struct occurrence *occurrence, struct arena *arena,
                            Wire__Event *event);

#endif
