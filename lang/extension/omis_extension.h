/*
 * Extensions of omis: a shared library that adds services and events to nodes or to JVMs.
 *
 * The library exports `omis_extension`, and links to nothing of omis. What it declares must last as long as it is
 * loaded, which is for good. The manual's page on extensions has the rules that its code must keep.
 */
#ifndef OMIS_EXTENSION_H
#define OMIS_EXTENSION_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises when one of these structures changes. Every later release loads the earlier versions. */
#define OMIS_EXTENSION_VERSION 1

/* Each says which member of a cell has the value. */
enum omis_ext_type {
	OMIS_EXT_BOOL = 1, /* number */
	OMIS_EXT_INT,      /* number */
	OMIS_EXT_DURATION, /* number: nanoseconds */
	OMIS_EXT_SIZE,     /* number: bytes */
	OMIS_EXT_TIME,     /* number: nanoseconds since 1970 */
	OMIS_EXT_REAL,     /* real */
	OMIS_EXT_SHARE,    /* real: 1.0 is 100% */
	OMIS_EXT_STRING,   /* text */
};

enum omis_ext_place {
	OMIS_EXT_NODE = 1, /* in a child process of the NLM; its first argument names nodes */
	OMIS_EXT_AGENT,    /* inside the JVM; its first argument names JVMs */
};

enum omis_ext_role {
	OMIS_EXT_OBSERVE = 1,
	OMIS_EXT_CONTROL,
	OMIS_EXT_MODIFY,
};

/* An argument, a column, or a $field of an event. */
struct omis_ext_field {
	const char *name; /* NULL ends a list */
	enum omis_ext_type type;
	const char *summary;
	bool is_optional; /* of the last arguments */
};

struct omis_ext_cell {
	const char *name; /* NULL ends a list */
	int64_t number;
	double real;
	const char *text;
};

struct omis_ext_call {
	/* One for each declared argument, checked. One that was left out has no name. */
	const struct omis_ext_cell *arguments;
	/* In a JVM: its JavaVM, and the JNIEnv of the thread that omis calls the handlers in. */
	void *java, *jni;
	/*
	 * Gives one row, or fires one event. It copies the cells, and a column that has none is null. An action calls
	 * it in its own thread, until it returns. An event may keep `call`, and fire from any thread at any time.
	 */
	void (*add)(const struct omis_ext_call *call, const struct omis_ext_cell *cells);
};

/* Gives NULL, or a sentence with the cause and the remedy of its failure. That is copied when it returns. */
typedef const char *omis_ext_handler(const struct omis_ext_call *call);

struct omis_ext_service {
	const char *name; /* the extension's, then "_" and more; NULL ends a list */
	enum omis_ext_place place;
	enum omis_ext_role role;
	bool is_event;
	const struct omis_ext_field *arguments; /* after the first; an event has none */
	const struct omis_ext_field *columns;
	const char *summary;
	const char *example;
	/* An action's handler. For an event it is optional, and is called twice a second between the other two. */
	omis_ext_handler *run;
	/* Of an event, and optional: when the first request wants it, and after the last has gone. */
	omis_ext_handler *start, *stop;
};

struct omis_extension {
	unsigned version; /* OMIS_EXTENSION_VERSION */
	const char *name;
	const struct omis_ext_service *services;
};

extern __attribute__((visibility("default"))) const struct omis_extension omis_extension;

#ifdef __cplusplus
}
#endif

#endif
