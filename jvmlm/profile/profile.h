/* One tool's profile of one kind. The sampler alone touches it from when it is handed over until it is handed back. */
#ifndef JVMLM_PROFILE_PROFILE_H
#define JVMLM_PROFILE_PROFILE_H

#include "jvmlm/profile/samples.h"
#include "jvmlm/vm/frames.h"

struct profile {
	uint64_t tool, jvm;
	enum profile_kind kind;
	int64_t interval;
	struct scout *scout; /* of a profile that only finds what to recompile */

	struct stack_table stacks;
	struct frame_cache methods;
	struct known_frame *frames;
	struct stack *overflow; /* for what has no room */
	int64_t samples;
	int64_t shortened, lost; /* for want of room */
	int64_t compiling;
	int64_t stale; /* in code that may have been compiled with no places between its safepoints */

	/* For wall and lock: */
	struct watched_thread *threads;
	int64_t counted_to, due_at;
	int64_t looks, late_looks;
};

/* NULL if memory is out. */
struct profile *profile_new(uint64_t tool, uint64_t jvm, enum profile_kind kind, int64_t interval);
void profile_free(struct profile *profile);

/* The sample's entry, whatever its weight. Never NULL. */
struct stack *profile_stack(struct profile *profile, JNIEnv *jni, const struct stack_sample *sample);
/* Time counts in whole intervals, rounded by chance, so any rate of sampling will do. */
void profile_count(struct profile *profile, struct stack *stack, int64_t weight);
/* Counts it, if it is of the profile's kind. */
void profile_take(struct profile *profile, JNIEnv *jni, const struct stack_sample *sample);

#endif
