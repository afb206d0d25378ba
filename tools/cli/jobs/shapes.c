#include "tools/cli/jobs/shapes.h"

#include <stdio.h>
#include <string.h>

#include "protocol/data/typename.h"
#include "tools/cli/output/table.h"

enum {
	SHAPES_SHOWN = 5
};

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

void shapes_add(struct shapes *shapes, const char *text, const char *example, double share)
{
	struct shape *shape;

	HASH_FIND_STR(shapes->first, text, shape);
	if (!shape) {
		shape = cli_grow(shapes->arena, NULL, 0, sizeof(*shape));
		*shape =
			(struct shape){.text = arena_string(shapes->arena, text), arena_string(shapes->arena, example)};
		HASH_ADD_KEYPTR(hh, shapes->first, shape->text, strlen(shape->text), shape);
	}
	shape->count++;
	shape->share += share;
	shapes->total += share;
	shapes->sampled++;
}

void shapes_add_path(struct shapes *shapes, const struct omis_row *row, double share)
{
	const char *example = omis_row_object(row);
	struct buffer text = {0};

	if (omis_value_text(omis_row_get(row, "thread")))
		example = arena_printf(shapes->arena, "%s in thread %s", example,
		                       column_text(shapes->arena, row, "thread"));
	add_shape(&text, shapes->arena, row);
	shapes_add(shapes, buffer_string(&text), example, share);
	buffer_free(&text);
}

/* A "?" stands for the rest of its line. */
static bool fits(const char *vague, const char *text)
{
	while (*vague && (*vague == *text || *vague == '?')) {
		text += *vague == '?' ? strcspn(text, "\n") : 1;
		vague += *vague == '?' ? strcspn(vague, "\n") : 1;
	}
	return !*vague && !*text;
}

/* NULL if several fit, since a guess would blame a field that may hold nothing of it. */
static struct shape *find_whole(const struct shapes *shapes, const char *vague)
{
	struct shape *found = NULL;

	for (struct shape *shape = shapes->first; shape; shape = shape->hh.next) {
		if (strchr(shape->text, '?') || !fits(vague, shape->text))
			continue;
		if (found)
			return NULL;
		found = shape;
	}
	return found;
}

static int by_share(const struct shape *a, const struct shape *b)
{
	return (a->share < b->share) - (a->share > b->share);
}

void shapes_rank(struct shapes *shapes)
{
	for (struct shape *vague = shapes->first, *next; vague; vague = next) {
		struct shape *whole = strchr(vague->text, '?') ? find_whole(shapes, vague->text) : NULL;

		next = vague->hh.next;
		if (whole) {
			whole->count += vague->count;
			whole->share += vague->share;
			HASH_DEL(shapes->first, vague);
		}
	}
	HASH_SORT(shapes->first, by_share);
}

void shapes_print(const struct shapes *shapes)
{
	const struct shape *shape = shapes->first;

	for (size_t i = 0; shape && i < SHAPES_SHOWN; shape = shape->hh.next, i++)
		printf("%s%sAbout %s%s (%zu of %zu sampled, such as %s) is held by\n  %s", i ? "\n" : "",
		       style(STYLE_BOLD), share_text(shapes->arena, shape->share / shapes->total), style(STYLE_PLAIN),
		       shape->count, shapes->sampled, shape->example, shape->text);
	if (shape)
		printf("\nThese are %d of %u shapes; --json lists every path.\n", SHAPES_SHOWN,
		       HASH_COUNT(shapes->first));
}

void shapes_free(struct shapes *shapes)
{
	HASH_CLEAR(hh, shapes->first);
}
