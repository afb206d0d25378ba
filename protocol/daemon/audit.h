/* The record of who asked for what. */
#ifndef PROTOCOL_DAEMON_AUDIT_H
#define PROTOCOL_DAEMON_AUDIT_H

#include "protocol/daemon/link.h"
#include "protocol/data/value.h"

#define AUDIT_VERSION 1

struct audit {
	int fd;                  /* -1 where the lines go to the log */
	bool is_torn;            /* the last line was cut short */
	int64_t denials_paid_at; /* when those written so far would be done, at their steady rate */
	unsigned denials_skipped;
};

struct audit_entry {
	const struct link *link;
	enum role role, needs;
	struct value text, bindings;
};

/* Opens the file anew, so that it can be rotated. NULL is the log. On failure the old one stays. */
bool audit_open(struct audit *audit, const char *path, struct problem *problem);
void audit_close(struct audit *audit);
/* False if it could not be written, and then the request must not run. */
bool audit_write(struct audit *audit, const struct audit_entry *entry, struct problem *problem);

#endif
