/*
 * What jcmd can do. The agent asks its own JVM's attach listener, which allocates nothing on the heap and needs
 * no module. A JVM that was given the agent at its start may have no listener, and then the beans are used.
 */
#ifndef JVMLM_JAVA_JCMD_H
#define JVMLM_JAVA_JCMD_H

#include <stdatomic.h>

#include "jvmlm/java/java.h"
#include "protocol/base/buffer.h"

/* One operation. Workers only. */
struct jcmd {
	JNIEnv *jni;
	const atomic_bool *cancelled; /* NULL: wait to the end */
	struct problem *problem;
	struct buffer output; /* the caller frees it */
};

bool jcmd_has_listener(void);
enum status jcmd_run(struct jcmd *jcmd, const char *command);
enum status jcmd_set_flag(struct jcmd *jcmd, const char *name, const char *value);
/* Through the listener, a dump that failed is still ok, and says so only in its output. */
enum status jcmd_dump_heap(struct jcmd *jcmd, const char *path);

#endif
