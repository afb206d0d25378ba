/* The class that rewritten methods call, in the application's own threads. It stays for the life of the JVM. */
#ifndef JVMLM_PROBES_HOOK_H
#define JVMLM_PROBES_HOOK_H

#include "jvmlm/vm/vm.h"
#include "protocol/base/problem.h"

/* Workers only. Does nothing the second time. */
bool hook_define(JNIEnv *jni, struct problem *problem);
/* Whether this loader's classes can call it. It runs the loader's code, so that the application never sees it fail. */
bool hook_is_visible(JNIEnv *jni, jobject loader);

#endif
