#include "nlm/standing.h"

#include "lang/catalogue/catalogue.h"
#include "lang/session/deputy.h"
#include "protocol/daemon/timer.h"

struct standing {
	struct standing *prev, *next;
	struct nlm *nlm;
	uint64_t request, tool;
	bool is_claimed; /* by the NDU that is connected now */
	bool is_spent;
	bool is_stale;     /* the ceiling has risen, so JVMs that it was denied may take it now */
	bool has_told_gap; /* to that NDU */
	struct timer *expiry;
	struct timer *census; /* one message tells of many changes to what it covers */
	struct deputy *deputy;
	struct buffer spool; /* frames */
	uint64_t lost;       /* beyond what its trap has counted */
};

static struct standing *find(const struct nlm *nlm, uint64_t request)
{
	struct standing *standing;

	DL_SEARCH_SCALAR(nlm->uplink.standings, standing, request, request);
	return standing;
}

/* Equal shares, so that a busy rule leaves room for a rare one. */
static size_t share_of(const struct standing *standing)
{
	return LIMIT_NODE_SPOOL / standing->nlm->uplink.standing_count;
}

static bool is_congested(void *data)
{
	const struct standing *standing = data;

	return standing->is_claimed ? link_backlog(standing->nlm->uplink.link) > LIMIT_EVENT_BACKLOG
	                            : standing->spool.length > share_of(standing) / 2 + share_of(standing) / 4 ||
	                                      deputy_is_busy(standing->deputy);
}

static void keep(struct standing *standing, const Wire__Message *message, uint64_t count)
{
	if (standing->spool.length + wire__message__get_packed_size(message) > share_of(standing) ||
	    !frame_add(&standing->spool, message))
		standing->lost += count;
	standing->spool.failed = false;
}

static void send_or_keep(void *data, Wire__Event *event)
{
	struct standing *standing = data;

	if (standing->is_claimed) {
		link_send(standing->nlm->uplink.link, FRAME(EVENT, event, event));
		return;
	}
	/* That is told last, since the NDU takes nothing after it. */
	standing->is_spent |= event->spent;
	event->has_spent = event->spent = false;
	FRAME_SET(*event, is_late, true);
	/* The answer to the claim says how many JVMs it covers by then. */
	event->has_reached = false;
	if (frame_event_count(event) || event->n_rows || event->suspicion)
		keep(standing, FRAME(EVENT, event, event), frame_event_count(event));
}

static void deliver(void *data, Wire__Event *event)
{
	struct standing *standing = data;

	/* A JVM over its budget has removed its own trap. Nobody would turn a rule on again, so the others go on. */
	event->has_spent = event->spent = false;
	if (!standing->is_claimed && standing->deputy && event->has_fields)
		deputy_run(standing->deputy, event);
	else
		send_or_keep(standing, event);
}

static void send_spool(struct standing *standing)
{
	struct link *link = standing->nlm->uplink.link;
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	Wire__Event notice = WIRE__EVENT__INIT;
	struct problem ignored;

	for (Wire__Message *message;
	     frame_take(&standing->spool, LIMIT_FRAME_BYTES, &arena, &message, &ignored) && message;
	     arena_reset(&arena))
		link_send(link, message);
	arena_free(&arena);
	buffer_free(&standing->spool);
	notice.request = standing->request;
	FRAME_SET(notice, is_late, true);
	FRAME_SET(notice, dropped, standing->lost);
	FRAME_SET(notice, spent, standing->is_spent);
	if (notice.dropped || notice.spent)
		link_send(link, FRAME(EVENT, event, &notice));
	standing->lost = 0;
	standing->is_spent = false;
}

/* A rule whose JVMs have all ended is not claimed, and yet it wants their last events. */
static void end(struct nlm *nlm, struct standing *standing)
{
	trap_clear(&nlm->router, standing->request);
	if (nlm->uplink.joined)
		send_spool(standing);
	DL_DELETE(nlm->uplink.standings, standing);
	nlm->uplink.standing_count--;
	deputy_free(standing->deputy);
	timer_free(standing->expiry);
	timer_free(standing->census);
	buffer_free(&standing->spool);
	free(standing);
}

static void on_expiry(void *data)
{
	struct standing *standing = data;

	end(standing->nlm, standing);
}

static void send_cover(void *data)
{
	const struct standing *standing = data;
	Wire__Event notice = WIRE__EVENT__INIT;

	notice.request = standing->request;
	FRAME_SET(notice, covered, trap_count_covered(&standing->nlm->router, standing->request));
	if (standing->is_claimed)
		link_send(standing->nlm->uplink.link, FRAME(EVENT, event, &notice));
}

static void note_cover(void *standing)
{
	timer_soon(((struct standing *)standing)->census);
}

