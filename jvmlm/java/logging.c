#include "jvmlm/java/logging.h"

#include <string.h>
#include <strings.h>

#include "jvmlm/vm/fields.h"
#include "protocol/base/containers.h"

#define JUL "java/util/logging/"
#define JUL_LEVEL "L" JUL "Level;"
#define JUL_LOGGER "L" JUL "Logger;"
#define LOGBACK "ch/qos/logback/classic/"
#define LOGBACK_LEVEL "L" LOGBACK "Level;"
#define LOG4J "org/apache/logging/log4j/"
#define LOG4J_LEVEL "L" LOG4J "Level;"
#define LOG4J_CONFIG "L" LOG4J "core/config/LoggerConfig;"

enum {
	SLF4J_STARTED = 3,
	ANCESTORS_MOST = 1000,
};

static jobjectArray array_of(struct java *java, jobject only)
{
	return only ? java_array(java, java_call_static(java, java_class(java, "java/util/Collections"),
	                                                "singletonList", "(" JAVA_OBJECT ")" JAVA_LIST, only)
	                                       .l)
	            : NULL;
}

static bool is_of_class(struct java *java, jobject object, const char *signature)
{
	return object && classes_extends(java->jni, (*java->jni)->GetObjectClass(java->jni, object),
	                                 (const char *[]){signature, NULL});
}

static const char *name_level(struct java *java, jobject level, struct arena *arena)
{
	return java_text(java, level, "toString", arena).text;
}

static void add_names(struct java *java, jobject loggers, struct arena *arena, struct value *names)
{
	jobjectArray array = java_array(java, loggers);

	for (jsize i = 0; i < java_length(java, array); i++) {
		jobject logger = java_item(java, array, i);

		value_append(arena, names, java_text(java, logger, "getName", arena));
		vm_drop(java->jni, logger);
	}
}

static jobjectArray jul_find(struct java *java, jclass entry)
{
	return array_of(java, java_call_static(java, entry, "getLogManager", "()L" JUL "LogManager;").l);
}

static struct value jul_list(struct java *java, jobject context, struct arena *arena)
{
	jobject names = java_call(java, context, "getLoggerNames", "()Ljava/util/Enumeration;").l;

	return java_strings(java,
	                    java_array(java, java_call_static(java, java_class(java, "java/util/Collections"), "list",
	                                                      "(Ljava/util/Enumeration;)Ljava/util/ArrayList;", names)
	                                             .l),
	                    arena);
}

/* Logger.getLogger asks for its caller, and a native thread has none. */
static jobject jul_logger(struct java *java, jobject context, jstring name)
{
	jobject logger = java_call(java, context, "getLogger", "(" JAVA_STRING ")" JUL_LOGGER, name).l;

	if (logger)
		return logger;
	logger = java_new(java, java_class(java, JUL "Logger"), "(" JAVA_STRING JAVA_STRING ")V", name, NULL);
	java_call(java, context, "addLogger", "(" JUL_LOGGER ")Z", logger);
	return java_call(java, context, "getLogger", "(" JAVA_STRING ")" JUL_LOGGER, name).l;
}

static struct log_levels jul_read(struct java *java, jobject context, jstring name, struct arena *arena)
{
	jobject logger = jul_logger(java, context, name);
	struct log_levels levels = {0};

	for (int i = 0; logger && !levels.effective && i < ANCESTORS_MOST; i++) {
		levels.effective = name_level(java, java_call(java, logger, "getLevel", "()" JUL_LEVEL).l, arena);
		levels.own = i ? NULL : levels.effective;
		logger = java_call(java, logger, "getParent", "()" JUL_LOGGER).l;
	}
	return levels;
}

/* The manager holds its loggers weakly. */
static jobject jul_write(struct java *java, jobject context, jstring name, jstring level)
{
	jobject logger = jul_logger(java, context, name);

	java_call(java, logger, "setLevel", "(" JUL_LEVEL ")V",
	          level ? java_call_static(java, java_class(java, JUL "Level"), "parse", "(" JAVA_STRING ")" JUL_LEVEL,
	                                   level)
	                          .l
	                : NULL);
	return level ? logger : NULL;
}

