/* Lines of source files, which are looked for in the source path. */
#ifndef TOOLS_DEBUG_SOURCE_H
#define TOOLS_DEBUG_SOURCE_H

#include "tools/debug/stack.h"

/* Shows the frame's line if its file is found. `list` then shows what is around it. */
void source_show(struct debugger *debugger, const struct frame *frame);
/* Directories with colons or line breaks between. They are searched first. */
void source_add(struct debugger *debugger, const char *directories);
void source_close(struct debugger *debugger);

void source_list(struct debugger *debugger, const char *rest);
void source_directory(struct debugger *debugger, const char *rest);

#endif
