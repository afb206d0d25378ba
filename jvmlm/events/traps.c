#include "jvmlm/events/traps.h"

#include <pthread.h>

#include "jvmlm/events/tallies.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/link/outbox.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/work/handlers.h"
#include "jvmlm/work/workers.h"
#include "lang/call/site.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"

struct trap {
	struct trap *prev, *next;
	struct arena arena;
	struct call call;
	struct site site;
	atomic_uint references; /* the list's, and one for each thread that is firing it */
	atomic_bool removed;
	atomic_uint_least64_t dropped;
	uint64_t memory;
	struct tallies tallies;
};

struct actor {
	struct trap *trap;
	const struct event_thread *thread;
};

/* For the list. Never held across a call into the JVM. It comes before the outbox's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct trap *traps;
static size_t trap_count;
static atomic_bool drops_pending;

static void release(struct trap *trap)
{
	if (--trap->references)
		return;
	tally_clear(&trap->tallies.table);
	arena_free(&trap->arena);
	free(trap);
}

/* The counts are sent outside the lock, which the application's threads need. */
static void remove_matching(bool all, uint64_t request)
{
	struct trap *removed = NULL;

	pthread_mutex_lock(&lock);
	for (struct trap *trap = traps, *next; trap; trap = next) {
		next = trap->next;
		if (all || trap->call.request == request) {
			DL_DELETE(traps, trap);
			trap_count--;
			trap->removed = true;
			LL_PREPEND(removed, trap);
		}
	}
	pthread_mutex_unlock(&lock);
	for (struct trap *next; removed; removed = next) {
		next = removed->next;
		tallies_send(&removed->tallies, &removed->call);
		release(removed);
	}
}

void traps_remove(uint64_t request)
{
	remove_matching(false, request);
}

void traps_remove_all(void)
{
	remove_matching(true, 0);
}

static bool enlist(struct trap *trap)
{
	pthread_mutex_lock(&lock);
	bool room = trap_count < LIMIT_AGENT_TRAPS;

	if (room) {
		DL_APPEND(traps, trap);
		trap_count++;
	}
	pthread_mutex_unlock(&lock);
	return room;
}

enum status traps_add(const Wire__Call *message, struct problem *problem)
{
	struct trap *trap = malloc(sizeof(*trap));
	enum status status = STATUS_FAILED;

	traps_remove(message->request);
	if (trap) {
		*trap = (struct trap){.arena = ARENA(LIMIT_SCRIPT_MEMORY), .references = 1, .tallies = TALLIES};
		status = call_unpack(message, &trap->arena, &trap->call, problem);
		if (status == STATUS_OK)
			status = site_unpack(&trap->call, &trap->arena, &trap->site, problem);
		if (status == STATUS_OK && enlist(trap))
			return STATUS_OK;
		release(trap);
		if (status != STATUS_OK)
			return status;
	}
	problem_write(problem, "the JVM has %d conditional requests already, or no memory; delete some",
	              LIMIT_AGENT_TRAPS);
	return STATUS_FAILED;
}

static bool is_for(const struct trap *trap, const char *event)
{
	return strcmp(trap->call.service->name, event) == 0;
}

bool traps_watch(const char *event)
{
	pthread_mutex_lock(&lock);
	const struct trap *trap = traps;

	while (trap && !is_for(trap, event))
		trap = trap->next;
	pthread_mutex_unlock(&lock);
	return trap != NULL;
}

static bool target_covers(const struct target *target, const struct event_thread *thread)
{
	if (target->token.kind == KIND_THREAD && (int64_t)target->token.number != thread->id)
		return false;
	for (uint32_t i = 0; i < target->step_count; i++)
		if (target->steps[i].kind == KIND_THREAD && (!text_matches(target->steps[i].glob, thread->name) ||
		                                             target->steps[i].is_virtual != thread->is_virtual))
			return false;
	return true;
}

static bool covers(const struct trap *trap, const struct event_thread *thread)
{
	if (trap->call.service->object != KIND_THREAD)
		return true;
	for (size_t i = 0; thread && i < trap->call.targets.count; i++)
		if (target_covers(&trap->call.targets.items[i], thread))
			return true;
	return !thread;
}

static void act(void *data, const struct call *call, struct answer *answer)
{
	const struct actor *actor = data;
	struct subject self = {token_of_thread(connection_jvm(), (uint64_t)actor->thread->id), actor->thread->ref};
	struct invocation invocation;

	/* The agent's own threads load classes too. */
	if (workers_include_caller()) {
		answer_fail(answer, self.token, STATUS_UNSUPPORTED, "the event is in a thread of the agent itself");
		return;
	}
	if (invocation_open(&invocation, actor->thread->jni, self.token.jvm, call, answer, &actor->trap->removed)) {
		invocation.in_event = true;
		handlers_run(&invocation, &self, 1);
	}
	invocation_close(&invocation);
}

static void tally(void *data, const struct sample *sample)
{
	tallies_add(&((struct actor *)data)->trap->tallies, sample);
}

static void count_drops(struct trap *trap, uint64_t count)
{
	trap->dropped += count;
	drops_pending = true;
}

