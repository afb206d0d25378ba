#include "lang/router/survey.h"

#include "protocol/base/clock.h"
#include "protocol/daemon/timer.h"

/* An agent searches for a call's server only among threads that have not moved since its last look. */
#define SETTLING_TIME (50 * MILLISECOND)
#define UNCONFIRMED "it seems to be in a cycle, but the JVM does not tell whether it moves; see jvm_get_waits"
#define TOO_LARGE "too many threads are waiting to examine them at once; name fewer JVMs"

enum {
	CHECKS_MOST = 4 /* a thread that is blocked for good still wakes now and then, which spoils a check */
};

enum stage {
	STAGE_SWEEP,   /* all JVMs */
	STAGE_SERVERS, /* those with waits, asked who serves the loose calls */
	STAGE_CHECK,   /* the suspects, again and again */
};

struct survey {
	struct survey *prev, *next;
	struct survey **list;
	struct router *router;
	struct survey_sink sink;
	struct arena arena;
	struct call call; /* of jvm_get_waits */
	const char *service;
	bool wants_chain;
	int64_t deadline;
	struct timer *pause;
	struct fanout *looks;

	enum stage stage;
	unsigned checks;
	struct value threads, calls; /* the arguments of later looks */
	struct waits earlier, latest;
	struct tally tally;
	struct value failed; /* the objects that have had their row */
};

static void destroy(struct survey *survey)
{
	fanout_cancel_all(&survey->looks);
	timer_free(survey->pause);
	waits_free(&survey->earlier);
	waits_free(&survey->latest);
	arena_free(&survey->arena);
	free(survey);
}

static void fail(struct survey *survey, const char *object, enum status status, const char *error)
{
	struct answer answer;

	for (size_t i = 0; survey->stage != STAGE_SWEEP && i < survey->failed.length; i++)
		if (strcmp(survey->failed.items[i].text, object) == 0)
			return;
	value_append(&survey->arena, &survey->failed, value_string(arena_string(&survey->arena, object)));
	answer_open_named(&answer, survey->service, survey->call.action, survey->sink.failures, survey->sink.data);
	answer_fail(&answer, token_of_text(object), status, "%s", error);
	answer_close(&answer);
}

static void on_rows(void *data, uint64_t tag, Wire__Rows *batch)
{
	struct survey *survey = data;
	struct value cells;
	bool readable = codec_unpack(&survey->latest.arena, batch->cells, &cells) && cells.length == batch->n_rows;

	(void)tag;
	for (size_t i = 0; i < batch->n_rows; i++) {
		const Wire__Row *row = batch->rows[i];

		if (row->status != STATUS_OK)
			fail(survey, row->object, status_from_wire(row->status), row->error ? row->error : "");
		else if (readable)
			waits_add(&survey->latest, row->object, cells.items[i]);
	}
	survey->latest.arena.failed |= !readable;
}

static void finish(struct survey *survey)
{
	struct findings findings = {&survey->latest, NULL, &survey->tally};
	bool any = false;

	if (survey->latest.arena.failed || survey->arena.failed)
		fail(survey, "", STATUS_FAILED, TOO_LARGE);
	for (struct waiter *first = survey->latest.waiters; first; first = first->hh.next) {
		if (first->cycle != first)
			continue;
		bool real = survey->checks > 1 && waits_confirm(&survey->earlier, first);

		for (struct waiter *at = first; !real && at->cycle; at = at->next) {
			const struct value *progress = value_field(&at->row, "progress");

			if (survey->checks == CHECKS_MOST && (!progress || progress->type == VALUE_NULL))
				fail(survey, at->name, STATUS_UNSUPPORTED, UNCONFIRMED);
			at->cycle = NULL;
		}
		any |= real;
	}
	if (survey->wants_chain && !any && survey->checks)
		findings.chain = waits_longest_chain(&survey->latest);
	findings.whole = !survey->failed.length;
	DL_DELETE(*survey->list, survey);
	survey->sink.done(survey->sink.data, &findings);
	destroy(survey);
}

static void on_look_done(void *data, uint64_t tag, const struct tally *tally);

static bool look(struct survey *survey)
{
	struct arena scratch = ARENA(LIMIT_SCRIPT_MEMORY);
	struct value arguments[] = {VALUE_OF_NULL, survey->threads, survey->calls};
	struct call call = survey->call;
	Wire__Call message;

	waits_free(&survey->earlier);
	survey->earlier = survey->latest;
	survey->latest = (struct waits){ARENA(LIMIT_GRAPH_MEMORY)};
	call.arguments = value_list(arguments, COUNT_OF(arguments));
	/* A stopped JVM takes all the time that it is given, and later looks need some. */
	call.timeout = (survey->deadline - clock_steady()) / 4 * 3;
	bool started = call_pack(&call, &scratch, &message) &&
	               fanout_start(survey->router, &message, NULL, (struct fanout_sink){on_rows, on_look_done, survey},
	                            &survey->looks);

	arena_free(&scratch);
	return started;
}

static void on_pause_over(void *data)
{
	struct survey *survey = data;

	if (look(survey))
		return;
	survey->arena.failed = true;
	finish(survey);
}

