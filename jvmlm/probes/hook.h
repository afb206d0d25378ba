/* The class that rewritten methods call, in the application's own threads. It stays for the life of the JVM. */
#ifndef JVMLM_PROBES_HOOK_H
#define JVMLM_PROBES_HOOK_H

#include "jvmlm/vm/vm.h"
#include "protocol/base/problem.h"

#define HOOK_MANAGER_CHECK "checkPackageAccess"

/* Workers only. Does nothing the second time. */
bool hook_define(JNIEnv *jni, struct problem *problem);
/* All HOOK_AWAKE_BYTES of them. */
void hook_set_awake(JNIEnv *jni, const jbyte *bytes);
/* NULL, or why this loader's classes cannot call it. It asks the loader once, so that the application never sees that
 * fail. */
const char *hook_judge_loader(JNIEnv *jni, jobject loader);
/* The same for a security manager, and a class that is loaded and whose loader has passed. */
const char *hook_judge_domain(JNIEnv *jni, jclass class, jobject loader);
/* Whether a security manager decides with code of its own who may use the hook. */
bool hook_is_guarded(JNIEnv *jni);
/* Whether it is that of a web application which Tomcat has stopped. Such a one logs an error when it is asked for
 * anything. */
bool hook_loader_is_stopped(JNIEnv *jni, jobject loader);

#endif
