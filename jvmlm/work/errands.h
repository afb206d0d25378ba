/*
 * Threads for calls into the application's own code, which may never return. They are made on demand and end
 * when idle, so that a hung MBean or method costs no worker.
 */
#ifndef JVMLM_WORK_ERRANDS_H
#define JVMLM_WORK_ERRANDS_H

#include "jvmlm/work/job.h"

/* Workers only. Takes a reference to the job, or refuses it. */
void errands_take(struct job *job, JNIEnv *jni);
void errands_cancel(bool all, uint64_t id);
/* At a detach: idle ones end now, and what was set for a while is undone. */
void errands_stop(void);
bool errands_include(int64_t thread_id);

#endif
