#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/vm/beans.h"
#include "jvmlm/vm/heap.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/clock.h"
#include "protocol/version.h"

/* The NLM has done the work. That the agent answers is the proof. */
enum status jvm_attach(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	answer_text(invocation->answer, "agent", OMIS_RELEASE);
	return STATUS_OK;
}

/* Closing the link would undo all this too, but only after the reply. */
enum status jvm_detach(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	traps_remove_all();
	holds_release(HOLDS_EVERY_TOOL, HOLDS_EVERY_THREAD);
	holds_apply(invocation->jni);
	sources_apply();
	connection_retire();
	invocation->farewell = "it was detached";
	return STATUS_OK;
}

enum status jvm_run_gc(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	answer_number(invocation->answer, "before", heap_read(invocation->jni).used);
	int64_t start = clock_steady();
	jvmtiError error = (*invocation->jvmti)->ForceGarbageCollection(invocation->jvmti);

	answer_number(invocation->answer, "elapsed", clock_steady() - start);
	answer_number(invocation->answer, "after", heap_read(invocation->jni).used);
	return error ? invocation_fail_jvmti(invocation, error, "cannot collect") : STATUS_OK;
}

enum status jvm_get_memory(struct invocation *invocation, const struct subject *jvm)
{
	struct heap_usage heap = heap_read(invocation->jni);
	struct answer *answer = invocation->answer;
	struct bean_memory memory;

	(void)jvm;
	answer_number(answer, "heap_used", heap.used);
	answer_number(answer, "heap_committed", heap.committed);
	answer_number(answer, "heap_max", heap.max);
	if (!call_wants_group(invocation->call, GROUP_RESOURCES))
		return STATUS_OK;
	if (!beans_read_memory(invocation->jni, &memory, &invocation->problem)) {
		answer_text(answer, "note", invocation->problem.text);
		return STATUS_OK;
	}
	answer_number(answer, "heap_init", memory.heap_init);
	answer_number(answer, "nonheap_used", memory.nonheap_used);
	answer_number(answer, "nonheap_committed", memory.nonheap_committed);
	answer_number(answer, "nonheap_max", memory.nonheap_max);
	answer_number(answer, "nonheap_init", memory.nonheap_init);
	answer_number(answer, "pending_finalization", memory.pending_finalization);
	return STATUS_OK;
}
