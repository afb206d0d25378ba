/* One call of the hook, in the application's own thread. No Java code runs for it, so no probe can fire inside it. */
#ifndef JVMLM_PROBES_HIT_H
#define JVMLM_PROBES_HIT_H

#include "jvmlm/probes/sites.h"
#include "jvmlm/vm/vm.h"

struct hit {
	JNIEnv *jni;
	struct probe_site *site;
	enum hook_kind kind;
	jobject result;
	jlong bits; /* of the result, or the callee's number */
	int64_t elapsed;
	const jobject *objects; /* `this` and the arguments; NULL if none is captured */
	const jlong *arguments; /* the bits of those that are primitive */
};

/* Fires the traps on methods. */
void hit_fire(const struct hit *hit);

#endif
