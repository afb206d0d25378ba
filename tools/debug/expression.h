/* Expressions as Java programmers write them, turned into the request language. */
#ifndef TOOLS_DEBUG_EXPRESSION_H
#define TOOLS_DEBUG_EXPRESSION_H

#include "tools/debug/debugger.h"

/* cart.items[0] has three steps. */
struct path {
	const char **steps;
	size_t count;
};

/* Appends what stands for it. False after a complaint. */
typedef bool expression_writer(void *data, const struct path *path, struct buffer *out);

/* NULL after a complaint. */
const char *expression_translate(struct debugger *debugger, const char *text, expression_writer *write, void *data);
/* The same for an event. A path begins at the field `root`, or with NULL is a field itself. */
const char *expression_at_event(struct debugger *debugger, const char *text, const char *root);
/* The first `sought` that is outside strings and brackets, or NULL. */
const char *expression_find(const char *text, const char *sought);

#endif
