/* How many JVMs a rule's trap covers now, by child: 0 or 1 for a JVM, and for a node what it has last said. */
#ifndef LANG_ROUTER_COVER_H
#define LANG_ROUTER_COVER_H

#include "lang/router/router.h"

/* Starts zeroed. It borrows the children, so set a child's count to 0 before that goes. */
struct cover {
	struct child_cover *children;
	uint64_t total;
};

/* Says whether the total has changed. If memory is out, the child is not counted. */
bool cover_set(struct cover *cover, const struct child *child, uint64_t count);
uint64_t cover_get(const struct cover *cover, const struct child *child);
/* Notes the id of a call whose Done is overdue, until the child's count is next set. */
void cover_await(struct cover *cover, const struct child *child, uint64_t id);
bool cover_awaits(const struct cover *cover, const struct child *child, uint64_t id);
void cover_free(struct cover *cover);

#endif
