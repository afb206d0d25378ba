#include "jvmlm/events/reports.h"

#include <inttypes.h>

#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/link/outbox.h"

static void add_drops(struct trap *trap, void *count)
{
	trap_drop(trap, *(const uint64_t *)count);
}

void reports_add_drops(const char *event, uint64_t count)
{
	traps_each(event, add_drops, &count);
}

static void send_drops(struct trap *trap, void *unused)
{
	Wire__Event notice = WIRE__EVENT__INIT;

	(void)unused;
	notice.request = trap->call.request;
	if (trap->dropped)
		trap_offer(trap, &notice);
}

void reports_send_drops(void)
{
	if (trap_take_drop_news())
		traps_each(NULL, send_drops, NULL);
}

static void raise_suspicion(struct trap *trap, void *sent)
{
	Wire__Event notice = WIRE__EVENT__INIT;

	notice.request = trap->call.request;
	FRAME_SET(notice, suspicion, true);
	*(bool *)sent &= outbox_offer(FRAME(EVENT, event, &notice));
}

bool reports_raise_suspicion(const char *event)
{
	bool sent = true;

	traps_each(event, raise_suspicion, &sent);
	return sent;
}

static void end_second(struct trap *trap, void *any)
{
	struct problem problem;

	traps_collect(trap);
	int64_t spent = atomic_exchange(&trap->spent, 0);

	trap->sent = 0;
	trap->seconds_over = spent > trap->site.limits.budget ? trap->seconds_over + 1 : 0;
	if (trap->seconds_over < BUDGET_SECONDS)
		return;
	traps_remove(trap->call.request);
	problem_write(&problem,
	              "the request has disabled itself: it took %" PRId64
	              " ms of this JVM's time each second, and may take %" PRId64
	              " ms; choose what happens less often, read less, or allow more with tool_set_limits, or trace's "
	              "--budget",
	              spent / MILLISECOND, trap->site.limits.budget / MILLISECOND);
	trap_notify(trap, token_of_jvm(connection_jvm()), STATUS_FAILED, problem.text, true);
	*(bool *)any = true;
}

bool reports_end_second(void)
{
	bool any = false;

	traps_each(NULL, end_second, &any);
	return any;
}
