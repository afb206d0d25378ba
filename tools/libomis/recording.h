/* A Flight Recorder file by its path, gzipped or not, for omis_jfr.h and for `omis jfr`. */
#ifndef TOOLS_LIBOMIS_RECORDING_H
#define TOOLS_LIBOMIS_RECORDING_H

#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"
#include "protocol/jfr/jfr.h"

/* It must not move while it is open. */
struct recording {
	struct jfr_reader *reader;
	int fd;
	/* What cannot be read at an offset, gzip or a pipe, is held a chunk at a time. */
	struct gzFile_s *stream;
	struct buffer held;
	uint64_t held_offset;
	enum jfr_status status; /* a failure that the reader cannot know */
	struct problem problem;
};

/* It sets the source in `options`. A failure shows in recording_next_chunk, and it must be closed in any case. */
void recording_open(struct recording *recording, const char *path, struct jfr_options options);
void recording_close(struct recording *recording);

/* As jfr_next_chunk, but it gives only a chunk that is whole. */
enum jfr_status recording_next_chunk(struct recording *recording);
/* The last failure, the reader's included, to follow the file's name. */
const char *recording_error(const struct recording *recording);

/* Whether a type's name, with or without its package, matches one of these globs with commas between them. */
bool recording_type_matches(const char *globs, const char *name);

#endif
