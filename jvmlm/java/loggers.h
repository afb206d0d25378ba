/* The levels that tools have set, and the old ones that are to return. For errands. */
#ifndef JVMLM_JAVA_LOGGERS_H
#define JVMLM_JAVA_LOGGERS_H

#include "jvmlm/java/logging.h"

/* During a visit. `before` returns after the duration, unless that is 0. False past LIMIT_LOGGER_CHANGES. */
bool loggers_set(struct java *java, struct log_context context, const char *name, const char *level, const char *before,
                 int64_t duration);
/* Restores those that are due, or all that have a duration. Gives when the next is due, or 0. */
int64_t loggers_restore(JNIEnv *jni, bool all);

#endif
