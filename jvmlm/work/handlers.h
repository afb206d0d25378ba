/* Which function serves each of the agent's services. */
#ifndef JVMLM_WORK_HANDLERS_H
#define JVMLM_WORK_HANDLERS_H

#include "jvmlm/work/invocation.h"

/* Sets one row's cells, or else the invocation's problem. */
typedef enum status handler_each(struct invocation *invocation, const struct subject *subject);
/* Takes up to HANDLER_BATCH subjects, and ends its own rows. */
typedef void handler_batch(struct invocation *invocation, const struct subject *subjects, size_t count);

enum {
	HANDLER_BATCH = 256 /* bounds each pause, and each allocation on the application's heap */
};

enum pace {
	PACE_STEERING, /* waits for nothing that a suspended thread can hold */
	PACE_QUICK,
	PACE_SLOW,
};

struct handler {
	const char *service;
	handler_each *each;
	handler_batch *batch;
	enum pace pace;
};

/* NULL for an event, and for a service of another tier. */
const struct handler *handlers_find(const struct service *service);
bool handlers_offer(const struct service *service);
void handlers_run(struct invocation *invocation, const struct subject *subjects, size_t count);

handler_each jvm_attach, jvm_detach, jvm_run_gc, jvm_get_memory;
handler_batch jvm_find_deadlocks;
handler_each thread_suspend, thread_resume;
handler_batch thread_get_info, thread_get_backtrace;
handler_each class_get_info, method_get_info;

#endif
