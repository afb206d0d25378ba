/* The levels of loggers. These are errands. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "jvmlm/java/loggers.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/text.h"

typedef size_t logger_task(struct invocation *invocation, struct java *java, struct log_context context);

/* Each task gives the number of its rows. */
static enum status run(struct invocation *invocation, logger_task *task, size_t *rows)
{
	jvmtiError error = classes_read(&invocation->classes);
	struct log_context *contexts;
	struct java java;

	if (error)
		return invocation_fail_jvmti(invocation, error, "cannot look for loggers");
	if (!java_enter(&java, invocation->jni, JAVA_APPLICATION, &invocation->problem))
		return STATUS_UNSUPPORTED;
	for (size_t i = 0, count = logging_find(&java, &invocation->classes, &contexts); i < count; i++)
		*rows += task(invocation, &java, contexts[i]);
	return java_leave(&java, &invocation->problem);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In order, with the root under its common name. */
static size_t list_names(struct invocation *invocation, struct java *java, struct log_context context,
                         const char ***names)
{
	struct value list = frameworks[context.framework].list(java, context.object, &invocation->arena);
	size_t count = value_item_count(&list);

	if (!count || !(*names = arena_array(&invocation->arena, count, sizeof(char *))))
		return 0;
	for (size_t i = 0; i < count; i++)
		(*names)[i] = list.items[i].length ? list.items[i].text : LOGGING_ROOT;
	qsort(*names, count, sizeof(char *), compare_names);
	return count;
}

static struct log_levels read_levels(struct invocation *invocation, struct java *java, struct log_context context,
                                     const char *name)
{
	struct log_levels levels = {0};

	if (!java->thrown && vm_push_frame(java->jni)) {
		levels = frameworks[context.framework].read(java, context.object, logging_name(java, context, name),
		                                            &invocation->arena);
		java->thrown = (*java->jni)->PopLocalFrame(java->jni, java->thrown);
	}
	return levels;
}

static void write_logger(struct invocation *invocation, struct log_context context, const char *name, const char *level)
{
	answer_text(invocation->answer, "name", name);
	answer_text(invocation->answer, "level", level);
	answer_text(invocation->answer, "framework", frameworks[context.framework].name);
	answer_row(invocation->answer, token_of_jvm(invocation->jvm));
}

static size_t get_all(struct invocation *invocation, struct java *java, struct log_context context)
{
	const char **names = NULL;
	size_t count = list_names(invocation, java, context, &names);
	size_t rows = 0;

	for (size_t i = 0; i < count && !*invocation->cancelled; i++) {
		if ((i && strcmp(names[i - 1], names[i]) == 0) || !invocation_matches(invocation, 1, names[i]))
			continue;
		struct log_levels levels = read_levels(invocation, java, context, names[i]);

		if (java->thrown)
			break;
		answer_set(invocation->answer, "inherited", value_bool(!levels.own));
		write_logger(invocation, context, names[i], levels.effective);
		rows++;
	}
	return rows;
}

static bool has_logger(struct invocation *invocation, struct java *java, struct log_context context, const char *name)
{
	const char **names = NULL;

	for (size_t i = list_names(invocation, java, context, &names); i--;) {
		const char *rest = text_after(names[i], name);

		if (rest && (!*rest || *rest == '.'))
			return true;
	}
	return false;
}

static const char *chosen_name(const struct invocation *invocation)
{
	const char *name = call_argument(invocation->call, 1).text;

	return !*name || strcasecmp(name, LOGGING_ROOT) == 0 ? LOGGING_ROOT : name;
}

static size_t set_one(struct invocation *invocation, struct java *java, struct log_context context)
{
	const char *name = chosen_name(invocation);
	const char *level = logging_level(context.framework, call_argument(invocation->call, 2).text);

	if (!has_logger(invocation, java, context, name))
		return 0;
	const char *before = read_levels(invocation, java, context, name).own;

	if (java->thrown)
		return 0;
	if (!loggers_set(java, context, name, level, before, call_argument(invocation->call, 3).number)) {
		answer_fail(invocation->answer, token_of_jvm(invocation->jvm), STATUS_FAILED,
		            "the levels of %d loggers have been set already; set a package instead",
		            LIMIT_LOGGER_CHANGES);
		return 1;
	}
	level = read_levels(invocation, java, context, name).effective;
	if (java->thrown)
		return 0;
	answer_text(invocation->answer, "before", before);
	write_logger(invocation, context, name, level);
	return 1;
}

enum status logger_get(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	return run(invocation, get_all, &(size_t){0});
}

enum status logger_set(struct invocation *invocation, const struct subject *jvm)
{
	const char *level = call_argument(invocation->call, 2).text;
	struct value duration = call_argument(invocation->call, 3);
	bool inherits = strcasecmp(level, "INHERIT") == 0;
	size_t rows = 0;

	(void)jvm;
	if (!inherits && !logging_level(FRAMEWORK_JUL, level))
		return invocation_fail(
			invocation, STATUS_FAILED,
			"there is no level \"%.100s\"; give TRACE, DEBUG, INFO, WARN, ERROR, OFF, ALL or INHERIT",
			level);
	if (inherits && strcmp(chosen_name(invocation), LOGGING_ROOT) == 0)
		return invocation_fail(invocation, STATUS_FAILED,
		                       "the root logger has nothing to inherit from; give a level");
	if (duration.type != VALUE_NULL && (duration.number <= 0 || duration.number > LIMIT_LOGGER_TIME))
		return invocation_fail(
			invocation, STATUS_FAILED,
			"the duration must be above zero and at most a year; leave it out for a lasting change");
	enum status status = run(invocation, set_one, &rows);

	return rows || status != STATUS_OK
	               ? status
	               : invocation_fail(invocation, STATUS_UNKNOWN_OBJECT,
	                                 "the application has no such logger or package; logger_get lists them");
}
