/* Which children a call's targets concern. */
#ifndef LANG_ROUTER_SPLIT_H
#define LANG_ROUTER_SPLIT_H

#include "lang/router/router.h"

/* One child's share of a call. */
struct part {
	struct part *prev, *next; /* the child's list */
	struct part *sibling;     /* the call's list */
	struct fanout *fanout;
	struct child *child; /* NULL once it is finished */
	struct target *targets;
	size_t target_count;
	uint64_t *answered; /* of a node: the JVMs whose rows are all in */
	size_t answered_count;
	enum aim aim;
	bool sent;
};

struct split {
	struct part *parts;
	bool names_whole; /* some target stands for all that this tier has */
};

/*
 * Splits among all children, or only one. It marks in `selectors` those that matched at this tier, and
 * writes a row for each token that no child holds. False if the arena fails.
 */
bool split_call(struct router *router, const struct call *call, struct child *only, struct arena *arena,
                bool *selectors, struct answer *answer, struct split *split);

bool split_covers(struct router *router, const struct call *call, const struct child *child);
/* At an NLM: whether the call is for this node, or for a JVM of it. */
bool split_covers_node(struct router *router, const struct call *call);

#endif