static void fire(struct trap *trap, struct occurrence occurrence, const struct event_thread *thread)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct actor actor = {trap, thread};
	Wire__Event event;

	occurrence.data = &actor;
	occurrence.tally = tally;
	enum site_outcome outcome = site_fire(&trap->site, &occurrence, &arena, &event);

	if (outcome == SITE_TALLIED) {
		trap->tallies.fired++;
	} else if (outcome != SITE_IGNORED) {
		FRAME_SET(event, dropped, atomic_exchange(&trap->dropped, 0));
		if (outcome == SITE_LOST || !outbox_offer(FRAME(EVENT, event, &event))) {
			count_drops(trap, event.dropped + 1);
			/* A tool cannot resume a thread that it never heard of. */
			if (thread)
				holds_release(trap->call.tool, thread->id);
		}
	}
	arena_free(&arena);
}

void happening_add(struct happening *happening, const char *field, struct value value)
{
	value_add_field(&happening->arena, &happening->fields, field, value);
}

void happening_add_token(struct happening *happening, const char *field, struct token token)
{
	happening_add(happening, field,
	              token.kind ? value_token(token_format(&happening->arena, &token)) : VALUE_OF_NULL);
}

void happening_add_number(struct happening *happening, const char *field, enum value_type type, int64_t number)
{
	happening_add(happening, field, number < 0 ? VALUE_OF_NULL : value_number(type, number));
}

/* Each comes with a reference. */
static size_t list_traps(struct happening *happening, struct trap ***firing)
{
	size_t count = 0;

	pthread_mutex_lock(&lock);
	*firing = arena_array(&happening->arena, trap_count, sizeof(struct trap *));
	for (struct trap *trap = traps; trap; trap = trap->next) {
		if (!is_for(trap, happening->event))
			continue;
		if (!*firing || happening->arena.failed) {
			count_drops(trap, 1);
			continue;
		}
		trap->references++;
		(*firing)[count++] = trap;
	}
	pthread_mutex_unlock(&lock);
	return count;
}

/* The stack is costly, so it is taken only for a trap that reads it. */
static void add_stack(struct happening *happening, const struct trap *trap)
{
	const struct event_thread *thread = happening->thread;

	if (!thread || !site_reads(&trap->site, "stack") || value_field(&happening->fields, "stack"))
		return;
	struct frame_cache cache = {thread->jni, &happening->arena};

	happening_add(happening, "stack",
	              thread->has_frames ? frames_of_thread(&cache, thread->ref, &happening->arena)
	                                 : value_list(NULL, 0));
	frames_forget(&cache);
}

void traps_fire(struct happening *happening)
{
	const struct event_thread *thread = happening->thread;
	struct trap **firing;

	happening_add_token(happening, "jvm", token_of_jvm(connection_jvm()));
	if (thread)
		happening_add_token(happening, "thread", token_of_thread(connection_jvm(), (uint64_t)thread->id));
	size_t count = list_traps(happening, &firing);
	int64_t time = clock_wall();

	for (size_t i = 0; i < count; i++) {
		struct trap *trap = firing[i];

		if (covers(trap, thread) &&
		    (!happening->admits || happening->admits(happening, &trap->call, &trap->memory))) {
			add_stack(happening, trap);
			if (happening->arena.failed)
				count_drops(trap, 1);
			else
				fire(trap,
				     (struct occurrence){time, connection_node(), happening->fields,
				                         thread ? act : NULL},
				     thread);
		}
		release(trap);
	}
	arena_free(&happening->arena);
}

void traps_drop(const char *event, uint64_t count)
{
	pthread_mutex_lock(&lock);
	for (struct trap *trap = traps; trap; trap = trap->next)
		if (is_for(trap, event))
			count_drops(trap, count);
	pthread_mutex_unlock(&lock);
	outbox_ring();
}

bool traps_raise_suspicion(const char *event)
{
	bool sent = true;

	pthread_mutex_lock(&lock);
	for (const struct trap *trap = traps; trap; trap = trap->next) {
		Wire__Event notice = WIRE__EVENT__INIT;

		notice.request = trap->call.request;
		FRAME_SET(notice, suspicion, true);
		sent &= !is_for(trap, event) || outbox_offer(FRAME(EVENT, event, &notice));
	}
	pthread_mutex_unlock(&lock);
	return sent;
}

void traps_report_drops(void)
{
	if (!atomic_exchange(&drops_pending, false))
		return;
	pthread_mutex_lock(&lock);
	for (struct trap *trap = traps; trap; trap = trap->next) {
		Wire__Event notice = WIRE__EVENT__INIT;

		notice.request = trap->call.request;
		FRAME_SET(notice, dropped, atomic_exchange(&trap->dropped, 0));
		if (notice.dropped && !outbox_offer(FRAME(EVENT, event, &notice)))
			count_drops(trap, notice.dropped);
	}
	pthread_mutex_unlock(&lock);
}

void traps_send_tallies(void)
{
	struct trap *listed[LIMIT_AGENT_TRAPS];
	size_t count = 0;

	pthread_mutex_lock(&lock);
	for (struct trap *trap = traps; trap; trap = trap->next) {
		trap->references++;
		listed[count++] = trap;
	}
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < count; i++) {
		uint64_t lost = tallies_send(&listed[i]->tallies, &listed[i]->call);

		if (lost)
			count_drops(listed[i], lost);
		release(listed[i]);
	}
}
