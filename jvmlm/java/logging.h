/* java.util.logging, Logback and Log4j 2 behind one interface. For errands, during a visit. */
#ifndef JVMLM_JAVA_LOGGING_H
#define JVMLM_JAVA_LOGGING_H

#include "jvmlm/java/java.h"
#include "jvmlm/vm/classes.h"

#define LOGGING_ROOT "ROOT"

enum framework_index {
	FRAMEWORK_JUL,
	FRAMEWORK_LOGBACK,
	FRAMEWORK_LOG4J,
	FRAMEWORKS
};

/* As the framework names them. */
struct log_levels {
	const char *own; /* NULL if it inherits */
	const char *effective;
};

struct framework {
	const char *name;
	const char *entry_class;
	const char *root_name;
	/* The contexts that have been started, as an array. It starts none. */
	jobjectArray (*find)(struct java *java, jclass entry);
	struct value (*list)(struct java *java, jobject context, struct arena *arena);
	/* These two make the logger if it is missing. */
	struct log_levels (*read)(struct java *java, jobject context, jstring name, struct arena *arena);
	/* A NULL level inherits. Gives what must be kept alive for the level to last, or NULL. */
	jobject (*write)(struct java *java, jobject context, jstring name, jstring level);
};

extern const struct framework frameworks[FRAMEWORKS];

/* One tree of loggers. A server has one for each application. */
struct log_context {
	enum framework_index framework;
	jobject object;
};

/* The index must have been read. Gives how many. */
size_t logging_find(struct java *java, const struct class_index *classes, struct log_context **contexts);
/* A logger's name as the framework has it. */
jstring logging_name(struct java *java, struct log_context context, const char *name);
/* The framework's word for a level in any framework's words and any case. NULL if there is none. */
const char *logging_level(enum framework_index framework, const char *level);

#endif
