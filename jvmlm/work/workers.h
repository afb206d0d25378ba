/*
 * The two threads that call into the JVM, and their queue. At most one runs a slow service, so a quick one
 * is not held up, and one is always free to resume threads.
 */
#ifndef JVMLM_WORK_WORKERS_H
#define JVMLM_WORK_WORKERS_H

#include <jni.h>
#include <pthread.h>
#include <stdbool.h>

#include "protocol/wire/wire.pb-c.h"

/* Returns once both are Java threads. They are made up front, since that allocates and the heap may fill. */
bool workers_start(void);
/* They end once they have tidied up. */
void workers_stop(void);

/* A detached thread that takes none of the application's signals. */
bool workers_spawn(void *(*run)(void *data), void *data);
/* Makes the calling thread a Java daemon, and one of the agent's own. NULL on failure. */
JNIEnv *workers_join_jvm(const char *name);
/* Waiting by the steady clock. A deadline of 0 is none. */
void workers_prepare_wait(pthread_cond_t *condition);
void workers_wait(pthread_cond_t *condition, pthread_mutex_t *held, int64_t deadline);
/* Errands are included here, and not by id: tools see them, since they may hold the application's locks. */
bool workers_include_caller(void);
bool workers_include(int64_t thread_id);
/* The same for a JNIEnv. It is quick enough for a probe. */
bool workers_own(const JNIEnv *jni);

/* For the I/O thread. A submitted call waits until it is published. False if memory is out. */
bool workers_submit(const Wire__Call *call);
void workers_publish(void);
void workers_cancel(uint64_t id);
void workers_cancel_all(void);

/* Has a worker bring the JVM in line with the traps and holds, ahead of any queued call. */
void workers_request_tidy(void);

/* Has a worker look for the events that no callback can report. Any thread, in a collection too. */
void workers_request_patrol(void);

/* In the thread that will start the JVM. It serves what needs no JVM, until another call comes or the time is up. */
void workers_serve_early(int64_t deadline);

#endif
