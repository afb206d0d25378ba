/* Serves the calls that come down from the tier above. */
#ifndef LANG_ROUTER_RELAY_H
#define LANG_ROUTER_RELAY_H

#include "lang/router/trap.h"

struct relay {
	struct router *router;
	struct link *link; /* borrowed */
	struct fanout *calls;
	struct holder *holders; /* tools above that may hold something below */
};

/* Takes Call, Cancel, Untrap and Release, and ignores the rest. */
void relay_message(struct relay *relay, Wire__Message *message);
/* A call whose trap has a sink of the caller's, and so outlives the link. */
void relay_call(struct relay *relay, const Wire__Call *call, struct trap_sink sink);
/* Answers a call whose trap is set already. */
void relay_confirm(struct relay *relay, uint64_t id, uint64_t reached);
/* The tier above is gone, and with it all of its tools. */
void relay_close(struct relay *relay);

#endif
