/* omis heap --holders: the root paths of a sample of instances, with those of one shape folded across JVMs. */
#include <inttypes.h>

#include "protocol/limits.h"
#include "tools/cli/jobs/classname.h"
#include "tools/cli/jobs/shapes.h"
#include "tools/cli/output/json.h"
#include "tools/cli/output/progress.h"
#include "tools/cli/output/table.h"

#define LARGE_HEAP ((int64_t)(1024 * MIB))

enum {
	SAMPLE_DEFAULT = 20
};

struct search {
	struct turns *turns;
	struct shapes shapes;
};

static void on_progress(const char *object, uint64_t done, uint64_t total, void *arena)
{
	progress_show(arena_printf(arena, "walking the heap of %s", object), done, total);
}

/* An instance that was garbage by then is no failure. */
static void find_paths(struct search *search, const struct omis_reply *sample, const char *objects)
{
	struct cli *cli = search->turns->cli;
	struct omis_reply *paths =
		job_send(cli, arena_printf(&cli->arena, "%s:object_get_root_path([%s])", sample ? "" : "# ", objects));
	const struct omis_row *row;

	progress_clear();
	for (size_t i = 0; (row = omis_reply_row(paths, i)); i++) {
		double share = omis_value_real(
			omis_row_get(job_find(sample, "class_get_instances", omis_row_object(row)), "share"));

		search->turns->halted |= omis_row_status(row) == OMIS_STATUS_TIMEOUT;
		if (omis_row_status(row) == OMIS_STATUS_OK && cli->flags[FLAG_JSON]) {
			json_t *object = json_of_row(row);

			json_object_set_new(object, "share", json_real(share));
			json_print(object);
		}
		if (omis_row_status(row) == OMIS_STATUS_OK)
			shapes_add_path(&search->shapes, row, share);
		else if (omis_row_status(row) != OMIS_STATUS_UNKNOWN_OBJECT || !omis_row_object(row) ||
		         *omis_row_object(row) != 'o')
			job_report_row(cli, row);
	}
	omis_reply_free(paths);
}

/* False if these JVMs have not loaded the class. */
static bool search_in(struct search *search, const char *targets, const char *glob, int64_t count)
{
	struct cli *cli = search->turns->cli;
	struct omis_reply *sample =
		job_send(cli, arena_printf(&cli->arena, ":class_get_instances(classes(%s, %s), %" PRId64 ", true)",
	                                   glob, targets, count));
	const struct omis_row *row;
	struct buffer objects = {0};
	bool has_class = true;

	for (size_t i = 0; (row = omis_reply_row(sample, i)); i++) {
		search->turns->halted |= omis_row_status(row) == OMIS_STATUS_TIMEOUT;
		if (omis_row_status(row) == OMIS_STATUS_OK)
			buffer_printf(&objects, "%s%s", objects.length ? ", " : "", omis_row_object(row));
		else if (omis_row_status(row) == OMIS_STATUS_UNKNOWN_OBJECT && !omis_row_object(row))
			has_class = false;
		else
			job_report_row(cli, row);
	}
	if (objects.length || !sample)
		find_paths(search, sample, sample ? buffer_string(&objects) : "INSTANCES");
	buffer_free(&objects);
	omis_reply_free(sample);
	return has_class;
}

static void confirm_long_pauses(const struct turns *turns)
{
	struct cli *cli = turns->cli;
	const char *large = "";
	const struct omis_row *row;

	for (size_t i = 0; !cli->flags[FLAG_YES] && i < turns->count; i++) {
		struct omis_reply *reply =
			job_send(cli, arena_printf(&cli->arena, ":jvm_get_memory(%s, 1)", turns->lists[i]));

		for (size_t at = 0; (row = job_next(reply, "jvm_get_memory", &at));)
			if (omis_value_int(omis_row_get(row, "heap_used")) > LARGE_HEAP)
				large = arena_printf(&cli->arena, "%s\n  %s has %s in use", large,
				                     job_describe(cli, turns->names, omis_row_object(row)),
				                     column_text(&cli->arena, row, "heap_used"));
		omis_reply_free(reply);
	}
	if (*large)
		job_confirm(cli, "this pauses a JVM several times, each for up to 5 s for each GiB of live objects",
		            large);
}

void heap_show_holders(struct turns *turns)
{
	struct cli *cli = turns->cli;
	int64_t count = cli_number(cli, FLAG_COUNT, LIMIT_CONVERTED_INSTANCES);
	const char *glob = job_quote(cli, classname_resolve(turns, cli->flags[FLAG_HOLDERS]));
	struct search search = {turns, {&cli->arena}};
	bool has_class = false;

	confirm_long_pauses(turns);
	omis_on_progress(cli->omis, on_progress, &cli->arena);
	for (size_t i = 0; turns_include(turns, i); i++)
		has_class |= search_in(&search, turns->lists[i], glob, count ? count : SAMPLE_DEFAULT);
	shapes_rank(&search.shapes);
	if (!cli->flags[FLAG_JSON])
		shapes_print(&search.shapes);
	if (turns->halted && turns->count > 1)
		cli_note("a JVM may still be paused, so no further one was asked; raise --timeout");
	if (turns->count && !has_class) {
		cli_note("no loaded class is named %s; `omis heap` lists those that fill the heap",
		         cli->flags[FLAG_HOLDERS]);
		cli_raise_status(cli, EXIT_SOME_FAILED);
	} else if (!search.shapes.sampled && !cli->status && !cli->flags[FLAG_EXPLAIN]) {
		cli_note("nothing keeps an instance of that class alive");
	}
	shapes_free(&search.shapes);
}
