/* The application's values, as Java programmers read them. */
#ifndef TOOLS_DEBUG_VALUES_H
#define TOOLS_DEBUG_VALUES_H

#include "tools/debug/debugger.h"

enum values_detail {
	VALUES_BRIEF, /* one level, and cut to fit a line or two */
	VALUES_WHOLE,
};

const char *values_format(struct arena *arena, const struct omis_value *value, enum values_detail detail);

/* The commands. Each takes the rest of its line. */
void values_locals(struct debugger *debugger, const char *rest);
void values_print(struct debugger *debugger, const char *rest);
/* For completion: the rows of the chosen frame's variables, or NULL. It says nothing. */
const struct omis_reply *values_list(struct debugger *debugger);

#endif
