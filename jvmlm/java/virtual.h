/* Virtual threads, which JVMTI and the beans do not list. Workers only. */
#ifndef JVMLM_JAVA_VIRTUAL_H
#define JVMLM_JAVA_VIRTUAL_H

#include "jvmlm/vm/thread.h"
#include "protocol/base/problem.h"

/* False until the application has made one. */
bool virtual_in_use(void);
/* Those that the JDK tracks for its thread dumps, with no pause. False, with the reason, if that is not all. */
bool virtual_list(JNIEnv *jni, struct arena *arena, struct thread_list *list, struct problem *reason);
/* The one that is mounted on this thread, or NULL. Any thread; it runs no Java code. */
jthread virtual_rider(JNIEnv *jni, jthread carrier);

#endif
