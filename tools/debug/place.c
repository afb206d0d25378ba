#include "tools/debug/place.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "tools/cli/jobs/job.h"
#include "tools/debug/stops.h"

#define USAGE "name a place as Cart.java:42, com.shop.Cart:42 or Cart.total"

static const char *select_all(struct debugger *debugger, const char *selector, const char *name,
                              const char *const *endings)
{
	const char *list = "";

	for (; *endings; endings++)
		for (const char *const *start = (const char *[]){"", "*.", "*$", NULL}; *start; start++)
			list = debugger_text(debugger, "%s%s%s", list, *list ? ", " : "",
			                     debugger_select(debugger, selector,
			                                     debugger_text(debugger, "%s%s%s", *start, name, *endings),
			                                     debugger->jvms));
	return debugger_text(debugger, "[%s]", list);
}

const char *place_classes(struct debugger *debugger, const char *name, bool has_inner)
{
	return select_all(debugger, "classes", name, (const char *[]){"", has_inner ? "$*" : NULL, NULL});
}

/* A file's classes are known by its name alone, since they may not be loaded yet. */
static const char *classes_of_file(struct debugger *debugger, char *name)
{
	static const char *const extensions[] = {".java", ".kt", ".scala", ".groovy"};
	char *extension = strrchr(name, '.');
	const char *list = "";
	size_t kind = 0;

	while (kind < COUNT_OF(extensions) && !(extension && strcmp(extension, extensions[kind]) == 0))
		kind++;
	if (kind == COUNT_OF(extensions))
		return place_classes(debugger, name, true);
	*extension = '\0';
	name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
	for (const char *const *glob =
	             (const char *[]){"%s", "*.%s", "%s$*", "*.%s$*", kind == 1 ? "*%sKt*" : NULL, NULL};
	     *glob; glob++)
		list = debugger_text(
			debugger, "%s%s%s", list, *list ? ", " : "",
			debugger_select(debugger, "classes", debugger_text(debugger, *glob, name), debugger->jvms));
	return debugger_text(debugger, "[%s]", list);
}

static void add_spot(struct debugger *debugger, struct place *place, struct spot spot)
{
	for (size_t i = 0; i < place->count; i++)
		if (place->spots[i].line == spot.line && strcmp(place->spots[i].classes, spot.classes) == 0)
			return;
	place->spots = cli_grow(&debugger->scratch, place->spots, place->count, sizeof(spot));
	place->spots[place->count++] = spot;
}

/* Replicas of different builds have it at different lines, so each JVM gets its own. */
static bool read_method(struct debugger *debugger, const char *text, struct place *place)
{
	const struct omis_reply *reply =
		debugger_ask(debugger, ":method_get_info(%s, [\"class\", \"lines\"])",
	                     select_all(debugger, "methods", text, (const char *[]){"", NULL}));
	const struct omis_row *row;
	bool is_loaded = false;

	for (size_t at = 0; reply && (row = job_next(reply, "method_get_info", &at)); is_loaded = true) {
		const struct omis_value *first = omis_value_item(omis_row_get(row, "lines"), 0);

		if (first)
			add_spot(debugger, place,
			         (struct spot){debugger_text(debugger, "[%s]",
			                                     debugger_field(omis_row_columns(row), "class")),
			                       omis_value_int(first)});
	}
	if (place->count || !reply)
		return place->count;
	return is_loaded
	               ? debugger_complain(
				 debugger,
				 "%s has no lines: it is abstract or native, or its class was compiled without -g",
				 text)
	               : debugger_complain(
				 debugger,
				 "no loaded class has the method %s; a place such as Cart.java:42 waits for its class",
				 text);
}

bool place_read(struct debugger *debugger, const char *text, struct place *place)
{
	const struct frame *frame = stops_frame(debugger->current);
	const char *colon = strrchr(text, ':');
	const char *digits = colon ? colon + 1 : text;
	bool has_line = *digits && !digits[strspn(digits, "0123456789")];
	int64_t line = has_line ? strtoll(digits, NULL, 10) : 0;

	*place = (struct place){text};
	if (!*text || strpbrk(text, " \t") || (colon && (!has_line || colon == text)) ||
	    (!colon && !strchr(text, '.') && !frame))
		return debugger_complain(debugger, USAGE);
	if (!has_line)
		return read_method(debugger,
		                   strchr(text, '.') ? text : debugger_text(debugger, "%s.%s", frame->class, text),
		                   place);
	if (line < 1 || line > UINT16_MAX)
		return debugger_complain(debugger, "a line is a number from 1 to %d", UINT16_MAX);
	if (!colon)
		place->name = debugger_text(debugger, "%s:%" PRId64, frame->file, line);
	char *name = arena_copy(&debugger->scratch, colon ? text : frame->class,
	                        colon ? (size_t)(colon - text) : strcspn(frame->class, "$"));

	if (name)
		add_spot(debugger, place, (struct spot){classes_of_file(debugger, name), line});
	return name;
}
