/* What the Java API asks of the agent that is linked into its library. Any Java thread may call these. */
#ifndef PROTOCOL_HOTSPOT_LOCAL_H
#define PROTOCOL_HOTSPOT_LOCAL_H

#include <jni.h>
#include <stdint.h>

#include "protocol/base/arena.h"
#include "protocol/base/problem.h"

/* Starts the agent and its hub, unless they run. */
bool local_start(JavaVM *java, struct problem *problem);
/* Once no Java code can call again: undoes what requests hold, and ends the threads. */
void local_stop(void);
/* A socket on which the hub takes a tool, or -1 with errno set. */
int local_dial(void);

/* No request suspends the calling thread until local_unshelter, which takes NULL too. */
struct shelter *local_shelter(JNIEnv *jni);
void local_unshelter(struct shelter *shelter);

/* After a full collection. It allocates nothing on the heap. -1 on failure. */
int64_t local_count_instances(JNIEnv *jni, jclass class, bool with_subtypes);
/* A thread and a class have their own kinds of token, unless `as_object`. "" on failure. */
const char *local_token(JNIEnv *jni, jobject object, bool as_object, struct arena *arena);

#endif
