/* What is posted, in each format. docs/webhooks.md describes them. */
#ifndef TOOLS_FORWARD_BODY_H
#define TOOLS_FORWARD_BODY_H

#include "protocol/base/buffer.h"
#include "tools/libomis/omis.h"

struct batch {
	const char *id;
	const char *host;
	const char *rule; /* or NULL */
	uint64_t lost;
	struct buffer rows; /* each on a line */
	size_t count;
};

struct format {
	const char *name;
	/* Each appends one line, with no line break. */
	void (*add_row)(struct buffer *out, const struct omis_row *row);
	void (*add_gap)(struct buffer *out, const char *error);
	void (*wrap)(struct buffer *out, struct batch *batch);
};

/* NULL if there is none of that name. */
const struct format *body_format(const char *name);

#endif
