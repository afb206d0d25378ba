#include "lang/session/echoes.h"

#include <stdlib.h>

#include "lang/call/pure.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"

struct echo {
	struct echo *next;
	uint64_t jvm;
	unsigned count;
};

/* A timer's events have no cause, and user events have a limit of their own. */
static bool can_echo(const struct request *request)
{
	bool is_heavy = false;

	for (uint32_t i = 0; i < request->call_count; i++)
		is_heavy |= !request->calls[i]->at_event && service_is(request->calls[i]->service, SERVICE_HEAVY);
	return is_heavy && !service_is(request->event->service, SERVICE_LOCAL);
}

/* Where a JVM's start leads to another's, each event has a new JVM. So only an agent's events are told apart. */
static uint64_t origin_of(const struct request *request, const Wire__Event *event)
{
	struct arena arena = ARENA(LIMIT_SCRIPT_MEMORY);
	struct value fields;
	uint64_t jvm = request->event->service->place == PLACE_AGENT &&
	                               codec_unpack_one(&arena, event->fields, VALUE_RECORD, &fields)
	                       ? pure_origin(&fields).jvm
	                       : 0;

	arena_free(&arena);
	return jvm;
}

bool echoes_have_run_away(struct echoes *echoes, const struct request *request, const Wire__Event *event)
{
	struct echo *echo;

	if (!can_echo(request))
		return false;
	if (!echoes->running && clock_steady() - echoes->ended_at > ECHO_TIME) {
		echoes_forget(echoes);
		return false;
	}
	uint64_t jvm = origin_of(request, event);

	LL_SEARCH_SCALAR(echoes->origins, echo, jvm, jvm);
	if (!echo && (echo = calloc(1, sizeof(*echo)))) {
		echo->jvm = jvm;
		LL_PREPEND(echoes->origins, echo);
	}
	return echo && ++echo->count >= LIMIT_ECHOES;
}

void echoes_explain(const struct request *request, uint64_t number, answer_sink *sink, void *data)
{
	struct answer answer;

	answer_open_named(&answer, request->event->service->name, 0, sink, data);
	answer_fail(&answer, token_of_request(number), STATUS_FAILED,
	            "the request has disabled itself: %d events in a row came while its own heavy actions ran, so it "
	            "probably triggers itself; narrow it with `where`, or end its actions with csr_disable([$request])",
	            LIMIT_ECHOES);
	answer_close(&answer);
}

void echoes_forget(struct echoes *echoes)
{
	for (struct echo *next; echoes->origins; echoes->origins = next) {
		next = echoes->origins->next;
		free(echoes->origins);
	}
}
