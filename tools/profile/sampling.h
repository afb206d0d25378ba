/* Taking a profile of running JVMs. */
#ifndef TOOLS_PROFILE_SAMPLING_H
#define TOOLS_PROFILE_SAMPLING_H

#include "tools/profile/stacks.h"

struct sampling {
	struct cli *cli;
	struct stacks *stacks;
	enum stacks_kind kind;
	struct omis_reply *subjects; /* in a comparison, jvm_get_info of the first group */
	struct sampled *jvms;        /* those that started */
	int64_t began, interval;
};

/* `targets` and `interval` are in the request language. Exits unless each group has a JVM that started. */
void sampling_start(struct sampling *sampling, const char *targets, const char *interval);
/* Shows a progress bar for that long, or until Ctrl-C. */
void sampling_wait(struct sampling *sampling, int64_t duration);
/* Adds what the JVMs have gathered to the stacks. False if none has answered. */
bool sampling_stop(struct sampling *sampling);

#endif
