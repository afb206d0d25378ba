/* Exchanging classes: as they load, at jvm_loaded_hook, and once they are loaded. */
#ifndef JVMLM_PROBES_EXCHANGE_H
#define JVMLM_PROBES_EXCHANGE_H

#include "jvmlm/events/cover.h"
#include "jvmlm/vm/vm.h"

/*
 * Fires jvm_loaded_hook. `jni` is NULL while the JVM is not yet up. `loaded` is NULL, but for a class that a held JVM
 * had loaded before the trap was set.
 */
void exchange_announce(JNIEnv *jni, const struct class_facts *class, jclass loaded);

#endif
