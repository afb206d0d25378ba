/* A tool's connection to the daemon that parses and runs its scripts. */
#ifndef LANG_SESSION_TOOL_H
#define LANG_SESSION_TOOL_H

#include "lang/call/site.h"
#include "lang/router/router.h"

struct tool {
	struct tool *prev, *next;
	struct router *router;
	struct link *link;
	uint64_t id;
	enum role role;
	char name[LIMIT_NODE_NAME + 1];
	bool may_hold; /* something below must be told when it goes */
	struct submission *submissions;
	size_t running;
	struct watch *watches;
	size_t watch_count;
	struct site_limits limits; /* for its later conditional requests */
	struct firing *firings;
	size_t firing_count;
	uint64_t last_serial;
	struct ledger *ledger; /* NULL until it has an aggregation */
	struct raise *raises;
	size_t raise_count;
};

/* Decides the peer's role. On success the link is admitted, and the tool frees itself when it closes. */
bool tool_admit(struct router *router, struct link *link, struct problem *problem);
void tools_dismiss(struct router *router, const char *reason);
/* After a reload: dismisses those that have lost their role, which ends all that they hold. */
void tools_review(struct router *router);

#endif
