/*
 * Reads each chunk that Flight Recorder writes, once and in order. From JDK 14 on it follows the live one in the
 * repository. Before that a live chunk stays empty, so it dumps a recording again and again. For the stream's thread.
 */
#ifndef JVMLM_JFR_CHUNKS_H
#define JVMLM_JFR_CHUNKS_H

#include <limits.h>

#include "jvmlm/jfr/subscription.h"

/* Starts zeroed. */
struct chunks {
	struct subscription *subscriptions; /* oldest first */
	int64_t last_start, last_end;       /* of the last chunk that is done with */
	struct jfr_reader *reader;
	int fd; /* while there is a reader */
	char repository[PATH_MAX];
	int64_t dump_due_at;
	bool is_stalled; /* the last dump failed */
};

/* Fires the events that have come since the last call. */
void chunks_read(struct chunks *chunks, JNIEnv *jni);
void chunks_close(struct chunks *chunks);

#endif
