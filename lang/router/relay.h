/* Serves the calls that come down from the tier above. */
#ifndef LANG_ROUTER_RELAY_H
#define LANG_ROUTER_RELAY_H

#include "lang/router/router.h"

struct relay {
	struct router *router;
	struct link *link; /* borrowed */
	struct fanout *calls;
	struct holder *holders; /* tools above that may hold something below */
};

/* Takes Call, Cancel, Untrap and Release, and ignores the rest. */
void relay_message(struct relay *relay, Wire__Message *message);
/* The tier above is gone, and with it all of its tools. */
void relay_close(struct relay *relay);

#endif
