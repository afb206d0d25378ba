#include "tools/cli/measure/hot.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/table.h"

struct hot_entry {
	UT_hash_handle hh;
	int64_t cpu_time;
};

static int by_heat(const void *left, const void *right)
{
	const struct hot_thread *a = left;
	const struct hot_thread *b = right;

	return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
	                            : (a->cpu_time < b->cpu_time) - (a->cpu_time > b->cpu_time);
}

void hot_read(struct hot_look *look, const struct omis_reply *reply, const struct hot_look *earlier)
{
	const struct omis_row *row;

	look->time = clock_steady();
	for (size_t at = 0; (row = job_next(reply, "thread_get_info", &at));) {
		const struct omis_value *time = omis_row_get(row, "cpu_time");
		struct hot_thread thread = {arena_string(&look->arena, omis_row_object(row)),
		                            column_text(&look->arena, row, "name"), omis_value_int(time)};
		struct hot_entry *entry = cli_grow(&look->arena, NULL, 0, sizeof(*entry));
		const struct hot_entry *before;

		if (omis_value_type(time) == OMIS_NULL)
			continue;
		*entry = (struct hot_entry){.cpu_time = thread.cpu_time};
		HASH_ADD_KEYPTR(hh, look->index, thread.token, strlen(thread.token), entry);
		HASH_FIND_STR(earlier->index, thread.token, before);
		/* A thread that is new has used all its time since, unless its whole JVM is new to us. */
		double used = (double)(thread.cpu_time - (before ? before->cpu_time : 0)) /
		              (double)(look->time - earlier->time);

		thread.share = !earlier->count || (!before && used > 1) ? 0 : used < 1 ? used : 1;
		thread.is_carrier = omis_value_text(omis_row_get(row, "carries"));
		if (thread.is_carrier)
			thread.token = column_text(&look->arena, row, "carries");
		look->threads = cli_grow(&look->arena, look->threads, look->count, sizeof(thread));
		look->threads[look->count++] = thread;
	}
	if (look->count)
		qsort(look->threads, look->count, sizeof(struct hot_thread), by_heat);
}

const char *hot_targets(struct hot_look *look, size_t most, double least)
{
	struct buffer list = {0};

	for (size_t i = 0; i < look->count && i < most && look->threads[i].share >= least; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", look->threads[i].token);
	const char *targets = list.length ? arena_printf(&look->arena, "[%s]", buffer_string(&list)) : NULL;

	buffer_free(&list);
	return targets;
}

void hot_free(struct hot_look *look)
{
	HASH_CLEAR(hh, look->index);
	arena_free(&look->arena);
	*look = (struct hot_look){look->arena};
}

const char *hot_label(struct arena *arena, const struct hot_thread *thread, const struct omis_row *stack)
{
	return thread->is_carrier ? arena_printf(arena, "virtual \"%s\" on \"%s\"", column_text(arena, stack, "name"),
	                                         thread->name)
	                          : arena_printf(arena, "\"%s\"", thread->name);
}
