/* What line probes have passed of the threads that stand at them, for other threads to read. */
#ifndef JVMLM_DEBUG_STOPS_H
#define JVMLM_DEBUG_STOPS_H

#include "jvmlm/debug/locals.h"

/* Both in the thread itself. A second stops_enter does nothing. */
void stops_enter(JNIEnv *jni, int64_t id, const struct passed *passed);
void stops_leave(JNIEnv *jni, int64_t id);
bool stops_any(void);
/* False if it stands at no line. The references are in the caller's local frame. */
bool stops_read(JNIEnv *jni, int64_t id, struct arena *arena, struct locals *locals);

#endif
