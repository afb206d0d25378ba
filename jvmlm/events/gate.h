/* What every callback in an application's thread passes: a local frame, and a pending exception is kept. */
#ifndef JVMLM_EVENTS_GATE_H
#define JVMLM_EVENTS_GATE_H

#include "jvmlm/events/happening.h"
#include "jvmlm/vm/thread.h"

/* In the happening, the thread is set. It must end with happening_fire. */
typedef void gate_source(struct happening *happening, const struct thread_facts *facts, void *data);

/* If an action has suspended the thread, it waits here. */
void gate_pass(const char *event, JNIEnv *jni, jthread thread, bool has_frames, gate_source *source, void *data);
/* The same in the calling thread, which has Java frames. */
void gate_pass_here(const char *event, JNIEnv *jni, gate_source *source, void *data);

#endif
