/* The format of trace files, which docs/rules.md describes. */
#ifndef PROTOCOL_TRACE_TRACE_H
#define PROTOCOL_TRACE_TRACE_H

#include <sys/types.h>

#include "protocol/wire/frame.h"

#define TRACE_NAME "omis-trace "
#define TRACE_HEADER TRACE_NAME "1\n"

/* Appends. Whatever fails, the file ends with a whole record. */
struct trace_writer {
	int fd; /* owned; -1 when closed */
	off_t size;
	struct buffer out;
};

/* False if it is too large, or memory is out. */
bool trace_add(struct trace_writer *writer, const Wire__Event *event, int64_t time, bool is_answer);
/* False, with errno set, if what was added since the last call could not be written. It is then given up. */
bool trace_flush(struct trace_writer *writer);
void trace_close(struct trace_writer *writer);

enum trace_step {
	TRACE_RECORD,
	TRACE_END,
	TRACE_BROKEN,  /* cut short or damaged, after the records that it has given */
	TRACE_FOREIGN, /* no trace file, a newer one, or one that cannot be read */
};

/* Starts zeroed but for the descriptor, which it borrows. Free `in` at the end. */
struct trace_reader {
	int fd;
	struct buffer in;
	uint64_t offset; /* of the next record */
	uint64_t count;
};

/* The problem is a sentence that wants the file's name before it. */
enum trace_step trace_read(struct trace_reader *reader, struct arena *arena, Wire__Record **record,
                           struct problem *problem);

#endif
