#include "lang/graph/waits.h"

struct server {
	UT_hash_handle hh;
	const struct waiter *thread; /* NULL if two claim the connection, as private addresses on two hosts can */
};

static const char *text_of(const struct value *row, const char *column)
{
	const struct value *value = value_field(row, column);

	return value && value_type_is_text(value->type) ? value->text : NULL;
}

static struct waiter *find(const struct waits *waits, const char *thread)
{
	struct waiter *waiter = NULL;

	if (thread)
		HASH_FIND_STR(waits->waiters, thread, waiter);
	return waiter;
}

bool waiter_is_in_call(const struct waiter *waiter)
{
	return waiter->via && waiter->lock && strcmp(waiter->via, "call") == 0;
}

static void add_server(struct waits *waits, const struct waiter *thread, const struct value *connection)
{
	struct server *server;

	HASH_FIND(hh, waits->servers, connection->text, connection->length, server);
	if (server) {
		server->thread = NULL;
	} else if ((server = arena_alloc(&waits->arena, sizeof(*server)))) {
		server->thread = thread;
		HASH_ADD_KEYPTR(hh, waits->servers, connection->text, connection->length, server);
		waits->arena.failed |= !HASH_ADDED(server);
	}
}

void waits_add(struct waits *waits, const char *thread, struct value row)
{
	const struct value *serves = value_field(&row, "serves");
	struct waiter *waiter = find(waits, thread) ? NULL : arena_alloc(&waits->arena, sizeof(*waiter));

	if (!waiter)
		return;
	*waiter = (struct waiter){.name = arena_string(&waits->arena, thread),
	                          .row = row,
	                          .via = text_of(&row, "via"),
	                          .lock = text_of(&row, "lock"),
	                          .waits_for = text_of(&row, "waits_for")};
	if (!token_parse(waiter->name, strlen(waiter->name), &waiter->token) || waiter->token.kind != KIND_THREAD)
		return;
	HASH_ADD_KEYPTR(hh, waits->waiters, waiter->name, strlen(waiter->name), waiter);
	waits->arena.failed |= !HASH_ADDED(waiter);
	for (size_t i = 0; serves && serves->type == VALUE_LIST && i < serves->length; i++)
		if (serves->items[i].type == VALUE_STRING)
			add_server(waits, waiter, &serves->items[i]);
}

static void link_waiter(const struct waits *waits, struct waiter *waiter)
{
	const struct server *server = NULL;

	if (waiter_is_in_call(waiter)) {
		HASH_FIND_STR(waits->servers, waiter->lock, server);
		waiter->waits_for = server && server->thread ? server->thread->name : NULL;
	}
	waiter->next = find(waits, waiter->waits_for);
}

/* Idle peers that each read one socket and write another look like a ring of calls, so a cycle needs a lock. */
static void mark_cycle(struct waiter *member)
{
	struct waiter *first = member;
	struct waiter *at = member;
	bool has_lock = false;

	do {
		has_lock |= !waiter_is_in_call(at);
		first = token_compare(&at->token, &first->token) < 0 ? at : first;
	} while ((at = at->next) != member);
	for (; has_lock && !at->cycle; at = at->next)
		at->cycle = first;
}

static void walk_from(struct waiter *start)
{
	struct waiter *at = start;
	size_t length = 0;

	for (; at && !at->visitor; at = at->next) {
		at->visitor = start;
		length += at->waits_for != NULL;
	}
	if (at && at->visitor == start)
		mark_cycle(at);
	if (at && !at->length && at->waits_for)
		return;
	length += at ? at->length : 0;
	for (struct waiter *each = start; each != at; each = each->next) {
		each->length = length;
		length -= each->waits_for != NULL;
	}
}

void waits_join(struct waits *waits)
{
	for (struct waiter *waiter = waits->waiters; waiter; waiter = waiter->hh.next)
		link_waiter(waits, waiter);
	for (struct waiter *waiter = waits->waiters; waiter; waiter = waiter->hh.next)
		walk_from(waiter);
}

void waits_free(struct waits *waits)
{
	HASH_CLEAR(hh, waits->waiters);
	HASH_CLEAR(hh, waits->servers);
	arena_free(&waits->arena);
}

const struct waiter *waits_longest_chain(const struct waits *waits)
{
	const struct waiter *best = NULL;

	for (const struct waiter *waiter = waits->waiters; waiter; waiter = waiter->hh.next)
		if (waiter->length > (best ? best->length : 0) ||
		    (best && waiter->length == best->length && token_compare(&waiter->token, &best->token) < 0))
			best = waiter;
	return best;
}

/* It is enough to start at the last lock of each chain. */
bool waits_have_loose_end(const struct waits *waits)
{
	for (const struct waiter *waiter = waits->waiters; waiter; waiter = waiter->hh.next) {
		const struct waiter *at = waiter->length && !waiter_is_in_call(waiter) ? waiter->next : NULL;

		for (; at && waiter_is_in_call(at); at = at->next)
			if (!at->waits_for)
				return true;
	}
	return false;
}

static bool is_same(const struct waiter *a, const struct waiter *b, const char *column)
{
	const struct value *left = value_field(&a->row, column);
	const struct value *right = value_field(&b->row, column);

	return left && right && left->type != VALUE_NULL && value_equal(left, right);
}

bool waits_confirm(const struct waits *earlier, const struct waiter *first)
{
	const struct waiter *at = first;

	do {
		const struct waiter *before = find(earlier, at->name);

		if (!before || !before->waits_for || strcmp(before->waits_for, at->waits_for) != 0 ||
		    !is_same(before, at, "via") || !is_same(before, at, "lock") || !is_same(before, at, "progress"))
			return false;
	} while ((at = at->next) != first);
	return true;
}
