/*
 * Wall and lock profiles, for which the sampler looks at the threads. No signal is sent, since that would wake a thread
 * from its system call. A thread that has used no CPU since the last look is still where it was, and is not paused.
 */
#ifndef JVMLM_PROFILE_WATCH_H
#define JVMLM_PROFILE_WATCH_H

#include "jvmlm/profile/profile.h"

/* Takes one look, and sets the time of the next. */
void watch_look(struct profile *profile, JNIEnv *jni);
void watch_forget(struct profile *profile);

#endif
