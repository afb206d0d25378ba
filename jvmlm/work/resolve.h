/* Turns a call's targets into this JVM's live objects: tokens are looked up, converted, and narrowed by selectors. */
#ifndef JVMLM_WORK_RESOLVE_H
#define JVMLM_WORK_RESOLVE_H

#include "jvmlm/work/invocation.h"

/* Both write a row for each token that names nothing. */
void resolve_and_run(struct invocation *invocation);
/* For a trap: false if it names only threads or objects, and none of them exists. */
bool resolve_any_exists(struct invocation *invocation);

#endif
