/* The `debug` option: capabilities that the JVM gives only at its start, and that slow the application from then on. */
#ifndef JVMLM_DEBUG_OPTION_H
#define JVMLM_DEBUG_OPTION_H

#include "jvmlm/events/happening.h"
#include "protocol/base/problem.h"

/* In Agent_OnLoad. False if the JVM refuses. */
bool option_take(void);
/* NULL without the option. */
jvmtiEnv *option_environment(void);
/* False, with a sentence that names the option. */
bool option_require(const char *what, struct problem *problem);
/* NULL is every thread. */
jvmtiError option_turn(jvmtiEvent event, jthread thread, bool on);
/*
 * A retransformation, even during a callback, gives a method's id to the new code, and the running frame another. True
 * if the calling thread's innermost frame has another now, so that what was read by this one must be read again.
 */
bool option_renew_method(jmethodID *method);
/* Of the calling thread's innermost frame: $method and $line. Gives the method's whole name. */
struct value option_add_place(struct happening *happening, jmethodID method, jlocation location);

#endif
