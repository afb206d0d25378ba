/* The handlers of print and printf, which every tier has. */
#ifndef LANG_CALL_PURE_H
#define LANG_CALL_PURE_H

#include "lang/call/answer.h"

/* In an event, the row's object is the event's JVM or node. */
void pure_run(const struct call *call, struct token origin, struct answer *answer);
/* The name and the value of its row's one cell. */
bool pure_cell(const struct call *call, struct arena *arena, struct value cell[2], struct problem *problem);

/* The JVM that an event's fields name, or else the node. */
struct token pure_origin(const struct value *fields);

#endif
