/* Watched fields, under the `debug` option. */
#ifndef JVMLM_DEBUG_WATCHES_H
#define JVMLM_DEBUG_WATCHES_H

#include "jvmlm/work/invocation.h"

/* Workers only. For a new trap: says whether it has a field to watch, or writes a row that says why it never will. */
bool watches_place(struct invocation *invocation);
/* Workers only. Stops watching for the traps that have gone. */
void watches_tidy(JNIEnv *jni);

void JNICALL watches_on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
// NOLINTNEXTLINE(readability-function-size): JVMTI gives this many
void JNICALL watches_on_write(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method, jlocation location,
                              jclass class, jobject object, jfieldID field, char type, jvalue value);

#endif