static jobjectArray logback_find(struct java *java, jclass entry)
{
	jobject factory = fields_static(java->jni, entry, "INITIALIZATION_STATE").j == SLF4J_STARTED
	                          ? java_call_static(java, entry, "getILoggerFactory", "()Lorg/slf4j/ILoggerFactory;").l
	                          : NULL;

	return is_of_class(java, factory, "L" LOGBACK "LoggerContext;") ? array_of(java, factory) : NULL;
}

static struct value logback_list(struct java *java, jobject context, struct arena *arena)
{
	struct value names = value_list(NULL, 0);

	add_names(java, java_call(java, context, "getLoggerList", "()" JAVA_LIST).l, arena, &names);
	return names;
}

static jobject logback_logger(struct java *java, jobject context, jstring name)
{
	return java_call(java, context, "getLogger", "(" JAVA_STRING ")L" LOGBACK "Logger;", name).l;
}

static struct log_levels logback_read(struct java *java, jobject context, jstring name, struct arena *arena)
{
	jobject logger = logback_logger(java, context, name);

	return (struct log_levels){
		name_level(java, java_call(java, logger, "getLevel", "()" LOGBACK_LEVEL).l, arena),
		name_level(java, java_call(java, logger, "getEffectiveLevel", "()" LOGBACK_LEVEL).l, arena)};
}

/* The class comes from a level in use, since only the application's loader has it. */
static jobject parse_level(struct java *java, jobject other, const char *signature, jstring level)
{
	return level && other ? java_call_static(java, (*java->jni)->GetObjectClass(java->jni, other), "valueOf",
	                                         signature, level)
	                                .l
	                      : NULL;
}

static jobject logback_write(struct java *java, jobject context, jstring name, jstring level)
{
	jobject logger = logback_logger(java, context, name);
	jobject now = java_call(java, logger, "getEffectiveLevel", "()" LOGBACK_LEVEL).l;

	java_call(java, logger, "setLevel", "(" LOGBACK_LEVEL ")V",
	          parse_level(java, now, "(" JAVA_STRING ")" LOGBACK_LEVEL, level));
	return NULL;
}

static jobjectArray log4j_find(struct java *java, jclass entry)
{
	jobject factory = java_call_static(java, entry, "getFactory", "()L" LOG4J "spi/LoggerContextFactory;").l;

	if (!is_of_class(java, factory, "L" LOG4J "core/impl/Log4jContextFactory;"))
		return NULL;
	return java_array(
		java,
		java_call(java, java_call(java, factory, "getSelector", "()L" LOG4J "core/selector/ContextSelector;").l,
	                  "getLoggerContexts", "()" JAVA_LIST)
			.l);
}

static jobject log4j_configuration(struct java *java, jobject context)
{
	return java_call(java, context, "getConfiguration", "()L" LOG4J "core/config/Configuration;").l;
}

static struct value log4j_list(struct java *java, jobject context, struct arena *arena)
{
	jobject configured = java_call(java, log4j_configuration(java, context), "getLoggers", "()Ljava/util/Map;").l;
	struct value names = value_list(NULL, 0);

	value_append(arena, &names, value_string(""));
	add_names(java, java_call(java, configured, "values", "()Ljava/util/Collection;").l, arena, &names);
	add_names(java, java_call(java, context, "getLoggers", "()Ljava/util/Collection;").l, arena, &names);
	return names;
}

/* The logger's own entry, or else that of its nearest ancestor. */
static jobject log4j_entry(struct java *java, jobject configuration, jstring name, bool *is_own)
{
	jobject entry = java_call(java, configuration, "getLoggerConfig", "(" JAVA_STRING ")" LOG4J_CONFIG, name).l;

	*is_own = java_call(java, name, "equals", "(" JAVA_OBJECT ")Z",
	                    java_call(java, entry, "getName", "()" JAVA_STRING).l)
	                  .j;
	return entry;
}

static struct log_levels log4j_read(struct java *java, jobject context, jstring name, struct arena *arena)
{
	bool is_own;
	jobject entry = log4j_entry(java, log4j_configuration(java, context), name, &is_own);

	return (struct log_levels){is_own ? name_level(java, fields_object(java->jni, entry, "level"), arena) : NULL,
	                           name_level(java, java_call(java, entry, "getLevel", "()" LOG4J_LEVEL).l, arena)};
}

