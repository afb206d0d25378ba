/*
 * AsyncGetCallTrace reads a thread-local of the JVM's, and for that glibc grows the thread's table once many libraries
 * with thread-locals have been loaded. In a signal handler that has interrupted malloc, it would wait for itself.
 */
#ifndef JVMLM_PROFILE_LIBRARIES_H
#define JVMLM_PROFILE_LIBRARIES_H

#include <stdbool.h>

/* For the sampler, before the first signal and then now and again. */
void libraries_look(void);
/* Safe in a signal handler, whose third argument this takes. */
bool libraries_forbid_walk(const void *context);

#endif
