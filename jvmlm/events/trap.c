#include "jvmlm/events/trap.h"

#include "jvmlm/link/outbox.h"

static atomic_bool has_drop_news;

void trap_drop(struct trap *trap, uint64_t count)
{
	trap->dropped += count;
	if (!has_drop_news)
		has_drop_news = true;
}

bool trap_take_drop_news(void)
{
	return atomic_exchange(&has_drop_news, false);
}

static bool is_within_rate(struct trap *trap)
{
	return trap->sent++ < trap->site.limits.rate;
}

void trap_send_line(struct trap *trap, const struct site_action *action, int64_t time, const struct value *cells)
{
	struct line line = {trap->call.request, action->service->name, action->index, trap->jvm, time, cells};

	if (!is_within_rate(trap) || !outbox_offer_line(&line))
		trap_drop(trap, 1);
}

bool trap_settle(struct trap *trap, enum occurrence_outcome outcome, Wire__Event *event)
{
	if (outcome == OCCURRENCE_TALLIED)
		trap->tallies.fired++;
	if (outcome != OCCURRENCE_FIRED && outcome != OCCURRENCE_LOST)
		return true;
	if (outcome == OCCURRENCE_LOST || !is_within_rate(trap)) {
		trap_drop(trap, 1);
		return false;
	}
	FRAME_SET(*event, dropped, atomic_exchange(&trap->dropped, 0));
	if (outbox_offer(FRAME(EVENT, event, event)))
		return true;
	trap_drop(trap, event->dropped + 1);
	return false;
}

static void send_notice(void *data, Wire__Rows *batch)
{
	Wire__Event *notice = data;

	notice->rows = &batch;
	notice->n_rows = 1;
	if (notice->spent)
		outbox_post(FRAME(EVENT, event, notice));
	else
		outbox_offer(FRAME(EVENT, event, notice));
	notice->rows = NULL;
}

void trap_notify(const struct trap *trap, struct token object, enum status status, const char *error, bool is_last)
{
	Wire__Event notice = WIRE__EVENT__INIT;
	struct answer answer;

	notice.request = trap->call.request;
	notice.has_spent = notice.spent = is_last;
	answer_open(&answer, &trap->call, send_notice, &notice);
	answer_fail(&answer, object, status, "%s", error);
	answer_close(&answer);
}
