#ifndef JVMLM_ENTRY_H
#define JVMLM_ENTRY_H

#include <jni.h>

#include "jvmlm/link/connection.h"

/* In a Java thread of a JVM that is running. It may be called again. */
enum load_result entry_start_late(JavaVM *java, const char *home, connection_dialler *how);

#endif
