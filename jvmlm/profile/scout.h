/*
 * HotSpot notes a compiled method's place only at safepoints, so time between them is blamed on the wrong inlined
 * method. -XX:+DebugNonSafepoints mends that for what is compiled later. A scout is a brief profile that finds the hot
 * classes; retransforming those, with no change, has them compiled again.
 */
#ifndef JVMLM_PROFILE_SCOUT_H
#define JVMLM_PROFILE_SCOUT_H

#include "jvmlm/profile/samples.h"

struct scout;

enum recompiled {
	RECOMPILED_NOTHING,
	RECOMPILED_HOT,
	RECOMPILED_ALL,
	RECOMPILED_REFUSED, /* with a problem */
};

/* Turns the flag on, for good. False if all code is known to be from after that. */
bool scout_is_needed(void);
/* Whether this class's code may be from before that. Any thread. */
bool scout_doubts(const char *java_name);

struct scout *scout_new(void);
void scout_take(struct scout *scout, const struct stack_sample *sample);
/*
 * A call that is running when its class is retransformed is interpreted until it returns, however long that is. Such a
 * class is left alone unless `is_forced`. Workers only.
 */
enum recompiled scout_recompile(struct scout *scout, JNIEnv *jni, bool is_forced, struct problem *problem);
void scout_free(struct scout *scout);

#endif
