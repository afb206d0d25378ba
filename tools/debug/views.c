#include "tools/debug/views.h"

#include <string.h>

#include "protocol/data/token.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"
#include "tools/debug/snare.h"
#include "tools/debug/stops.h"

/* False after a complaint. */
static bool read_number(struct debugger *debugger, const char *text, size_t *number)
{
	*number = *text ? strtoul(text, NULL, 10) : *number;
	return !text[strspn(text, "0123456789")] || debugger_complain(debugger, "\"%s\" is no whole number", text);
}

void views_backtrace(struct debugger *debugger, const char *rest)
{
	size_t most = SIZE_MAX;
	const struct stop *stop = read_number(debugger, rest, &most) ? stops_require(debugger) : NULL;

	for (size_t i = 0; stop && i < stop->stack.count && i < most; i++) {
		const struct frame *frame = &stop->stack.frames[i];

		if (i && !frame->index)
			debugger_say(debugger, "    -- called over RMI by %s --", frame->owner);
		debugger_say(debugger, "#%-2zu %s", i, frame->text);
	}
	if (stop && most < stop->stack.count)
		debugger_say(debugger, "    -- %zu more --", stop->stack.count - most);
	else if (stop && stop->stack.ending)
		debugger_say(debugger, "    -- %s --", stop->stack.ending);
}

static void choose_frame(struct debugger *debugger, const char *rest, int direction)
{
	struct stop *stop = stops_require(debugger);
	size_t number = direction ? 1 : stop ? stop->frame : 0;

	if (!stop || !read_number(debugger, rest, &number))
		return;
	size_t frame = !direction ? number : direction > 0 ? stop->frame + number : stop->frame - number;

	if (frame >= stop->stack.count || number >= stop->stack.count) {
		debugger_complain(debugger, "there is no such frame; the stack has 0 to %zu", stop->stack.count - 1);
		return;
	}
	if (stop->stack.frames[frame].thread != stops_frame(stop)->thread)
		debugger_say(debugger, "In %s:", stop->stack.frames[frame].owner);
	stop->frame = frame;
	stops_show_frame(debugger, stop);
}

void views_frame(struct debugger *debugger, const char *rest)
{
	choose_frame(debugger, rest, 0);
}

void views_up(struct debugger *debugger, const char *rest)
{
	choose_frame(debugger, rest, 1);
}

void views_down(struct debugger *debugger, const char *rest)
{
	choose_frame(debugger, rest, -1);
}

static void list_all(struct debugger *debugger, const char *glob)
{
	enum {
		FRAMES_SEARCHED = 64 /* for one of the application's */
	};
	const struct omis_reply *reply =
		debugger_ask(debugger, ":thread_get_backtrace(%s, %d)",
	                     debugger_select(debugger, "threads", glob, debugger->jvms), FRAMES_SEARCHED);
	struct arena *arena = &debugger->scratch;
	const struct omis_row *row;
	struct table table;

	debugger_check(debugger, reply);
	table_open_with(&table, arena, (const char *[]){"THREAD", "NAME", "STATE", "AT", NULL});
	for (size_t at = 0; reply && (row = job_next(reply, "thread_get_backtrace", &at));) {
		table_add_text(&table, omis_row_object(row));
		table_add_value(&table, omis_row_get(row, "name"));
		table_add_text(&table, omis_value_bool(omis_row_get(row, "suspended"))
		                               ? "stopped"
		                               : column_text(arena, row, "state"));
		table_add_text(&table, stack_place(arena, row));
	}
	table_print(&table);
}

void views_threads(struct debugger *debugger, const char *rest)
{
	snares_take_news(debugger);
	if (*rest || !debugger->stops) {
		if (!*rest)
			debugger_say(debugger, "No thread is stopped.");
		list_all(debugger, *rest ? rest : "*");
		return;
	}
	for (const struct stop *stop = debugger->stops; stop; stop = stop->next)
		debugger_say(debugger, "%c %u  %s, %s %s", stop == debugger->current ? '*' : ' ', stop->number,
		             stop->stack.owner, stop->step ? "stepping from" : "at",
		             stop->stack.frames[stop->base].text);
	debugger_say(debugger, "`threads *` lists the others too.");
}

/* NULL after a complaint. */
static const char *find_thread(struct debugger *debugger, const char *name)
{
	struct token token;

	if (token_parse(name, strlen(name), &token) && token.kind == KIND_THREAD)
		return name;
	const struct omis_reply *reply = debugger_ask(debugger, ":thread_get_info(%s, 0)",
	                                              debugger_select(debugger, "threads", name, debugger->jvms));

	if (!debugger_check(debugger, reply))
		return NULL;
	if (omis_reply_count(reply) == 1)
		return omis_row_object(omis_reply_row(reply, 0));
	debugger_complain(debugger, "%zu threads match; `threads %s` has their tokens", omis_reply_count(reply), name);
	return NULL;
}

static void stop_thread(struct debugger *debugger, const char *thread)
{
	struct stack stack = {0};

	if (!debugger_check(debugger, debugger_ask(debugger, ":thread_suspend([%s])", thread)))
		return;
	if (stack_read(debugger, thread, &stack) &&
	    (stack.count || debugger_complain(debugger, "that thread has no Java frame"))) {
		debugger->current = NULL;
		stops_announce(debugger, stops_add(debugger, &stack, 0, SCOPE_THREAD), "As asked");
		return;
	}
	stack_free(&stack);
	if (!stops_are_frozen(debugger, thread))
		debugger_ask(debugger, ":thread_resume([%s])", thread);
}

void views_thread(struct debugger *debugger, const char *rest)
{
	bool is_number = !rest[strspn(rest, "0123456789")];

	snares_take_news(debugger);
	const char *thread = is_number ? NULL : find_thread(debugger, rest);
	struct stop *stop = thread      ? stops_find(debugger, thread)
	                    : !*rest    ? stops_require(debugger)
	                    : is_number ? debugger->stops
	                                : NULL;

	while (is_number && *rest && stop && stop->number != strtoul(rest, NULL, 10))
		stop = stop->next;
	if (stop) {
		debugger->current = stop;
		debugger_say(debugger, "In %s%s:", stop->stack.owner, stop->step ? ", which is on a step from" : "");
		stops_show_frame(debugger, stop);
	} else if (thread) {
		stop_thread(debugger, thread);
	} else if (is_number && *rest) {
		debugger_complain(debugger, "no stopped thread has that number; `threads` lists them");
	}
}
