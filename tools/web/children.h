/* Runs other omis commands, for what they already do well. */
#ifndef TOOLS_WEB_CHILDREN_H
#define TOOLS_WEB_CHILDREN_H

#include "tools/web/web.h"

struct ending {
	int status; /* its exit status, or 128 plus a signal */
	const char *output, *errors;
};

typedef void children_callback(const struct ending *ending, void *data);

void children_open(struct web *web);
/* Kills them all, and calls back for each. */
void children_close(struct web *web);

/* `words` follow "omis" and the flags of the connection, and end with NULL. It lasts until its callback. NULL with a
 * problem. */
struct child *children_start(struct web *web, enum role role, const char *const *words, children_callback *callback,
                             void *data, struct problem *problem);
/* As Ctrl-C. */
void children_interrupt(const struct child *child);

#endif
