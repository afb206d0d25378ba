/* Events of one request that each print one line, gathered into one message that the daemons pass on whole. */
#ifndef JVMLM_LINK_BURST_H
#define JVMLM_LINK_BURST_H

#include "protocol/wire/codec.h"

struct line {
	uint64_t request;
	const char *service; /* static */
	uint32_t action;
	struct value object;
	int64_t time;
	const struct value *cells;
};

/* Starts zeroed. */
struct burst {
	size_t count;
	struct line first; /* without what it borrowed */
	struct buffer object, later;
	int64_t last_time;
	struct encoder encoder;
};

bool burst_takes(const struct burst *burst, const struct line *line);
void burst_add(struct burst *burst, const struct line *line);
/* Appends its frame, and leaves it empty. If it could not be packed, the frame counts its events as dropped. */
bool burst_close(struct burst *burst, struct buffer *out);

#endif
