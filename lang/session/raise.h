/* User events on their way from the tool that raised them. */
#ifndef LANG_SESSION_RAISE_H
#define LANG_SESSION_RAISE_H

#include "lang/session/run.h"

void user_event_raise(const struct root_call *root);
void raises_cancel(struct tool *tool);

#endif
