/* What can be told of a JVM whose process has ended. */
#ifndef NLM_DISCOVERY_ENDING_H
#define NLM_DISCOVERY_ENDING_H

#include "nlm/nlm.h"

/* As a shell gives it. -1 if it is unknown. */
int ending_exit_code(const struct jvm *jvm);

#endif
