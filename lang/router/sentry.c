#include "lang/router/sentry.h"

#include "lang/router/survey.h"
#include "protocol/base/clock.h"
#include "protocol/daemon/timer.h"

#define SURVEY_INTERVAL (1 * SECOND)
#define RETRY_INTERVAL (5 * SECOND)

struct known_cycle {
	struct known_cycle *next;
	struct token first;
	bool seen, reported;
	struct arena arena;
	struct value fields;
};

struct sentry {
	struct router *router;
	struct call call;
	sentry_alarm *alarm;
	void *data;
	struct timer *next_survey, *next_alarm;
	struct survey *surveys;
	int64_t ended_at;
	bool alerted; /* since the last survey began */
	struct known_cycle *cycles;
};

static void forget(struct sentry *sentry, bool all)
{
	for (struct known_cycle **place = &sentry->cycles, *cycle; (cycle = *place);) {
		if (all || (!cycle->seen && cycle->reported)) {
			*place = cycle->next;
			arena_free(&cycle->arena);
			free(cycle);
		} else {
			place = &cycle->next;
		}
	}
}

static void learn(struct sentry *sentry, const struct waiter *first)
{
	struct known_cycle *cycle = sentry->cycles;
	struct value threads = value_list(NULL, 0);
	struct token jvm = token_of_jvm(first->token.jvm);
	const struct waiter *at = first;

	while (cycle && token_compare(&cycle->first, &first->token) != 0)
		cycle = cycle->next;
	if (cycle)
		cycle->seen = true;
	if (cycle || !(cycle = malloc(sizeof(*cycle))))
		return;
	*cycle = (struct known_cycle){sentry->cycles, first->token, .seen = true, .arena = ARENA(LIMIT_SCRIPT_MEMORY),
	                              .fields = value_record(NULL, 0)};
	do
		value_append(&cycle->arena, &threads, value_token(arena_string(&cycle->arena, at->name)));
	while ((at = at->next) != first);
	value_add_field(&cycle->arena, &cycle->fields, "jvm", value_token(token_format(&cycle->arena, &jvm)));
	value_add_field(&cycle->arena, &cycle->fields, "threads", threads);
	sentry->cycles = cycle;
	timer_soon(sentry->next_alarm);
}

/* One at a turn of the loop, since an alarm's actions may end the request. */
static void on_alarm_due(void *data)
{
	struct sentry *sentry = data;
	struct router *router = sentry->router;
	struct known_cycle *cycle;

	LL_SEARCH_SCALAR(sentry->cycles, cycle, reported, false);
	if (!cycle)
		return;
	const struct child *node = router->node ? NULL : router->tier->find(router->data, &cycle->first);
	struct arena arena = cycle->arena;

	cycle->arena = ARENA(0);
	cycle->reported = true;
	timer_soon(sentry->next_alarm);
	sentry->alarm(sentry->data, node ? node->token.number : router->node, cycle->fields);
	arena_free(&arena);
}

/* A trap's own rows say which JVMs it does not cover. Of the rest, only a reason that may pass is worth a retry. */
static void on_failures(void *data, Wire__Rows *batch)
{
	struct sentry *sentry = data;

	for (size_t i = 0; i < batch->n_rows; i++)
		sentry->alerted |=
			batch->rows[i]->status == STATUS_TIMEOUT || batch->rows[i]->status == STATUS_UNSUPPORTED;
}

static void on_findings(void *data, const struct findings *findings)
{
	struct sentry *sentry = data;

	for (struct known_cycle *cycle = sentry->cycles; cycle; cycle = cycle->next)
		cycle->seen = !findings->whole;
	for (const struct waiter *waiter = findings->waits->waiters; waiter; waiter = waiter->hh.next)
		if (waiter->cycle == waiter)
			learn(sentry, waiter);
	forget(sentry, false);
	sentry->ended_at = clock_steady();
	if (sentry->alerted)
		timer_start(sentry->next_survey, findings->whole ? SURVEY_INTERVAL : RETRY_INTERVAL);
}

static void on_survey_due(void *data)
{
	struct sentry *sentry = data;

	sentry->alerted = !survey_start(sentry->router, &sentry->call, false,
	                                (struct survey_sink){on_failures, on_findings, sentry}, &sentry->surveys);
	if (sentry->alerted)
		timer_start(sentry->next_survey, RETRY_INTERVAL);
}

void sentry_alert(struct sentry *sentry)
{
	int64_t wait = sentry->ended_at + SURVEY_INTERVAL - clock_steady();

	if (!sentry->surveys)
		timer_start(sentry->next_survey, wait > 0 ? wait : 0);
	sentry->alerted = true;
}

struct sentry *sentry_new(struct router *router, const struct call *call, sentry_alarm *alarm, void *data)
{
	struct sentry *sentry = malloc(sizeof(*sentry));

	if (!sentry)
		return NULL;
	*sentry = (struct sentry){router,
	                          *call,
	                          alarm,
	                          data,
	                          timer_new(router->loop, on_survey_due, sentry),
	                          timer_new(router->loop, on_alarm_due, sentry)};
	/* Setting the trap has attached what it may. This role cannot, so a JVM that was detached stays so. */
	sentry->call.role = ROLE_OBSERVE;
	sentry->call.timeout = DEADLINE_DEFAULT;
	if (sentry->next_survey && sentry->next_alarm)
		return sentry;
	sentry_free(sentry);
	return NULL;
}

void sentry_free(struct sentry *sentry)
{
	if (!sentry)
		return;
	survey_cancel_all(&sentry->surveys);
	timer_free(sentry->next_survey);
	timer_free(sentry->next_alarm);
	forget(sentry, true);
	free(sentry);
}
