#include "tools/snmp/collections.h"

#include <inttypes.h>

#include "tools/snmp/cache.h"
#include "tools/snmp/link.h"
#include "tools/snmp/sources.h"

struct list {
	uint64_t jvms[BOUND_COLLECTIONS];
	size_t count;
};

static struct list waiting; /* the first may be running */
static struct list failed;  /* the latest failures */
static bool is_running;

static size_t place_in(const struct list *list, uint64_t jvm)
{
	size_t at = 0;

	while (at < list->count && list->jvms[at] != jvm)
		at++;
	return at;
}

static void take_out(struct list *list, size_t at)
{
	if (at < list->count)
		memmove(list->jvms + at, list->jvms + at + 1, (--list->count - at) * sizeof(*list->jvms));
}

size_t collections_room(void)
{
	return BOUND_COLLECTIONS - waiting.count;
}

enum gc_state collections_state(uint64_t jvm)
{
	if (place_in(&waiting, jvm) < waiting.count)
		return GC_RUNNING;
	return place_in(&failed, jvm) < failed.count ? GC_FAILED : GC_IDLE;
}

void collections_add(uint64_t jvm)
{
	if (collections_state(jvm) == GC_RUNNING || !collections_room())
		return;
	take_out(&failed, place_in(&failed, jvm));
	waiting.jvms[waiting.count++] = jvm;
}

/* `error` is NULL after a success. */
static void finish_first(const char *error)
{
	uint64_t jvm = waiting.jvms[0];

	take_out(&waiting, 0);
	for (enum table_id table = TABLE_USAGE; table <= TABLE_COLLECTORS; table++)
		cache_expire(table, jvm);
	if (!error)
		return;
	cli_note("the collection in j_%" PRIu64 " failed: %s", jvm, error);
	if (failed.count == BOUND_COLLECTIONS)
		take_out(&failed, 0);
	failed.jvms[failed.count++] = jvm;
}

static void on_reply(const struct omis_reply *reply, void *unused)
{
	const struct omis_row *row = omis_reply_row(reply, 0);

	(void)unused;
	if (omis_reply_kind(reply) == OMIS_REPLY_END) {
		if (omis_reply_code(reply))
			finish_first(link_error());
		is_running = false;
		return;
	}
	finish_first(row ? omis_row_error(row) : "there was no answer");
	while (row && omis_row_status(row) == OMIS_STATUS_TIMEOUT && waiting.count)
		finish_first("it was not begun, since the JVM before it may still be paused");
}

void collections_tend(void)
{
	struct arena arena = ARENA(BOUND_SCRATCH_MEMORY);

	while (waiting.count && !is_running) {
		is_running = link_send(arena_printf(&arena, ":jvm_run_gc(%s)", sources_target(&arena, waiting.jvms[0])),
		                       on_reply, NULL);
		if (!is_running)
			finish_first(link_error());
	}
	arena_free(&arena);
}
