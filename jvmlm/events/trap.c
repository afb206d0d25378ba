#include "jvmlm/events/trap.h"

#include "jvmlm/link/outbox.h"
#include "protocol/base/clock.h"

static atomic_bool has_drop_news;

static void keep_drops(struct trap *trap, uint64_t count)
{
	trap->dropped += count;
	if (!has_drop_news && !atomic_exchange(&has_drop_news, true))
		outbox_ring();
}

void trap_drop(struct trap *trap, uint64_t count)
{
	trap->fired += count;
	keep_drops(trap, count);
}

bool trap_offer(struct trap *trap, Wire__Event *event)
{
	FRAME_SET(*event, dropped, atomic_exchange(&trap->dropped, 0));
	if (outbox_offer(FRAME(EVENT, event, event)))
		return true;
	keep_drops(trap, event->dropped);
	return false;
}

bool trap_has_drop_news(void)
{
	return has_drop_news;
}

bool trap_may_complain(struct trap *trap)
{
	int64_t last = trap->complained_at;
	int64_t now = clock_steady();

	return (!last || now - last > COMPLAINT_INTERVAL) &&
	       atomic_compare_exchange_strong(&trap->complained_at, &last, now);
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

	if (is_within_rate(trap) && outbox_offer_line(&line))
		trap->fired++;
	else
		trap_drop(trap, 1);
}

bool trap_settle(struct trap *trap, enum occurrence_outcome outcome, Wire__Event *event)
{
	if (outcome == OCCURRENCE_TALLIED)
		trap->tallies.fired++;
	if (outcome != OCCURRENCE_FIRED && outcome != OCCURRENCE_LOST)
		return true;
	if (outcome == OCCURRENCE_LOST || !is_within_rate(trap) || !trap_offer(trap, event)) {
		trap_drop(trap, 1);
		return false;
	}
	trap->fired++;
	return true;
}

struct notice {
	struct trap *trap;
	bool is_last;
};

static void send_notice(void *data, Wire__Rows *batch)
{
	const struct notice *notice = data;
	Wire__Event event = WIRE__EVENT__INIT;

	event.request = notice->trap->call.request;
	event.has_spent = event.spent = notice->is_last;
	event.rows = &batch;
	event.n_rows = 1;
	if (notice->is_last)
		outbox_post(FRAME(EVENT, event, &event));
	else if (!outbox_offer(FRAME(EVENT, event, &event)))
		trap_drop(notice->trap, 1);
}

void trap_send_notice(void *trap, Wire__Rows *batch)
{
	send_notice(&(struct notice){trap}, batch);
}

void trap_notify(struct trap *trap, struct token object, enum status status, const char *error, bool is_last)
{
	struct value note[] = {value_string("note"), value_string(error)};
	struct answer answer;

	answer_open(&answer, &trap->call, send_notice, &(struct notice){trap, is_last});
	answer_add(&answer, object, status, status == STATUS_OK ? NULL : error,
	           value_record(note, status == STATUS_OK));
	answer_close(&answer);
}

void trap_report_match(struct trap *trap)
{
	Wire__Event event = WIRE__EVENT__INIT;

	event.request = trap->call.request;
	FRAME_SET(event, reached, 1);
	if (atomic_exchange(&trap->is_unmatched, false))
		outbox_post(FRAME(EVENT, event, &event));
}
