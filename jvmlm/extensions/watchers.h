/* The events of extensions. Each has a thread while a trap wants it, so that its code can hold up no worker. */
#ifndef JVMLM_EXTENSIONS_WATCHERS_H
#define JVMLM_EXTENSIONS_WATCHERS_H

#include "jvmlm/work/invocation.h"

/* For a worker, once the trap is set. It waits a while for the event to start; a later failure is told to the traps. */
bool watchers_start(struct invocation *invocation);

#endif
