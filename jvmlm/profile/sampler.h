/* The thread that serves all profiles, and lives only while there is one. */
#ifndef JVMLM_PROFILE_SAMPLER_H
#define JVMLM_PROFILE_SAMPLER_H

#include <stdatomic.h>

#include "jvmlm/profile/profile.h"

enum {
	SAMPLER_EVERY_TOOL = 0
};

/*
 * Takes the profile, whatever comes of it, and returns once it is being sampled. Nothing is kept once `cancelled` is
 * set, since the tool's release may have passed already.
 */
enum status sampler_start(struct profile *profile, const atomic_bool *cancelled, struct problem *problem);
/* Hands a profile back, with its last samples. NULL if the tool has none of this kind. */
struct profile *sampler_stop(uint64_t tool, enum profile_kind kind, const atomic_bool *cancelled);
/* Discards a tool's profiles, and says whether it had any. It never enters the JVM, or waits. */
bool sampler_release(uint64_t tool);

/* The shortest interval of this kind, or 0. */
int64_t sampler_interval(enum profile_kind kind);
/* In the thread that has allocated, while there is a profile of allocations. */
void sampler_note_allocation(jclass class, int64_t weight);

#endif
