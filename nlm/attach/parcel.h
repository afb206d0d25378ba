/* Brings the agent's library to where a JVM can load it. Only for the child process that attaches. */
#ifndef NLM_ATTACH_PARCEL_H
#define NLM_ATTACH_PARCEL_H

#include "nlm/nlm.h"

/*
 * As the JVM's user. `agent` is the NLM's library, opened before. Gives the path for the JVM: the NLM's own if the
 * library is there for the JVM too, and else that of a copy.
 */
bool parcel_deliver(const struct jvm *jvm, int root, int agent, char path[PATH_MAX], struct problem *problem);
/* Removes the copy, if there is one; a JVM keeps what it has mapped. Safe in a signal handler. */
void parcel_remove(void);

#endif
