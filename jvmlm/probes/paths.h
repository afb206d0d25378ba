/* A Java value at an event, read only along the paths that a request uses. */
#ifndef JVMLM_PROBES_PATHS_H
#define JVMLM_PROBES_PATHS_H

#include "jvmlm/heap/snapshot.h"
#include "lang/call/site.h"

/* `path` is how the request reaches it, such as "arg1.owner". The rest is as for snapshot_take. */
struct value paths_read(struct snapshot *snapshot, const struct reads *reads, const char *path, char type,
                        jvalue value);
/* Gives the first letter of its type, or 0 if the object has no such field. */
char paths_field(JNIEnv *jni, jobject object, const char *name, jvalue *value);
/* As fields_object, but quick after the first time. */
jobject paths_object(JNIEnv *jni, jobject object, const char *name);

#endif
