/* Which JVMTI events stand behind each event service. One is on from its first trap to its last. */
#ifndef JVMLM_EVENTS_SOURCES_H
#define JVMLM_EVENTS_SOURCES_H

#include "jvmlm/vm/vm.h"
#include "lang/catalogue/service.h"

void sources_fill_callbacks(jvmtiEventCallbacks *callbacks);
bool sources_offer(const struct service *service);
/* Workers only. Turns on what the traps need, and off the rest. False if the JVM refused something. */
bool sources_apply(void);

/* thread_events.c */
void JNICALL thread_events_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL thread_events_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

/* gc_events.c */
void JNICALL gc_events_start(jvmtiEnv *jvmti);
void JNICALL gc_events_finish(jvmtiEnv *jvmti);

#endif
