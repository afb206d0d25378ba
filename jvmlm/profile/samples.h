/* Samples on their way from the application's threads to the sampler. Nothing here locks, waits or allocates. */
#ifndef JVMLM_PROFILE_SAMPLES_H
#define JVMLM_PROFILE_SAMPLES_H

#include <sys/types.h>

#include "jvmlm/vm/vm.h"
#include "lang/tally/stacks.h"

struct stack_sample {
	enum profile_kind kind;
	pid_t thread;
	int64_t weight; /* nanoseconds, or bytes */
	bool failed;
	char label[200]; /* if not empty, an innermost frame that is no method */
	jint count;
	jvmtiFrameInfo frames[STACK_DEPTH_DEFAULT];
};

/* For the sampler, before any sample is taken. Gives a descriptor that is readable when many wait, or -1. */
int samples_open(void);

/* Safe in a signal handler. NULL if all are in use, and then the weight is counted as dropped. */
struct stack_sample *samples_begin(enum profile_kind kind, int64_t weight);
void samples_end(struct stack_sample *sample);

/* For the sampler. What was dropped comes as failed samples. */
void samples_drain(void (*take)(const struct stack_sample *sample, void *data), void *data);
/* Gives back the memory that they have touched. */
void samples_rest(void);

#endif
