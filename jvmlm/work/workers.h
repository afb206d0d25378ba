/*
 * The two threads that call into the JVM, and their queue. At most one runs a slow service, so a quick one
 * is not held up, and one is always free to resume threads.
 */
#ifndef JVMLM_WORK_WORKERS_H
#define JVMLM_WORK_WORKERS_H

#include <stdbool.h>

#include "protocol/wire/wire.pb-c.h"

/* Returns once both are Java threads. They are made up front, since that allocates and the heap may fill. */
bool workers_start(void);
/* They end once they have tidied up. */
void workers_stop(void);

/* A detached thread that takes none of the application's signals. */
bool workers_spawn(void *(*run)(void *data), void *data);
bool workers_include_caller(void);
bool workers_include(int64_t thread_id);

/* For the I/O thread. A submitted call waits until it is published. False if memory is out. */
bool workers_submit(const Wire__Call *call);
void workers_publish(void);
void workers_cancel(uint64_t id);
void workers_cancel_all(void);

/* Has a worker bring the JVM in line with the traps and holds, ahead of any queued call. */
void workers_request_tidy(void);

#endif
