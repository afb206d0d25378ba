/* Whether a JVM can take an attach now, judged from outside. */
#ifndef NLM_ATTACH_READINESS_H
#define NLM_ATTACH_READINESS_H

#include "nlm/nlm.h"

enum readiness {
	READY,
	READINESS_STARTING,
	READINESS_DISABLED,
	READINESS_HEAP_FULL,
};

enum readiness readiness_of(struct jvm *jvm);

#endif
