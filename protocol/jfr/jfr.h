/*
 * Reads Flight Recorder files of formats 2.0 and 2.1, whole or while a JVM writes them. Every layout comes from the
 * chunk's own metadata. It needs only libc, never sleeps, and holds one chunk's metadata and constants and a window on
 * its events. One thread at a time may use a reader.
 *
 *	while ((status = jfr_next_chunk(reader)) == JFR_OK)
 *		while ((status = jfr_next_event(reader, &event)) == JFR_OK)
 *			jfr_decode(reader, &event, &shape, &arena, &record);
 */
#ifndef PROTOCOL_JFR_JFR_H
#define PROTOCOL_JFR_JFR_H

#include <sys/types.h>

#include "protocol/data/value.h"

enum jfr_status {
	JFR_OK,
	JFR_END,  /* of a finished chunk's events, or of the file's chunks */
	JFR_WAIT, /* only when following: the JVM has written no more yet, so make the same call later */
	/* The rest are failures, which jfr_error describes. */
	JFR_FOREIGN, /* not a recording */
	JFR_VERSION, /* a recording in another format */
	JFR_CUT,     /* cut short, or never finished */
	JFR_DAMAGED,
	JFR_TOO_LARGE, /* for a bound, an arena, or the memory that is left */
	JFR_UNREADABLE,
};

struct jfr_chunk {
	uint64_t number;       /* from 1 */
	uint64_t offset, size; /* in the file. A live chunk's size and duration are those of its last flush */
	int64_t start, duration;
	unsigned major, minor;
	bool is_finished;
	bool is_final; /* the JVM began no chunk after it. Format 2.0 does not say */
};

enum jfr_kind {
	JFR_STRUCT,
	JFR_BOOLEAN,
	JFR_BYTE,
	JFR_SHORT,
	JFR_INT,
	JFR_LONG,
	JFR_CHAR,
	JFR_FLOAT,
	JFR_DOUBLE,
	JFR_STRING,
};

struct jfr_field {
	const char *name;
	const struct jfr_type *type;
	bool is_array, is_constant, is_unsigned;
	enum value_type unit; /* VALUE_TIME, VALUE_DURATION, VALUE_SIZE, VALUE_SHARE, or VALUE_NULL */
	/* The reader's own. */
	int64_t scale; /* nanoseconds in one unit of a time or a duration, or 0 for ticks */
	unsigned part; /* from 1, if a brief form of its owner is made from it */
};

/* Types last until the next chunk. When following, they last until the next jfr_next_event. */
struct jfr_type {
	const char *name;
	uint64_t id;
	const struct jfr_field *fields;
	size_t field_count;
	enum jfr_kind kind;
	bool is_event;
	bool is_simple; /* it stands for its only field */
	void *choice;   /* what the filter gave */
	int role;       /* the reader's own */
};

/* It may be kept and decoded for as long as its type lasts. */
struct jfr_event {
	const struct jfr_type *type;
	uint64_t offset, size; /* in the file */
	unsigned heading;      /* bytes before its fields */
};

struct jfr_options {
	int fd; /* read with pread, unless there is a `read`. The caller closes it */
	/* As pread, but short only at the end of the file. */
	ssize_t (*read)(void *source, void *bytes, size_t length, uint64_t offset);
	void *source;
	/*
	 * Asked about each type of event whenever metadata is read. Events of a type for which it gives NULL are passed
	 * over by their size. With no filter, all are wanted.
	 */
	void *(*filter)(const struct jfr_type *type, void *data);
	void *data;
	size_t memory;    /* the most for each of metadata, constants and one event; 0 is LIMIT_JFR_MEMORY */
	bool follow;      /* a JVM of JDK 14 or later may still be writing the file */
	bool bookkeeping; /* also give jdk.Metadata, jdk.Checkpoint and "(undeclared)" records, with no fields */
};

struct jfr_shape {
	const char *const *fields; /* only these, in the event's own order; the list ends with NULL. NULL is all */
	size_t depth;              /* the most frames of a stack trace; 0 is all */
	bool frames;               /* a stack trace is a list of {class, method, file, line, native}, innermost first */
	bool names;                /* a class, a method, a thread, a loader, a package or a module is its name */
	bool *truncated;           /* optional, with `frames`: set to whether outer frames are missing */
};

/* These numbers are in the file. */
enum jfr_encoding {
	JFR_TEXT_NULL,
	JFR_TEXT_EMPTY,
	JFR_TEXT_CONSTANT,
	JFR_TEXT_UTF8,
	JFR_TEXT_CHARS, /* UTF-16 units of 7 bits a byte, so an ASCII character is itself */
	JFR_TEXT_LATIN1,
};

/* Where a string's characters are. Their count is stored before them, and for JFR_TEXT_CHARS is not their length. */
struct jfr_span {
	uint64_t offset, length;    /* in the file; the length is 0 for a null or an empty string */
	uint64_t count;             /* of bytes, or of UTF-16 units */
	enum jfr_encoding encoding; /* never JFR_TEXT_CONSTANT */
	bool is_shared;             /* they are among the constants, where other events may use them */
};

/* NULL if memory is out. It reads nothing yet. */
struct jfr_reader *jfr_open(const struct jfr_options *options);
void jfr_close(struct jfr_reader *reader);
/* The last failure and its place, to follow a file's name: "is damaged at byte 812, in chunk 2: ...". */
const char *jfr_error(const struct jfr_reader *reader);

/* Goes to the first or the next chunk, whatever is left of this one. It reads the header and the last byte. */
enum jfr_status jfr_next_chunk(struct jfr_reader *reader);
const struct jfr_chunk *jfr_chunk(const struct jfr_reader *reader);
/* Checks that the sizes of the chunk's events add up, for a caller that wants whole chunks or nothing. */
enum jfr_status jfr_check_chunk(struct jfr_reader *reader);

/* All that the chunk declares so far. A live chunk has none before its first flush. */
enum jfr_status jfr_types(struct jfr_reader *reader, const struct jfr_type **types, size_t *count);
/* The next wanted event, in the file's order, which is not quite that of time. */
enum jfr_status jfr_next_event(struct jfr_reader *reader, struct jfr_event *event);
/* Goes back to the chunk's first event. */
void jfr_rewind(struct jfr_reader *reader);

/*
 * The event's fields as a record, all of it in the arena. A constant that is missing, lies within itself, or is deeper
 * than LIMIT_JFR_NESTING is null, as are an unset time and a number that is not finite. After a failure the next event
 * can still be read. `shape` may be NULL.
 */
enum jfr_status jfr_decode(struct jfr_reader *reader, const struct jfr_event *event, const struct jfr_shape *shape,
                           struct arena *arena, struct value *record);
/* JFR_END if the event has no string field of this name. */
enum jfr_status jfr_locate(struct jfr_reader *reader, const struct jfr_event *event, const char *field,
                           struct jfr_span *span);

#endif