static void send_notice(void *data, Wire__Rows *batch)
{
	struct standing *standing = data;
	Wire__Event notice = WIRE__EVENT__INIT;

	notice.request = standing->request;
	notice.rows = &batch;
	notice.n_rows = 1;
	send_or_keep(standing, &notice);
}

/*
 * An NDU that was away cannot know that the node has lost the rule meanwhile. For one that was not, this ends the gap.
 * The first request of a rule speaks for all.
 */
static void report_gap(struct standing *standing, const char *event)
{
	struct value unknown[] = {value_string("count"), VALUE_OF_NULL};
	struct answer answer;

	for (const struct standing *other = standing->nlm->uplink.standings; other; other = other->next)
		standing->has_told_gap |= other->tool == standing->tool && other->has_told_gap;
	if (standing->has_told_gap)
		return;
	standing->has_told_gap = true;
	answer_open_named(&answer, event, 0, send_notice, standing);
	answer_add(&answer, token_of_node(standing->nlm->router.node), STATUS_DROPPED,
	           arena_printf(&answer.arena,
	                        "node %s has been without this rule until now, and has kept no events for it",
	                        standing->nlm->name),
	           value_record(unknown, 1));
	answer_close(&answer);
}

static void add(struct nlm *nlm, const Wire__Call *call)
{
	struct standing *standing = malloc(sizeof(*standing));
	Wire__Call plain = *call;

	if (!standing) {
		link_close(nlm->uplink.link, "out of memory");
		return;
	}
	*standing = (struct standing){.nlm = nlm,
	                              call->request,
	                              call->tool,
	                              true,
	                              .expiry = timer_new(nlm->daemon.loop, on_expiry, standing),
	                              timer_new(nlm->daemon.loop, send_cover, standing),
	                              deputy_new(&nlm->router, call, send_or_keep, standing)};
	DL_APPEND(nlm->uplink.standings, standing);
	nlm->uplink.standing_count++;
	/* The text is for the deputy alone. */
	plain.standing.len = 0;
	if (call->is_patient && !nlm->uplink.is_newcomer)
		report_gap(standing, call->service);
	if (standing->expiry && standing->census) {
		note_cover(standing);
		relay_call(&nlm->uplink.relay, &plain,
		           (struct trap_sink){is_congested, deliver, standing, .note_cover = note_cover});
	} else {
		link_close(nlm->uplink.link, "out of memory");
	}
	if (!trap_is_set(&nlm->router, call->request))
		end(nlm, standing);
}

/* Its trap stays as it is, so the JVMs miss nothing. */
static void claim(struct standing *standing, const Wire__Call *call)
{
	struct nlm *nlm = standing->nlm;
	const struct service *event = catalogue_find(call->service);

	timer_stop(standing->expiry);
	trap_report_drops(&nlm->router, call->request);
	standing->is_claimed = true;
	send_spool(standing);
	send_cover(standing);
	relay_confirm(&nlm->uplink.relay, call->id,
	              event && event->object == KIND_NODE ? 1 : trap_count_covered(&nlm->router, call->request));
}

bool standings_take(struct nlm *nlm, const Wire__Message *message)
{
	const Wire__Call *call = message->body_case == WIRE__MESSAGE__BODY_CALL ? message->call : NULL;
	struct standing *standing =
		find(nlm, call                                               ? call->request
	                  : message->body_case == WIRE__MESSAGE__BODY_UNTRAP ? message->untrap->request
	                                                                     : 0);
	bool is_rule = call && call->request && call->has_standing;

	if (standing && is_rule && standing->tool == call->tool && !standing->is_stale) {
		claim(standing, call);
		return true;
	}
	if (standing)
		end(nlm, standing);
	if (is_rule)
		add(nlm, call);
	return is_rule;
}

bool standings_keep_tallies(struct nlm *nlm, Wire__Tallies *tallies)
{
	struct standing *standing = find(nlm, tallies->request);

	if (!standing || standing->is_claimed)
		return false;
	keep(standing, FRAME(TALLIES, tallies, tallies), tallies->fired + !tallies->fired);
	return true;
}

void standings_lose_ndu(struct nlm *nlm)
{
	for (struct standing *standing = nlm->uplink.standings; standing; standing = standing->next) {
		standing->is_claimed = standing->has_told_gap = false;
		timer_stop(standing->expiry);
	}
}

void standings_await_claims(struct nlm *nlm)
{
	for (struct standing *standing = nlm->uplink.standings; standing; standing = standing->next)
		if (!standing->is_claimed)
			timer_start(standing->expiry, LIMIT_UNCLAIMED);
}

void standings_outdate(struct nlm *nlm)
{
	for (struct standing *standing = nlm->uplink.standings; standing; standing = standing->next)
		standing->is_stale = true;
}

void standings_end(struct nlm *nlm)
{
	while (nlm->uplink.standings)
		end(nlm, nlm->uplink.standings);
}
