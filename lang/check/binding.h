/* The values that a tool bound to names, and to $1 and on. */
#ifndef LANG_CHECK_BINDING_H
#define LANG_CHECK_BINDING_H

#include "protocol/data/value.h"
#include "protocol/wire/wire.pb-c.h"

/* A record, in the arena. Failure shows in the arena. */
struct value bindings_read(Wire__Binding *const *bindings, size_t count, struct arena *arena);

#endif
