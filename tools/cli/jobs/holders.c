/* omis heap --holders: the root paths of a sample of instances, with those of one shape folded across JVMs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/data/typename.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/json.h"
#include "tools/cli/output/progress.h"
#include "tools/cli/output/table.h"

#define LARGE_HEAP ((int64_t)(1024 * MIB))

enum {
	SAMPLE_DEFAULT = 20,
	SHAPES_SHOWN = 5,
};

struct shape {
	UT_hash_handle hh;
	const char *text;
	const char *example; /* an object, and any thread */
	size_t count;
	double share; /* summed over the JVMs */
};

struct search {
	struct turns *turns;
	struct shape *shapes;
	size_t sampled;
	double total;
};

/* "byte[]" becomes a glob for "[B". Any other name may be a glob already. */
static const char *class_glob(struct arena *arena, const char *name)
{
	const char *brackets = strstr(name, "[]");
	const char *glob = *name == '[' ? name + strspn(name, "[") : name;
	size_t depth = (size_t)(glob - name);

	if (brackets) {
		const char *element = arena_printf(arena, "%.*s", (int)(brackets - name), name);

		depth = strlen(brackets) / 2;
		glob = arena_printf(arena, "L%s;", element);
		for (const char *letter = "ZBCSIJFD"; *letter; letter++)
			if (strcmp(typename_for_people(arena, arena_printf(arena, "[%c", *letter)),
			           arena_printf(arena, "%s[]", element)) == 0)
				glob = arena_printf(arena, "%c", *letter);
	}
	while (depth--)
		glob = arena_printf(arena, "\\[%s", glob);
	return glob;
}

static const char *part_of(struct arena *arena, const struct omis_value *step, const char *name)
{
	const struct omis_value *value = omis_value_get(step, name);

	return omis_value_type(value) == OMIS_NULL ? "?" : value_safe_text(arena, value);
}

static const char *describe_root(struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *first = omis_value_item(omis_row_get(row, "path"), 0);
	const char *root = column_text(arena, row, "root");

	if (strcmp(root, "static") == 0)
		return arena_printf(arena, "the static field %s.%s", part_of(arena, first, "class"),
		                    part_of(arena, first, "field"));
	if (strcmp(root, "stack") == 0)
		return "a local variable";
	return strcmp(root, "thread") == 0 ? "a running thread"
	       : strcmp(root, "jni") == 0  ? "native code, through JNI"
	                                   : "the JVM itself";
}

/* Without indexes, and without the links between the nodes of one list or tree. */
static void add_shape(struct buffer *out, struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *path = omis_row_get(row, "path");
	size_t length = omis_value_length(path);

	buffer_printf(out, "%s\n", describe_root(arena, row));
	for (size_t i = strcmp(column_text(arena, row, "root"), "static") == 0; i < length; i++) {
		const struct omis_value *step = omis_value_item(path, i);
		const char *class = part_of(arena, step, "class");
		const char *field = part_of(arena, step, "field");
		const struct omis_value *next = omis_value_item(path, i + 1);
		bool is_static = omis_value_get(step, "static");

		if (next && !is_static && !omis_value_get(next, "static") &&
		    strcmp(class, part_of(arena, next, "class")) == 0)
			continue;
		buffer_printf(out, "  -> %s%s", is_static ? "the class " : "", typename_for_people(arena, class));
		if (omis_value_int(omis_value_get(step, "skipped")))
			buffer_add_string(out, "\n  ...");
		else if (next && *field == '<')
			buffer_printf(out, ", by its %.*s", (int)strcspn(field + 1, ">"), field + 1);
		else if (next && *field != '[')
			buffer_printf(out, is_static ? ", by its static field %s" : ".%s", field);
		buffer_add_char(out, '\n');
	}
}

