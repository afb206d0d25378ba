/*
 * next, step and finish. A JVM with the `debug` option steps by itself. In any other, a step is a breakpoint on every
 * line for one thread. Both follow an RMI call into its server, and its end back to the caller.
 */
#ifndef TOOLS_DEBUG_STEP_H
#define TOOLS_DEBUG_STEP_H

#include "tools/debug/stops.h"

bool step_includes(const struct step *step, const char *thread);
/* Calls off the stop's step, if it has one. Its threads run freely, but for `kept`, which may be NULL. */
void step_end(struct debugger *debugger, struct stop *stop, const char *kept);
/* The same, for when the connection is about to close. */
void step_free(struct stop *stop);

void step_over(struct debugger *debugger, const char *rest);
void step_into(struct debugger *debugger, const char *rest);
void step_out(struct debugger *debugger, const char *rest);

#endif
