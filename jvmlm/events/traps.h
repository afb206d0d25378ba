/* The conditional requests that are set in this JVM. Nothing here enters the JVM. */
#ifndef JVMLM_EVENTS_TRAPS_H
#define JVMLM_EVENTS_TRAPS_H

#include "jvmlm/events/trap.h"

typedef void traps_visitor(struct trap *trap, void *data);

/* Replaces a trap of the same request. */
enum status traps_add(const Wire__Call *message, struct problem *problem);
/* What a trap has aggregated is sent when it goes. */
void traps_remove(uint64_t request);
void traps_remove_all(void);
bool traps_have(uint64_t request);
/* Whether the event has a trap; for NULL, whether any has. */
bool traps_watch(const char *event);
/* It changes whenever a trap is removed. */
uint64_t traps_removals(void);

/* Visits those of the event, or all for NULL, with no lock held. */
void traps_each(const char *event, traps_visitor *visit, void *data);
/* For a visitor that has added to its references, to keep it. */
void traps_release(struct trap *trap);
/* Lets a trap's probes take effect, unless it has been removed. */
void traps_hook(struct hooked *hooked);
/* Brings what its lanes have counted and spent to the trap itself. */
void traps_collect(struct trap *trap);
/* Queues what a trap has aggregated. The data is unused. */
traps_visitor traps_send_tallies;

#endif
