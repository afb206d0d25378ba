/* The CPU time of threads that have no timer, such as the collector's and the compilers'. Only the sampler calls these.
 */
#ifndef JVMLM_PROFILE_NATIVES_H
#define JVMLM_PROFILE_NATIVES_H

#include "jvmlm/profile/samples.h"

#define NATIVES_COMPILER "JIT compiler"

/* A sample for each that has run since the last look, labelled by its name. */
void natives_look(void (*take)(const struct stack_sample *sample, void *data), void *data);
void natives_forget(void);

#endif
