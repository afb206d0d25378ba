/*
 * Runs the node services of extensions. Each call, and each event that is wanted, has a child process, so one that
 * hangs or crashes costs the NLM nothing.
 */
#ifndef NLM_EXTENSIONS_HOSTS_H
#define NLM_EXTENSIONS_HOSTS_H

#include "nlm/services/services.h"

/* For an event, it answers once that has started. */
void hosts_run(const struct node_call *node);
void hosts_close(struct nlm *nlm);

#endif
