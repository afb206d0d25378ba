/* JVMs of one name are replicas, and should run alike. */
#include <stdlib.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "tools/cli/doctor/doctor.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/table.h"

struct replica {
	const struct vital *vital;
	const char *traits;  /* each between line breaks */
	const char *changes; /* the same, of flags that were set while it ran; NULL if they are unknown */
	size_t alike;
};

/* Options with a path are left out, since each replica has logs of its own. */
static const char *list_traits(struct arena *arena, const struct omis_row *info)
{
	const struct omis_value *options = omis_row_get(info, "arguments");
	const char *traits = arena_printf(arena, "\nJDK %s\n", column_text(arena, info, "version"));

	for (size_t i = 0; i < omis_value_length(options); i++) {
		const char *option = value_safe_text(arena, omis_value_item(options, i));

		if (text_starts_with(option, "-X") && !strchr(option, '/'))
			traits = arena_printf(arena, "%s%s\n", traits, option);
	}
	return traits;
}

static void add_changes(struct examination *examination, struct replica *replicas)
{
	struct arena *arena = &examination->cli->arena;
	const struct omis_row *row;

	for (size_t at = 0; (row = job_next(examination->inside, "jvm_get_flags", &at));) {
		const struct vital *vital = vitals_find(&examination->vitals, omis_row_object(row));
		struct replica *replica = vital ? &replicas[vital - examination->vitals.items] : NULL;

		if (replica && !replica->changes)
			replica->changes = "";
		if (!replica || !omis_value_bool(omis_row_get(row, "writable")) ||
		    !omis_value_bool(omis_row_get(row, "changed")))
			continue;
		const char *name = column_text(arena, row, "name");
		const struct omis_value *value = omis_row_get(row, "value");
		const char *flag = omis_value_type(value) == OMIS_BOOL
		                           ? arena_printf(arena, "-XX:%c%s\n", omis_value_bool(value) ? '+' : '-', name)
		                           : arena_printf(arena, "-XX:%s=%s\n", name, column_text(arena, row, "value"));

		/* The JVM derives SoftMaxHeapSize from the heap's size. */
		if (!strchr(flag, '/') && strcmp(name, "SoftMaxHeapSize") != 0 && !strstr(replica->traits, flag))
			replica->changes = arena_printf(arena, "%s%s", replica->changes, flag);
	}
}

/* What the first has and the second lacks, between commas. */
static const char *subtract(struct arena *arena, const char *traits, const char *others)
{
	const char *list = "";

	for (const char *at = traits, *end; (end = strchr(at + 1, '\n')); at = end)
		if (!memmem(others, strlen(others), at, (size_t)(end - at) + 1))
			list = arena_printf(arena, "%s%s%.*s", list, *list ? ", " : "", (int)(end - at) - 1, at + 1);
	return list;
}

static int by_name(const void *left, const void *right)
{
	const struct vital *a = ((const struct replica *)left)->vital;
	const struct vital *b = ((const struct replica *)right)->vital;
	int order = strcmp(a->name, b->name);

	return order ? order : (a > b) - (a < b);
}

static void check_family(struct examination *examination, struct replica *family, size_t count)
{
	struct arena *arena = &examination->cli->arena;
	const struct replica *usual = family;
	bool knows_changes = true;

	for (size_t i = 0; i < count; i++)
		knows_changes &= family[i].changes != NULL;
	for (size_t i = 0; knows_changes && i < count; i++)
		family[i].traits = arena_printf(arena, "%s%s", family[i].traits, family[i].changes);
	for (size_t i = 0; i < count; i++) {
		size_t first = 0;

		while (strcmp(family[first].traits, family[i].traits) != 0)
			first++;
		usual = ++family[first].alike > usual->alike ? &family[first] : usual;
	}
	for (const struct replica *replica = family; replica < family + count; replica++) {
		const char *own = subtract(arena, replica->traits, usual->traits);
		const char *theirs = subtract(arena, usual->traits, replica->traits);

		if (*own || *theirs)
			doctor_find(examination, "odd replica", replica->vital->jvm,
			            arena_printf(arena, "':jvm_get_info([%s, %s], [\"version\", \"arguments\"])'",
			                         replica->vital->jvm, usual->vital->jvm),
			            "%s%s%s%s%s, unlike %s%s.", *own ? "has " : "", own, *own && *theirs ? " and " : "",
			            *theirs ? "lacks " : "", theirs, usual->vital->jvm,
			            usual->alike > 1 ? arena_printf(arena, " and %zu more", usual->alike - 1) : "");
	}
}

void doctor_check_siblings(struct examination *examination)
{
	const struct vitals *vitals = &examination->vitals;
	struct arena *arena = &examination->cli->arena;
	struct replica *replicas = vitals->count ? arena_array(arena, vitals->count, sizeof(*replicas)) : NULL;

	if (!replicas)
		return;
	for (size_t i = 0; i < vitals->count; i++)
		replicas[i] = (struct replica){
			&vitals->items[i],
			list_traits(arena, job_find(examination->outside, "jvm_get_info", vitals->items[i].jvm))};
	add_changes(examination, replicas);
	qsort(replicas, vitals->count, sizeof(*replicas), by_name);
	for (size_t first = 0, end = 0; first < vitals->count; first = end) {
		while (end < vitals->count && strcmp(replicas[end].vital->name, replicas[first].vital->name) == 0)
			end++;
		check_family(examination, replicas + first, end - first);
	}
}
