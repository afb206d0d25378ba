/*
 * The kernel's id of another thread, which no JVMTI or Java call gives. HotSpot exports a table of its field
 * offsets for debuggers. It is read through /proc/self/mem, so a thread that has just ended cannot crash us.
 */
#ifndef JVMLM_VM_NATIVE_ID_H
#define JVMLM_VM_NATIVE_ID_H

#include "jvmlm/vm/vm.h"

/* A descriptor for native_id_read, which the caller closes, or -1. */
int native_id_open(void);
/* -1 if it is unknown. */
int64_t native_id_read(JNIEnv *jni, int memory, jthread thread);

#endif
