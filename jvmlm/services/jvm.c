/* The agent's own place in the JVM. */
#include "jvmlm/events/reports.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/link/lifetime.h"
#include "jvmlm/probes/probes.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/work/handlers.h"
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
	sources_apply(invocation->jni, NULL, NULL);
	probes_tidy(invocation->jni);
	connection_retire();
	lifetime_release(START_WHEN_TOLD);
	invocation->farewell = "it was detached";
	return STATUS_OK;
}

enum status jvm_continue(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	answer_set(invocation->answer, "held", value_bool(lifetime_release(START_WHEN_TOLD)));
	return STATUS_OK;
}

enum status agg_flush(struct invocation *invocation, const struct subject *jvm)
{
	(void)invocation, (void)jvm;
	reports_send_drops();
	traps_each(NULL, traps_send_tallies, NULL);
	return STATUS_OK;
}
