#include "tools/cli/measure/vitals.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/clock.h"
#include "protocol/base/text.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/table.h"

/* The policy comes before the capacities, which are read by it. */
const char *vitals_request(struct arena *arena, const char *targets, const char *columns)
{
	static const char *const globs[] = {"sun.gc.policy.name",
	                                    "sun.gc.generation.?.maxCapacity",
	                                    "sun.gc.generation.?.space.?.used",
	                                    "sun.gc.collector.?.time",
	                                    "sun.gc.cause",
	                                    "sun.rt.safepointSyncTime",
	                                    "java.threads.live",
	                                    NULL};
	const char *request =
		arena_printf(arena, ":jvm_get_info(%s, [" JOB_NAMES ", \"attached\", \"stopped\", \"cpu_time\"%s])",
	                     targets, columns);

	for (const char *const *glob = globs; *glob; glob++)
		request = arena_printf(arena, "%s\n  jvm_get_counters(%s, \"%s\")", request, targets, *glob);
	return request;
}

static int compare_to_jvm(const void *jvm, const void *vital)
{
	const char *other = ((const struct vital *)vital)->jvm;
	size_t length = strlen(jvm);

	return length == strlen(other) ? strcmp(jvm, other) : length < strlen(other) ? -1 : 1;
}

struct vital *vitals_find(const struct vitals *vitals, const char *jvm)
{
	return vitals->count ? bsearch(jvm, vitals->items, vitals->count, sizeof(struct vital), compare_to_jvm) : NULL;
}

static void add_to(int64_t *sum, int64_t number)
{
	*sum = (*sum < 0 ? 0 : *sum) + number;
}

/* Where generations are made of regions, each of them may grow to the whole heap. */
static void read_counter(struct vital *vital, bool *has_fixed_generations, const char *name,
                         const struct omis_value *value)
{
	int64_t number = omis_value_int(value);

	if (text_matches("*.policy.name", name))
		*has_fixed_generations = omis_value_text(value) && strchr(omis_value_text(value), ':');
	else if (text_matches("*.maxCapacity", name) && *has_fixed_generations)
		add_to(&vital->heap_max, number);
	else if (text_matches("*.maxCapacity", name))
		vital->heap_max = number > vital->heap_max ? number : vital->heap_max;
	else if (text_matches("*.space.?.used", name))
		add_to(&vital->heap_used, number);
	else if (text_matches("*.collector.?.time", name))
		add_to(&vital->gc_time, number);
	else if (text_matches("*.cause", name))
		vital->collecting = omis_value_length(value) && strcmp(omis_value_text(value), "No GC") != 0;
	else if (text_matches("*SyncTime", name))
		vital->safepoint_sync = number;
	else if (text_matches("*.threads.live", name))
		vital->threads = number;
}

static double share_of(int64_t now, int64_t before, int64_t elapsed)
{
	return before < 0 || now < before ? -1 : (double)(now - before) / (double)elapsed;
}

static void compare(struct vital *vital, const struct vital *before, int64_t elapsed)
{
	vital->cpu_share = share_of(vital->cpu_time, before->cpu_time, elapsed);
	vital->gc_share = share_of(vital->gc_time, before->gc_time, elapsed);
	/* A pause is counted when it ends. */
	vital->gc_share = vital->gc_share > 1 ? 1 : vital->gc_share;
	vital->has_reached_safepoint = vital->safepoint_sync != before->safepoint_sync;
}

void vitals_read(struct vitals *vitals, const struct omis_reply *reply, const struct vitals *earlier)
{
	struct arena *arena = &vitals->arena;
	const struct omis_row *row;

	vitals->time = clock_steady();
	for (size_t at = 0; (row = job_next(reply, "jvm_get_info", &at));) {
		const struct omis_value *cpu_time = omis_row_get(row, "cpu_time");

		vitals->items = cli_grow(arena, vitals->items, vitals->count, sizeof(struct vital));
		vitals->items[vitals->count++] = (struct vital){
			arena_string(arena, omis_row_object(row)),
			column_text(arena, row, "name"),
			column_text(arena, row, "node_name"),
			omis_value_int(omis_row_get(row, "pid")),
			omis_value_bool(omis_row_get(row, "attached")),
			omis_value_bool(omis_row_get(row, "stopped")),
			.cpu_time = omis_value_type(cpu_time) == OMIS_NULL ? -1 : omis_value_int(cpu_time),
			.gc_time = -1,
			.heap_used = -1,
			.heap_max = -1,
			.threads = -1,
			.safepoint_sync = -1,
			.cpu_share = -1,
			.gc_share = -1};
	}
	bool *fixed = arena_array(arena, vitals->count, sizeof(bool));

	for (size_t at = 0; fixed && (row = job_next(reply, "jvm_get_counters", &at));) {
		struct vital *vital = vitals_find(vitals, omis_row_object(row));
		const char *name = omis_value_text(omis_row_get(row, "name"));

		if (vital && name)
			read_counter(vital, &fixed[vital - vitals->items], name, omis_row_get(row, "value"));
	}
	for (size_t i = 0; i < vitals->count; i++) {
		const struct vital *before = vitals_find(earlier, vitals->items[i].jvm);

		if (before)
			compare(&vitals->items[i], before, vitals->time - earlier->time);
	}
}

void vitals_free(struct vitals *vitals)
{
	arena_free(&vitals->arena);
	*vitals = (struct vitals){vitals->arena};
}