/* A JVM's rows are mostly side by side, and a target that comes twice does no harm. */
static void aim_at(struct survey *survey, const struct waiter *waiter)
{
	struct targets *targets = &survey->call.targets;

	if (targets->count && targets->items[targets->count - 1].token.jvm == waiter->token.jvm)
		return;
	struct target *items = arena_grow(&survey->arena, targets->items, targets->count, sizeof(*items));

	if (items) {
		items[targets->count++] = (struct target){token_of_jvm(waiter->token.jvm)};
		targets->items = items;
	}
}

static void plan_servers(struct survey *survey)
{
	survey->stage = STAGE_SERVERS;
	survey->call.targets = (struct targets){0};
	survey->calls = value_list(NULL, 0);
	for (const struct waiter *waiter = survey->latest.waiters; waiter; waiter = waiter->hh.next) {
		aim_at(survey, waiter);
		if (waiter_is_in_call(waiter) && !waiter->waits_for)
			value_append(&survey->arena, &survey->calls,
			             value_string(arena_string(&survey->arena, waiter->lock)));
	}
}

static void suspect(struct survey *survey, const char *thread)
{
	value_append(&survey->arena, &survey->threads, value_token(arena_string(&survey->arena, thread)));
}

/* False if there is nothing to check. */
static bool plan_checks(struct survey *survey)
{
	survey->stage = STAGE_CHECK;
	survey->call.targets = (struct targets){0};
	survey->threads = value_list(NULL, 0);
	for (const struct waiter *waiter = survey->latest.waiters; waiter; waiter = waiter->hh.next) {
		if (waiter->cycle) {
			aim_at(survey, waiter);
			suspect(survey, waiter->name);
		}
	}
	const struct waiter *at = survey->wants_chain ? waits_longest_chain(&survey->latest) : NULL;

	for (; at; at = at->next) {
		aim_at(survey, at);
		suspect(survey, at->name);
		if (at->waits_for && !at->next)
			suspect(survey, at->waits_for);
	}
	return survey->threads.length;
}

static bool needs_another_check(const struct survey *survey)
{
	for (const struct waiter *first = survey->latest.waiters; first; first = first->hh.next)
		if (first->cycle == first && (survey->checks < 2 || !waits_confirm(&survey->earlier, first)))
			return survey->checks < CHECKS_MOST;
	return false;
}

static void keep_tally(struct survey *survey, const struct tally *tally)
{
	survey->tally = *tally;
	survey->tally.selectors = tally->selectors
	                                  ? (bool *)arena_copy(&survey->arena, tally->selectors,
	                                                       ((size_t)tally->selector_count + 1) * sizeof(bool))
	                                  : NULL;
	if (!survey->tally.selectors)
		survey->tally.selector_count = 0;
}

static void on_look_done(void *data, uint64_t tag, const struct tally *tally)
{
	struct survey *survey = data;

	(void)tag;
	waits_join(&survey->latest);
	survey->checks += survey->stage == STAGE_CHECK;
	if (survey->stage == STAGE_SWEEP)
		keep_tally(survey, tally);
	if (survey->stage == STAGE_SWEEP && waits_have_loose_end(&survey->latest)) {
		plan_servers(survey);
		timer_start(survey->pause, SETTLING_TIME);
	} else if (survey->stage == STAGE_CHECK ? needs_another_check(survey) : plan_checks(survey)) {
		timer_soon(survey->pause);
	} else {
		finish(survey);
	}
}

bool survey_start(struct router *router, const struct call *call, bool chain, struct survey_sink sink,
                  struct survey **list)
{
	struct survey *survey = malloc(sizeof(*survey));

	if (!survey)
		return false;
	*survey = (struct survey){.list = list,
	                          .router = router,
	                          .sink = sink,
	                          .arena = ARENA(LIMIT_SCRIPT_MEMORY),
	                          .call = *call,
	                          .service = call->service->name,
	                          .wants_chain = chain,
	                          .deadline = clock_steady() + call->timeout,
	                          .pause = timer_new(router->loop, on_pause_over, survey),
	                          .failed = value_list(NULL, 0)};
	survey->call.service = catalogue_find("jvm_get_waits");
	survey->call.request = 0;
	if (!survey->pause || !look(survey)) {
		destroy(survey);
		return false;
	}
	DL_APPEND(*list, survey);
	return true;
}

void survey_cancel_all(struct survey **list)
{
	while (*list) {
		struct survey *survey = *list;

		DL_DELETE(*list, survey);
		destroy(survey);
	}
}

static void write_from(const struct waiter *first, struct answer *answer)
{
	static const char *const copied[] = {"name", "via", "lock", "frames"};
	const struct waiter *at = first;
	int64_t position = 0;

	do {
		for (size_t i = 0; i < COUNT_OF(copied); i++)
			if (value_field(&at->row, copied[i]))
				answer_set(answer, copied[i], *value_field(&at->row, copied[i]));
		answer_set(answer, "cycle", value_token(at->cycle ? at->cycle->name : NULL));
		answer_set(answer, "waits_for", value_token(at->waits_for));
		answer_number(answer, "position", position++);
		answer_row(answer, at->token);
	} while ((at = at->next) && at != first);
}

void survey_write(const struct findings *findings, struct answer *answer)
{
	for (const struct waiter *waiter = findings->waits->waiters; waiter; waiter = waiter->hh.next)
		if (waiter->cycle == waiter || waiter == findings->chain)
			write_from(waiter, answer);
}
