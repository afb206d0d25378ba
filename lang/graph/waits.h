/* Who waits for whom, across JVMs: rows of jvm_get_waits joined into one graph. Each thread has at most one edge. */
#ifndef LANG_GRAPH_WAITS_H
#define LANG_GRAPH_WAITS_H

#include "protocol/base/containers.h"
#include "protocol/data/token.h"
#include "protocol/data/value.h"

struct waiter {
	UT_hash_handle hh;
	const char *name; /* its token as text */
	struct token token;
	struct value row;
	const char *via;       /* NULL if it does not wait */
	const char *lock;      /* or the connection of a call */
	const char *waits_for; /* NULL for a call that no known thread serves */
	struct waiter *next;   /* that thread, if it has a row */
	struct waiter *cycle;  /* the first thread of its cycle */
	size_t length;         /* edges from here to the end of its chain; 0 if that is a cycle */
	const struct waiter *visitor;
};

struct waits {
	struct arena arena; /* the rows must be in it too */
	struct waiter *waiters;
	struct server *servers;
};

/* Failure shows in the arena. */
void waits_add(struct waits *waits, const char *thread, struct value row);
/* Links the rows, and finds the cycles and the lengths of chains. */
void waits_join(struct waits *waits);
void waits_free(struct waits *waits);

bool waiter_is_in_call(const struct waiter *waiter);
/* The first waiter of the longest chain, or NULL if nobody waits for a known thread. */
const struct waiter *waits_longest_chain(const struct waits *waits);
/* Whether some lock's owner is held up, in the end, by a call that no known thread serves. */
bool waits_have_loose_end(const struct waits *waits);
/* Whether each thread of this cycle had the same edge in the earlier look, and has not moved since. */
bool waits_confirm(const struct waits *earlier, const struct waiter *first);

#endif
