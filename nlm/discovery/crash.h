/* The hs_err file of a JVM that has crashed. */
#ifndef NLM_DISCOVERY_CRASH_H
#define NLM_DISCOVERY_CRASH_H

#include "nlm/nlm.h"

/* While the JVM runs: a container's mounts end with it, so the directories where the file may come are held open. */
void crash_prepare(struct jvm *jvm);
void crash_release(struct jvm *jvm);

/* After its end. Makes the file known to file_get, and gives its path on this node, or NULL if there is none. */
const char *crash_collect(const struct jvm *jvm, struct arena *arena);

#endif