static void add_path(struct search *search, const struct omis_row *row, double share)
{
	struct arena *arena = &search->turns->cli->arena;
	struct buffer text = {0};
	struct shape *shape;

	add_shape(&text, arena, row);
	HASH_FIND_STR(search->shapes, buffer_string(&text), shape);
	if (!shape) {
		shape = cli_grow(arena, NULL, 0, sizeof(*shape));
		*shape =
			(struct shape){.text = arena_string(arena, buffer_string(&text)),
		                       .example = !omis_value_text(omis_row_get(row, "thread"))
		                                          ? arena_string(arena, omis_row_object(row))
		                                          : arena_printf(arena, "%s in thread %s", omis_row_object(row),
		                                                         column_text(arena, row, "thread"))};
		HASH_ADD_KEYPTR(hh, search->shapes, shape->text, strlen(shape->text), shape);
	}
	shape->count++;
	shape->share += share;
	search->total += share;
	search->sampled++;
	buffer_free(&text);
}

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
			add_path(search, row, share);
		else if (omis_row_status(row) != OMIS_STATUS_UNKNOWN_OBJECT || *omis_row_object(row) != 'o')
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

/* A field that has changed since the walk is "?", which fits any. */
static bool fits(const char *vague, const char *text)
{
	while (*vague && (*vague == *text || *vague == '?')) {
		text += *vague == '?' ? strcspn(text, "\n") : 1;
		vague++;
	}
	return !*vague && !*text;
}

static void fold_vague_shapes(struct search *search)
{
	for (struct shape *vague = search->shapes, *next; vague; vague = next) {
		struct shape *shape = strchr(vague->text, '?') ? search->shapes : NULL;

		next = vague->hh.next;
		while (shape && (strchr(shape->text, '?') || !fits(vague->text, shape->text)))
			shape = shape->hh.next;
		if (shape) {
			shape->count += vague->count;
			shape->share += vague->share;
			HASH_DEL(search->shapes, vague);
		}
	}
}

static int by_share(const struct shape *a, const struct shape *b)
{
	return (a->share < b->share) - (a->share > b->share);
}

static void print_shapes(const struct search *search)
{
	struct arena *arena = &search->turns->cli->arena;
	const struct shape *shape = search->shapes;

	for (size_t i = 0; shape && i < SHAPES_SHOWN; shape = shape->hh.next, i++)
		printf("%s%sAbout %s%s (%zu of %zu sampled, such as %s) is held by\n  %s", i ? "\n" : "",
		       style(STYLE_BOLD), share_text(arena, shape->share / search->total), style(STYLE_PLAIN),
		       shape->count, search->sampled, shape->example, shape->text);
	if (shape)
		printf("\nThese are %d of %u shapes; --json lists every path.\n", SHAPES_SHOWN,
		       HASH_COUNT(search->shapes));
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
	const char *glob = job_quote(cli, class_glob(&cli->arena, cli->flags[FLAG_HOLDERS]));
	int64_t count = cli_number(cli, FLAG_COUNT, LIMIT_CONVERTED_INSTANCES);
	struct search search = {turns};
	bool has_class = false;

	confirm_long_pauses(turns);
	omis_on_progress(cli->omis, on_progress, &cli->arena);
	for (size_t i = 0; turns_include(turns, i); i++)
		has_class |= search_in(&search, turns->lists[i], glob, count ? count : SAMPLE_DEFAULT);
	fold_vague_shapes(&search);
	HASH_SORT(search.shapes, by_share);
	if (!cli->flags[FLAG_JSON])
		print_shapes(&search);
	if (turns->halted && turns->count > 1)
		cli_note("a JVM may still be paused, so no further one was asked; raise --timeout");
	if (turns->count && !has_class) {
		cli_note("no class is named %s; give its full name, as `omis heap` shows it", cli->flags[FLAG_HOLDERS]);
		cli_raise_status(cli, EXIT_SOME_FAILED);
	} else if (!search.sampled && !cli->status && !cli->flags[FLAG_EXPLAIN]) {
		cli_note("nothing keeps an instance of that class alive");
	}
	HASH_CLEAR(hh, search.shapes);
}
