/*
 * CPU samples. Each Java thread has a timer on its own CPU clock, whose signal it handles by AsyncGetCallTrace,
 * wherever it is. A thread that sleeps gets no signal. Only the sampler calls these.
 */
#ifndef JVMLM_PROFILE_CPU_H
#define JVMLM_PROFILE_CPU_H

#include "jvmlm/profile/samples.h"

/* An interval of 0 turns it off. */
bool cpu_adjust(JNIEnv *jni, int64_t interval, struct problem *problem);
bool cpu_is_timed(pid_t thread);
/* The CPU clock of a thread of this process. */
clockid_t cpu_clock(pid_t thread);

#endif
