/* The handlers of print and printf, which every tier has. */
#ifndef LANG_CALL_PURE_H
#define LANG_CALL_PURE_H

#include "lang/call/answer.h"

/* In an event, the row's object is the event's JVM or node. */
void pure_run(const struct call *call, const struct value *fields, struct answer *answer);

/* The JVM that an event's fields name, or else the node. */
struct token pure_origin(const struct value *fields);

#endif