static jobject log4j_new_entry(struct java *java, jobject other, jstring name, jobject level)
{
	JNIEnv *jni = java->jni;
	jclass class = other ? (*jni)->GetObjectClass(jni, other) : NULL;

	while (class && classes_extends(jni, (*jni)->GetSuperclass(jni, class), (const char *[]){LOG4J_CONFIG, NULL}))
		class = (*jni)->GetSuperclass(jni, class);
	return java_new(java, class, "(" JAVA_STRING LOG4J_LEVEL "Z)V", name, level, JNI_TRUE);
}

static bool log4j_is_bare(struct java *java, jobject entry)
{
	return java_call(java, entry, "isAdditive", "()Z").j && !java_call(java, entry, "hasFilter", "()Z").j &&
	       java_call(java, java_call(java, entry, "getAppenders", "()Ljava/util/Map;").l, "isEmpty", "()Z").j;
}

static jobject log4j_write(struct java *java, jobject context, jstring name, jstring level)
{
	jobject configuration = log4j_configuration(java, context);
	bool is_own;
	jobject entry = log4j_entry(java, configuration, name, &is_own);
	jobject parsed = parse_level(java, java_call(java, entry, "getLevel", "()" LOG4J_LEVEL).l,
	                             "(" JAVA_STRING ")" LOG4J_LEVEL, level);

	if (is_own && !level && log4j_is_bare(java, entry))
		java_call(java, configuration, "removeLogger", "(" JAVA_STRING ")V", name);
	else if (is_own)
		java_call(java, entry, "setLevel", "(" LOG4J_LEVEL ")V", parsed);
	else if (level)
		java_call(java, configuration, "addLogger", "(" JAVA_STRING LOG4J_CONFIG ")V", name,
		          log4j_new_entry(java, entry, name, parsed));
	java_call(java, context, "updateLoggers", "()V");
	return NULL;
}

const struct framework frameworks[FRAMEWORKS] = {
	{"jul", JUL "LogManager", "", jul_find, jul_list, jul_read, jul_write},
	{"logback", "org/slf4j/LoggerFactory", LOGGING_ROOT, logback_find, logback_list, logback_read, logback_write},
	{"log4j", LOG4J "LogManager", "", log4j_find, log4j_list, log4j_read, log4j_write},
};

size_t logging_find(struct java *java, const struct class_index *classes, struct log_context **contexts)
{
	size_t count = 0;

	*contexts = NULL;
	for (enum framework_index kind = 0; kind < FRAMEWORKS; kind++) {
		const char *name = frameworks[kind].entry_class;

		for (size_t i = classes_first(classes, name);
		     i < classes->count && strcmp(classes->items[i].name, name) == 0; i++) {
			jobjectArray found = vm_is_initialised(classes->items[i].ref)
			                             ? frameworks[kind].find(java, classes->items[i].ref)
			                             : NULL;

			for (jsize k = 0; k < java_length(java, found); k++) {
				if (!(*contexts = arena_grow(classes->arena, *contexts, count, sizeof(**contexts))))
					return 0;
				(*contexts)[count++] = (struct log_context){kind, java_item(java, found, k)};
			}
		}
	}
	return count;
}

jstring logging_name(struct java *java, struct log_context context, const char *name)
{
	return java_string_of(java, strcmp(name, LOGGING_ROOT) == 0 ? frameworks[context.framework].root_name : name);
}

const char *logging_level(enum framework_index framework, const char *level)
{
	static const char *const words[][FRAMEWORKS] = {{"ALL", "ALL", "ALL"},        {"FINEST", "TRACE", "TRACE"},
	                                                {"FINER", "TRACE", "TRACE"},  {"FINE", "DEBUG", "DEBUG"},
	                                                {"INFO", "INFO", "INFO"},     {"CONFIG", "INFO", "INFO"},
	                                                {"WARNING", "WARN", "WARN"},  {"SEVERE", "ERROR", "ERROR"},
	                                                {"SEVERE", "ERROR", "FATAL"}, {"OFF", "OFF", "OFF"}};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		for (size_t k = 0; k < FRAMEWORKS; k++)
			if (strcasecmp(words[i][k], level) == 0)
				return words[i][framework];
	return NULL;
}
