/* The commands that show and choose threads and frames. */
#ifndef TOOLS_DEBUG_VIEWS_H
#define TOOLS_DEBUG_VIEWS_H

#include "tools/debug/debugger.h"

void views_backtrace(struct debugger *debugger, const char *rest);
void views_frame(struct debugger *debugger, const char *rest);
void views_up(struct debugger *debugger, const char *rest);
void views_down(struct debugger *debugger, const char *rest);
void views_threads(struct debugger *debugger, const char *rest);
void views_thread(struct debugger *debugger, const char *rest);

#endif
