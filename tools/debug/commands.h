/* The debugger's commands, declared once for dispatch, help and completion. */
#ifndef TOOLS_DEBUG_COMMANDS_H
#define TOOLS_DEBUG_COMMANDS_H

#include "tools/debug/debugger.h"

/* Gives what an empty line should then do, or NULL. `before` is what the last line gave. */
const char *commands_obey(struct debugger *debugger, const char *line, const char *before);
void commands_complete(struct cli *cli, const char *line, struct completions *found);

#endif
