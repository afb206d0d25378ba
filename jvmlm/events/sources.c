#include "jvmlm/events/sources.h"

#include <pthread.h>

#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/link/outbox.h"
#include "jvmlm/vm/holds.h"
#include "protocol/base/containers.h"

#define EVENT_BIT(event) (UINT64_C(1) << ((event)-JVMTI_MIN_EVENT_TYPE_VAL))

/* An end needs its start too, to be timed. */
static const struct {
	const char *service;
	uint64_t events;
} sources[] = {
	{"thread_has_started", EVENT_BIT(JVMTI_EVENT_THREAD_START)},
	{"thread_has_terminated", EVENT_BIT(JVMTI_EVENT_THREAD_START) | EVENT_BIT(JVMTI_EVENT_THREAD_END)},
	{"gc_has_started", EVENT_BIT(JVMTI_EVENT_GARBAGE_COLLECTION_START)},
	{"gc_has_ended",
         EVENT_BIT(JVMTI_EVENT_GARBAGE_COLLECTION_START) | EVENT_BIT(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH)},
};

/* So that a JVM's last events outlive it. */
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(void)jvmti;
	(void)jni;
	connection_retire();
	traps_report_drops();
	traps_remove_all();
	holds_release(HOLDS_EVERY_TOOL, HOLDS_EVERY_THREAD);
	outbox_drain(LOAD_FAREWELL_EXIT);
}

void sources_fill_callbacks(jvmtiEventCallbacks *callbacks)
{
	callbacks->VMDeath = on_vm_death;
	callbacks->ThreadStart = thread_events_start;
	callbacks->ThreadEnd = thread_events_end;
	callbacks->GarbageCollectionStart = gc_events_start;
	callbacks->GarbageCollectionFinish = gc_events_finish;
}

bool sources_offer(const struct service *service)
{
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (strcmp(sources[i].service, service->name) == 0)
			return true;
	return false;
}

bool sources_apply(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held across calls into the JVM */
	static uint64_t enabled;
	uint64_t needed = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (traps_watch(sources[i].service))
			needed |= sources[i].events | EVENT_BIT(JVMTI_EVENT_VM_DEATH);
	for (int event = JVMTI_MIN_EVENT_TYPE_VAL; event <= JVMTI_MAX_EVENT_TYPE_VAL; event++) {
		jvmtiEventMode mode = needed & EVENT_BIT(event) ? JVMTI_ENABLE : JVMTI_DISABLE;

		if (((needed ^ enabled) & EVENT_BIT(event)) &&
		    (*vm.jvmti)->SetEventNotificationMode(vm.jvmti, mode, (jvmtiEvent)event, NULL) == JVMTI_ERROR_NONE)
			enabled ^= EVENT_BIT(event);
	}
	bool whole = (needed & ~enabled) == 0;

	pthread_mutex_unlock(&lock);
	return whole;
}
