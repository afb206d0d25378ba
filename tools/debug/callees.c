#include "tools/debug/callees.h"

#include <string.h>

#include "protocol/data/token.h"
#include "protocol/data/typename.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"

struct class_set callees_open(struct debugger *debugger, const char *thread)
{
	return (struct class_set){debugger, debugger_text(debugger, "[%s]", job_jvm_of(thread))};
}

static bool has(const struct class_set *set, const char *name)
{
	size_t i = 0;

	while (i < set->count && strcmp(set->names[i], name) != 0)
		i++;
	return i < set->count;
}

void callees_add(struct class_set *set, const char *name)
{
	if (has(set, name))
		return;
	set->names = cli_grow(&set->debugger->scratch, set->names, set->count, sizeof(char *));
	set->names[set->count++] = name;
}

/* A lambda's code is in the class that has made it. */
static void add_own(struct class_set *set, const char *name)
{
	const char *lambda = strstr(name, "$$Lambda");

	if (*name && !typename_is_of_jdk(name) && !strchr(name, '[') && set->count < LIMIT_STEP_CLASSES)
		callees_add(set, lambda ? debugger_text(set->debugger, "%.*s", (int)(lambda - name), name) : name);
}

static const char *select_from(const struct class_set *set, size_t first)
{
	const char *list = "";

	for (size_t i = first; i < set->count; i++)
		list = debugger_text(set->debugger, "%s%s%s", list, *list ? ", " : "",
		                     debugger_select(set->debugger, "classes", set->names[i], set->jvm));
	return debugger_text(set->debugger, "[%s]", list);
}

const char *callees_select(const struct class_set *set)
{
	return select_from(set, 0);
}

