/* Rows from HotSpot's perf counters, for JVMs with no agent. */
#include "protocol/base/text.h"
#include "tools/cli/jobs/job.h"
#include "tools/snmp/sources.h"

enum {
	NAME_LONGEST = 96
};

struct counters {
	const struct omis_reply *reply;
	const struct index *jvm;
	struct entries *entries;
};

/* The next counter that matches. *at starts at 0. */
static const struct omis_row *next(const struct counters *counters, const char *glob, size_t *at)
{
	for (const struct omis_row *row; (row = job_next(counters->reply, "jvm_get_counters", at));) {
		const char *name = omis_value_text(omis_row_get(row, "name"));

		if (name && text_matches(glob, name))
			return row;
	}
	return NULL;
}

/* Their sum, or the greatest. -1 if there is none. */
static int64_t fold(const struct counters *counters, const char *glob, bool is_sum)
{
	const struct omis_row *row;
	int64_t result = -1;

	for (size_t at = 0; (row = next(counters, glob, &at));) {
		int64_t number = omis_value_int(omis_row_get(row, "value"));

		if (!is_sum || result < 0)
			result = number > result ? number : result;
		else if (__builtin_add_overflow(result, number, &result))
			return -1;
	}
	return result;
}

static int64_t sum(const struct counters *counters, const char *glob)
{
	return fold(counters, glob, true);
}

static int64_t sum_of_two(const struct counters *counters, const char *one, const char *other)
{
	int64_t first = sum(counters, one);
	int64_t second = sum(counters, other);

	return first < 0 || second < 0 || first > INT64_MAX - second ? -1 : first + second;
}

static void read_usage(const struct counters *counters)
{
	struct entry *entry = entries_add(counters->entries, TABLE_USAGE, counters->jvm);
	const char *policy = omis_value_text(omis_row_get(next(counters, "sun.gc.policy.name", &(size_t){0}), "value"));
	int64_t total = sum_of_two(counters, "java.cls.loadedClasses", "java.cls.sharedLoadedClasses");
	int64_t unloaded = sum_of_two(counters, "java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses");

	entry_set_number(entry, "heap_used", sum(counters, "sun.gc.generation.?.space.?.used"));
	entry_set_number(entry, "heap_committed", sum(counters, "sun.gc.generation.?.capacity"));
	/* Where generations are made of regions, each of them may grow to the whole heap. */
	entry_set_number(entry, "heap_max",
	                 fold(counters, "sun.gc.generation.?.maxCapacity", policy && strchr(policy, ':')));
	entry_set_number(entry, "threads_live", sum(counters, "java.threads.live"));
	entry_set_number(entry, "threads_peak", sum(counters, "java.threads.livePeak"));
	entry_set_number(entry, "threads_daemon", sum(counters, "java.threads.daemon"));
	entry_set_number(entry, "threads_started", sum(counters, "java.threads.started"));
	entry_set_number(entry, "classes_loaded", total < 0 || unloaded < 0 ? -1 : total - unloaded);
	entry_set_number(entry, "classes_total", total);
	entry_set_number(entry, "classes_unloaded", unloaded);
	entry_set_number(entry, "compile_time", sum(counters, "java.ci.totalTime"));
}

/* A pool or a collector is a family of counters, such as sun.gc.collector.0.*. Each pair is a column and a member. */
static struct entry *add_family(const struct counters *counters, enum table_id table, const char *name,
                                const char *sibling, const char *const (*pairs)[2])
{
	struct index index = *counters->jvm;
	char member[NAME_LONGEST];

	index_add_key(&index, name);
	struct entry *entry = entries_add(counters->entries, table, &index);

	entries_set_text(counters->entries, entry, "name", name);
	for (; **pairs; pairs++) {
		snprintf(member, sizeof(member), "%.*s.%s", (int)(strrchr(sibling, '.') - sibling), sibling,
		         (*pairs)[1]);
		entry_set_number(entry, (*pairs)[0], sum(counters, member));
	}
	return entry;
}

static void add_families(const struct counters *counters, enum table_id table, const char *glob,
                         const char *const (*pairs)[2])
{
	const struct omis_row *row;

	for (size_t at = 0; (row = next(counters, glob, &at));) {
		const char *name = omis_value_text(omis_row_get(row, "value"));

		/* G1 calls its old generation's only space just that. */
		name = name && strcmp(name, "space") == 0 ? "old" : name;
		struct entry *entry =
			name ? add_family(counters, table, name, omis_value_text(omis_row_get(row, "name")), pairs)
			     : NULL;

		if (table == TABLE_POOLS)
			entry_set_number(entry, "heap", true);
	}
}

void counters_read(const struct omis_reply *reply, enum table_id table, const struct index *index,
                   struct entries *entries)
{
	static const char *const space[][2] = {
		{"init", "initCapacity"}, {"used", "used"}, {"committed", "capacity"}, {"max", "maxCapacity"}, {0}};
	/* Its maxCapacity is what is reserved so far, and no limit. */
	static const char *const metaspace[][2] = {{"used", "used"}, {"committed", "capacity"}, {0}};
	static const char *const collector[][2] = {{"collections", "invocations"}, {"collection_time", "time"}, {0}};
	struct counters counters = {reply, index, entries};

	if (table == TABLE_USAGE)
		read_usage(&counters);
	if (table == TABLE_COLLECTORS)
		add_families(&counters, table, "sun.gc.collector.?.name", collector);
	if (table != TABLE_POOLS)
		return;
	add_families(&counters, table, "sun.gc.generation.?.space.?.name", space);
	/* It is 0 until the first collection. */
	if (sum(&counters, "sun.gc.metaspace.used") > 0)
		entry_set_number(add_family(&counters, table, "Metaspace", "sun.gc.metaspace.", metaspace), "heap",
		                 false);
}
