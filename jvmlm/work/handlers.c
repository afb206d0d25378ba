#include "jvmlm/work/handlers.h"

#include "jvmlm/events/sources.h"
#include "protocol/base/containers.h"

static const struct handler handlers[] = {
	{"jvm_attach", .each = jvm_attach, .pace = PACE_STEERING},
	{"jvm_detach", .each = jvm_detach, .pace = PACE_STEERING},
	{"jvm_run_gc", .each = jvm_run_gc, .pace = PACE_SLOW},
	{"jvm_get_memory", .each = jvm_get_memory, .pace = PACE_QUICK},
	{"jvm_find_deadlocks", .batch = jvm_find_deadlocks, .pace = PACE_QUICK},
	{"thread_get_info", .batch = thread_get_info, .pace = PACE_QUICK},
	{"thread_get_backtrace", .batch = thread_get_backtrace, .pace = PACE_SLOW},
	{"thread_suspend", .each = thread_suspend, .pace = PACE_STEERING},
	{"thread_resume", .each = thread_resume, .pace = PACE_STEERING},
	{"class_get_info", .each = class_get_info, .pace = PACE_SLOW},
	{"method_get_info", .each = method_get_info, .pace = PACE_SLOW},
};

const struct handler *handlers_find(const struct service *service)
{
	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (strcmp(handlers[i].service, service->name) == 0)
			return &handlers[i];
	return NULL;
}

bool handlers_offer(const struct service *service)
{
	return handlers_find(service) || sources_offer(service);
}

void handlers_run(struct invocation *invocation, const struct subject *subjects, size_t count)
{
	const struct handler *handler = handlers_find(invocation->call->service);
	size_t most = handler->batch ? HANDLER_BATCH : 1;

	for (size_t at = 0; at < count && !*invocation->cancelled; at += most) {
		if (!vm_push_frame(invocation->jni)) {
			invocation_end_row(
				invocation, &subjects[at],
				invocation_fail_jvmti(invocation, JVMTI_ERROR_OUT_OF_MEMORY, "cannot go on"));
			return;
		}
		if (handler->batch)
			handler->batch(invocation, subjects + at, count - at < most ? count - at : most);
		else
			invocation_end_row(invocation, &subjects[at], handler->each(invocation, &subjects[at]));
		vm_pop_frame(invocation->jni);
	}
}