static const char *name_of(struct debugger *debugger, const struct omis_value *class)
{
	struct token token;

	if (omis_value_type(class) != OMIS_TOKEN ||
	    !token_parse(omis_value_text(class), omis_value_length(class), &token))
		return "";
	const char *own = token_unescaped_name(&debugger->scratch, &token);
	char *name = arena_copy(&debugger->scratch, own, strlen(own));

	for (char *slash = name; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	return name ? name : "";
}

/* A method may be inherited. */
static void add_parents(struct class_set *set)
{
	for (size_t done = 0; done < set->count;) {
		const struct omis_reply *reply = debugger_ask(
			set->debugger, ":class_get_info(%s, [\"super\", \"interfaces\"])", select_from(set, done));
		const struct omis_row *row;

		done = set->count;
		for (size_t at = 0; reply && (row = job_next(reply, "class_get_info", &at));) {
			const struct omis_value *interfaces = omis_row_get(row, "interfaces");

			add_own(set, name_of(set->debugger, omis_row_get(row, "super")));
			for (size_t i = 0; i < omis_value_length(interfaces); i++)
				add_own(set, name_of(set->debugger, omis_value_item(interfaces, i)));
		}
	}
}

/* Each class that gets probes costs the JVM a pause, so only those that have code for one of the names are kept. */
static void keep_having(struct class_set *set, struct class_set *candidates, const struct class_set *methods)
{
	add_parents(candidates);
	const struct omis_reply *reply =
		candidates->count
			? debugger_ask(set->debugger, ":method_get_info(%s, [\"name\", \"class\", \"lines\"])",
	                               callees_select(candidates))
			: NULL;
	const struct omis_row *row;

	for (size_t at = 0; reply && (row = job_next(reply, "method_get_info", &at));) {
		const char *name = debugger_field(omis_row_columns(row), "name");

		if (omis_value_length(omis_row_get(row, "lines")) && has(methods, name))
			add_own(set, name_of(set->debugger, omis_row_get(row, "class")));
	}
}

/* The objects at hand tell which subclass a virtual call goes to. */
static void add_at_hand(struct class_set *set, const struct frame *frame)
{
	const struct omis_reply *reply =
		set->debugger->may_read
			? debugger_ask(set->debugger, ":thread_get_locals([%s], %zu)", frame->thread, frame->index)
			: NULL;
	const struct omis_row *row;

	for (size_t at = 0; reply && (row = job_next(reply, "thread_get_locals", &at));) {
		const struct omis_value *value = omis_row_get(row, "value");

		add_own(set, debugger_field(value, "@class"));
		for (size_t i = 0; i < omis_value_length(value); i++)
			add_own(set, debugger_field(omis_value_item(value, i), "@class"));
	}
}

/* Says whether one is a proxy, as an RMI stub is. */
static bool add_implementors(struct class_set *set, const struct class_set *declared)
{
	const struct omis_reply *reply =
		debugger_ask(set->debugger, ":interface_get_info(%s, [\"implementors\"])", callees_select(declared));
	const struct omis_row *row;
	bool has_proxy = false;

	for (size_t at = 0; reply && (row = job_next(reply, "interface_get_info", &at));) {
		const struct omis_value *implementors = omis_row_get(row, "implementors");

		for (size_t i = 0; i < omis_value_length(implementors); i++) {
			const char *name = name_of(set->debugger, omis_value_item(implementors, i));

			has_proxy |= strstr(name, "$Proxy") || strstr(name, "_Stub");
			add_own(set, name);
		}
	}
	return has_proxy;
}

/* A class that is not loaded yet gets its probes as it loads. */
static void add_unloaded(struct class_set *set, const struct class_set *declared)
{
	const struct omis_reply *reply =
		debugger_ask(set->debugger, ":method_get_info(%s, [\"class\"])", callees_select(declared));
	struct class_set linked = {set->debugger};
	const struct omis_row *row;

	for (size_t at = 0; reply && (row = job_next(reply, "method_get_info", &at));)
		callees_add(&linked, name_of(set->debugger, omis_row_get(row, "class")));
	for (size_t i = 0; i < declared->count; i++)
		if (!has(&linked, declared->names[i]))
			callees_add(set, declared->names[i]);
}

bool callees_of_line(struct class_set *set, const struct frame *frame)
{
	struct debugger *debugger = set->debugger;
	const struct omis_reply *reply =
		debugger_ask(debugger, ":method_get_info(%s, [\"calls\"])",
	                     debugger_select(debugger, "methods",
	                                     debugger_text(debugger, "%s.%s", frame->class, frame->method), set->jvm));
	struct class_set declared = {debugger, set->jvm};
	struct class_set candidates = declared;
	struct class_set methods = declared;
	const struct omis_row *row;

	for (size_t at = 0; reply && (row = job_next(reply, "method_get_info", &at));) {
		const struct omis_value *calls = omis_row_get(row, "calls");

		for (size_t i = 0; i < omis_value_length(calls); i++) {
			const struct omis_value *call = omis_value_item(calls, i);

			if (omis_value_int(omis_value_get(call, "line")) != frame->line)
				continue;
			add_own(&declared, debugger_field(call, "class"));
			add_own(&candidates, debugger_field(call, "class"));
			callees_add(&methods, debugger_field(call, "method"));
		}
	}
	if (!methods.count)
		return false;
	add_at_hand(&candidates, frame);
	bool may_be_remote = declared.count && add_implementors(&candidates, &declared);

	keep_having(set, &candidates, &methods);
	if (declared.count)
		add_unloaded(set, &declared);
	return may_be_remote;
}

void callees_of_target(struct class_set *set, const char *target, const char *method)
{
	const char *dot = strrchr(method, '.');
	struct class_set candidates = {set->debugger, set->jvm};
	struct class_set methods = candidates;

	add_own(&candidates, target);
	add_own(set, target);
	add_own(&candidates, debugger_text(set->debugger, "%.*s", dot ? (int)(dot - method) : 0, method));
	callees_add(&methods, dot ? dot + 1 : method);
	keep_having(set, &candidates, &methods);
}
