/* The commands that ask for a breakpoint of some kind, and the requests that they become. */
#ifndef TOOLS_DEBUG_WISHES_H
#define TOOLS_DEBUG_WISHES_H

#include "tools/debug/debugger.h"

void wishes_break(struct debugger *debugger, const char *rest);
void wishes_break_once(struct debugger *debugger, const char *rest);
void wishes_log(struct debugger *debugger, const char *rest);
void wishes_catch(struct debugger *debugger, const char *rest);
void wishes_watch(struct debugger *debugger, const char *rest);

#endif
