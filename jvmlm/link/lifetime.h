/* The two ends of the JVM's life: being held before its main class, and telling the NLM how it exited. */
#ifndef JVMLM_LINK_LIFETIME_H
#define JVMLM_LINK_LIFETIME_H

#include "jvmlm/vm/vm.h"

enum start_hold {
	START_FREELY,
	START_WHEN_WELCOMED, /* so that even a brief JVM gets a token */
	START_WHEN_TOLD,
};

/* Before the agent's threads start. */
void lifetime_prepare(enum start_hold hold);
/*
 * In the JVM's first thread. A held JVM waits before its first class, for jvm_loaded_hook, until a call comes that
 * needs more. It then waits again before its main class. Both together last LIMIT_HOLD_AT_START at most.
 */
void lifetime_wait_early(void);
void lifetime_wait(void);
/* Ends a hold of this kind, and says whether there was one. It never enters the JVM. */
bool lifetime_release(enum start_hold hold);

#endif
