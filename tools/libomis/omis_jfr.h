/*
 * Reads the events of a Flight Recorder file, of JDK 8 or later, gzipped or not. It is part of libomis, and needs no
 * connection. It never prints or exits, and its memory does not grow with the number of chunks in the file. One thread
 * at a time may use a handle. Enumerations only grow.
 */
#ifndef OMIS_JFR_H
#define OMIS_JFR_H

#include "omis.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct omis_jfr;

enum omis_jfr_code {
	OMIS_JFR_OK,
	OMIS_JFR_END,
	OMIS_JFR_ERROR_USAGE,
	OMIS_JFR_ERROR_MEMORY,  /* it is out, or a part of the file is over a bound */
	OMIS_JFR_ERROR_FILE,    /* it cannot be opened or read */
	OMIS_JFR_ERROR_FOREIGN, /* it is no recording */
	OMIS_JFR_ERROR_VERSION, /* its format is not 2.x */
	OMIS_JFR_ERROR_CUT,     /* it is cut short, or the JVM never finished it */
	OMIS_JFR_ERROR_DAMAGED,
};

enum omis_jfr_form {
	/* Classes, methods and threads are names. A stack trace is a list of {class, method, file, line, native}. */
	OMIS_JFR_BRIEF,
	/* Every record has all its fields, as in `jfr print --json`. */
	OMIS_JFR_WHOLE,
};

/* NULL only if memory is out. If the file cannot be opened, omis_jfr_next says so. */
struct omis_jfr *omis_jfr_open(const char *path);
void omis_jfr_close(struct omis_jfr *jfr);
/* The last failure, with the file's name and the place in it. It is safe to show. */
const char *omis_jfr_error(const struct omis_jfr *jfr);

/*
 * Before the first omis_jfr_next: only the types whose names, with or without their package, match one of these globs,
 * as in "jdk.GC*,CPULoad". Other events then cost almost nothing.
 */
enum omis_jfr_code omis_jfr_select(struct omis_jfr *jfr, const char *globs);

/*
 * Goes to the next event, in the file's order, which is not quite that of time. All events of the whole chunks come
 * before a failure. After OMIS_JFR_END or a failure, it gives the same again.
 */
enum omis_jfr_code omis_jfr_next(struct omis_jfr *jfr);
/* Such as "jdk.CPULoad", or NULL if there is no event at hand. It lasts until the next omis_jfr_next. */
const char *omis_jfr_type(const struct omis_jfr *jfr);
/* The event's fields, as a record for the omis_value functions. It lasts until the next omis_jfr_next. */
enum omis_jfr_code omis_jfr_fields(struct omis_jfr *jfr, enum omis_jfr_form form, const struct omis_value **fields);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
