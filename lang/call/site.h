/* The part of a conditional request that runs where its event fires: the predicate, and the nearest actions. */
#ifndef LANG_CALL_SITE_H
#define LANG_CALL_SITE_H

#include "lang/call/call.h"
#include "lang/tally/table.h"

#define FIELD_BIT(index) (UINT32_C(1) << (index))

/* What a request, or a part of it, uses of its event. */
struct reads {
	char **paths; /* such as "arg1.owner" */
	size_t count;
	uint32_t fields; /* a bit for each, in the order of service_field */
};

struct site_action {
	const struct service *service;
	uint32_t index;
	struct expr *arguments;
	/* Of an aggregation: */
	const char *name;
	enum tally_function function;
	uint32_t key_fields;
};

/* 0 is the default. */
struct site_limits {
	uint64_t rate;
	int64_t budget;
	int64_t cooldown;
};

/* Never changes once unpacked, so several threads may fire it at once. */
struct site {
	const struct call *call;
	struct value request; /* its token */
	struct expr *where;
	struct site_action *actions;
	size_t action_count;
	bool forward;
	bool needs_thread; /* an action runs on $thread */
	bool holds;        /* one suspends it */
	size_t holds_most; /* threads at once, in one JVM; 0 is any number */
	bool aggregates;
	bool has_one_line;         /* all that it sends is one print or printf */
	struct reads tested, used; /* by the predicate, and by all of the request */
	struct site_limits limits;
};

bool site_pack(const struct request *request, struct site_limits limits, struct arena *arena,
               ProtobufCBinaryData *packed);
/* Reads call->trap. The site borrows the call. */
enum status site_unpack(const struct call *call, struct arena *arena, struct site *site, struct problem *problem);

#endif
